"""Lets a reshape fuse with whatever computes its operand, where nothing can tell a view from a copy."""

from __future__ import annotations

from sot.graph import sizes
from sot.graph.builder import Builder
from sot.graph.ir import Block, Node
from sot.ops.elementwise import Copy, Map
from sot.ops.regrouping import Regroup, common_end
from sot.ops.views import Reshape
from sot.passes.identity import Identities

_LONG_ROW = 64  # In elements. Each row costs a division.


def fuse_reshapes(graph: Block) -> None:
    found = [(block, node) for block in graph.blocks() for node in block.nodes if _is_dense_reshape(node)]
    identities = Identities(graph) if found else None
    for block, node in found:
        if not identities or not identities.is_interchangeable(node.result):
            continue
        source = node.operands[0]
        if _regroups_a_map(graph, node):
            node.op = Regroup()
        elif not source.array.is_c_contiguous:  # NumPy will copy it, as far as its strides can be predicted.
            builder = Builder(Block())
            builder.position = node.position
            node.operands[0] = builder.emit(Copy(source.array.dtype, "C"), source)
            at = block.nodes.index(node)
            block.nodes[at:at] = builder.block.nodes


def _is_dense_reshape(node: Node) -> bool:
    return (
        isinstance(node.op, Reshape) and node.result.array.dtype.kind in "biufc" and node.result.array.is_c_contiguous
    )


def _regroups_a_map(graph: Block, node: Node) -> bool:
    source, result = node.operands[0], node.result.array
    if not isinstance(source.op, Map) or node.checks or tuple(x.size for x in node.operands[1:]) != result.shape:
        return False
    row = sizes.product(result.shape[result.ndim - common_end(source.array, result) :])
    is_sole_user = not any(source in other.operands for other in graph.walk() if other is not node)
    return sizes.estimate_of(row) >= _LONG_ROW and is_sole_user
