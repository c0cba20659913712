"""Means, spreads and norms, and the reductions that skip NaNs."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from sot.ops.cautions import Caution
from sot.ops.rules.arguments import (
    as_copied,
    axes_of,
    axis_of,
    deliver,
    dtype_of,
    flag,
    integer,
    is_small,
    laid_along,
    need,
    numbers,
    same_shape,
)
from sot.ops.rules.views import with_rank
from sot.ops.symbolic import Stage, count, is_array, is_scalar, rule, rule_for_each

_FLOAT64 = np.dtype(np.float64)


def _terms(g: Stage, a: Any, axis: Any) -> Any:
    return count([a.shape[d] for d in axes_of(g, axis, a.ndim)])


def _warn_unless_positive(g: Stage, n: Any, message: str) -> None:
    if not g.proves(n - 1):
        g.refer(n <= 0, warnings.warn, message, RuntimeWarning)


def _divided(g: Stage, total: Any, terms: Any) -> Any:
    """A total over a count, as NumPy's means do it: in double precision, then back in the total's dtype."""
    quotient = np.divide(total, terms if is_array(terms) else g.call(np.intp, terms))
    return quotient.astype(total.dtype, copy=False) if is_array(quotient) else g.call(total.dtype.type, quotient)


def _mean(g: Stage, a: Any, axis: Any, dtype: Any, keepdims: Any) -> Any:
    dtype = dtype_of(dtype, _FLOAT64 if a.dtype.kind in "biu" else a.dtype)
    need(dtype.kind in "fc")
    return _divided(g, np.sum(a, axis, dtype, keepdims=keepdims), _terms(g, a, axis))


@rule(np.mean, np.ndarray.mean)
def mean(
    g: Stage, a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = False, *, where: Any = True
) -> Any:
    a = numbers(g, a)
    if where is not True:
        need(is_array(where) and a.ndim and same_shape(g, a, where) and a.dtype.kind == "f")
        need(dtype is None and out is None and where.dtype == bool)
        need(a.ndim == 1 or (a.type.is_c_contiguous and where.type.is_c_contiguous))  # The result's layout follows.
        terms = where.sum(axis, keepdims=keepdims)
        g.refer(np.any(terms == 0), warnings.warn, "Mean of empty slice", RuntimeWarning)
        return _divided(g, a.sum(axis, keepdims=keepdims, where=where), terms)
    _warn_unless_positive(g, _terms(g, a, axis), "Mean of empty slice")
    return deliver(g, _mean(g, a, axis, dtype, keepdims), out)


def _squared(x: Any) -> Any:
    return x * x if x.dtype.kind != "c" else np.real(x) * np.real(x) + np.imag(x) * np.imag(x)


@rule(np.var, np.ndarray.var)
def var(g: Stage, a: Any, axis: Any = None, dtype: Any = None, *, ddof: Any = 0, keepdims: Any = False) -> Any:
    a = numbers(g, a)
    need(a.ndim and (dtype is None or a.dtype.kind != "c"))
    freedom = _terms(g, a, axis) - integer(g, ddof)
    _warn_unless_positive(g, freedom, "Degrees of freedom <= 0 for slice")
    squares = _squared(a - _mean(g, a, axis, dtype, keepdims=True))
    return _divided(g, np.sum(squares, axis, dtype, keepdims=keepdims), g.call(max, freedom, 0))


@rule_for_each({np.std: np.var, np.ndarray.std: np.var, np.nanstd: np.nanvar})
def deviation(variance: Any, g: Stage, *args: Any, **kwargs: Any) -> Any:
    return np.sqrt(g.call(variance, *args, **kwargs))


@rule(np.average)
def average(g: Stage, a: Any, axis: Any = None, weights: Any = None, *, keepdims: Any = False) -> Any:
    a = numbers(g, a)
    if weights is None:
        for extent in a.shape:
            g.ensure(extent - 1)
        return mean(g, a, axis, keepdims=keepdims)
    weights = numbers(g, weights)
    if weights.ndim == 1 and a.ndim > 1:
        axis = axis_of(g, axis, a.ndim)
        need(g.equal(weights.shape[0], a.shape[axis]))
        weights = laid_along(weights, axis, a.ndim)[(None,) * axis]
    else:
        need(a.ndim and a.ndim == weights.ndim)
        for extents in zip(a.shape, weights.shape, strict=True):
            g.ensure_equal(*extents)
    dtype = np.result_type(a.dtype, weights.dtype, *([_FLOAT64] if a.dtype.kind in "biu" else []))
    scale = weights.sum(axis, dtype, keepdims=keepdims)
    g.refer(np.any(scale == 0), np.average, (1,), None, (0,))
    return np.multiply(a, weights, dtype=dtype).sum(axis, keepdims=keepdims) / scale


@rule(np.cov)
def cov(g: Stage, m: Any, y: Any = None, rowvar: Any = True, bias: Any = False, ddof: Any = None) -> Any:
    given, is_by_rows = [numbers(g, x) for x in (m, y) if x is not None], flag(g, rowvar)
    need(m is not None and all(x.ndim in (1, 2) and x.dtype.kind != "c" and is_small(g, x.size) for x in given))
    need(is_by_rows or y is None or given[1].ndim == 1 or not g.equal(given[1].shape[0], 1))
    tables = [with_rank(x if is_by_rows else x.T, 2).astype(float, copy=False) for x in given]
    need(all(g.proves(x.shape[0] - 1) for x in tables))
    table = np.concatenate(tables) if tables[1:] else tables[0]
    centre = mean(g, table, 1, keepdims=True)
    freedom = table.shape[1] - (int(not flag(g, bias)) if ddof is None else integer(g, ddof))
    _warn_unless_positive(g, freedom, "Degrees of freedom <= 0 for slice")
    centred = table - centre
    return (np.dot(centred, centred.T) * g.call(np.divide, 1, g.call(max, freedom, 0))).squeeze()


@rule(np.corrcoef)
def corrcoef(g: Stage, x: Any, y: Any = None, rowvar: Any = True) -> Any:
    c = cov(g, x, y, rowvar)
    if not c.ndim:
        return c / c
    spread = np.sqrt(c.diagonal())
    return np.clip(c / spread[:, None] / spread, -1, 1)


@rule(np.linalg.norm)
def norm(g: Stage, x: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    need(ord is None or type(ord) is str or is_scalar(ord))
    x, ord = numbers(g, x), g.constant(ord)
    x = x if x.dtype.kind in "fc" else x.astype(float)
    rank = len(axes_of(g, axis, x.ndim))
    need(x.ndim and (rank in (1, 2) or axis is None))
    if ord is None or (ord, rank) in ((2, 1), ("fro", 2)):
        return np.sqrt(_squared(x).sum(axis, keepdims=keepdims))
    if rank == 2:
        need(x.ndim == 2 and axis is None and not flag(g, keepdims) and ord in (1, 2, np.inf))
        need(all(g.proves(extent - 1) for extent in x.shape))
        return (np.linalg.svdvals(x) if ord == 2 else np.abs(x).sum(0 if ord == 1 else 1)).max()
    need(rank == 1 and type(ord) in (int, float) and ord >= 1)
    if ord not in (1, np.inf):
        return (np.abs(x) ** ord).sum(axis, keepdims=keepdims) ** np.reciprocal(ord, dtype=np.finfo(x.dtype).dtype)
    if ord == 1:
        return np.abs(x).sum(axis, keepdims=keepdims)
    for extent in x.shape:
        g.ensure(extent - 1)
    return np.abs(x).max(axis, keepdims=keepdims)


# Skipping NaNs


def _real_floats(a: Any) -> Any:
    need(is_array(a) and a.ndim and a.dtype in (np.float32, np.float64))
    return as_copied(a)


def _with_nans_as(a: Any, value: float) -> Any:
    return np.where(np.isnan(a), value, a)


@rule_for_each(
    {np.nansum: (np.sum, 0), np.nanprod: (np.prod, 1), np.nancumsum: (np.cumsum, 0), np.nancumprod: (np.cumprod, 1)}
)
def skipping(plain: tuple[Any, int], g: Stage, a: Any, axis: Any = None, dtype: Any = None, **options: Any) -> Any:
    function, neutral = plain
    if is_array(a) and a.ndim and a.dtype.kind in "biu":
        return g.call(function, a, axis, dtype, **options)
    return g.call(function, _with_nans_as(_real_floats(a), neutral), axis, dtype, **options)


@rule_for_each({np.nanargmax: (np.argmax, -np.inf), np.nanargmin: (np.argmin, np.inf)})
def locate_skipping(plain: tuple[Any, float], g: Stage, a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    (function, worst), a = plain, _real_floats(a)
    for extent in a.shape:
        g.ensure(extent - 1)
    places = g.call(function, _with_nans_as(a, worst), axis, keepdims=keepdims)
    g.refer(np.isnan(a).all(axis).any(), np.nanargmax, (np.nan,))
    return places


def _present(a: Any, axis: Any, keepdims: Any) -> Any:
    return (~np.isnan(a)).sum(axis, np.intp, keepdims=keepdims)


def _divided_if_any(g: Stage, total: Any, terms: Any) -> Any:
    """With no terms, the quotient is a NaN that raises no flag."""
    return _divided(g, total, np.where(np.greater(terms, 0), terms, np.nan))


@rule(np.nanmean)
def nanmean(g: Stage, a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    a = _real_floats(a)
    terms = _present(a, axis, keepdims)
    result = _divided_if_any(g, _with_nans_as(a, 0).sum(axis, keepdims=keepdims), terms)
    return g.emit(Caution("Mean of empty slice"), result, np.equal(terms, 0))


@rule(np.nanvar)
def nanvar(g: Stage, a: Any, axis: Any = None, *, ddof: Any = 0, keepdims: Any = False) -> Any:
    need(g.proves(ddof))
    a = _real_floats(a)
    centre = _divided_if_any(g, _with_nans_as(a, 0).sum(axis, keepdims=True), _present(a, axis, keepdims=True))
    total = _squared(np.where(np.isnan(a), 0, a - centre)).sum(axis, keepdims=keepdims)
    freedom = _present(a, axis, keepdims) - ddof
    result = _divided_if_any(g, total, freedom)
    return g.emit(Caution("Degrees of freedom <= 0 for slice."), result, np.less_equal(freedom, 0))


@rule_for_each({np.nanmax: np.fmax, np.nanmin: np.fmin})
def nan_extreme(ufunc: np.ufunc, g: Stage, a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    need(is_array(a) and a.dtype.kind == "f")
    extreme = g.call(ufunc.reduce, a, axis, keepdims=keepdims)
    return g.emit(Caution("All-NaN slice encountered"), extreme, np.isnan(extreme))
