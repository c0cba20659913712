"""Dicts and sets. Their keys are constants, though one that is looked up may not be. See also `open_tables`."""

from __future__ import annotations

import enum
import operator
from typing import Any

from sot.frontend import heap, intrinsics
from sot.frontend.loader import constant
from sot.frontend.polyfills import containers
from sot.frontend.protocols.registry import Outcome, fold, is_value, models, needs_scan, throw
from sot.frontend.signals import unsupported
from sot.frontend.trace import Trace
from sot.frontend.variables import (
    ABSENT,
    NONE,
    Const,
    DictVariable,
    DictView,
    GraphVariable,
    SetVariable,
    Table,
    TupleVariable,
    Variable,
)


def key_of(t: Trace, key: Variable) -> Any:
    key = t.look(key)
    by_identity = isinstance(key, Const) and (isinstance(key.value, enum.Enum) or key.cls.__eq__ is object.__eq__)
    if not (by_identity or isinstance(key, GraphVariable) or key.cls in (tuple, str) or is_value(t, key, known=True)):
        raise unsupported(f"a {t.class_of(key).__name__} as a key")
    value = t.constant(key)
    try:
        hash(value)
    except TypeError:
        raise unsupported("a key that cannot be hashed") from None
    if value != value:
        raise unsupported("NaN as a key")
    return value


def _keyed(t: Trace, variable: Variable) -> Table | None:
    return t.look_as(variable, DictVariable) or t.look_as(variable, SetVariable)


@models(operator.contains)
def _contains(t: Trace, container: Variable, key: Variable, /) -> Outcome:
    if view := t.look_as(container, DictView):
        table, name = view.fields
        return (
            t.call(operator.contains, table, key) if t.equals(name, "keys") else t.call(containers.scan_for, view, key)
        )
    if not (keyed := _keyed(t, container)):
        return None
    if needs_scan(t, keyed, key):
        return t.call(containers.scan_for, tuple(heap.entries(t, keyed)), key)
    return Const(heap.lookup(t, keyed, key_of(t, key)) is not None)


@models(len)
def _len(t: Trace, container: Variable, /) -> Outcome:
    view = t.look_as(container, DictView)
    table = _keyed(t, view.fields[0] if view else container)
    return Const(len(heap.entries(t, table))) if table else None


@models(operator.delitem, set.remove, family=True)
def _remove(t: Trace, function: Any, container: Variable, key: Variable, /) -> Outcome:
    table = _keyed(t, container)
    if not table or (function is set.remove) != isinstance(table, SetVariable):
        return None
    if not heap.lookup(t, table, key_of(t, key)):
        raise throw(t, KeyError, key)
    heap.delete(t, table, key_of(t, key))
    if isinstance(table, SetVariable):
        table.has_only_grown = False
    return NONE


# Dicts


@models(intrinsics.build_dict)
def _build_dict(t: Trace, *items: Variable) -> Outcome:
    return heap.new_dict(t, {key_of(t, key): value for key, value in zip(items[::2], items[1::2], strict=True)})


@models(intrinsics.build_dict_with_keys)
def _build_dict_with_keys(t: Trace, *items: Variable) -> Outcome:
    return heap.new_dict(t, dict(zip(t.constant(items[-1]), items[:-1], strict=True)))


@models(dict.get)
def _get(t: Trace, variable: Variable, key: Variable, default: Variable = NONE, /) -> Outcome:
    if not (table := t.look_as(variable, DictVariable)):
        return None
    if needs_scan(t, table, key):
        found = heap.entries(t, table)
        return t.call(containers.scan_table, tuple(found), TupleVariable(found.values()), key, default)
    return heap.lookup(t, table, key_of(t, key)) or default


@models(operator.getitem)
def _getitem(t: Trace, table: Variable, key: Variable, /) -> Outcome:
    found = _get(t, table, key, ABSENT)
    if found is ABSENT:
        raise throw(t, KeyError, key)
    return found if found is None or isinstance(found, Variable) else t.call(containers.item_or_error, table, key)


