"""Functions that look at the same elements in another arrangement."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from sot.graph.ir import Unsupported
from sot.ops.rules.arguments import (
    WHOLE,
    along,
    array,
    axes_of,
    axis_of,
    fixed_integer,
    integers,
    is_sequence,
    need,
)
from sot.ops.symbolic import Stage, is_array, rule, rule_for_each
from sot.ops.views import Broadcast, Diagonal, Reshape, Transpose, Unflatten, Windows

_MOST_SECTIONS = 64


@rule(np.transpose)
def transpose(g: Stage, a: Any, axes: Any = None) -> Any:
    need(is_array(a) or is_sequence(a))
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
def matrix_transpose(g: Stage, x: Any, /) -> Any:
    return swapaxes(g, x, -1, -2)


@rule(np.moveaxis)
def moveaxis(g: Stage, a: Any, source: Any, destination: Any) -> Any:
    need(is_array(a) and source is not None and destination is not None)
    sources, places = axes_of(g, source, a.ndim), axes_of(g, destination, a.ndim)
    need(len(sources) == len(places))
    others = (axis for axis in range(a.ndim) if axis not in sources)
    return transpose(g, a, [sources[places.index(d)] if d in places else next(others) for d in range(a.ndim)])


def _is_fortran(a: Any, order: Any) -> bool:
    """Whether an `order` letter asks for the first axis to change fastest."""
    need(order in ("C", "F") or (order in ("A", "K") and a.type.is_c_contiguous))
    return order == "F"


@rule(np.reshape)
def reshape(g: Stage, a: Any, /, shape: Any, order: Any = "C") -> Any:
    need(is_array(a) and order != "K")
    extents = integers(g, shape)
    if _is_fortran(a, order):
        with g.certainly():
            return reshape(g, a.T, extents[::-1]).T
    try:
        return g.emit(Unflatten(), a, *extents)
    except Unsupported:
        return g.emit(Reshape(), a, *extents)


@rule(np.ndarray.reshape)
def reshape_method(g: Stage, a: Any, *shape: Any, order: Any = "C") -> Any:
    need(shape)
    return reshape(g, a, shape[0] if len(shape) == 1 else shape, order)


@rule(np.ravel, np.ndarray.ravel)
def ravel(g: Stage, a: Any, order: Any = "C") -> Any:
    a = array(g, a)
    return g.emit(Reshape(ravel=True), a.T if _is_fortran(a, order) else a, -1)


def as_vector(a: Any) -> Any:
    """The elements in C order, for reading. A vector stays as it is, so that what made it can fuse."""
    return a if a.ndim == 1 else a.ravel()


@rule(np.expand_dims)
def expand_dims(g: Stage, a: Any, axis: Any) -> Any:
    a = array(g, a)
    ndim = a.ndim + len(integers(g, axis))
    added = axes_of(g, axis, ndim)
    return a[(*(None if d in added else WHOLE for d in range(ndim)), ...)]


@rule(np.squeeze, np.ndarray.squeeze)
def squeeze(g: Stage, a: Any, axis: Any = None) -> Any:
    need(is_array(a) and type(axis) is not list)
    asked = axes_of(g, axis, a.ndim)
    dropped = [d for d in asked if g.equal(a.shape[d], 1)]
    need(axis is None or len(dropped) == len(asked))
    return a[(*(0 if d in dropped else WHOLE for d in range(a.ndim)), ...)] if dropped else a


def with_rank(a: Any, ndim: int) -> Any:
    """An array with at least `ndim` axes, of which any new ones come first."""
    return a if a.ndim >= ndim else a[(*[None] * (ndim - a.ndim), ...)]


@rule_for_each({np.atleast_1d: 1, np.atleast_2d: 2})
def at_least(ndim: int, g: Stage, a: Any, /) -> Any:
    return with_rank(array(g, a), ndim)


@rule(np.atleast_3d)
def at_least_3d(g: Stage, a: Any, /) -> Any:
    a = at_least(2, g, a)
    return a if a.ndim > 2 else a[..., None]


@rule(np.flip)
def flip(g: Stage, m: Any, axis: Any = None) -> Any:
    m = array(g, m)
    axes = axes_of(g, axis, m.ndim)
    return m[tuple(slice(None, None, -1 if d in axes else None) for d in range(m.ndim))]


@rule_for_each({np.flipud: 0, np.fliplr: 1})
def flip_one(axis: int, g: Stage, m: Any) -> Any:
    return flip(g, m, axis)


@rule(np.rot90)
def rot90(g: Stage, m: Any, k: Any = 1, axes: Any = (0, 1)) -> Any:
    need(is_array(m) and is_sequence(axes) and len(axes) == 2)
    (first, second), turns = axes_of(g, axes, m.ndim), fixed_integer(g, k) % 4
    flipped = flip(g, m, [(), (second,), (first, second), (first,)][turns])
    return swapaxes(g, flipped, first, second) if turns % 2 else flipped


@rule(np.broadcast_to)
def broadcast_to(g: Stage, a: Any, /, shape: Any) -> Any:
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
    offset = fixed_integer(g, offset)
    return g.emit(Diagonal(), a[max(-offset, 0) :, max(offset, 0) :] if offset else a)


@rule(np.array_split)
def array_split(g: Stage, ary: Any, indices_or_sections: Any, axis: Any = 0) -> Any:
    need(is_array(ary))
    axis = axis_of(g, axis, ary.ndim)
    if is_sequence(indices_or_sections):
        cuts = [0, *integers(g, indices_or_sections), None]
    else:
        sections = fixed_integer(g, indices_or_sections)
        need(0 < sections <= _MOST_SECTIONS)
        length, longer = ary.shape[axis] // sections, ary.shape[axis] % sections
        longer = 0 if g.equal(longer, 0) else longer
        cuts = [length * part + g.call(min, part, longer) for part in range(sections + 1)]
    return [ary[along(axis, slice(start, stop))] for start, stop in itertools.pairwise(cuts)]


@rule(np.split)
def split(g: Stage, ary: Any, indices_or_sections: Any, axis: Any = 0) -> Any:
    parts = array_split(g, ary, indices_or_sections, axis)
    need(is_sequence(indices_or_sections) or g.equal(ary.shape[axis_of(g, axis, ary.ndim)] % len(parts), 0))
    return parts


@rule(np.hsplit)
def hsplit(g: Stage, ary: Any, indices_or_sections: Any) -> Any:
    need(is_array(ary))
    return split(g, ary, indices_or_sections, int(ary.ndim > 1))


@rule_for_each({np.vsplit: (0, 2), np.dsplit: (2, 3)})
def split_axis(axis_and_rank: tuple[int, int], g: Stage, ary: Any, indices_or_sections: Any) -> Any:
    axis, least_rank = axis_and_rank
    need(is_array(ary) and ary.ndim >= least_rank)
    return split(g, ary, indices_or_sections, axis)


@rule(np.unstack)
def unstack(g: Stage, x: Any, /, *, axis: Any = 0) -> Any:
    need(is_array(x))
    axis = axis_of(g, axis, x.ndim)
    extent = g.constant(x.shape[axis])
    need(extent <= _MOST_SECTIONS)
    return tuple(x[along(axis, at)] for at in range(extent))
