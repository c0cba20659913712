"""Writes the loops of a plan: vectors, accumulators, hoisting and threads."""

from __future__ import annotations

import dataclasses
import functools
import logging
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from sot.codegen import elements, formulas, listing, memory, numbers, vectors
from sot.codegen.context import Context, Lanes
from sot.codegen.elements import Element
from sot.codegen.expressions import Expr, Kind, Write
from sot.codegen.fusion import Item, Loop, Plan, stages_of
from sot.codegen.llvm import I8, I64, Reg, Variable
from sot.codegen.memory import Block
from sot.codegen.stages import Stage, dtype_of
from sot.codegen.storage import Storage
from sot.graph import sizes
from sot.graph.ir import Value
from sot.graph.sizes import Dim, Symbol
from sot.graph.types import dense_strides, shape_of
from sot.ops.families import Index
from sot.ops.reductions import neutral_element

_CHUNK_WORK = 12_000  # The least that is worth handing to another thread, in simple operations.
_MOST_CHUNKS, _MOST_PRIVATE_CHUNKS = 32, 8
_SMALLEST_REGISTER = 16  # In bytes.
_SUMMED_BLOCK = 16  # A lane adds this many terms plainly, as NumPy does, before the sum is compensated.
_WORTH_ALIGNING = 2048  # In bytes, along one loop.
_logger = logging.getLogger("sot.codegen")


@dataclasses.dataclass
class _Accumulator:
    """Private storage for a reduction, over the kept axes inside the loop that owns it."""

    write: Write
    kept: Sequence[Loop]
    block: Block
    lanes: int  # Of each place.
    across: bool  # The lanes hold parts of one result.
    total: Block | None = None  # For a compensated sum; `block` then holds the error and the latest terms.

    @property
    def index(self) -> Index:
        return tuple(loop.axis.symbol.size for loop in self.kept)


class _Waiting(NamedTuple):
    block: Block
    at: Index
    x: Element
    step: int


def chunk_count(b: Context, work: Reg, trips: Reg, most: int) -> Reg:
    """Even, where there is more than one. It never depends on the number of threads, so neither does a sum."""
    count = b.intrinsic("smin", b.intrinsic("smin", work / _CHUNK_WORK, most), trips)
    return b.intrinsic("smax", b.select(count > 3, count & -2, count), 1)


def chunk_bounds(b: Context, chunk: Reg, chunks: Reg, trips: Reg, multiple: int) -> tuple[Reg, Reg]:
    units = (trips + (multiple - 1)) / multiple
    return chunk * units / chunks * multiple, b.intrinsic("smin", (chunk + 1) * units / chunks * multiple, trips)


