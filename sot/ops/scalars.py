"""Operations on Python numbers and NumPy scalars. An operand may be of one of several classes."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sot.graph import sizes
from sot.graph.builder import Inference
from sot.graph.ir import Constant, Effect, Node, Op, Unsupported, Value
from sot.graph.sizes import Dim, Symbol
from sot.graph.types import BOOL, PYTHON_NUMBERS, SCALAR_CLASSES, UNBOUND, NoneType, Scalar, Type, Unbound, integer
from sot.ops.spelling import CLIP, COMPARISONS, spell, ufunc_of
from sot.ops.warning_filters import own_warnings

_QUIET = """less less_equal greater greater_equal equal not_equal logical_and logical_or logical_xor logical_not
    bitwise_and bitwise_or bitwise_xor invert left_shift right_shift negative positive absolute fabs sign copysign
    conjugate maximum minimum fmax fmin isnan isinf isfinite signbit floor ceil trunc rint where"""
QUIET_UFUNCS = frozenset([CLIP, *(getattr(np, name) for name in _QUIET.split())])
_TOTAL = frozenset(
    [
        *COMPARISONS,
        *(operator.add, operator.sub, operator.mul, operator.neg, operator.pos, operator.invert, operator.not_),
        *(operator.and_, operator.or_, operator.xor, operator.index, abs, bool, min, max, int.bit_length),
        *(math.isnan, math.isinf, math.isfinite, math.fabs, math.copysign, math.atan, math.atan2, math.tanh),
    ]
)
_MAX_TERMS, _MAX_DEGREE, _MAX_FACTOR = 8, 3, 2**40
_INT64 = (-(2**63), 2**63 - 1)


def item(scalar: Any) -> Any:
    return scalar.item()


def real(number: Any) -> Any:
    return number.real


def imag(number: Any) -> Any:
    return number.imag


def sample(cls: type) -> Any:
    return UNBOUND if cls is Unbound else None if cls is NoneType else cls(1)


@functools.cache
def result_class(function: Callable[..., Any], classes: tuple[type, ...]) -> type | None:
    """The class of the result, asked of Python and NumPy themselves; None if these classes are refused."""
    with own_warnings("error"), np.errstate(all="ignore"):
        for value in (1, 0.5):  # Between them, inside the domain of every function in `math`.
            try:
                result = type(function(*(sample(cls) if value == 1 else cls(value) for cls in classes)))
            except (ValueError, ArithmeticError):
                continue
            except (TypeError, AttributeError):
                return None
            except Warning as warning:
                raise Unsupported(str(warning)) from None
            if result in SCALAR_CLASSES:
                return result
    raise Unsupported("not a scalar function")


def classes_of(value: Value) -> tuple[type, ...]:
    return value.classes


@dataclasses.dataclass(frozen=True)
class Apply(Op, name="apply"):
    """An operator, a conversion, a ufunc or a function of `math`, on scalars."""

    function: Callable[..., Any]

    def infer(self, facts: Inference, *operands: Value) -> Type:
        results: set[type] = set()
        for classes in itertools.product(*map(classes_of, operands)):
            result = result_class(self.function, classes)
            facts.effects |= Effect.RAISES if result is None else self._effects(operands, classes, result)
            if result is not None:
                results.update([result, *self._other_powers(facts, operands, result)])
        if not results:
            raise Unsupported("this always raises")
        return integer(self._size(facts, operands)) if results == {int} else Scalar.of(*results)

    def _other_powers(self, facts: Inference, operands: Sequence[Value], result: type) -> list[type]:
        """Python's `**` picks its result's class by value: 2 ** -1 is a float, and (-1.0) ** 0.5 is complex."""
        if self.function is not operator.pow or result not in (int, float):
            return []
        base, exponent = operands
        if result is int:
            size = getattr(exponent.type, "size", None)
            return [] if size is not None and facts.proves(size) else [float]
        whole = float not in classes_of(exponent) or (isinstance(exponent, Constant) and exponent.value.is_integer())
        return [] if whole or (isinstance(base, Constant) and base.value >= 0) else [complex]

    def _effects(self, operands: Sequence[Value], classes: tuple[type, ...], result: type) -> Effect:
        def fits(operand: Value) -> bool:
            size = getattr(operand.type, "size", None)
            return size is not None and sizes.within(size, *((-128, 127) if result not in PYTHON_NUMBERS else _INT64))

        # A Python int may be too large for the type that it is converted to.
        converts = result not in (int, bool) and any(
            c is int and not fits(v) for v, c in zip(operands, classes, strict=False)
        )
        effects = Effect.RAISES if converts else Effect.NONE
        if result not in PYTHON_NUMBERS:
            ufunc = ufunc_of(self.function)
            wraps = issubclass(result, np.integer) and ufunc in (np.negative, np.absolute)
            if ufunc is np.power or isinstance(self.function, type):
                effects |= Effect.RAISES if issubclass(result, np.integer) else Effect.NONE
            return effects if ufunc in QUIET_UFUNCS and not wraps else effects | Effect.WARNS
        return effects if self._is_total(operands, classes) else Effect.RAISES

    def _is_total(self, operands: Sequence[Value], classes: tuple[type, ...]) -> bool:
        if self.function in (operator.truediv, operator.floordiv, operator.mod, operator.rshift):
            size = getattr(operands[1].type, "size", None)
            positive = size is not None and sizes.nonnegative(size - 1)
            return positive or (isinstance(operands[1], Constant) and classes[1] is float and operands[1].value != 0)
        if self.function in (int, float, item, real, imag):
            return self.function is not int or np.dtype(classes[0]).kind in "biu"
        return self.function in _TOTAL and not (self.function is abs and complex in classes)

    def _size(self, facts: Inference, operands: Sequence[Value]) -> Dim:
        known = [getattr(operand.type, "size", None) for operand in operands]
        if all(size is not None for size in known):
            size = _exact_size(facts, self.function, known)
            if size is not None and _is_light(size):
                return size
        return _bounded_symbol(self.function, operands, known).size

    def python(self, names: Any, *operands: str) -> str:
        return spell(names, self.function, operands)


class Augment(Apply, name="augment"):
    """`a += b` and its kin, where some classes of the operands are refused, by an error that names the operator."""

    def python(self, names: Any, *operands: str) -> str:
        return spell(names, getattr(operator, "i" + self.function.__name__.rstrip("_")), operands)


def may_be_refused(function: Callable[..., Any], operands: Sequence[Value]) -> bool:
    return any(result_class(function, classes) is None for classes in itertools.product(*map(classes_of, operands)))


def _exact_size(facts: Inference, function: Any, known: list[Any]) -> Dim | None:
    if function in (operator.add, operator.sub, operator.mul, operator.neg):
        return function(*known)
    if function in (int, operator.index, operator.pos):
        return known[0]
    if function in (min, max):
        return (sizes.minimum if function is min else sizes.maximum)(known[0], known[1], facts.assume)
    if function in (operator.floordiv, operator.mod) and facts.proves(known[1] - 1):
        quotient = sizes.floordiv(*known)
        if function is operator.floordiv:
            return quotient
        for turns in (0, 1):  # A neighbour on a ring.
            near = known[0] - turns * known[1]
            if sizes.example_of(near) is None and sizes.within(near, -known[1], known[1] - 1):
                return sizes.wrap(near, known[1])
        return known[0] - quotient * known[1] if isinstance(known[1], int) else None
    return None


def _is_light(size: Dim) -> bool:
    terms = sizes.terms_of(size)
    if isinstance(size, int):
        return True
    return len(terms) <= _MAX_TERMS and all(len(m) <= _MAX_DEGREE and abs(f) <= _MAX_FACTOR for m, f in terms.items())


def _bounded_symbol(function: Any, operands: Sequence[Value], known: list[Any]) -> Symbol:
    natural = [size for size in known if size is not None and sizes.nonnegative(size)]
    if function is operator.and_ and natural:
        return Symbol(0, natural[-1])
    if function is operator.mod and known[1] in natural:
        return Symbol(0, known[1] - 1)
    if function is operator.rshift and known[0] in natural:
        return Symbol(0, known[0])
    if function in (abs, int.bit_length) or (function is operator.lshift and known[0] in natural):
        return Symbol(0)
    if function in (int, operator.index, item):
        dtypes = [np.dtype(cls) for cls in classes_of(operands[0]) if cls is not int]
        if len(dtypes) == len(classes_of(operands[0])) and all(dtype.kind in "biu" for dtype in dtypes):
            limits = [np.iinfo(dtype.name if dtype.kind != "b" else "uint8") for dtype in dtypes]
            low, high = min(int(limit.min) for limit in limits), max(int(limit.max) for limit in limits)
            return Symbol(low, high, estimate=_likely_size(operands[0]))
    return Symbol()


def _likely_size(value: Value) -> int | None:
    """A length less some number from the data, as in `len(x) - lags.max()`, is likely to be about that length."""
    match value.node:
        case Node(op=Apply(operator.sub), operands=[whole, _]) if getattr(whole.type, "size", None) is not None:
            return sizes.estimate_of(whole.size)
    return None


@dataclasses.dataclass(frozen=True)
class HasClass(Op, name="has_class"):
    classes: tuple[type, ...]

    def infer(self, facts: Inference, x: Value) -> Type:
        return BOOL

    def python(self, names: Any, x: str) -> str:
        return f"{names.of(type)}({x}) in {names.of(self.classes)}"


class Surprise(Exception):
    """A value is not of the class that compiled code expects. The node's handler lets CPython take over."""


