"""Turns one loop over the points of a grid, as `np.ndindex` and `itertools.product` make it, into nested loops."""

from __future__ import annotations

import operator

from sot.graph import control, sizes
from sot.graph.control import For, Yield
from sot.graph.ir import Block, Constant, Node, Value, replace_uses
from sot.ops.scalars import Apply, Within


def nest_grids(graph: Block) -> None:
    for block in list(graph.blocks()):
        for node in block.nodes:
            if isinstance(node.op, For) and not control.stops_early(node) and (found := _coordinates(node)):
                _nest(node, *found)


def _coordinates(loop: Node) -> tuple[list[Node], list[Node]] | None:
    """If the index only gives coordinates: the nodes that name those, outermost first, and all that lead to them."""
    body = loop.regions[0]

    def users(value: Value) -> list[Node]:
        return [node for node in body.walk() if value in node.operands]

    index, named, arithmetic = body.params[0], list[Node](), list[Node]()
    while [node.op for node in users(index)] == [Apply(operator.mod), Apply(operator.floordiv)]:
        remainder, quotient = pair = users(index)
        named[:0], index = users(remainder.result), quotient.result
        if len(named) != len(arithmetic) // 2 + 1 or any(
            x.operands[1].type != named[0].operands[-1].type for x in pair
        ):
            return None
        arithmetic += pair
    named[:0] = users(index)
    if not arithmetic or len(named) != len(arithmetic) // 2 + 1:
        return None
    if not all(isinstance(node.op, Within) and node in body.nodes and not node.on_error for node in named):
        return None
    extents = [node.operands[1] for node in named]
    is_whole = sizes.product(extent.size for extent in extents) == loop.operands[0].size
    is_fixed = all(isinstance(extent, Constant) or extent.node not in body.nodes for extent in extents)
    has_one_shape = all(slot.param.type == slot.init.type for slot in control.slots(loop))
    return (named, arithmetic) if is_whole and is_fixed and has_one_shape else None


def _nest(loop: Node, named: list[Node], arithmetic: list[Node]) -> None:
    body = loop.regions[0]
    body.nodes = [node for node in body.nodes if node not in (*named, *arithmetic)]
    counters = [Value(node.result.type, name=node.result.name) for node in named]
    replace_uses(body.nodes, {node.result: counter for node, counter in zip(named, counters, strict=True)})
    body.params[0] = counters[-1]
    for counter, inner in zip(counters[-2::-1], named[:0:-1], strict=True):
        carried = [Value(param.type, name=param.name) for param in body.params[1:]]
        node = Node(For(), [inner.operands[1], *carried], [x.type for x in carried], [body], loop.position)
        body = Block([counter, *carried], [node, Node(Yield(), [*node.results, Constant(False)])])
    loop.operands[0], loop.regions = named[0].operands[1], [body]
