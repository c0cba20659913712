"""Lets lanes run down an array of short rows, such as points or spectra, without a load or store for each element.

A step loads its rows whole and transposes them in registers, so that each column is one vector. It stores likewise.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from sot.codegen import elements, matrices, memory
from sot.codegen.context import Context
from sot.codegen.fusion import Loop, Plan
from sot.codegen.llvm import Reg
from sot.codegen.memory import WIDEST_SHUFFLE, Block
from sot.codegen.stages import dtype_of
from sot.codegen.storage import Storage
from sot.graph import sizes
from sot.graph.ir import Value
from sot.graph.types import Array
from sot.ops.accesses import Access
from sot.ops.families import Index

_WIDEST_ROW = 40  # In numbers.
_SIDES = (8, 4)  # Of the squares that are transposed.
COST = 3  # For each number of a row, on its way in or out.


class Rows(NamedTuple):
    """`start` is the index of a row's first element, and `axes` are those that run within the row."""

    start: Index
    axes: tuple[int, ...]
    length: int
    is_read: bool
    is_written: bool


def stageable(b: Context, plan: Plan, loop: Loop) -> dict[Value, Rows]:
    by_root: dict[Value, list[Access]] = {}
    for stage in loop.stages:
        for access in stage.accesses:
            by_root.setdefault(access.root, []).append(access)
    written = [root for root, found in by_root.items() if any(access.writes for access in found)]
    staged = {}
    for root, found in by_root.items():
        is_alone = not any(
            plan.stager.may_alias(root, x) for x in (by_root if root in written else written) if x is not root
        )
        block = b.known.get(root)
        is_plain = block and not (block.twin or block.counts_bytes) and root not in plan.shrunk
        if is_plain and is_alone and (rows := _rows(plan, loop, root, found)):
            staged[root] = rows
    return staged


def _rows(plan: Plan, loop: Loop, root: Value, found: list[Access]) -> Rows | None:
    array, symbol = root.type, loop.axis.symbol
    if not isinstance(array, Array) or elements.part_size(array.dtype) not in (4, 8):
        return None
    axes, length = list[int](), 1
    for axis in reversed(array.order):
        extent = array.shape[axis]
        if not isinstance(extent, int) or (extent != 1 and array.strides[axis] != length):
            break
        if any(symbol in sizes.free_symbols(access.index[axis]) for access in found):
            break
        axes, length = [*axes, axis], length * extent
    starts = {tuple(0 if axis in axes else at for axis, at in enumerate(access.index)) for access in found}
    inner = {x.axis.symbol for x in loop.loops()} - {symbol}
    used = {x for access in found for at in access.index for x in sizes.free_symbols(at)}
    numbers = length * array.dtype.itemsize // elements.part_size(array.dtype)
    if len(starts) > 1 or not WIDEST_SHUFFLE < numbers <= _WIDEST_ROW or used & plan.stager.subscripts.keys():
        return None
    (start,), touched = starts, len({access.index for access in found})
    moves = [at for at in start if symbol in sizes.free_symbols(at)]
    is_row_by_row = (
        len(moves) == 1
        and sizes.split(moves[0], symbol)[0] == 1
        and not any(sizes.free_symbols(at) & inner for at in start)
    )
    if not is_row_by_row or not (used & inner or 2 * touched >= length):
        return None
    is_new = root in plan.stager.buffers and plan.touching[root][0][0] in loop.stages
    return Rows(start, tuple(axes), length, not is_new, any(access.writes for access in found))


@contextlib.contextmanager
def staged(b: Context, storage: Storage, found: dict[Value, Rows]) -> Iterator[None]:
    """Within one vector step, have these arrays' rows stand in scratch memory, column by column."""
    if b.lanes.count < min(_SIDES):
        yield
        return
    movers = []
    for root, rows in found.items():
        block, dtype = b.known[root], dtype_of(root)
        strides = tuple(stride if axis in rows.axes else 0 for axis, stride in enumerate(block.strides))
        data = storage.temporary(dtype, rows.length * b.lanes.count)
        b.known[root] = Block(data, dtype, strides, per_place=b.lanes.count)
        movers.append(_Mover(b, block, Block(data, dtype, (1,), per_place=b.lanes.count), rows))
        if rows.is_read:
            movers[-1].load()
    yield
    for root, mover in zip(found, movers, strict=True):
        b.known[root] = mover.array
        if mover.rows.is_written:
            mover.store()


class _Mover:
    """Lanes past the end repeat lane 0, so they load its row, and store the same values back there."""

    def __init__(self, b: Context, array: Block, columns: Block, rows: Rows) -> None:
        self.b, self.array, self.columns, self.rows = b, array, columns, rows
        self.kind, self.parts = (
            elements.memory_kind(array.dtype),
            array.dtype.itemsize // elements.part_size(array.dtype),
        )
        self.numbers = rows.length * self.parts
        widest = b.target.vector_bytes // elements.part_size(array.dtype)
        self.side = next((side for side in _SIDES if side <= min(self.numbers, b.lanes.count, widest)), 2)
        first, step = b.linear(array.offset(rows.start))
        left = b.lanes.live_count
        lanes = (b.select(left > lane, lane, 0) if left else b.const(lane, "i64") for lane in range(b.lanes.count))
        self.starts = [memory.pointer(b, array, first + lane * b.size(step)) for lane in lanes]

    def _squares(self) -> Iterator[tuple[int, int, list[Reg]]]:
        """The first column and lane of each, and the addresses of its rows. The last columns overlap."""
        for column in range(0, self.numbers, self.side):
            column = min(column, self.numbers - self.side)
            for lane in range(0, len(self.starts), self.side):
                yield column, lane, [self.b.offset(x, column, self.kind) for x in self.starts[lane : lane + self.side]]

    def load(self) -> None:
        b, pieces = self.b, [dict[int, Reg]() for _ in range(self.numbers)]
        for column, lane, addresses in self._squares():
            square = [b.load(address, self.kind, self.side, self.array.notes) for address in addresses]
            for at, piece in enumerate(matrices.transposed(b, square), column):
                pieces[at].setdefault(lane, piece)
        vectors = [memory.joined(b, list(each.values())) for each in pieces]
        for at in range(self.rows.length):
            memory.store(b, self.columns, (at,), elements.from_parts(vectors[at * self.parts : (at + 1) * self.parts]))

    def store(self) -> None:
        b = self.b
        vectors = [x for at in range(self.rows.length) for x in elements.parts(memory.load(b, self.columns, (at,)))]
        for column, lane, addresses in self._squares():
            square = [b.shuffle(x, None, range(lane, lane + self.side)) for x in vectors[column : column + self.side]]
            for address, row in zip(addresses, matrices.transposed(b, square), strict=True):
                b.store(row, address, self.array.notes)
