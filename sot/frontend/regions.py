"""Follows every path through the bytecode, and builds `if` regions where paths part and meet.

At any moment there is a list of paths, of which exactly one is live at run time. The one that is furthest behind
runs next, under its flag, until it catches up with another. Paths whose states match then become one.
"""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Callable, Iterator

from sot.frontend import evaluator, merge
from sot.frontend.evaluator import Choice
from sot.frontend.exits import Exits
from sot.frontend.loader import MODEST_INT
from sot.frontend.merge import Mismatch
from sot.frontend.signals import Abandon, Break, Bypass, Reason, Restart, Reveal, Split
from sot.frontend.state import Ending, Exit, Frame, State
from sot.frontend.trace import Trace, int_size
from sot.graph import sizes
from sot.graph.control import If, Return, Yield
from sot.graph.ir import Block, Constant, Node, Position, Undefined, Value, identity
from sot.graph.sizes import Dim, Symbol
from sot.graph.types import BOOL, Array, Joiner, Scalar, Type, integer
from sot.ops.scalars import Apply, HasClass, Narrow, classes_of

MAX_STEPS = 100_000
_PATIENCE = 100  # How much longer a trace may run when there is nothing to fall back on.
_MOST_PATHS = 12
_DEEPEST_ELSE = 20
_DEEPEST_REGION = 60
TRUE, FALSE = Constant(True), Constant(False)

Stop = Callable[[State], bool]


@dataclasses.dataclass(eq=False)
class Path:
    state: State
    flag: Value = TRUE


class Unroll(Exception):
    """The counter of an enclosing loop is needed as a constant."""

    def __init__(self, symbols: frozenset[Symbol]) -> None:
        self.symbols = symbols


class Exporter:
    """Gives values types that mean the same outside the region that made them."""

    def __init__(self, t: Trace) -> None:
        self._first_inner, self._inputs = Symbol().serial, t.loader.input_symbols
        self._outside: dict[Dim, Dim] = {}

    def is_visible(self, dim: Dim) -> bool:
        return all(symbol.serial < self._first_inner or symbol in self._inputs for symbol in sizes.free_symbols(dim))

    def _extent(self, dim: Dim) -> Dim:
        if self.is_visible(dim):
            return dim
        return self._outside.setdefault(dim, sizes.new_extent(estimate=sizes.estimate_of(dim)))

    def type(self, type_: Type) -> Type:
        if isinstance(type_, Scalar):
            return type_ if type_.size is None or self.is_visible(type_.size) else Scalar.of(int)
        if not isinstance(type_, Array):
            return type_
        shape = tuple(map(self._extent, type_.shape))
        if type_.is_dense():
            return Array.dense(type_.dtype, shape, type_.order)
        strides = tuple(stride if stride is not None and self.is_visible(stride) else None for stride in type_.strides)
        return Array(type_.dtype, shape, type_.order, strides)


def defined_in(block: Block) -> set[Value]:
    return {*block.params, *(result for node in block.nodes for result in node.results)}


def with_results(node: Node, results: list[Value]) -> Node:
    node.results = results
    for result in results:
        result.node = node
    return node


def alone(paths: list[Path]) -> list[Path]:
    """The paths that are possible from here on. If there is only one, it needs no flag."""
    return [Path(paths[0].state)] if len(paths) == 1 else paths


