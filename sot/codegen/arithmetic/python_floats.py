"""Where Python's floats differ from NumPy's: in `**`, in `math`, and in what an overflow does."""

from __future__ import annotations

import functools
import math
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from sot.codegen.arithmetic import domains, formulas
from sot.codegen.arithmetic.formulas import is_finite, is_nan
from sot.codegen.arithmetic.maths import special
from sot.codegen.arithmetic.maths.floats import copysign, fma
from sot.codegen.machine import abi
from sot.codegen.machine.llvm import F64, Reg, all_of, any_of
from sot.codegen.routines import support
from sot.codegen.values import elements
from sot.codegen.values.context import Context, NotParallel
from sot.codegen.values.elements import FLOAT64, Element

Computed = TypeVar("Computed", bound=Element)

HAS_C_COMPLEX = sys.version_info >= (3, 14)  # Python's complex arithmetic follows Annex G of the C standard.
_NAMED_ALIKE = """sqrt cbrt hypot exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh radians degrees
    fabs copysign fmod isnan isinf isfinite"""
_INVERTIBLE = "sin cos tan tan2 sinh cosh tanh"
_ERROR_FUNCTIONS: dict[Any, Any] = {math.erf: special.erf, math.erfc: special.erfc}
_UFUNCS: dict[Any, np.ufunc] = {
    **{getattr(math, name): getattr(np, name) for name in _NAMED_ALIKE.split()},
    **{getattr(math, "a" + name): getattr(np, "arc" + name) for name in _INVERTIBLE.split()},
    math.pow: np.power,
}
# Those that are not simply the C function of the same name, or are cheaper without a call.
_ALWAYS_UFUNCS = (
    *(math.sqrt, math.hypot, math.fabs, math.copysign),
    *(math.radians, math.degrees, math.isnan, math.isinf, math.isfinite),
)
_POWERS_OF_TEN = [float(10**n) for n in range(23)]  # All exact.
_OVERFLOW_IN_SILENCE = (math.radians, math.degrees, math.hypot)


def is_math(function: Any, arity: int) -> bool:
    """Whether `call_math` can do this."""
    return arity == _UFUNCS[function].nin if function in _UFUNCS else function in _ERROR_FUNCTIONS


def call_math(b: Context, function: Any, dtypes: Sequence[np.dtype], arguments: Sequence[Reg]) -> Reg:
    """In one lane, this calls the C function that CPython calls."""

    def compute() -> Reg:
        if b.lanes.count == 1 and function not in _ALWAYS_UFUNCS:
            return abi.call(b, function.__name__, F64, *arguments)
        if function is math.pow:
            return power(b, FLOAT64, *arguments)
        if function in _UFUNCS:
            return formulas.compute(b, _UFUNCS[function], dtypes, arguments)
        if not b.target.has_fma:
            raise NotParallel(f"math.{function.__name__} has no vector form")
        return _ERROR_FUNCTIONS[function](b, *arguments).value

    raises = function not in _OVERFLOW_IN_SILENCE
    return without_flags(b, b.true(), _UFUNCS.get(function), arguments, compute, raises)


def power(b: Context, dtype: np.dtype, x: Reg, y: Reg) -> Reg:
    """C's `pow`, which differs from a square root at -0.0 and at minus infinity."""
    if y.constant == 0.5:
        return abs(formulas.rounded(b, "sqrt", b.select(x.eq(-np.inf), np.inf, x)))
    if y.constant in (0, 1, 2, -1) or max(x.lanes, y.lanes) > 1 or b.lanes.mask:
        if y.constant is None:  # NumPy's loop takes a square root, if all lanes share that exponent.
            x = b.select(y.eq(0.5) & (x.eq(0) | x.eq(-np.inf)), abs(x), x)
        return formulas.compute(b, np.power, [dtype] * 3, [x, y])
    return abi.call(b, "pow" if x.kind == F64 else "powf", x.kind, x, y)


