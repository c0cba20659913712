"""Lays two states over each other. They match if they differ only in values that the graph can carry."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeAlias

from sot.frontend import heap
from sot.frontend.state import Frame, State
from sot.frontend.trace import Trace
from sot.frontend.variables import (
    ABSENT,
    COMPLETE,
    NULL,
    Const,
    CursorVariable,
    GraphVariable,
    IteratorVariable,
    Lazy,
    ListVariable,
    Mutable,
    OpenList,
    OpenTable,
    Record,
    SetVariable,
    Table,
    TupleVariable,
    Variable,
)
from sot.graph.ir import Constant, Value, identity
from sot.graph.types import UNBOUND, Array, Scalar, joinable

Location: TypeAlias = tuple[Any, ...]
Leaf: TypeAlias = Callable[[Location, Value, Value], Value]
_STATIC_FIELDS = ("unrolled", "spent", "backwards", "strict")  # Of iterators.
_VALUES_PER_STEP = 16  # Comparing long containers counts towards the limit on a compile's work.


class Mismatch(Exception):
    """The states differ in structure. `grown` is set if the first difference is the length of a list.

    `opened` is set if it is a container that only the second has opened, or has put a new kind of item in. Its one
    newcomer covers the items.
    """

    def __init__(
        self,
        grown: ListVariable | None = None,
        newcomers: Sequence[Variable] = (),
        location: Location = (),
        opened: Mutable | None = None,
    ) -> None:
        self.grown, self.newcomers, self.location, self.opened = grown, newcomers, location, opened


def merge(t: Trace, a: State, b: State, leaf: Leaf, keep_dead: bool = True, skip_shared: bool = False) -> State:
    """The state that has `leaf(location, x, y)` wherever `a` has the value x and `b` has y.

    A variable that will not be read again never causes a mismatch. It is kept if that costs little, since a break
    may let other code see it, and since dropping an object early could run its finaliser.
    With `skip_shared`, `leaf` may not be asked about a value that is the same in both.
    """
    return _Merger(t, a, b, leaf, keep_dead, skip_shared).state()


def map_values(t: Trace, state: State, function: Callable[[Location, Value], Value]) -> State:
    return merge(t, state, state, lambda location, value, _: function(location, value))


def outline(t: Trace, state: State) -> tuple[object, ...]:
    """What kind of value a state has in each place."""
    types = {location: x.type for location, (x, _) in pairs(t, state, state).items()}
    return tuple((at, (x.dtype, x.ndim) if isinstance(x, Array) else type(x)) for at, x in types.items())


def pairs(t: Trace, a: State, b: State) -> dict[Location, tuple[Value, Value]]:
    """The values that two matching states have in each place that will be read again."""
    found = {}

    def note(location: Location, x: Value, y: Value) -> Value:
        found[location] = x, y
        return x

    merge(t, a, b, note, keep_dead=False)
    return found


def lists(t: Trace, state: State) -> dict[Location, ListVariable]:
    merger = _Merger(t, state, state, lambda _, value, __: value, keep_dead=False, skip_shared=True)
    merger.state()
    return merger.lists


def _are_same_keys(xs: Collection[Any], ys: Collection[Any]) -> bool:
    """In the same order, and more than equal: 1 == 1.0 == True, and 0.0 == -0.0."""
    return len(xs) == len(ys) and all(x is y or (x == y and repr(x) == repr(y)) for x, y in zip(xs, ys, strict=True))


class _Merger:
    def __init__(self, t: Trace, a: State, b: State, leaf: Leaf, keep_dead: bool, skip_shared: bool) -> None:
        self.t, self.a, self.b, self.leaf = t, a, b, leaf
        self.keep_dead, self.skip_shared = keep_dead, skip_shared
        self.merged = State([])
        self.partners: dict[Variable, Variable] = {}
        self.taken: set[Variable] = set()
        self.tuples: dict[Record, Record] = {}
        self.lists: dict[Location, ListVariable] = {}
        self.dead: list[tuple[Location, Frame, int, Variable, Variable]] = []

    def state(self) -> State:
        a, b, merged = self.a, self.b, self.merged
        if (a.ending, a.errstate, a.site, len(a.scopes)) != (b.ending, b.errstate, b.site, len(b.scopes)):
            raise Mismatch
        merged.ending, merged.errstate = a.ending, a.errstate
        merged.frames = [
            self.frame((depth,), x, y) for depth, (x, y) in enumerate(zip(a.frames, b.frames, strict=True))
        ]
        merged.outcome = self.variable(("outcome",), a.outcome, b.outcome)
        merged.handled = self.variable(("handled",), a.handled, b.handled)
        merged.scopes = tuple(self.each(("scopes",), a.scopes, b.scopes))
        for real in [x for x in a.heap | b.heap if x.source is not None]:
            merged.heap[real] = self.contents((real.source,), real, real)
        for location, frame, slot, x, y in self.dead:
            saved = self.partners.copy(), self.taken.copy(), merged.heap.copy(), merged.handles.copy()
            try:
                frame.locals[slot] = self.variable(location, x, y)
            except Mismatch:
                self.partners, self.taken, merged.heap, merged.handles = saved
        return merged

    def frame(self, location: Location, a: Frame, b: Frame) -> Frame:
        if (a.flow, a.pc, a.came_round, len(a.stack)) != (b.flow, b.pc, b.came_round, len(b.stack)):
            raise Mismatch
        if a.globals is not b.globals or (a.owner is None) != (b.owner is None):
            raise Mismatch
        frame = a.copy()
        frame.stack = self.each((*location, "stack"), a.stack, b.stack)
        if a.owner and b.owner:
            frame.owner = self.t.expect(self.variable((*location, "owner"), a.owner, b.owner), IteratorVariable)
        for slot, (x, y) in enumerate(zip(a.locals, b.locals, strict=True)):
            if x is y and (x is None or (self.skip_shared and type(x) in (Const, GraphVariable))):
                continue
            place = (*location, a.flow.names[slot])
            if a.flow.is_live(slot, a.pc):
                frame.locals[slot] = self.variable(place, x or Const(UNBOUND), y or Const(UNBOUND))
            else:
                frame.locals[slot] = None
                if x and y and (x is y or (self.keep_dead and Lazy not in (type(x), type(y)))):
                    self.dead.append((place, frame, slot, x, y))
        return frame

    def each(self, location: Location, xs: Sequence[Variable], ys: Sequence[Variable]) -> list[Variable]:
        if len(xs) != len(ys):
            raise Mismatch
        self.t.lessons.steps += len(xs) // _VALUES_PER_STEP
        return [self.variable((*location, at), x, y) for at, (x, y) in enumerate(zip(xs, ys, strict=True))]

    def variable(self, location: Location, a: Variable, b: Variable) -> Variable:
        if self._is_settled(a, b):
            return a
        if a is NULL or b is NULL:
            # A comprehension keeps an outer variable, which may be unbound, on the stack.
            a, b = (Const(UNBOUND) if x is NULL else x for x in (a, b))
        a, b = self.t.look(a), self.t.look(b)
        if isinstance(a, Const | GraphVariable) and isinstance(b, Const | GraphVariable):
            return self._value(location, a, b)
        if type(a) is not type(b) or a.cls is not b.cls:
            raise Mismatch
        if isinstance(a, Frame) and isinstance(b, Frame):
            return self.frame(location, a, b)
        if isinstance(a, Record) and isinstance(b, Record):
            if a.source is not None and a.source == b.source:
                return a
            if self.t.lessons.tells_tuples_apart and isinstance(a, TupleVariable):
                return self._tuple(location, a, b)
            fields = self.each(location, a.fields, b.fields)
            if a.source is not None or fields != list(a.fields):
                return type(a)(fields, a.cls)
            if a is b and (real := self.a.handles.get(a)) and real is self.b.handles.get(b):
                self.merged.handles[a] = self.leaf((*location, "handle"), real, real)
            return a
        assert isinstance(a, Mutable) and isinstance(b, Mutable)
        return self._object(location, a, b)

    def _is_settled(self, a: Variable, b: Variable) -> bool:
        if type(a) is Lazy and type(b) is Lazy and a.source == b.source:
            return not (self.t.loader.is_loaded(a.source) and self.t.look(a) in self.t.loader.parked)
        return a is b and a is NULL

    def _value(self, location: Location, a: Const | GraphVariable, b: Const | GraphVariable) -> Variable:
        x, y = (Constant(v.value) if isinstance(v, Const) else v.value for v in (a, b))
        if not isinstance(x.type, Scalar) and (isinstance(a, Const) or isinstance(b, Const)):
            is_text = isinstance(a, Const) and isinstance(b, Const) and a.cls is b.cls and a.cls in (str, bytes)
            if a.value is b.value or (is_text and a.value == b.value):
                return a
            raise Mismatch
        merged = self._joined(location, x, y)
        return a if merged is x else self.t.wrap(merged)

    def _joined(self, location: Location, x: Value, y: Value) -> Value:
        if not joinable(x.type, y.type):
            raise Mismatch
        return self.leaf(location, x, x if identity(x) == identity(y) else y)

    def _tuple(self, location: Location, a: Record, b: Record) -> Record:
        """Keeps its identity, where other records keep only their fields."""
        x, y = (heap.force(self.t, v) if v.source else state.handles.get(v) for v, state in ((a, self.a), (b, self.b)))
        if (x is None) != (y is None):
            raise Mismatch
        if x is None and not self._is_new_pair(a, b):
            return self.tuples[a]
        merged = self.tuples[a] = TupleVariable(self.each(location, a.fields, b.fields), a.cls)
        if x and y:
            self.merged.handles[merged] = self._joined((*location, "handle"), x, y)
        return merged

    def _is_new_pair(self, a: Variable, b: Variable) -> bool:
        """A virtual object must meet the same partner wherever it turns up."""
        if a in self.partners or b in self.taken:
            if self.partners.get(a) is not b:
                raise Mismatch
            return False
        self.partners[a] = b
        self.taken.add(b)
        return True

    def _object(self, location: Location, a: Mutable, b: Mutable) -> Mutable:
        if a.source is not None or b.source is not None:
            if a is not b:
                raise Mismatch
        elif self._is_new_pair(a, b):
            self.merged.heap[a] = self.contents(location, a, b)
            if (a in self.a.handles) != (b in self.b.handles):
                raise Mismatch
            if a in self.a.handles:
                self.merged.handles[a] = self._joined((*location, "handle"), self.a.handles[a], self.b.handles[b])
        return a

    def contents(self, location: Location, a: Mutable, b: Mutable) -> Any:
        x, y = self._held(self.a, a), self._held(self.b, b)
        if isinstance(a, ListVariable):
            self.lists[location] = a
            if isinstance(y, OpenList) and not y and x != y:
                raise Mismatch
            if isinstance(x, list) and (not isinstance(y, list) or len(x) != len(y)):
                raise Mismatch(a, y if isinstance(y, list) else [y["item"]], location)
            if type(x) is not type(y):
                raise Mismatch
            if isinstance(x, list):
                return self.each(location, x, y)
        elif OpenTable in (type(x), type(y)):
            if type(x) is not type(y):
                raise Mismatch(newcomers=[y["item"]], opened=a) if isinstance(y, OpenTable) else Mismatch
        elif isinstance(a, Table) and a.source is not None and COMPLETE not in x and COMPLETE not in y:
            x, y = self._aligned(a, x, y)
        if not _are_same_keys(x, y) or (isinstance(a, CursorVariable) and self._are_out_of_step(x, y)):
            raise Mismatch
        if isinstance(a, SetVariable) and isinstance(b, SetVariable):
            a.has_only_grown &= b.has_only_grown
        if isinstance(x, OpenList | OpenTable) and x and not heap.are_alike(x["item"], y["item"]):
            x, y = self._with_common_item(a, x, y)
        self.t.lessons.steps += len(x) // _VALUES_PER_STEP
        merged = {key: self._entry(a, (*location, key), key, x[key], y[key]) for key in x}
        return type(x)(merged) if isinstance(x, OpenList | OpenTable) else merged

    def _with_common_item(self, owner: Mutable, x: Any, y: Any) -> tuple[Any, Any]:
        if heap.LISTS in (x["item"], y["item"]):
            if not heap.is_empty(self.t, y["item"] if x["item"] is heap.LISTS else x["item"]):
                raise Mismatch
            item: Variable = heap.LISTS
        else:
            item = heap.item_type(self.t, [x["item"], y["item"]])
        if heap.are_alike(x["item"], item):
            return x, type(y)(y, item=item)
        if not self.skip_shared:  # A loop has relied on what it started with.
            raise Mismatch(newcomers=[item], opened=owner)
        return type(x)(x, item=item), type(y)(y, item=item)

    def _held(self, state: State, variable: Mutable) -> Any:
        if variable in state.heap:
            return state.heap[variable]
        return variable.original if isinstance(variable, ListVariable) else self.t.loader.parked.get(variable, {})

    def _are_out_of_step(self, x: dict[str, Variable], y: dict[str, Variable]) -> bool:
        """Whether two cursors of a loop that is being unrolled are at different items."""
        if not self.t.constant(x["unrolled"]):
            return False
        return identity(self.t.number(x["position"])) != identity(self.t.number(y["position"]))

    def _entry(self, owner: Mutable, location: Location, key: Any, x: Variable, y: Variable) -> Variable:
        if x is ABSENT or y is ABSENT:
            if x is not y:
                raise Mismatch
            return ABSENT
        if isinstance(owner, IteratorVariable) and key in _STATIC_FIELDS:
            if self.t.constant(x) != self.t.constant(y):
                raise Mismatch
            return x
        return self.variable(location, x, y)

    def _aligned(self, table: Table, x: dict[Any, Variable], y: dict[Any, Variable]) -> list[dict[Any, Variable]]:
        """Two sets of changes to a real object, each filled in with the original values."""
        keys = list(x | y)
        if not _are_same_keys(x, y):
            added = [[key for key in side if heap.original(self.t, table, key) is ABSENT] for side in (x, y)]
            if not _are_same_keys(added[0], added[1]):
                raise Mismatch
        return [{key: side.get(key) or heap.original(self.t, table, key) for key in keys} for side in (x, y)]
