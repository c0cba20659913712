"""Loads and stores of array elements, in one lane or many."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sot.codegen.machine.llvm import I1, I8, I16, I64, Reg
from sot.codegen.values import elements
from sot.codegen.values.context import Context, Lanes, NotParallel
from sot.codegen.values.elements import Complex, Element
from sot.graph import sizes
from sot.graph.sizes import Derived, Dim, Symbol

_SMALLEST_REGISTER = 16  # In bytes.
_MOST_REPEATS = 4
WIDEST_SHUFFLE = 6  # Elements up to this far apart are loaded together and shuffled.


class Ring(NamedTuple):
    """Along `axis`, the rows from `start` to `stop` take turns in the first `length` of those places."""

    axis: int
    start: Symbol
    stop: Symbol
    length: int

    def place(self, row: Dim) -> Dim:
        def has_reached(limit: Symbol) -> Dim:
            return Derived.of("min", Derived.of("max", row - limit.size + 1, 0), 1)

        jump = self.start.size - Derived.of("floordiv", row, self.length) * self.length
        return row + (has_reached(self.start) - has_reached(self.stop)) * jump


@dataclasses.dataclass(frozen=True)
class Block:
    """Where an array's elements are. `strides` counts elements, unless `counts_bytes`."""

    data: Reg
    dtype: np.dtype
    strides: tuple[Dim, ...]
    owner: Reg | None = None  # The ndarray that holds the memory, if there is one.
    is_owner: Reg | None = None  # Whether the array is that very object, rather than a view of it.
    per_place: int = 1  # If more, each place holds a vector, with an element for each lane.
    padded: bool = False  # A vector may run past the end.
    notes: str = ""  # Alias metadata.
    counts_bytes: bool = False  # The elements need not be aligned, as in a field of packed records.

    @property
    def unit(self) -> np.dtype:
        """What the strides count."""
        return np.dtype(np.uint8) if self.counts_bytes else self.dtype

    ring: Ring | None = None
    twin: Block | None = None  # A transposed copy, which every store keeps up to date.

    @property
    def is_plain(self) -> bool:
        return self.per_place == 1 and not self.counts_bytes and not self.twin

    def flat(self) -> Block:
        """The same memory, indexed by offset."""
        return dataclasses.replace(self, strides=(1,))

    def offset(self, index: Sequence[Dim]) -> Dim:
        total: Dim = 0
        for axis, (at, stride) in enumerate(zip(index, self.strides, strict=True)):
            total = total + (self.ring.place(at) if self.ring and self.ring.axis == axis else at) * stride
        return total


def _width(dtype: np.dtype) -> int:
    return 2 if dtype.kind == "c" else 1


def pointer(b: Context, block: Block, offset: Reg) -> Reg:
    return b.offset(block.data, offset * _width(block.unit), elements.memory_kind(block.unit))


def _decode(b: Context, raw: Reg, dtype: np.dtype, lanes: int, step: int = 1) -> Element:
    """Every `step`th element of the memory in `raw`."""
    width = _width(dtype)
    if width * step > 1:
        picks = [[lane * step * width + part for lane in range(lanes)] for part in range(width)]
        return elements.from_parts(
            _decode(b, b.shuffle(raw, None, each), elements.part_dtype(dtype) if width == 2 else dtype, lanes)
            for each in picks
        )
    return raw.ne(0) if dtype.kind == "b" else raw


def _encode(b: Context, x: Element, lanes: int) -> Reg:
    """Elements as they lie in memory."""
    parts = [b.splat(b.resize(part, I8) if part.kind == I1 else part, lanes) for part in elements.parts(x)]
    if len(parts) == 1:
        return parts[0]
    if lanes == 1:
        first = b.splat(parts[0], 2)
        return b.emit(f"insertelement {b.typed(first)}, {b.typed(parts[1])}, i64 1", first.kind, 2)
    picks = [lane + lanes * part for lane in range(lanes) for part in range(len(parts))]
    return b.shuffle(parts[0], parts[-1], picks)