def round_to_places(b: Context, x: Reg, places: Reg) -> Reg:
    """Python rounds the exact decimal expansion. So where the scaled number is a tie, its rounding error decides."""
    if max(x.lanes, places.lanes) > 1 and not (b.target.has_fma and places.lanes == 1):
        raise NotParallel("round has no vector form")
    b.fail_if(b.compare("uge", places, len(_POWERS_OF_TEN)))
    at = b.intrinsic("umin", places, len(_POWERS_OF_TEN) - 1)
    scale = b.load(b.offset(b.table(_POWERS_OF_TEN, F64), at, F64), F64)
    is_ordinary = abs(x) < 2.0**51 / scale
    b.fail_if(~is_ordinary & is_finite(x) & (abs(x) < 2.0**52))  # From there on, it is a whole number.
    size = b.strict("fadd", b.select(is_ordinary, abs(x), 0.0), b.const(0, F64))
    scaled = size * scale
    error = fma(size, scale, -scaled) if b.target.has_fma else abi.call(b, "fma", F64, size, scale, -scaled)
    whole = (scaled + 2.0**52) - 2.0**52
    whole = b.select(abs(scaled - whole).eq(0.5) & error.ne(0), scaled + copysign(b.const(0.5, F64), error), whole)
    return b.select(is_ordinary, copysign(whole / scale, x), x)


def divide_complex(b: Context, x: Element, y: Element) -> Element:
    """Smith's method, as in CPython. Either operand may be real. What could overflow is left to Python."""
    top, bottom = elements.parts(x), elements.parts(y)
    is_safe = domains.are_moderate(*top, *bottom) & any_of(abs(part) > 2.0**-500 for part in bottom)
    b.fail_if(~is_safe)
    add, subtract, multiply, divide = (
        functools.partial(formulas.rounded, b, name) for name in ("fadd", "fsub", "fmul", "fdiv")
    )
    if len(bottom) == 1:
        return elements.from_parts(divide(part, *bottom) for part in top)
    is_flat = abs(bottom[0]) >= abs(bottom[1])
    long, short = b.select(is_flat, *bottom), b.select(is_flat, *bottom[::-1])
    ratio = divide(short, long)
    scale, turned = add(long, multiply(short, ratio)), [multiply(part, ratio) for part in top]
    if len(top) == 1:
        flat, steep = (top[0], -turned[0]), (turned[0], -top[0])
    else:
        flat = add(top[0], turned[1]), subtract(top[1], turned[0])
        steep = add(turned[0], top[1]), subtract(turned[1], top[0])
    return elements.from_parts(divide(b.select(is_flat, *both), scale) for both in zip(flat, steep, strict=True))


def without_flags(
    b: Context,
    is_python: Reg,
    ufunc: np.ufunc | None,
    arguments: Sequence[Element],
    compute: Callable[[], Computed],
    raises: bool,
) -> Computed:
    """Python's floats overflow in silence, or else raise. Either way, the flags that they set must go.

    Those of earlier operations must stay, so the arguments are looked at first, and not the result afterwards.
    """
    if not (raises or b.checks_python_flags) or is_python.constant is False:
        return compute()
    is_risky = is_python & ~domains.is_uneventful(b, ufunc, arguments)
    if is_risky.constant is False:
        return compute()
    any_risky = b.anywhere(is_risky)
    if b.checks_python_flags:
        with b.when(any_risky, rarely=True):
            support.stash_flags(b, b.frame, -1)
    result = compute()
    with b.when(any_risky, rarely=True):
        if b.checks_python_flags:
            support.stash_flags(b, b.frame, 0)
        if raises:
            b.fail_if(is_risky & _is_refused(arguments, result))
        if b.checks_python_flags and is_python.lanes > 1:
            with b.when(b.anywhere(~is_python)), b.under(~is_python):
                compute()  # For the flags of the lanes that hold NumPy's scalars.
    return result


def leave_lost_infinities(b: Context, is_python: Reg, arguments: Sequence[Element], product: Element) -> None:
    """Where an infinity or an overflow makes both parts of a complex product NaN, Python recovers the infinity."""
    if not HAS_C_COMPLEX or is_python.constant is False:
        return
    is_lost = is_python & all_of(map(is_nan, elements.parts(product)))
    with b.when(b.anywhere(is_lost), rarely=True):
        parts = [part for x in arguments for part in elements.parts(x)]
        b.fail_if(is_lost & any_of(~is_nan(part) & ~domains.are_moderate(part) for part in parts))


def _is_refused(arguments: Sequence[Element], result: Element) -> Reg:
    """Whether an operation has made a NaN or an infinity, where it was given none."""
    inputs, outputs = [part for x in arguments for part in elements.parts(x)], elements.parts(result)
    made_nan = any_of(map(is_nan, outputs)) & ~any_of(map(is_nan, inputs))
    return made_nan | (~all_of(map(is_finite, outputs)) & all_of(map(is_finite, inputs)))
