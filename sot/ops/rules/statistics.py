"""Reductions and scans, and the statistics that are made of them."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from sot.ops.reductions import Locate, Reduce, Scan
from sot.ops.rules.arguments import along, array, axes_of, axis_of, dtype_of, flag, need
from sot.ops.selection import CountTrue
from sot.ops.symbolic import RULES, Stage, count, is_array, is_scalar, rule

_ABSENT = object()


def reduce(
    g: Stage,
    ufunc: np.ufunc,
    a: Any,
    axis: Any = 0,
    dtype: Any = None,
    out: Any = None,
    keepdims: Any = False,
    initial: Any = _ABSENT,
    where: Any = True,
) -> Any:
    a = array(g, a)
    need(type(axis) is not list)
    axes = axes_of(g, axis, a.ndim)
    mask = [] if where is True else [where]
    need(initial is _ABSENT or (is_scalar(initial) and all(g.proves(a.shape[d] - 1) for d in axes)))
    result = g.emit(Reduce(ufunc, axes, flag(g, keepdims), dtype_of(dtype)), a, *mask)
    if initial is not _ABSENT:
        result = ufunc(g.call(result.dtype.type, initial), result)
    return _deliver(g, result, out)


def _deliver(g: Stage, result: Any, out: Any) -> Any:
    if out is None:
        return result
    need(is_array(out) and out.dtype == result.dtype and out.ndim == result.ndim)
    need(all(map(g.equal, out.shape, result.shape)))
    out[...] = result
    return out


def _typed(g: Stage, a: Any, axis: Any = None, *args: Any, ufunc: np.ufunc, **kwargs: Any) -> Any:
    return reduce(g, ufunc, a, axis, *args, **kwargs)


def _untyped(g: Stage, a: Any, axis: Any = None, *args: Any, ufunc: np.ufunc, **kwargs: Any) -> Any:
    return reduce(g, ufunc, a, axis, bool if ufunc.identity is not None else None, *args, **kwargs)


for _body, _ufunc, _functions in (
    (_typed, np.add, (np.sum, np.ndarray.sum)),
    (_typed, np.multiply, (np.prod, np.ndarray.prod)),
    (_untyped, np.maximum, (np.max, np.amax, np.ndarray.max)),
    (_untyped, np.minimum, (np.min, np.amin, np.ndarray.min)),
    (_untyped, np.logical_or, (np.any, np.ndarray.any)),
    (_untyped, np.logical_and, (np.all, np.ndarray.all)),
):
    rule(*_functions)(functools.partial(_body, ufunc=_ufunc))


def _locate(g: Stage, a: Any, axis: Any = None, *, keepdims: Any = False, method: str) -> Any:
    a, keepdims = array(g, a), flag(g, keepdims)
    axis = None if axis is None else axis_of(g, axis, a.ndim)
    need(all(g.proves(a.shape[d] - 1) for d in axes_of(g, axis, a.ndim)))  # Else the error would name a maximum.
    extreme = reduce(g, np.maximum if method == "argmax" else np.minimum, a, axis, keepdims=keepdims)
    return g.emit(Locate(method, axis, keepdims), a, extreme)


for _method in ("argmax", "argmin"):
    rule(getattr(np, _method), getattr(np.ndarray, _method))(functools.partial(_locate, method=_method))


def _terms(g: Stage, a: Any, axis: Any) -> Any:
    return count([a.shape[d] for d in axes_of(g, axis, a.ndim)])


def _divided(g: Stage, total: Any, terms: Any) -> Any:
    """A total over a count, as NumPy's means do it: in double precision, then back in the total's dtype."""
    if not is_array(terms):
        terms = g.call(np.intp, terms)
    quotient = np.divide(total, terms)
    return quotient.astype(total.dtype, copy=False) if is_array(quotient) else g.call(total.dtype.type, quotient)


def _float_dtype(a: Any, dtype: Any) -> Any:
    dtype = dtype_of(dtype, np.dtype(np.float64) if a.dtype.kind in "biu" else a.dtype)
    need(dtype.kind in "fc")
    return dtype


@rule(np.mean, np.ndarray.mean)
def mean(g: Stage, a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = False) -> Any:
    a = array(g, a)
    total = np.sum(a, axis, _float_dtype(a, dtype), keepdims=keepdims)
    return _deliver(g, _divided(g, total, _terms(g, a, axis)), out)


def _squared(x: Any) -> Any:
    return x * x if x.dtype.kind != "c" else np.real(x) * np.real(x) + np.imag(x) * np.imag(x)


@rule(np.var, np.ndarray.var)
def var(g: Stage, a: Any, axis: Any = None, dtype: Any = None, *, ddof: Any = 0, keepdims: Any = False) -> Any:
    a = array(g, a)
    need(a.ndim and (dtype is None or a.dtype.kind != "c"))
    terms = _terms(g, a, axis)
    need(g.proves(terms - ddof - 1) or g.size(ddof) == 0)
    squares = _squared(a - mean(g, a, axis, dtype, keepdims=True))
    return _divided(g, np.sum(squares, axis, dtype, keepdims=keepdims), terms - ddof)


@rule(np.std, np.ndarray.std)
def std(g: Stage, *args: Any, **kwargs: Any) -> Any:
    return np.sqrt(var(g, *args, **kwargs))


@rule(np.average)
def average(g: Stage, a: Any, axis: Any = None, weights: Any = None) -> Any:
    need(weights is None and is_array(a) and all(g.proves(extent - 1) for extent in a.shape))
    return mean(g, a, axis)


@rule(np.ptp)
def ptp(g: Stage, a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    a = array(g, a)
    return np.subtract(a.max(axis, keepdims=keepdims), a.min(axis, keepdims=keepdims))


@rule(np.count_nonzero)
def count_nonzero(g: Stage, a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    need(is_array(a) and a.ndim)
    mask = a.astype(bool, copy=False)
    if axis is None and not flag(g, keepdims) and type(np.count_nonzero([1])) is int:
        return g.emit(CountTrue(), mask)
    return mask.sum(axis, np.intp, keepdims=keepdims)


def _real_floats(a: Any) -> Any:
    need(is_array(a) and a.ndim and a.dtype in (np.float32, np.float64))
    return a


@rule(np.nansum)
def nansum(g: Stage, a: Any, axis: Any = None, dtype: Any = None, *, keepdims: Any = False) -> Any:
    return np.where(np.isnan(_real_floats(a)), 0, a).sum(axis, dtype, keepdims=keepdims)


@rule(np.nanprod)
def nanprod(g: Stage, a: Any, axis: Any = None, dtype: Any = None, *, keepdims: Any = False) -> Any:
    return np.where(np.isnan(_real_floats(a)), 1, a).prod(axis, dtype, keepdims=keepdims)


def _present(a: Any, axis: Any, keepdims: Any) -> Any:
    return (~np.isnan(a)).sum(axis, np.intp, keepdims=keepdims)


@rule(np.nanmean)
def nanmean(g: Stage, a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    # With nothing present, 0 / 0 gives the NaN and the RuntimeWarning that NumPy gives.
    return _divided(g, nansum(g, a, axis, keepdims=keepdims), _present(a, axis, keepdims))


@rule(np.nanvar)
def nanvar(g: Stage, a: Any, axis: Any = None, *, ddof: Any = 0, keepdims: Any = False) -> Any:
    need(g.proves(ddof))
    centre = nanmean(g, a, axis)
    if axis is not None:
        centre = np.expand_dims(centre, axis) if is_array(centre) else centre
    total = _squared(np.where(np.isnan(a), 0, a - centre)).sum(axis, keepdims=keepdims)
    freedom = _present(a, axis, keepdims) - ddof
    enough = np.greater(freedom, 0)
    return _divided(g, np.multiply(total, enough), np.multiply(freedom, enough))


@rule(np.nanstd)
def nanstd(g: Stage, *args: Any, **kwargs: Any) -> Any:
    return np.sqrt(nanvar(g, *args, **kwargs))


def _nan_extreme(g: Stage, a: Any, axis: Any = None, *, keepdims: Any = False, ufunc: np.ufunc) -> Any:
    extreme = reduce(g, ufunc, _real_floats(a), axis, keepdims=keepdims)
    # A slice of NaNs alone earns a RuntimeWarning, as 0 / 0 does.
    present = np.equal(extreme, extreme)
    return np.multiply(extreme, np.divide(present, present, dtype=a.dtype))


RULES[np.nanmax] = functools.partial(_nan_extreme, ufunc=np.fmax)
RULES[np.nanmin] = functools.partial(_nan_extreme, ufunc=np.fmin)


@rule(np.linalg.norm)
def norm(g: Stage, x: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    x, ord = array(g, x), g.constant(ord)
    x = x if x.dtype.kind in "fc" else x.astype(float)
    rank = len(axes_of(g, axis, x.ndim))
    need(x.ndim and (rank <= 2 or axis is None))
    if ord is None or (ord, rank) in ((2, 1), ("fro", 2)):
        return np.sqrt(_squared(x).sum(axis, keepdims=keepdims))
    need(rank == 1 and ord in (1, np.inf))
    if ord == 1:
        return np.abs(x).sum(axis, keepdims=keepdims)
    need(all(g.proves(extent - 1) for extent in x.shape))
    return np.abs(x).max(axis, keepdims=keepdims)


@rule(np.trace, np.ndarray.trace)
def trace(g: Stage, a: Any, offset: Any = 0) -> Any:
    return array(g, a).diagonal(offset).sum()


@rule(np.trapezoid)
def trapezoid(g: Stage, y: Any, x: Any = None, dx: Any = 1.0, axis: Any = -1) -> Any:
    y = array(g, y)
    axis = axis_of(g, axis, y.ndim)
    if x is not None:
        need(is_array(x) and x.ndim == 1)
        dx = np.diff(x)[(slice(None), *[None] * (y.ndim - 1 - axis))]
    return (dx * (y[along(axis, slice(1, None))] + y[along(axis, slice(None, -1))]) / 2.0).sum(axis)


@rule(np.array_equal)
def array_equal(g: Stage, a1: Any, a2: Any) -> Any:
    need(is_array(a1) and is_array(a2) and a1.ndim == a2.ndim > 0 and all(map(g.equal, a1.shape, a2.shape)))
    return g.call(bool, (a1 == a2).all())


def accumulate(g: Stage, ufunc: np.ufunc, array: Any, axis: Any = 0, dtype: Any = None) -> Any:
    need(is_array(array))
    return g.emit(Scan(ufunc, axis_of(g, axis, array.ndim), dtype_of(dtype)), array)


def _cumulative(g: Stage, a: Any, axis: Any = None, dtype: Any = None, *, ufunc: np.ufunc) -> Any:
    a = array(g, a)
    return accumulate(g, ufunc, a.ravel() if axis is None and a.ndim != 1 else a, axis or 0, dtype)


rule(np.cumsum, np.ndarray.cumsum)(functools.partial(_cumulative, ufunc=np.add))
rule(np.cumprod, np.ndarray.cumprod)(functools.partial(_cumulative, ufunc=np.multiply))
