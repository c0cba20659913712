"""A reshape of leading axes as a map of indices, so that fusion can see through it."""

from __future__ import annotations

from typing import Any

from sot.graph import sizes
from sot.graph.builder import Inference
from sot.graph.ir import Node, Value
from sot.graph.sizes import Dim
from sot.graph.types import Array, Type
from sot.ops.families import Element, Elements, Index, Pointwise
from sot.ops.spelling import spell_tuple


def common_end(a: Array, b: Array) -> int:
    """How many axes at the end a reshape leaves as they are."""
    pairs = zip(a.shape[:0:-1], b.shape[:0:-1], strict=False)
    return next((at for at, (x, y) in enumerate(pairs) if not sizes.are_equal(x, y)), min(a.ndim, b.ndim) - 1)


class Regroup(Pointwise, name="regroup"):
    """A reshape whose result nothing can tell from a copy. Takes the array, then extents that fit it."""

    def infer(self, facts: Inference, array: Value, *extents: Value) -> Type:
        return Array.dense(array.array.dtype, [extent.size for extent in extents])

    def python(self, names: Any, array: str, *extents: str) -> str:
        return f"{array}.reshape({spell_tuple(extents)})"

    def element(self, node: Node, e: Elements, index: Index) -> Element:
        source, result = node.operands[0], node.result.array
        kept = common_end(source.array, result)
        row: Dim = 0
        for at, extent in zip(index[: len(index) - kept], result.shape, strict=False):
            row = row * extent + at
        place = list(index[len(index) - kept :])
        for extent in reversed(source.array.shape[1 : source.array.ndim - kept]):
            above = sizes.floordiv(row, extent)
            row, place = above, [row - above * extent, *place]
        return e.read(source, (row, *place), source.array.dtype)

    def reads_once(self, node: Node, operand: Value) -> bool:
        return True
