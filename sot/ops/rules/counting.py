"""Counting elements, and finding those that are set."""

from __future__ import annotations

import contextlib
import functools
import itertools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from sot.graph.ir import Effect, Node, Value, identity
from sot.ops.elementwise import Iota, Map
from sot.ops.rules.arguments import flag, integer, integers, is_sequence, need, numbers, same_shape
from sot.ops.rules.views import as_vector
from sot.ops.selection import Compress, CountTrue, Scatter
from sot.ops.symbolic import Stage, count, is_array, is_scalar, rule
from sot.ops.views import Subscript

_COUNTS_IN_PYTHON_INTS = type(np.count_nonzero([1])) is int
_REPEATABLE = (Map, Subscript)
_DEEPEST_COMPARISON = 4
_MOST_AXES = 8


def count_true(g: Stage, mask: Any) -> Any:
    """Selections by equal masks share their extent for as long as nothing is written, so that they fuse."""
    nodes = reversed(g.builder.block.nodes)
    recent = set(itertools.takewhile(lambda node: Effect.WRITES not in node.all_effects(), nodes))
    counts = (node for node in g.builder.block.nodes if node in recent and isinstance(node.op, CountTrue))
    known = next((node for node in counts if _are_equal(node.operands[0], mask.value, recent)), None)
    return g.wrap(known.result) if known else g.emit(CountTrue(), mask)


def _are_equal(a: Value, b: Value, recent: set[Node], depth: int = _DEEPEST_COMPARISON) -> bool:
    """Whether two values are one, or are computed alike by nodes that all saw the same memory."""
    if identity(a) == identity(b):
        return True
    if not (depth and a.node in recent and b.node in recent and type(a.op) in _REPEATABLE and a.op == b.op):
        return False
    pairs = zip(a.node.operands, b.node.operands, strict=True)
    return all(_are_equal(x, y, recent, depth - 1) for x, y in pairs)


def _mask(g: Stage, a: Any) -> Any:
    a = numbers(g, a)
    need(a.ndim)
    return a.astype(bool, copy=False)


