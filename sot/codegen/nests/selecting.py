"""Writes a loop that acts only where a mask holds, and counts those places."""

from __future__ import annotations

from collections.abc import Callable

from sot.codegen.machine.llvm import I1, I64, Reg, Variable
from sot.codegen.nests.evaluation import StageWriter
from sot.codegen.plans.fusion import Loop
from sot.codegen.plans.stages import Selection
from sot.codegen.values import memory
from sot.codegen.values.context import Lanes


def write(
    stages: StageWriter, loop: Loop, start: Reg, stop: Reg, lanes: int, rank: Variable, body: Callable[[], None]
) -> None:
    """With several lanes, the one write is a compressing store."""
    b, (stage,), symbol = stages.b, loop.stages, loop.axis.symbol
    selection = stage.selection
    assert selection

    def compress() -> None:
        (write,) = stage.writes
        value, mask = stages.value(write.value), stages.value(selection.mask)
        rank.set(rank.get() + memory.store_compressed(b, b.known[write.buffer], rank.get(), value, mask))

    def visit_set_bits() -> None:
        """A branch for each element would be mispredicted again and again."""
        with b.scope():
            mask = b.splat(stages.value(selection.mask), b.lanes.count)
            mask = mask & b.lanes.live if b.lanes.live else mask
            bits = b.convert("zext", b.mask_bits(mask) if mask.lanes > 1 else mask, I64)
        first, left = b.known[symbol], Variable(b, I64, initial=bits)
        with b.changed(lanes=Lanes()), b.forever() as done:
            b.leave_if(left.get().eq(0), done, rarely=False)
            b.bind(symbol, first + b.intrinsic("cttz", left.get(), extra=[f"{I1} true"]))
            left.set(left.get() & (left.get() - 1))
            _counted(stages, selection, rank, body)

    if lanes > 1:
        b.vector_loop(symbol, start, stop, lanes, compress)
    else:
        b.vector_loop(symbol, start, stop, min(b.target.vector_bytes, 32), visit_set_bits, one_copy=True)


def write_one(stages: StageWriter, selection: Selection, rank: Variable, body: Callable[[], None]) -> None:
    with stages.b.when(stages.value(selection.mask)):
        _counted(stages, selection, rank, body)


def _counted(stages: StageWriter, selection: Selection, rank: Variable, body: Callable[[], None]) -> None:
    stages.b.bind(selection.rank, before := rank.get())
    body()
    rank.set(before + 1)
