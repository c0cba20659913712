"""Native routines for whole matrices: copying with a transposition, and multiplying.

Each dtype has a library of its own, which is compiled when a kernel first needs it. Strides count elements.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple

from sot.codegen.machine.llvm import BITS, I1, I64, PTR, Emitter, Reg, Variable
from sot.codegen.machine.target import Target
from sot.codegen.routines.support import Routine

TILE_ROWS = 6
_MOST_TERMS = 256  # Of one pass over a tile. Its rows of the left factor then stay in the first-level cache.
_FEW_ROWS = 48  # For up to this many, packing the right factor costs more than it saves.
_MOST_TRANSPOSED = 8  # The side of a square that is transposed in registers.


class Matrix(NamedTuple):
    data: Reg
    down: Reg
    across: Reg

    def at(self, kind: str, row: Reg | int, column: Reg | int) -> Reg:
        return self.data.b.offset(self.data, self.down * row + self.across * column, kind)

    def after(self, kind: str, row: Reg | int, column: Reg | int) -> Matrix:
        return self._replace(data=self.at(kind, row, column))


def _lanes(target: Target, kind: str) -> int:
    return target.vector_bytes * 8 // BITS[kind]


def _tile_vectors(target: Target) -> int:
    """As many as leave a few registers free: AVX-512 has 32, and AVX2 has 16."""
    return 4 if target.has_masks else 2


def tile_columns(target: Target, kind: str) -> int:
    return _tile_vectors(target) * _lanes(target, kind)


def panel_size(target: Target, kind: str) -> int:
    """The elements of the right factor that are packed at one time, to stay in the second-level cache."""
    return (512 << 10 if target.has_masks else 192 << 10) * 8 // BITS[kind]


def _first_lanes(b: Emitter, count: Reg, lanes: int) -> Reg:
    return b.vector(range(lanes), "i32") < b.resize(b.intrinsic("smin", count, lanes), "i32")


def transposed(b: Emitter, rows: Sequence[Reg]) -> list[Reg]:
    """The columns of a square of vectors. Each round swaps the blocks on either side of a diagonal."""
    rows, side = list(rows), len(rows)
    for step in (1 << bit for bit in range(side.bit_length() - 1)):
        for upper in (at for at in range(side) if not at & step):
            x, y = rows[upper], rows[upper + step]
            rows[upper] = b.shuffle(x, y, [at - step + side if at & step else at for at in range(side)])
            rows[upper + step] = b.shuffle(x, y, [at + side if at & step else at + step for at in range(side)])
    return rows


@functools.cache
def copy(kind: str) -> Routine:
    """`copy(rows, columns, *source, target, target_down)`, for a target whose rows are contiguous."""

    def copy_matrix(b: Emitter, rows: Reg, columns: Reg, *arguments: Reg) -> None:
        source, target = Matrix(*arguments[:3]), Matrix(arguments[3], arguments[4], b.const(1, I64))
        lanes = _lanes(b.target, kind)
        side = min(lanes, _MOST_TRANSPOSED)
        done_rows, done_columns = Variable(b, I64, initial=rows), Variable(b, I64, initial=0)
        with b.when(source.across.eq(1)):
            done_columns.set(columns & -lanes)
            with b.loop(0, rows) as row, b.loop(0, columns & -lanes, lanes) as column:
                b.store(b.load(source.at(kind, row, column), kind, lanes), target.at(kind, row, column))
        with b.when(source.across.ne(1) & source.down.eq(1)):
            done_rows.set(rows & -side)
            done_columns.set(columns & -side)
            with b.loop(0, columns & -side, side) as column, b.loop(0, rows & -side, side) as row:
                square = [b.load(source.at(kind, row, column + at), kind, side) for at in range(side)]
                for at, vector in enumerate(transposed(b, square)):
                    b.store(vector, target.at(kind, row + at, column))
        with b.loop(0, rows) as row, b.loop(b.select(row < done_rows.get(), done_columns.get(), 0), columns) as column:
            b.store(b.load(source.at(kind, row, column), kind), target.at(kind, row, column))

    return Routine("void", [I64, I64, PTR, I64, I64, PTR, I64], copy_matrix, library=f"copy.{kind}")


@functools.cache
def multiply(kind: str) -> Routine:
    """`multiply(rows, columns, terms, *left, *right, result, result_down, adds, panel)`.

    With `adds`, the product is added to the result. The order of an element's terms depends on their number alone.
    """

    def multiply_matrices(b: Emitter, rows: Reg, columns: Reg, terms: Reg, *arguments: Reg) -> None:
        left, right = Matrix(*arguments[:3]), Matrix(*arguments[3:6])
        result, (adds, panel) = Matrix(arguments[6], arguments[7], b.const(1, I64)), arguments[8:]
        width, most_columns = tile_columns(b.target, kind), panel_size(b.target, kind) // _MOST_TERMS
        passes = b.intrinsic("smax", (terms + (_MOST_TERMS - 1)) / _MOST_TERMS, 1)
        is_packed = (rows > _FEW_ROWS) | right.across.ne(1) | (columns & (_lanes(b.target, kind) - 1)).ne(0)
        with b.loop(0, columns, most_columns) as first, b.loop(0, passes) as turn:
            start = turn * terms / passes
            depth, span = (turn + 1) * terms / passes - start, b.intrinsic("smin", columns - first, most_columns)
            block = right.after(kind, start, first)
            with b.when(is_packed):
                _pack(b, kind, depth, span, block, panel)
            with b.loop(0, rows, TILE_ROWS) as row, b.loop(0, span, width) as column:
                data = b.select(is_packed, b.offset(panel, column * depth, kind), block.at(kind, 0, column))
                strip = Matrix(data, b.select(is_packed, b.const(width, I64), right.down), result.across)
                tile = _Tile(b, kind, rows - row, span - column, result.after(kind, row, first + column))
                tile.write(depth, left.after(kind, row, start), strip, adds | (turn > 0))

    kinds = [I64, I64, I64, PTR, I64, I64, PTR, I64, I64, PTR, I64, I1, PTR]
    return Routine("void", kinds, multiply_matrices, library=f"multiply.{kind}")


def _pack(b: Emitter, kind: str, depth: Reg, span: Reg, block: Matrix, panel: Reg) -> None:
    """Strips of one tile's width, one after another. The last column fills its vector, and so raises no new flag."""
    width, lanes = tile_columns(b.target, kind), _lanes(b.target, kind)
    with b.loop(0, span, width) as column:
        count, strip = b.intrinsic("smin", span - column, width), b.offset(panel, column * depth, kind)
        source, whole = block.after(kind, 0, column), count & -lanes
        is_straight = source.across.eq(1)
        copy(kind)(b, depth, b.select(is_straight, whole, count), *source, strip, width)
        ends = Matrix(
            b.select(is_straight, source.data, strip), b.select(is_straight, source.down, width), b.const(1, I64)
        )
        with b.when(whole < count), b.loop(0, depth) as term:
            last = b.load(ends.at(kind, term, count - 1), kind)
            filled = b.masked_load(ends.at(kind, term, whole), _first_lanes(b, count - whole, lanes), last)
            b.store(filled, b.offset(strip, term * width + whole, kind))


