"""Lets a reshape fuse with whatever computes its operand, where nothing can tell a view from a copy."""

from __future__ import annotations

from sot.graph import sizes
from sot.graph.alias import Aliases
from sot.graph.builder import Builder
from sot.graph.ir import Block, Node
from sot.ops.elementwise import Copy, Map
from sot.ops.families import Update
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
        elif not source.array.is_c_contiguous and not _may_change_in_use(block, node, identities.aliases):
            # NumPy will copy it, as far as its strides can be predicted.
            builder = Builder(Block())
            builder.position = node.position
            node.operands[0] = builder.emit(Copy(source.array.dtype, "C"), source)
            at = block.nodes.index(node)
            block.nodes[at:at] = builder.block.nodes


def _is_dense_reshape(node: Node) -> bool:
    return (
        isinstance(node.op, Reshape) and node.result.array.dtype.kind in "biufc" and node.result.array.is_c_contiguous
    )


def _may_change_in_use(block: Block, reshape: Node, aliases: Aliases) -> bool:
    """If it is a view after all, it shows what is written through another name. An update reads before it writes."""
    later, views, end = block.nodes[block.nodes.index(reshape) + 1 :], {reshape.result}, 0
    for at, outer in enumerate(later):
        for node in outer.walk():
            if not views.isdisjoint(node.operands):
                end = at if isinstance(outer.op, Update) else at + 1
                views.update(node.results if node.op.aliased(node) else ())
    return aliases.overlaps([reshape.result], aliases.written_in(later[:end]))


def _regroups_a_map(graph: Block, node: Node) -> bool:
    source, result = node.operands[0], node.result.array
    if not isinstance(source.op, Map) or node.checks or tuple(x.size for x in node.operands[1:]) != result.shape:
        return False
    row = sizes.product(result.shape[result.ndim - common_end(source.array, result) :])
    is_sole_user = not any(source in other.operands for other in graph.walk() if other is not node)
    return sizes.estimate_of(row) >= _LONG_ROW and is_sole_user
