"""Writes one nest of a plan's loops, for one thread."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Callable, Iterator, Sequence

from sot.codegen.machine.llvm import I64, Reg, Variable, any_of
from sot.codegen.nests import accumulators, flattening, selecting, sinking, staging, vectors, wrapping
from sot.codegen.nests.accumulators import Accumulator
from sot.codegen.nests.evaluation import StageWriter
from sot.codegen.nests.sinking import Sunk
from sot.codegen.plans import listing
from sot.codegen.plans.expressions import Expr, Kind
from sot.codegen.plans.fusion import Item, Loop, Plan, stages_of
from sot.codegen.plans.stages import FEWEST_ROWS, TINY, Stage, dtype_of
from sot.codegen.values import memory
from sot.codegen.values.context import Context
from sot.codegen.values.memory import Block
from sot.codegen.values.storage import Storage
from sot.graph import sizes
from sot.graph.ir import Value
from sot.graph.sizes import Dim
from sot.graph.types import dense_strides, shape_of
from sot.ops.families import Index

_WORTH_ALIGNING = 2048  # In bytes, along one loop.
_FRESH_TERMS = 2  # Stored so lately that a vector load would have to wait for them.
_logger = logging.getLogger("sot.codegen")


class NestWriter:
    """Chooses the lanes for an item. With `height`, it is written for spans of so many rows. `sunk` runs innermost."""

    def __init__(
        self, b: Context, plan: Plan, storage: Storage, item: Item, height: int | None = None, sunk: Sunk | None = None
    ) -> None:
        self.b, self.plan, self.storage, self.item, self.sunk = b, plan, storage, item, sunk
        self.stages = StageWriter(b, plan.stager, storage)
        self.cost, self.counts = 0.0, dict[Loop, int]()
        self._rank: Variable | None = None
        self._is_tiled, self._ends_on_a_vector = height is not None, False
        if isinstance(item, Loop):
            for each in item.items if height else [item]:
                flattening.flatten(b, plan, each, self._exact_offset)
            vectoriser = vectors.Vectoriser(b, plan, self._offset, bool(sunk))
            self.cost, self.counts = vectoriser.choose(item, is_thin=bool(height and height < FEWEST_ROWS))
            self._staged = {} if sunk else {loop: vectoriser.staged(loop) for loop in self.counts}
            self.cost *= sunk.repeats if sunk else 1
            if _logger.isEnabledFor(logging.DEBUG):
                _logger.debug("%s", listing.describe(plan, item, self.counts))

    def work(self) -> Reg:
        """The estimated cost, scaled to the real extents."""
        spaces = (sizes.product(axis.extent for axis in stage.axes) for stage in stages_of(self.item))
        largest = max(spaces, key=sizes.estimate_of)
        per_64 = max(round(64 * self.cost / max(sizes.estimate_of(largest), 1)), 1)
        return self.b.const(self.cost, I64) if isinstance(largest, int) else self.b.size(largest) * per_64 >> 6

    def remark(self, manner: str) -> None:
        lanes = max(self.counts.values(), default=1)
        text = f"fused into one loop nest, {f'in vectors of {lanes}' if lanes > 1 else 'element by element'}"
        lines = {(x.position.code, x.position.line): x.position for x in stages_of(self.item) if x.position}
        self.b.remarks += [(position, text + manner) for position in lines.values()]

    def write(self, span: tuple[Reg, Reg] | None = None) -> None:
        """With `span`, the outermost loop covers only that part of its axis."""
        b = self.b
        stage = stages_of(self.item)[0]
        if stage.selection:
            self._rank = Variable(b, I64, initial=0)
        if stage.selection and self._rank and not stage.selection.depth:
            return selecting.write_one(self.stages, stage.selection, self._rank, lambda: self._whole(span))
        return self._whole(span)

    def write_with_fresh_end(self, loop: Loop, is_first: bool) -> None:
        """A reduction whose first or last term has only just been stored, and is the last to be waited for.

        That term is added by itself at the end. No vector may even cover it, or that too would wait for the store.
        """
        b, zero = self.b, self.b.const(0, I64)
        extent = b.size(loop.axis.extent)
        fresh = b.intrinsic("smin", extent, _FRESH_TERMS)
        self._ends_on_a_vector = not is_first
        with self.prepared():
            self.write((fresh, extent) if is_first else (zero, extent - fresh))
        for age in reversed(range(_FRESH_TERMS)):
            with b.when(extent > age):
                b.bind(loop.axis.symbol, zero + age if is_first else extent - (age + 1))
                self._each(loop.items)

    def _whole(self, span: tuple[Reg, Reg] | None) -> None:
        b = self.b
        if isinstance(self.item, Stage):
            return self._each([self.item])
        with b.scope():
            return self._loop(self.item, *(span or (b.const(0, I64), b.size(self.item.axis.extent))))

    @contextlib.contextmanager
    def prepared(self) -> Iterator[None]:
        """What a thread needs for any number of spans: the arrays that live inside the loops, and running totals."""
        self._allocate_shrunk()
        with self._accumulating(self.item) if isinstance(self.item, Loop) else contextlib.nullcontext():
            yield

    def _exact_offset(self, buffer: Value, index: Index) -> Dim:
        is_known = buffer in self.b.known
        strides = self.stages.source(buffer, index).strides if is_known else self._shrunk_layout(buffer)[1]
        return sum((at * stride for at, stride in zip(index, strides, strict=True)), 0)

    def _offset(self, buffer: Value, index: Index) -> Dim:
        return self._exact_offset(buffer, tuple(map(wrapping.unwrapped, index)))

    # Arrays that live inside the loops

    def _shrunk_layout(self, buffer: Value) -> tuple[list[Dim], tuple[Dim, ...]]:
        dropped = {axis for _, axis in self.plan.shrunk[buffer]}
        shape = [1 if axis in dropped else extent for axis, extent in enumerate(shape_of(buffer.type))]
        # A tiny axis goes outermost, so that the loops' own axes are contiguous.
        order = sorted(
            buffer.array.order if shape else (), key=lambda axis: not (isinstance(n := shape[axis], int) and n <= TINY)
        )
        return shape, tuple(0 if axis in dropped else stride for axis, stride in enumerate(dense_strides(shape, order)))

    def _allocate_shrunk(self) -> None:
        for buffer, loops in self.plan.shrunk.items():
            if loops[0][0] is self.item:
                shape, strides = self._shrunk_layout(buffer)
                lanes = max(self.counts.get(loop, 0) for loop, _ in loops)
                padding = 0 if lanes else max(self.counts.values(), default=0)
                data = self.storage.temporary(dtype_of(buffer), sizes.product(shape) * max(lanes, 1) + padding)
                self.b.known[buffer] = Block(data, dtype_of(buffer), strides, per_place=max(lanes, 1))

    # Loops

    def _loop(self, loop: Loop, start: Reg, stop: Reg) -> None:
        b, count, symbol = self.b, self.counts.get(loop, 1), loop.axis.symbol
        if isinstance(loop.axis.extent, int) and loop.axis.extent <= 0:  # The strides of an empty array mean nothing.
            return None
        self._hoist(loop)
        is_free = not (self.sunk or self.stages.accumulators or b.lanes.count > 1 or count > 1)
        is_free = is_free and not any(map(self._staged.get, loop.loops()))  # Staged rows are held for one step only.
        if is_free and (height := sinking.height(self.plan, loop.items, {symbol})):
            with b.loop(start, stop, height) as at:
                self.sunk = Sunk(symbol, at, b.intrinsic("smin", at + height, stop), height)
                self._each(loop.items)
            self.sunk = None
            return None
        first = loop.stages[0]
        if self._rank and first.selection and first.selection.depth == first.axes.index(loop.axis) + 1:
            return selecting.write(self.stages, loop, start, stop, count, self._rank, lambda: self._each(loop.items))
        is_large = vectors.is_bulky(loop, self._offset)

        def step() -> None:
            with staging.staged(b, self.storage, self._staged.get(loop, []), self.stages.places):
                self._items(loop.items)

        def straight(first: Reg, end: Reg) -> None:
            is_down = loop.direction < 0
            lead = None if is_large or count == 1 else self._lead(loop, end if is_down else first, is_down)
            if self._ends_on_a_vector:
                lead = (end - first) & (count - 1)
            b.vector_loop(symbol, first, end, count, step, is_large, lead, is_down)

        def run(first: Reg, end: Reg) -> None:
            wrapping.in_segments(b, loop, first, end, straight) if count > 1 else straight(first, end)

        return self._compensating(loop, start, stop, run)

    def _compensating(self, loop: Loop, start: Reg, stop: Reg, run: Callable[[Reg, Reg], None]) -> None:
        b, writes = self.b, [write for item in loop.items if isinstance(item, Stage) for write in item.writes]
        sums = [x for x in map(self.stages.accumulators.get, writes) if x and x.is_compensated]
        if not sums:
            return run(start, stop)
        block = accumulators.PLAIN_TERMS * self.counts.get(loop, 1)
        is_whole = all(x.loop is loop for x in sums) and not (self._is_tiled and loop is self.item)
        with b.loop(start, stop, block) as first:
            end = b.intrinsic("smin", first + block, stop)
            run(first, end)
            with b.when(end < stop if is_whole else b.true()):
                for accumulator in sums:
                    accumulator.compensate()
        return None

    @contextlib.contextmanager
    def _accumulating(self, loop: Loop) -> Iterator[None]:
        """Open an accumulator for each reduction over this loop that no outer loop has opened one for."""
        opened, known = [], self.stages.accumulators
        for stage in () if self.sunk else loop.stages:
            path = self.plan.paths[stage]
            inside = path[path.index(loop) :]
            for write in stage.writes:
                is_due = write.reduces_over(loop.axis.symbol) and write not in known
                if is_due and (kept := accumulators.kept_extents(write, inside)) is not None:
                    known[write] = Accumulator(self.b, self.storage, write, inside, kept, self.counts)
                    opened.append(write)
        yield
        for write in opened:
            known.pop(write).close(self.stages.place(write))

    def _lead(self, loop: Loop, first: Reg, is_down: bool) -> Reg | None:
        """How many elements come before the loop's main store starts a cache line.

        A sum has no lead, as its rounding would then depend on an address.
        """
        b, symbol = self.b, loop.axis.symbol
        writes = [write for stage in loop.stages for write in stage.writes]
        if self.sunk or any(write.subscripts or symbol not in write.symbols for write in writes):
            return None
        write = next((write for write in reversed(writes) if write.buffer not in self.plan.shrunk), None)
        if write is None or write in self.stages.accumulators:
            return None
        block = b.known[write.buffer]
        step, rest = sizes.split(block.offset(write.index), symbol)
        if (
            step != 1
            or not b.is_bound(rest)
            or sizes.estimate_of(loop.axis.extent) * block.dtype.itemsize < _WORTH_ALIGNING
        ):
            return None
        address = b.convert("ptrtoint", memory.pointer(b, block, b.size(rest) + first), I64)
        return b.binary("udiv", (address if is_down else -address) & (b.target.vector_bytes - 1), block.dtype.itemsize)

    def _hoist(self, loop: Loop) -> None:
        """Compute beforehand what does not change in a loop that is sure to run."""
        if not sizes.nonnegative(loop.axis.extent - 1):
            return
        inner = {x.axis.symbol for x in loop.loops()} | self.plan.stager.probes
        inner |= self.sunk.symbols if self.sunk else set()
        written = {write.buffer for stage in loop.stages for write in stage.writes}
        fixed: set[Expr] = set()
        for stage in loop.stages:
            if not stage.selection and all(sizes.nonnegative(axis.extent - 1) for axis in stage.axes):
                for x in stage.expressions:
                    is_changed = x.kind is Kind.READ and any(
                        self.plan.stager.may_alias(x.subject, buffer) for buffer in written
                    )
                    if inner.isdisjoint(x.symbols) and not is_changed and fixed.issuperset(x.children):
                        fixed.add(x)
                        self.stages.value(x)

    def _items(self, items: Sequence[Item]) -> None:
        self._repeat(items, self.sunk) if self.sunk and isinstance(items[0], Stage) else self._each(items)

    def _repeat(self, items: Sequence[Item], sunk: Sunk) -> None:
        b, stages = self.b, [item for item in items if isinstance(item, Stage)]
        held = sinking.held_writes(self.plan, stages, sunk.symbols)
        settled = b.label()
        with self.stages.holding(held):
            with contextlib.ExitStack() as loops:
                b.bind(sunk.symbol, loops.enter_context(b.loop(sunk.first, sunk.end)))
                for symbol, extent in sunk.inner:
                    b.bind(symbol, loops.enter_context(b.loop(0, b.size(extent))))
                self._each(stages)
                if sunk.masks:
                    b.leave_if(~b.any(any_of(map(self.stages.value, sunk.masks))), settled, rarely=False)
            b.jump(settled)
            b.place(settled)
        if sunk.masks or sunk.inner:
            b.spend(b.const(sunk.repeats, I64))

    def _each(self, items: Sequence[Item]) -> None:
        b = self.b
        for item in items:
            if isinstance(item, Loop):
                self.stages.stores.drain()
                with b.scope(), self._accumulating(item):
                    self._loop(item, b.const(0, I64), b.size(item.axis.extent))
                if _may_be_endless(item):
                    b.spend(b.size(item.axis.extent))
            else:
                self.stages.write(item)
        self.stages.stores.drain()


def _may_be_endless(inner: Loop) -> bool:
    """A reduction can run over far more elements than memory holds, so Ctrl-C must be able to stop it."""
    reduces = any(write.combiner for stage in inner.stages for write in stage.writes)
    return reduces and not (isinstance(inner.axis.extent, int) and inner.axis.extent <= vectors.MOST_ACCUMULATORS)