class Explorer:
    def __init__(self, t: Trace, exits: Exits, trace_loop: Callable[[Explorer, State, Stop], list[Path]]) -> None:
        self.t, self.exits, self._trace_loop = t, exits, trace_loop
        self.loops = 0  # Inside a loop, a path that has ended waits to be carried out of it.
        self.loops_met = 0
        # Inlining a recursion may have used up one allowance.
        self._most_steps = MAX_STEPS * (_PATIENCE if t.history.is_exhaustive else 1 + t.lessons.no_recursion)

    def run(self, paths: list[Path], stop: Stop) -> list[Path]:
        """Run paths until each has stopped or ended."""
        while True:
            for extra in sorted(paths, key=_place)[_MOST_PATHS:]:
                extra.state.ending = extra.state.ending or Ending(Exit.PAUSE, None, "the types of many variables")
            ended = [] if self.loops else [path for path in paths if path.state.ending]
            runnable = [path for path in paths if not path.state.ending and not stop(path.state)]
            if not ended and not runnable:
                return paths
            # A path that can only raise goes first, so that the others need no region around them.
            first = ended[0] if ended else min(runnable, key=lambda path: (not self._is_doomed(path), _place(path)))
            if len(paths) > 1:
                paths = self._run_apart(first, [path for path in paths if path is not first], runnable, stop)
            elif ended:
                self.exits.finish(first.state)
                return []
            else:
                paths = self.advance(first.state, stop)

    def _is_doomed(self, path: Path) -> bool:
        frames = path.state.frames
        is_uncaught = not self.loops and not any(frame.flow.catcher(frame.pc) for frame in frames)
        return is_uncaught and frames[-1].pc in frames[-1].flow.doomed

    def _run_apart(self, first: Path, others: list[Path], runnable: list[Path], stop: Stop) -> list[Path]:
        start, depth = first.state.place, len(first.state.frames)
        places = [path.state.place for path in runnable if path is not first]
        limit = min((place for place in places if place > start), default=None)

        def caught_up(state: State) -> bool:
            if stop(state) or (limit is not None and state.place >= limit):
                return True
            # A twin that could not be merged is at the same place. They try again where control flow next joins.
            top = state.frames[-1]
            at_join = top.pc in top.flow.joins and len(state.frames) <= depth
            return start in places and at_join and state.place > start

        def rest(leaders: list[Path]) -> list[Path]:
            following = alone(others)
            if not leaders or self.t.branchings > _DEEPEST_ELSE:
                return following
            reached = min(map(_place, leaders))
            return self.run(following, lambda state: stop(state) or state.place >= reached)

        def lead() -> list[Path]:
            # Past some depth, the paths that this one parts into come out at once, so a long `elif` chain stays flat.
            if self.t.branchings > _DEEPEST_ELSE and not first.state.ending:
                return self.advance(first.state, caught_up)
            return self.run([Path(first.state)], caught_up)

        return self.fork(first.flag, lead, rest)

    def advance(self, state: State, stop: Stop, at_header: bool = False) -> list[Path]:
        """Run one path until it stops, ends, parts or enters a loop."""
        t = self.t
        while True:
            t.state, frame = state, state.frames[-1]
            try:
                self._check_limits(state)
                if frame.pc in frame.flow.loops and not at_header and not t.lessons.abandon:
                    if t.lessons.detours and state.site in t.lessons.detours and _can_hand_over(frame):
                        raise Bypass(Reason.LIGHT_LOOP, "this loop")
                    return self._trace_loop(self, state, stop)
                at_header = False
                choice = evaluator.step(t)
            except Split as split:
                return self._split(state, split.variable.value, stop)
            except (Break, Reveal) as signal:
                self._pause(state, signal)
                return [Path(state)]
            t.steps += 1
            if choice:
                return self._choose(state, choice)
            if state.ending or stop(state):
                return [Path(state)]

    def _check_limits(self, state: State) -> None:
        t = self.t
        if cause := t.lessons.abandon:
            frame = state.frames[-1]
            if _can_hand_over(frame):
                raise Abandon(cause.reason, cause.subject)
            if isinstance(frame.instruction, evaluator.CALLS) and not frame.owner:
                raise Break(cause.reason, cause.subject)
        elif t.steps + t.lessons.steps > self._most_steps or t.forks > _DEEPEST_REGION:
            codes = [frame.flow for frame in state.frames if not frame.is_library]
            if len(set(codes)) < len(codes) and not t.lessons.no_recursion:
                t.lessons.no_recursion = True
            else:
                t.lessons.give_up()
            raise Restart

    def _pause(self, state: State, signal: Break | Reveal) -> None:
        t = self.t
        if isinstance(signal, Break):
            # A copy, as the traceback would hold the frames of this trace, and so its arguments.
            state.ending = Ending(Exit.PAUSE, type(signal)(signal.reason, signal.subject))
        elif signal.size is not None and (wanted := t.unrollable & sizes.free_symbols(signal.size)):
            raise Unroll(wanted)
        elif t.steps == 0:  # Every value is real already, so there is nothing to wait for.
            state.ending = Ending(Exit.PAUSE, Break(Reason.UNSUPPORTED, signal.subject))
        else:
            state.ending = Ending(Exit.PAUSE, None, signal.subject)

    def _choose(self, state: State, choice: Choice) -> list[Path]:
        other = state.fork()
        state.frames[-1].go_to(state.frames[-1].pc + 1)
        other.frames[-1].go_to(choice.target)
        negated = self.negation(choice.condition)
        flags = (negated, choice.condition) if choice.when else (choice.condition, negated)
        return [Path(state, flags[0]), Path(other, flags[1])]

    def negation(self, condition: Value) -> Value:
        node = condition.node
        if node and node.op == Apply(operator.not_) and node.operands[0].type == BOOL:
            return node.operands[0]
        return self.t.apply(operator.not_, [condition])

    def _split(self, state: State, value: Value, stop: Stop) -> list[Path]:
        """Evaluate the instruction once for a scalar's first class, and once for its others."""
        t, classes = self.t, classes_of(value)

        def narrowed(subset: tuple[type, ...]) -> list[Path]:
            narrow = Constant(None) if subset == (type(None),) else t.builder.emit(Narrow(subset), value)
            twin = merge.map_values(t, state, lambda _, other: narrow if other is value else other)
            return self.advance(twin, lambda _: True, at_header=True)

        return self.fork(
            t.builder.emit(HasClass(classes[:1]), value), lambda: narrowed(classes[:1]), lambda _: narrowed(classes[1:])
        )

    def fork(
        self, condition: Value, then: Callable[[], list[Path]], otherwise: Callable[[list[Path]], list[Path]]
    ) -> list[Path]:
        t, exporter = self.t, Exporter(self.t)
        blocks, position = (Block(), Block()), t.builder.position
        t.forks += 1
        t.branchings += 1
        try:
            with t.builder.inside(blocks[0]):
                first = then()
            with t.builder.inside(blocks[1]):
                second = otherwise(first)
        finally:
            t.forks -= 1
            t.branchings -= 1
        if first and second:
            return _Join(self, condition, blocks, exporter).paths(first, second, position)
        # An arm with no paths has returned, or cannot be reached. What is left needs no region.
        kept, closed = blocks if first or (not second and not _is_terminated(blocks[1])) else blocks[::-1]
        if _is_terminated(closed):
            empty = Block(nodes=[Node(Yield())])
            arms = [empty, closed] if kept is blocks[0] else [closed, empty]
            t.builder.block.nodes.append(Node(If(), [condition], (), arms, position))
        t.builder.block.nodes += kept.nodes
        return first or second


