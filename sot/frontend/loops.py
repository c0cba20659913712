"""Turns a loop in the bytecode into a `for` or `while` region, or unrolls one iteration of it.

The body is traced from the state at the header. Whatever differs when it comes round again is carried, and the
body is traced anew until that settles. A path that comes round in a state of another structure (a list is longer,
a scalar has become an array) leaves the region, and meets the header afresh. Unrolling and peeling are both that.
"""

from __future__ import annotations

import dataclasses
import operator

from sot.frontend import heap, merge
from sot.frontend import instructions as ins
from sot.frontend.counting import Counter, Uncounted
from sot.frontend.intrinsics import DONE
from sot.frontend.merge import Location, Mismatch
from sot.frontend.regions import FALSE, Explorer, Exporter, Path, Stop, Unroll, alone, defined_in, with_results
from sot.frontend.signals import Abandon, Reason
from sot.frontend.state import Ending, Exit, State
from sot.frontend.trace import LoopMemory
from sot.frontend.variables import Const, ListVariable
from sot.graph import sizes
from sot.graph.control import For, If, While, Yield
from sot.graph.ir import Block, Constant, Node, Undefined, Value, identity
from sot.graph.sizes import Dim, Symbol
from sot.graph.types import Array, Joiner, Scalar, Type, accepts, defined_symbols, integer, joinable

_TINY_RANGE = 4  # A constant range up to here is unrolled, if it has no loop inside.
_SHORT_LIST = 16  # A comprehension up to here keeps track of its items.
_MOST_UNROLLED_ON_DEMAND = 64
_MOST_COMPILES_UNROLLING = 6
_MOST_PEELED = 4
_MOST_UNROLLED_NODES, _MOST_STEPS_IN_A_ROW = 1200, 10_000
_MOST_UNROLLED_STEPS = 4000  # For a loop with loops inside, where each level multiplies the work.
_VISITS_BEFORE_GUESSING = 3
_MOST_LAPS = 2048
_MOST_ATTEMPTS = 16
_NEXT_ITEM = Ending(Exit.PAUSE, None, "the next item of a long container")


def trace_loop(explorer: Explorer, state: State, stop: Stop) -> list[Path]:
    explorer.loops_met += 1
    return _Loop(explorer, state, stop).paths()


def _covering(type_: Type, earlier: Type | None) -> Type:
    """The type of a slot, with every class that an earlier attempt found in it."""
    if not isinstance(type_, Scalar):
        return type_
    return Scalar.of(*type_.classes, *(earlier.classes if isinstance(earlier, Scalar) else ()))


def _as_loose(array: Array, earlier: Array, own: frozenset[Symbol]) -> Array:
    """`array`, but with the extents that varied in an earlier slot, and without the strides that did."""
    shape = tuple(
        old if sizes.bare_symbol(old) in own else new for old, new in zip(earlier.shape, array.shape, strict=True)
    )
    if earlier.is_dense():
        return Array.dense(array.dtype, shape, array.order)
    strides = tuple(None if old is None else new for old, new in zip(earlier.strides, array.strides, strict=True))
    return Array(array.dtype, shape, array.order, strides)


def _keeps_layout(slot: Array, value: Array, own: set[Symbol], renamed: dict[Symbol, Dim]) -> bool:
    """Whether an array fits a slot, where the symbols in `own` may stand for any size, the same one throughout."""
    for mine, theirs in zip(slot.shape, value.shape, strict=True):
        symbol = sizes.bare_symbol(mine)
        if theirs != (renamed.setdefault(symbol, theirs) if symbol and symbol in own else mine):
            return False
    return (slot.is_dense() and value.is_dense(slot.order)) or all(
        mine is None or (mine == theirs and own.isdisjoint(sizes.free_symbols(mine)))
        for mine, theirs in zip(slot.strides, value.strides, strict=True)
    )


@dataclasses.dataclass
class _Attempt:
    body: Block
    start: State
    params: dict[Location, tuple[Value, Value]]  # The init arg and the iter arg.
    paths: list[Path] = dataclasses.field(default_factory=list)
    index: Value | None = None


