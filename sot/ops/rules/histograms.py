"""Histograms."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from sot.graph.ir import Effect
from sot.graph.types import Array
from sot.ops.calls import Call
from sot.ops.elementwise import Iota
from sot.ops.rules.arguments import class_of, flag, integer, integers, is_sequence, is_small, need, numbers, same_shape
from sot.ops.rules.counting import tally
from sot.ops.rules.ordering import sortable, sorted_lines
from sot.ops.selection import Gather
from sot.ops.symbolic import Stage, count, is_array, is_scalar, rule

_EXACT_BOUND = 2**52
_HISTOGRAM_BLOCK = 1 << 16


def _need_exact(g: Stage, ends: Any) -> None:
    need(ends is None or is_sequence(ends))
    need(all(class_of(g, end) is not int or g.within(end, -_EXACT_BOUND, _EXACT_BOUND) for end in ends or ()))


def _edges(a: Any, bins: int, *ends: Any) -> Any:
    return np.histogram_bin_edges(a, bins, ends or None)


@rule(np.histogram_bin_edges)
def bin_edges(g: Stage, a: Any, bins: Any = 10, range: Any = None) -> Any:
    a, bins = numbers(g, a), integer(g, bins)
    _need_exact(g, range)
    need(a.ndim and (a.dtype == float or a.dtype.kind in "iu") and g.proves(bins - 1))
    if range is None:
        g.ensure(a.size - 1)
    else:
        need(len(range) == 2 and all(class_of(g, end) in (int, float, np.float64) for end in range))
    low, high = (g.call(float, end) for end in range or (a.min(), a.max()))
    is_sound = g.call(math.isfinite, low) & g.call(math.isfinite, high) & g.call(operator.le, low, high)
    g.refer(g.call(operator.not_, is_sound), _edges, a, bins, *range or ())
    ends = g.choose(low == high, [low - 0.5, high + 0.5], [low, high])
    edges = g.call(np.linspace, *ends, bins + 1)
    g.refer((edges[:-1] >= edges[1:]).any(), _edges, a, bins, *range or (), into=edges)
    return edges


def _weigh(g: Stage, bins: Any, place: Any, weights: Any) -> Any:
    """NumPy adds up each block by itself, which keeps the rounding error down."""
    need(is_array(weights) and weights.dtype == np.float64 and place.ndim == 1 and same_shape(g, place, weights))
    need(g.within(bins, 1, _HISTOGRAM_BLOCK))
    blocks, block = place.size // _HISTOGRAM_BLOCK + 1, g.emit(Iota(), place.size) // _HISTOGRAM_BLOCK
    totals = tally(g, blocks * (bins + 1), block * (bins + 1) + place, weights)
    return totals.reshape(blocks, bins + 1)[:, :-1].sum(axis=0)


@rule(np.histogram)
def histogram(g: Stage, a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None) -> Any:
    a = numbers(g, a)
    need(a.ndim and a.dtype.kind in "iuf")
    if is_scalar(bins):
        counts, edges = _in_equal_bins(g, a, integer(g, bins), range, weights)
    else:
        counts = _between(g, a, edges := numbers(g, bins), weights)
    if density is not None and flag(g, density):
        return counts / np.diff(edges).astype(float, copy=False) / counts.sum(), edges
    return counts, edges


def _counts(a: Any, edges: Any, weights: Any) -> Any:
    return np.histogram(a, edges, weights=weights)[0]


def _between(g: Stage, a: Any, edges: Any, weights: Any) -> Any:
    need(edges.ndim == 1 and g.proves(edges.size - 2) and np.uint64 not in (a.dtype, edges.dtype))
    need(is_small(g, a.size))  # NumPy sorts, which beats a search for each of many elements.
    if weights is None:
        place = np.searchsorted(edges, a, "right") - (a == edges[-1])
        counts = tally(g, edges.size + 1, place, None)[1:-1].copy()
    else:  # NumPy takes differences of a running total, whose rounding shows.
        need(is_array(weights) and weights.dtype == float and a.ndim == 1 and same_shape(g, a, weights))
        order = sorted_lines(g, sortable(g, a), gives_places=True)
        totals, ordered = np.concatenate([[0.0], weights[order].cumsum()]), a[order]
        places = [np.searchsorted(ordered, edges[:-1]), np.searchsorted(ordered, edges[-1:], "right")]
        counts = np.diff(totals[np.concatenate(places)] + 0.0)
    g.refer(~(edges[:-1] <= edges[1:]).all(), _counts, a, edges, weights, into=counts)
    return counts


def _in_equal_bins(g: Stage, a: Any, bins: Any, range: Any, weights: Any) -> tuple[Any, Any]:
    """As in NumPy, arithmetic finds the bin to within one, and the edges settle it."""
    _need_exact(g, range)
    need(g.proves(bins - 1))
    sample = a if range is None else g.call(np.empty, 0, a.dtype)
    edges = g.call_or_keep(np.histogram_bin_edges, sample, bins, range)
    need(is_array(edges) and edges.dtype in (np.float32, np.float64))
    x, low, high = a.astype(edges.dtype, copy=False), edges[0], edges[-1]
    inside = (x >= low) & (x <= high)
    x = np.where(inside, x, low)
    place = np.minimum(((x - low) / (high - low) * bins).astype(np.intp), bins - 1)
    place = place - (x < g.emit(Gather(in_range=True), edges, place))
    place = place + ((x >= g.emit(Gather(in_range=True), edges[1:], place)) & (place != bins - 1))
    place = np.where(inside, place, bins)  # One more bin takes the outliers.
    counts = tally(g, bins + 1, place, None)[:-1].copy() if weights is None else _weigh(g, bins, place, weights)
    return counts, edges


def _edges_2d(x: Any, y: Any, bins: Any, range: Any) -> Any:
    return np.histogram2d(x, y, bins, range)[1:]


@rule(np.histogram2d)
def histogram2d(g: Stage, x: Any, y: Any, bins: Any = 10, range: Any = None, *, weights: Any = None) -> Any:
    """For numbers of bins. NumPy finds the edges, from no more than the extremes."""
    vectors = [x, y, *([] if weights is None else [weights])]
    need(all(is_array(v) and v.ndim == 1 and np.can_cast(v.dtype, float) and same_shape(g, v, x) for v in vectors))
    need(np.result_type(x.dtype, y.dtype) == np.float64)
    counts = integers(g, bins if is_sequence(bins) else [bins, bins])
    need(len(counts) == 2 and all(g.proves(n - 1) for n in counts))
    x, y = x.astype(float, copy=False), y.astype(float, copy=False)
    if range is None:
        need(g.proves(x.size - 1))
        samples = [g.call(np.array, [v.min(), v.max()]) for v in (x, y)]
    else:
        need(is_sequence(range) and all(map(is_sequence, range)))
        need(all(class_of(g, end) in (int, float, np.float64) for ends in range for end in ends))
        samples = [x[:0], y[:0]]
    found = g.emit(Call(_edges_2d, fresh=True), *samples, bins, range)
    types = [Array.dense(float, [g.size(n) + 1]) for n in counts]
    edges = [g.emit(Call(operator.getitem, (), Effect.READS, type_), found, at) for at, type_ in enumerate(types)]
    row, column = (np.searchsorted(own, v, "right") - (v == own[-1]) for v, own in zip((x, y), edges, strict=True))
    shape = [n + 2 for n in counts]  # With a bin for the outliers at each end.
    totals = tally(g, count(shape), row * shape[1] + column, weights)
    return totals.astype(float, copy=False).reshape(shape)[1:-1, 1:-1], *edges
