"""Iterators over things that can be indexed: containers, ranges and arrays."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from sot.frontend import heap, sources
from sot.frontend.polyfills import iterators
from sot.frontend.protocols import characters, ranges, sequences
from sot.frontend.protocols.numeric import result_of, stage
from sot.frontend.protocols.registry import (
    FINISHED,
    entries_behind,
    known_items,
    models,
    new_iterator,
    throw,
    view_item,
)
from sot.frontend.signals import Reveal, TailCall, unsupported
from sot.frontend.sources import Source, computed
from sot.frontend.trace import Trace
from sot.frontend.variables import (
    Const,
    CursorVariable,
    DictVariable,
    DictView,
    GraphVariable,
    GridVariable,
    Lazy,
    ListVariable,
    RangeVariable,
    SetVariable,
    TupleVariable,
    Variable,
)
from sot.ops.symbolic import Symbolic


def length_of(t: Trace, items: Variable) -> Variable | None:
    """How many items a cursor has to walk. It may be negative for none."""
    match items := t.look(items):
        case RangeVariable():
            return items.fields[3]
        case GridVariable():
            return ranges.grid_length(t, items)
        case TupleVariable() | ListVariable():
            return sequences.length_of(t, items)
        case DictVariable() | DictView():
            return Const(len(entries_behind(t, items)))
    if characters.is_long_text(t, items):
        return characters.length_of(t, items)
    if array := t.array(items):
        return result_of(t, Symbolic(stage(t), array).shape[0]) if array.array.ndim else None
    found = known_items(t, items)
    return None if found is None else Const(len(found))


def new_cursor(t: Trace, items: Variable, backwards: bool = False) -> Variable | None:
    items = t.look(items)
    heap.open_if_data(t, items)
    length = length_of(t, items)
    if length is None or (backwards and items.cls in (set, frozenset)):
        return None
    heap.scan_items(t, items)
    is_counted = isinstance(items, RangeVariable | GridVariable | GraphVariable) or bool(heap.open_contents(t, items))
    is_counted |= characters.is_long_text(t, items)
    flags = {"backwards": Const(backwards), "spent": Const(False), "unrolled": Const(not is_counted)}
    cls = items.cls if isinstance(items, GridVariable) else type((reversed if backwards else iter)(_sample(t, items)))
    cursor = CursorVariable(cls)
    if isinstance(items, DictVariable | DictView):
        cursor.keys = list(entries_behind(t, items))
    return new_iterator(t, cursor, items=items, position=Const(0), length=length, **flags)


def _sample(t: Trace, items: Variable) -> Any:
    """An object whose iterator has the same class."""
    match items:
        case Const():
            return items.value
        case DictView():
            return getattr({}, t.constant(items.fields[1]))()
        case TupleVariable():
            return ()
        case RangeVariable():
            return range(0)
    return np.zeros(1) if t.array(items) else t.class_of(items)()


def advance(t: Trace, cursor: CursorVariable) -> Variable | TailCall:
    """The next item, or DONE."""
    more = _has_more(t, cursor)
    if isinstance(more, Const):
        return _take(t, cursor) if more.value else _finish(t, cursor)
    return t.call(iterators.next_of_cursor, cursor, more)


def _has_more(t: Trace, cursor: CursorVariable) -> Variable:
    fields = heap.fields(t, cursor)
    if t.constant(fields["spent"]):
        return Const(False)
    items, position, length = (t.look(fields[key]) for key in ("items", "position", "length"))
    _check_size(t, items, length)
    if isinstance(items, DictVariable | DictView) and cursor.keys not in (None, list(entries_behind(t, items))):
        raise heap.make_natively(t, cursor)  # What comes next depends on the layout of the real dict.
    now = length_of(t, items) if isinstance(items, ListVariable) else None
    more = t.compute(operator.lt, position, length if now is None or t.constant(fields["backwards"]) else now)
    if now is not None and t.constant(fields["backwards"]):  # The list may have shrunk below the position.
        is_inside = t.compute(operator.le, t.compute(operator.sub, length, position), now)
        more = t.compute(operator.and_, is_inside, more)
    if isinstance(position, GraphVariable) and t.constant(fields["unrolled"]):
        # The loop was resumed after a break. Each segment takes one item, so that one variant serves every lap.
        if position.value not in t.graph.params:
            raise Reveal("the position in a container")
        return Const(t.constant(more))
    return more


def _check_size(t: Trace, items: Variable, length: Variable) -> None:
    table = t.look(items.fields[0]) if isinstance(items, DictView) else items
    if isinstance(table, DictVariable | SetVariable) and len(heap.entries(t, table)) != t.constant(length):
        name = "Set" if isinstance(table, SetVariable) else "dictionary"
        raise throw(t, RuntimeError, f"{name} changed size during iteration")


@models(iterators.finish)
def _finish(t: Trace, variable: Variable) -> Variable:
    cursor = t.expect(variable, CursorVariable)
    if isinstance(t.look(heap.fields(t, cursor)["items"]), ListVariable | DictVariable | DictView | SetVariable):
        heap.edit_fields(t, cursor, spent=Const(True))  # It stays so, even if the container grows.
    return FINISHED


@models(iterators.take)
def _take(t: Trace, variable: Variable) -> Variable:
    cursor = t.expect(variable, CursorVariable)
    fields = heap.fields(t, cursor)
    index = fields["position"]
    if t.constant(fields["backwards"]):
        index = t.compute(operator.sub, t.compute(operator.sub, fields["length"], 1), index)
    item = _item(t, t.look(fields["items"]), t.look(index))
    heap.edit_fields(t, cursor, position=t.compute(operator.add, fields["position"], 1))
    return item


def _item(t: Trace, items: Variable, index: Variable) -> Variable:
    if isinstance(items, RangeVariable):
        return ranges.item_of(t, items, index)
    if isinstance(items, GridVariable):
        return ranges.grid_item(t, items, index)
    if array := t.array(items):
        g = stage(t)
        return result_of(t, g.call(operator.getitem, Symbolic(g, array), g.wrap(t.number(index))))
    if characters.is_long_text(t, items):
        return characters.character_at(t, items, index)
    if contents := heap.open_contents(t, items):
        return sequences.open_item(t, items, contents, index)
    if isinstance(items, DictVariable | DictView) and isinstance(index, Const):  # Only this item is made.
        return view_item(t, items, *list(entries_behind(t, items).items())[index.value])
    if (found := known_items(t, items)) is None:
        raise unsupported("iteration over this object")
    at = t.source_of(index.value) if isinstance(index, GraphVariable) else None
    if at and 0 <= t.examples[at] < len(found) and (sequence := _sequence_source(t, items)):
        return Lazy(sources.item(sequence, at))
    position = t.constant(index)
    if not 0 <= position < len(found):  # This path is not the one that is taken now.
        raise Reveal("the position in a container")
    return found[position]


def _sequence_source(t: Trace, items: Variable) -> Source | None:
    """Where a guard can find the items of a real container that the trace has not changed."""
    table = t.look(items.fields[0]) if isinstance(items, DictView) else items
    if table.source is None or table in t.state.heap:
        return None
    if isinstance(items, DictView):
        return computed(tuple, computed(getattr(dict, t.constant(items.fields[1])), table.source))
    return table.source if isinstance(items, TupleVariable | ListVariable) else computed(tuple, table.source)
