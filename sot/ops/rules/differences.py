"""Finite differences and integrals."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
from typing import Any

import numpy as np

from sot.ops.rules.arguments import (
    along,
    array,
    axes_of,
    axis_of,
    fixed_integer,
    is_small,
    known_integer,
    laid_along,
    need,
    numbers,
)
from sot.ops.rules.views import as_vector
from sot.ops.symbolic import Stage, Symbolic, is_array, is_scalar, rule

_HIGHEST_ORDER = 8


def _neighbours(a: Any, axis: int, distance: int = 1) -> tuple[Any, Any]:
    return a[along(axis, slice(distance, None))], a[along(axis, slice(None, -distance))]


@rule(np.diff)
def diff(g: Stage, a: Any, n: Any = 1, axis: Any = -1, **ends: Any) -> Any:
    a, n = numbers(g, a), fixed_integer(g, n)
    axis = axis_of(g, axis, a.ndim)
    need(0 < n <= _HIGHEST_ORDER and ends.keys() <= {"prepend", "append"})
    if ends:
        edge = (*a.shape[:axis], 1, *a.shape[axis + 1 :])
        pieces = [array(g, x) for x in (*_given(ends, "prepend"), a, *_given(ends, "append"))]
        a = np.concatenate([piece if piece.ndim else np.broadcast_to(piece, edge) for piece in pieces], axis)
    for _ in range(n):
        a = (np.not_equal if a.dtype == bool else np.subtract)(*_neighbours(a, axis))
    return a


def _given(keywords: dict[str, Any], name: str) -> list[Any]:
    return [keywords[name]] if name in keywords else []


@rule(np.ediff1d)
def ediff1d(g: Stage, ary: Any) -> Any:
    return np.subtract(*_neighbours(as_vector(numbers(g, ary)), 0))


@rule(np.unwrap)
def unwrap(g: Stage, p: Any, *, axis: Any = -1, period: Any = 2 * np.pi) -> Any:
    p, period = numbers(g, p), g.constant_if_known(period)
    need(p.dtype == float and (p.ndim == 1 or p.type.is_c_contiguous) and is_small(g, p.size))
    need(type(period) in (int, float) and 0 < period < 1e100)
    axis, half = axis_of(g, axis, p.ndim), period / 2
    need(axis == p.ndim - 1)  # Otherwise the layout depends on NumPy's version.
    steps = np.diff(p, axis=axis)
    wrapped = (steps + half) % period - half
    jumps = np.where((wrapped == -half) & (steps > 0), half, wrapped) - steps
    result, rest = p.copy(), along(axis, slice(1, None))
    result[rest] = p[rest] + np.where(np.abs(steps) < half, 0, jumps).cumsum(axis)
    return result


@rule(np.gradient)
def gradient(g: Stage, f: Any, *varargs: Any, axis: Any = None, edge_order: Any = 1) -> Any:
    f, order = numbers(g, f), known_integer(g, edge_order)
    need(f.ndim and f.dtype != bool and order in (1, 2))
    f = f.astype(float) if f.dtype.kind in "iu" else f
    axes = axes_of(g, axis, f.ndim)
    need(len(varargs) == len(axes) or (len(varargs) <= 1 and all(map(is_scalar, varargs))))
    slopes = []
    for d, spacing in zip(axes, itertools.cycle(varargs or [1.0]), strict=False):
        g.ensure(f.shape[d] - 1 - order)
        slopes.append(np.empty_like(f))
        slope = _Slope(f, slopes[-1], d, order)
        if is_scalar(spacing):
            need(order == 1 or isinstance(spacing, Symbolic) or spacing)
            slope.evenly(spacing)
        else:
            slope.at(g, numbers(g, spacing))
    return slopes[0] if len(slopes) == 1 else tuple(slopes)


@dataclasses.dataclass
class _Slope:
    """Writes the derivative along one axis, in NumPy's order of operations."""

    f: Any
    result: Any
    axis: int
    edge_order: int

    def at(self, g: Stage, places: Any) -> None:
        need(places.ndim == 1 and places.dtype.kind in "if")
        g.ensure_equal(places.size, self.f.shape[self.axis])
        if places.dtype.kind == "i":  # Newer NumPy subtracts before it rounds.
            places = places.astype(float)
            g.expect(g.call(bool, (np.abs(places) < 2.0**52).all()))
        steps = np.diff(places)
        g.either((steps == steps[0]).all(), lambda: self.evenly(steps[0]), lambda: self._unevenly(steps))

    def evenly(self, step: Any) -> None:
        self.result[along(self.axis, slice(1, -1))] = np.subtract(*_neighbours(self.f, self.axis, 2)) / (2.0 * step)
        if self.edge_order == 1:
            return self._straight_edges(step, step)
        self._mix(0, (0, 1, 2), -1.5 / step, 2.0 / step, -0.5 / step)
        return self._mix(-1, (-3, -2, -1), 0.5 / step, -2.0 / step, 1.5 / step)

    def _unevenly(self, steps: Any) -> None:
        p, q = (laid_along(part, self.axis, self.f.ndim) for part in (steps[:-1], steps[1:]))
        inner = slice(None, -2), slice(1, -1), slice(2, None)
        self._mix(inner[1], inner, -q / (p * (p + q)), (q - p) / (p * q), p / (q * (p + q)))
        if self.edge_order == 1:
            return self._straight_edges(steps[0], steps[-1])
        p, q = steps[0], steps[1]
        self._mix(0, (0, 1, 2), -(2.0 * p + q) / (p * (p + q)), (p + q) / (p * q), -p / (q * (p + q)))
        p, q = steps[-2], steps[-1]
        return self._mix(-1, (-3, -2, -1), q / (p * (p + q)), -(q + p) / (p * q), (2.0 * q + p) / (q * (p + q)))

    def _straight_edges(self, first: Any, last: Any) -> None:
        for end, start, step in ((0, 0, first), (-1, -2, last)):
            rise = self.f[along(self.axis, start + 1)] - self.f[along(self.axis, start)]
            self.result[along(self.axis, end)] = rise / step

    def _mix(self, target: Any, sources: Any, *weights: Any) -> None:
        x, y, z = (weight * self.f[along(self.axis, at)] for weight, at in zip(weights, sources, strict=True))
        self.result[along(self.axis, target)] = x + y + z


@rule(np.trapezoid)
def trapezoid(g: Stage, y: Any, x: Any = None, dx: Any = 1.0, axis: Any = -1) -> Any:
    y = numbers(g, y)
    axis = axis_of(g, axis, y.ndim)
    need(is_scalar(dx))
    if x is not None:
        need(is_array(x))
        dx = laid_along(np.diff(x), axis, y.ndim) if x.ndim == 1 else np.diff(x, axis=axis - y.ndim)
        need(x.ndim in (1, y.ndim))
    with contextlib.nullcontext() if y.ndim == 1 else g.certainly():  # For vectors, NumPy makes the same product.
        return (dx * np.add(*_neighbours(y, axis)) / 2.0).sum(axis)
