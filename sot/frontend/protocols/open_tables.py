"""Operations on dicts and sets whose keys come from data, and on the lists in them. Each is a call in the graph.

These models go before those of `dicts`, and pass on a dict whose entries can be tracked.
"""

from __future__ import annotations

import collections
import operator
from typing import Any

import numpy as np

from sot.frontend import heap
from sot.frontend.polyfills import containers
from sot.frontend.protocols.numeric import can_resume, stage
from sot.frontend.protocols.registry import Outcome, comes_from_data, models, needs_scan
from sot.frontend.signals import unsupported
from sot.frontend.sources import Attribute
from sot.frontend.trace import Trace
from sot.frontend.variables import (
    ABSENT,
    NONE,
    Collection,
    Const,
    DictVariable,
    DictView,
    FunctionVariable,
    GraphVariable,
    Lazy,
    ListVariable,
    MethodVariable,
    Mutable,
    SetVariable,
    StoredList,
    Table,
    TupleVariable,
    Variable,
)
from sot.graph.ir import Effect
from sot.graph.types import BOOL, Object
from sot.ops.scalars import classes_of

_MAY_MISS = Effect.PYTHON | Effect.RAISES


def _key_parts(t: Trace, key: Variable) -> list[Variable]:
    key = t.look(key)
    if isinstance(key, TupleVariable) and key.cls is tuple:
        return [part for field in key.fields for part in _key_parts(t, field)]
    return [key]


def _is_plain_key(t: Trace, part: Variable) -> bool:
    """Whether hashing cannot fail or run the user's code."""
    if part.cls is str:
        return True
    scalar = t.scalar(part)
    kinds = int | np.integer | np.bool_ | (float if can_resume(t) else int)
    return scalar is not None and all(issubclass(cls, kinds) for cls in classes_of(scalar))


def _rule_out_nan(t: Trace, part: Variable) -> None:
    """NaN is found by its identity, which only CPython knows."""
    if (scalar := t.scalar(part)) and any(issubclass(cls, float) for cls in classes_of(scalar)):
        g = stage(t)
        g.expect(g.call(bool, g.call(operator.eq, g.wrap(scalar), g.wrap(scalar))))


def _is_dict(t: Trace, variable: Variable) -> bool:
    return isinstance(variable := t.look(variable), DictVariable | Collection) and issubclass(variable.cls, dict)


def _opened(t: Trace, variable: Variable, key: Variable, only_reads: bool = False) -> Mutable | None:
    """The dict or the set, if it is open or this key makes it so."""
    table, parts = t.look(variable), _key_parts(t, key)
    if not (_is_dict(t, table) or isinstance(table, SetVariable)) or not all(_is_plain_key(t, x) for x in parts):
        return None
    assert isinstance(table, Mutable)
    if not heap.is_open(t, table):
        is_scanned = only_reads and isinstance(table, Table) and needs_scan(t, table, key)
        if is_scanned or not any(comes_from_data(t, part) for part in parts):
            return None
    for part in parts:
        _rule_out_nan(t, part)
    heap.open_table(t, table)
    return table


def _open_behind(t: Trace, variable: Variable) -> Variable | None:
    view = t.look_as(variable, DictView)
    table = t.look(view.fields[0] if view else variable)
    return table if heap.is_open(t, table) else None


@models(operator.contains)
def _contains(t: Trace, variable: Variable, key: Variable, /) -> Outcome:
    table = _opened(t, variable, key, only_reads=True)
    return table and GraphVariable(heap.emit(t, operator.contains, table, key, returns=BOOL))


@models(operator.getitem)
def _getitem(t: Trace, variable: Variable, key: Variable, /) -> Outcome:
    if not _is_dict(t, variable) or not (table := _opened(t, variable, key, only_reads=True)):
        return None
    if table.cls is collections.Counter:
        return t.call(containers.item_or_default, table, key, 0)
    if table.cls is collections.defaultdict:
        factory = Lazy(Attribute(table.source, "default_factory")) if table.source else t.state.heap[table]["factory"]
        return t.call(containers.item_or_new, table, key, factory)
    return _stored(t, table, key)


@models(dict.__getitem__)
def _stored(t: Trace, variable: Variable, key: Variable, /) -> Outcome:
    """Of a `defaultdict` or a `Counter` too, but only for a key that a polyfill has found in it."""
    table = t.look(variable)
    if not heap.is_open(t, table) or not (table.cls is dict or t.state.frames[-1].is_library):
        return t.call(operator.getitem, table, key) if table.cls is dict else None
    assert isinstance(table, Mutable)
    item = heap.open_table(t, table)
    found = heap.read_item(t, item, dict.__getitem__, table, key, effects=_MAY_MISS)
    return StoredList(t.expect(found, GraphVariable).value) if item is heap.LISTS else found


