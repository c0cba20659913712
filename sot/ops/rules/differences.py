"""Finite differences and integrals."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from sot.ops.rules.arguments import along, array, axes_of, axis_of, fixed_integer, laid_along, need, numbers
from sot.ops.symbolic import Stage, is_array, is_scalar, rule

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


@rule(np.gradient)
def gradient(g: Stage, f: Any, *varargs: Any, axis: Any = None) -> Any:
    f = numbers(g, f)
    need(f.ndim and f.dtype != bool)
    f = f.astype(float) if f.dtype.kind in "iu" else f
    axes = axes_of(g, axis, f.ndim)
    need(len(varargs) in (0, 1, len(axes)) and all(map(is_scalar, varargs)))
    slopes = []
    for d, step in zip(axes, itertools.cycle(varargs or [1.0]), strict=False):
        need(g.proves(f.shape[d] - 2))
        slope = np.empty_like(f)
        slope[along(d, slice(1, -1))] = np.subtract(*_neighbours(f, d, 2)) / (2.0 * step)
        slope[along(d, 0)] = (f[along(d, 1)] - f[along(d, 0)]) / step
        slope[along(d, -1)] = (f[along(d, -1)] - f[along(d, -2)]) / step
        slopes.append(slope)
    return slopes[0] if len(slopes) == 1 else tuple(slopes)


@rule(np.trapezoid)
def trapezoid(g: Stage, y: Any, x: Any = None, dx: Any = 1.0, axis: Any = -1) -> Any:
    y = numbers(g, y)
    axis = axis_of(g, axis, y.ndim)
    need(is_scalar(dx))
    if x is not None:
        need(is_array(x))
        dx = laid_along(np.diff(x), axis, y.ndim) if x.ndim == 1 else np.diff(x, axis=axis - y.ndim)
        need(x.ndim in (1, y.ndim))
    with g.certainly():
        return (dx * np.add(*_neighbours(y, axis)) / 2.0).sum(axis)
