"""Cuts a loop into chunks for the thread pool. The cuts depend on sizes alone, so no result depends on threads."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable

import numpy as np

from sot.codegen.machine.llvm import I64, Reg
from sot.codegen.nests import accumulators, vectors
from sot.codegen.values import memory
from sot.codegen.values.context import Context
from sot.codegen.values.memory import Block
from sot.codegen.values.storage import Storage
from sot.graph import sizes
from sot.graph.ir import Value
from sot.graph.sizes import Dim, Symbol
from sot.graph.types import shape_of
from sot.ops.families import Index

LEAST_WORK = 12_000  # That is worth handing to another thread, in simple operations.
MOST_CHUNKS, FEW_CHUNKS = 32, 8
_LARGE_RESULT = 256  # A reduction into more elements than this is cut into few chunks, as each has a copy.
_PADDING = 8  # In elements. Keeps the partial results of two chunks off one cache line.


def most_for(totals: Iterable[Value]) -> int:
    largest = max((sizes.estimate_of(sizes.product(shape_of(total.type))) for total in totals), default=0)
    return FEW_CHUNKS if largest > _LARGE_RESULT else MOST_CHUNKS


def count(b: Context, work: Reg, trips: Reg, most: int | Reg = MOST_CHUNKS) -> Reg:
    """How many chunks to cut: an even number, where there are more than three."""
    chunks = b.intrinsic("smin", b.intrinsic("smin", work / LEAST_WORK, most), trips)
    return b.intrinsic("smax", b.select(chunks > 3, chunks & -2, chunks), 1)


def bounds(b: Context, chunk: Reg, chunks: Reg, trips: Reg, multiple: int) -> tuple[Reg, Reg]:
    units = (trips + (multiple - 1)) / multiple
    return chunk * units / chunks * multiple, b.intrinsic("smin", (chunk + 1) * units / chunks * multiple, trips)


class Partials:
    """A private copy of a reduction's result for each chunk. They are combined in the order of the chunks."""

    def __init__(self, b: Context, storage: Storage, buffer: Value, combiner: np.ufunc, most: Dim) -> None:
        self.b, self.buffer, self.combiner = b, buffer, combiner
        self._result: Block = b.known[buffer]
        self._size = sizes.product(shape_of(buffer.type))
        self._data = storage.temporary(self._result.dtype, (self._size + _PADDING) * most)

    def _of(self, chunk: Reg) -> Block:
        copies = dataclasses.replace(self._result, data=self._data, notes="")
        data = memory.pointer(self.b, copies, chunk * self.b.size(self._size + _PADDING))
        return dataclasses.replace(copies, data=data)

    def _for_each_element(self, body: Callable[[Index], None]) -> None:
        b, symbol = self.b, Symbol()
        lanes = 1 if self._size == 1 else vectors.lane_count(b.target, 8, vectors.LONG_BODY, self._size)
        b.vector_loop(symbol, b.const(0, I64), b.size(self._size), lanes, lambda: body((symbol.size,)), one_copy=True)

    def start(self, chunk: Reg) -> None:
        """Make the reduction go into a chunk's own copy from here on."""
        b = self.b
        block = b.known[self.buffer] = self._of(chunk)
        neutral = accumulators.neutral(b, self.combiner, block.dtype)
        self._for_each_element(lambda index: memory.store(b, block.flat(), index, neutral))

    def gather(self, chunks: Reg) -> None:
        b, result = self.b, self._result.flat()
        with b.loop(0, chunks) as chunk:
            partial = self._of(chunk).flat()
            self._for_each_element(
                lambda index: accumulators.combine(b, result, index, self.combiner, [memory.load(b, partial, index)])
            )
