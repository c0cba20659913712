"""Writes the loops of a plan, and the stages inside them."""

from __future__ import annotations

import logging
from collections.abc import Sequence

import numpy as np

from sot.codegen import (
    accumulators,
    chunks,
    elements,
    formulas,
    listing,
    memory,
    numbers,
    ordering,
    searching,
    sinking,
    vectors,
)
from sot.codegen.accumulators import Accumulator
from sot.codegen.context import Context
from sot.codegen.elements import Element
from sot.codegen.expressions import Expr, Kind, Write
from sot.codegen.fusion import Item, Loop, Plan, stages_of
from sot.codegen.interleaving import StoreQueue
from sot.codegen.llvm import I64, Reg, Variable
from sot.codegen.memory import Block
from sot.codegen.sinking import Sunk
from sot.codegen.stages import TINY, Stage, dtype_of
from sot.codegen.storage import Storage
from sot.graph import sizes
from sot.graph.ir import Value
from sot.graph.sizes import Dim
from sot.graph.types import dense_strides, shape_of
from sot.ops.families import Index

_LARGE_RESULT = 256  # A reduction into more elements than this is cut into fewer chunks, as each has a copy.
_FEW_CHUNKS = 8
_WORTH_ALIGNING = 2048  # In bytes, along one loop.
_logger = logging.getLogger("sot.codegen")


