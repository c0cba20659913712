"""Views, and functions that rearrange elements without changing them."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from sot.graph.ir import Unsupported
from sot.ops import inference
from sot.ops.elementwise import Assign, Fill
from sot.ops.joins import Concatenate
from sot.ops.rules.arguments import along, array, axes_of, axis_of, integer, integers, need
from sot.ops.symbolic import RULES, Stage, is_array, is_scalar, rule
from sot.ops.views import Broadcast, Diagonal, Reshape, Transpose, Unflatten, Windows


@rule(np.transpose, np.permute_dims)
def transpose(g: Stage, a: Any, axes: Any = None) -> Any:
    a = array(g, a)
    return g.emit(Transpose(tuple(reversed(range(a.ndim))) if axes is None else axes_of(g, axes, a.ndim)), a)


@rule(np.ndarray.transpose)
def transpose_method(g: Stage, a: Any, *axes: Any) -> Any:
    return transpose(g, a, axes[0] if len(axes) == 1 else axes or None)


@rule(np.swapaxes, np.ndarray.swapaxes)
def swapaxes(g: Stage, a: Any, axis1: Any, axis2: Any) -> Any:
    need(is_array(a))
    first, second = axis_of(g, axis1, a.ndim), axis_of(g, axis2, a.ndim)
    return transpose(g, a, [{first: second, second: first}.get(axis, axis) for axis in range(a.ndim)])


@rule(np.matrix_transpose, np.linalg.matrix_transpose)
def matrix_transpose(g: Stage, x: Any) -> Any:
    return swapaxes(g, x, -1, -2)


@rule(np.moveaxis)
def moveaxis(g: Stage, a: Any, source: Any, destination: Any) -> Any:
    need(is_array(a) and source is not None and destination is not None)
    moved = dict(zip(axes_of(g, destination, a.ndim), axes_of(g, source, a.ndim), strict=True))
    others = (axis for axis in range(a.ndim) if axis not in moved.values())
    return transpose(g, a, [moved[place] if place in moved else next(others) for place in range(a.ndim)])


@rule(np.reshape)
def reshape(g: Stage, a: Any, shape: Any, order: str = "C") -> Any:
    need(is_array(a) and order == "C")
    extents = integers(g, shape)
    try:
        return g.emit(Unflatten(), a, *extents)
    except Unsupported:
        return g.emit(Reshape(), a, *extents)


@rule(np.ndarray.reshape)
def reshape_method(g: Stage, a: Any, *shape: Any, order: str = "C") -> Any:
    need(shape)
    return reshape(g, a, shape[0] if len(shape) == 1 else shape, order)


@rule(np.ravel, np.ndarray.ravel)
def ravel(g: Stage, a: Any, order: str = "C") -> Any:
    need(is_array(a) and order == "C")
    return g.emit(Reshape(ravel=True), a, -1)


@rule(np.expand_dims)
def expand_dims(g: Stage, a: Any, axis: Any) -> Any:
    need(is_array(a) and axis is not None)
    ndim = a.ndim + len(integers(g, axis))
    added = axes_of(g, axis, ndim)
    return a[(*(None if d in added else slice(None) for d in range(ndim)), ...)]


@rule(np.squeeze, np.ndarray.squeeze)
def squeeze(g: Stage, a: Any, axis: Any = None) -> Any:
    need(is_array(a))
    asked = axes_of(g, axis, a.ndim)
    dropped = [d for d in asked if g.equal(a.shape[d], 1)]
    need(axis is None or len(dropped) == len(asked))
    return a[(*(0 if d in dropped else slice(None) for d in range(a.ndim)), ...)] if dropped else a


def _at_least(g: Stage, a: Any, ndim: int) -> Any:
    a = array(g, a)
    return a if a.ndim >= ndim else a[(*[None] * (ndim - a.ndim), ...)]


RULES[np.atleast_1d] = lambda g, a: _at_least(g, a, 1)
RULES[np.atleast_2d] = lambda g, a: _at_least(g, a, 2)


@rule(np.flip)
def flip(g: Stage, m: Any, axis: Any = None) -> Any:
    need(is_array(m))
    axes = axes_of(g, axis, m.ndim)
    return m[tuple(slice(None, None, -1 if d in axes else None) for d in range(m.ndim))]


RULES[np.flipud] = lambda g, m: flip(g, m, 0)
RULES[np.fliplr] = lambda g, m: flip(g, m, 1)


@rule(np.broadcast_to)
def broadcast_to(g: Stage, a: Any, shape: Any) -> Any:
    return g.emit(Broadcast(), array(g, a), *integers(g, shape))


@rule(np.lib.stride_tricks.sliding_window_view)
def sliding_window_view(g: Stage, x: Any, window_shape: Any, axis: Any = None) -> Any:
    need(is_array(x))
    axes, widths = axes_of(g, axis, x.ndim), integers(g, window_shape)
    need(len(axes) == len(widths))
    return g.emit(Windows(axes), x, *widths)


@rule(np.diagonal, np.ndarray.diagonal)
def diagonal(g: Stage, a: Any, offset: Any = 0) -> Any:
    need(is_array(a) and a.ndim == 2)
    offset = g.constant(integer(g, offset))
    return g.emit(Diagonal(), a[max(-offset, 0) :, max(offset, 0) :] if offset else a)


@rule(np.fill_diagonal)
def fill_diagonal(g: Stage, a: Any, val: Any) -> None:
    need(is_scalar(val))
    g.emit(Assign(), g.emit(Diagonal(read_only=False), a), val)


def _pieces(g: Stage, arrays: Any) -> list[Any]:
    need(type(arrays) in (tuple, list) and arrays)
    return [array(g, piece) for piece in arrays]


@rule(np.concatenate)
def concatenate(g: Stage, arrays: Any, axis: Any = 0) -> Any:
    pieces = _pieces(g, arrays)
    return g.emit(Concatenate(axis_of(g, axis, pieces[0].ndim)), *pieces)


@rule(np.stack)
def stack(g: Stage, arrays: Any, axis: Any = 0) -> Any:
    pieces = _pieces(g, arrays)
    for piece in pieces:
        need(piece.ndim == pieces[0].ndim and all(map(g.equal, piece.shape, pieces[0].shape)))
    axis = axis_of(g, axis, pieces[0].ndim + 1)
    return concatenate(g, [piece[(*along(axis, None), ...)] for piece in pieces], axis)


@rule(np.vstack)
def vstack(g: Stage, tup: Any) -> Any:
    return concatenate(g, [_at_least(g, piece, 2) for piece in _pieces(g, tup)])


@rule(np.hstack)
def hstack(g: Stage, tup: Any) -> Any:
    pieces = [_at_least(g, piece, 1) for piece in _pieces(g, tup)]
    return concatenate(g, pieces, 0 if pieces[0].ndim == 1 else 1)


@rule(np.column_stack)
def column_stack(g: Stage, tup: Any) -> Any:
    return concatenate(g, [piece if piece.ndim > 1 else _at_least(g, piece, 2).T for piece in _pieces(g, tup)], 1)


@rule(np.dstack)
def dstack(g: Stage, tup: Any) -> Any:
    pieces = [_at_least(g, piece, 2) for piece in _pieces(g, tup)]
    return concatenate(g, [piece if piece.ndim > 2 else piece[..., None] for piece in pieces], 2)


@rule(np.append)
def append(g: Stage, arr: Any, values: Any, axis: Any = None) -> Any:
    pieces = _pieces(g, [arr, values])
    return concatenate(g, [piece.ravel() for piece in pieces]) if axis is None else concatenate(g, pieces, axis)


@rule(np.split)
def split(g: Stage, ary: Any, indices_or_sections: Any, axis: Any = 0) -> Any:
    need(is_array(ary))
    axis = axis_of(g, axis, ary.ndim)
    if type(indices_or_sections) in (tuple, list):
        cuts = [0, *integers(g, indices_or_sections), None]
    else:
        sections = g.constant(integer(g, indices_or_sections))
        need(sections > 0 and g.equal(ary.shape[axis] % sections, 0))
        cuts = [ary.shape[axis] // sections * part for part in range(sections + 1)]
    return [ary[along(axis, slice(start, stop))] for start, stop in itertools.pairwise(cuts)]


RULES[np.hsplit] = lambda g, ary, sections: split(g, ary, sections, int(ary.ndim > 1))


@rule(np.roll)
def roll(g: Stage, a: Any, shift: Any, axis: Any = None) -> Any:
    need(is_array(a) and inference.is_numeric(a.dtype) and (axis is not None or a.ndim == 1))
    axes, shifts = axes_of(g, axis, a.ndim), integers(g, shift)
    need(len(shifts) in (1, len(axes)))
    moves: list[list[tuple[slice, slice]]] = [[(slice(None), slice(None))] for _ in range(a.ndim)]
    for d, by in zip(axes, itertools.cycle(shifts), strict=False):
        extent = a.shape[d]
        need(g.proves(extent - 1))
        by = (
            by
            if g.proves(by) and g.proves(extent - by)
            else by + extent
            if g.proves(-by) and g.proves(extent + by)
            else by % extent
        )
        if g.size(by) != 0:
            moves[d] = [(slice(by, None), slice(None, extent - by)), (slice(None, by), slice(extent - by, None))]
    result = np.empty_like(a)
    for corner in itertools.product(*moves):
        target, source = zip(*corner, strict=True)
        result[target] = a[source]
    return result


def _pad_widths(g: Stage, widths: Any, ndim: int) -> list[list[Any]]:
    rows = widths if type(widths) in (tuple, list) and type(widths[0]) in (tuple, list) else [widths]
    pairs = [integers(g, row) for row in rows]
    need(len(pairs) in (1, ndim) and len({len(pair) for pair in pairs}) == 1 and len(pairs[0]) in (1, 2))
    need(all(g.proves(width) for pair in pairs for width in pair))
    return [(pair * 2)[:2] for pair in (pairs * ndim)[:ndim]]


@rule(np.pad)
def pad(g: Stage, array: Any, pad_width: Any, mode: str = "constant", **options: Any) -> Any:
    need(is_array(array) and array.ndim and mode in ("constant", "edge", "wrap", "reflect", "symmetric"))
    need(options.keys() <= ({"constant_values"} if mode == "constant" else set()))
    value = options.get("constant_values", 0)
    need(is_scalar(value))
    widths = _pad_widths(g, pad_width, array.ndim)
    order = "F" if array.type.is_f_contiguous and not array.type.is_c_contiguous else "C"
    shape = [before + n + after for n, (before, after) in zip(array.shape, widths, strict=True)]
    result = g.emit(Fill(array.dtype, order), None, *shape)
    inner = [slice(before, before + n) for n, (before, _) in zip(array.shape, widths, strict=True)]
    result[tuple(inner)] = array
    for axis, (n, (before, after)) in enumerate(zip(array.shape, widths, strict=True)):
        slab = result[(*[slice(None)] * (axis + 1), *inner[axis + 1 :])]
        for width, border, side in ((before, slice(None, before), 0), (after, slice(before + n, None), 1)):
            if g.size(width) != 0:
                filled = slab[along(axis, inner[axis])]
                slab[along(axis, border)] = value if mode == "constant" else _border(g, filled, axis, mode, width, side)
    return result


def _border(g: Stage, a: Any, axis: int, mode: str, width: Any, side: int) -> Any:
    """What `np.pad` puts before (side 0) or after (side 1) an axis."""
    n, skip = a.shape[axis], int(mode == "reflect")
    need(g.proves(n - 1) and (mode == "edge" or g.proves(n - skip - width)))
    if mode == "edge":
        return a[along(axis, slice(n - 1, n) if side else slice(0, 1))]
    at_end = side != (mode == "wrap")
    strip = a[along(axis, slice(n - skip - width, n - skip) if at_end else slice(skip, skip + width))]
    return strip if mode == "wrap" else np.flip(strip, axis)


def _stretched(g: Stage, a: Any, spread: list[Any], shape: list[Any]) -> Any:
    """`a` broadcast to `spread`, in a new C-ordered array of `shape`."""
    result = g.emit(Fill(a.dtype), None, *shape)
    g.emit(Unflatten(), result, *spread)[...] = a
    return result


@rule(np.repeat, np.ndarray.repeat)
def repeat(g: Stage, a: Any, repeats: Any, axis: Any = None) -> Any:
    a = array(g, a).ravel() if axis is None else array(g, a)
    axis, repeats = axis_of(g, axis or 0, a.ndim), integer(g, repeats)
    need(g.proves(repeats - 1))
    before, n, after = a.shape[:axis], a.shape[axis], a.shape[axis + 1 :]
    return _stretched(g, a[along(axis + 1, None)], [*before, n, repeats, *after], [*before, n * repeats, *after])


@rule(np.tile)
def tile(g: Stage, A: Any, reps: Any) -> Any:
    reps = integers(g, reps)
    a = _at_least(g, A, len(reps))
    reps = [1] * (a.ndim - len(reps)) + reps
    need(all(g.proves(times - 1) for times in reps) and not all(g.equal(times, 1) for times in reps))
    pairs = list(zip(reps, a.shape, strict=True))
    spread = [extent for pair in pairs for extent in pair]
    return _stretched(g, a[(None, slice(None)) * a.ndim], spread, [times * n for times, n in pairs])


@rule(np.diff)
def diff(g: Stage, a: Any, n: Any = 1, axis: Any = -1) -> Any:
    need(is_array(a))
    axis, n = axis_of(g, axis, a.ndim), g.constant(integer(g, n))
    need(0 <= n <= 8)
    for _ in range(n):
        later, earlier = a[along(axis, slice(1, None))], a[along(axis, slice(None, -1))]
        a = later != earlier if a.dtype == bool else later - earlier
    return a


@rule(np.gradient)
def gradient(g: Stage, f: Any, *varargs: Any, axis: Any = None) -> Any:
    need(is_array(f) and f.ndim and f.dtype.kind in "fc")
    axes = axes_of(g, axis, f.ndim)
    need(len(varargs) in (0, 1, len(axes)) and all(map(is_scalar, varargs)))
    slopes = []
    for d, step in zip(axes, itertools.cycle(varargs or [1.0]), strict=False):
        need(g.proves(f.shape[d] - 2))
        slope = np.empty_like(f)
        slope[along(d, slice(1, -1))] = (f[along(d, slice(2, None))] - f[along(d, slice(None, -2))]) / (2.0 * step)
        slope[along(d, 0)] = (f[along(d, 1)] - f[along(d, 0)]) / step
        slope[along(d, -1)] = (f[along(d, -1)] - f[along(d, -2)]) / step
        slopes.append(slope)
    return slopes[0] if len(slopes) == 1 else tuple(slopes)
