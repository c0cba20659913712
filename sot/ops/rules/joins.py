"""Functions that lay arrays end to end, or repeat them."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from sot.ops import inference
from sot.ops.elementwise import Fill
from sot.ops.joins import Concatenate, Repeat, Roll
from sot.ops.rules.arguments import (
    WHOLE,
    along,
    array,
    axes_of,
    axis_of,
    integer,
    integers,
    is_sequence,
    natural,
    need,
    numbers,
    operand,
    promoted,
    same_shape,
)
from sot.ops.rules.segments import repeat_each
from sot.ops.rules.views import as_vector, with_rank
from sot.ops.symbolic import Stage, is_array, rule, rule_for_each
from sot.ops.views import Unflatten

_FEW_REPEATS = 4


def _pieces(g: Stage, arrays: Any) -> list[Any]:
    need(is_sequence(arrays) and arrays)
    return [array(g, piece) for piece in arrays]


@rule(np.concatenate)
def concatenate(g: Stage, arrays: Any, /, axis: Any = 0) -> Any:
    pieces = _pieces(g, arrays)
    if axis is None:
        need(all(map(is_array, arrays)))  # Here alone, a Python number is weak.
        pieces, axis = list(map(as_vector, pieces)), 0
    return g.emit(Concatenate(axis_of(g, axis, pieces[0].ndim)), *pieces)


@rule(np.stack)
def stack(g: Stage, arrays: Any, axis: Any = 0) -> Any:
    pieces = _pieces(g, arrays)
    need(all(same_shape(g, piece, pieces[0]) for piece in pieces))
    axis = axis_of(g, axis, pieces[0].ndim + 1)
    return concatenate(g, [piece[(*along(axis, None), ...)] for piece in pieces], axis)


@rule(np.vstack)
def vstack(g: Stage, tup: Any) -> Any:
    return concatenate(g, [with_rank(piece, 2) for piece in _pieces(g, tup)])


@rule(np.hstack)
def hstack(g: Stage, tup: Any) -> Any:
    pieces = [with_rank(piece, 1) for piece in _pieces(g, tup)]
    return concatenate(g, pieces, 0 if pieces[0].ndim == 1 else 1)


@rule(np.column_stack)
def column_stack(g: Stage, tup: Any) -> Any:
    return concatenate(g, [piece if piece.ndim > 1 else with_rank(piece, 2).T for piece in _pieces(g, tup)], 1)


@rule(np.dstack)
def dstack(g: Stage, tup: Any) -> Any:
    return concatenate(g, [np.atleast_3d(piece) for piece in _pieces(g, tup)], 2)


@rule(np.append)
def append(g: Stage, arr: Any, values: Any, axis: Any = None) -> Any:
    result = concatenate(g, _pieces(g, [arr, values]), axis)
    # Newer NumPy warns where a Python number would give another dtype if it were weak.
    need(result.dtype == promoted(g, [operand(g, arr), operand(g, values)]))
    return result


def join_subscript(g: Stage, joiner: Any, key: Any) -> Any:
    """`np.r_[key]` or `np.c_[key]`, for scalars and arrays."""
    items = [operand(g, item) for item in (key if type(key) is tuple else (key,))]
    need(items)
    dtype = promoted(g, items)
    pieces = [g.call(np.asarray, item, dtype) for item in items]
    with g.certainly():
        if joiner is np.r_:
            return concatenate(g, [with_rank(piece, 1) for piece in pieces])
        need(all(piece.ndim <= 2 for piece in pieces))
        return column_stack(g, pieces)


def _rotation(g: Stage, shift: Any, extent: Any) -> Any:
    """`shift % extent`, as a plain sum where it can be, so that indices stay simple."""
    need(g.proves(extent - 1))
    if g.proves(shift) and g.proves(extent - shift):
        return shift
    return shift + extent if g.proves(-shift) and g.proves(extent + shift) else shift % extent


@rule(np.roll)
def roll(g: Stage, a: Any, shift: Any, axis: Any = None) -> Any:
    a = numbers(g, a)
    need(a.ndim)
    if axis is None and a.ndim != 1:
        return roll(g, a.ravel(), shift).reshape(a.shape)
    axes, shifts = axes_of(g, axis, a.ndim), integers(g, shift)
    need(len(shifts) in (1, len(axes)))
    turns = [_rotation(g, wanted, a.shape[d]) for d, wanted in zip(axes, itertools.cycle(shifts), strict=False)]
    return g.emit(Roll(tuple(axes)), a, *turns)


@rule_for_each({np.fft.fftshift: 1, np.fft.ifftshift: -1})
def centre_spectrum(direction: int, g: Stage, x: Any, axes: Any = None) -> Any:
    need(is_array(x) and x.ndim)
    axes = axes_of(g, axes, x.ndim)
    return roll(g, x, [direction * (x.shape[d] // 2) for d in axes], axes)


def _stretched(g: Stage, a: Any, spread: list[Any], shape: list[Any]) -> Any:
    """`a` broadcast to `spread`, in a new C-ordered array of `shape`."""
    result = g.emit(Fill(a.dtype), None, *shape)
    g.emit(Unflatten(), result, *spread)[...] = a
    return result


@rule(np.repeat, np.ndarray.repeat)
def repeat(g: Stage, a: Any, repeats: Any, axis: Any = None) -> Any:
    a, axis = (as_vector(array(g, a)), 0) if axis is None else (array(g, a), axis)
    axis = axis_of(g, axis, a.ndim)
    is_list = is_sequence(repeats) and not g.rehearses  # A call's result would have a known size.
    if (is_list or (is_array(repeats) and repeats.ndim)) and not axis:
        return repeat_each(g, a, array(g, repeats))
    repeats = integer(g, repeats)
    repeats = natural(g, repeats, np.repeat, a, repeats, axis)
    if type(repeats) is int and 0 < repeats <= _FEW_REPEATS and inference.is_numeric(a.dtype):
        return g.emit(Repeat(repeats, axis), a)
    before, n, after = a.shape[:axis], a.shape[axis], a.shape[axis + 1 :]
    return _stretched(g, a[along(axis + 1, None)], [*before, n, repeats, *after], [*before, n * repeats, *after])


@rule(np.tile)
def tile(g: Stage, A: Any, reps: Any) -> Any:
    reps = integers(g, reps)
    a = with_rank(array(g, A), len(reps))
    reps = [1] * (a.ndim - len(reps)) + reps
    for times in reps:
        g.ensure(times)
    reps = [g.call(max, times, 0) for times in reps]
    need(a.ndim == 1 or any(g.proves(times - 2) for times in reps))  # A plain copy keeps the layout.
    need(all(g.proves(extent - 1) for extent in a.shape))  # An empty array comes back as a view.
    pairs = list(zip(reps, a.shape, strict=True))
    spread = [extent for pair in pairs for extent in pair]
    return _stretched(g, a[(None, WHOLE) * a.ndim], spread, [times * n for times, n in pairs])