def _can_hand_over(frame: Frame) -> bool:
    """CPython can take over only between its own instructions, and not in the middle of an iterator's step."""
    return frame.instruction.offset is not None and not frame.owner


def _place(path: Path) -> tuple[float, ...]:
    return path.state.place


def _is_modest(value: Value) -> bool:
    return (size := int_size(value)) is not None and sizes.within(size, -MODEST_INT, MODEST_INT)


def _is_terminated(block: Block) -> bool:
    return bool(block.nodes) and isinstance(block.terminator.op, Return)


class _Join:
    """Builds the `if` node that carries the paths of two arms out, merging those that match."""

    def __init__(self, explorer: Explorer, condition: Value, blocks: tuple[Block, Block], exporter: Exporter) -> None:
        self.explorer, self.condition, self.blocks, self.exporter = explorer, condition, blocks, exporter
        self.inner = defined_in(blocks[0]) | defined_in(blocks[1])
        self.slots: dict[tuple[object, object], tuple[Value, Value, Value]] = {}
        self.joiner = Joiner()

    def slot(self, a: Value | None, b: Value | None) -> Value:
        """The value that is `a` after the first arm and `b` after the second; None is "does not matter"."""
        given = [value for value in (a, b) if value is not None]
        if identity(given[0]) == identity(given[-1]) and given[0] not in self.inner:
            return given[0]
        key = (a and identity(a), b and identity(b))
        if key not in self.slots:
            type_ = self.joiner.join(given[0].type, given[-1].type)
            assert type_
            if type_ not in (given[0].type, given[-1].type) and all(map(_is_modest, given)):
                type_ = integer(Symbol(-MODEST_INT, MODEST_INT).size)
            # Sizes that both arms agree on come from outside them, and the joiner has renamed the others.
            result = Value(self.exporter.type(type_) if len(given) == 1 else type_, name=given[0].name)
            self.slots[key] = a or Undefined(result.type), b or Undefined(result.type), result
        return self.slots[key][2]

    def _flag(self, a: Value, b: Value) -> Value:
        if isinstance(a, Constant) and isinstance(b, Constant) and a.value != b.value:
            return self.condition if a.value else self.explorer.negation(self.condition)
        return self.slot(a, b)

    def _pairs(self, first: list[Path], second: list[Path]) -> Iterator[tuple[State, Value, Value]]:
        t, unmatched = self.explorer.t, list(second)
        for path in first:
            for other in (other for other in unmatched if other.state.place == path.state.place):
                try:
                    state = merge.merge(t, path.state, other.state, lambda _, a, b: self.slot(a, b), skip_shared=True)
                except Mismatch:
                    continue
                unmatched.remove(other)
                yield state, path.flag, other.flag
                break
            else:
                yield self._export(path.state, 0), path.flag, FALSE
        for other in unmatched:
            yield self._export(other.state, 1), FALSE, other.flag

    def _export(self, state: State, arm: int) -> State:
        if not self.blocks[arm].nodes:
            return state
        return merge.map_values(
            self.explorer.t, state, lambda _, value: self.slot(*((None, value) if arm else (value, None)))
        )

    def paths(self, first: list[Path], second: list[Path], position: Position | None) -> list[Path]:
        pairs = list(self._pairs(first, second))
        paths = [Path(state, self._flag(a, b) if len(pairs) > 1 else TRUE) for state, a, b in pairs]
        if self.slots or any(block.nodes for block in self.blocks):
            node = Node(If(), [self.condition], (), self.blocks, position)
            for arm, block in enumerate(self.blocks):
                block.nodes.append(Node(Yield(), [slot[arm] for slot in self.slots.values()]))
            results = [result for *_, result in self.slots.values()]
            self.explorer.t.builder.block.nodes.append(with_results(node, results))
        return paths
