"""Functions that work element by element, and are not ufuncs."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from sot.ops.elementwise import Copy, Map
from sot.ops.rules.arguments import (
    as_copied,
    class_of,
    fixed_integer,
    flag,
    is_sequence,
    need,
    numbers,
    operand,
    promoted,
)
from sot.ops.scalars import Apply
from sot.ops.spelling import CLIP
from sot.ops.symbolic import Stage, Symbolic, is_array, is_scalar, rule, rule_for_each

_ABSENT: Any = object()
_EXACT_POWERS_OF_TEN = 22


@rule(np.where)
def where(g: Stage, condition: Any, *choices: Any) -> Any:
    if not choices:
        return g.call(np.nonzero, condition)
    need(len(choices) == 2)
    return g.emit(Map(np.where), *(operand(g, x) for x in (condition, *choices)))


@rule(np.select)
def select(g: Stage, condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    need(is_sequence(condlist) and is_sequence(choicelist) and len(condlist) == len(choicelist) > 0)
    need(all(is_array(condition) and condition.dtype == bool for condition in condlist))
    dtype = promoted(g, [*choicelist, default])
    need(dtype.kind != "u" or all(class_of(g, x) is not int for x in choicelist))  # NumPy casts it from an int64.
    result = g.emit(Copy(dtype), default)
    with g.certainly():
        for condition, choice in zip(reversed(condlist), reversed(choicelist), strict=True):
            result = np.where(condition, choice, result)
    return g.emit(Copy(dtype, "C"), result)


@rule(np.clip)
def clip_function(g: Stage, a: Any, a_min: Any = _ABSENT, a_max: Any = _ABSENT, out: Any = None, **bounds: Any) -> Any:
    if a_min is _ABSENT and a_max is _ABSENT:
        need(bounds.keys() <= {"min", "max"})
        return clip(g, a, out=out, **bounds)
    need(a_min is not _ABSENT and a_max is not _ABSENT and not bounds)
    return clip(g, a, a_min, a_max, out)


@rule(np.ndarray.clip)
def clip(g: Stage, a: Any, min: Any = None, max: Any = None, out: Any = None) -> Any:
    a = numbers(g, a) if not is_scalar(a) else g.call(promoted(g, [a]).type, a)
    low, high = _reachable(g, a.dtype, min, "min"), _reachable(g, a.dtype, max, "max")
    need(low is not None or high is not None)
    if low is not None and a.dtype.kind in "iu" and class_of(g, high) is int:
        # A lower bound of a wider dtype can lift an element past an upper bound that NumPy ignores.
        is_in_reach = promoted(g, [a, operand(g, low)]) == a.dtype
        need(is_in_reach or g.proves(int(np.iinfo(a.dtype).max) - 1 - high))
    if low is None or high is None:
        return g.call(np.minimum if low is None else np.maximum, a, high if low is None else low, out=out)
    return g.call(CLIP, a, low, high, out=out)


def _reachable(g: Stage, dtype: np.dtype, bound: Any, side: str) -> Any:
    """`clip` ignores a Python int that no element can reach, where a ufunc would refuse it."""
    if dtype.kind not in "iu" or class_of(g, bound) is not int:
        return bound
    return g.call(max if side == "min" else min, bound, int(getattr(np.iinfo(dtype), side)))


def _floats(x: Any) -> Any:
    need(isinstance(x, Symbolic) and x.dtype.kind == "f")
    return x


@rule(np.angle)
def angle(g: Stage, z: Any, deg: Any = False) -> Any:
    z = numbers(g, z)
    radians = np.arctan2(np.imag(z), np.real(z)) if z.dtype.kind == "c" else np.arctan2(0, z)
    return radians * (180 / np.pi) if flag(g, deg) else radians


@rule(np.round, np.around, np.ndarray.round)
def round_(g: Stage, a: Any, decimals: Any = 0) -> Any:
    a, decimals = _floats(a), fixed_integer(g, decimals)
    if decimals == 0:
        return np.rint(a)
    need(abs(decimals) <= _EXACT_POWERS_OF_TEN and (not a.is_array or a.type.is_c_contiguous))
    there, back = (np.multiply, np.divide) if decimals > 0 else (np.divide, np.multiply)
    return back(np.rint(there(a, 10.0 ** abs(decimals))), 10.0 ** abs(decimals))


@rule(round)
def builtin_round(g: Stage, number: Any, ndigits: Any = None) -> Any:
    if ndigits is None:
        return g.emit(Apply(round), number)
    if class_of(g, number) in (np.float32, np.float64):
        places = g.constant_if_known(ndigits)
        if type(places) is int and abs(places) <= _EXACT_POWERS_OF_TEN:
            return round_(g, g.call(np.array, number)[()], places)
    return g.emit(Apply(round), number, ndigits)


@rule(np.nan_to_num)
def nan_to_num(g: Stage, x: Any, copy: Any = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    need(copy is True and is_array(_floats(x)))
    limits = np.finfo(x.dtype)
    result = x = as_copied(x)
    for found, fill in (
        (np.isnan(x), nan),
        (x == np.inf, limits.max if posinf is None else posinf),
        (x == -np.inf, limits.min if neginf is None else neginf),
    ):
        need(is_scalar(fill))
        result = np.where(found, g.call(np.array, fill, x.dtype), result)
    return result if x.ndim else result[()]


@rule_for_each({np.isposinf: np.inf, np.isneginf: -np.inf})
def is_infinity(infinity: float, g: Stage, x: Any) -> Any:
    return np.equal(_floats(x), infinity)


@rule(np.isclose)
def isclose(g: Stage, a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: Any = False) -> Any:
    x, y = operand(g, a), operand(g, b)
    need(class_of(g, y) is not complex)  # It would have to stay weak.
    rtol, atol = g.constant_if_known(rtol), g.constant_if_known(atol)
    need(all(type(tolerance) in (int, float) and math.isfinite(tolerance) for tolerance in (rtol, atol)))
    # NumPy computes with infinities too, and hides the warnings. Leaving them out comes to the same.
    if class_of(g, y) in (bool, int, float):
        y = g.call(float, y)
        finite = g.call(math.isfinite, y)
        (centre,) = g.choose(finite, [y], [0.0])
    else:
        y = numbers(g, y).astype(promoted(g, [y, 1.0]), copy=False)
        finite = np.isfinite(y)
        centre = np.where(finite, y, 0)
    with g.certainly():
        close = g.call(np.less_equal, abs(x - centre), atol + rtol * abs(centre)) & finite | (x == y)
    return close | g.call(np.isnan, x) & g.call(np.isnan, y) if flag(g, equal_nan) else close


@rule(np.allclose)
def allclose(g: Stage, *args: Any, **kwargs: Any) -> Any:
    return g.call(bool, np.all(g.call(np.isclose, *args, **kwargs)))


@rule(np.sinc)
def sinc(g: Stage, x: Any) -> Any:
    need(_floats(x).dtype == np.float64)
    scaled = np.pi * np.where(x == 0, 1e-20, x)
    return np.sin(scaled) / scaled
