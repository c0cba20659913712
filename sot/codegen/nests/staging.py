"""Lets lanes run down an array of short rows, such as points or spectra, without a load or store for each element.

A step loads its rows whole and transposes them in registers, so that each column is one vector. It stores likewise.
"""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator
from typing import NamedTuple

from sot.codegen.machine.llvm import Reg
from sot.codegen.plans.fusion import Loop, Plan
from sot.codegen.routines import matrices
from sot.codegen.values import elements, memory
from sot.codegen.values.context import Context
from sot.codegen.values.memory import WIDEST_SHUFFLE, Block
from sot.codegen.values.storage import Storage
from sot.graph import sizes
from sot.graph.ir import Value
from sot.graph.sizes import Dim, Symbol
from sot.graph.types import Array
from sot.ops.accesses import Access
from sot.ops.families import Index

_WIDEST_ROW = 40  # In numbers.
_MOST_ROWS = 4  # Of one array, for each lane.
_SIDES = (8, 4)  # Of the squares that are transposed.
COST = 3  # For each number of a row, on its way in or out.


class Rows(NamedTuple):
    """`start` is the index of a row's first element, and `axes` are those that run within the row."""

    root: Value
    start: Index
    axes: tuple[int, ...]
    length: int
    indices: list[Index]
    is_read: bool
    is_written: bool


def stageable(b: Context, plan: Plan, loop: Loop) -> list[Rows]:
    by_root: dict[Value, list[Access]] = {}
    for stage in loop.stages:
        for access in stage.accesses:
            by_root.setdefault(access.root, []).append(access)
    written = [root for root, found in by_root.items() if any(access.writes for access in found)]
    staged = []
    for root, found in by_root.items():
        rivals = (x for x in (by_root if root in written else written) if x is not root)
        block = b.known.get(root)
        is_plain = block and not (block.twin or block.counts_bytes) and root not in plan.shrunk
        is_masked = any(write.must_skip and write.buffer is root for stage in loop.stages for write in stage.writes)
        if is_plain and not is_masked and not any(plan.stager.may_alias(root, x) for x in rivals):
            staged += _rows(plan, loop, root, found)
    return staged


def _rows(plan: Plan, loop: Loop, root: Value, found: list[Access]) -> list[Rows]:
    array, symbol = root.type, loop.axis.symbol
    if not isinstance(array, Array) or elements.part_size(array.dtype) not in (4, 8):
        return []
    axes, length = list[int](), 1
    for axis in reversed(array.order):
        extent, is_walked = array.shape[axis], any(symbol in sizes.free_symbols(x.index[axis]) for x in found)
        if is_walked or not isinstance(extent, int) or (extent != 1 and array.strides[axis] != length):
            break
        axes, length = [*axes, axis], length * extent
    by_start: dict[Index, list[Index]] = {}
    for index in dict.fromkeys(access.index for access in found):
        by_start.setdefault(tuple(0 if axis in axes else at for axis, at in enumerate(index)), []).append(index)
    is_written = any(access.writes for access in found)
    numbers = length * array.dtype.itemsize // elements.part_size(array.dtype)
    if not WIDEST_SHUFFLE < numbers <= _WIDEST_ROW or len(by_start) > (1 if is_written else _MOST_ROWS):
        return []
    if _leaves_rows(plan, loop, found, axes):
        return []
    if is_written and _shares_rows(plan, loop, [access.index[axis] for access in found for axis in axes]):
        return []
    is_external = any(write.is_external and write.buffer is root for stage in loop.stages for write in stage.writes)
    if is_external and _columns_written(loop, found, axes) < length:
        return []  # The caller's other threads may own the rest.
    inner = {x.axis.symbol for x in loop.loops()} - {symbol}
    unknown = plan.stager.subscripts.keys() | plan.stager.probes

    def is_worth_it(start: Index, indices: list[Index]) -> bool:
        in_start, used = (set().union(*map(sizes.free_symbols, x)) for x in (start, itertools.chain(*indices)))
        is_row_by_row = symbol in in_start and not in_start & inner and not used & unknown
        return is_row_by_row and bool(used & inner or 2 * len(indices) >= length)

    writers = (stage for stage, access in plan.touching[root] if access.writes)
    is_read = root not in plan.stager.buffers or not all(stage in loop.stages for stage in writers)
    chosen = (each for each in by_start.items() if is_worth_it(*each))
    return [Rows(root, start, tuple(axes), length, indices, is_read, is_written) for start, indices in chosen]


