"""Counting elements, and finding those that are set."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from sot.graph.ir import Effect, Node, Value, identity
from sot.ops.elementwise import Iota, Map
from sot.ops.rules.arguments import class_of, flag, integer, is_sequence, need, numbers, same_shape
from sot.ops.selection import Compress, CountTrue
from sot.ops.symbolic import Stage, is_array, rule
from sot.ops.views import Subscript

_COUNTS_IN_PYTHON_INTS = type(np.count_nonzero([1])) is int
_EXACT_BOUND = 2**52
_REPEATABLE = (Map, Subscript)
_DEEPEST_COMPARISON = 4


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
    places = g.emit(Iota(), mask.size)
    return g.emit(Compress(), places if mask.ndim == 1 else places.reshape(mask.shape), mask, count_true(g, mask))


def coordinates(g: Stage, mask: Any) -> list[Any]:
    """For each axis, where along it the true elements lie."""
    flat, found = flatnonzero(g, mask), []
    for extent in reversed(mask.shape[1:]):
        quotient = flat // g.call(max, extent, 1)
        found.append(flat - quotient * extent)
        flat = quotient
    return [flat, *reversed(found)]


@rule(np.nonzero, np.ndarray.nonzero)
def nonzero(g: Stage, a: Any) -> Any:
    found = coordinates(g, _mask(g, a))
    if len(found) == 1:
        return tuple(found)
    table = np.stack(found, axis=1)  # NumPy hands out the columns of one array.
    return tuple(table[:, axis] for axis in range(len(found)))


@rule(np.argwhere)
def argwhere(g: Stage, a: Any) -> Any:
    return np.stack(coordinates(g, _mask(g, a))).T


def _tally(g: Stage, length: Any, bins: Any, weights: Any) -> Any:
    totals = g.call(np.zeros, length, np.intp if weights is None else float)
    g.call(np.add.at, totals, bins, 1 if weights is None else weights.astype(float, copy=False))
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
    if x.dtype.kind == "i":
        g.refer(x.min(initial=0) < 0, np.bincount, (-1,))
    if x.dtype == bool or (may_be_empty and x.dtype.kind == "u"):
        x = x.astype(np.intp)
    highest = g.call(int, x.max(initial=-1) if may_be_empty else x.max())
    return _tally(g, g.call(max, highest + 1, minlength), x, weights)


@rule(np.histogram)
def histogram(g: Stage, a: Any, bins: Any = 10, range: Any = None, density: Any = None) -> Any:
    """For bins of equal width. As in NumPy, arithmetic finds the bin to within one, and the edges settle it."""
    a, bins = numbers(g, a), integer(g, bins)
    need(a.dtype.kind in "iuf" and g.proves(bins - 1) and (range is None or is_sequence(range)))
    need(all(class_of(g, end) is not int or g.within(end, -_EXACT_BOUND, _EXACT_BOUND) for end in range or ()))
    sample = a if range is None else g.call(np.empty, 0, a.dtype)
    edges = g.call_or_keep(np.histogram_bin_edges, sample, bins, range)
    need(is_array(edges) and edges.dtype in (np.float32, np.float64))
    x, low, high = a.astype(edges.dtype, copy=False), edges[0], edges[-1]
    inside = (x >= low) & (x <= high)
    x = np.where(inside, x, low)
    place = np.minimum(((x - low) / (high - low) * bins).astype(np.intp), bins - 1)
    place = place - (x < edges[place])
    place = place + ((x >= edges[place + 1]) & (place != bins - 1))
    counts = _tally(g, bins + 1, np.where(inside, place, bins), None)[:-1].copy()
    if density is not None and flag(g, density):
        return counts / np.diff(edges).astype(float, copy=False) / counts.sum(), edges
    return counts, edges
