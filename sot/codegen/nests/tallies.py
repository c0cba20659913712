"""Shares out a loop that scatters integers, such as a histogram's. The order of its updates cannot show."""

from __future__ import annotations

import dataclasses

import numpy as np

from sot.codegen.machine.llvm import Reg
from sot.codegen.nests import chunks
from sot.codegen.nests.loops import NestWriter
from sot.codegen.plans.fusion import Loop
from sot.codegen.values.context import Context
from sot.codegen.values.storage import Storage
from sot.graph import sizes
from sot.graph.ir import Value
from sot.graph.sizes import Dim, Symbol

_COMMUTING: set[np.ufunc] = {np.add, np.multiply, np.maximum, np.minimum, np.bitwise_and, np.bitwise_or, np.bitwise_xor}
_TRIPS_PER_PLACE = 8  # With fewer, a chunk takes too long to clear its copy and to add that in.
_FEWEST_TRIPS = 1 << 16


def found_in(nest: NestWriter, loop: Loop) -> dict[Value, np.ufunc]:
    """The arrays that a long loop tallies into, if they are small, and are all that keeps it in order."""
    writes = [write for stage in loop.stages if loop.axis.symbol in stage.ordered for write in stage.writes]
    found = {write.buffer: write.combiner for write in writes if write.in_order and write.combiner}
    if sizes.estimate_of(loop.axis.extent) < _FEWEST_TRIPS or any(x.selection for x in loop.stages):
        return {}
    if not all(write.combiner in _COMMUTING and found.get(write.buffer) is write.combiner for write in writes):
        return {}
    if not all(x.array.dtype.kind in "iu" and x.array.is_dense() and _is_plain(nest, x) for x in found):
        return {}
    touching = [
        x for stage in loop.stages for x in stage.accesses for y in found if nest.plan.stager.may_alias(x.root, y)
    ]
    is_small = sizes.estimate_of(_places(found)) * 2 * _TRIPS_PER_PLACE <= sizes.estimate_of(loop.axis.extent)
    return found if len(touching) == len(writes) and is_small else {}


def _is_plain(nest: NestWriter, buffer: Value) -> bool:
    block = nest.b.known.get(buffer)
    return (
        block is not None
        and buffer not in nest.plan.shrunk
        and block.strides == buffer.array.strides
        and not block.twin
    )


def _places(tallies: dict[Value, np.ufunc]) -> Dim:
    return sum(buffer.array.size for buffer in tallies)


def most_chunks(b: Context, tallies: dict[Value, np.ufunc], trips: Reg) -> Reg:
    worthwhile = trips / ((b.size(_places(tallies)) + 1) * _TRIPS_PER_PLACE)
    return b.intrinsic("smin", worthwhile, chunks.FEW_CHUNKS)


class Tally(chunks.Partials):
    """The first chunk updates the array itself, so a few updates of a huge array copy nothing."""

    def __init__(self, b: Context, storage: Storage, buffer: Value, combiner: np.ufunc, count: Reg) -> None:
        b.bind(others := Symbol(0, chunks.FEW_CHUNKS), count - 1)
        super().__init__(b, storage, buffer, combiner, others.size)

    def start(self, chunk: Reg) -> None:
        b, copy = self.b, self._of(chunk - 1)
        with b.when(chunk > 0):
            super().start(chunk - 1)
        b.known[self.buffer] = dataclasses.replace(copy, data=b.select(chunk > 0, copy.data, self._result.data))

    def gather(self, chunks: Reg) -> None:
        super().gather(chunks - 1)
