"""Medians and quantiles of small arrays, from a sort.

The median of a few elements comes from a network of minima and maxima, which fuses. A NaN spreads through all of it.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from sot.graph import sizes
from sot.ops import inference
from sot.ops.rules.arguments import WHOLE, axes_of, flag, need, numbers
from sot.ops.rules.counting import count_true
from sot.ops.rules.ordering import has_negative_zero, sortable, sorted_lines
from sot.ops.rules.views import as_vector
from sot.ops.symbolic import Stage, is_array, is_scalar, rule_for_each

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


def _by_network(a: Any, axes: tuple[int, ...]) -> Any:
    items = [a[key] for key in itertools.product(*(range(n) if d in axes else [WHOLE] for d, n in enumerate(a.shape)))]
    low, high = (len(items) - 1) // 2, len(items) // 2
    _select(items, {low, high})
    total = items[low] + _zero(a)
    return total if low == high else (total + items[high]) / 2


def _zero(a: Any) -> Any:
    """What a mean starts from, so that no zero is negative."""
    return (a.dtype.type if a.dtype.kind == "f" else np.float64)(0)


def _reduced_axes(g: Stage, a: Any, axis: Any) -> tuple[int, ...]:
    need(a.ndim and a.dtype.kind in "iuf" and a.dtype != np.float16)
    axes = axes_of(g, axis, a.ndim)
    kept = [d for d in a.type.stepping_order if d not in axes]
    need(len(axes) >= a.ndim - 1 or kept == [d for d in range(a.ndim) if d not in axes])  # The result is in C order.
    return axes


def _in_order(g: Stage, a: Any, axes: tuple[int, ...], skips_nan: bool) -> tuple[Any, Any]:
    """The elements of each line, sorted along the first axis with NaNs last, and how many of them count."""
    a = sortable(g, a)
    need(len(axes) == a.ndim or (len(axes) == 1 and not skips_nan))
    lines = sorted_lines(g, as_vector(a) if len(axes) == a.ndim else np.moveaxis(a, axes[0], -1))
    terms = count_true(g, ~np.isnan(lines)) if skips_nan else lines.shape[-1]
    g.ensure(terms - 1)
    return np.moveaxis(lines, -1, 0), terms


def _with_nans(result: Any, ordered: Any, skips_nan: bool) -> Any:
    return result if skips_nan or ordered.dtype.kind != "f" else np.where(np.isnan(ordered[-1]), ordered[-1], result)


@rule_for_each({np.median: False, np.nanmedian: True})
def median(skips_nan: bool, g: Stage, a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    a = numbers(g, a)
    axes = _reduced_axes(g, a, axis)
    terms = sizes.product(a.type.shape[d] for d in axes)
    if isinstance(terms, int) and 1 < terms <= _MOST_ELEMENTS and not skips_nan:
        result = _by_network(a, axes)
    else:
        ordered, n = _in_order(g, a, axes, skips_nan)
        total = ordered[(n - 1) // 2] + _zero(a) + np.where(n % 2 == 0, ordered[n // 2], a.dtype.type(0))
        result = _with_nans(total / (2 - n % 2), ordered, skips_nan)
    if flag(g, keepdims):
        return np.expand_dims(result, axes)
    return result[()] if is_array(result) and not result.ndim else result


_QUANTILES: dict[Any, tuple[Any, int, bool]] = {
    function: (function, 100 if "percent" in function.__name__ else 1, "nan" in function.__name__)
    for function in (np.quantile, np.percentile, np.nanquantile, np.nanpercentile)
}


@rule_for_each(_QUANTILES)
def quantile(variant: tuple[Any, int, bool], g: Stage, a: Any, q: Any, axis: Any = None) -> Any:
    """By the linear method. For float32, NumPy's precision depends on its version."""
    (function, whole, skips_nan), a = variant, numbers(g, a)
    axes, q = _reduced_axes(g, a, axis), q if is_scalar(q) else numbers(g, q)
    dtype = inference.dtype_of(g.value(q).type)
    need((a.dtype == float or a.dtype.kind in "iu") and (dtype == np.float64 or (dtype == np.int64 and whole != 1)))
    need(len(axes) == a.ndim or (a.ndim == 2 and a.type.is_c_contiguous))
    need(is_scalar(q) or (q.ndim == 1 and g.proves(q.size - 1)))
    fraction = g.call(np.divide, q, whole)
    g.refer(~np.all((fraction >= 0) & (fraction <= 1)), function, (0,), -1)
    ordered, n = _in_order(g, a, axes, skips_nan)
    place = (n - 1) * fraction
    below = g.call(np.intp, place)
    low, high, weight = ordered[below], ordered[np.minimum(below + 1, n - 1)], place - below
    weight = weight[:, None] if weight.ndim and ordered.ndim > 1 else weight
    gap, is_high = np.subtract(high, low), weight >= 0.5
    result = np.where(is_high, high - np.where(is_high, gap * (1 - weight), 0), low + gap * weight)
    result = g.call(np.array, _with_nans(result, ordered, skips_nan), order="C")
    is_odd = (result == 0).any() & has_negative_zero(a) if a.dtype.kind == "f" else np.any(gap < 0)
    g.refer(is_odd, function, a, q, None if len(axes) == a.ndim else axes[0], into=result)
    return result if result.ndim else result[()]
