"""Dicts and sets whose keys are known only at run time, and collections. Only the kind of their values is tracked."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sot.frontend.heap.escape import changing, force
from sot.frontend.heap.placeholders import guarded_item, is_empty, item_type
from sot.frontend.heap.tables import entries
from sot.frontend.intrinsics import Sentinel
from sot.frontend.loader import LONGEST_TRACKED
from sot.frontend.sources import computed
from sot.frontend.trace import Trace
from sot.frontend.variables import (
    ABSENT,
    Collection,
    Const,
    DictVariable,
    ListVariable,
    Mutable,
    OpenList,
    OpenTable,
    SetVariable,
    StoredList,
    Variable,
)
from sot.graph.ir import Value

LISTS = Const(Sentinel("LISTS"))  # As the "item" of an open dict: each value is a list that nothing else tracks.


def is_open(t: Trace, table: Variable) -> bool:
    return isinstance(table, Collection) or (isinstance(table, Mutable) and type(t.state.heap.get(table)) is OpenTable)


def new_open(t: Trace, cls: type, real: Value, item: Variable, /, **more: Variable) -> Collection:
    """The variable for a new collection that a node has made."""
    variable = t.state.new(Collection(cls), OpenTable(item=item, **more))
    t.state.handles[variable] = real
    return variable


def open_table(t: Trace, table: Mutable) -> Variable:
    """Stop tracking the entries of a table. Gives what is known of its values, or of a set's members."""
    if not isinstance(t.state.heap.get(table), OpenTable):
        item = item_type(t, [])
        if table.source:
            item = ABSENT if isinstance(table, SetVariable) else guarded_item(t, computed(_values, table.source))
        changes: dict[Any, Variable] = {}
        if isinstance(table, DictVariable | SetVariable):
            changes = t.state.heap.get(table, {}) if table.source else entries(t, table)
        force(t, table)
        changing(t, table)  # Its reads too must see the changes made under another name.
        t.state.new(table, OpenTable(item=_covering(t, item, [x for x in changes.values() if x is not ABSENT])))
    return t.state.heap[table]["item"]


def _values(table: Any) -> Any:
    """A guard does not look through a large one, of which a call may read very little."""
    if len(table) > LONGEST_TRACKED:
        return [Ellipsis]
    return table.values() if isinstance(table, dict) else table


def admit(t: Trace, container: Mutable, value: Variable) -> None:
    """Note that an open container has been given a value, or values like this "item" of another state."""
    if isinstance(container, ListVariable):
        contents: Any = t.state.heap.get(container, container.original)
        t.state.new(container, OpenList(contents, item=item_type(t, [contents["item"], value])))
    else:
        item = _covering(t, open_table(t, container), [value], issubclass(container.cls, dict))
        t.state.new(container, OpenTable(t.state.heap[container], item=item))


def _covering(t: Trace, item: Variable, values: Sequence[Variable], may_hold_lists: bool = True) -> Variable:
    if not values:
        return item
    if not (may_hold_lists and (is_empty(t, item) or item is LISTS)) or not all(map(_is_own_list, values)):
        return item_type(t, [item, *values])
    for value in values:
        if isinstance(value, ListVariable):
            t.state.new(value, OpenList())
    return LISTS


def _is_own_list(value: Variable) -> bool:
    return value is LISTS or isinstance(value, StoredList) or (isinstance(value, ListVariable) and not value.source)
