"""Operations on scalars, with Python's semantics or NumPy's according to the classes of the operands.

Whatever Python would answer with an exception or a big int is left to Python, through `fail_if`.
"""

from __future__ import annotations

import cmath
import contextlib
import itertools
import math
import operator
from collections.abc import Callable, Sequence, Set
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from sot.codegen.arithmetic import formulas, python_floats, python_ints
from sot.codegen.machine import abi
from sot.codegen.machine.llvm import I1, I64, Reg, all_of
from sot.codegen.values import elements, numbers
from sot.codegen.values.context import Context
from sot.codegen.values.elements import FLOAT64, Element
from sot.codegen.values.numbers import BOOL, INT64, VALUELESS, Number, NumberVariable
from sot.graph.ir import Constant, Node, Unsupported
from sot.graph.types import PYTHON_NUMBERS
from sot.ops import inference
from sot.ops import scalars as scalar_ops
from sot.ops.spelling import COMPARISONS, ufunc_of

Combinations: TypeAlias = list[tuple[type, ...]]  # Each has a class for every operand.

COMPLEX128 = np.dtype(np.complex128)
_OVERFLOWING: dict[Any, str] = {np.add: "add", np.subtract: "sub", np.multiply: "mul"}
_COMPLEX_OPERATIONS = (operator.add, operator.sub, operator.mul, operator.neg, operator.eq, operator.ne, abs)
_MIXED_MODE = (operator.add, operator.sub, operator.mul)
_FLOAT_OPERATIONS = (
    *_COMPLEX_OPERATIONS,
    *COMPARISONS,
    *(operator.truediv, operator.floordiv, operator.mod, operator.pow, operator.pos),
)
_LARGEST_EXPONENT = 700
_TO_INTEGER = {int: np.trunc, math.trunc: np.trunc, math.floor: np.floor, math.ceil: np.ceil, round: np.rint}


class Recipe(NamedTuple):
    """How to compute one operation. Operands of several classes that share a recipe need no branch."""

    body: Callable[..., Element]
    dtypes: tuple[np.dtype, ...]  # What the operands are converted to, then the result's.
    checks_range: bool = False  # Whether an operand of any class must fit its dtype, as a Python int always must.


def recipe_for(function: Any, classes: tuple[type, ...]) -> Recipe | None:
    """None where Python raises for these classes. Raises Unsupported where only a call to Python will do."""
    result = scalar_ops.result_class(function, classes)
    if result is None:
        return None
    if set(classes) & set(VALUELESS):
        equal = set(classes) <= set(VALUELESS)
        answers = {operator.eq: equal, operator.ne: not equal, operator.not_: True, bool: False}
        if function not in answers:
            raise Unsupported("not a number")
        return Recipe(_always_true if answers[function] else _always_false, (BOOL,))
    dtypes, output = tuple(map(np.dtype, classes)), np.dtype(result)
    kinds = {dtype.kind for dtype in dtypes}
    if function in (bool, operator.not_):
        return Recipe(_identity if function is bool else _negation, (BOOL, BOOL))
    if function in (scalar_ops.real, scalar_ops.imag):
        return Recipe(_part, (*dtypes, output))
    if function is complex and len(classes) == 2 and "c" not in kinds:
        return Recipe(_pair, (FLOAT64, FLOAT64, output))
    if function in _TO_INTEGER and len(classes) == 1 and result is int:
        # For a class with no method of its own, as NumPy's integers are, these two go by way of a float.
        if "f" in kinds or (
            function in (math.floor, math.ceil) and not hasattr(classes[0], f"__{function.__name__}__")
        ):
            return Recipe(_to_integer, (FLOAT64, INT64))
        return Recipe(_identity, (INT64, INT64), checks_range=True)
    if (isinstance(function, type) or function in (operator.index, scalar_ops.item)) and len(classes) == 1:
        return Recipe(_identity, (output, output), checks_range=True)
    if function in COMPARISONS and kinds <= set("biu") and not any(d.kind == "u" and d.itemsize == 8 for d in dtypes):
        return Recipe(_ufunc, (INT64, INT64, BOOL))
    if python_floats.is_math(function, len(classes)):
        return Recipe(_math, (*[FLOAT64] * len(classes), output))
    if function is round and classes == (float, int):
        return Recipe(_round_to_places, (FLOAT64, INT64, FLOAT64))
    if function is cmath.exp:
        return Recipe(_complex_exponential, (COMPLEX128, COMPLEX128))
    if function is operator.truediv and result is complex:
        real = FLOAT64 if python_floats.HAS_C_COMPLEX else output
        return Recipe(_complex_quotient, (*(output if x.kind == "c" else real for x in dtypes), output))
    if result not in PYTHON_NUMBERS:
        ufunc = ufunc_of(function)
        if not isinstance(ufunc, np.ufunc):
            raise Unsupported("not a ufunc")
        loop = inference.resolve_loop(ufunc, [inference.promotion_key(cls) for cls in classes])
        if loop[-1] != output or not formulas.is_supported(ufunc, loop):
            raise Unsupported("no loop")
        wraps_silently = classes[0] is np.bool_ and ufunc in _OVERFLOWING and output.kind in "iu"
        return Recipe(_as_on_arrays if wraps_silently else _ufunc, loop)
    if python_floats.HAS_C_COMPLEX and function in _MIXED_MODE and "c" in kinds and len(kinds) > 1:
        return Recipe(_with_a_real, (*(dtype if dtype.kind == "c" else FLOAT64 for dtype in dtypes), output))
    return _python_recipe(function, kinds, len(classes), output)


