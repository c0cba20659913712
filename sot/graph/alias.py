"""Which arrays may share memory."""

from __future__ import annotations

from collections.abc import Iterable

from sot.graph import control
from sot.graph.control import If, Loop, Slot
from sot.graph.ir import Block, Constant, Node, Value
from sot.graph.types import Array, Scalar


def _holds_no_memory(value: Value) -> bool:
    return isinstance(value, Constant) or isinstance(value.type, Scalar)


class Aliases:
    """Traces each array back to its origins: the graph's inputs and the nodes that allocate.

    With `distinct_inputs`, the caller undertakes to check that inputs do not overlap where it matters.
    """

    def __init__(self, graph: Block, distinct_inputs: bool = False) -> None:
        self._inputs = set(graph.params)
        self._distinct_inputs = distinct_inputs
        self._feeds: dict[Value, list[Value]] = {}  # Where a value that is no origin may get its memory from.
        self._slots: dict[Value, tuple[Node, Slot]] = {}
        self._origins: dict[Value, frozenset[Value]] = {}
        self._order: dict[Value, int] = {}  # When each value comes to exist.
        for at, node in enumerate(graph.walk()):
            self._order.update(dict.fromkeys(node.results, at))
            if isinstance(node.op, Loop):
                for slot in control.slots(node):
                    self._feeds[slot.param] = self._feeds[slot.result] = [slot.init, slot.next]
                    self._slots[slot.param] = self._slots[slot.result] = node, slot
                    self._order[slot.param] = at
            elif isinstance(node.op, If):
                for index, result in enumerate(node.results):
                    self._feeds[result] = control.choices(node, index)
            elif shared := list(node.op.aliased(node)):
                for result in node.results:
                    # An array that is made from scalars alone can be no view of them.
                    if not isinstance(result.type, Array) or not all(map(_holds_no_memory, shared)):
                        self._feeds[result] = shared

    def origins(self, value: Value) -> frozenset[Value]:
        if value not in self._origins:
            found, seen, pending = set(), {value}, [value]
            while pending:
                item = pending.pop()
                if item in self._feeds:
                    pending += [fed for fed in self._feeds[item] if fed not in seen]
                    seen.update(self._feeds[item])
                elif not _holds_no_memory(item):
                    found.add(item)
            self._origins[value] = frozenset(found)
        return self._origins[value]

    def all_origins(self, values: Iterable[Value]) -> set[Value]:
        return set().union(*map(self.origins, values))

    def is_external(self, origin: Value) -> bool:
        """Whether the memory may belong to the caller, or to a Python object."""
        return origin in self._inputs or not isinstance(origin.type, Array)

    def may_alias(self, a: Value, b: Value, assumed: frozenset[tuple[Value, Value]] = frozenset()) -> bool:
        """Whether two arrays may share memory at one moment. `assumed` has the pairs of iter args taken to differ."""
        if self.origins(a).isdisjoint(self.origins(b)):
            return self._may_overlap_outside(self.origins(a), self.origins(b))
        a, b = self._base(a), self._base(b)
        if a is b:
            return True
        older, newer = sorted((a, b), key=lambda value: self._order.get(value, -1))
        if newer not in self._feeds and not self.is_external(newer):
            # Newly allocated, unless the older value is the result of a region that holds the allocation.
            return bool(older.node and older.node.regions)
        if a in self._slots and b in self._slots and self._slots[a][0] is self._slots[b][0]:
            return self._may_slots_alias(a, b, assumed)
        return True

    def _may_slots_alias(self, a: Value, b: Value, assumed: frozenset[tuple[Value, Value]]) -> bool:
        """Buffers that rotate through a loop stay distinct, by induction over its iterations."""
        (_, first), (_, second) = self._slots[a], self._slots[b]
        if (a is first.param) != (b is second.param):
            return True
        pair = (first.param, second.param)
        if pair in assumed:
            return False
        steps = [(first.init, second.init), (first.next, second.next)]
        return any(self.may_alias(x, y, assumed | {pair}) for x, y in steps)

    def _may_overlap_outside(self, ours: Iterable[Value], theirs: Iterable[Value]) -> bool:
        """Whether different origins may yet be the same memory, as the caller gave it."""
        return not self._distinct_inputs and any(map(self.is_external, ours)) and any(map(self.is_external, theirs))

    def _base(self, value: Value) -> Value:
        while value.node and not value.node.regions and len(self._feeds.get(value, ())) == 1:
            value = self._feeds[value][0]
        return value

    def written_in(self, nodes: Iterable[Node]) -> list[Value]:
        return [value for outer in nodes for node in outer.walk(handlers=False) for value in node.op.written(node)]

    def overlaps(self, arrays: Iterable[Value], written: Iterable[Value]) -> bool:
        """Whether writes to `written`, in any iteration of any loop, may change `arrays`."""
        read, changed = self.all_origins(arrays), self.all_origins(written)
        return not read.isdisjoint(changed) or self._may_overlap_outside(read, changed)