class NestWriter:
    def __init__(
        self, b: Context, plan: Plan, storage: Storage, live: Sequence[Value], tile: tuple[Reg, Reg] | None = None
    ) -> None:
        """With `tile`, the outermost loops cover only that part of their axis."""
        self.tile = tile
        self.b, self.plan, self.storage, self.live = b, plan, storage, live
        self.counts: dict[Loop, int] = {}
        self.accumulators: dict[Write, _Accumulator] = {}
        self.rank: Variable | None = None
        self.waiting: dict[tuple[Value, Dim], _Waiting] = {}

    def write(self) -> None:
        b, plan = self.b, self.plan
        for x in plan.stager.operands:  # A conversion may fail, so it comes before anything is written.
            b.known[x] = numbers.convert(b, b.known[x.subject], x.dtype, x.subject.type.classes)
        for stage in plan.stager.stages:
            for *_, extent in (entry for x in (*stage.expressions, *stage.writes) for entry in x.subscripts):
                b.fail_if(b.size(extent).eq(0) if not sizes.nonnegative(extent - 1) else b.false())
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
        cost, self.counts = vectors.Vectoriser(b.target, self.plan, self._offset).choose(item, bool(self.tile))
        work = self._work(item, cost)
        is_fixed = work.constant is not None
        is_small = cost < (2 * _CHUNK_WORK if is_fixed else _CHUNK_WORK / 8 * bool(b.loop_depth))
        threaded = not (item.is_ordered or b.activation.is_task or is_small)
        self._remark(item, threaded)
        if _logger.isEnabledFor(logging.DEBUG):
            _logger.debug("%s", listing.describe(self.plan, item, self.counts))
        with b.scope():
            if threaded:
                self._threaded(item, work)
            else:
                self._allocate_shrunk(item)
                self._loop(item, *(self.tile or (b.const(0, I64), b.size(item.axis.extent))))
        if b.loop_depth:
            b.activation.budget.set(b.activation.budget.get() - work)
        return None

    def _remark(self, loop: Loop, threaded: bool) -> None:
        lanes = max(self.counts.values(), default=1)
        text = f"fused into one loop nest, {f'in vectors of {lanes}' if lanes > 1 else 'element by element'}"
        for position in dict.fromkeys(
            (stage.position.line, id(stage.position.code)) for stage in loop.stages if stage.position
        ):
            stage = next(x for x in loop.stages if x.position and (x.position.line, id(x.position.code)) == position)
            self.b.remarks.append((stage.position, text + (", threaded when large" if threaded else "")))

    def _offset(self, buffer: Value, index: Index) -> Dim:
        block = self.b.known.get(buffer)
        strides = block.strides if block else self._shrunk_layout(buffer)[1]
        return sum((at * stride for at, stride in zip(index, strides, strict=True)), 0)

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
        order = sorted(buffer.array.order, key=lambda axis: not (isinstance(n := shape[axis], int) and n <= 4))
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
        b, trips = self.b, self.b.size(loop.axis.extent)
        shared = {
            w.buffer: w.combiner
            for stage in loop.stages
            for w in stage.writes
            if w.combiner and not w.in_order and loop.axis.symbol not in w.symbols
        }
        is_bulky = any(sizes.estimate_of(sizes.product(shape_of(buffer.type))) > 256 for buffer in shared)
        multiple = self.counts.get(loop, 1)
        chunks = chunk_count(b, work, trips / multiple, _MOST_PRIVATE_CHUNKS if is_bulky else _MOST_CHUNKS)
        partials = {}
        for buffer in shared:
            spacing = sizes.product(shape_of(buffer.type)) + 8  # Keeps the chunks off each other's cache lines.
            count = _MOST_PRIVATE_CHUNKS if is_bulky else _MOST_CHUNKS
            partials[buffer] = (
                dataclasses.replace(
                    b.known[buffer], data=self.storage.temporary(dtype_of(buffer), spacing * count), notes=""
                ),
                spacing,
            )

        def partial(buffer: Value, chunk: Reg) -> Block:
            block, spacing = partials[buffer]
            return dataclasses.replace(block, data=memory.pointer(b, block, chunk * b.size(spacing)))

        def task(chunk: Reg) -> None:
            self._allocate_shrunk(loop)
            for buffer, combiner in shared.items():
                block = b.known[buffer] = partial(buffer, chunk)
                start = elements.constant(b, neutral_element(combiner, block.dtype), block.dtype)
                self._over_all(
                    buffer, lambda index, block=block, start=start: memory.store(b, _flat(block), index, start)
                )  # type: ignore[misc]
            self._loop(loop, *chunk_bounds(b, chunk, chunks, trips, multiple))

        b.share_out(chunks, work, task)
        for buffer, combiner in shared.items():
            with b.loop(0, chunks) as chunk:
                source, target = _flat(partial(buffer, chunk)), _flat(b.known[buffer])
                self._over_all(
                    buffer,
                    lambda index, s=source, t=target, c=combiner: self._combine(t, index, c, memory.load(b, s, index)),
                )  # type: ignore[misc]

    def _over_all(self, buffer: Value, body: Callable[[Index], None]) -> None:
        b, symbol, size = self.b, Symbol(), sizes.product(shape_of(buffer.type))
        count = vectors.lane_count(b.target, 8, 1000, size) if size != 1 else 1
        b.vector_loop(symbol, b.const(0, I64), b.size(size), count, lambda: body((symbol.size,)), one_copy=True)

    # Loops

    def _loop(self, loop: Loop, start: Reg, stop: Reg) -> None:
        b, count = self.b, self.counts.get(loop, 1)
        owned = self._open_accumulators(loop)
        self._hoist(loop)
        is_large = vectors.is_bulky(loop, self._offset)

        def run(first: Reg, end: Reg) -> None:
            lead = None if is_large or count == 1 else self._lead(loop, first)
            b.vector_loop(loop.axis.symbol, first, end, count, lambda: self._items(loop.items, loop), is_large, lead)

        summed = [
            x
            for item in loop.items
            if isinstance(item, Stage)
            for w in item.writes
            if (x := self.accumulators.get(w)) and x.total
        ]
        if not summed:
            run(start, stop)
        else:
            with b.loop(start, stop, _SUMMED_BLOCK * count) as first:
                end = b.intrinsic("smin", first + _SUMMED_BLOCK * count, stop)
                run(first, end)
                with b.when(end < stop if all(x in owned for x in summed) else b.true()):
                    for accumulator in summed:
                        self._compensate(accumulator)
        for accumulator in owned:
            self._close(accumulator)

    def _lead(self, loop: Loop, first: Reg) -> Reg | None:
        """How many elements come before the loop's main store starts a cache line.

        A sum has no lead, as its rounding would then depend on an address.
        """
        b, symbol = self.b, loop.axis.symbol
        writes = [write for stage in loop.stages for write in stage.writes]
        if any(write.subscripts or symbol not in write.symbols for write in writes):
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
        inner = {x.axis.symbol for x in loop.loops()}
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
        depth = stage.axes.index(loop.axis) + 1 if loop else 0
        if not stage.selection or stage.selection.depth != depth:
            return self._each(items)
        assert self.rank
        mask, rank = self._value(stage.selection.mask), self.rank.get()
        if b.lanes.count > 1:
            return self._compress(stage.writes[0], b.splat(mask, b.lanes.count), rank)
        with b.when(mask):
            b.bind(stage.selection.rank, rank)
            self._each(items)
            self.rank.set(rank + 1)
        return None

    def _each(self, items: Sequence[Item]) -> None:
        for item in items:
            if isinstance(item, Loop):
                self._store_waiting()
                with self.b.scope():
                    self._loop(item, self.b.const(0, I64), self.b.size(item.axis.extent))
                if _may_be_endless(item):
                    self.b.spend(self.b.size(item.axis.extent))
            else:
                self._stage(item)
        self._store_waiting()

    def _compress(self, write: Write, mask: Reg, rank: Reg) -> None:
        b, block = self.b, self.b.known[write.buffer]
        assert self.rank
        mask = mask & b.lanes.live if b.lanes.live else mask
        x = b.splat(self._value(write.value), mask.lanes)
        x = b.resize(x, I8) if block.dtype.kind == "b" else x
        if (lanes := _SMALLEST_REGISTER // block.dtype.itemsize) > mask.lanes:  # LLVM cannot compress less.
            picks = [min(lane, mask.lanes) for lane in range(lanes)]
            x, mask = b.shuffle(x, x, picks), b.shuffle(mask, b.splat(b.false(), mask.lanes), picks)
        packed = b.intrinsic("experimental.vector.compress", x, extra=[b.typed(mask), f"{x.type} poison"])
        bits = b.mask_bits(mask)
        taken = bits if bits.kind == I64 else b.emit(f"zext {b.typed(bits)} to i64", I64)
        taken = b.intrinsic("ctpop", taken)
        b.masked_store(packed, memory.pointer(b, block, rank), b.vector(range(mask.lanes), I8) < b.resize(taken, I8))
        self.rank.set(rank + taken)

    # Stages

    def _stage(self, stage: Stage) -> None:
        b = self.b
        fused = [self._is_fused_product(write) for write in stage.writes]
        values = [
            [self._value(x) for x in (w.value.arguments if fma else [w.value])]
            for w, fma in zip(stage.writes, fused, strict=True)
        ]
        for write, value in zip(stage.writes, values, strict=True):
            self._bind_subscripts(write)
            accumulator = self.accumulators.get(write)
            block, index = (
                (accumulator.block, accumulator.index) if accumulator else (b.known[write.buffer], write.index)
            )
            if write.combiner is None:
                self._store(write.buffer, block, index, value[0])
            else:
                self._store_waiting(write.buffer)
                self._combine(
                    block,
                    index,
                    write.combiner,
                    *value,
                    only=b.lanes.live if accumulator and accumulator.across else None,
                    in_order=write.in_order,
                )

    def _store(self, buffer: Value, block: Block, index: Index, x: Element) -> None:
        """Stores to neighbouring places, such as RGB, wait for each other and then go as one."""
        b, offset = self.b, block.offset(index)
        step = sizes.split(offset, b.lanes.symbol)[0] if b.lanes.symbol else 0
        is_plain = block.per_place == 1 and block.dtype.kind != "c" and b.linear(offset)[0].lanes == 1
        if not (isinstance(step, int) and 1 < step <= memory.WIDEST_SHUFFLE and is_plain):
            self._store_waiting(buffer)
            return memory.store(b, block, index, x)
        self._store_waiting(buffer, but=step)
        self.waiting[buffer, offset] = _Waiting(block, index, x, step)
        for first in (offset - place for place in range(step)):
            group = [(buffer, first + place) for place in range(step)]
            if all(key in self.waiting for key in group):
                return memory.store_interleaved(
                    b, block, b.linear(first)[0], [self.waiting.pop(key).x for key in group]
                )
        return None

    def _store_waiting(self, before: Value | None = None, but: int = 0) -> None:
        """Make the stores that an access to `before` could meet, or else all of them."""
        for (buffer, offset), store in list(self.waiting.items()):
            is_sibling = buffer is before and store.step == but and len(self.waiting) < 4 * but
            if before is None or (self.plan.stager.may_alias(buffer, before) and not is_sibling):
                del self.waiting[buffer, offset]
                memory.store(self.b, store.block, store.at, store.x)

    def _is_fused_product(self, write: Write) -> bool:
        x = write.value
        is_product = (
            x.kind is Kind.COMPUTE and x.subject is np.multiply and x.dtype.kind == "f" and x.dtype.itemsize > 2
        )
        return (
            is_product
            and write.combiner is np.add
            and not (write.in_order or x.mask or x in self.b.known)
            and self.b.target.has_fma
        )

    def _combine(
        self,
        block: Block,
        index: Index,
        combiner: np.ufunc,
        *term: Element,
        only: Reg | None = None,
        in_order: bool = False,
    ) -> None:
        """`term` is one element, or two whose product is added."""
        b, dtype = self.b, block.dtype
        old = memory.load(b, block, index)
        if only:  # Lanes past the end repeat lane 0, which must not count twice.
            neutral = elements.constant(b, neutral_element(combiner, dtype), dtype)
            term = tuple(elements.select(b, only, x, neutral) for x in term)
        new = (
            b.strict("fma", *term, old)
            if len(term) == 2
            else formulas.compute(b, combiner, [dtype] * 3, [old, *term] if in_order else [*term, old])
        )
        memory.store(b, block, index, new)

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
            self._store_waiting(x.subject)
            return memory.load(b, b.known[x.subject], x.index)
        arguments = [self._value(argument) for argument in x.arguments]
        with b.under(self._value(x.mask)) if x.mask else b.changed():
            if x.kind is Kind.CAST:
                return elements.cast(b, arguments[0], x.arguments[0].dtype, x.dtype)
            return formulas.compute(b, x.subject, x.loop, arguments)

    # Reductions

    def _open_accumulators(self, loop: Loop) -> list[_Accumulator]:
        opened = []
        for stage in loop.stages:
            path = self.plan.paths[stage]
            inside = path[path.index(loop) :]
            for write in stage.writes:
                if (
                    write.combiner
                    and not write.in_order
                    and write not in self.accumulators
                    and loop.axis.symbol not in write.symbols
                ):
                    kept = [inner for inner in inside if inner.axis.symbol in write.symbols]
                    places = sizes.product(inner.axis.extent for inner in kept)
                    if isinstance(places, int) and places <= vectors.MOST_ACCUMULATORS:
                        opened.append(self._open(write, inside, kept))
                        self.accumulators[write] = opened[-1]
        return opened

    def _open(self, write: Write, inside: list[Loop], kept: list[Loop]) -> _Accumulator:
        b, dtype = self.b, write.value.dtype
        across = max((self.counts.get(loop, 0) for loop in inside if loop not in kept), default=0)
        lanes = across or b.lanes.count
        shape: list[Any] = [loop.axis.extent + -loop.axis.extent % self.counts.get(loop, 1) for loop in kept]  # type: ignore[operator]
        neutral = elements.constant(b, neutral_element(write.combiner, dtype), dtype)  # type: ignore[arg-type]
        count: Any = sizes.product(shape) * lanes

        def storage() -> Block:
            block = Block(
                self.storage.temporary(dtype, count),
                dtype,
                dense_strides(shape, range(len(shape))),
                per_place=lanes,
                padded=True,
            )
            step = lanes if lanes > 1 else max((self.counts.get(loop, 1) for loop in kept), default=1)
            with b.loop(0, count, step) as at:
                memory.store_packed(b, neutral, dtype, memory.pointer(b, block, at), step)
            return block

        terms = sizes.product(loop.axis.extent for loop in inside)
        is_long = not isinstance(terms, int) or terms > 128
        is_summed = write.combiner is np.add and dtype.kind in "fc" and not kept and is_long
        return _Accumulator(write, kept, storage(), lanes, bool(across), storage() if is_summed else None)

    def _compensate(self, accumulator: _Accumulator) -> None:
        """Move the latest terms into the total, and leave the rounding error in their place."""
        b, dtype, lanes = self.b, accumulator.block.dtype, accumulator.lanes
        assert accumulator.total
        total, latest = (
            memory.load_packed(b, dtype, block.data, lanes) for block in (accumulator.total, accumulator.block)
        )
        new = elements.each(functools.partial(b.strict, "fadd"), total, latest)

        def error(total: Reg, latest: Reg, new: Reg) -> Reg:
            total, latest, new = (b.select(formulas.is_finite(new), x, 0) for x in (total, latest, new))
            return b.strict("fadd", b.strict("fsub", total, new), latest)

        memory.store_packed(b, new, dtype, accumulator.total.data, lanes)
        memory.store_packed(b, elements.each(error, total, latest, new), dtype, accumulator.block.data, lanes)

    def _close(self, accumulator: _Accumulator) -> None:
        b, write, dtype = self.b, accumulator.write, accumulator.block.dtype
        combiner: Any = write.combiner
        del self.accumulators[write]

        def read(block: Block) -> Element:
            with b.changed(lanes=Lanes(accumulator.lanes) if accumulator.across else b.lanes):
                return memory.load(b, block, accumulator.index)

        def deliver(loops: Sequence[Loop]) -> None:
            if loops:
                (symbol, extent), count = loops[0].axis, self.counts.get(loops[0], 1)
                return b.vector_loop(symbol, b.const(0, I64), b.size(extent), count, lambda: deliver(loops[1:]))
            x = read(accumulator.block)
            if accumulator.total:
                x = formulas.compute(b, np.add, [dtype] * 3, [read(accumulator.total), x])
            while accumulator.across and (half := elements.lanes_of(x) // 2):
                halves = [
                    elements.each(lambda part, at=at: b.shuffle(part, None, range(at, at + half)), x)
                    for at in (0, half)
                ]  # type: ignore[misc]
                x = formulas.compute(b, combiner, [dtype] * 3, halves)
            return self._combine(b.known[write.buffer], write.index, combiner, x)

        with b.scope():
            deliver(accumulator.kept)


def _may_be_endless(inner: Loop) -> bool:
    """A reduction can run over far more elements than memory holds, so Ctrl-C must be able to stop it."""
    reduces = any(write.combiner for stage in inner.stages for write in stage.writes)
    return reduces and not (isinstance(inner.axis.extent, int) and inner.axis.extent <= vectors.MOST_ACCUMULATORS)


def _flat(block: Block) -> Block:
    return dataclasses.replace(block, strides=(1,))