class NestWriter:
    def __init__(
        self,
        b: Context,
        plan: Plan,
        storage: Storage,
        live: Sequence[Value],
        tile: tuple[Reg, Reg] | None = None,
        sunk: Sunk | None = None,
    ) -> None:
        """With `tile`, the outermost loops cover only that part of their axis. `sunk` runs inside all loops."""
        self.tile, self.sunk = tile, sunk
        self.held: dict[tuple[Value, Index], Block] = {}  # Elements that stay in registers through the sunk loop.
        self.b, self.plan, self.storage, self.live = b, plan, storage, live
        self.counts: dict[Loop, int] = {}
        self.accumulators: dict[Write, Accumulator] = {}
        self.rank: Variable | None = None
        self.stores = StoreQueue(b, plan.stager.may_alias)

    def write(self) -> None:
        b, plan = self.b, self.plan
        for x in plan.stager.operands:  # A conversion may fail, so it comes before anything is written.
            b.known[x] = numbers.convert(b, b.known[x.subject], x.dtype, x.subject.type.classes)
        for stage in plan.stager.stages:
            owners: list[Expr | Write] = [*stage.expressions, *stage.writes]
            for extent in {extent: None for owner in owners for *_, extent in owner.subscripts}:
                if not sizes.nonnegative(extent - 1):  # An empty axis has no element to clamp an index to.
                    b.fail_if(b.size(extent).eq(0))
        whole = [buffer for buffer in plan.stager.buffers if buffer not in plan.shrunk]
        last = {access.root: item for item in plan.items for stage in stages_of(item) for access in stage.accesses}
        for buffer in whole:
            if buffer not in last:
                self.storage.allocate(buffer, self.live)
        for item in plan.items:
            roots = dict.fromkeys(access.root for stage in stages_of(item) for access in stage.accesses)
            for root in roots:
                if root in whole and root not in b.known:
                    self.storage.allocate(root, self.live)
            self._top(item)
            for stage in stages_of(item):
                if stage.is_check:
                    b.fail_if(memory.load(b, b.known[stage.writes[0].buffer], ()))
            for root in roots:
                if last[root] is item and root in whole and root not in plan.needed:
                    self.storage.release(root)

    def _top(self, item: Item) -> None:
        b = self.b
        if any(stage.selection for stage in stages_of(item)):
            self.rank = Variable(b, I64, initial=0)
        if isinstance(item, Stage):
            return self._items([item], None)
        cost, self.counts = vectors.Vectoriser(b.target, self.plan, self._offset, bool(self.sunk)).choose(
            item, bool(self.tile)
        )
        cost *= self.sunk.height if self.sunk else 1
        work = self._work(item, cost)
        is_fixed = work.constant is not None
        is_small = cost < chunks.LEAST_WORK * (2 if is_fixed else 1 / 8 if b.loop_depth else 0)
        threaded = not (item.is_ordered or item.direction or b.activation.is_task or is_small)
        self._remark(item, threaded)
        if _logger.isEnabledFor(logging.DEBUG):
            _logger.debug("%s", listing.describe(self.plan, item, self.counts))
        with b.scope():
            if threaded:
                self._threaded(item, work)
            else:
                self._allocate_shrunk(item)
                self._loop(item, *(self.tile or (b.const(0, I64), b.size(item.axis.extent))))
        return b.charge(work)

    def _remark(self, loop: Loop, threaded: bool) -> None:
        lanes = max(self.counts.values(), default=1)
        text = f"fused into one loop nest, {f'in vectors of {lanes}' if lanes > 1 else 'element by element'}"
        lines = {(stage.position.code, stage.position.line): stage.position for stage in loop.stages if stage.position}
        self.b.remarks += [(position, text + ", threaded when large" * threaded) for position in lines.values()]

    def _offset(self, buffer: Value, index: Index) -> Dim:
        strides = self._source(buffer, index).strides if buffer in self.b.known else self._shrunk_layout(buffer)[1]
        return sum((at * stride for at, stride in zip(index, strides, strict=True)), 0)

    def _source(self, buffer: Value, index: Index) -> Block:
        """The array or its twin, whichever the loops walk along."""
        block: Block = self.b.known[buffer]
        if block.twin and self.plan.stager.varying.isdisjoint(sizes.free_symbols(index[block.strides.index(1)])):
            return block.twin
        return block

    def _work(self, loop: Loop, cost: float) -> Reg:
        """The estimated cost, scaled to the real extents."""
        largest = max(
            (sizes.product(axis.extent for axis in stage.axes) for stage in loop.stages), key=sizes.estimate_of
        )
        per_64 = max(round(64 * cost / max(sizes.estimate_of(largest), 1)), 1)
        return self.b.const(cost, I64) if isinstance(largest, int) else self.b.size(largest) * per_64 >> 6

    # Arrays that live inside the loops

    def _shrunk_layout(self, buffer: Value) -> tuple[list[Dim], tuple[Dim, ...]]:
        dropped = {axis for _, axis in self.plan.shrunk[buffer]}
        shape = [1 if axis in dropped else extent for axis, extent in enumerate(buffer.array.shape)]
        # A tiny axis goes outermost, so that the loops' own axes are contiguous.
        order = sorted(buffer.array.order, key=lambda axis: not (isinstance(n := shape[axis], int) and n <= TINY))
        return shape, tuple(0 if axis in dropped else stride for axis, stride in enumerate(dense_strides(shape, order)))

    def _allocate_shrunk(self, top: Loop) -> None:
        for buffer, loops in self.plan.shrunk.items():
            if loops[0][0] is top:
                shape, strides = self._shrunk_layout(buffer)
                lanes = max(self.counts.get(loop, 0) for loop, _ in loops)
                padding = 0 if lanes else max(self.counts.values(), default=0)
                data = self.storage.temporary(dtype_of(buffer), sizes.product(shape) * max(lanes, 1) + padding)
                self.b.known[buffer] = Block(data, dtype_of(buffer), strides, per_place=max(lanes, 1))

    # Threads

    def _threaded(self, loop: Loop, work: Reg) -> None:
        b, trips, multiple = self.b, self.b.size(loop.axis.extent), self.counts.get(loop, 1)
        writes = [write for stage in loop.stages for write in stage.writes if write.reduces_over(loop.axis.symbol)]
        shared = {write.buffer: write.combiner for write in writes if write.combiner}
        largest = max((sizes.estimate_of(sizes.product(shape_of(buffer.type))) for buffer in shared), default=0)
        most = _FEW_CHUNKS if largest > _LARGE_RESULT else chunks.MOST_CHUNKS
        count = chunks.count(b, work, trips / multiple, most)
        partials = [chunks.Partials(b, self.storage, buffer, combiner, most) for buffer, combiner in shared.items()]

        def task(chunk: Reg) -> None:
            self._allocate_shrunk(loop)
            for partial in partials:
                partial.start(chunk)
            self._loop(loop, *chunks.bounds(b, chunk, count, trips, multiple))

        b.share_out(count, work, task)
        for partial in partials:
            partial.gather(count)

    # Loops

    def _loop(self, loop: Loop, start: Reg, stop: Reg) -> None:
        b, count = self.b, self.counts.get(loop, 1)
        owned = self._open_accumulators(loop)
        self._hoist(loop)
        is_large, symbol = vectors.is_bulky(loop, self._offset), loop.axis.symbol
        is_free = not (self.sunk or self.accumulators or b.lanes.count > 1 or count > 1)
        if is_free and (height := sinking.height(self.plan, loop.items, symbol)):
            return self._sink(loop, start, stop, height)

        def run(first: Reg, end: Reg) -> None:
            lead = None if is_large or count == 1 or loop.direction else self._lead(loop, first)
            b.vector_loop(
                symbol, first, end, count, lambda: self._items(loop.items, loop), is_large, lead, loop.direction < 0
            )

        writes = [write for item in loop.items if isinstance(item, Stage) for write in item.writes]
        sums = [x for x in map(self.accumulators.get, writes) if x and x.is_compensated]
        if not sums:
            run(start, stop)
        else:
            block = accumulators.PLAIN_TERMS * count
            with b.loop(start, stop, block) as first:
                end = b.intrinsic("smin", first + block, stop)
                run(first, end)
                with b.when(end < stop if all(x in owned for x in sums) else b.true()):
                    for accumulator in sums:
                        accumulator.compensate()
        for accumulator in owned:
            self.accumulators.pop(accumulator.write).close()
        return None

    def _sink(self, loop: Loop, start: Reg, stop: Reg, height: int) -> None:
        with self.b.loop(start, stop, height) as first:
            self.sunk = Sunk(loop.axis.symbol, first, self.b.intrinsic("smin", first + height, stop), height)
            self._each(loop.items)
        self.sunk = None

    def _repeat(self, stages: Sequence[Stage], sunk: Sunk) -> None:
        b, lanes = self.b, self.b.lanes.count
        for write in sinking.held_writes(stages, sunk.symbol):
            if write.buffer not in self.plan.shrunk:
                dtype = write.value.dtype
                held = Block(self.storage.temporary(dtype, lanes), dtype, (0,) * len(write.index), per_place=lanes)
                memory.store(b, held, write.index, memory.load(b, b.known[write.buffer], write.index))
                self.held[write.buffer, write.index] = held
        with b.loop(sunk.first, sunk.end) as at:
            b.bind(sunk.symbol, at)
            self._each(stages)
        for (buffer, index), held in self.held.items():
            self.stores.store(buffer, index, memory.load(b, held, index))
        self.stores.drain()
        self.held = {}

    def _open_accumulators(self, loop: Loop) -> list[Accumulator]:
        """For each reduction over this loop that no outer loop has opened one for."""
        opened = []
        for stage in () if self.sunk else loop.stages:
            path = self.plan.paths[stage]
            inside = path[path.index(loop) :]
            for write in stage.writes:
                is_due = write.reduces_over(loop.axis.symbol) and write not in self.accumulators
                if is_due and (kept := accumulators.kept_extents(write, inside)) is not None:
                    self.accumulators[write] = Accumulator(self.b, self.storage, write, inside, kept, self.counts)
                    opened.append(self.accumulators[write])
        return opened

    def _lead(self, loop: Loop, first: Reg) -> Reg | None:
        """How many elements come before the loop's main store starts a cache line.

        A sum has no lead, as its rounding would then depend on an address.
        """
        b, symbol = self.b, loop.axis.symbol
        writes = [write for stage in loop.stages for write in stage.writes]
        if self.sunk or any(write.subscripts or symbol not in write.symbols for write in writes):
            return None
        write = next((write for write in reversed(writes) if write.buffer not in self.plan.shrunk), None)
        if write is None or write in self.accumulators:
            return None
        block = b.known[write.buffer]
        step, rest = sizes.split(block.offset(write.index), symbol)
        if step != 1 or sizes.estimate_of(loop.axis.extent) * block.dtype.itemsize < _WORTH_ALIGNING:
            return None
        address = b.convert("ptrtoint", memory.pointer(b, block, b.size(rest) + first), I64)
        return b.binary("udiv", -address & (b.target.vector_bytes - 1), block.dtype.itemsize)

    def _hoist(self, loop: Loop) -> None:
        """Compute beforehand what does not change in a loop that is sure to run."""
        if not sizes.nonnegative(loop.axis.extent - 1):
            return
        inner = {x.axis.symbol for x in loop.loops()} | self.plan.stager.probes
        inner |= {self.sunk.symbol} if self.sunk else set()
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
                        self._value(x)

    def _items(self, items: Sequence[Item], loop: Loop | None) -> None:
        b, stage = self.b, stages_of(items[0])[0]
        if self.sunk and loop and isinstance(items[0], Stage):
            return self._repeat(loop.stages, self.sunk)
        depth = stage.axes.index(loop.axis) + 1 if loop else 0
        if not stage.selection or stage.selection.depth != depth:
            return self._each(items)
        assert self.rank
        mask, rank = self._value(stage.selection.mask), self.rank.get()
        if b.lanes.count > 1:
            (write,) = stage.writes
            taken = memory.store_compressed(b, b.known[write.buffer], rank, self._value(write.value), mask)
            return self.rank.set(rank + taken)
        with b.when(mask):
            b.bind(stage.selection.rank, rank)
            self._each(items)
            self.rank.set(rank + 1)
        return None

    def _each(self, items: Sequence[Item]) -> None:
        for item in items:
            if isinstance(item, Loop):
                self.stores.drain()
                with self.b.scope():
                    self._loop(item, self.b.const(0, I64), self.b.size(item.axis.extent))
                if _may_be_endless(item):
                    self.b.spend(self.b.size(item.axis.extent))
            else:
                self._stage(item)
        self.stores.drain()

    # Stages

    def _stage(self, stage: Stage) -> None:
        b = self.b
        if b.lanes.symbol in stage.ordered:
            return self._in_order(stage)
        terms = [[self._value(x) for x in self._factors(write)] for write in stage.writes]
        for write, term in zip(stage.writes, terms, strict=True):
            self._bind_subscripts(write)
            held = self.held.get((write.buffer, write.index))
            if write.combiner is None:
                memory.store(b, held, write.index, *term) if held else self.stores.store(
                    write.buffer, write.index, *term
                )
            elif write in self.accumulators:
                self.accumulators[write].add(term)
            else:
                self.stores.drain(write.buffer)
                accumulators.combine(
                    b, held or b.known[write.buffer], write.index, write.combiner, term, write.in_order
                )
        return None

    def _in_order(self, stage: Stage) -> None:
        self.stores.drain()
        for write in stage.writes:
            self._bind_subscripts(write)
            if write.in_order:
                ordering.scatter(self.b, write, self._value(write.value))
            else:
                ordering.scan(self.b, write, self._value(write.value.arguments[1]))

    def _factors(self, write: Write) -> Sequence[Expr]:
        """The two factors of a product that a fused multiply-add can sum, or else the value alone."""
        x = write.value
        is_sum = write.combiner is np.add and not write.in_order and x.dtype in (np.float32, np.float64)
        is_product = x.kind is Kind.COMPUTE and x.subject is np.multiply and not x.mask and x not in self.b.known
        return x.arguments if is_sum and is_product and self.b.target.has_fma else [x]

    def _bind_subscripts(self, owner: Expr | Write) -> None:
        b = self.b
        for symbol, x, extent in owner.subscripts:
            if symbol not in b.known:
                position, length = self._value(x), b.size(extent)
                b.bind(symbol, b.intrinsic("umin", b.select(position < 0, position + length, position), length - 1))

    def _value(self, x: Expr) -> Element:
        if x not in self.b.known:
            self.b.known[x] = self._compute(x)
        return self.b.known[x]

    def _compute(self, x: Expr) -> Element:
        b = self.b
        if x.kind is Kind.LITERAL:
            return elements.constant(b, x.subject, x.dtype)
        self._bind_subscripts(x)
        if x.kind is Kind.POSITION:
            return b.size(x.index[0])
        if x.kind is Kind.READ:
            self.stores.drain(x.subject)
            return memory.load(b, self.held.get((x.subject, x.index)) or self._source(x.subject, x.index), x.index)
        if x.kind is Kind.SEARCH:
            return self._search(x)
        arguments = [self._value(argument) for argument in x.arguments]
        with b.under(self._value(x.mask)) if x.mask else b.changed():
            if x.kind is Kind.CAST:
                return elements.cast(b, arguments[0], x.arguments[0].dtype, x.dtype)
            return formulas.compute(b, x.subject, x.loop, arguments)

    def _search(self, x: Expr) -> Reg:
        b, (key, stops) = self.b, x.arguments

        def passes(count: Reg) -> Reg:
            with b.scope():
                b.bind(x.subject, count - 1)
                return ~self._value(stops)

        lanes = self._value(key).lanes
        self.stores.drain()
        return searching.rank(b, b.size(x.index[0]), lanes, passes)


def _may_be_endless(inner: Loop) -> bool:
    """A reduction can run over far more elements than memory holds, so Ctrl-C must be able to stop it."""
    reduces = any(write.combiner for stage in inner.stages for write in stage.writes)
    return reduces and not (isinstance(inner.axis.extent, int) and inner.axis.extent <= vectors.MOST_ACCUMULATORS)