@models(operator.setitem)
def _setitem(t: Trace, variable: Variable, key: Variable, value: Variable, /) -> Outcome:
    if not (table := t.look_as(variable, DictVariable)):
        return None
    heap.store(t, table, key_of(t, key), value)
    return NONE


@models(dict.keys, dict.values, dict.items, family=True)
def _view(t: Trace, method: Any, table: Variable, /) -> Outcome:
    return DictView([table, Const(method.__name__)], type(method({}))) if t.look_as(table, DictVariable) else None


@models(dict.update)
def _update(t: Trace, variable: Variable, other: Variable | None = None, /, **more: Variable) -> Outcome:
    table, source = t.look_as(variable, DictVariable), t.look_as(other, DictVariable) if other else None
    if not table or (other and not source):
        return None
    for key, value in ((heap.entries(t, source) if source else {}) | more).items():
        heap.store(t, table, key, value)
    return NONE


@models(operator.or_, operator.eq, operator.ne, family=True)
def _between_dicts(t: Trace, function: Any, a: Variable, b: Variable, /) -> Outcome:
    first = t.look_as(a, DictVariable)
    if not first or not (second := t.look_as(b, DictVariable)):
        return None
    if function is operator.or_:
        return heap.new_dict(t, heap.entries(t, first) | heap.entries(t, second))
    return t.call(containers.compare_dicts, a, b, function is operator.eq)


@models(operator.ior)
def _update_in_place(t: Trace, a: Variable, b: Variable, /) -> Outcome:
    applies = t.look_as(a, DictVariable) or (t.look_as(a, SetVariable) and t.look(b).cls in (set, frozenset))
    return t.call(containers.updated, a, b) if applies else None


# Sets


@models(intrinsics.build_set)
def _build_set(t: Trace, *items: Variable) -> Outcome:
    return heap.new_set(t, [key_of(t, item) for item in items])


@models(set.add)
def _add(t: Trace, variable: Variable, item: Variable, /) -> Outcome:
    if not (members := t.look_as(variable, SetVariable)):
        return None
    _include(t, members, key_of(t, item))
    return NONE


def _include(t: Trace, members: SetVariable, key: Any) -> None:
    if not heap.lookup(t, members, key):
        heap.store(t, members, key, constant(key))


def _members(t: Trace, variable: Variable) -> Any:
    """A set-like object with the same members, if the variable is one."""
    match variable := t.look(variable):
        case DictView() if t.equals(variable.fields[1], "keys"):
            return dict.fromkeys(heap.entries(t, t.expect(variable.fields[0], DictVariable))).keys()
        case SetVariable():
            return set(heap.entries(t, variable))
        case Const(value=frozenset()):
            return variable.value
    return None


@models(set.update)
def _update_set(t: Trace, variable: Variable, other: Variable, /) -> Outcome:
    members, table = t.look_as(variable, SetVariable), t.look_as(other, DictVariable)
    keys = heap.entries(t, table) if table else _members(t, other)
    if not members or keys is None:
        return None
    for key in keys:
        _include(t, members, key)
    members.has_only_grown = False
    return NONE


@models(
    *(operator.or_, operator.and_, operator.sub, operator.xor, operator.eq, operator.ne, operator.le, operator.lt),
    *(operator.ge, operator.gt, set.union, set.intersection, set.difference, set.symmetric_difference, set.issubset),
    *(set.issuperset, set.isdisjoint, set.copy, frozenset, sorted, min, max),
    family=True,
)
def _set_operation(t: Trace, function: Any, first: Variable, /, *others: Variable) -> Outcome:
    """An operation on sets of constants that changes none of them."""
    if (members := _members(t, first)) is None:
        return None
    operands = [_members(t, other) for other in others]
    return None if any(operand is None for operand in operands) else fold(t, function, members, *operands)
