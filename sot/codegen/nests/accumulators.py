"""Reductions in private storage, which LLVM keeps in registers, and sums that are as accurate as NumPy's."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence

import numpy as np

from sot.codegen.arithmetic import formulas
from sot.codegen.machine.llvm import I64, Reg
from sot.codegen.nests import vectors, wrapping
from sot.codegen.plans.expressions import Write
from sot.codegen.plans.fusion import Loop
from sot.codegen.values import elements, memory
from sot.codegen.values.context import Context, Lanes
from sot.codegen.values.elements import Element
from sot.codegen.values.memory import Block
from sot.codegen.values.storage import Storage
from sot.graph import sizes
from sot.graph.types import dense_strides
from sot.ops.families import Index
from sot.ops.reductions import neutral_element

PLAIN_TERMS = 16  # A lane adds this many terms plainly, as NumPy does, before the sum is compensated.
_SHORT_SUM = 128


def neutral(b: Context, combiner: np.ufunc, dtype: np.dtype) -> Element:
    return elements.constant(b, neutral_element(combiner, dtype), dtype)


def combine(
    b: Context, block: Block, index: Index, combiner: np.ufunc, term: Sequence[Element], in_order: bool = False
) -> None:
    """Fold a term into an element. The term is one element, or two whose product is added."""
    old = memory.load(b, block, index)
    if len(term) == 2:
        new = b.strict("fma", *term, old)
    else:  # With the term first, a maximum's test for NaN stays off the chain of dependent operations.
        new = formulas.compute(b, combiner, [block.dtype] * 3, [old, *term] if in_order else [*term, old])
    memory.store(b, block, index, new)


def kept_extents(write: Write, loops: Sequence[Loop]) -> dict[Loop, int] | None:
    """Those of `loops` that the write does not reduce over, if they are few and short enough for an accumulator."""
    kept = {loop: loop.axis.extent for loop in loops if loop.axis.symbol in write.symbols}
    places = sizes.product(kept.values())
    if not isinstance(places, int) or places > vectors.MOST_ACCUMULATORS:
        return None
    return {loop: sizes.estimate_of(extent) for loop, extent in kept.items()}


class Accumulator:
    """Stands in for a reduction's result inside `loops`, with a place for each point of the `kept` ones."""

    def __init__(
        self,
        b: Context,
        storage: Storage,
        write: Write,
        loops: Sequence[Loop],
        kept: Mapping[Loop, int],
        counts: Mapping[Loop, int],
    ) -> None:
        assert write.combiner
        self.b, self.write, self.combiner, self.dtype = b, write, write.combiner, write.value.dtype
        self.loop = loops[0]
        self._kept = {loop: counts.get(loop, 1) for loop in kept}
        self._index = tuple(loop.axis.symbol.size for loop in kept)
        self._reduced_lanes = max((counts.get(loop, 0) for loop in loops if loop not in kept), default=0)
        self._lanes = self._reduced_lanes or b.lanes.count
        shape = [extent + -extent % self._kept[loop] for loop, extent in kept.items()]
        self._block = self._allocate(storage, shape)
        terms = sizes.product(loop.axis.extent for loop in loops)
        is_long = not isinstance(terms, int) or terms > _SHORT_SUM
        self.is_compensated = self.combiner is np.add and self.dtype.kind in "fc" and not kept and is_long
        # In a compensated sum, `_block` holds only the rounding error and the latest terms.
        self._total = self._allocate(storage, shape) if self.is_compensated else None

    def _allocate(self, storage: Storage, shape: list[int]) -> Block:
        b, size = self.b, sizes.estimate_of(sizes.product(shape)) * self._lanes
        strides = dense_strides(shape, range(len(shape)))
        # A loop that is cut into segments ends a vector in the middle, where idle lanes would meet real places.
        is_padded = not any(map(wrapping.wraps_of, self._kept))
        block = Block(storage.temporary(self.dtype, size), self.dtype, strides, per_place=self._lanes, padded=is_padded)
        step = self._lanes if self._lanes > 1 else max(self._kept.values(), default=1)
        with b.loop(0, size, step) as at:
            memory.store_packed(
                b, neutral(b, self.combiner, self.dtype), self.dtype, memory.pointer(b, block, at), step
            )
        return block

    def add(self, term: Sequence[Element]) -> None:
        b = self.b
        if self._reduced_lanes and b.lanes.live:  # Lanes past the end repeat lane 0, which must not count twice.
            term = [elements.select(b, b.lanes.live, x, neutral(b, self.combiner, self.dtype)) for x in term]
        combine(b, self._block, self._index, self.combiner, term)

    def compensate(self) -> None:
        """Move the latest terms into the total, and leave the rounding error in their place."""
        assert self._total
        b, dtype, lanes = self.b, self.dtype, self._lanes
        total, latest = (memory.load_packed(b, dtype, block.data, lanes) for block in (self._total, self._block))
        new = elements.each(functools.partial(b.strict, "fadd"), total, latest)

        def error(total: Reg, latest: Reg, new: Reg) -> Reg:
            total, latest, new = (b.select(formulas.is_finite(new), x, 0) for x in (total, latest, new))
            return b.strict("fadd", b.strict("fsub", total, new), latest)

        memory.store_packed(b, new, dtype, self._total.data, lanes)
        memory.store_packed(b, elements.each(error, total, latest, new), dtype, self._block.data, lanes)

    def close(self, result: Block) -> None:
        """Fold what has been accumulated into the real result."""
        with self.b.scope():
            self._deliver(result, list(self._kept))

    def _deliver(self, result: Block, loops: Sequence[Loop]) -> None:
        b = self.b
        if loops:
            (symbol, extent), lanes = loops[0].axis, self._kept[loops[0]]
            return b.vector_loop(
                symbol, b.const(0, I64), b.size(extent), lanes, lambda: self._deliver(result, loops[1:])
            )
        with b.changed(lanes=Lanes(self._lanes) if self._reduced_lanes else b.lanes):
            parts = [memory.load(b, block, self._index) for block in (self._total, self._block) if block]
        x = functools.reduce(self._combined, parts)
        while self._reduced_lanes and elements.lanes_of(x) > 1:
            x = self._combined(_half(x, 0), _half(x, 1))
        return combine(b, result, self.write.index, self.combiner, [x])

    def _combined(self, x: Element, y: Element) -> Element:
        return formulas.compute(self.b, self.combiner, [self.dtype] * 3, [x, y])


def _half(x: Element, which: int) -> Element:
    lanes = elements.lanes_of(x) // 2
    return elements.each(lambda part: part.b.shuffle(part, None, range(which * lanes, (which + 1) * lanes)), x)
