"""Copies of an array with elements added, taken out or picked."""

from __future__ import annotations

from typing import Any

import numpy as np

from sot.ops.elementwise import Fill
from sot.ops.rules.arguments import along, array, axis_of, integer, is_sequence, need, numbers, same_shape
from sot.ops.rules.conversions import plain_order
from sot.ops.rules.views import as_vector
from sot.ops.scalars import Within
from sot.ops.symbolic import Stage, is_array, is_scalar, rule

_FEW = 8


def _with_axis(g: Stage, arr: Any, axis: Any) -> tuple[Any, int]:
    a = numbers(g, arr)
    return (as_vector(a), 0) if axis is None else (a, axis_of(g, axis, a.ndim))


def _resized(g: Stage, a: Any, axis: int, extent: Any) -> Any:
    return g.emit(Fill(a.dtype, plain_order(g, a)), None, *a.shape[:axis], extent, *a.shape[axis + 1 :])


def _place(g: Stage, index: Any, n: Any, limit: Any, *call: Any) -> Any:
    """An index into `n` elements, counted from the front. Unless it is below `limit`, `call` raises."""
    if g.proves(index) and g.proves(limit - 1 - index):
        return index
    if g.proves(-1 - index) and g.proves(index + n):
        return index + n
    g.refer((index < -n) | (index >= limit), *call)
    return g.emit(Within(), *g.choose(index < 0, [index + n], [index]), limit)


@rule(np.delete)
def delete(g: Stage, arr: Any, obj: Any, axis: Any = None) -> Any:
    a, axis = _with_axis(g, arr, axis)
    n = a.shape[axis]
    if not is_scalar(obj):
        need(not g.rehearses)  # A call's result would have a known size.
        chosen = numbers(g, obj)
        need(chosen.ndim == 1 and axis == 0 and (a.ndim == 1 or a.type.is_c_contiguous))
        if chosen.dtype == bool:
            need(g.equal(chosen.size, n))
            return a[~chosen]
        need(chosen.dtype.kind == "i")
        is_kept = g.call(np.ones, n, bool)
        is_kept[chosen] = False
        return a[is_kept]
    at = _place(g, integer(g, obj), n, n, np.delete, a, obj, axis)
    result = _resized(g, a, axis, n - 1)
    result[along(axis, slice(at))] = a[along(axis, slice(at))]
    result[along(axis, slice(at, None))] = a[along(axis, slice(at + 1, None))]
    return result


@rule(np.insert)
def insert(g: Stage, arr: Any, obj: Any, values: Any, axis: Any = None) -> Any:
    a, axis = _with_axis(g, arr, axis)
    n = a.shape[axis]
    at = _place(g, integer(g, obj), n, n + 1, np.insert, a, obj, 0, axis)
    new = np.moveaxis(g.call(np.array, values, a.dtype, copy=None, ndmin=a.ndim), 0, axis)
    need(new.ndim == a.ndim)
    need(all(d == axis or g.equal(m, 1) or g.equal(m, a.shape[d]) for d, m in enumerate(new.shape)))
    end, result = at + new.shape[axis], _resized(g, a, axis, n + new.shape[axis])
    result[along(axis, slice(at))] = a[along(axis, slice(at))]
    result[along(axis, slice(at, end))] = new
    result[along(axis, slice(end, None))] = a[along(axis, slice(at, None))]
    return result


@rule(np.compress)
def compress(g: Stage, condition: Any, a: Any, axis: Any = None) -> Any:
    (a, axis), mask = _with_axis(g, a, axis), numbers(g, condition)
    need(axis == 0 and mask.ndim == 1 and g.equal(mask.size, a.shape[0]) and (a.ndim == 1 or a.type.is_c_contiguous))
    return a[mask.astype(bool, copy=False)]


@rule(np.choose, np.ndarray.choose)
def choose(g: Stage, a: Any, choices: Any) -> Any:
    need(is_array(a) and a.ndim == 1 and a.dtype.kind in "bi" and is_sequence(choices) and 0 < len(choices) <= _FEW)
    need(all(is_array(x) and x.dtype == choices[0].dtype and same_shape(g, x, a) for x in choices))
    g.refer(((a < 0) | (a >= len(choices))).any(), np.choose, (1,), (0,))
    result = choices[0]
    for at, choice in enumerate(choices):
        result = np.where(a == at, choice, result)
    return result


@rule(np.extract)
def extract(g: Stage, condition: Any, arr: Any) -> Any:
    return compress(g, as_vector(array(g, condition)), arr)
