"""Writes one stage of a plan, at the point where its loops stand: its expressions, and then its writes."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from sot.codegen.arithmetic import formulas, searching
from sot.codegen.machine.llvm import Reg
from sot.codegen.nests import accumulators, ordering
from sot.codegen.nests.accumulators import Accumulator
from sot.codegen.nests.interleaving import StoreQueue
from sot.codegen.nests.neighbours import Neighbours
from sot.codegen.plans.expressions import Expr, Kind, Write
from sot.codegen.plans.stages import Stage, Stager, bytes_of
from sot.codegen.values import elements, memory
from sot.codegen.values.context import Context
from sot.codegen.values.elements import Element
from sot.codegen.values.memory import Block
from sot.codegen.values.storage import Storage
from sot.graph import sizes
from sot.graph.ir import Value
from sot.graph.sizes import Dim
from sot.graph.types import Array
from sot.ops.families import Index

_OUT_OF_CACHE, _PREFETCH_DISTANCE = 16 << 20, 4 << 10  # In bytes.


class StageWriter:
    def __init__(self, b: Context, stager: Stager, storage: Storage) -> None:
        self.b, self.stager, self.storage = b, stager, storage
        self.accumulators: dict[Write, Accumulator] = {}
        self.stores = StoreQueue(b, stager.may_alias)
        self._neighbours: Neighbours | None = None
        self._first_stage: dict[tuple[Value, Index], Stage] = {}
        self.places: dict[tuple[Value, Index], Block] = {}  # Where elements stand for a while, if not in their arrays.

    def write(self, stage: Stage) -> None:
        b = self.b
        if b.lanes.symbol in stage.ordered:
            return self._in_order(stage)
        self._prefetch(stage)
        self._neighbours = Neighbours(
            b,
            [x for x in stage.expressions if x.kind is Kind.READ and (x.subject, x.index) not in self.places],
            self.value,
        )
        terms = [[self.value(x) for x in self._factors(write)] for write in stage.writes]
        self._neighbours = None
        for write, term in zip(stage.writes, terms, strict=True):
            self._bind_subscripts(write)
            held = self.places.get((write.buffer, write.index))
            if write in self.accumulators:
                self.accumulators[write].add(term)
            elif write.combiner:
                self.stores.drain(write.buffer)
                accumulators.combine(b, self.place(write), write.index, write.combiner, term, write.in_order)
            elif held:
                memory.store(b, held, write.index, *term)
            else:
                self._store(write, *term)
                if write.read_back and all(part.lanes == b.lanes.count for part in elements.parts(*term)):
                    b.known[write.read_back] = term[0]  # A load would have to wait for a masked store to finish.

        return None

    def _store(self, write: Write, x: Element) -> None:
        b = self.b
        if not (write.mask and write.must_skip):
            return self.stores.store(write.buffer, write.index, x)
        self.stores.drain(write.buffer)
        mask = self.value(write.mask)
        with b.under(mask) if mask.lanes > 1 else b.when(mask):
            return memory.store(b, b.known[write.buffer], write.index, x)

    def _in_order(self, stage: Stage) -> None:
        self.stores.drain()
        for write in stage.writes:
            self._bind_subscripts(write)
            if write.in_order:
                ordering.scatter(self.b, write, self.value(write.value))
            else:
                ordering.scan(self.b, write, self.value(write.value.arguments[1]))

    @contextlib.contextmanager
    def holding(self, writes: Iterable[Write]) -> Iterator[None]:
        """Keep the elements that these write in registers, for a while."""
        b, lanes = self.b, self.b.lanes.count
        for write in writes:
            dtype = write.value.dtype
            held = Block(self.storage.temporary(dtype, lanes), dtype, (0,) * len(write.index), per_place=lanes)
            memory.store(b, held, write.index, memory.load(b, b.known[write.buffer], write.index))
            self.places[write.buffer, write.index] = held
        yield
        for (buffer, index), held in self.places.items():
            self.stores.store(buffer, index, memory.load(b, held, index))
        self.stores.drain()
        self.places = {}

    def place(self, write: Write) -> Block:
        return self.places.get((write.buffer, write.index)) or self.b.known[write.buffer]

    def source(self, buffer: Value, index: Index) -> Block:
        """The array or its twin, whichever the loops walk along."""
        block: Block = self.b.known[buffer]
        if block.twin and self.stager.varying.isdisjoint(sizes.free_symbols(index[block.strides.index(1)])):
            return block.twin
        return block

    def _prefetch(self, stage: Stage) -> None:
        """The processor's own prefetcher keeps too few loads under way for one stream, and may miss masked ones."""
        b, is_masked = self.b, self.b.lanes.masks_every_step
        if b.lanes.count == 1 or self.places or (b.lanes.active and not is_masked):
            return
        reads = (x for x in stage.expressions if x.kind is Kind.READ and not x.subscripts and x not in b.known)
        stores = (write for write in stage.writes if is_masked and not write.subscripts and not write.combiner)
        streams = {write.buffer: write.index for write in stores} | {x.subject: x.index for x in reads}
        for root, index in streams.items():
            # Masked steps are heavy, so it costs them little to be ready for a longer array than this call's.
            may_be_long = is_masked and isinstance(root.type, Array) and not isinstance(root.type.size, int)
            if not may_be_long and bytes_of(root) <= _OUT_OF_CACHE:
                continue
            block = b.known[root]
            offset = b.straighten(block.offset(index))
            if any(block.strides) and not block.ring and memory.is_contiguous(b, block, offset):
                ahead: Dim = _PREFETCH_DISTANCE // block.dtype.itemsize
                # A second pass over a row finds it in the cache, and can fetch the next one meanwhile.
                if self._first_stage.setdefault((root, index), stage) is not stage and len(stage.axes) > 1:
                    ahead = sizes.split(offset, stage.axes[-2].symbol)[0] or ahead
                memory.prefetch(b, block, offset + ahead)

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
                position, length = self.value(x), b.size(extent)
                b.bind(symbol, b.intrinsic("umin", b.select(position < 0, position + length, position), length - 1))

    def value(self, x: Expr) -> Element:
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
            if self._neighbours and (loaded := self._neighbours.load(x)):
                return loaded
            return memory.load(b, self.places.get((x.subject, x.index)) or self.source(x.subject, x.index), x.index)
        if x.kind is Kind.SEARCH:
            return self._search(x)
        arguments = [self.value(argument) for argument in x.arguments]
        with b.under(self.value(x.mask)) if x.mask else b.changed():
            if x.kind is Kind.CAST:
                return elements.cast(b, arguments[0], x.arguments[0].dtype, x.dtype)
            return formulas.compute(b, x.subject, x.loop, arguments)

    def _search(self, x: Expr) -> Reg:
        b, (key, stops) = self.b, x.arguments

        def passes(count: Reg) -> Reg:
            with b.scope():
                b.bind(x.subject, count - 1)
                return ~self.value(stops)

        lanes = self.value(key).lanes
        self.stores.drain()
        return searching.rank(b, b.size(x.index[0]), lanes, passes)