class _Loop:
    def __init__(self, explorer: Explorer, entry: State, outer_stop: Stop) -> None:
        self.explorer, self.t, self.entry, self.outer_stop = explorer, explorer.t, entry, outer_stop
        frame = entry.frames[-1]
        self.flow, self.header, self.depth, self.site = frame.flow, frame.pc, len(entry.frames), entry.site
        if not frame.came_round:
            frame.laps = {**frame.laps, self.header: 0}
        self.laps = frame.laps.get(self.header, 0)
        frame.came_round = True
        self.t.builder.position = entry.position
        self.carried: dict[Location, Type] = {}
        self.counter: Counter | None = None
        self.count: Value | None = None
        self._items_left, self._is_resumed = 0, False  # Of what is being unrolled.
        self._is_outermost = not explorer.loops and not any(frame.owner for frame in entry.frames)
        self._was_static = False  # Whether the first iteration took one path, whatever the data.
        self._own: frozenset[Symbol] = frozenset()  # The symbols that stand for carried sizes.
        self.is_unrolled = self.site in self.t.lessons.unrolled
        self.memory = self.t.lessons.loops.setdefault((self.site, self.laps > 0), LoopMemory())
        self.memory.visits += 1
        if self.laps <= 1:
            self.memory.first_step = self.t.steps
        self._nest_steps = 0  # Those of the latest lap, if it had a loop inside.

    def _has_left(self, state: State) -> bool:
        """Whether a path is back at the header, or can no longer get there."""
        if len(state.frames) < self.depth:
            return True
        frame, top = state.frames[self.depth - 1], state.frames[-1]
        if frame.flow is not self.flow or frame.pc not in self.flow.loops[self.header]:
            return True
        if frame is top:
            return frame.pc == self.header
        return top.pc in top.flow.doomed and not any(f.flow.catcher(f.pc) for f in state.frames[self.depth - 1 :])

    def _is_back(self, path: Path) -> bool:
        return not path.state.ending and path.state.site == self.site and path.state.frames[-1].came_round

    def paths(self) -> list[Path]:
        self._find_count()
        self.exporter = Exporter(self.t)
        peeled = self.t.lessons.peeled.setdefault(self.site, set())
        self._open_remembered_lists()
        if self.is_unrolled or (peeled and merge.outline(self.t, self.entry) in peeled):
            return self._one_lap()
        choices = len(self.t.choices)
        try:
            for _ in range(_MOST_ATTEMPTS):
                del self.t.choices[choices:]
                attempt = self._attempt()
                outcome = self._settle(attempt)
                if outcome is not None:
                    return outcome
        except _NoRegion:
            if self.count and self.explorer.loops:  # Finding this out at each level of a nest would be exponential.
                peeled.add(merge.outline(self.t, self.entry))
        except Unroll as request:
            if self.t.unrollable & request.symbols:
                raise
            self.t.lessons.unrolled.add(self.site)
            self.is_unrolled = True
        del self.t.choices[choices:]
        return self._one_lap()

    def _find_count(self) -> None:
        frame = self.entry.frames[-1]
        inst = frame.instruction
        counter = Counter.of(self.t, frame.stack[-inst.depth]) if isinstance(inst, ins.Advance) else None
        if counter:
            self.is_unrolled |= counter.is_unrolled
            self._items_left, self._is_resumed = counter.items_left(), counter.is_resumed
        if not counter or self.is_unrolled or self.flow.contains(self.header, ins.Yield):
            return
        self.counter, self.count = counter, counter.remaining()
        is_innermost = self.flow.loops[self.header].isdisjoint(self.flow.loops.keys() - {self.header})
        most = _TINY_RANGE if is_innermost and not self.laps else 0
        if isinstance(self.count, Constant) and self.count.value <= most:
            self.is_unrolled = True
            if self.count.value > 0:
                counter.mark_unrolled()

    @property
    def _trips(self) -> int | None:
        """The number of laps in the call being traced, if that follows from the inputs."""
        return sizes.example_of(self.count.size) if self.count else None

    # Attempts

    @property
    def _guesses(self) -> bool:
        """Whether to risk a type that is looser than it need be, since the loop keeps being traced."""
        return self.memory.visits > _VISITS_BEFORE_GUESSING and not self.t.history.is_exhaustive

    def _open_remembered_lists(self) -> None:
        if self.memory.opened and self._guesses and not self.is_unrolled:
            found = merge.lists(self.t, self.entry)
            self.t.state = self.entry
            for location, item in self.memory.opened.items():
                if location in found:
                    heap.open_list(self.t, found[location], [item])

    def _remembered(self) -> None:
        """Start from what this loop carried when an enclosing loop was last traced, so that nests stay cheap."""
        known, joiner = self.memory.carried, Joiner()

        def widen(location: Location, value: Value) -> Value:
            if location in known:
                type_, earlier = value.type, known[location]
                if (
                    self._guesses
                    and isinstance(type_, Array)
                    and isinstance(earlier, Array)
                    and joinable(type_, earlier)
                ):
                    type_ = joiner.join(type_, _as_loose(type_, earlier, self.memory.own)) or type_
                self._carry(location, _covering(type_, earlier))
            return value

        for depth, frame in enumerate(self.entry.frames if self._guesses else ()):
            for slot, variable in enumerate(frame.locals):
                if variable and (depth, frame.flow.names[slot]) in known:  # It may be an input that is still unread.
                    frame.locals[slot] = self.t.look(variable)
        if known and (not self.laps or self._guesses):
            merge.map_values(self.t, self.entry, widen)

    def _carry(self, location: Location, type_: Type) -> None:
        self.carried[location] = type_
        self._own |= {s for s, _ in defined_symbols(type_) if not self.exporter.is_visible(s.size)}

    def _attempt(self) -> _Attempt:
        t, explorer = self.t, self.explorer
        if not self.carried:
            self._remembered()
        params = {}

        def carry(location: Location, value: Value) -> Value:
            if location not in self.carried:
                return value
            name = location[-1] if isinstance(location[-1], str) and location[-1].isidentifier() else ""
            params[location] = value, Value(self.carried[location], name=name)
            return params[location][1]

        start = merge.map_values(t, self.entry, carry) if self.carried else self.entry.fork()
        attempt = _Attempt(Block(param for _, param in params.values()), start, params)
        unrollable, own = t.unrollable, [symbol for _, p in params.values() for symbol, _ in defined_symbols(p.type)]
        with t.builder.inside(attempt.body):
            if self.counter and self.count:
                size = self.count.size
                own.append(Symbol(0, size - 1, estimate=sizes.estimate_of(size) // 2))
                attempt.index = Value(integer(own[-1].size))
                attempt.body.params.insert(0, attempt.index)
                self.counter.move(start, t.wrap(attempt.index))
            if self._may_unroll():
                t.unrollable |= {symbol for symbol in own if symbol.example is None}
            explorer.loops += 1
            t.forks += 1
            try:
                attempt.paths = self._run_lap(start.fork(), self._has_left)
            finally:
                explorer.loops -= 1
                t.forks -= 1
                t.unrollable = unrollable
        return attempt

    def _run_lap(self, state: State, stop: Stop) -> list[Path]:
        t, explorer = self.t, self.explorer
        steps, loops = t.steps, explorer.loops_met
        paths = explorer.run(explorer.advance(state, stop, at_header=True), stop)
        self._nest_steps = t.steps - steps if explorer.loops_met > loops else 0
        return paths

    @property
    def _is_costly_to_unroll(self) -> bool:
        laps = self.laps + (self._trips or 1)
        return self._nest_steps * laps > _MOST_UNROLLED_STEPS and not self.t.history.is_exhaustive

    def _may_unroll(self) -> bool:
        if self.count is None:
            return self._was_static
        is_short = self._trips is not None and self._trips <= _MOST_UNROLLED_ON_DEMAND
        return (is_short and self.t.history.compiles < _MOST_COMPILES_UNROLLING) or self._must_track_items()

    def _must_track_items(self) -> bool:
        is_known = self._was_static if self.count is None else self._trips is not None
        return is_known and self.t.history.is_exhaustive

    def _settle(self, attempt: _Attempt) -> list[Path] | None:
        """The paths after the loop, or None if what it carries has changed and it must be traced again."""
        t = self.t
        backs = [path for path in attempt.paths if self._is_back(path)]
        if not self.carried and not self.count:
            self._was_static = len(attempt.paths) == 1
        matched: list[tuple[Path, dict[Location, Value]]] = []
        changed = False
        for path in backs:
            back = path.state.fork()
            try:
                if self.counter:
                    self.counter.rewind(attempt.start, back)
                pairs = merge.pairs(t, attempt.start, back)
            except Uncounted:
                self.counter = self.count = None
                return None
            except Mismatch as mismatch:
                if mismatch.opened and (mismatch.opened.source or mismatch.opened in self.entry.heap):
                    t.state = self.entry
                    heap.admit(t, mismatch.opened, *mismatch.newcomers)
                    return None
                if mismatch.grown and self._should_open(mismatch.grown):
                    t.state = self.entry
                    item = heap.open_list(t, mismatch.grown, mismatch.newcomers)["item"]
                    self.memory.opened[mismatch.location] = item
                    return None
                continue
            changed |= self._widen(attempt, back, pairs)
            matched.append((path, {location: b for location, (_, b) in pairs.items()}))
        if not matched:
            if self.count or self.carried:
                raise _NoRegion
            t.builder.block.nodes += attempt.body.nodes
            return self._lapped(attempt.paths, static=self._was_static and not self._is_costly_to_unroll)
        return None if changed else self._build(attempt, matched)

    def _should_open(self, grown: ListVariable) -> bool:
        if grown.source is None and (grown not in self.entry.heap or self._must_track_items()):
            return False
        if self._is_costly_to_unroll:
            return True
        is_comprehension = self.flow.contains(self.header, list.append) or self.entry.frames[-1].is_library
        if self.count is None:
            return not self._was_static or self.laps >= _SHORT_LIST * (1 if self.t.history.compiles else 4)
        if isinstance(self.count, Constant):
            return self.count.value > (2 * _SHORT_LIST if is_comprehension else _SHORT_LIST // 2)
        return self._trips is None or self._trips > _SHORT_LIST or not is_comprehension or self.t.history.compiles > 1

    def _widen(self, attempt: _Attempt, back: State, pairs: dict[Location, tuple[Value, Value]]) -> bool:
        """Carry whatever differs, with a type that covers both sides. Gives whether that changes anything."""
        own = {symbol for _, param in attempt.params.values() for symbol, _ in defined_symbols(param.type)} & self._own
        renamed: dict[Symbol, Dim] = {}
        settled = True
        for location, (a, b) in pairs.items():
            if location not in attempt.params:
                settled &= a is b
            elif isinstance(a.type, Array):
                settled &= _keeps_layout(a.type, b.array, own, renamed)
            else:
                settled &= accepts(a.type, b.type)
        if settled:
            return False
        joiner = Joiner()
        for location, (a, b) in pairs.items():
            if a is not b or location in attempt.params:
                self._carry(location, _covering(joiner.join(a.type, b.type) or a.type, self.carried.get(location)))
        # The entry learns which places of real objects the body changes, and forgets variables that it overwrites.
        self.entry = self._like(back)
        return True

    def _like(self, back: State) -> State:
        return merge.merge(self.t, self.entry, back, lambda _, a, b: a, keep_dead=False)

    # Results

    def _one_lap(self) -> list[Path]:
        def stop(state: State) -> bool:
            return self._has_left(state) or self.outer_stop(state)

        if self._has_taken_too_long():
            self.entry.ending = _NEXT_ITEM
            return [Path(self.entry)]
        first, steps = len(self.t.builder.block.nodes), self.t.steps
        paths = self._run_lap(self.entry, stop)
        if self._is_too_long(self.t.builder.block.nodes[first:], self.t.steps - steps):
            for path in filter(self._is_back, paths):  # From there on, one segment serves every lap.
                path.state.ending = _NEXT_ITEM
        is_short = self._trips is not None and 0 < self._trips <= 2 * _SHORT_LIST
        return self._lapped(paths, static=self.is_unrolled or (is_short and not self._is_costly_to_unroll))

    @property
    def _may_pause(self) -> bool:
        return self.is_unrolled and self._is_outermost and not self.t.history.is_exhaustive

    def _has_taken_too_long(self) -> bool:
        """Paths that cannot be merged each trace every lap, which no single lap shows."""
        spent = self.t.steps - self.memory.first_step
        return self._may_pause and self.laps + self._items_left > _SHORT_LIST and spent > _MOST_STEPS_IN_A_ROW

    def _is_too_long(self, lap: list[Node], steps: int) -> bool:
        """Whether unrolling the rest of a loop over a container would take long to compile."""
        left, nodes = self._items_left, sum(1 for outer in lap for _ in outer.walk(handlers=False))
        is_long = left * nodes > _MOST_UNROLLED_NODES or left * steps > _MOST_STEPS_IN_A_ROW
        return self._may_pause and (self._is_resumed or (left > _SHORT_LIST and is_long))

    def _lapped(self, paths: list[Path], static: bool) -> list[Path]:
        """Count an iteration that was not made part of a region, and give up on a loop that never settles."""
        restless = self.t.lessons.restless
        most_peeled = 0 if self.site in restless else _MOST_PEELED // (2 if self._is_costly_to_unroll else 1)
        for path in filter(self._is_back, paths):
            frame = path.state.frames[-1]
            frame.laps = {**frame.laps, self.header: self.laps + 1}
            if self.t.history.is_exhaustive and (static or self._must_track_items()):
                continue
            if self.laps >= _MOST_LAPS:
                cause = Abandon(Reason.TOO_LARGE, f"a loop would be unrolled over {_MOST_LAPS} times")
                path.state.ending = Ending(Exit.PAUSE, cause)
            elif self.laps >= most_peeled and not static:
                if self.explorer.loops:  # Peeling it again at each level of a nest would be exponential.
                    restless.add(self.site)
                path.state.ending = Ending(Exit.PAUSE, None, "the types in a loop where they keep changing")
        return paths

    def _build(self, attempt: _Attempt, matched: list[tuple[Path, dict[Location, Value]]]) -> list[Path]:
        t, body = self.t, attempt.body
        inits = [init for init, _ in attempt.params.values()]
        params = [param for _, param in attempt.params.values()]
        leaving = [path for path in attempt.paths if all(path is not back for back, _ in matched)]
        with t.builder.inside(body):
            nexts = [self._pick(matched, location, param) for location, (_, param) in attempt.params.items()]
            stop: Value = FALSE
            for path in leaving:
                stop = path.flag if stop is FALSE else t.apply(operator.or_, [stop, path.flag])
        inner, exported = defined_in(body), {}
        results = [Value(param.type, name=param.name) for param in params]

        def export(value: Value, init: Value | None = None) -> Value:
            """A slot that carries a value out on the last iteration."""
            if value not in inner:
                return value
            if (value, init) not in exported:
                type_ = self.exporter.type(value.type)
                inits.append(init or Undefined(type_))
                params.append(Value(type_))
                nexts.append(value)
                results.append(Value(type_, name=value.name))
                exported[value, init] = results[-1]
            return exported[value, init]

        paths = [
            Path(merge.map_values(t, path.state, lambda _, x: export(x)), export(path.flag, FALSE)) for path in leaving
        ]
        stopped = export(stop, FALSE)
        body.params = [*([attempt.index] if attempt.index else []), *params]
        body.nodes.append(Node(Yield(), [*nexts, stop]))
        op, operands = (For(), [self.count, *inits]) if self.count else (While(), inits)
        node = with_results(Node(op, operands, (), [body], self.entry.position), results)
        t.state = self.entry
        self.explorer.exits.catch_errors_of(node)  # For KeyboardInterrupt.
        t.builder.block.nodes.append(node)
        self.memory.carried, self.memory.own = dict(self.carried), self._own
        self._lapped(paths, static=False)
        if not self.count:
            if not paths:  # Only an exception ends it.
                paths = [Path(self.entry.fork())]
                paths[0].state.ending = Ending(Exit.PAUSE)
            return alone(paths)
        final = dict(zip(attempt.params, results, strict=False))
        spent = merge.map_values(t, self.entry, lambda location, value: final.get(location, value))
        if not paths:
            return self._after_last_item(spent)
        return self.explorer.fork(stopped, lambda: alone(paths), lambda _: self._after_last_item(spent))

    def _pick(self, matched: list[tuple[Path, dict[Location, Value]]], location: Location, param: Value) -> Value:
        """The next value of a slot, from whichever path came round."""
        value = matched[-1][1][location]
        for path, values in matched[:-1]:
            if identity(values[location]) != identity(value):
                arms = [Block(nodes=[Node(Yield(), [x])]) for x in (values[location], value)]
                type_ = Joiner().join(values[location].type, value.type) or param.type
                value = self.t.builder.append(Node(If(), [path.flag], [type_], arms)).result
        return value

    def _after_last_item(self, state: State) -> list[Path]:
        """Ask the iterator once more, as CPython does. Paths on which it has an item cannot happen."""
        t, explorer, counter = self.t, self.explorer, self.counter
        assert counter
        t.state, t.builder.position = state, state.position
        counter.move(state, t.compute(max, self.count, 0))
        if len(counter.cursors) == 1:
            heap.edit_fields(t, counter.cursors[0], spent=Const(True))
            return explorer.advance(state, lambda _: True, at_header=True)

        def answered(other: State) -> bool:
            depth = len(other.frames)
            return depth < self.depth or (depth == self.depth and other.frames[-1].pc != self.header)

        paths = explorer.run(explorer.advance(state, answered, at_header=True), answered)
        return alone([path for path in paths if not self._has_item(path.state)])

    def _has_item(self, state: State) -> bool:
        if state.ending or len(state.frames) != self.depth or state.frames[-1].pc != self.header + 1:
            return False
        answer = state.frames[-1].stack[-1]
        return not (isinstance(answer, Const) and answer.value is DONE)


class _NoRegion(Exception):
    """No path comes round in the state that it started in."""