def narrowed(value: Any, classes: tuple[type, ...], error: tuple[Any, ...]) -> Any:
    if type(value) not in classes:
        raise error[0](*error[1:])
    return value


@dataclasses.dataclass(frozen=True)
class Narrow(Op, name="narrow"):
    """Its operand, known to have one of `classes`; or checked, if `error` gives an exception's class and arguments."""

    classes: tuple[type, ...]
    error: tuple[Any, ...] = ()

    def infer(self, facts: Inference, x: Value) -> Type:
        facts.effects |= Effect.RAISES if self.error else Effect.NONE
        return Scalar.of(*self.classes)

    def python(self, names: Any, x: str) -> str:
        return spell(names, narrowed, [x, names.of(self.classes), names.of(self.error)]) if self.error else x


class Within(Op, name="within"):
    """An int that is known to lie in `range(limit)`, where its size alone does not show that."""

    def infer(self, facts: Inference, x: Value, limit: Value) -> Type:
        return integer(Symbol(0, limit.size - 1).size)

    def python(self, names: Any, x: str, limit: str) -> str:
        return x


class Extent(Op, name="extent"):
    """`array.shape[axis]`, for a constant axis."""

    def infer(self, facts: Inference, array: Value, axis: Value) -> Type:
        assert isinstance(axis, Constant)
        return integer(array.array.shape[axis.value])

    def python(self, names: Any, array: str, axis: str) -> str:
        return f"{array}.shape[{axis}]"


class Same(Op, name="same"):
    """`a is b`, for arrays."""

    def infer(self, facts: Inference, a: Value, b: Value) -> Type:
        return BOOL

    def python(self, names: Any, a: str, b: str) -> str:
        return f"{a} is {b}"
