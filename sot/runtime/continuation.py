"""The rest of a kernel's work from one of its nodes, as a graph of its own."""

from __future__ import annotations

import operator
from collections.abc import Sequence

from sot.graph.control import For, If, Loop, Yield
from sot.graph.ir import Block, Constant, Node, Value, clone, free_values
from sot.graph.types import Scalar
from sot.ops.scalars import Apply


def _path_to(block: Block, target: Node) -> list[tuple[Block, Node]] | None:
    """The regions around a node, innermost first, each with the node in it that leads there."""
    for node in block.nodes:
        if node is target:
            return [(block, node)]
        for region in node.regions:
            if path := _path_to(region, target):
                return [*path, (block, node)]
    return None


def continuation(graph: Block, start: Node, saved: Sequence[Value]) -> Block:
    """A graph that takes the kernel's parameters and then `saved`, and yields what the kernel would."""
    rest = Block([*graph.params, *saved])
    now: dict[Value, Value] = {value: value for value in rest.params}

    def append(node: Node) -> Node:
        for value in free_values([node]):
            if value not in now and value.node:  # A view, which the kernel does not save.
                append(value.node)
        rest.nodes.append(clone(node, now))
        return rest.nodes[-1]

    def current(values: Sequence[Value]) -> list[Value]:
        operands = append(Node(Yield(), values)).operands
        rest.nodes.pop()
        return operands

    yielded: list[Value] = []
    for depth, (block, node) in enumerate(_path_to(graph, start) or ()):
        if depth and isinstance(node.op, Loop):
            current([*Node(node.op, (), (), node.regions).inputs()])
            rest.nodes += _remaining_iterations(node, yielded, now)
        elif depth:
            now.update(zip(node.results, yielded, strict=True))
        for following in block.nodes[block.nodes.index(node) + bool(depth) : -1]:
            append(following)
        yielded = current(block.terminator.operands)
    rest.nodes.append(Node(Yield(), yielded))
    return rest


def _remaining_iterations(loop: Node, yielded: list[Value], now: dict[Value, Value]) -> list[Node]:
    *carried, stop = yielded
    body = clone(Node(loop.op, (), (), loop.regions), dict(now)).regions[0]
    types, before = [result.type for result in loop.results], []
    if isinstance(loop.op, For):
        done = Node(Apply(operator.add), [now[loop.regions[0].params[0]], Constant(1)], [Scalar.of(int)])
        left = Node(Apply(operator.sub), [now.get(loop.operands[0], loop.operands[0]), done.result], [Scalar.of(int)])
        index = Node(Apply(operator.add), [Value(Scalar.of(int)), done.result])
        index.results, body.params[0] = [body.params[0]], index.operands[0]
        body.nodes.insert(0, index)
        before = [done, left]
    again = Node(loop.op, [*(node.result for node in before[1:]), *carried], types, [body], loop.position)
    arms = [Block(nodes=[Node(Yield(), carried)]), Block(nodes=[*before, again, Node(Yield(), again.results)])]
    choice = Node(If(), [stop], types, arms, loop.position)
    now.update(zip(loop.results, choice.results, strict=True))
    return [choice]
