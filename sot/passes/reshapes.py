"""Spells out the copy that a reshape makes, so that it fuses with whatever computes its operand."""

from __future__ import annotations

from sot.graph.builder import Builder
from sot.graph.ir import Block, Node
from sot.ops.elementwise import Copy
from sot.ops.views import Reshape
from sot.passes.identity import Identities


def expose_copies(graph: Block) -> None:
    """NumPy may yet make a view, as strides are only predicted; so nothing must be able to tell the two apart."""
    if not any(map(_copies, graph.walk())):
        return
    identities = Identities(graph)
    for block in graph.blocks():
        for node in [node for node in block.nodes if _copies(node) and identities.is_interchangeable(node.result)]:
            builder = Builder(Block())
            builder.position = node.position
            node.operands[0] = builder.emit(Copy(node.result.array.dtype, "C"), node.operands[0])
            at = block.nodes.index(node)
            block.nodes[at:at] = builder.block.nodes


def _copies(node: Node) -> bool:
    if not isinstance(node.op, Reshape) or node.result.array.dtype.kind not in "biufc":
        return False
    return node.result.array.is_c_contiguous and not node.operands[0].array.is_c_contiguous
