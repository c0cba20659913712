"""Writes the user's loops: plainly, in vector lanes, or shared out among threads."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator

from sot.codegen.control import bodies, branches, estimates, independence, lookahead, restructuring, transposing
from sot.codegen.control.blocks import BlockWriter
from sot.codegen.control.tiling import Tiling
from sot.codegen.machine.llvm import I1, I64, Reg, Variable
from sot.codegen.nests import chunks
from sot.codegen.values import flags
from sot.codegen.values.context import NotParallel
from sot.codegen.values.numbers import Number
from sot.codegen.values.slots import Slots
from sot.graph import control, sizes
from sot.graph.control import For, If, Loop
from sot.graph.ir import Node, Value
from sot.graph.sizes import Dim
from sot.ops import accesses
from sot.ops.views import Load, Store

_HUGE = 1 << 31  # Two of these multiply without overflow.
_THREADED_WORK = 30_000


def write_region(outer: BlockWriter, node: Node) -> None:
    after = outer.live_at(outer.at + 1)
    if isinstance(node.op, If):
        branches.write(outer, node, after)
    else:
        _UserLoop(outer, node, after).write()
    outer.had_effect()


class _UserLoop:
    def __init__(self, outer: BlockWriter, node: Node, after: list[Value]) -> None:
        self.outer, self.node, self.b, self.shared = outer, node, outer.b, outer.shared
        self.body = node.regions[0]
        self.is_counted = isinstance(node.op, For)
        inits = control.init_args(node)
        needed = Node(node.op, node.operands[: self.is_counted], (), node.regions).inputs()
        self.live = [*after, *needed, *self.body.params[: self.is_counted]]
        self.inits = inits
        self.inner = [x for x in self.body.walk(handlers=False) if isinstance(x.op, Loop)]

    def write(self) -> None:
        b = self.b
        if b.lanes.count > 1:
            return self._in_lanes()
        count = self.outer.number(self.node.operands[0]).only if self.is_counted else None
        obstacle = (
            "an outer loop is tiled" if self.shared.tiling else independence.obstacle(self.node, self.shared.aliases)
        )
        with (
            restructuring.with_transposed_copies(self.shared, self.node),
            b.changed(loop_depth=b.loop_depth + 1, recurrences=(), may_start_over=self.node in self.shared.unseen),
        ):
            body = bodies.plan(b, self.node, self.shared.aliases, is_independent=obstacle is None)
            whole = count and body and restructuring.WholeLoop(self.outer, self.node, self.live, body, count)
            if whole and ((obstacle is None and not self._lookaheads() and whole.absorb()) or whole.sink()):
                return None
            if count and self._tiled(count, is_independent=obstacle is None):
                return None
            if whole and obstacle and whole.may_pipeline() and self._attempt(whole.pipeline) is None:
                return whole.define_results()
            if obstacle is None and count:
                obstacle = self._independently(count)
            if obstacle:
                b.remarks.append((self.node.position, f"a native loop, in order because {obstacle}"))
                stored = {accesses.root_of(x.operands[0]) for x in self.body.nodes if isinstance(x.op, Store)}
                with b.changed(counter=control.counter(self.node) if count else None, recurrences=stored):
                    self._in_order(b.const(0, I64), count)
        return None

    def _attempt(self, action: Callable[[], None]) -> str | None:
        """Give the reason if `action` cannot be written, leaving no trace of it."""
        remarks = len(self.b.remarks)
        try:
            with self.b.attempt():
                action()
        except NotParallel as refusal:
            del self.b.remarks[remarks:]
            return refusal.args[0]
        return None

    def _tiled(self, count: Reg, is_independent: bool) -> bool:
        """Run the whole loop for one slab of its arrays after another, if no slab needs any other."""
        b, shared = self.b, self.shared
        known, moved = b.known.copy(), [each.root for each in shared.transposed if not each.copy.twin]

        def is_known_outside(dim: Dim) -> bool:
            return known.keys() >= sizes.free_symbols(dim)

        tiling = (
            None
            if b.activation.is_task
            else Tiling.propose(self.node, shared.aliases, is_known_outside, is_independent, moved)
        )
        each = estimates.work(self.body.nodes)
        if tiling is None or each * sizes.estimate_of(estimates.trips(self.node)) < _THREADED_WORK:
            return False

        def slabs(start: Reg, stop: Reg) -> None:
            # With no rows there is one empty slab, as the loop's scalars may still warn or raise.
            with b.loop(start, b.intrinsic("smax", stop, 1), tiling.height) as first:
                tiling.bounds = first, b.intrinsic("smin", first + tiling.height, stop)
                with transposing.slabs(b, shared.storage, self.node, shared.aliases, tiling):
                    self._in_order(b.const(0, I64), count)

        extent, shared.tiling = b.size(tiling.extent), tiling
        try:
            is_written = (
                self._attempt(
                    lambda: self._share_out(count, each, extent, min(tiling.height, 16), slabs, tiling.height)
                )
                is None
            )
        finally:
            shared.tiling = None
        if is_written:
            b.remarks.append((self.node.position, "a native loop, run for one slab of its arrays at a time, threaded"))
        return is_written

    def _share_out(
        self, count: Reg, each: int, extent: Reg, multiple: int, run: Callable[[Reg, Reg], None], least: int = 0
    ) -> None:
        """Cut `extent` into chunks of at least `least`, for `count` iterations that each do so much work."""
        b, least = self.b, least or multiple
        total = b.intrinsic("smin", b.intrinsic("smax", count, 0), _HUGE) * min(each, _HUGE)
        number = chunks.count(b, total, (extent + (least - 1)) / least, 2 * chunks.MOST_CHUNKS)
        b.share_out(number, total, lambda chunk: run(*chunks.bounds(b, chunk, number, extent, multiple)))
        b.spend(total)

    def _independently(self, count: Reg) -> str | None:
        b = self.b
        lanes = estimates.lane_count(self.node, b.target, self.shared.aliases, self.shared.expand is None)
        each = max(estimates.work(self.body.nodes) // max(lanes // 2, 1), 1)
        trips = estimates.trips(self.node)
        work = each * sizes.estimate_of(trips)
        threaded = not b.activation.is_task and (
            work >= _THREADED_WORK or (b.loop_depth == 1 and not isinstance(trips, int))
        )

        def run(start: Reg, stop: Reg, lanes: int) -> None:
            self._side_by_side(start, stop, lanes) if lanes > 1 else self._in_order(start, stop)

        def write(is_threaded: bool, lanes: int) -> None:
            if is_threaded:
                least = max((ahead.least_share for ahead in self._lookaheads()), default=0)
                self._share_out(count, each, count, lanes, lambda start, stop: run(start, stop, lanes), least)
            else:
                run(b.const(0, I64), count, lanes)

        obstacle: str | None = "it is short"
        for is_threaded, width in dict.fromkeys([(threaded, lanes), (False, lanes), (threaded, 1)]):
            if is_threaded or width > 1:
                obstacle = self._attempt(functools.partial(write, is_threaded, width))
                if obstacle is None:
                    ways = [f"in vectors of {width}"] * (width > 1) + ["threaded when large"] * is_threaded
                    b.remarks.append((self.node.position, f"a native loop, {' and '.join(ways)}"))
                    break
        return obstacle

    def _iteration(self, finish: Callable[[Node], None], failure: Callable[[], str] | None = None) -> None:
        BlockWriter(self.shared, self.body, self.live, self.outer.flags, failure).write(finish)

    def _set_index(self, index: Reg) -> None:
        self.b.bind(control.counter(self.node), index)
        self.b.known[self.body.params[0]] = Number.of(self.b, int, index)

    def _polls(self) -> bool:
        """A loop that walks along an array ends soon by itself, and is charged as a whole."""
        if not self.is_counted or self.inner:
            return True
        symbol = control.counter(self.node)
        walks = any(
            isinstance(x.op, Load | Store) and any(symbol in sizes.symbols_of(at) for at in x.detail)
            for x in self.body.nodes
        )
        return not walks or estimates.work(self.body.nodes) > 4 * len(list(self.body.walk()))

    def _charge(self, trips: Reg) -> None:
        self.b.charge(trips * len(self.body.nodes))

    def _lookaheads(self) -> list[lookahead.Lookahead]:
        shared = self.shared
        found = () if shared.tiling else lookahead.lookaheads(self.b, shared.storage, self.node, shared.aliases)
        return [ahead for ahead in found if ahead.product.result not in shared.ahead]

    @contextlib.contextmanager
    def _counting(self, start: Reg, stop: Reg) -> Iterator[None]:
        b, shared, outer = self.b, self.shared, self.shared.ahead
        own = {ahead.product.result: ahead for ahead in self._lookaheads()}
        for ahead in own.values():
            ahead.start(b, shared.storage, start)
        shared.ahead = outer | own
        try:
            with b.loop(start, stop) as index:
                self._set_index(index)
                yield
        finally:
            shared.ahead = outer

    def _advance(self, stop: Reg) -> None:
        b, shared = self.b, self.shared
        for ahead in shared.ahead.values():
            if ahead.loop is self.node:
                with b.changed(on_failure=BlockWriter(shared, self.body, self.live, self.outer.flags).failure()):
                    ahead.advance(b, shared.storage, stop, self.outer.flags)

    def _in_order(self, start: Reg, stop: Reg | None) -> None:
        b, params = self.b, control.iter_args(self.node)
        slots, polls, done = Slots(b, self.shared.storage, params), self._polls(), b.label()
        slots.set(self.inits)

        def finish(end: Node) -> None:
            stops = self.outer.number(end.operands[-1]).only
            slots.set(end.operands)
            if polls:
                b.spend(b.const(len(self.body.nodes), I64), keeps_memory=self.is_counted)
            b.leave_if(stops, done, rarely=False)

        with self._counting(start, stop) if stop else b.forever():
            slots.get(params)
            if stop:
                self._advance(stop)
            self._iteration(finish)
        b.jump(done)
        b.place(done)
        if stop and not polls:
            self._charge(b.intrinsic("smax", stop - start, 0))
        slots.get(self.node.results)

    def _side_by_side(self, start: Reg, stop: Reg, lanes: int) -> None:
        b, shared, symbol = self.b, self.shared, control.counter(self.node)
        # A lane may warn of an iteration that Python never reaches. Securing the flags at each step is slow, so a
        # loop that can be redone from its start secures them only once.
        overtakes = not b.activation.is_task and flags.may_warn_before_raising(self.body.nodes)
        restart = self.outer.exit_here() if overtakes and independence.can_repeat(self.node, shared.aliases) else None
        if restart:
            flags.secure(b, self.outer.flags)

        def step() -> None:
            if b.lanes.count == 1:
                shared.varying = frozenset()
                self._set_index(b.known[symbol])
                return self._iteration(lambda end: None)
            b.known[self.body.params[0]] = Number.of(b, int, b.known[symbol])
            writer = BlockWriter(shared, self.body, self.live, self.outer.flags)
            from_the_top = b.on_failure if b.activation.is_task else writer.exit_here()
            if overtakes:
                from_the_top = flags.dropping(b, from_the_top, if_raised=restart)
                if not restart:
                    flags.secure(b, self.outer.flags)

            def failure() -> str:
                return b.start_over() if shared.has_stored else from_the_top()

            shared.varying, shared.has_stored = independence.varying_values(self.node), False
            b.known[self.body.params[0]] = Number.of(b, int, b.size(symbol.size))
            with b.changed(on_failure=failure):
                writer.write(lambda end: None)
            return b.spend(b.const(len(self.body.nodes), I64)) if self._polls() else None

        try:
            b.vector_loop(symbol, start, stop, lanes, step, one_copy=bool(self.inner) or len(self.body.nodes) > 40)
        finally:
            shared.varying = frozenset()
        self._charge(b.intrinsic("smax", stop - start, 0))

    def _in_lanes(self) -> None:
        """A loop inside one whose iterations run side by side. Lanes that have finished wait for the others."""
        b, shared, node = self.b, self.shared, self.node
        params = control.iter_args(node)
        slots = Slots(b, shared.storage, params, [param in shared.varying for param in params])
        slots.set(self.inits)
        shared.has_stored |= any(isinstance(x.op, Store) for x in self.body.walk())
        count = self.outer.number(node.operands[0]).only if self.is_counted else None
        diverges = control.stop_flag(node) in shared.varying or (self.is_counted and node.operands[0] in shared.varying)
        running, index = Variable(b, I1, b.lanes.count, b.lanes.active or True), Variable(b, I64, initial=0)
        with b.forever() as done:
            going = running.get() if diverges else b.true()
            going = going & (index.get() < count) if count else going
            b.leave_if(~b.any(going), done, rarely=False)

            def finish(end: Node) -> None:
                stops = self.outer.number(end.operands[-1]).only
                slots.set(end.operands, going if diverges else None)
                index.set(index.get() + 1)
                if self._polls():
                    b.spend(b.const(len(self.body.nodes), I64))
                running.set(going & ~stops) if diverges else b.leave_if(stops, done, rarely=False)

            with b.under(going) if diverges else contextlib.nullcontext():
                if count:
                    self._set_index(index.get())
                slots.get(params)
                self._iteration(finish)
        if not self._polls():
            self._charge(index.get())
        if diverges:
            slots.mend_idle_lanes()
        slots.get(node.results)