def _python_recipe(function: Any, kinds: Set[str], arity: int, output: np.dtype) -> Recipe:
    if kinds <= set("bi"):
        if function in python_ints.OPERATIONS:
            return Recipe(_integer_operation, (*[INT64] * arity, output))
    elif function in (_COMPLEX_OPERATIONS if "c" in kinds else _FLOAT_OPERATIONS):
        return Recipe(_ufunc, (*[COMPLEX128 if "c" in kinds else FLOAT64] * arity, output))
    raise Unsupported("no recipe")


def _function_of(node: Node) -> Any:
    assert isinstance(node.op, scalar_ops.Apply)
    return node.op.function


def recipes(node: Node) -> dict[Recipe | None, Combinations]:
    """Each recipe that a node needs, with the classes of operands that it is for."""
    found: dict[Recipe | None, Combinations] = {}
    for classes in itertools.product(*(operand.classes for operand in node.operands)):
        found.setdefault(recipe_for(_function_of(node), classes), []).append(classes)
    return found


def plain_loop(node: Node) -> tuple[np.dtype, ...] | None:
    """The dtypes of a ufunc's loop, if applying that to elements is all that the node does. A cast counts."""
    try:
        function, (recipe, *others) = _function_of(node), recipes(node)
    except Unsupported:  # It is a call back into Python.
        return None
    cls = getattr(node.result.type, "only", None)
    if function in (np.float32, np.float64) and node.operands[0].classes in ((np.float32,), (np.float64,)):
        return (np.dtype(function),) * 2
    if others or not recipe or recipe.body is not _ufunc or cls is None or cls in PYTHON_NUMBERS:
        return None
    # On scalars, an operator warns when integers wrap, and `**` is C's `pow`.
    differs = not isinstance(function, np.ufunc) and (recipe.dtypes[0].kind in "iu" or function is operator.pow)
    return None if differs else recipe.dtypes


class _Site(NamedTuple):
    b: Context
    node: Node
    function: Any
    dtypes: tuple[np.dtype, ...]
    is_python: Reg  # Whether no operand is a NumPy scalar.
    has_first: Callable[[type], Reg]  # Whether the first operand is of a class.


def apply(b: Context, node: Node, operands: Sequence[Number]) -> Number:
    application, found = _Application(b, node, operands), recipes(node)
    b.fail_if(application.holds(found.get(None, [])))
    cases = [(recipe, combinations) for recipe, combinations in found.items() if recipe]
    if len(cases) == 1:
        return application.compute(*cases[0])
    of_ints, of_floats = (Recipe(_ufunc, (dtype, dtype, BOOL)) for dtype in (INT64, FLOAT64))
    if dict(cases).keys() == {of_ints, of_floats}:  # After `max(0, x)`, a branch on the class is hard to predict.
        for x in (x for x in operands if INT64 in x.payloads):
            b.fail_if(application.holds(found[of_ints]) & ~python_ints.is_exact_in_double(x.payloads[INT64]))
        return application.compute(of_floats, found[of_ints] + found[of_floats])
    if any(x.tag.lanes > 1 for x in operands) or b.lanes.count > 1:
        return application.under_masks(cases)
    result = NumberVariable(b, node.result.classes)
    application.in_branches(cases, result)
    return result.get()