@models(dict.get)
def _get(t: Trace, variable: Variable, key: Variable, default: Variable = NONE, /) -> Outcome:
    table = _opened(t, variable, key, only_reads=True) if _is_dict(t, variable) else None
    return table and t.call(containers.item_or_default, table, key, default)


@models(operator.setitem)
def _setitem(t: Trace, variable: Variable, key: Variable, value: Variable, /) -> Outcome:
    if not _is_dict(t, variable) or not (table := _opened(t, variable, key)):
        return None
    heap.emit(t, dict.__setitem__, table, key, value, returns=None)
    heap.admit(t, table, value)
    return NONE


@models(operator.delitem)
def _delitem(t: Trace, variable: Variable, key: Variable, /) -> Outcome:
    if not t.look_as(variable, DictVariable) or not (table := _opened(t, variable, key)):
        return None
    heap.emit(t, dict.__delitem__, table, key, returns=None, effects=_MAY_MISS)
    return NONE


@models(set.add, set.discard, set.remove, family=True)
def _change_set(t: Trace, method: Any, variable: Variable, key: Variable, /) -> Outcome:
    if not t.look_as(variable, SetVariable) or not (members := _opened(t, variable, key)):
        return None
    heap.emit(t, method, members, key, returns=None, effects=_MAY_MISS if method is set.remove else Effect.PYTHON)
    if method is set.add:
        heap.admit(t, members, key)
    return NONE


@models(list)
def _listed(t: Trace, variable: Variable, /) -> Outcome:
    """The items of a deque or the members of a set."""
    members = t.look_as(variable, SetVariable)
    is_known = members and heap.is_open(t, members) and heap.open_table(t, members) is not ABSENT
    if not (table := members if is_known else t.look_as(variable, Collection)) or issubclass(table.cls, dict):
        return None
    item, real = heap.open_table(t, table), heap.emit(t, list, table, returns=Object(list))
    return heap.adopt_list(t, real, heap.length_now(t, real), item)


@models(dict)
def _plain_copy(t: Trace, variable: Variable, /) -> Outcome:
    table = t.look(variable)
    return GraphVariable(heap.emit(t, dict, table)) if _is_dict(t, table) and heap.is_open(t, table) else None


@models(collections.Counter)
def _counter(t: Trace) -> Outcome:
    return heap.new_open(t, collections.Counter, heap.emit(t, collections.Counter), heap.item_type(t, []))


@models(collections.defaultdict)
def _defaultdict(t: Trace, factory: Variable, /) -> Outcome:
    if not t.look_as(factory, FunctionVariable) and t.look(factory).cls is not type:
        return None
    real = heap.emit(t, collections.defaultdict, factory)
    return heap.new_open(t, collections.defaultdict, real, heap.item_type(t, []), factory=factory)


@models(len)
def _len(t: Trace, container: Variable, /) -> Outcome:
    real = container if isinstance(container, StoredList) else _open_behind(t, container)
    return real and heap.length_now(t, real)


@models(iter, reversed)
def _iterate(t: Trace, container: Variable, /) -> Outcome:
    """Unrolling the loop would compile it anew for each set of keys."""
    table = _open_behind(t, container)
    if table and not isinstance(table, Collection) and not t.history.is_exhaustive:
        raise unsupported(f"iteration over a {t.class_of(table).__name__} whose keys come from data")
    return None


# The lists in an open dict


@models(getattr)
def _method_of_list(t: Trace, owner: Variable, name: Variable, /) -> Outcome:
    if isinstance(owner, StoredList) and (t.equals(name, "append") or t.equals(name, "extend")):
        return MethodVariable([Const(getattr(list, t.constant(name))), owner], type([].append))
    return None


@models(list.append, list.extend, family=True)
def _grow(t: Trace, method: Any, items: Variable, more: Variable, /) -> Outcome:
    if not isinstance(items, StoredList):
        return None
    if method is list.extend and not isinstance(t.look(more), StoredList | ListVariable | TupleVariable):
        t.class_of(items)  # Iterating over anything else may run the user's code, so wait for the real list.
    heap.emit(t, method, items, more, returns=None)
    return NONE
