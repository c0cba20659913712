"""Lists the places where a mask holds, for the selections that would otherwise branch on each of its elements.

Making the list takes no branch. Rows are then gathered by it, which fuses, and values are scattered by it.
"""

from __future__ import annotations

from sot.graph import sizes
from sot.graph.alias import Aliases
from sot.graph.builder import Builder
from sot.graph.ir import Block, Node, Unsupported, Value
from sot.graph.types import Array
from sot.ops import inference
from sot.ops.elementwise import Iota
from sot.ops.scalars import Extent
from sot.ops.selection import Compress, Expand, Gather, Scatter, may_overwrite_its_operands
from sot.ops.views import Reshape
from sot.passes.rewriting import Results, Rules

_LONG_MASK = 1024
_WIDE_ROW = 4


def picks_rows(array: Array, mask: Array) -> bool:
    """Whether a mask is worth a list even to a reduction, which could else take all the elements under it."""
    row = sizes.estimate_of(sizes.product(array.shape[mask.ndim :]))
    return array.is_c_contiguous and row >= _WIDE_ROW and sizes.estimate_of(mask.size) >= _LONG_MASK


def list_masks(graph: Block) -> None:
    if not any(isinstance(node.op, Compress | Expand) for node in graph.walk()):
        return
    lister, rules = _Lister(Aliases(graph)), Rules()
    rules.rewrite(Compress)(lister.gather)
    rules.rewrite(Expand)(lister.scatter)
    rules.apply(graph)


class _Lister:
    def __init__(self, aliases: Aliases) -> None:
        self._aliases = aliases
        self._lists: dict[tuple[Block, Value], Value] = {}  # By the count, which only equal masks share.

    def gather(self, node: Node, op: Compress, b: Builder) -> Results:
        array, mask, _ = node.operands
        if array.array.ndim == mask.array.ndim or not node.result.array.is_c_contiguous:
            return None
        picked = b.emit(Gather(in_range=True), *self._indexed(node, b))
        if picked.type != node.result.type:
            raise Unsupported("the result would be laid out differently")
        return [picked]

    def scatter(self, node: Node, op: Expand, b: Builder) -> Results:
        if may_overwrite_its_operands(node, self._aliases):
            return None
        array, places = self._indexed(node, b)
        b.emit(Scatter(in_range=True), array, node.operands[1], places)
        return []

    def _indexed(self, node: Node, b: Builder) -> tuple[Value, Value]:
        """The array with the mask's axes as one, and the places along that."""
        array, *_, mask, count = node.operands
        if node.checks or not inference.is_numeric(array.array.dtype):
            raise Unsupported("NumPy words a misfit by the mask")
        if sizes.estimate_of(mask.array.size) < _LONG_MASK:
            raise Unsupported("too short to pay")
        flat = _merged(b, array, mask.array.ndim)
        places = self._lists.get((b.block, count))
        if places is None or places.node not in b.block.nodes:
            mask = _merged(b, mask, mask.array.ndim)
            places = b.emit(Compress(), b.emit(Iota(), b.emit(Extent(), mask, 0)), mask, count)
            self._lists[b.block, count] = places
        return flat, places


def _merged(b: Builder, array: Value, leading: int) -> Value:
    if leading == 1:
        return array
    if not array.array.is_c_contiguous:
        raise Unsupported("merging its axes might copy it")
    extents = [b.emit(Extent(), array, axis) for axis in range(leading, array.array.ndim)]
    return b.emit(Reshape(), array, -1, *extents)
