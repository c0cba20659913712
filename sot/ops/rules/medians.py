"""The median of a few elements, by a network of minima and maxima, which fuses. A NaN spreads through all of it."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from sot.graph import sizes
from sot.ops.rules.arguments import WHOLE, axes_of, need
from sot.ops.symbolic import Stage, is_array, rule

_MOST_ELEMENTS = 25


def _exchanges(count: int) -> Iterator[tuple[int, int]]:
    """Batcher's merge exchange, which sorts."""
    top = 1 << (count - 1).bit_length() >> 1
    for p in (top >> shift for shift in range(top.bit_length())):
        q, r, distance = top, 0, p
        while distance:
            yield from ((i, i + distance) for i in range(count - distance) if i & p == r)
            q, r, distance = q >> 1, p, q - p


def _select(items: list[Any], ranks: set[int]) -> None:
    """Put the right items at these ranks, with only the steps that lead there."""
    steps, needed = [], set(ranks)
    for pair in reversed(list(_exchanges(len(items)))):
        if outputs := needed.intersection(pair):
            steps.append((pair, sorted(outputs)))
            needed.update(pair)
    for (low, high), places in reversed(steps):
        x, y = items[low], items[high]
        for place in places:
            items[place] = np.minimum(x, y) if place == low else np.maximum(x, y)


@rule(np.median)
def median(g: Stage, a: Any, axis: Any = None) -> Any:
    need(is_array(a) and a.ndim and a.dtype.kind in "iuf" and a.dtype != np.float16)
    axes = axes_of(g, axis, a.ndim)
    count = sizes.product(a.type.shape[d] for d in axes)
    need(isinstance(count, int) and 1 < count <= _MOST_ELEMENTS)
    kept = [d for d in a.type.stepping_order if d not in axes]
    need(len(axes) >= a.ndim - 1 or kept == [d for d in range(a.ndim) if d not in axes])  # The result is in C order.
    items = [a[key] for key in itertools.product(*(range(n) if d in axes else [WHOLE] for d, n in enumerate(a.shape)))]
    low, high = (len(items) - 1) // 2, len(items) // 2
    _select(items, {low, high})
    total = items[low] + (a.dtype.type if a.dtype.kind == "f" else np.float64)(0)  # As in a mean, no zero is negative.
    return total if low == high else (total + items[high]) / 2