def load_packed(b: Context, dtype: np.dtype, address: Reg, lanes: int, notes: str = "") -> Element:
    return _decode(b, b.load(address, elements.memory_kind(dtype), lanes * _width(dtype), notes), dtype, lanes)


def store_packed(b: Context, x: Element, dtype: np.dtype, address: Reg, lanes: int, notes: str = "") -> None:
    b.store(_encode(b, x, lanes), address, notes)


def joined(b: Context, vectors: Sequence[Reg]) -> Reg:
    """Vectors end to end, padded to a power of two."""
    rows = list(vectors)
    while len(rows) > 1:
        rows += rows[-1:] * (len(rows) % 2)
        rows = [b.shuffle(x, y, range(2 * x.lanes)) for x, y in zip(rows[::2], rows[1::2], strict=True)]
    return rows[0]


def _masks(b: Context, spacing: int, used: int, skips_gaps: bool) -> Iterator[Reg | None]:
    """A mask, or None for all, for each vector's worth of the memory that the active lanes span.

    Each lane has `spacing` places, and needs the first `used`. LLVM is slow with one mask of an odd length.
    """
    lanes, count = b.lanes, b.lanes.count
    for places in (range(piece * count, (piece + 1) * count) for piece in range(spacing)):
        wanted = [at % spacing < used or not (skips_gaps or at // spacing == count - 1) for at in places]
        mask = None if all(wanted) else b.vector(wanted, I1)
        if lanes.mask:
            active = b.splat(lanes.mask, count)
            active = b.shuffle(active, None, [at // spacing for at in places]) if spacing > 1 else active
            own = [at % spacing < used for at in places]
            yield active if all(own) else active & b.vector(own, I1)
        elif lanes.live and lanes.live_count:
            active = lanes.live if spacing == 1 else b.vector(places, I16) < (lanes.live_count - 1) * spacing + used
            yield active & mask if mask and skips_gaps else active
        else:
            yield mask


def _load_spaced(b: Context, block: Block, address: Reg, step: int) -> Element:
    """Lanes whose elements lie a few places apart: load all of that memory, and pick them out."""
    kind, width, count = elements.memory_kind(block.dtype), _width(block.dtype), b.lanes.count
    filler = b.const(0, kind)
    if b.lanes.live and not b.lanes.mask:
        lane_zero = b.load(address, kind, width)
        filler = lane_zero if width == 1 else b.shuffle(lane_zero, None, [0, 1] * (count // 2))
    return _decode(b, _load_pieces(b, block, address, step * width, width, filler), block.dtype, count, step)


def _load_pieces(b: Context, block: Block, address: Reg, spacing: int, used: int, filler: Reg) -> Reg:
    pieces, count = [], b.lanes.count
    for piece, mask in enumerate(_masks(b, spacing, used, skips_gaps=False)):
        start = b.offset(address, piece * count, filler.kind)
        pieces.append(b.masked_load(start, mask, filler) if mask else b.load(start, filler.kind, count, block.notes))
    return joined(b, pieces)


def load_span(b: Context, block: Block, offset: Dim, step: int, used: int) -> Reg:
    """All the memory of lanes that lie `step` apart, each of which has `used` real elements."""
    zero = b.const(0, elements.memory_kind(block.dtype))
    return _load_pieces(b, block, pointer(b, block, b.linear(offset)[0]), step, used, zero)


def _store_spaced(b: Context, block: Block, address: Reg, columns: Sequence[Reg], spacing: int) -> None:
    """Each lane stores one value from each column, side by side, `spacing` places on from the lane before."""
    count = b.lanes.count
    raw = joined(b, [_encode(b, column, count) for column in columns])
    for piece, mask in enumerate(_masks(b, spacing, len(columns), skips_gaps=True)):
        places = range(piece * count, (piece + 1) * count)
        picks = [min(at % spacing, len(columns) - 1) * count + at // spacing for at in places]
        values, start = b.shuffle(raw, None, picks) if spacing > 1 else raw, b.offset(address, piece * count, raw.kind)
        if mask:
            b.masked_store(values, start, mask)
        else:
            b.store(values, start, block.notes)


def _is_shuffled(b: Context, step: Dim, mask: Reg | None) -> bool:
    widest = WIDEST_SHUFFLE if b.target.has_masks else 1
    return isinstance(step, int) and 0 < step <= widest and (b.target.vector_bytes > 16 or not mask)


def _load_repeated(b: Context, block: Block, offset: Dim) -> Element | None:
    """If a few lanes in a row read each element, as at `i // 2`: load each once, and spread them out."""
    lanes, symbol = b.lanes, b.lanes.symbol
    varying = [x for x in sizes.symbols_of(offset) if symbol in sizes.free_symbols(x.size)]
    if len(varying) != 1 or not isinstance(quotient := varying[0], Derived) or quotient.function != "floordiv":
        return None
    (dividend, times), (step, rest) = quotient.operands, sizes.split(offset, quotient)
    if not (symbol and dividend == symbol.size and isinstance(times, int) and times <= _MOST_REPEATS):
        return None
    if not isinstance(step, int) or not _is_shuffled(b, step, b.true()) or lanes.mask or b.size(rest).lanes > 1:
        return None
    start, count = b.known[symbol], lanes.count
    first = b.binary("udiv", start, times)
    phase = b.resize(start - first * times, I16)
    needed = b.binary("udiv", phase + (lanes.live_count or count) + (times - 1), times)
    live = b.compare("ult", b.vector(range(count), I16), needed)
    with b.changed(lanes=Lanes(count, None, live, live_count=needed)):
        distinct = _load_spaced(b, block, pointer(b, block, b.size(rest) + first * step), step)

    def spread(part: Reg) -> Reg:
        result, *shifted = (b.shuffle(part, None, [(at + by) // times for at in range(count)]) for by in range(times))
        for by, other in enumerate(shifted, 1):
            result = b.select(phase.eq(by), other, result)
        return b.select(lanes.live, result, b.shuffle(part, None, [0] * count)) if lanes.live else result

    return elements.each(spread, distinct)


def load(b: Context, block: Block, index: Sequence[Dim]) -> Element:
    dtype, lanes, kind = block.dtype, b.lanes, elements.memory_kind(block.dtype)
    if lanes.count > 1 and block.per_place == 1 and (repeated := _load_repeated(b, block, block.offset(index))):
        return repeated
    first, step = b.linear(block.offset(index))
    if block.per_place > 1:
        return load_packed(b, dtype, pointer(b, block, first * block.per_place), lanes.count)
    mask = None if block.padded else lanes.active
    if first.lanes == 1:
        if step == 0 or (step == 1 and not mask):
            return load_packed(b, dtype, pointer(b, block, first), lanes.count if step else 1, block.notes)
        if isinstance(step, int) and _is_shuffled(b, step, mask):
            return _load_spaced(b, block, pointer(b, block, first), step)
        if step == -1 and not mask:
            backwards = load_packed(b, dtype, pointer(b, block, first - (lanes.count - 1)), lanes.count, block.notes)
            return elements.each(lambda part: b.shuffle(part, None, range(lanes.count)[::-1]), backwards)
    addresses = pointer(b, block, b.size(block.offset(index)))
    if lanes.mask:  # Reading somewhere harmless is cheaper than a branch for each lane.
        addresses = b.select(lanes.mask, addresses, b.frame)
    everywhere, zero = b.splat(b.true(), lanes.count), b.const(0, kind)
    parts = [b.masked_load(b.offset(addresses, part, kind), everywhere, zero) for part in range(_width(dtype))]
    return Complex(*parts) if dtype.kind == "c" else _decode(b, parts[0], dtype, lanes.count)


def is_contiguous(b: Context, block: Block, offset: Dim) -> bool:
    """Whether the lanes are sure to be neighbours in memory."""
    assert b.lanes.symbol
    step, rest = sizes.split(offset, b.lanes.symbol)
    return block.is_plain and step == 1 and b.lanes.symbol not in sizes.free_symbols(rest)


def prefetch(b: Context, block: Block, offset: Dim) -> None:
    """Ask for a vector's worth of memory, which need not exist, to be brought into the cache."""
    start = pointer(b, block, b.linear(offset)[0])
    for at in range(0, b.lanes.count * block.dtype.itemsize, 64):
        b.raw_intrinsic("prefetch.p0", "void", 1, [b.typed(b.offset(start, at)), "i32 0", "i32 3", "i32 1"])


def load_beside(b: Context, block: Block, index: Sequence[Dim], known: Reg, shift: int) -> Reg:
    """Elements that lie `shift` places on from those `known`, so that only the few at one end need loading."""
    count, first = known.lanes, b.linear(block.offset(index))[0]
    edge = b.load(pointer(b, block, first + (count - shift if shift > 0 else 0)), known.kind, abs(shift), block.notes)
    picks = [(at - count * (shift < 0)) % edge.lanes for at in range(count)]
    edge = b.splat(edge, count) if edge.lanes == 1 else b.shuffle(edge, None, picks)
    pair = (known, edge) if shift > 0 else (edge, known)
    return b.shuffle(*pair, range(shift % count, shift % count + count))


def store(b: Context, block: Block, index: Sequence[Dim], x: Element) -> None:
    if block.twin:
        store(b, block.twin, index, x)
    dtype, lanes, kind = block.dtype, b.lanes, elements.memory_kind(block.dtype)
    first, step = b.linear(block.offset(index))
    if block.per_place > 1:
        return store_packed(b, x, dtype, pointer(b, block, first * block.per_place), lanes.count)
    mask = None if block.padded else lanes.active
    if first.lanes == 1:
        if step == 0 and (elements.lanes_of(x) > 1 or lanes.mask):
            raise NotParallel("its iterations write to the same place")
        if step == 0 or (step == 1 and not mask):
            return store_packed(b, x, dtype, pointer(b, block, first), lanes.count if step else 1, block.notes)
        if isinstance(step, int) and _is_shuffled(b, step, mask):
            return _store_spaced(b, block, pointer(b, block, first), elements.parts(x), step * _width(dtype))
    addresses = pointer(b, block, b.size(block.offset(index)))
    mask = b.opaque(b.splat(mask, lanes.count)) if mask else b.splat(b.true(), lanes.count)  # LLVM tests it bit by bit.
    for at, part in enumerate(elements.parts(x)):
        b.masked_store(_encode(b, part, lanes.count), b.offset(addresses, at, kind), mask)
    return None


def store_interleaved(b: Context, block: Block, first: Reg, columns: Sequence[Reg]) -> None:
    """Store one vector for each place in a group of neighbours, such as RGB, that every lane has one of."""
    _store_spaced(b, block, pointer(b, block, first), columns, len(columns))


def store_compressed(b: Context, block: Block, start: Reg, x: Element, mask: Reg) -> Reg:
    """Store the lanes in `mask` one after another, and give their number."""
    mask = b.splat(mask & b.lanes.live if b.lanes.live else mask, b.lanes.count)
    x, width = _encode(b, x, mask.lanes), _width(block.dtype)
    mask = b.shuffle(mask, None, [lane // width for lane in range(x.lanes)]) if width > 1 else mask
    if (lanes := _SMALLEST_REGISTER // elements.part_size(block.dtype)) > mask.lanes:  # LLVM cannot compress less.
        picks = [min(lane, mask.lanes) for lane in range(lanes)]
        x, mask = b.shuffle(x, x, picks), b.shuffle(mask, b.splat(b.false(), mask.lanes), picks)
    packed = b.intrinsic("experimental.vector.compress", x, extra=[b.typed(mask), f"{x.type} poison"])
    taken = b.intrinsic("ctpop", b.convert("zext", b.mask_bits(mask), I64))
    b.masked_store(packed, pointer(b, block, start), b.vector(range(mask.lanes), I8) < b.resize(taken, I8))
    return taken >> (width - 1)
