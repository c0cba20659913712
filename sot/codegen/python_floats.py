"""Where Python's floats differ from NumPy's: in `**`, in `math`, and in what an overflow does."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from sot.codegen import abi, elements, formulas, support
from sot.codegen.context import Context, NotParallel
from sot.codegen.elements import FLOAT64, Element
from sot.codegen.formulas import is_finite, is_nan
from sot.codegen.llvm import F64, Reg, all_of, any_of
from sot.codegen.maths import special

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
_KEEP_FINITE = (math.fabs, math.copysign, math.atan, math.atan2, math.tanh, math.erf)
_OVERFLOW_IN_SILENCE = (math.radians, math.degrees, math.hypot)


def is_math(function: Any, arity: int) -> bool:
    """Whether `call_math` can do this."""
    return arity == _UFUNCS[function].nin if function in _UFUNCS else function in _ERROR_FUNCTIONS


def call_math(b: Context, function: Any, dtypes: Sequence[np.dtype], arguments: Sequence[Reg]) -> Reg:
    """In one lane, this calls the C function that CPython calls."""
    if b.lanes.count == 1 and function not in _ALWAYS_UFUNCS:
        result = abi.call(b, function.__name__, F64, *arguments)
    elif function is math.pow:
        result = power(b, FLOAT64, *arguments)
    elif function in _UFUNCS:
        result = formulas.compute(b, _UFUNCS[function], dtypes, arguments)
    elif b.target.has_fma:
        result = _ERROR_FUNCTIONS[function](b, *arguments).value
    else:
        raise NotParallel(f"math.{function.__name__} has no vector form")
    if dtypes[-1].kind == "f" and function not in _KEEP_FINITE:
        drop_flags(b, b.true(), arguments, result, raises=function not in _OVERFLOW_IN_SILENCE)
    return result


def power(b: Context, dtype: np.dtype, x: Reg, y: Reg) -> Reg:
    """C's `pow`, which differs from a square root at -0.0 and at minus infinity."""
    if y.constant == 0.5:
        return abs(formulas.rounded(b, "sqrt", b.select(x.eq(-np.inf), np.inf, x)))
    if y.constant in (0, 1, 2, -1) or max(x.lanes, y.lanes) > 1 or b.lanes.mask:
        return formulas.compute(b, np.power, [dtype] * 3, [x, y])
    return abi.call(b, "pow" if x.kind == F64 else "powf", x.kind, x, y)


def drop_flags(b: Context, is_python: Reg, arguments: Sequence[Element], result: Element, raises: bool) -> None:
    """Python's floats overflow in silence, or else raise. Either way, the flags that they set must go."""
    inputs, outputs = [part for x in arguments for part in elements.parts(x)], elements.parts(result)
    odd = any_of(~is_finite(part) for part in outputs)
    with b.when(b.anywhere(is_python & odd), rarely=True):
        made_nan = any_of(map(is_nan, outputs)) & ~any_of(map(is_nan, inputs))
        caused = is_python & odd & (made_nan | all_of(map(is_finite, inputs)))
        with b.when(b.anywhere(caused)):
            support.stash_flags(b, b.frame, 0 if raises else abi.DIVIDE)
        if raises:
            b.fail_if(caused)
