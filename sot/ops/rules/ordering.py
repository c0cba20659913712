"""Sorting, and the distinct elements of small arrays. Large ones are left to `ops/alternatives`."""

from __future__ import annotations

from typing import Any

import numpy as np

from sot.ops import accesses, inference
from sot.ops.families import Piecewise, Pointwise
from sot.ops.rules.arguments import axis_of, flag, is_sequence, is_small, need, numbers, same_shape
from sot.ops.rules.views import as_vector
from sot.ops.selection import Compress, Gather
from sot.ops.sorting import Sort
from sot.ops.symbolic import Stage, is_array, rule, rule_for_each

_IS_STABLE = {None: False, "quicksort": False, "stable": True, "mergesort": True}


def sortable(g: Stage, a: Any) -> Any:
    a = numbers(g, a)
    need(a.ndim and a.dtype.kind != "c" and a.dtype != np.float16 and is_small(g, a.size))
    return a


def sorted_lines(g: Stage, a: Any, gives_places: bool = False, is_stable: bool = False) -> Any:
    is_ready = a.type.is_c_contiguous or (a.ndim == 1 and not gives_places)
    return g.emit(Sort(gives_places, is_stable), a if is_ready else a.copy())


def has_negative_zero(a: Any) -> Any:
    """It equals the other zero, so which of them NumPy picks depends on its algorithm."""
    return (np.signbit(a) & (a == 0)).any()


def _taken(g: Stage, vector: Any, places: Any) -> Any:
    return g.emit(Gather(in_range=True), vector, places)


@rule_for_each({np.sort: False, np.argsort: True, np.ndarray.argsort: True})
def sort(gives_places: bool, g: Stage, a: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> Any:
    need(kind in _IS_STABLE if stable is None and type(kind) is not list else kind is None)
    is_stable = _IS_STABLE[kind] if stable is None else flag(g, stable)
    a = sortable(g, a)
    a, axis = (as_vector(a), 0) if axis is None else (a, axis_of(g, axis, a.ndim))
    lines = sorted_lines(g, np.swapaxes(a, axis, -1), gives_places, is_stable)
    if axis == a.ndim - 1 and (gives_places or a.ndim == 1 or a.type.is_c_contiguous):
        return lines
    result = g.call(np.empty, a.shape, np.intp) if gives_places else np.empty_like(a)
    result[...] = np.swapaxes(lines, axis, -1)
    return result


@rule(np.ndarray.sort)
def sort_in_place(g: Stage, a: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> None:
    # Only a new array is sure to be writable, and NumPy has words of its own for one that is not.
    need(is_array(a) and axis is not None and not accesses.is_read_only(a.value))
    need(isinstance(accesses.root_of(a.value).op, Pointwise | Piecewise | Compress))
    need(not inference.is_broadcast(a.type))
    a[...] = sort(False, g, a, axis, kind, stable=stable)


@rule(np.lexsort)
def lexsort(g: Stage, keys: Any) -> Any:
    need(is_sequence(keys) and keys)
    first, *others = (sortable(g, key) for key in keys)
    need(first.ndim == 1 and all(same_shape(g, key, first) for key in others))
    order = sorted_lines(g, first, True, True)
    for key in others:
        order = _taken(g, order, sorted_lines(g, _taken(g, key, order), True, True))
    return order


@rule(np.unique)
def unique(
    g: Stage, ar: Any, return_index: Any = False, return_inverse: Any = False, return_counts: Any = False
) -> Any:
    a = sortable(g, ar)
    flat, has_index, has_inverse = as_vector(a), flag(g, return_index), flag(g, return_inverse)
    order = sorted_lines(g, flat, True, has_index) if has_index or has_inverse else None
    ordered = _taken(g, flat, order) if order else sorted_lines(g, flat)
    is_first = g.call(np.ones, flat.size, bool)
    is_first[1:] = (ordered[1:] != ordered[:-1]) & (ordered[:-1] == ordered[:-1])  # All NaNs count as one.
    parts = [ordered[is_first], *([order[is_first]] if order and has_index else [])]
    starts = np.flatnonzero(is_first) if flag(g, return_counts) else None
    if has_inverse:
        inverse = g.call(np.empty, flat.size, np.intp)
        inverse[order] = np.cumsum(is_first) - 1
        parts.append(inverse if a.ndim == 1 else inverse.reshape(a.shape))
    if starts:
        parts.append(np.diff(np.concatenate([starts, g.call(np.full, 1, flat.size, np.intp)])))
    if not parts[1:] and a.dtype.kind == "f":  # NumPy may use a hash table then.
        g.refer(has_negative_zero(a), np.unique, a, into=parts[0])
    return tuple(parts) if parts[1:] else parts[0]
