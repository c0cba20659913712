"""Subscripts of every kind, and the functions that read or write by index."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from sot.graph.types import PYTHON_NUMBERS
from sot.ops import inference
from sot.ops.elementwise import Assign, AssignWhere, Iota
from sot.ops.records import Field, Record
from sot.ops.rules import counting, creation, joins
from sot.ops.rules.arguments import (
    WHOLE,
    along,
    array,
    axis_of,
    class_of,
    integer,
    is_sequence,
    laid_along,
    need,
    operand,
)
from sot.ops.rules.conversions import own_dtype
from sot.ops.rules.views import as_vector, with_rank
from sot.ops.selection import Compress, Expand, Gather, Scatter
from sot.ops.symbolic import Stage, Symbolic, is_array, is_scalar, rule
from sot.ops.views import Diagonal, Load, Store, Subscript

# The objects that build an array from their subscript, by class.
MAKERS = {
    type(np.mgrid): creation.grid_of_slices,
    type(np.ogrid): creation.grid_of_slices,
    type(np.r_): joins.join_subscript,
    type(np.c_): joins.join_subscript,
}
_WRAPPING = (np.add, np.subtract, np.multiply, np.bitwise_and, np.bitwise_or, np.bitwise_xor)


def _entry(g: Stage, entry: Any) -> Any:
    if entry is None or entry is ... or type(entry) is slice:
        return entry
    if is_sequence(entry) or type(entry) is range or is_array(entry):
        entry = array(g, entry)
        need(entry.ndim)
        return entry
    return integer(g, entry)


def _is_mask(entry: Any) -> bool:
    return is_array(entry) and entry.dtype == bool


def _axes_taken(entry: Any) -> int:
    return 0 if entry is None or entry is ... else entry.ndim if _is_mask(entry) else 1


def _is_whole(entry: Any) -> bool:
    return type(entry) is slice and entry.start is None and entry.stop is None and entry.step is None


def _has_records(a: Any) -> bool:
    return not inference.is_numeric(a.dtype)


class _Key:
    """A subscript, with an entry for every axis."""

    def __init__(self, g: Stage, a: Any, key: Any) -> None:
        need(is_array(a))
        entries = [_entry(g, entry) for entry in (key if type(key) is tuple else (key,))]
        ellipses = [at for at, entry in enumerate(entries) if entry is ...]
        missing = a.ndim - sum(map(_axes_taken, entries))
        need(len(ellipses) <= 1 and missing >= 0)
        at = ellipses[0] if ellipses else len(entries)
        self.is_split_by_ellipsis = bool(ellipses) and not missing and 0 < at < len(entries) - 1
        entries[at : at + 1] = [WHOLE] * missing
        self.entries = entries
        self.is_basic = not any(map(is_array, entries))
        self.is_element = not ellipses and all(map(is_scalar, entries))
        # The mask, if the subscript is no more than one on the leading axes.
        self.mask = entries[0] if entries and _is_mask(entries[0]) and all(map(_is_whole, entries[1:])) else None


def _view(g: Stage, a: Any, entries: list[Any]) -> Any:
    pattern: list[Any] = []
    operands = []
    for entry in entries:
        if type(entry) is slice:
            operands += [None if bound is None else integer(g, bound) for bound in (entry.start, entry.stop)]
            step = 1 if entry.step is None else g.constant_if_known(integer(g, entry.step))
            need(step != 0 if type(step) is int else g.proves(step - 1))
            pattern.append(step if type(step) is int else "s")
            operands += [] if type(step) is int else [step]
        elif entry is None:
            pattern.append(None)
        else:
            pattern.append("i")
            operands.append(entry)
    return g.emit(Subscript(tuple(pattern)), a, *operands)


def _without_masks(g: Stage, a: Any, entries: list[Any]) -> list[Any]:
    """Each mask as the coordinates of its true elements."""
    result: list[Any] = []
    for entry in entries:
        if _is_mask(entry):
            extents = a.shape[sum(map(_axes_taken, result)) :]
            need(all(map(g.equal, entry.shape, extents)))
        result += counting.coordinates(g, entry) if _is_mask(entry) else [entry]
    return result


class _Selection:
    """An advanced subscript, brought to the form `source[i, j, ...]`.

    The `rank` axes of the broadcast indices then come first, where NumPy has them at `place`.
    """

    def __init__(self, g: Stage, a: Any, key: _Key) -> None:
        entries = _without_masks(g, a, key.entries)
        advanced = [at for at, entry in enumerate(entries) if is_array(entry) or is_scalar(entry)]
        leading = list(range(len(advanced)))
        adjacent = advanced[-1] - advanced[0] == len(advanced) - 1
        need(not key.is_split_by_ellipsis)  # Even an empty one separates indices.
        self.indices = [entries[at] for at in advanced]
        self.rank = max(index.ndim for index in self.indices if is_array(index))
        self.place = advanced[0] if adjacent else 0
        axes = [sum(map(_axes_taken, entries[:at])) for at in advanced]
        self.axes = () if axes == leading else tuple(axes)
        basic = [WHOLE if at in advanced else entry for at, entry in enumerate(entries)]
        self.source = a if all(map(_is_whole, basic)) else _view(g, a, basic)
        if advanced != leading:
            self.source = np.moveaxis(self.source, advanced, leading)

    def _axes_of_indices(self) -> tuple[list[int], list[int]]:
        return list(range(self.rank)), list(range(self.place, self.place + self.rank))

    def read(self, g: Stage) -> Any:
        picked = g.emit(Gather(_has_records(self.source), axes=self.axes), self.source, *self.indices)
        return np.moveaxis(picked, *self._axes_of_indices()) if self.place else picked

    def write(self, g: Stage, value: Any, ufunc: np.ufunc | None = None) -> None:
        scatter = Scatter(ufunc, axes=self.axes)
        if not self.place or not is_array(value):
            g.emit(scatter, self.source, value, *self.indices)
            return
        ours, theirs = self._axes_of_indices()
        ndim = self.rank + self.source.ndim - len(self.indices)
        need(value.ndim <= ndim)
        with g.certainly():
            g.emit(scatter, self.source, np.moveaxis(with_rank(value, ndim), theirs, ours), *self.indices)


def _record(g: Stage, a: Any, indices: list[Any]) -> Any:
    need(indices and a.dtype.type is np.void)
    g.emit(Field(a.dtype.names[0]), a)[tuple(indices)]  # It fails as the record would, and a kernel can check it.
    return g.emit(Record(), a, *indices)


def is_record(item: Any) -> bool:
    return isinstance(item, Symbolic) and isinstance(item.value.op, Record)


def _in_field(g: Stage, record: Any, key: Any) -> tuple[Any, tuple[Any, ...]]:
    """A record's field, as the whole array's field and a subscript."""
    records, *indices = map(g.wrap, record.value.node.operands)
    names = records.dtype.names
    need(type(key) is str or (type(key) is int and -len(names) <= key < len(names)))
    return g.emit(Field(key if type(key) is str else names[key]), records), tuple(indices)


@rule(operator.getitem)
def getitem(g: Stage, a: Any, subscript: Any, /) -> Any:
    if type(a) in MAKERS:
        return MAKERS[type(a)](g, a, subscript)
    if is_record(a):
        a, subscript = _in_field(g, a, subscript)
    elif type(subscript) is str:
        return g.emit(Field(subscript), a)
    key = _Key(g, a, subscript)
    if key.is_element and a.dtype.names:
        return _record(g, a, key.entries)
    if key.is_basic:
        return g.emit(Load(), a, *key.entries) if key.is_element else _view(g, a, key.entries)
    if key.mask:
        return g.emit(Compress(_has_records(a)), a, key.mask, counting.count_true(g, key.mask))
    return _Selection(g, a, key).read(g)


@rule(operator.setitem)
def setitem(g: Stage, a: Any, subscript: Any, value: Any, /) -> None:
    if is_record(a):
        a, subscript = _in_field(g, a, subscript)
    elif type(subscript) is str:
        a, subscript = g.emit(Field(subscript), a), ...
    key = _Key(g, a, subscript)
    need(inference.is_numeric(a.dtype))
    is_nested = is_sequence(value)
    value = g.call(np.array, value, a.dtype) if is_nested else operand(g, value)
    if key.is_element:
        g.emit(Store(), a, value[()] if is_array(value) and not value.ndim else value, *key.entries)
    elif key.is_basic:
        target = _view(g, a, key.entries)
        need(not is_nested or value.ndim <= target.ndim)  # Only an array may have extra leading axes.
        g.emit(Assign(), target, value)
    elif key.mask:
        g.emit(Expand(), a, value, key.mask, counting.count_true(g, key.mask))
    else:
        _Selection(g, a, key).write(g, value)


def at(ufunc: np.ufunc, g: Stage, a: Any, indices: Any, b: Any, /) -> None:
    key = _Key(g, a, indices)
    need(not key.is_basic and ufunc.nin == 2 and ufunc.nout == 1 and ufunc is not np.power)
    _Selection(g, a, key).write(g, _narrowed(g, ufunc, a.dtype, operand(g, b)), ufunc)


def _narrowed(g: Stage, ufunc: np.ufunc, dtype: np.dtype, b: Any) -> Any:
    """`ufunc.at` computes in the wider dtype and casts back. Gives `b` in `dtype`, where that comes to the same."""
    wide = np.promote_types(dtype, own_dtype(g, [b])) if inference.is_numeric(dtype) else dtype
    if wide != dtype and ufunc in _WRAPPING and dtype.kind in "iu" and wide.kind in "iu":
        return array(g, b).astype(dtype)
    is_exact = dtype == np.float32 and type(b) in (int, float) and abs(b) < 2**24 and float(np.float32(b)) == b
    return np.float32(b) if is_exact and ufunc in _WRAPPING else b


@rule(np.ndarray.fill)
def fill(g: Stage, a: Any, value: Any, /) -> None:
    need(is_scalar(value))
    g.emit(Assign(), a, value)


@rule(np.fill_diagonal)
def fill_diagonal(g: Stage, a: Any, val: Any) -> None:
    need(is_scalar(val) and is_array(a))
    val = val if class_of(g, val) in PYTHON_NUMBERS else array(g, val)  # A NumPy scalar is cast, never refused.
    g.emit(Assign(), g.emit(Diagonal(read_only=False), a), val)


@rule(np.copyto)
def copyto(g: Stage, dst: Any, src: Any, *, where: Any = True) -> None:
    need(is_array(dst) and is_array(src) and np.can_cast(src.dtype, dst.dtype, "same_kind"))
    if where is True:
        g.emit(Assign(), dst, src)
        return
    need(is_array(where) and where.ndim <= dst.ndim and np.can_cast(src.dtype, dst.dtype))
    g.emit(AssignWhere(), dst, src.astype(dst.dtype, copy=False), where)


@rule(np.take, np.ndarray.take)
def take(g: Stage, a: Any, indices: Any, axis: Any = None, *, mode: Any = "raise") -> Any:
    a, axis = (as_vector(array(g, a)), 0) if axis is None else (array(g, a), axis)
    indices, axis = array(g, indices), axis_of(g, axis, a.ndim)
    need(indices.dtype.kind in "iu" and np.can_cast(indices.dtype, np.intp))
    need(all(g.proves(extent - 1) for extent in a.shape))  # From an empty array, `take` has rules of its own.
    need(mode in ("raise", "wrap", "clip"))
    if mode != "raise":
        indices, n = indices.astype(np.intp, copy=False), a.shape[axis]
        indices = array(g, indices % n if mode == "wrap" else np.clip(indices, 0, n - 1))
    if not indices.ndim:  # Then the subscript gives a scalar or a view.
        picked = a[along(axis, indices[()])]
        return picked.copy() if is_array(picked) else picked
    picked = a[along(axis, indices)]
    return picked if not axis and picked.type.is_c_contiguous else picked.copy()


def _along_axis(g: Stage, arr: Any, indices: Any, axis: Any) -> tuple[Any, ...]:
    need(is_array(arr) and is_array(indices) and arr.ndim == indices.ndim and indices.dtype.kind in "iu")
    axis = axis_of(g, axis, arr.ndim)
    grids = [laid_along(g.emit(Iota(), n), d, arr.ndim)[(None,) * d] for d, n in enumerate(arr.shape)]
    return (*grids[:axis], indices, *grids[axis + 1 :])


@rule(np.take_along_axis)
def take_along_axis(g: Stage, arr: Any, indices: Any, axis: Any) -> Any:
    return getitem(g, arr, _along_axis(g, arr, indices, axis))


@rule(np.put_along_axis)
def put_along_axis(g: Stage, arr: Any, indices: Any, values: Any, axis: Any) -> None:
    setitem(g, arr, _along_axis(g, arr, indices, axis), values)