class _Application:
    """Picks among a node's recipes by the tags of its operands."""

    def __init__(self, b: Context, node: Node, operands: Sequence[Number]) -> None:
        self.b, self.node, self.operands, self.function = b, node, operands, _function_of(node)

    def holds(self, combinations: Combinations) -> Reg:
        """Whether the operands have one of these combinations of classes."""
        holds = self.b.false()
        for classes in combinations:
            holds |= all_of(x.has_class([cls]) for x, cls in zip(self.operands, classes, strict=True))
        return holds

    def under_masks(self, cases: Sequence[tuple[Recipe, Combinations]]) -> Number:
        result = None
        for recipe, combinations in cases:
            applies = self.holds(combinations)
            with self.b.under(applies):
                value = self.compute(recipe, combinations)
            result = value if result is None else numbers.choose(self.b, applies, value, result)
        assert result
        return result

    def in_branches(self, cases: Sequence[tuple[Recipe, Combinations]], result: NumberVariable) -> None:
        (recipe, combinations), *rest = cases

        def first() -> None:
            result.set(self.compute(recipe, combinations))

        if rest:
            self.b.either(self.holds(combinations), first, lambda: self.in_branches(rest, result))
        else:
            first()

    def compute(self, recipe: Recipe, combinations: Combinations) -> Number:
        """One payload serves all the combinations, though the result's class may differ among them."""
        b = self.b
        by_result: dict[Any, Combinations] = {}
        for classes in combinations:
            by_result.setdefault(scalar_ops.result_class(self.function, classes), []).append(classes)
        pythonic = [classes for cls, each in by_result.items() if cls in PYTHON_NUMBERS for classes in each]
        is_python = b.true() if len(pythonic) == len(combinations) else self.holds(pythonic)
        arguments = [self._argument(at, recipe, combinations, is_python) for at in range(len(recipe.dtypes) - 1)]
        payload = recipe.body(
            _Site(
                b,
                self.node,
                self.function,
                recipe.dtypes,
                is_python,
                lambda cls: self.holds([x for x in combinations if x[0] is cls]),
            ),
            *arguments,
        )
        first, *others = by_result
        result = Number.of(b, first, payload)
        for cls in others:
            result = numbers.choose(b, self.holds(by_result[cls]), Number.of(b, cls, payload), result)
        return result

    def _argument(self, at: int, recipe: Recipe, combinations: Combinations, is_python: Reg) -> Element:
        b, value, dtype = self.b, self.node.operands[at], recipe.dtypes[at]
        if isinstance(value, Constant):
            return _constant(b, value.value, dtype)
        operand = self.operands[at].narrowed(b, dict.fromkeys(classes[at] for classes in combinations))
        if self.function in COMPARISONS and dtype.kind in "fc" and int in operand.classes:  # Python compares exactly.
            b.fail_if(is_python & operand.has_class([int]) & ~python_ints.is_exact_in_double(operand.payloads[INT64]))
        return numbers.convert(b, operand, dtype, operand.classes if recipe.checks_range else (int,))


def _constant(b: Context, value: Any, dtype: np.dtype) -> Element:
    """A constant that does not convert quietly, or an int that would round, is left to Python."""
    with contextlib.suppress(ArithmeticError, ValueError), np.errstate(all="raise", under="ignore"):
        if type(value) is not int or dtype.kind not in "fc" or float(value) == value:
            return elements.constant(b, np.array(value, dtype)[()], dtype)
    b.fail_if(b.true())
    return elements.constant(b, 1, dtype)


# The bodies of recipes


def _always_true(site: _Site) -> Reg:
    return site.b.true()


def _always_false(site: _Site) -> Reg:
    return site.b.false()


def _identity(site: _Site, x: Element) -> Element:
    return x


def _negation(site: _Site, x: Reg) -> Reg:
    return ~x


def _pair(site: _Site, real: Reg, imag: Reg) -> Element:
    return elements.Complex(real, imag)


def _part(site: _Site, x: Element) -> Element:
    if site.dtypes[0].kind == "c":
        return x[site.function is scalar_ops.imag]
    x = elements.cast(site.b, x, *site.dtypes)
    return x if site.function is scalar_ops.real else elements.constant(site.b, 0, site.dtypes[1])


