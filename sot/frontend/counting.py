"""Finds out how many laps a `for` loop has left, and moves its iterator by many steps at once."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence

from sot.frontend import heap
from sot.frontend.state import Frame, State
from sot.frontend.trace import Trace, int_size
from sot.frontend.variables import (
    Const,
    CountVariable,
    CursorVariable,
    EnumerateVariable,
    GeneratorVariable,
    IteratorVariable,
    ListVariable,
    MapVariable,
    StepwiseVariable,
    Variable,
    ZipVariable,
)
from sot.graph import sizes
from sot.graph.ir import Value


class Uncounted(Exception):
    """A lap does not take exactly one item after all."""


class Counter:
    """The cursors and counters that each move one place when an iterator does, as they stand in `entry`."""

    def __init__(self, t: Trace, parts: list[IteratorVariable]) -> None:
        self.t = t
        self.fields = {part: heap.fields(t, part) for part in parts}
        self.cursors = [part for part in parts if isinstance(part, CursorVariable)]

    @staticmethod
    def of(t: Trace, iterator: Variable) -> Counter | None:
        """None unless the iterator ends with the shortest of its cursors."""
        found = _parts(t, iterator)
        if found is None or len(set(found)) < len(found):
            return None
        counter = Counter(t, [part for part in found if not isinstance(part, GeneratorVariable)])
        # A generator may go on after its loop, and only with one cursor is it certain which has run out.
        has_generator = len(counter.fields) < len(found)
        return counter if len(counter.cursors) == 1 or (counter.cursors and not has_generator) else None

    @property
    def is_unrolled(self) -> bool:
        return any(self.t.constant(self.fields[cursor]["unrolled"]) for cursor in self.cursors)

    def mark_unrolled(self) -> None:
        for cursor in self.cursors:
            heap.edit_fields(self.t, cursor, unrolled=Const(True))

    @property
    def is_resumed(self) -> bool:
        """Whether it walks a container from a position that is an input of the segment."""
        unrolled = (self.fields[cursor] for cursor in self.cursors if self.t.constant(self.fields[cursor]["unrolled"]))
        return any(not isinstance(self.t.look(fields["position"]), Const) for fields in unrolled)

    def items_left(self) -> int:
        """In the call being traced, for the shortest cursor that this is known of; 0 if there is none."""
        t, every = self.t, (self.fields[cursor] for cursor in self.cursors)
        bounds = ([int_size(t.number(fields[key])) for key in ("length", "position")] for fields in every)
        known = (sizes.example_of(n - at) for n, at in bounds if n is not None and at is not None)
        return min((left for left in known if left is not None), default=0)

    def remaining(self) -> Value:
        """The number of laps, which may be negative for none."""
        t, left = self.t, []
        for cursor in self.cursors:
            position, length = self.fields[cursor]["position"], self._length(cursor)
            left.append(length if t.equals(position, 0) else t.compute(operator.sub, length, position))
        return t.number(functools.reduce(functools.partial(t.compute, min), left))

    def _length(self, cursor: CursorVariable) -> Variable:
        t, fields = self.t, self.fields[cursor]
        contents = heap.open_contents(t, t.look(fields["items"]))
        # A forward iterator sees what has been appended since it was made.
        return contents["length"] if contents and not t.constant(fields["backwards"]) else fields["length"]

    def move(self, state: State, steps: Variable) -> None:
        """Put the iterator so many steps on from where it started."""
        t = self.t
        t.state = state
        for part, fields in self.fields.items():
            offset = t.compute(operator.mul, steps, fields["step"]) if isinstance(part, CountVariable) else steps
            start = fields["position"]
            heap.edit_fields(t, part, position=offset if t.equals(start, 0) else t.compute(operator.add, start, offset))

    def rewind(self, start: State, back: State) -> None:
        """Check that a lap took one item, and hide that, since the loop's index stands for it."""
        t = self.t
        t.state = back
        for part in self.fields:
            before, after = start.heap[part], back.heap.get(part)
            step = t.number(before["step"]).size if isinstance(part, CountVariable) else 1
            if after is None or t.number(after["position"]).size != t.number(before["position"]).size + step:
                raise Uncounted
            items = t.look_as(before["items"], ListVariable) if isinstance(part, CursorVariable) else None
            if items and _tracked_length(start, items) is not _tracked_length(back, items):
                raise Uncounted
            heap.edit_fields(t, part, position=before["position"])


def _tracked_length(state: State, items: ListVariable) -> object:
    contents = state.heap.get(items, items.original)
    return contents.get("length") if isinstance(contents, dict) else contents


def _parts(t: Trace, variable: Variable) -> list[IteratorVariable] | None:
    iterator = t.look_as(variable, IteratorVariable)
    if iterator is None or iterator in t.state.handles:
        return None
    fields = heap.fields(t, iterator)
    inner: Sequence[Variable]
    match iterator:
        case CursorVariable():
            return None if t.constant(fields["spent"]) else [iterator]
        case CountVariable():
            return [iterator] if all(t.look(field).cls is int for field in fields.values()) else None
        case GeneratorVariable() if isinstance(frame := fields["frame"], Frame):
            # The loop that it is suspended in. `rewind` finds out whether it yields once on each lap.
            inner = [x for x in frame.stack if isinstance(x, IteratorVariable)][-1:]
            if not inner:
                return None
        case EnumerateVariable() | ZipVariable() | MapVariable() | StepwiseVariable():
            inner = [field for key, field in fields.items() if key.startswith("inner")]
        case _:
            return None
    parts: list[IteratorVariable] = [iterator] if isinstance(iterator, EnumerateVariable | GeneratorVariable) else []
    for field in inner:
        if (found := _parts(t, field)) is None:
            return None
        parts += found
    return parts
