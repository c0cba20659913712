"""Reductions and scans."""

from __future__ import annotations

from typing import Any

import numpy as np

from sot.ops.reductions import Locate, Reduce, Scan
from sot.ops.rules.arguments import array, axes_of, axis_of, deliver, dtype_of, flag, need, same_shape
from sot.ops.rules.segments import running_values
from sot.ops.rules.views import as_vector
from sot.ops.symbolic import Stage, Symbolic, is_array, is_scalar, rule, rule_for_each

_ABSENT: Any = object()
_FOLDED = (np.subtract, np.divide, np.hypot, np.logaddexp, np.logaddexp2, np.gcd, np.lcm)  # One element at a time.


def _functions(ufunc: np.ufunc, name: str, *aliases: Any) -> dict[Any, np.ufunc]:
    return dict.fromkeys([getattr(np, name), getattr(np.ndarray, name), *aliases], ufunc)


def reduce(
    ufunc: np.ufunc,
    g: Stage,
    a: Any,
    /,
    axis: Any = 0,
    dtype: Any = None,
    *,
    out: Any = None,
    keepdims: Any = False,
    initial: Any = _ABSENT,
    where: Any = True,
) -> Any:
    need(type(axis) is not list and (initial is _ABSENT or is_scalar(initial)))
    a, dtype = array(g, a), dtype_of(dtype)
    if ufunc in _FOLDED:
        need(dtype is None and initial is _ABSENT and where is True and not flag(g, keepdims))
        need(axes_of(g, axis, a.ndim) and (ufunc.identity is not None or g.proves(a.size - 1)))
        return deliver(g, running_values(ufunc, g, a, ufunc.identity is not None)[-1], out)
    mask = [] if where is True else [array(g, where)]
    is_seeded = initial is not _ABSENT and ufunc.identity is None
    dtype = a.dtype if is_seeded and dtype is None else dtype
    result = g.emit(Reduce(ufunc, axes_of(g, axis, a.ndim), flag(g, keepdims), dtype, is_seeded), a, *mask)
    if initial is not _ABSENT:
        if ufunc is np.add and result.dtype.kind in "fc":  # A sum starts from 0.0, which would swallow a -0.0.
            need(not isinstance(initial, Symbolic) and (initial != 0 or not np.signbit(np.real(initial))))
        result = ufunc(g.call(np.array, initial, result.dtype), result)
    return deliver(g, result, out)


@rule_for_each({**_functions(np.add, "sum"), **_functions(np.multiply, "prod")})
def total(ufunc: np.ufunc, g: Stage, a: Any, axis: Any = None, dtype: Any = None, **options: Any) -> Any:
    return g.call(ufunc.reduce, a, axis, dtype, **options)


@rule_for_each({**_functions(np.maximum, "max", np.amax), **_functions(np.minimum, "min", np.amin)})
def extreme(ufunc: np.ufunc, g: Stage, a: Any, axis: Any = None, **options: Any) -> Any:
    return g.call(ufunc.reduce, a, axis, None, **options)


@rule_for_each({**_functions(np.logical_or, "any"), **_functions(np.logical_and, "all")})
def truth(ufunc: np.ufunc, g: Stage, a: Any, axis: Any = None, **options: Any) -> Any:
    need("initial" not in options)
    return g.call(ufunc.reduce, a, axis, bool, **options)


@rule_for_each({**_functions(np.maximum, "argmax"), **_functions(np.minimum, "argmin")})
def locate(ufunc: np.ufunc, g: Stage, a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    a, keepdims = array(g, a), flag(g, keepdims)
    axis = None if axis is None else axis_of(g, axis, a.ndim)
    axes = axes_of(g, axis, a.ndim)
    may_be_empty = not all(g.proves(a.shape[d] - 1) for d in axes)  # Then it is for Locate to object.
    found = g.emit(Reduce(ufunc, axes, keepdims, a.dtype if may_be_empty else None, seeded=may_be_empty), a)
    return g.emit(Locate("argmax" if ufunc is np.maximum else "argmin", axis, keepdims), a, found)


@rule(np.ptp)
def ptp(g: Stage, a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    a = array(g, a)
    return np.subtract(a.max(axis, keepdims=keepdims), a.min(axis, keepdims=keepdims))


@rule(np.trace, np.ndarray.trace)
def trace(g: Stage, a: Any, offset: Any = 0) -> Any:
    return array(g, a).diagonal(offset).sum()


@rule(np.array_equal)
def array_equal(g: Stage, a1: Any, a2: Any) -> Any:
    need(is_array(a1) and is_array(a2) and same_shape(g, a1, a2))
    return g.call(bool, (a1 == a2).all())


def accumulate(ufunc: np.ufunc, g: Stage, a: Any, /, axis: Any = 0, dtype: Any = None, out: Any = None) -> Any:
    a = array(g, a)
    if ufunc in _FOLDED:
        need(dtype is None and axis_of(g, axis, a.ndim) == 0)
        return deliver(g, running_values(ufunc, g, a, False), out)
    return deliver(g, g.emit(Scan(ufunc, axis_of(g, axis, a.ndim), dtype_of(dtype)), a), out)


@rule_for_each({**_functions(np.add, "cumsum"), **_functions(np.multiply, "cumprod")})
def cumulative(ufunc: np.ufunc, g: Stage, a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
    a, axis = (as_vector(array(g, a)), 0) if axis is None else (a, axis)
    return accumulate(ufunc, g, a, axis, dtype, out)