def _leaves_rows(plan: Plan, loop: Loop, found: list[Access], axes: list[int]) -> bool:
    """Whether a loop that picks columns was flattened together with one that picks rows."""

    def symbols(in_row: bool) -> set[Symbol]:
        places = (at for x in found for axis, at in enumerate(x.index) if (axis in axes) == in_row)
        return set().union(*map(sizes.free_symbols, places))

    columns, rows = symbols(in_row=True), symbols(in_row=False)
    loops = (*plan.paths[loop.stages[0]], *loop.loops())
    return any(x.axis.symbol in columns and not rows.isdisjoint(x.merged) for x in loops)


def _columns_written(loop: Loop, found: list[Access], axes: list[int]) -> int:
    extents = {x.axis.symbol: x.axis.extent for x in loop.loops() if isinstance(x.axis.extent, int)}
    columns = set()
    for place in {tuple(access.index[axis] for axis in axes) for access in found if access.writes}:
        used = [symbol for symbol in extents if any(symbol in sizes.free_symbols(at) for at in place)]
        for values in itertools.product(*(range(extents[symbol]) for symbol in used)):
            columns.add(tuple(sizes.substitute(at, dict(zip(used, values, strict=True))) for at in place))
    return len(columns)


def _shares_rows(plan: Plan, loop: Loop, columns: list[Dim]) -> bool:
    """Whether a loop around this one may pick the columns. Storing whole rows would undo its other iterations."""
    path = plan.paths[loop.stages[0]]
    own = plan.stager.varying - {outer.axis.symbol for outer in path[: path.index(loop)]}
    return not all(sizes.free_symbols(column) <= own for column in columns)


@contextlib.contextmanager
def staged(b: Context, storage: Storage, found: list[Rows], places: dict[tuple[Value, Index], Block]) -> Iterator[None]:
    """Within one vector step, have these rows stand in scratch memory, column by column, and say so in `places`."""
    movers = []
    for rows in found if b.lanes.count >= min(_SIDES) else ():
        block = b.known[rows.root]
        data = storage.temporary(block.dtype, rows.length * b.lanes.count)
        strides = tuple(stride if axis in rows.axes else 0 for axis, stride in enumerate(block.strides))
        columns = Block(data, block.dtype, strides, per_place=b.lanes.count)
        places.update({(rows.root, index): columns for index in rows.indices})
        movers.append(_Mover(b, block, columns.flat(), rows))
        if rows.is_read:
            movers[-1].load()
    yield
    for mover in movers:
        for index in mover.rows.indices:
            del places[mover.rows.root, index]
        if mover.rows.is_written:
            mover.store()


class _Mover:
    """Lanes past the end load the row of lane 0, and store to it too, so that lane must store last."""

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
        left, lanes = b.lanes.live_count, range(b.lanes.count)
        if first.lanes > 1:
            offsets = [b.shuffle(b.size(array.offset(rows.start)), None, [lane]) for lane in lanes]
        else:
            offsets = [first + (b.select(left > lane, lane, 0) if left else lane) * b.size(step) for lane in lanes]
        self.starts = [memory.pointer(b, array, offset) for offset in offsets]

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
        for column, lane, addresses in reversed(list(self._squares())):
            square = [b.shuffle(x, None, range(lane, lane + self.side)) for x in vectors[column : column + self.side]]
            for address, row in zip(addresses[::-1], matrices.transposed(b, square)[::-1], strict=True):
                b.store(row, address, self.array.notes)
