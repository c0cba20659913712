"""Loads and stores of array elements, in one lane or many."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

import numpy as np

from sot.codegen import elements
from sot.codegen.context import Context, NotParallel
from sot.codegen.elements import Complex, Element
from sot.codegen.llvm import I1, I8, Reg
from sot.graph.sizes import Dim

WIDEST_SHUFFLE = 6  # Elements up to this far apart are loaded together and shuffled.


@dataclasses.dataclass(frozen=True)
class Block:
    """Where an array's elements are. `strides` counts elements."""

    data: Reg
    dtype: np.dtype
    strides: tuple[Dim, ...]
    owner: Reg | None = None  # The ndarray that holds the memory, if there is one.
    is_owner: Reg | None = None  # Whether the array is that very object, rather than a view of it.
    per_place: int = 1  # If more, each place holds a vector, with an element for each lane.
    padded: bool = False  # A vector may run past the end.
    notes: str = ""  # Alias metadata.

    def offset(self, index: Sequence[Dim]) -> Dim:
        total: Dim = 0
        for at, stride in zip(index, self.strides, strict=True):
            total = total + at * stride
        return total


def _width(dtype: np.dtype) -> int:
    return 2 if dtype.kind == "c" else 1


def pointer(b: Context, block: Block, offset: Reg) -> Reg:
    return b.offset(block.data, offset * _width(block.dtype), elements.memory_kind(block.dtype))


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


def _encode(b: Context, x: Element, lanes: int, step: int = 1) -> Reg:
    """Elements as they lie in memory, with gaps of anything between them if `step` is over 1."""
    parts = [b.splat(b.resize(part, I8) if part.kind == I1 else part, lanes) for part in elements.parts(x)]
    if len(parts) * step == 1:
        return parts[0]
    if lanes == 1:
        first = b.splat(parts[0], 2)
        return b.emit(f"insertelement {b.typed(first)}, {b.typed(parts[1])}, i64 1", first.kind, 2)
    picks = [lane + lanes * part for lane in range(lanes) for _ in range(step) for part in range(len(parts))]
    return b.shuffle(parts[0], parts[-1], picks)


def load_packed(b: Context, dtype: np.dtype, address: Reg, lanes: int, notes: str = "") -> Element:
    return _decode(b, b.load(address, elements.memory_kind(dtype), lanes * _width(dtype), notes), dtype, lanes)


def store_packed(b: Context, x: Element, dtype: np.dtype, address: Reg, lanes: int, notes: str = "") -> None:
    b.store(_encode(b, x, lanes), address, notes)


def _spread_mask(b: Context, mask: Reg | None, width: int, step: int) -> Reg:
    """A mask over raw memory that covers the lanes' own elements and no gap."""
    lanes = b.lanes.count
    places = [(lane, gap) for lane in range(lanes) for gap in range(step) for _ in range(width)]
    own = b.vector([gap == 0 for _, gap in places], I1)
    if mask is None:
        return own
    mask = b.splat(mask, lanes)
    return mask if width * step == 1 else b.shuffle(mask, None, [lane for lane, _ in places]) & own


def load(b: Context, block: Block, index: Sequence[Dim]) -> Element:
    dtype, lanes, kind = block.dtype, b.lanes, elements.memory_kind(block.dtype)
    first, step = b.linear(block.offset(index))
    if block.per_place > 1:
        return load_packed(b, dtype, pointer(b, block, first * block.per_place), lanes.count)
    if first.lanes == 1 and step == 0:
        return load_packed(b, dtype, pointer(b, block, first), 1, block.notes)
    width, zero = _width(dtype), b.const(0, kind)
    mask = None if block.padded else lanes.active
    if (
        first.lanes == 1
        and isinstance(step, int)
        and 0 < step <= WIDEST_SHUFFLE
        and (b.target.has_masks or (step == 1 and not mask))
    ):
        address = pointer(b, block, first)
        if step == 1 and mask is None:
            return load_packed(b, dtype, address, lanes.count, block.notes)
        if lanes.mask or not mask:
            return _decode(
                b, b.masked_load(address, _spread_mask(b, mask, width, step), zero), dtype, lanes.count, step
            )
        lane_zero = b.load(address, kind, width)
        filler = lane_zero if width == 1 else b.shuffle(lane_zero, None, [0, 1] * (lanes.count * step))
        return _decode(b, b.masked_load(address, _spread_mask(b, mask, width, step), filler), dtype, lanes.count, step)
    if first.lanes == 1 and step == -1 and mask is None:
        backwards = load_packed(b, dtype, pointer(b, block, first - (lanes.count - 1)), lanes.count, block.notes)
        return elements.each(lambda part: b.shuffle(part, None, range(lanes.count)[::-1]), backwards)
    addresses = pointer(b, block, b.size(block.offset(index)))
    if lanes.mask:  # Reading somewhere harmless is cheaper than a branch for each lane.
        addresses = b.select(lanes.mask, addresses, b.frame)
    everywhere = b.splat(b.true(), lanes.count)
    parts = [b.masked_load(b.offset(addresses, part, kind), everywhere, zero) for part in range(width)]
    return Complex(*parts) if width == 2 else _decode(b, parts[0], dtype, lanes.count)


def store(b: Context, block: Block, index: Sequence[Dim], x: Element) -> None:
    dtype, lanes, kind = block.dtype, b.lanes, elements.memory_kind(block.dtype)
    first, step = b.linear(block.offset(index))
    if block.per_place > 1:
        return store_packed(b, x, dtype, pointer(b, block, first * block.per_place), lanes.count)
    if first.lanes == 1 and step == 0:
        if elements.lanes_of(x) > 1 or lanes.mask:
            raise NotParallel("its iterations write to the same place")
        return store_packed(b, x, dtype, pointer(b, block, first), 1, block.notes)
    mask = None if block.padded else lanes.active
    if first.lanes == 1 and step == 1 and mask is None:
        return store_packed(b, x, dtype, pointer(b, block, first), lanes.count, block.notes)
    if first.lanes == 1 and isinstance(step, int) and 0 < step <= (WIDEST_SHUFFLE if b.target.has_masks else 1):
        raw = _encode(b, x, lanes.count, step)
        return b.masked_store(raw, pointer(b, block, first), _spread_mask(b, mask, _width(dtype), step))
    addresses = pointer(b, block, b.size(block.offset(index)))
    for at, part in enumerate(elements.parts(x)):
        b.masked_store(
            _encode(b, part, lanes.count), b.offset(addresses, at, kind), b.splat(mask or b.true(), lanes.count)
        )
    return None


def store_interleaved(b: Context, block: Block, first: Reg, columns: Sequence[Reg]) -> None:
    """Store one vector for each place in a group of neighbours, such as RGB, that every lane has one of."""
    count, step = b.lanes.count, len(columns)
    rows = [_encode(b, column, count) for column in columns]
    while len(rows) > 1:
        rows += rows[-1:] * (len(rows) % 2)
        rows = [b.shuffle(x, y, range(2 * x.lanes)) for x, y in zip(rows[::2], rows[1::2], strict=True)]
    raw = b.shuffle(rows[0], None, [place * count + lane for lane in range(count) for place in range(step)])
    if mask := b.lanes.active:
        b.masked_store(raw, pointer(b, block, first), _spread_mask(b, mask, step, 1))
    else:
        b.store(raw, pointer(b, block, first), block.notes)
