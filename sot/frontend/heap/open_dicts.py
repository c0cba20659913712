"""Dicts whose keys are known only at run time. Such a dict is real, and only the kind of its values is tracked."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sot.frontend.heap.escape import changing, force
from sot.frontend.heap.lists import guarded_item, item_type
from sot.frontend.heap.tables import entries
from sot.frontend.intrinsics import Sentinel
from sot.frontend.loader import LONGEST_TRACKED
from sot.frontend.sources import computed
from sot.frontend.trace import Trace
from sot.frontend.variables import ABSENT, Const, DictVariable, ListVariable, OpenDict, OpenList, StoredList, Variable

LISTS = Const(Sentinel("LISTS"))  # As the "item" of an open dict: each value is a list that nothing else tracks.


def is_open(t: Trace, table: Variable) -> bool:
    return isinstance(table, DictVariable) and isinstance(t.state.heap.get(table), OpenDict)


def open_dict(t: Trace, table: DictVariable) -> Variable:
    """Stop tracking the entries of a dict. Gives what is known of its values."""
    if not is_open(t, table):
        item = guarded_item(t, computed(_value_classes, table.source)) if table.source else item_type(t, [])
        changes = t.state.heap.get(table, {}) if table.source else entries(t, table)
        values = [value for value in changes.values() if value is not ABSENT]
        force(t, table)
        changing(t, table)  # Its reads too must see the changes made under another name.
        t.state.new(table, OpenDict(item=_covering(t, item, values)))
    return t.state.heap[table]["item"]


def _value_classes(table: dict[Any, Any]) -> set[type]:
    """A guard does not look through a large dict, of which a call may read very little."""
    return set(map(type, table.values())) if len(table) <= LONGEST_TRACKED else {object}


def admit(t: Trace, table: DictVariable, value: Variable) -> None:
    """Note that an open dict has been given a value, or values like this "item" of another state."""
    t.state.new(table, OpenDict(item=_covering(t, open_dict(t, table), [value])))


def _covering(t: Trace, item: Variable, values: Sequence[Variable]) -> Variable:
    if not values:
        return item
    is_empty = (sample := t.scalar(item)) is not None and not sample.classes
    if not (is_empty or item is LISTS) or not all(map(_is_own_list, values)):
        return item_type(t, [item, *values])
    for value in values:
        if isinstance(value, ListVariable):
            t.state.new(value, OpenList())
    return LISTS


def _is_own_list(value: Variable) -> bool:
    return value is LISTS or isinstance(value, StoredList) or (isinstance(value, ListVariable) and not value.source)
