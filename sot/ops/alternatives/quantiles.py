"""Medians and quantiles. NumPy selects several ranks at once, though only one rank or a sort goes in vectors."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from sot.ops.alternatives.registry import (
    alternative,
    check_array,
    check_axis,
    check_flags,
    decline_unless,
    has_negative_zero,
)
from sot.ops.alternatives.sorting import check_ordered

_LONG_LINE = 2048
_FEW_RANKS = 8  # Selecting more than these from a long line, one by one, is slower than a sort.


class _Lines:
    """A copy of an array with the axes to reduce merged and last, and how many elements count in each line."""

    def __init__(self, a: np.ndarray, axis: Any, keepdims: Any, skips_nan: bool) -> None:
        check_flags(keepdims)
        given = range(a.ndim) if axis is None else axis if type(axis) is tuple else [axis]
        for each in given:
            check_axis(each, a)
        axes = [each % a.ndim for each in given]
        kept = [d for d in range(a.ndim) if d not in axes]
        decline_unless(axes and len(axes) + len(kept) == a.ndim)
        # The result's layout follows the operand's.
        decline_unless(all(a.strides[outer] > a.strides[inner] > 0 for outer, inner in itertools.pairwise(kept)))
        if not skips_nan:
            check_ordered(a)
        self._copy = a.transpose(*kept, *axes).copy().reshape(*(a.shape[d] for d in kept), -1)
        self._index = [slice(None) if d in kept else None for d in range(a.ndim) if keepdims]
        self.counts: Any = self._copy.shape[-1]
        if skips_nan and np.isnan(a.min()):
            self.counts -= np.isnan(self._copy).sum(axis=-1)
            decline_unless(self.counts.all())

    def pick(self, ranks: np.ndarray) -> np.ndarray:
        """The last axis of `ranks` lists them, for all lines or for each."""
        lines = self._copy
        if type(self.counts) is int and self.counts >= _LONG_LINE and ranks.size <= _FEW_RANKS:
            done = 0
            for rank in sorted(set(ranks.tolist())):
                lines[..., done:].partition(rank - done)
                done = rank + 1
        else:
            lines.sort()
        return lines.take(ranks, axis=-1) if ranks.ndim == 1 else np.take_along_axis(lines, ranks, axis=-1)

    def shaped(self, result: Any) -> Any:
        return np.asarray(result)[(..., *self._index)] if self._index else result


def _median(skips_nan: bool, a: Any, /, axis: Any = None, *, keepdims: Any = False) -> Any:
    check_array(a, "f" if skips_nan else "iuf")
    lines = _Lines(a, axis, keepdims, skips_nan)
    middle = lines.pick(np.stack([(lines.counts - 1) // 2, lines.counts // 2], axis=-1))
    low, high = (middle[..., at].astype(a.dtype if a.dtype.kind == "f" else float) for at in (0, 1))
    return lines.shaped((low + high + 0.0) / 2)  # As in a mean, the sum of zeros is positive.


def _quantile(whole: int, skips_nan: bool, a: Any, /, q: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    """For float32, NumPy's precision depends on its version."""
    check_array(a, "f" if skips_nan else "iuf")
    decline_unless(not has_negative_zero(a) and (a.dtype == np.float64 or _differences_fit(a)))
    fractions = _fractions(q, whole)
    decline_unless(not skips_nan or axis is None or a.ndim + fractions.ndim <= 2)  # Its layout is then plain.
    lines = _Lines(a, axis, keepdims, skips_nan)
    last = np.asarray(lines.counts - 1)[..., None]
    places = last * fractions.ravel()
    below = places.astype(np.intp)
    picked = np.moveaxis(lines.pick(np.concatenate([below, np.minimum(below + 1, last)], axis=-1)), -1, 0).copy()
    low, high = picked[: fractions.size], picked[fractions.size :]
    weights = np.moveaxis(places - below, -1, 0)
    weights = weights.reshape(weights.shape + (1,) * (low.ndim - weights.ndim))
    result = np.where(weights >= 0.5, high - (high - low) * (1 - weights), low + (high - low) * weights)
    return lines.shaped(result if fractions.ndim else result[0])


def _differences_fit(a: np.ndarray) -> bool:
    return a.dtype.kind in "iu" and int(a.max()) - int(a.min()) <= np.iinfo(a.dtype).max


def _fractions(q: Any, whole: int) -> np.ndarray:
    items = q if type(q) in (tuple, list) else [q]
    decline_unless(type(q) is np.ndarray or all(type(item) in (int, float, np.float64) for item in items))
    given = np.asarray(q)
    decline_unless(given.size and given.ndim <= 1 and (given.dtype == float or (given.dtype == int and whole != 1)))
    fractions = np.asarray(given / whole)
    decline_unless(((fractions >= 0) & (fractions <= 1)).all())
    return fractions


_VARIANTS: dict[Any, Callable[..., Any]] = {
    np.median: functools.partial(_median, False),
    np.nanmedian: functools.partial(_median, True),
    np.quantile: functools.partial(_quantile, 1, False),
    np.nanquantile: functools.partial(_quantile, 1, True),
    np.percentile: functools.partial(_quantile, 100, False),
    np.nanpercentile: functools.partial(_quantile, 100, True),
}
for _function, _body in _VARIANTS.items():
    alternative(_function)(_body)