class _Tile(NamedTuple):
    """A part of the result that is summed in registers. Rows past the end repeat the last one."""

    b: Emitter
    kind: str
    rows_left: Reg
    columns_left: Reg
    result: Matrix

    def write(self, depth: Reg, left: Matrix, right: Matrix, adds: Reg) -> None:
        b, lanes, most = self.b, _lanes(self.b.target, self.kind), _tile_vectors(self.b.target)
        needed = b.intrinsic("smin", (self.columns_left + (lanes - 1)) / lanes, most)
        for vectors in range(1, most + 1):
            with b.when(needed.eq(vectors)):
                self._deliver(self._sums(vectors, depth, left, right), adds)

    def _sums(self, vectors: int, depth: Reg, left: Matrix, right: Matrix) -> list[list[Variable]]:
        b, kind, lanes = self.b, self.kind, _lanes(self.b.target, self.kind)
        sums = [[Variable(b, kind, lanes, initial=0) for _ in range(vectors)] for _ in range(TILE_ROWS)]
        rows = [left.after(kind, b.intrinsic("smin", self.rows_left - 1, row), 0) for row in range(TILE_ROWS)]
        with b.loop(0, depth) as term:
            others = [b.load(right.at(kind, term, at * lanes), kind, lanes) for at in range(vectors)]
            for row, row_sums in zip(rows, sums, strict=True):
                factor = b.load(row.at(kind, 0, term), kind)
                for other, total in zip(others, row_sums, strict=True):
                    total.set(b.intrinsic("fma", factor, other, total.get()))
        return sums

    def _deliver(self, sums: list[list[Variable]], adds: Reg) -> None:
        b, kind, lanes = self.b, self.kind, _lanes(self.b.target, self.kind)
        last = _first_lanes(b, self.columns_left - (len(sums[0]) - 1) * lanes, lanes)
        rows = [b.intrinsic("smin", self.rows_left - 1, row) for row in range(TILE_ROWS)]
        places = [
            (total, self.result.at(kind, row, at * lanes), total is row_sums[-1])
            for row, row_sums in zip(rows, sums, strict=True)
            for at, total in enumerate(row_sums)
        ]
        with b.when(adds):
            for total, place, is_last in places:
                old = b.masked_load(place, last, b.const(0, kind)) if is_last else b.load(place, kind, lanes)
                total.set(b.strict("fadd", old, total.get()))
        for total, place, is_last in places:
            b.masked_store(total.get(), place, last) if is_last else b.store(total.get(), place)
