"""Subscripts of every kind, and the functions that select or count by index."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from sot.graph.ir import Effect
from sot.graph.types import Array, Scalar
from sot.ops import inference
from sot.ops.calls import Call
from sot.ops.elementwise import Assign, Copy, Iota
from sot.ops.rules.arguments import along, array, axis_of, integer, need, operand
from sot.ops.selection import Compress, CountTrue, Expand, Gather, Scatter
from sot.ops.symbolic import Stage, is_array, rule
from sot.ops.views import Load, Store, Subscript

_WHOLE = slice(None)


def _entries(g: Stage, a: Any, key: Any) -> tuple[list[Any], bool]:
    """The entries of a subscript, with the ellipsis written out; and whether there was one."""
    need(is_array(a))
    entries = [_entry(g, entry) for entry in (key if type(key) is tuple else (key,))]
    ellipses = [at for at, entry in enumerate(entries) if entry is ...]
    missing = a.ndim - sum(map(_axes_taken, entries))
    need(len(ellipses) <= 1 and missing >= 0)
    at = ellipses[0] if ellipses else len(entries)
    entries[at : at + 1] = [_WHOLE] * missing
    return entries, bool(ellipses)


def _entry(g: Stage, entry: Any) -> Any:
    if entry is None or entry is ... or type(entry) is slice:
        return entry
    if type(entry) in (list, tuple, range) or is_array(entry):
        entry = array(g, list(entry) if type(entry) is range else entry)
        need(entry.ndim)
        return entry
    return integer(g, entry)


def _is_mask(entry: Any) -> bool:
    return is_array(entry) and entry.dtype == bool


def _axes_taken(entry: Any) -> int:
    return 0 if entry is None or entry is ... else entry.ndim if _is_mask(entry) else 1


def _is_integer(entry: Any) -> bool:
    return entry is not None and type(entry) is not slice and not is_array(entry)


def _is_whole(entry: Any) -> bool:
    return type(entry) is slice and entry.start is None and entry.stop is None and entry.step is None


def _view(g: Stage, a: Any, entries: list[Any]) -> Any:
    pattern: list[Any] = []
    operands = []
    for entry in entries:
        if type(entry) is slice:
            pattern.append(1 if entry.step is None else g.constant(integer(g, entry.step)))
            need(pattern[-1] != 0)
            operands += [None if bound is None else integer(g, bound) for bound in (entry.start, entry.stop)]
        elif entry is None:
            pattern.append(None)
        else:
            pattern.append("i")
            operands.append(entry)
    return g.emit(Subscript(tuple(pattern)), a, *operands)


def count_true(g: Stage, mask: Any) -> Any:
    """Selections by one mask share their extent for as long as nothing is written, so that they fuse."""
    for node in reversed(g.builder.block.nodes):
        if isinstance(node.op, CountTrue) and node.operands[0] is mask.value:
            return g.wrap(node.result)
        if Effect.WRITES in node.all_effects():
            break
    return g.emit(CountTrue(), mask)


class _Selection:
    """An advanced subscript, brought to the form `source[i, j, ...]` or `source[mask]`."""

    def __init__(self, g: Stage, a: Any, entries: list[Any], has_ellipsis: bool) -> None:
        masks = [entry for entry in entries if _is_mask(entry)]
        self.mask = None
        if masks and masks[0] is entries[0] and all(map(_is_whole, entries[1:])):
            self.source, self.mask, self.place = a, masks[0], 0
            return
        need(not masks)
        advanced = [at for at, entry in enumerate(entries) if is_array(entry) or _is_integer(entry)]
        adjacent = advanced[-1] - advanced[0] == len(advanced) - 1
        need(not (has_ellipsis and adjacent and len(advanced) > 1))  # Even an empty ellipsis separates them.
        self.indices = [entries[at] for at in advanced]
        self.place = advanced[0] if adjacent else 0
        basic = [_WHOLE if at in advanced else entry for at, entry in enumerate(entries)]
        self.source = a if all(map(_is_whole, basic)) else _view(g, a, basic)
        if advanced != list(range(len(advanced))):
            self.source = np.moveaxis(self.source, advanced, list(range(len(advanced))))
        self.rank = max(index.ndim for index in self.indices if is_array(index))


def _field(g: Stage, a: Any, name: str) -> Any:
    """A field of a structured array, which is a view."""
    need(is_array(a) and name in (a.dtype.names or ()) and a.dtype[name].base.kind not in "SUV")
    field, source = a.dtype[name], a.type
    inner = Array.dense(field.base, field.shape)
    step, rest = divmod(source.dtype.itemsize, field.base.itemsize)
    strides = [None if stride is None or rest else stride * step for stride in source.strides]
    order = (*source.order, *range(source.ndim, source.ndim + inner.ndim))
    view = Array(inner.dtype, (*source.shape, *inner.shape), order, (*strides, *inner.strides))
    return g.emit(Call(operator.getitem, (), Effect.NONE, view), a, name)


@rule(operator.getitem)
def getitem(g: Stage, a: Any, key: Any) -> Any:
    if type(key) is str:
        return _field(g, a, key)
    entries, has_ellipsis = _entries(g, a, key)
    if not any(map(is_array, entries)):
        is_element = not has_ellipsis and all(map(_is_integer, entries))
        return g.emit(Load(), a, *entries) if is_element else _view(g, a, entries)
    selection = _Selection(g, a, entries, has_ellipsis)
    if selection.mask:
        return g.emit(Compress(), a, selection.mask, count_true(g, selection.mask))
    picked = g.emit(Gather(), selection.source, *selection.indices)
    if not selection.place:
        return picked
    return np.moveaxis(picked, list(range(selection.rank)), [selection.place + d for d in range(selection.rank)])


@rule(operator.setitem)
def setitem(g: Stage, a: Any, key: Any, value: Any) -> None:
    if type(key) is str:
        a, key = _field(g, a, key), ...
    entries, has_ellipsis = _entries(g, a, key)
    need(inference.is_numeric(a.dtype))
    if type(value) in (tuple, list):
        value = g.call(np.array, value, a.dtype)
    value = operand(g, value)
    if not any(map(is_array, entries)):
        if not has_ellipsis and all(map(_is_integer, entries)):
            g.emit(Store(), a, value[()] if is_array(value) and not value.ndim else value, *entries)
        else:
            g.emit(Assign(), _view(g, a, entries), value)
        return
    selection = _Selection(g, a, entries, has_ellipsis)
    if selection.mask:
        g.emit(Expand(), a, value, selection.mask, count_true(g, selection.mask))
        return
    if selection.place and is_array(value) and value.ndim:
        ndim = selection.rank + selection.source.ndim - len(selection.indices)
        need(value.ndim <= ndim)
        value = value[(*[None] * (ndim - value.ndim), ...)]
        value = np.moveaxis(value, [selection.place + d for d in range(selection.rank)], list(range(selection.rank)))
    g.emit(Scatter(), selection.source, value, *selection.indices)


def at(g: Stage, ufunc: np.ufunc, a: Any, indices: Any, b: Any) -> None:
    entries, has_ellipsis = _entries(g, a, indices)
    need(any(map(is_array, entries)) and ufunc.nin == 2 and ufunc.nout == 1 and ufunc is not np.power)
    selection = _Selection(g, a, entries, has_ellipsis)
    need(not selection.mask and not selection.place)
    g.emit(Scatter(ufunc), selection.source, operand(g, b), *selection.indices)


@rule(np.ndarray.fill)
def fill(g: Stage, a: Any, value: Any) -> None:
    need(isinstance(g.value(value).type, Scalar))
    g.emit(Assign(), a, value)


@rule(np.copyto)
def copyto(g: Stage, dst: Any, src: Any) -> None:
    need(is_array(dst) and is_array(src) and np.can_cast(src.dtype, dst.dtype, "same_kind"))
    g.emit(Assign(), dst, src)


@rule(np.take, np.ndarray.take)
def take(g: Stage, a: Any, indices: Any, axis: Any = None) -> Any:
    a, indices = array(g, a), array(g, indices)
    need(indices.dtype.kind == "i" and indices.ndim and (axis is not None or a.ndim == 1))
    return g.emit(Copy(a.dtype, "C"), a[along(axis_of(g, axis or 0, a.ndim), indices)])


@rule(np.take_along_axis)
def take_along_axis(g: Stage, arr: Any, indices: Any, axis: Any) -> Any:
    need(is_array(arr) and is_array(indices) and arr.ndim == indices.ndim and indices.dtype.kind == "i")
    axis = axis_of(g, axis, arr.ndim)
    grids = [g.emit(Iota(), n)[(slice(None), *[None] * (arr.ndim - 1 - d))] for d, n in enumerate(arr.shape)]
    return arr[(*grids[:axis], indices, *grids[axis + 1 :])]


@rule(np.flatnonzero)
def flatnonzero(g: Stage, a: Any) -> Any:
    need(is_array(a) and a.ndim)
    mask = a if a.dtype == bool else a != 0
    return g.emit(Iota(), a.size).reshape(a.shape)[mask]


@rule(np.nonzero, np.ndarray.nonzero)
def nonzero(g: Stage, a: Any) -> Any:
    flat = flatnonzero(g, a)
    if a.ndim == 1:
        return (flat,)
    coordinates = []
    for extent in reversed(a.shape[1:]):
        quotient = flat // extent
        coordinates.append(flat - quotient * extent)
        flat = quotient
    return flat, *reversed(coordinates)
