"""New arrays."""

from __future__ import annotations

from typing import Any

import numpy as np

from sot.graph.types import Scalar
from sot.ops import inference
from sot.ops.elementwise import Copy, Fill, FillLike, Iota
from sot.ops.joins import Concatenate, Vector
from sot.ops.rules.arguments import array, dtype_of, flag, integer, integers, need
from sot.ops.symbolic import RULES, Stage, Symbolic, is_array, is_scalar, rule

_MAX_ITEMS = 256
_FLOAT64 = np.dtype(np.float64)


@rule(np.full)
def full(g: Stage, shape: Any, fill_value: Any, dtype: Any = None, order: str = "C") -> Any:
    need(order in ("C", "F") and fill_value is not None)
    return g.emit(Fill(dtype_of(dtype) or _own_dtype(g, fill_value), order), fill_value, *integers(g, shape))


@rule(np.full_like)
def full_like(g: Stage, a: Any, fill_value: Any, dtype: Any = None, order: str = "K") -> Any:
    need(fill_value is not None)
    return _filled_like(g, fill_value, a, dtype, order)


def _filled(g: Stage, value: Any, shape: Any, dtype: Any = None, order: str = "C") -> Any:
    need(order in ("C", "F"))
    return g.emit(Fill(_FLOAT64 if dtype is None else dtype_of(dtype), order), value, *integers(g, shape))


def _filled_like(g: Stage, value: Any, a: Any, dtype: Any = None, order: str = "K") -> Any:
    need(order in ("C", "F", "K"))
    a = array(g, a)
    return g.emit(FillLike(a.dtype if dtype is None else dtype_of(dtype), order), value, a)


for _value, _new, _like in ((None, np.empty, np.empty_like), (0, np.zeros, np.zeros_like), (1, np.ones, np.ones_like)):
    RULES[_new] = lambda g, *args, _value=_value, **kwargs: _filled(g, _value, *args, **kwargs)
    RULES[_like] = lambda g, *args, _value=_value, **kwargs: _filled_like(g, _value, *args, **kwargs)


def _own_dtype(g: Stage, item: Any) -> np.dtype:
    """The dtype that `np.array` finds for a scalar or an array. A huge Python int has another."""
    type_ = g.value(item).type
    if isinstance(type_, Scalar) and type_.only is None:
        dtypes = {np.dtype(key) for key in inference.promotion_keys(type_)}
        need(len(dtypes) == 1)
        return dtypes.pop()
    need(type(item) is not int or -(2**63) <= item < 2**63)
    if isinstance(item, Symbolic) and getattr(type_, "only", None) is int:
        need(g.within(item, -(2**63), 2**63 - 1))
    return inference.dtype_of(type_)


def _flatten(nested: Any) -> tuple[list[Any], tuple[int, ...]]:
    """The leaves of evenly nested sequences, and the shape of the nesting."""
    if type(nested) not in (tuple, list, range):
        return [nested], ()
    need(0 < len(nested) <= _MAX_ITEMS)
    parts = [_flatten(item) for item in nested]
    need(len({shape for _, shape in parts}) == 1)
    return [leaf for found, _ in parts for leaf in found], (len(parts), *parts[0][1])


@rule(np.array)
def new_array(g: Stage, object: Any, dtype: Any = None, *, copy: Any = True, order: Any = "K") -> Any:
    need(order in ("C", "F", "K", None) and (copy is None or flag(g, copy)))
    items, nesting = _flatten(object)
    need(len(items) <= _MAX_ITEMS and all(is_scalar(item) or is_array(item) for item in items))
    dtype = np.result_type(*(_own_dtype(g, item) for item in items)) if dtype is None else dtype_of(dtype)
    if not nesting:
        if copy is None and is_array(object) and object.dtype == dtype:
            need(order in ("K", None))
            return object
        return g.emit(Copy(dtype, order or "K"), object)
    need(order != "F")
    if all(map(is_scalar, items)):
        flat = g.emit(Vector(dtype), *items)
    else:
        need(all(map(is_array, items)))
        flat = g.emit(Concatenate(0), *(item[None] for item in items))
        if len(nesting) == 1:
            return flat if flat.dtype == dtype and flat.ndim <= 2 and len(items) > 1 else g.emit(Copy(dtype, "C"), flat)
    return flat if len(nesting) == 1 else g.emit(Copy(dtype, "C"), flat.reshape(*nesting, *flat.shape[1:]))


