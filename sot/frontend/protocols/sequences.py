"""Tuples, lists and slices."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from sot.frontend import heap, intrinsics
from sot.frontend.loader import constant
from sot.frontend.polyfills import containers
from sot.frontend.protocols.registry import (
    MOST_BRANCHES,
    Outcome,
    as_index,
    find_in_class,
    fold,
    fold_values,
    is_none,
    is_value,
    is_walked,
    known_items,
    models,
    throw,
)
from sot.frontend.signals import unsupported
from sot.frontend.trace import Trace
from sot.frontend.variables import (
    ABSENT,
    NONE,
    Const,
    GraphVariable,
    ListVariable,
    Mutable,
    OpenList,
    SliceVariable,
    TupleVariable,
    Variable,
)
from sot.graph import sizes
from sot.graph.ir import Constant, Effect
from sot.graph.types import Object, Scalar
from sot.ops.scalars import classes_of
from sot.ops.spelling import COMPARISONS

_EMPTY, _LAST = TupleVariable(()), Const(-1)
_MOST_REPEATED = 1024
_MOST_TRACKED_WHEN_REPEATED = 32
_MOST_IN_REGISTERS = 6
_TABLE_CLASSES = (int, float, bool, np.float64, np.int64)  # These survive a trip through an array.
_LIST = Object(list)
_READS_A_LIST = Effect.PYTHON | Effect.RAISES


def _kind(t: Trace, items: Variable) -> type | None:
    return tuple if t.look_as(items, TupleVariable) else list if t.look_as(items, ListVariable) else None


def _same_kind(t: Trace, items: Variable, contents: list[Variable]) -> Variable:
    return heap.new_list(t, contents) if _kind(t, items) is list else TupleVariable(contents)


def _all_items(t: Trace, items: Variable) -> list[Variable]:
    variable = t.look_as(items, ListVariable)
    return heap.items(t, variable) if variable else list(t.expect(items, TupleVariable).fields)


def _samples(t: Trace, items: Variable) -> list[Variable]:
    """The items of a list or a tuple, or else a placeholder for them."""
    contents = heap.open_contents(t, t.look(items))
    return [contents["item"]] if contents else _all_items(t, items)


# Making


@models(intrinsics.build_tuple)
def _build_tuple(t: Trace, *items: Variable) -> Outcome:
    return TupleVariable(items)


@models(intrinsics.build_list)
def _build_list(t: Trace, *items: Variable) -> Outcome:
    return heap.new_list(t, items)


@models(slice)
def _slice(t: Trace, first: Variable, stop: Variable | None = None, step: Variable = NONE, /) -> Outcome:
    return SliceVariable([first, stop, step] if stop else [NONE, first, NONE])


@models(tuple)
def _tuple(t: Trace, items: Variable = _EMPTY, /) -> Outcome:
    if t.look(items).cls is tuple:
        return items
    if (found := known_items(t, items)) is not None:
        return TupleVariable(found)
    if _kind(t, items) is list:
        return GraphVariable(heap.emit(t, tuple, items))
    return t.call(containers.tuple_from, items) if is_walked(t, items) else None


@models(list)
def _list(t: Trace, items: Variable = _EMPTY, /) -> Outcome:
    if (found := known_items(t, items)) is not None:
        return heap.new_list(t, found)
    if contents := heap.open_contents(t, t.look(items)):
        return _open_slice(t, items, contents, constant(slice(None)))
    return t.call(containers.list_from, items) if is_walked(t, items) else None


@models(list.copy)
def _copy(t: Trace, items: Variable, /) -> Outcome:
    return _list(t, items) if _kind(t, items) is list else None


@models(operator.iadd)
def _add_in_place(t: Trace, a: Variable, b: Variable, /) -> Outcome:
    if _kind(t, a) is not list:
        return None
    if find_in_class(t, t.class_of(b), "__radd__"):  # CPython asks that first, so `items += array` gives an array.
        raise unsupported(f"adding a {t.class_of(b).__name__} to a list in place")
    return t.call(containers.extended, a, b)


@models(operator.add, operator.iadd)
def _concatenate(t: Trace, a: Variable, b: Variable, /) -> Outcome:
    if not _kind(t, a) or _kind(t, a) is not _kind(t, b):
        return None
    if not any(heap.open_contents(t, t.look(x)) for x in (a, b)):
        return _same_kind(t, a, _all_items(t, a) + _all_items(t, b))
    item = heap.item_type(t, [*_samples(t, a), *_samples(t, b)])
    length = t.compute(operator.add, length_of(t, a), length_of(t, b))
    return heap.adopt_list(t, heap.emit(t, operator.add, a, b, returns=_LIST), length, item)


@models(operator.mul)
def _repeat(t: Trace, a: Variable, b: Variable, /) -> Outcome:
    items, times = (a, b) if _kind(t, a) else (b, a)
    if not _kind(t, items) or t.look(times).cls not in (int, bool):
        return None
    found, count = _all_items(t, items), t.compute(int, times)
    example = sizes.example_of(t.number(count).size)
    is_short = example is not None and example * len(found) <= _MOST_TRACKED_WHEN_REPEATED
    if is_short or _kind(t, items) is tuple or (item := heap.item_type(t, found)) is ABSENT:
        fixed = t.constant(count)
        return _same_kind(t, items, found * fixed) if abs(fixed) * max(len(found), 1) <= _MOST_REPEATED else None
    real = heap.emit(t, operator.mul, heap.new_list(t, found), times, returns=_LIST)
    return heap.adopt_list(t, real, t.compute(operator.mul, t.compute(max, count, 0), len(found)), item)


# Reading


@models(len)
def length_of(t: Trace, items: Variable, /) -> Variable | None:
    if contents := heap.open_contents(t, t.look(items)):
        return contents["length"]
    if t.look_as(items, GraphVariable) and t.look(items).cls is None:
        t.class_of(items)  # It may yet turn out to be an array or a list.
    return Const(len(_all_items(t, items))) if _kind(t, items) else fold_values(t, len, items)


def _static_index(t: Trace, key: Variable) -> Any:
    """An index or a slice as a constant; or None, if it is an integer that is not known."""
    if (index := as_index(t, key)) is None:
        return t.constant(key)
    fixed = t.fix(t.number(index))
    return fixed.value if isinstance(fixed, Constant) else None


def _changes_each_lap(t: Trace, index: Variable) -> bool:
    """After a break in a loop, a guard that fixed this would probably call for a variant on every lap."""
    return t.resumes_a_loop and isinstance(index, GraphVariable) and t.source_of(index.value) is not None


def _is_subscript(t: Trace, key: Variable) -> bool:
    return bool(t.look_as(key, SliceVariable) or as_index(t, key))


@models(operator.getitem)
def getitem(t: Trace, items: Variable, key: Variable, /) -> Outcome:
    items = t.look(items)
    if isinstance(items, Const) and items.value is np.s_:
        return key
    if not _kind(t, items) or not _is_subscript(t, key):
        return None
    index = as_index(t, key)
    if contents := heap.open_contents(t, items):
        if not index:
            return _open_slice(t, items, contents, key)
        return heap.recent_item(t, contents, index) or open_item(t, items, contents, index)
    found = _all_items(t, items)
    if index and _changes_each_lap(t, index) and len(found) > MOST_BRANCHES and not t.scalar(found[0]):
        return open_item(t, items, OpenList(item=ABSENT), index)
    static = _static_index(t, key)
    if index and static is None:
        return _lookup(t, items, found, index)
    try:
        picked = (found if _kind(t, items) is list else tuple(found))[static]
    except (IndexError, TypeError, ValueError) as error:
        raise throw(t, type(error), *error.args) from None
    return picked if index else _same_kind(t, items, list(picked))


def open_item(t: Trace, items: Variable, contents: OpenList, index: Variable) -> Variable:
    getter = list.__getitem__ if _kind(t, items) is list else tuple.__getitem__
    return heap.read_item(t, contents["item"], getter, items, index, effects=_READS_A_LIST)


def _open_slice(t: Trace, items: Variable, contents: OpenList, key: Variable) -> Variable:
    real = heap.emit(t, operator.getitem, items, key, returns=_LIST, effects=_READS_A_LIST)
    return heap.adopt_list(t, real, heap.length_now(t, real), contents["item"])


def _lookup(t: Trace, items: Variable, found: list[Variable], index: Variable) -> Outcome:
    """An item at a position that is known only at run time."""
    if not all(map(t.scalar, found)) and t.wants_unrolling(index):
        raise t.not_constant(t.number(index))
    if len(found) > MOST_BRANCHES and isinstance(t.look(found[0]), Mutable):  # Reading all would call for many guards.
        return open_item(t, items, OpenList(item=ABSENT), index)
    is_table = _fits_an_array(t, found)
    are_texts = all(t.look(x).cls is str for x in found)  # No variable can stand for one of several constant ones.
    if not is_table and (len(found) > MOST_BRANCHES or (found and are_texts)):
        if (item := heap.item_type(t, found)) is ABSENT:
            raise t.not_constant(t.number(index))
        return open_item(t, items, OpenList(item=item), index)
    polyfill = containers.table_item if is_table else containers.scanned_item
    name = "list" if _kind(t, items) is list else "tuple"
    return t.call(polyfill, TupleVariable(found), index, f"{name} index out of range")


def _fits_an_array(t: Trace, items: list[Variable]) -> bool:
    classes = {t.look(item).cls for item in items}
    if len(items) <= 2 or len(classes) > 1 or not classes.issubset(_TABLE_CLASSES):
        return False
    return int not in classes or all(sizes.within(t.number(x).size, -(2**63), 2**63 - 1) for x in items)


@models(*COMPARISONS, family=True)
def _compare(t: Trace, function: Any, a: Variable, b: Variable, /) -> Outcome:
    if not _kind(t, a) or _kind(t, a) is not _kind(t, b):
        return None
    if is_value(t, a) and is_value(t, b):
        return fold_values(t, function, a, b)
    return t.call(containers.compare_sequences, function, a, b, _kind(t, a) is list)


@models(operator.contains)
def _contains(t: Trace, items: Variable, item: Variable, /) -> Outcome:
    if is_value(t, items) and is_value(t, item):
        return fold_values(t, operator.contains, items, item)
    cls = t.class_of(items)
    if cls is frozenset:
        is_scanned = t.scalar(item) is not None
    else:
        is_scanned = _kind(t, items) is not None or (not hasattr(cls, "__contains__") and is_walked(t, items))
    return t.call(containers.scan_for, items, item) if is_scanned else None


def _numbers_in(t: Trace, items: Variable) -> Variable | None:
    """The item type of a list or a tuple that holds nothing but real numbers."""
    item = heap.item_type(t, _samples(t, items)) if _kind(t, items) else ABSENT
    sample = t.scalar(item)
    is_real = sample and all(issubclass(cls, int | float | np.integer | np.floating) for cls in classes_of(sample))
    return item if is_real else None


@models(math.fsum, math.dist, family=True)
def _float_of_sequences(t: Trace, function: Any, /, *sequences: Variable) -> Outcome:
    if all(_numbers_in(t, items) for items in sequences):
        return GraphVariable(heap.emit(t, function, *sequences, returns=Scalar.of(float), effects=_READS_A_LIST))
    is_lazy = function is math.fsum and len(sequences) == 1 and not _kind(t, *sequences) and is_walked(t, *sequences)
    return t.call(containers.float_sum, *sequences) if is_lazy else None


@models(containers.arranged)
def _arranged(t: Trace, items: Variable, keys: Variable, reverse: Variable) -> Outcome:
    found, length = known_items(t, keys), length_of(t, items)
    if found is not None and all(is_value(t, key) for key in found):
        return _arranged_now(t, items, found, reverse)
    if t.look(items) is t.look(keys) and length and (item := _numbers_in(t, items)):
        real = heap.emit(
            t, containers.arranged, items, items, bool(t.constant(reverse)), returns=_LIST, effects=_READS_A_LIST
        )
        return heap.adopt_list(t, real, length, item)
    if found is not None and all(is_value(t, key, known=True) for key in found):
        return _arranged_now(t, items, found, reverse)
    raise unsupported("sorting by keys that depend on data")


def _arranged_now(t: Trace, items: Variable, keys: list[Variable], reverse: Variable) -> Variable:
    positions = list(range(len(keys)))
    order = fold(t, containers.arranged, positions, list(map(t.constant, keys)), t.constant(reverse))
    if order is None:
        raise unsupported("sorting by these keys")
    found = _all_items(t, items)
    return heap.new_list(t, [found[t.constant(at)] for at in _all_items(t, order)])


# Changing


@models(list.append)
def _append(t: Trace, variable: Variable, item: Variable, /) -> Outcome:
    if not (items := t.look_as(variable, ListVariable)):
        return None
    heap.append(t, items, item)
    return NONE


@models(list.extend, intrinsics.extend_list)
def _extend(t: Trace, variable: Variable, more: Variable, /) -> Outcome:
    items = t.look_as(variable, ListVariable)
    if not items or heap.open_contents(t, items) or (found := known_items(t, more)) is None:
        return None
    return _edit(t, list.extend, items, [found], [TupleVariable(found)])


@models(list.reverse, list.clear, family=True)
def _edit_whole(t: Trace, method: Any, variable: Variable, /) -> Outcome:
    if not (items := t.look_as(variable, ListVariable)):
        return None
    if not heap.open_contents(t, items):
        return _edit(t, method, items, [], [])
    heap.change_open_list(t, items, 0 if method is list.reverse else None, method, [], [])
    return NONE


@models(list.pop)
def _pop(t: Trace, variable: Variable, key: Variable = _LAST, /) -> Outcome:
    items = t.look_as(variable, ListVariable)
    if not items or not (index := as_index(t, key)):
        return None
    if _must_be_open(t, items, index):
        contents = heap.open_list(t, items)
        taken = heap.take_item(t, contents["item"], list.pop, heap.changing(t, items), index)
        t.state.new(items, OpenList(length=t.compute(operator.sub, contents["length"], 1), item=contents["item"]))
        return taken
    return _edit_at(t, list.pop, items, index)


@models(list.insert)
def _insert(t: Trace, variable: Variable, key: Variable, value: Variable, /) -> Outcome:
    items = t.look_as(variable, ListVariable)
    if not items or not (index := as_index(t, key)):
        return None
    if not _must_be_open(t, items, index):
        return _edit_at(t, list.insert, items, index, value)
    heap.change_open_list(t, items, 1, list.insert, [index, value], [value])
    return NONE


@models(operator.delitem)
def _delitem(t: Trace, variable: Variable, key: Variable, /) -> Outcome:
    items = t.look_as(variable, ListVariable)
    if not items or not _is_subscript(t, key):
        return None
    if not _must_be_open(t, items, key):
        return _edit_at(t, operator.delitem, items, key)
    heap.change_open_list(t, items, -1 if as_index(t, key) else None, operator.delitem, [key], [])
    return NONE


@models(operator.setitem)
def _setitem(t: Trace, variable: Variable, key: Variable, value: Variable, /) -> Outcome:
    items = t.look_as(variable, ListVariable)
    if not items or not _is_subscript(t, key):
        return None
    if not (index := as_index(t, key)):
        return _set_slice(t, items, key, value)
    if heap.open_contents(t, items) or (_static_index(t, index) is None and not t.wants_unrolling(index)):
        if _fits_in_registers(t, items, value):
            return t.call(containers.set_by_scanning, items, index, value)
        heap.change_open_list(t, items, 0, operator.setitem, [index, value], [value])
        return NONE
    return _edit_at(t, operator.setitem, items, key, value)


def _fits_in_registers(t: Trace, items: ListVariable, newcomer: Variable) -> bool:
    found = None if heap.is_real(t, items) else known_items(t, items)
    return found is not None and 0 < len(found) <= _MOST_IN_REGISTERS and all(map(t.scalar, [*found, newcomer]))


def _set_slice(t: Trace, items: ListVariable, key: Variable, values: Variable) -> Outcome:
    found = known_items(t, values)
    if found is None and _kind(t, values) is not list:
        return t.call(containers.set_slice, items, key, values)
    if found is not None and not _must_be_open(t, items, key):
        return _edit(t, operator.setitem, items, [t.constant(key), found], [key, TupleVariable(found)])
    if not _has_int_bounds(t, key):
        raise unsupported("a slice with these bounds")
    values = values if found is None else TupleVariable(found)
    heap.change_open_list(t, items, None, operator.setitem, [key, values], _samples(t, values))
    return NONE


def _bounds(t: Trace, key: Variable) -> list[Variable]:
    """The parts of a slice that are given, or the index itself."""
    bounds = t.look_as(key, SliceVariable)
    return [part for part in bounds.fields if not is_none(t, part)] if bounds else [key]


def _has_int_bounds(t: Trace, key: Variable) -> bool:
    return all(as_index(t, part) for part in _bounds(t, key))


def _must_be_open(t: Trace, items: ListVariable, key: Variable) -> bool:
    """Whether an edit cannot be made on tracked items: there are none, or it moves numbers to places not yet known."""
    if not _has_int_bounds(t, key):
        return False
    if heap.open_contents(t, items):
        return True
    is_unknown = any(_static_index(t, part) is None and not t.wants_unrolling(part) for part in _bounds(t, key))
    return is_unknown and heap.item_type(t, heap.items(t, items)) is not ABSENT


def _edit_at(t: Trace, method: Any, items: ListVariable, key: Variable, /, *value: Variable) -> Outcome:
    heap.items(t, items)
    if (index := _static_index(t, key)) is None:
        raise t.not_constant(t.number(as_index(t, key) or key))
    return _edit(t, method, items, [index, *value], [key, *value])


def _edit(t: Trace, method: Any, items: ListVariable, values: list[Any], args: list[Variable]) -> Variable:
    """Run a method on the list of variables itself, with `values`. A real list gets the same call, with `args`."""
    contents = list(heap.items(t, items))
    try:
        result = method(contents, *values)
    except (IndexError, OverflowError, ValueError, TypeError) as error:
        raise throw(t, type(error), *error.args) from None
    heap.set_items(t, items, contents, method, *args)
    return result or NONE


models(slice.indices, family=True)(fold_values)
