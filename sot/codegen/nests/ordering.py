"""Scatters and scans in a vector loop: their operands come in vectors, and only the last step goes lane by lane."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from sot.codegen.arithmetic import formulas
from sot.codegen.machine.llvm import I1, I64, Variable
from sot.codegen.nests import accumulators
from sot.codegen.plans.expressions import Write
from sot.codegen.values import elements, memory
from sot.codegen.values.context import Context, Lanes
from sot.codegen.values.elements import Element
from sot.codegen.values.memory import Block
from sot.graph.sizes import Symbol
from sot.ops.families import Index
from sot.ops.inference import INT64


def _lane_by_lane(b: Context, write: Write, x: Element, step: Callable[[Block, Index, Element], None]) -> None:
    """Call `step` with the place of a write and the value of `x` in each live lane."""
    block, count, live = b.known[write.buffer], b.lanes.count, b.lanes.live_count
    columns = [(b.size(block.offset(write.index)), INT64), (x, block.dtype)]
    buffers = [b.alloca(f"[{count * dtype.itemsize} x i8]", align=64) for _, dtype in columns]
    for buffer, (column, dtype) in zip(buffers, columns, strict=True):
        memory.store_packed(b, column, dtype, buffer, count)
    with b.changed(lanes=Lanes()), b.loop(0, b.resize(live, I64) if live else count) as lane:
        offset, value = (
            memory.load_packed(b, dtype, b.offset(buffer, lane * dtype.itemsize), 1)
            for buffer, (_, dtype) in zip(buffers, columns, strict=True)
        )
        b.bind(symbol := Symbol(), offset)
        step(block.flat(), (symbol.size,), value)


def scatter(b: Context, write: Write, x: Element) -> None:
    def step(block: Block, index: Index, value: Element) -> None:
        if write.combiner:
            accumulators.combine(b, block, index, write.combiner, [value], in_order=True)
        else:
            memory.store(b, block, index, value)

    _lane_by_lane(b, write, x, step)


def scan(b: Context, write: Write, x: Element) -> None:
    """The write's value is a ufunc of the element before, and of `x`."""
    block, (before, _), dtype = b.known[write.buffer], write.value.arguments, write.value.dtype

    def combined(*operands: Element) -> Element:
        return formulas.compute(b, write.value.subject, write.value.loop, operands)

    with b.changed(lanes=Lanes()):
        start = memory.load(b, block, before.index)
    if dtype.kind not in "fc" or write.value.subject not in (np.add, np.multiply):
        return memory.store(b, block, write.index, combined(start, _prefixes(b, x, combined)))
    totals = [Variable(b, part.kind, initial=part) for part in elements.parts(start)]

    def step(block: Block, index: Index, value: Element) -> None:
        total = combined(elements.from_parts(part.get() for part in totals), value)
        for variable, part in zip(totals, elements.parts(total), strict=True):
            variable.set(part)
        memory.store(b, block, index, total)

    return _lane_by_lane(b, write, x, step)


def _prefixes(b: Context, x: Element, combined: Callable[..., Element]) -> Element:
    """By doubling, for a ufunc that rounds nothing."""
    lanes = range(b.lanes.count)
    x = b.splat(x, len(lanes))
    for distance in (1 << power for power in range(len(lanes).bit_length() - 1)):
        earlier = b.shuffle(x, None, [max(lane - distance, 0) for lane in lanes])
        x = b.select(b.vector([lane >= distance for lane in lanes], I1), combined(earlier, x), x)
    return x
