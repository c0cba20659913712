"""New arrays, filled with a constant or a pattern."""

from __future__ import annotations

from typing import Any

import numpy as np

from sot.ops.elementwise import Fill, FillLike, Iota
from sot.ops.rules.arguments import (
    array,
    dtype_of,
    fixed_integer,
    flag,
    integer,
    integers,
    is_sequence,
    known_integer,
    laid_along,
    need,
    numbers,
)
from sot.ops.rules.conversions import own_dtype
from sot.ops.rules.ranges import EXACT_IN_FLOAT64, arange
from sot.ops.symbolic import Stage, is_array, is_scalar, rule, rule_for_each

_FLOAT64 = np.dtype(np.float64)


@rule_for_each({np.empty: None, np.zeros: 0, np.ones: 1})
def filled(value: Any, g: Stage, shape: Any, dtype: Any = None, order: Any = "C") -> Any:
    need(order in ("C", "F"))
    return g.emit(Fill(dtype_of(dtype, _FLOAT64), order), value, *integers(g, shape))


@rule(np.ndarray)
def ndarray(g: Stage, shape: Any, dtype: Any = None, *, order: Any = "C") -> Any:
    return filled(None, g, shape, dtype, order)


@rule_for_each({np.empty_like: None, np.zeros_like: 0, np.ones_like: 1})
def filled_like(value: Any, g: Stage, a: Any, dtype: Any = None, order: Any = "K") -> Any:
    need(order in ("C", "F", "K"))
    a = array(g, a)
    return g.emit(FillLike(dtype_of(dtype, a.dtype), order), value, a)


@rule(np.full)
def full(g: Stage, shape: Any, fill_value: Any, dtype: Any = None, order: Any = "C") -> Any:
    if is_array(fill_value):
        need(dtype is None)
        with g.certainly():
            result = filled(None, g, shape, fill_value.dtype, order)
            result[...] = fill_value
        return result
    need(is_scalar(fill_value))
    return filled(fill_value, g, shape, own_dtype(g, [fill_value]) if dtype is None else dtype, order)


@rule(np.full_like)
def full_like(g: Stage, a: Any, fill_value: Any, dtype: Any = None, order: Any = "K") -> Any:
    need(is_scalar(fill_value))
    return filled_like(fill_value, g, a, dtype, order)


def _grid(g: Stage, rows: Any, columns: Any, k: Any) -> tuple[Any, Any]:
    rows, k = integer(g, rows), integer(g, k)
    columns = rows if columns is None else integer(g, columns)
    need(g.within(k, -EXACT_IN_FLOAT64, EXACT_IN_FLOAT64))
    g.ensure(rows)
    g.ensure(columns)
    return g.emit(Iota(), rows)[:, None] + k, g.emit(Iota(), columns)


@rule(np.eye)
def eye(g: Stage, N: Any, M: Any = None, k: Any = 0, dtype: Any = None) -> Any:
    row, column = _grid(g, N, M, k)
    return (row == column).astype(dtype_of(dtype, _FLOAT64), copy=False)


@rule(np.identity)
def identity(g: Stage, n: Any, dtype: Any = None) -> Any:
    return eye(g, n, dtype=dtype)


@rule(np.tri)
def tri(g: Stage, N: Any, M: Any = None, k: Any = 0, dtype: Any = None) -> Any:
    row, column = _grid(g, N, M, k)
    return (row >= column).astype(dtype_of(dtype, _FLOAT64), copy=False)


@rule_for_each({np.tril: True, np.triu: False})
def triangle(is_lower: bool, g: Stage, m: Any, k: Any = 0) -> Any:
    m = numbers(g, m)
    need(m.ndim >= 2)
    row, column = _grid(g, m.shape[-2], m.shape[-1], k)
    return np.where(row >= column if is_lower else row <= column, m, m.dtype.type(0))


@rule_for_each({np.tril_indices: True, np.triu_indices: False})
def triangle_indices(is_lower: bool, g: Stage, n: Any, k: Any = 0, m: Any = None) -> Any:
    need(not g.rehearses)  # A call's result would have a known size.
    row, column = _grid(g, n, m, k)
    mask = row >= column if is_lower else row <= column
    return tuple(np.broadcast_to(line, mask.shape)[mask] for line in (g.emit(Iota(), mask.shape[0])[:, None], column))


