"""Operations on dicts whose keys come from data, and on the lists in them. Each is a call in the graph.

These models go before those of `dicts`, and pass on a dict whose entries can be tracked.
"""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from sot.frontend import heap
from sot.frontend.polyfills import containers
from sot.frontend.protocols.registry import Outcome, is_value, models, needs_scan
from sot.frontend.signals import unsupported
from sot.frontend.trace import Trace
from sot.frontend.variables import (
    NONE,
    Const,
    DictVariable,
    DictView,
    GraphVariable,
    ListVariable,
    MethodVariable,
    StoredList,
    TextVariable,
    TupleVariable,
    Variable,
)
from sot.graph.ir import Constant, Effect
from sot.graph.types import BOOL
from sot.ops.scalars import classes_of

_MAY_MISS = Effect.PYTHON | Effect.RAISES


def _key_parts(t: Trace, key: Variable) -> list[Variable]:
    key = t.look(key)
    if isinstance(key, TupleVariable) and key.cls is tuple:
        return [part for field in key.fields for part in _key_parts(t, field)]
    return [key]


def _is_plain_key(t: Trace, part: Variable) -> bool:
    """Whether hashing cannot fail or run the user's code. A float may be NaN, which is found by its identity."""
    if part.cls is str:
        return True
    scalar = t.scalar(part)
    return scalar is not None and all(issubclass(cls, int | np.integer | np.bool_) for cls in classes_of(scalar))


def _comes_from_data(t: Trace, part: Variable) -> bool:
    if isinstance(part, TextVariable):
        return not is_value(t, part, known=True) or any(_comes_from_data(t, t.look(x)) for x in part.fields[1:])
    if not isinstance(part, GraphVariable) or t.wants_unrolling(part):
        return False
    return t.resumes_a_loop or not isinstance(t.fix(part.value), Constant)


def _opened(t: Trace, variable: Variable, key: Variable, only_reads: bool = False) -> DictVariable | None:
    """The dict, if it is open or this key makes it so."""
    if not (table := t.look_as(variable, DictVariable)):
        return None
    parts = _key_parts(t, key)
    if not all(_is_plain_key(t, part) for part in parts):
        return None
    if not heap.is_open(t, table):
        if not any(_comes_from_data(t, part) for part in parts) or (only_reads and needs_scan(t, table, key)):
            return None
        heap.open_dict(t, table)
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
    if not (table := _opened(t, variable, key, only_reads=True)):
        return None
    item = heap.open_dict(t, table)
    found = heap.emit(t, dict.__getitem__, table, key, returns=heap.type_of_item(t, item), effects=_MAY_MISS)
    return StoredList(found) if item is heap.LISTS else GraphVariable(found)


@models(dict.get)
def _get(t: Trace, variable: Variable, key: Variable, default: Variable = NONE, /) -> Outcome:
    table = _opened(t, variable, key, only_reads=True)
    return table and t.call(containers.item_or_default, table, key, default)


@models(operator.setitem)
def _setitem(t: Trace, variable: Variable, key: Variable, value: Variable, /) -> Outcome:
    if not (table := _opened(t, variable, key)):
        return None
    heap.emit(t, dict.__setitem__, table, key, value, returns=None)
    heap.admit(t, table, value)
    return NONE


@models(operator.delitem)
def _delitem(t: Trace, variable: Variable, key: Variable, /) -> Outcome:
    if not (table := _opened(t, variable, key)):
        return None
    heap.emit(t, dict.__delitem__, table, key, returns=None, effects=_MAY_MISS)
    return NONE


@models(len)
def _len(t: Trace, container: Variable, /) -> Outcome:
    real = container if isinstance(container, StoredList) else _open_behind(t, container)
    return real and heap.length_now(t, real)


@models(iter, reversed)
def _iterate(t: Trace, container: Variable, /) -> Outcome:
    """Unrolling the loop would compile it anew for each set of keys."""
    if _open_behind(t, container) and not t.history.is_exhaustive:
        raise unsupported("iteration over a dict whose keys come from data")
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