def _to_integer(site: _Site, x: Reg) -> Reg:
    b = site.b
    b.fail_if(~(abs(x) < 2.0**63))
    ufunc = _TO_INTEGER[site.function]
    whole = x if ufunc is np.trunc else formulas.compute(b, ufunc, [FLOAT64] * 2, [x])
    return b.strict_cast("fptosi", b.harmless(whole), I64)


def _ufunc(site: _Site, *arguments: Element) -> Element:
    b, function, dtypes = site.b, site.function, site.dtypes
    ufunc, first = ufunc_of(function), arguments[0]
    is_operator = ufunc is not function
    if dtypes[0].kind in "iu":
        if ufunc is np.power and dtypes[0].kind == "i":
            b.fail_if(arguments[1] < 0)
        if is_operator and ufunc in _OVERFLOWING:  # Unlike arrays, NumPy's scalars warn when they wrap.
            result, wrapped = b.overflowing(("s" if dtypes[0].kind == "i" else "u") + _OVERFLOWING[ufunc], *arguments)
            b.raise_flag(wrapped & ~site.has_first(np.bool_), abi.OVERFLOW)  # That leaves it to the ufunc.
            return result
        if is_operator and (ufunc is np.negative or (ufunc is np.absolute and dtypes[0].kind == "i")):
            b.raise_flag(first.eq(np.iinfo(dtypes[0]).min) if dtypes[0].kind == "i" else first.ne(0), abi.OVERFLOW)
    if ufunc in (np.divide, np.floor_divide, np.remainder) and dtypes[0].kind == "f" and not arguments[1].constant:
        b.fail_if(site.is_python & arguments[1].eq(0))

    def compute() -> Element:
        if function is operator.pow and dtypes[0] in (elements.FLOAT32, FLOAT64):
            return python_floats.power(b, dtypes[0], *arguments)
        return formulas.compute(b, ufunc, dtypes, arguments)

    raises = function is operator.pow or (function is abs and dtypes[0].kind == "c")
    if dtypes[-1].kind not in "fc" or (ufunc in scalar_ops.QUIET_UFUNCS and not raises):
        return compute()
    outcome = python_floats.without_flags(b, site.is_python, ufunc, arguments, compute, raises)
    if ufunc is np.multiply and dtypes[0].kind == "c":
        python_floats.leave_lost_infinities(b, site.is_python, arguments, outcome)
    return outcome


def _as_on_arrays(site: _Site, *arguments: Element) -> Element:
    """`np.bool_` has no scalar arithmetic of its own. Its operators call the ufuncs, which wrap silently."""
    return _ufunc(site._replace(function=ufunc_of(site.function)), *arguments)


def _with_a_real(site: _Site, x: Element, y: Element) -> Element:
    """The real operand gets no imaginary zero, which would change signs and make NaNs of infinities."""
    site, left, right = site._replace(dtypes=(FLOAT64,) * 3), elements.parts(x), elements.parts(y)
    real: Any = _ufunc(site, left[0], right[0])
    if site.function is operator.mul:
        imag: Any = _ufunc(site, left[-1], right[-1])
    else:
        imag = left[1] if len(left) > 1 else -right[1] if site.function is operator.sub else right[1]
    return elements.Complex(real, imag)


def _math(site: _Site, *arguments: Reg) -> Reg:
    return python_floats.call_math(site.b, site.function, site.dtypes, arguments)


def _round_to_places(site: _Site, x: Reg, places: Reg) -> Reg:
    return python_floats.round_to_places(site.b, x, places)


def _complex_exponential(site: _Site, z: elements.Complex) -> Element:
    site.b.fail_if(~((abs(z.real) < _LARGEST_EXPONENT) & formulas.is_finite(z.imag)))
    return formulas.compute(site.b, np.exp, site.dtypes, [z])


def _complex_quotient(site: _Site, x: Element, y: Element) -> Element:
    return python_floats.divide_complex(site.b, x, y)


def _integer_operation(site: _Site, *arguments: Reg) -> Reg:
    result = python_ints.OPERATIONS[site.function](site.b, site.node, *arguments)
    return site.b.resize(result, I1) if site.dtypes[-1] == BOOL else result
