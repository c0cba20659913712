"""Tuples, lists, ranges and slices."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from sot.frontend import heap, intrinsics
from sot.frontend.heap import ABSENT
from sot.frontend.loader import constant
from sot.frontend.polyfills import containers
from sot.frontend.protocols.registry import bound_to, fold, fold_values, is_value, known_items, models, throw
from sot.frontend.trace import Trace
from sot.frontend.variables import (
    NONE,
    Const,
    GraphVariable,
    GridVariable,
    ListVariable,
    OpenList,
    RangeVariable,
    SliceVariable,
    TupleVariable,
    Variable,
)
from sot.graph import sizes
from sot.graph.ir import Constant, Effect
from sot.graph.types import OBJECT, Scalar
from sot.ops.spelling import COMPARISONS

_MOST_REPEATED = 1024

models(intrinsics.build_tuple)(lambda t, *items: TupleVariable(items))
models(intrinsics.build_list)(lambda t, *items: heap.new_list(t, items))
models(slice)(
    lambda t, *bounds: (
        SliceVariable([NONE, *bounds, NONE] if len(bounds) == 1 else [*bounds, NONE][:3])
        if 0 < len(bounds) < 4
        else None
    )
)


def as_index(t: Trace, variable: Variable) -> Variable | None:
    """`operator.index` of a scalar, or None if it is not certain to be an integer."""
    value = t.scalar(variable)
    if value is None or not all(issubclass(cls, int | np.integer) for cls in value.type.classes):  # type: ignore[union-attr]
        return None
    return t.look(variable) if t.look(variable).cls is int else t.compute(int, variable)


@models(tuple)
def _tuple(t: Trace, items: Variable = TupleVariable(())) -> Any:  # noqa: B008
    if t.look(items).cls is tuple:
        return items
    if (found := known_items(t, items)) is not None:
        return TupleVariable(found)
    if isinstance(items := t.look(items), ListVariable):
        return GraphVariable(heap.emit(t, tuple, items))
    return t.call(containers.tuple_from, items)


@models(list)
def _list(t: Trace, items: Variable = TupleVariable(())) -> Any:  # noqa: B008
    if (found := known_items(t, items)) is not None:
        return heap.new_list(t, found)
    return (
        _open_slice(t, t.look(items), constant(slice(None)))
        if t.look(items).cls is list
        else t.call(containers.list_from, items)
    )


@models(range)
def _range(t: Trace, *bounds: Variable) -> Any:
    indices = [as_index(t, bound) for bound in bounds]
    if not 0 < len(bounds) < 4 or None in indices:
        return None
    start, stop, step = (Const(0), *indices, Const(1)) if len(bounds) == 1 else (*indices, Const(1))[:3]
    step = t.wrap(t.fix(t.scalar(step)))  # type: ignore[arg-type]
    if isinstance(step, Const) and step.value:
        return _make_range(t, start, stop, step, Const(step.value > 0))  # type: ignore[arg-type]
    return t.call(containers.range_with_step, start, stop, step)


@models(containers.make_range)
def _make_range(t: Trace, start: Variable, stop: Variable, step: Variable, ascending: Variable) -> Variable:
    low, high = (start, stop) if t.constant(ascending) else (stop, start)
    stride = step if t.constant(ascending) else t.compute(operator.neg, step)
    length = high if isinstance(low := t.look(low), Const) and low.value == 0 else t.compute(operator.sub, high, low)
    if not (isinstance(stride := t.look(stride), Const) and stride.value == 1):
        length = t.compute(
            operator.floordiv, t.compute(operator.add, length, t.compute(operator.sub, stride, 1)), stride
        )
    return RangeVariable([start, stop, step, length])


def range_item(t: Trace, numbers: Any, position: Variable) -> Variable:
    start, _, step, _ = map(t.look, numbers.fields)
    offset = position if isinstance(step, Const) and step.value == 1 else t.compute(operator.mul, position, step)
    return offset if isinstance(start, Const) and start.value == 0 else t.compute(operator.add, start, offset)


@models(len)
def length_of(t: Trace, items: Variable) -> Variable | None:
    match items := t.look(items):
        case TupleVariable():
            return Const(len(items.fields))
        case ListVariable():
            contents = heap.list_contents(t, items)
            return contents["length"] if isinstance(contents, OpenList) else Const(len(contents))
        case RangeVariable():
            return t.compute(max, items.fields[3], 0)
    return fold_values(t, len, items)


def _is_open(t: Trace, items: Variable) -> bool:
    return isinstance(items, ListVariable) and isinstance(heap.list_contents(t, items), OpenList)


def _open_slice(t: Trace, items: Any, key: Variable) -> Variable:
    """A copy of part of a list whose items are not tracked."""
    real = heap.emit(t, operator.getitem, items, key)
    length = heap.emit(t, len, real, returns=Scalar((int,), sizes.new_extent()))
    copy = t.state.new(
        ListVariable(), OpenList(length=GraphVariable(length), item=heap.list_contents(t, items)["item"])
    )  # type: ignore[call-overload]
    t.state.handles[copy] = real
    return copy


def _static_index(t: Trace, key: Variable) -> Any:
    """An index or a slice as a constant; or None, if it is an integer that is not known."""
    if (index := as_index(t, key)) is None:
        return t.constant(key)
    fixed = t.fix(t.scalar(index))  # type: ignore[arg-type]
    return fixed.value if isinstance(fixed, Constant) else None


def _is_subscript(t: Trace, key: Variable) -> bool:
    return isinstance(t.look(key), SliceVariable) or (t.scalar(key) is not None and as_index(t, key) is not None)


@models(operator.getitem)
def getitem(t: Trace, items: Variable, key: Variable) -> Any:
    items, key = t.look(items), t.look(key)
    if isinstance(items, Const) and items.value is np.s_:
        return key
    if not isinstance(items, TupleVariable | ListVariable | RangeVariable) or not _is_subscript(t, key):
        return None
    if isinstance(items, RangeVariable):
        return fold_values(t, operator.getitem, items, key) or (
            None if isinstance(key, SliceVariable) else t.call(containers.range_item, items, as_index(t, key))
        )
    if _is_open(t, items):
        if isinstance(key, SliceVariable):
            return _open_slice(t, items, key)
        item = heap.list_contents(t, items)["item"]  # type: ignore[arg-type,call-overload]
        type_ = OBJECT if item is ABSENT or not item.value.type.classes else Scalar.of(*item.value.type.classes)
        return GraphVariable(
            heap.emit(
                t, operator.getitem, items, as_index(t, key), returns=type_, effects=Effect.PYTHON | Effect.RAISES
            )
        )
    found = known_items(t, items) or []
    if (index := _static_index(t, key)) is None:
        return _lookup(t, items, found, as_index(t, key))  # type: ignore[arg-type]
    try:
        picked = (found if isinstance(items, ListVariable) else tuple(found))[index]
    except (IndexError, TypeError, ValueError) as error:
        raise throw(t, type(error), *error.args) from None
    if not isinstance(index, slice):
        return picked
    return heap.new_list(t, picked) if isinstance(items, ListVariable) else TupleVariable(picked)


def _lookup(t: Trace, items: Variable, found: list[Variable], index: Variable) -> Any:
    """An item at a position that is known only at run time."""
    classes = {t.look(item).cls for item in found}
    if not all(map(t.scalar, found)) and (t.wants_unrolling(index) or len(found) > 16):
        raise t.not_constant(index.value)  # type: ignore[attr-defined]
    is_table = len(found) > 2 and len(classes) == 1 and classes <= {int, float, bool, np.float64, np.int64}
    is_table = is_table and (
        int not in classes or all(sizes.within(t.scalar(x).size, -(2**63), 2**63 - 1) for x in found)
    )  # type: ignore[union-attr]
    message = f"{'list' if isinstance(items, ListVariable) else 'tuple'} index out of range"
    return t.call(containers.table_item if is_table else containers.scanned_item, TupleVariable(found), index, message)


def _edit(t: Trace, method: Any, items: Variable, *args: Variable) -> Any:
    """A method of `list` that moves items about. It is run on the list of variables itself."""
    if not isinstance(items := t.look(items), ListVariable):
        return None
    values: list[Any] = list(args)
    if method in (list.insert, list.pop, operator.setitem, operator.delitem) and args:
        if not _is_subscript(t, args[0]):
            return None
        values[0] = None if _is_open(t, items) else _static_index(t, args[0])
        if values[0] is None and method is operator.setitem and not isinstance(t.look(args[0]), SliceVariable):
            index = as_index(t, args[0])
            if _is_open(t, items) or not t.wants_unrolling(index):  # type: ignore[arg-type]
                heap.change_open_list(t, items, 0, method, index, args[1])  # type: ignore[arg-type]
                return NONE
    if _is_open(t, items) and method is list.pop and not args:
        return t.call(containers.pop_last, items)
    contents = list(heap.items(t, items))
    if values and values[0] is None:
        raise t.not_constant(as_index(t, args[0]).value)  # type: ignore[union-attr]
    if method is list.extend or (method is operator.setitem and isinstance(values[0], slice)):
        values[-1] = known_items(t, args[-1])
        if values[-1] is None:
            return t.call(containers.set_slice, items, *args) if method is operator.setitem else None
        args = (*args[:-1], TupleVariable(values[-1]))
    try:
        result = method(contents, *values)
    except (IndexError, ValueError, TypeError) as error:
        raise throw(t, type(error), *error.args) from None
    heap.set_items(t, items, contents, method, *args)
    return result or NONE


@models(list.extend, intrinsics.extend_list)
def _extend(t: Trace, items: Variable, more: Variable) -> Any:
    items = t.look(items)
    if isinstance(items, ListVariable) and not _is_open(t, items) and known_items(t, more) is not None:
        return _edit(t, list.extend, items, more)
    return None


@models(containers.drop_last)
def _drop_last(t: Trace, items: Variable) -> Variable:
    contents = heap.open_list(t, items := t.look(items))  # type: ignore[arg-type]
    heap.emit(t, operator.delitem, heap.changing(t, items), -1, returns=None)  # type: ignore[arg-type]
    t.state.new(items, OpenList(length=t.compute(operator.sub, contents["length"], 1), item=contents["item"]))
    return NONE


bound_to(_edit, list.insert, list.pop, list.reverse, list.clear, operator.setitem, operator.delitem)
models(list.copy)(lambda t, items: t.call(list, items) if t.look(items).cls is list else None)


@models(list.append)
def _append(t: Trace, items: Variable, item: Variable) -> Variable | None:
    if not isinstance(items := t.look(items), ListVariable):
        return None
    heap.append(t, items, item)
    return NONE


def _kind(t: Trace, items: Variable) -> type | None:
    return {TupleVariable: tuple, ListVariable: list}.get(type(t.look(items)))


def _same_kind(t: Trace, items: Variable, contents: list[Variable]) -> Variable:
    return heap.new_list(t, contents) if _kind(t, items) is list else TupleVariable(contents)


def _all_items(t: Trace, items: Variable) -> list[Variable]:
    return heap.items(t, items) if isinstance(items := t.look(items), ListVariable) else list(items.fields)  # type: ignore[attr-defined]


@models(operator.iadd)
def _add_in_place(t: Trace, a: Variable, b: Variable) -> Any:
    return t.call(containers.extended, a, b) if _kind(t, a) is list else None


@models(operator.add, operator.iadd)
def _concatenate(t: Trace, a: Variable, b: Variable) -> Variable | None:
    if not _kind(t, a) or _kind(t, a) is not _kind(t, b):
        return None
    return _same_kind(t, a, _all_items(t, a) + _all_items(t, b))


@models(operator.mul)
def _repeat(t: Trace, a: Variable, b: Variable) -> Variable | None:
    items, times = (a, b) if _kind(t, a) else (b, a)
    if not _kind(t, items) or t.look(times).cls not in (int, bool):
        return None
    found, size = _all_items(t, items), t.scalar(as_index(t, times)).size  # type: ignore[union-attr,arg-type]
    few = sizes.example_of(size) is not None and sizes.estimate_of(size) * len(found) <= 32
    if few or _kind(t, items) is tuple or (item := heap.item_type(t, found)) is ABSENT:
        count = t.constant(times)
        return _same_kind(t, items, found * count) if count * len(found) <= _MOST_REPEATED else None
    real = heap.emit(t, operator.mul, heap.new_list(t, found), times)
    length = t.compute(operator.mul, t.compute(max, as_index(t, times), 0), len(found))
    repeated = t.state.new(ListVariable(), OpenList(length=length, item=item))
    t.state.handles[repeated] = real
    return repeated


def _compare(t: Trace, function: Any, *args: Variable) -> Any:
    if len(args) != 2 or not _kind(t, args[0]) or _kind(t, args[0]) is not _kind(t, args[1]):
        return None
    if all(is_value(t, x) for x in args):
        return fold_values(t, function, *args)
    return t.call(containers.compare_sequences, function, *args, _kind(t, args[0]) is list)


bound_to(_compare, *COMPARISONS)


@models(operator.contains)
def _contains(t: Trace, items: Variable, item: Variable) -> Any:
    if is_value(t, items) and is_value(t, item):
        return fold_values(t, operator.contains, items, item)
    if t.look(items).cls is range and t.look(item).cls is int:
        return t.call(containers.in_range, items, item)
    is_scanned = _kind(t, items) or t.look(items).cls is frozenset or not hasattr(t.class_of(items), "__contains__")
    return t.call(containers.scan_for, items, item) if is_scanned else None


@models(containers.is_same_object)
def _is_same_object(t: Trace, a: Variable, b: Variable) -> Any:
    """Identity as a shortcut for equality, which it can only change for NaN."""
    if t.scalar(a) and t.scalar(b):
        return Const(t.scalar(a) is t.scalar(b))
    return Const(False) if t.look(a).cls in (str, bytes) else t.call(operator.is_, a, b)


@models(containers.sort_order)
def _sort_order(t: Trace, keys: Variable, reverse: Variable) -> Variable | None:
    found = known_items(t, keys)
    if found is None or not all(is_value(t, key, known=True) for key in found):
        return t.call(intrinsics.natively, containers.sort_order, keys, reverse)  # type: ignore[return-value]
    return fold(t, containers.sort_order, list(map(t.constant, found)), t.constant(reverse))


bound_to(fold_values, slice.indices, range.index, range.count)


@models(np.ndindex)
def _ndindex(t: Trace, *shape: Variable) -> Any:
    return t.call(containers.index_grid, *(known_items(t, shape[0]) or shape if len(shape) == 1 else shape))


@models(containers.make_grid)
def _make_grid(t: Trace, cls: Variable, ranges: Variable) -> Any:
    return t.call(iter, GridVariable(known_items(t, ranges) or (), t.constant(cls)))
