"""Operations on scalars, with Python's semantics or NumPy's according to the classes of the operands.

Whatever Python would answer with an exception or a big int is left to Python, through `fail_if`.
"""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from sot.codegen import abi, elements, formulas, numbers, support
from sot.codegen.context import Context, NotParallel
from sot.codegen.elements import FLOAT64, Element
from sot.codegen.formulas import is_finite, is_nan
from sot.codegen.llvm import F64, I1, I64, Reg, Variable
from sot.codegen.maths import special
from sot.codegen.numbers import BOOL, INT64, VALUELESS, Number, NumberVariable
from sot.graph import sizes
from sot.graph.ir import Constant, Node, Unsupported
from sot.graph.types import PYTHON_NUMBERS
from sot.ops import inference
from sot.ops import scalars as scalar_ops
from sot.ops.spelling import COMPARISONS, ufunc_of

COMPLEX128 = np.dtype(np.complex128)
_EXACT_IN_DOUBLE = 2**53
_OVERFLOWING = {np.add: "add", np.subtract: "sub", np.multiply: "mul"}
_MATH_UFUNCS: dict[Any, Any] = {
    **{getattr(math, name): getattr(np, name) for name in ["sqrt", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sin", "cos", "tan"]},
    **{getattr(math, name): getattr(np, name) for name in ["sinh", "cosh", "tanh", "cbrt", "hypot", "fabs", "copysign", "fmod", "radians", "degrees"]},
    **{getattr(math, "a" + name): getattr(np, "arc" + name) for name in ["sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh"]},
    math.pow: np.power, math.isnan: np.isnan, math.isinf: np.isinf, math.isfinite: np.isfinite,
    math.erf: None, math.erfc: None,
}  # fmt: skip
_INLINE_MATH = (math.sqrt, math.fabs, math.copysign, math.radians, math.degrees, math.isnan, math.isinf, math.isfinite)
_ERROR_FUNCTIONS = {math.erf: special.erf, math.erfc: special.erfc}
_TO_INTEGER = {int: np.trunc, math.trunc: np.trunc, math.floor: np.floor, math.ceil: np.ceil, round: np.rint}


class Recipe(NamedTuple):
    """How to compute one operation. Operands of several classes that share a recipe need no branch."""

    body: Callable[..., Element]
    dtypes: tuple[np.dtype, ...]  # What the operands are converted to, then the result's.


def recipe_for(function: Any, classes: tuple[type, ...]) -> Recipe | None:
    """None where Python raises for these classes. Raises Unsupported where only a call to Python will do."""
    result = scalar_ops.result_class(function, classes)
    if result is None:
        return None
    if function in (operator.eq, operator.ne, operator.not_, bool) and set(classes) & set(VALUELESS):
        equal = set(classes) <= set(VALUELESS)
        return Recipe(
            _ALWAYS[{operator.eq: equal, operator.ne: not equal, operator.not_: True, bool: False}[function]], (BOOL,)
        )
    if set(classes) & set(VALUELESS):
        raise Unsupported("not a number")
    dtypes, output = tuple(map(np.dtype, classes)), np.dtype(result)
    kinds = {dtype.kind for dtype in dtypes}
    if function in (bool, operator.not_):
        return Recipe(_identity if function is bool else _negation, (BOOL, BOOL))
    if function in (scalar_ops.real, scalar_ops.imag):
        return Recipe(_part, (*dtypes, output))
    if function is complex and len(classes) == 2 and "c" not in kinds:
        return Recipe(_pair, (FLOAT64, FLOAT64, output))
    if function in _TO_INTEGER and len(classes) == 1 and result is int:
        return Recipe(_to_integer, (FLOAT64, INT64)) if "f" in kinds else Recipe(_checked_identity, (INT64, INT64))
    if (isinstance(function, type) or function in (operator.index, scalar_ops.item)) and len(classes) == 1:
        return Recipe(_checked_identity, (output, output))
    if function in COMPARISONS and kinds <= set("biu") and not any(d.kind == "u" and d.itemsize == 8 for d in dtypes):
        return Recipe(_ufunc, (INT64, INT64, BOOL))
    if function in _MATH_UFUNCS and len(classes) == getattr(_MATH_UFUNCS[function], "nin", 1):
        return Recipe(_math, (*[FLOAT64] * len(classes), output))
    if result not in PYTHON_NUMBERS:
        ufunc = ufunc_of(function)
        if not isinstance(ufunc, np.ufunc):
            raise Unsupported("not a ufunc")
        loop = inference.resolve_loop(ufunc, [inference.promotion_key(cls) for cls in classes])
        if loop[-1] != output or not formulas.is_supported(ufunc, loop):
            raise Unsupported("no loop")
        return Recipe(_ufunc, loop)
    return _python_recipe(function, kinds, len(classes), output)


def _python_recipe(function: Any, kinds: set[str], arity: int, output: np.dtype) -> Recipe:
    if kinds <= set("bi"):
        if function in _INTEGER_OPERATIONS:
            return Recipe(_integer_operation, (*[INT64] * arity, output))
    elif "c" not in kinds:
        if function in (
            *COMPARISONS,
            operator.add,
            operator.sub,
            operator.mul,
            operator.truediv,
            operator.floordiv,
            operator.mod,
            operator.pow,
            operator.neg,
            operator.pos,
            abs,
        ):
            return Recipe(_ufunc, (*[FLOAT64] * arity, output))
    elif function in (operator.add, operator.sub, operator.mul, operator.neg, operator.eq, operator.ne, abs):
        return Recipe(_ufunc, (*[COMPLEX128] * arity, output))
    raise Unsupported("no recipe")


def recipes(node: Node) -> dict[Recipe | None, list[tuple[type, ...]]]:
    found: dict[Recipe | None, list[tuple[type, ...]]] = {}
    for classes in itertools.product(*map(scalar_ops.classes_of, node.operands)):
        found.setdefault(recipe_for(node.op.function, classes), []).append(classes)  # type: ignore[attr-defined]
    return found


def plain_loop(node: Node) -> tuple[np.dtype, ...] | None:
    """The dtypes of a ufunc's loop, if applying that to elements is all that the node does."""
    (recipe, combinations), *others = recipes(node).items()
    cls = getattr(node.result.type, "only", None)
    if others or not recipe or recipe.body is not _ufunc or cls is None or cls in PYTHON_NUMBERS:
        return None
    function = node.op.function  # type: ignore[attr-defined]
    return (
        recipe.dtypes
        if isinstance(function, np.ufunc) or (recipe.dtypes[0].kind not in "iu" and function is not operator.pow)
        else None
    )


class _Site(NamedTuple):
    b: Context
    node: Node
    function: Any
    dtypes: tuple[np.dtype, ...]
    is_python: Reg  # Whether no operand is a NumPy scalar.


def apply(b: Context, node: Node, operands: Sequence[Number]) -> Number:
    function, found = node.op.function, recipes(node)  # type: ignore[attr-defined]

    def holds(combinations: Sequence[tuple[type, ...]]) -> Reg:
        cases = (
            functools.reduce(Reg.__and__, (x.has_class([cls]) for x, cls in zip(operands, classes, strict=True)))
            for classes in combinations
        )
        return functools.reduce(Reg.__or__, cases, b.false())

    def compute(recipe: Recipe, combinations: list[tuple[type, ...]]) -> Number:
        by_result: dict[Any, list[tuple[type, ...]]] = {}
        for classes in combinations:
            by_result.setdefault(scalar_ops.result_class(function, classes), []).append(classes)
        pythonic = [classes for cls, each in by_result.items() if cls in PYTHON_NUMBERS for classes in each]
        is_python = b.true() if len(pythonic) == len(combinations) else holds(pythonic)
        arguments = []
        for at, dtype in enumerate(recipe.dtypes[:-1]):
            operand = operands[at].narrowed(b, dict.fromkeys(classes[at] for classes in combinations))
            if isinstance(node.operands[at], Constant):
                arguments.append(_constant(b, node.operands[at].value, dtype))  # type: ignore[attr-defined]
                continue
            if function in COMPARISONS and dtype.kind in "fc" and int in operand.classes:
                b.fail_if(is_python & operand.has_class([int]) & ~_is_exact(operand.payloads[INT64]))
            checked = operand.classes if recipe.body is _checked_identity else (int,)
            arguments.append(numbers.convert(b, operand, dtype, checked))
        payload = recipe.body(_Site(b, node, function, recipe.dtypes, is_python), *arguments)
        results = [Number.of(b, cls, payload) for cls in by_result]
        result = results[0]
        for other, cases in zip(results[1:], list(by_result.values())[1:], strict=True):
            result = numbers.choose(b, holds(cases), other, result)
        return result

    b.fail_if(holds(found.pop(None, [])))
    cases: list[Any] = list(found.items())
    if len(cases) == 1:
        return compute(*cases[0])
    if any(x.tag.lanes > 1 for x in operands) or b.lanes.count > 1:
        result = None
        for recipe, combinations in cases:
            applies = holds(combinations)
            with b.under(applies):
                value = compute(recipe, combinations)
            result = value if result is None else numbers.choose(b, applies, value, result)
        assert result
        return result
    variable = NumberVariable(b, node.result.type.classes)  # type: ignore[union-attr]

    def branch(at: int) -> None:
        if at == len(cases) - 1:
            return variable.set(compute(*cases[at]))
        return b.either(holds(cases[at][1]), lambda: variable.set(compute(*cases[at])), lambda: branch(at + 1))

    branch(0)
    return variable.get()


def _constant(b: Context, value: Any, dtype: np.dtype) -> Element:
    try:
        with np.errstate(all="raise", under="ignore"):
            if (
                type(value) is not int
                or dtype.kind not in "fc"
                or abs(value) <= _EXACT_IN_DOUBLE
                or float(value) == value
            ):
                return elements.constant(b, np.array(value, dtype)[()], dtype)
    except (ArithmeticError, ValueError):
        pass
    b.fail_if(b.true())
    return elements.constant(b, 1, dtype)


def _is_exact(x: Reg) -> Reg:
    return x.b.compare("ule", x + _EXACT_IN_DOUBLE, 2 * _EXACT_IN_DOUBLE)


_ALWAYS = {False: lambda site: site.b.false(), True: lambda site: site.b.true()}


def _identity(site: _Site, x: Element) -> Element:
    return x


def _checked_identity(site: _Site, x: Element) -> Element:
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
    return b.strict_cast(
        "fptosi", b.harmless(x if ufunc is np.trunc else formulas.compute(b, ufunc, [FLOAT64] * 2, [x])), I64
    )


def _ufunc(site: _Site, *arguments: Element) -> Element:
    b, function, dtypes = site.b, site.function, site.dtypes
    ufunc, first = ufunc_of(function), arguments[0]
    is_operator = ufunc is not function
    if dtypes[0].kind in "iu":
        if ufunc is np.power and dtypes[0].kind == "i":
            b.fail_if(arguments[1] < 0)
        if is_operator and ufunc in _OVERFLOWING:  # Unlike arrays, NumPy's scalars warn when they wrap.
            result, wrapped = b.overflowing(("s" if dtypes[0].kind == "i" else "u") + _OVERFLOWING[ufunc], *arguments)
            b.raise_flag(wrapped, abi.OVERFLOW)
            return result
        if is_operator and (ufunc is np.negative or (ufunc is np.absolute and dtypes[0].kind == "i")):
            b.raise_flag(first.eq(np.iinfo(dtypes[0]).min) if dtypes[0].kind == "i" else first.ne(0), abi.OVERFLOW)
    if ufunc in (np.divide, np.floor_divide, np.remainder) and dtypes[0].kind == "f" and not arguments[1].constant:
        b.fail_if(site.is_python & arguments[1].eq(0))
    if function is operator.pow and dtypes[0] in (elements.FLOAT32, FLOAT64):
        result = _scalar_power(b, dtypes[0], *arguments)
    else:
        result = formulas.compute(b, ufunc, dtypes, arguments)
    if site.is_python.constant is not False and dtypes[-1].kind in "fc":
        raises = function is operator.pow or (function is abs and dtypes[0].kind == "c")
        if raises or (b.checks_python_flags and ufunc not in scalar_ops.QUIET_UFUNCS):
            _excuse_python(b, site.is_python, arguments, result, raises)
    return result


def _scalar_power(b: Context, dtype: np.dtype, x: Reg, y: Reg) -> Reg:
    """C's `pow`, which differs from a square root at -0.0 and at minus infinity."""
    if y.constant == 0.5:
        return abs(formulas.rounded(b, "sqrt", b.select(x.eq(-np.inf), np.inf, x)))
    if y.constant in (0, 1, 2, -1) or max(x.lanes, y.lanes) > 1 or b.lanes.mask:
        return formulas.compute(b, np.power, [dtype] * 3, [x, y])
    return abi.call(b, "pow" if x.kind == F64 else "powf", x.kind, x, y)


def _excuse_python(b: Context, is_python: Reg, arguments: Sequence[Element], result: Element, raises: bool) -> None:
    """Python's floats overflow in silence, or else raise. Either way, the flags that they set must go."""
    odd = functools.reduce(Reg.__or__, (~is_finite(part) for part in elements.parts(result)))
    with b.when(b.anywhere(is_python & odd), rarely=True):
        inputs = [part for x in arguments for part in elements.parts(x)]
        made_nan = functools.reduce(Reg.__or__, map(is_nan, elements.parts(result))) & ~functools.reduce(
            Reg.__or__, map(is_nan, inputs)
        )
        caused = is_python & odd & (made_nan | functools.reduce(Reg.__and__, map(is_finite, inputs)))
        with b.when(b.anywhere(caused)):
            support.stash_flags(b, b.frame, 0 if raises else abi.DIVIDE)
        if raises:
            b.fail_if(caused)


def _math(site: _Site, *arguments: Reg) -> Reg:
    b, function = site.b, site.function
    ufunc = _MATH_UFUNCS[function]
    if function in _INLINE_MATH or (ufunc and (b.lanes.count > 1 or function is math.hypot)):
        result = (
            _scalar_power(b, FLOAT64, *arguments)
            if function is math.pow
            else formulas.compute(b, ufunc, site.dtypes, arguments)
        )
    elif b.lanes.count > 1 and b.target.has_fma:
        result = _ERROR_FUNCTIONS[function](b, *arguments).value
    elif b.lanes.count > 1:
        raise NotParallel(f"math.{function.__name__} has no vector form")
    else:
        result = abi.call(b, function.__name__, F64, *arguments)
    if site.dtypes[-1].kind == "f" and function not in (
        math.fabs,
        math.copysign,
        math.atan,
        math.atan2,
        math.tanh,
        math.erf,
    ):
        _excuse_python(b, b.true(), arguments, result, raises=function not in (math.radians, math.degrees, math.hypot))
    return result


# Python's ints


def _integer_operation(site: _Site, *arguments: Reg) -> Reg:
    result = _INTEGER_OPERATIONS[site.function](site, *arguments)
    return site.b.resize(result, I1) if site.dtypes[-1] == BOOL else result


def _known_size(site: _Site, at: int | None) -> sizes.Dim | None:
    return getattr((site.node.result if at is None else site.node.operands[at]).type, "size", None)


def _is_within(site: _Site, at: int | None, low: int, high: int) -> bool:
    size = _known_size(site, at)
    return size is not None and sizes.within(size, low, high)


def _checked(site: _Site, x: Any, y: Any, *, name: str) -> Reg:
    if _is_within(site, None, -(2**63), 2**63 - 1):
        return site.b.binary(f"{name} nsw", x, y)
    result, overflowed = site.b.overflowing("s" + name, x, y)
    site.b.fail_if(overflowed)
    return result


def _divide(site: _Site, x: Reg, y: Reg, *, part: int) -> Reg:
    b, divisor = site.b, _known_size(site, 1)
    if divisor is not None and sizes.nonnegative(divisor - 1):
        if (dividend := _known_size(site, 0)) is not None and sizes.nonnegative(dividend):
            return b.binary(("udiv", "urem")[part], x, b.harmless(y))
    else:
        b.fail_if(y.eq(0) | (y.eq(-1) & x.eq(-(2**63))))
    return formulas.divide_integers(b, x, y, signed=True)[part]


def _true_divide(site: _Site, x: Reg, y: Reg) -> Reg:
    b = site.b
    for at, operand in enumerate((x, y)):
        if not _is_within(site, at, -_EXACT_IN_DOUBLE, _EXACT_IN_DOUBLE):
            b.fail_if(~_is_exact(operand))
    if not _is_within(site, 1, 1, 2**63):
        b.fail_if(y.eq(0))
    return formulas.rounded(b, "fdiv", b.convert("sitofp", x, F64), b.convert("sitofp", y, F64))


def _shift_left(site: _Site, x: Reg, y: Reg) -> Reg:
    b = site.b
    b.fail_if(b.compare("ugt", y, 63))
    count = y & 63
    b.fail_if(((x << count) >> count).ne(x))
    return x << count


def _shift_right(site: _Site, x: Reg, y: Reg) -> Reg:
    if not _is_within(site, 1, 0, 2**63):
        site.b.fail_if(y < 0)
    return x >> site.b.intrinsic("umin", y, 63)


def _power(site: _Site, x: Reg, y: Reg) -> Reg:
    b = site.b

    def multiply(p: Reg, q: Reg, needed: Reg | None = None) -> Reg:
        product, overflowed = b.overflowing("smul", p, q)
        b.fail_if(overflowed & needed if needed else overflowed)
        return product

    if y.constant is not None and y.constant > 0:
        return formulas.by_squaring(x, y.constant, multiply)
    b.fail_if(y < 0)
    x, y = b.matched(x, b.intrinsic("smax", y, 0))
    result, base, left = (Variable(b, I64, x.lanes, value) for value in (1, x, y))
    with b.forever() as done:
        is_odd = (left.get() & 1).ne(0)
        result.set(b.select(is_odd, multiply(result.get(), base.get(), is_odd), result.get()))
        left.set(left.get() >> 1)
        b.leave_if(~b.any(left.get().ne(0)), done, rarely=False)
        base.set(multiply(base.get(), base.get(), left.get().ne(0)))
    return result.get()


def _absolute(site: _Site, x: Reg) -> Reg:
    if not _is_within(site, 0, 1 - 2**63, 2**63):
        site.b.fail_if(x.eq(-(2**63)))
    return abs(x)


_INTEGER_OPERATIONS: dict[Any, Callable[..., Reg]] = {
    operator.add: functools.partial(_checked, name="add"),
    operator.sub: functools.partial(_checked, name="sub"),
    operator.mul: functools.partial(_checked, name="mul"),
    operator.neg: lambda site, x: _checked(site, 0, x, name="sub"),
    operator.floordiv: functools.partial(_divide, part=0),
    operator.mod: functools.partial(_divide, part=1),
    operator.truediv: _true_divide,
    operator.lshift: _shift_left,
    operator.rshift: _shift_right,
    operator.pow: _power,
    operator.and_: lambda site, x, y: x & y,
    operator.or_: lambda site, x, y: x | y,
    operator.xor: lambda site, x, y: x ^ y,
    operator.invert: lambda site, x: ~x,
    operator.pos: lambda site, x: x,
    abs: _absolute,
    min: lambda site, x, y: site.b.intrinsic("smin", x, y),
    max: lambda site, x, y: site.b.intrinsic("smax", x, y),
    int.bit_length: lambda site, x: 64 - site.b.intrinsic("ctlz", abs(x), extra=["i1 false"]),
    int.bit_count: lambda site, x: site.b.intrinsic("ctpop", abs(x)),
}