@rule_for_each({np.tril_indices_from: True, np.triu_indices_from: False})
def triangle_indices_from(is_lower: bool, g: Stage, arr: Any, k: Any = 0) -> Any:
    need(is_array(arr) and arr.ndim == 2)
    return triangle_indices(is_lower, g, arr.shape[0], k, arr.shape[1])


@rule(np.diag_indices)
def diag_indices(g: Stage, n: Any) -> Any:
    return (arange(g, n),) * 2


@rule(np.diag_indices_from)
def diag_indices_from(g: Stage, arr: Any) -> Any:
    need(is_array(arr) and arr.ndim == 2 and g.equal(*arr.shape))
    return diag_indices(g, arr.shape[0])


@rule(np.diagflat)
def diagflat(g: Stage, v: Any, k: Any = 0) -> Any:
    return diag(g, numbers(g, v).ravel(), known_integer(g, k))


@rule(np.diag)
def diag(g: Stage, v: Any, k: Any = 0) -> Any:
    v, k = numbers(g, v), fixed_integer(g, k)
    if v.ndim == 2:
        return v.diagonal(k)
    need(v.ndim == 1)
    line = np.pad(v, (k, 0) if k > 0 else (0, -k)) if k else v
    return np.where(eye(g, line.shape[0], k=k, dtype=bool), line, v.dtype.type(0))


def _open_grid(lines: list[Any], axes: Any) -> list[Any]:
    return [
        line[(*[None] * axis, slice(None), *[None] * (len(lines) - 1 - axis))]
        for line, axis in zip(lines, axes, strict=True)
    ]


def _full_grid(g: Stage, lines: list[Any]) -> Any:
    """The coordinates of every point of a grid, stacked along a new first axis."""
    shape = [line.shape[0] for line in lines]
    result = g.call(np.empty, [len(lines), *shape], lines[0].dtype)
    for axis, line in enumerate(lines):
        result[axis] = laid_along(line, axis, len(lines))
    return result


@rule(np.meshgrid)
def meshgrid(g: Stage, *xi: Any, indexing: Any = "xy", sparse: Any = False) -> Any:
    lines = [numbers(g, x) for x in xi]
    need(indexing in ("xy", "ij") and lines and all(line.ndim == 1 for line in lines))
    axes = [1, 0, *range(2, len(xi))] if indexing == "xy" and len(xi) > 1 else list(range(len(xi)))
    grids = _open_grid(lines, axes)
    if not flag(g, sparse):
        grids = [np.broadcast_to(grid, [lines[axis].shape[0] for axis in axes]) for grid in grids]
    return tuple(grid.copy() for grid in grids)


@rule(np.indices)
def indices(g: Stage, dimensions: Any, dtype: Any = int, sparse: Any = False) -> Any:
    need(is_sequence(dimensions) and dimensions and all(map(g.proves, integers(g, dimensions))))
    need(dtype is not None)
    lines = [arange(g, extent, dtype=dtype) for extent in integers(g, dimensions)]
    return tuple(_open_grid(lines, range(len(lines)))) if flag(g, sparse) else _full_grid(g, lines)


@rule(np.ix_)
def ix(g: Stage, *args: Any) -> Any:
    lines = [array(g, line) for line in args]
    need(all(line.ndim == 1 and line.dtype.kind in "iu" for line in lines))
    # NumPy gives an empty sequence the dtype of an index, whatever it would have held.
    need(all(is_array(given) or line.dtype == np.intp for given, line in zip(args, lines, strict=True)))
    return tuple(_open_grid(lines, range(len(lines))))


def grid_of_slices(g: Stage, maker: Any, key: Any) -> Any:
    """`np.mgrid[key]` or `np.ogrid[key]`, for ranges of integers."""
    lines = []
    for entry in key if type(key) is tuple else (key,):
        need(type(entry) is slice and entry.stop is not None)
        start, step = 0 if entry.start is None else entry.start, 1 if entry.step is None else entry.step
        lines.append(arange(g, start, entry.stop, step))
        need(type(key) is not tuple or g.proves((entry.stop - start) * g.constant(step)))
    need(lines)
    if type(key) is not tuple:
        return lines[0]
    return tuple(_open_grid(lines, range(len(lines)))) if maker is np.ogrid else _full_grid(g, lines)