@rule(np.count_nonzero)
def count_nonzero(g: Stage, a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    if axis is None and not flag(g, keepdims) and _COUNTS_IN_PYTHON_INTS:
        return count_true(g, _mask(g, a))
    return _mask(g, a).sum(axis, np.intp, keepdims=keepdims)


@rule(np.flatnonzero)
def flatnonzero(g: Stage, a: Any) -> Any:
    mask = _mask(g, a)
    places, found = g.emit(Iota(), mask.size), count_true(g, mask)
    if mask.ndim == 1 or mask.type.is_c_contiguous:  # Then the places are never stored.
        return g.emit(Compress(), places, as_vector(mask), found)
    return g.emit(Compress(), places.reshape(mask.shape), mask, found)


def coordinates(g: Stage, mask: Any) -> list[Any]:
    """For each axis, where along it the true elements lie."""
    return _unravelled(g, flatnonzero(g, mask), mask.shape)


def _unravelled(g: Stage, flat: Any, shape: Sequence[Any]) -> list[Any]:
    found = []
    for extent in reversed(shape[1:]):
        quotient = flat // g.call(max, extent, 1)
        found.append(flat - quotient * extent)
        flat = quotient
    return [flat, *reversed(found)]


@rule(np.nonzero, np.ndarray.nonzero)
def nonzero(g: Stage, a: Any) -> Any:
    found = coordinates(g, _mask(g, a))
    return _as_columns(found) if found[1:] else tuple(found)


def _as_columns(found: list[Any]) -> tuple[Any, ...]:
    table = np.stack(found, axis=1)  # NumPy hands out the columns of one array.
    return tuple(table[:, axis] for axis in range(len(found)))


@rule(np.argwhere)
def argwhere(g: Stage, a: Any) -> Any:
    return np.stack(coordinates(g, _mask(g, a))).T


def _extents(g: Stage, shape: Any) -> list[Any]:
    extents = integers(g, _items(g, shape) if is_array(shape) else shape)
    need(extents)
    return extents


def _items(g: Stage, vectors: Any) -> list[Any]:
    """The items of a sequence, or of a short array."""
    if is_sequence(vectors):
        return list(vectors)
    need(is_array(vectors) and vectors.ndim and isinstance(vectors.shape[0], int) and vectors.shape[0] <= _MOST_AXES)
    return [vectors[at] for at in range(vectors.shape[0])]


def _places(g: Stage, item: Any) -> Any:
    item = numbers(g, item)
    need(item.dtype.kind in "iu" and np.can_cast(item.dtype, np.intp) and item.ndim <= 1)
    return item.astype(np.intp, copy=False)


def _has_stray(g: Stage, places: Sequence[Any], limits: Sequence[Any], shape: Sequence[Any]) -> Any:
    """Whether a place is out of range, or the shape is none that NumPy is sure to accept."""
    strays = functools.reduce(operator.or_, [(x < 0) | (x >= limit) for x, limit in zip(places, limits, strict=True)])
    is_odd = functools.reduce(operator.or_, [extent < 1 for extent in shape], count(shape) > 2**62)
    return g.call(np.any, strays) | is_odd


def _unravel_index(indices: Any, *shape: int) -> Any:
    return np.unravel_index(indices, shape)


def _ravel_multi_index(*operands: Any) -> Any:
    return np.ravel_multi_index(operands[: len(operands) // 2], operands[len(operands) // 2 :])


@rule(np.unravel_index)
def unravel_index(g: Stage, indices: Any, shape: Any) -> Any:
    need(is_array(indices) or is_scalar(indices))
    flat, extents = _places(g, indices), _extents(g, shape)
    g.refer(_has_stray(g, [flat], [count(extents)], extents), _unravel_index, indices, *extents)
    return _as_columns(_unravelled(g, flat, extents)) if flat.ndim else tuple(_unravelled(g, flat[()], extents))


@rule(np.ravel_multi_index)
def ravel_multi_index(g: Stage, multi_index: Any, dims: Any) -> Any:
    given, extents = _items(g, multi_index), _extents(g, dims)
    need(len(given) == len(extents) and all(is_array(x) or is_scalar(x) for x in given))
    places = [_places(g, x) for x in given]
    need(all(same_shape(g, x, places[0]) for x in places))
    g.refer(_has_stray(g, places, extents, extents), _ravel_multi_index, *given, *extents)
    flat = places[0] + 0
    for place, extent in zip(places[1:], extents[1:], strict=True):
        flat = flat * extent + place
    return flat


def tally(g: Stage, length: Any, bins: Any, weights: Any) -> Any:
    totals = g.call(np.zeros, length, np.intp if weights is None else float)
    values = 1 if weights is None else weights.astype(float, copy=False)
    with contextlib.nullcontext() if weights is None else g.quietly():  # Unlike `add.at`, `bincount` never warns.
        g.emit(Scatter(np.add, in_range=True), totals, values, bins)
    return totals


@rule(np.bincount)
def bincount(g: Stage, x: Any, /, weights: Any = None, minlength: Any = 0) -> Any:
    minlength = integer(g, minlength)
    need(is_array(x) and x.ndim == 1 and np.can_cast(x.dtype, np.intp) and g.proves(minlength))
    may_be_empty = not g.proves(x.size - 1)
    if weights is not None:
        need(is_array(weights) and np.can_cast(weights.dtype, float) and same_shape(g, x, weights))
        if may_be_empty:
            g.expect(x.size > 0)  # With no elements, the result has integers even so.
    is_signed = x.dtype.kind == "i"
    if x.dtype == bool or (may_be_empty and not is_signed):
        x = x.astype(np.intp)
    lowest, highest = x.min(initial=0) if is_signed else 0, x.max(initial=-1) if may_be_empty else x.max()
    g.refer(lowest < 0, np.bincount, (-1,))
    return tally(g, g.call(max, g.call(int, highest) + 1, minlength), x, weights)