@rule(np.asarray, np.asanyarray)
def asarray(g: Stage, a: Any, dtype: Any = None, order: Any = None) -> Any:
    return new_array(g, a, dtype, copy=None, order=order)


@rule(np.copy)
def copy(g: Stage, a: Any, order: str = "K") -> Any:
    return new_array(g, a, order=order)


@rule(np.ndarray.copy)
def copy_method(g: Stage, a: Any, order: str = "C") -> Any:
    return new_array(g, a, order=order)


@rule(np.ndarray.flatten)
def flatten(g: Stage, a: Any) -> Any:
    return g.emit(Copy(a.dtype), a.ravel())


@rule(np.arange)
def arange(g: Stage, *bounds: Any, dtype: Any = None) -> Any:
    need(1 <= len(bounds) <= 3 and all(getattr(g.value(bound).type, "only", None) is int for bound in bounds))
    start, stop, step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    step = g.constant(step)
    need(step and (len(bounds) == 1 or all(g.within(bound, -(2**53), 2**53) for bound in (start, stop))))
    length = g.call(max, (stop - start + (step - 1)) // step if step > 0 else (start - stop + (-step - 1)) // -step, 0)
    values = g.emit(Iota(), length)
    values = values if step == 1 else values * step
    values = values if g.size(start) == 0 else values + start
    if dtype is None or dtype_of(dtype) == values.dtype:
        return values
    # NumPy counts in the dtype itself, which gives the same as a cast while every value is exact.
    need(dtype_of(dtype).kind in "iuf")
    exact = 2 ** (np.finfo(dtype).nmant + 1) if dtype_of(dtype).kind == "f" else int(np.iinfo(dtype).max)
    need(all(g.within(bound, 0, exact - abs(step)) for bound in (start, stop)))
    return values.astype(dtype)


def _grid(g: Stage, rows: Any, columns: Any, k: Any) -> tuple[Any, Any]:
    rows = integer(g, rows)
    columns = rows if columns is None else integer(g, columns)
    need(g.proves(rows) and g.proves(columns))
    return g.emit(Iota(), rows)[:, None] + integer(g, k), g.emit(Iota(), columns)


@rule(np.eye)
def eye(g: Stage, N: Any, M: Any = None, k: Any = 0, dtype: Any = float) -> Any:
    row, column = _grid(g, N, M, k)
    return (row == column).astype(dtype)


@rule(np.identity)
def identity(g: Stage, n: Any, dtype: Any = None) -> Any:
    return eye(g, n, dtype=float if dtype is None else dtype)


@rule(np.tri)
def tri(g: Stage, N: Any, M: Any = None, k: Any = 0, dtype: Any = float) -> Any:
    row, column = _grid(g, N, M, k)
    return (row >= column).astype(dtype, copy=False)


@rule(np.tril)
def tril(g: Stage, m: Any, k: Any = 0) -> Any:
    need(is_array(m) and m.ndim >= 2 and inference.is_numeric(m.dtype))
    return np.where(tri(g, *m.shape[-2:], k, bool), m, m.dtype.type(0))


@rule(np.triu)
def triu(g: Stage, m: Any, k: Any = 0) -> Any:
    need(is_array(m) and m.ndim >= 2 and inference.is_numeric(m.dtype))
    return np.where(tri(g, *m.shape[-2:], k - 1, bool), m.dtype.type(0), m)


@rule(np.diag)
def diag(g: Stage, v: Any) -> Any:
    v = array(g, v)
    if v.ndim == 2:
        return v.diagonal()
    need(v.ndim == 1 and inference.is_numeric(v.dtype))
    return np.where(eye(g, v.shape[0], dtype=bool), v, v.dtype.type(0))


@rule(np.meshgrid)
def meshgrid(g: Stage, *xi: Any, indexing: str = "xy") -> Any:
    need(indexing in ("xy", "ij") and all(is_array(x) and x.ndim == 1 for x in xi))
    axes = [1, 0, *range(2, len(xi))] if indexing == "xy" and len(xi) > 1 else list(range(len(xi)))
    shape = [xi[axis].shape[0] for axis in axes]
    lines = [x[(slice(None), *[None] * (len(xi) - 1 - axis))] for x, axis in zip(xi, axes, strict=True)]
    return tuple(np.broadcast_to(line, shape).copy() for line in lines)
