"""The rest of a kernel's work from one of its nodes, as a graph of its own."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence

from sot.graph.control import For, If, Loop, Yield
from sot.graph.ir import Block, Constant, Node, Value, clone, clone_block, free_values, replace_uses
from sot.graph.types import Scalar
from sot.ops.scalars import Apply


def _path_to(block: Block, target: Node) -> list[tuple[Block, Node]]:
    """The regions around a node, innermost first, each with the node in it that leads there; or none."""
    for node in block.nodes:
        if node is target:
            return [(block, node)]
        for region in node.regions:
            if path := _path_to(region, target):
                return [*path, (block, node)]
    return []


def continuation(graph: Block, start: Node, saved: Sequence[Value]) -> Block:
    """A graph that takes the kernel's parameters and then `saved`, and yields what the kernel would."""
    copier = _Copier(Block([*graph.params, *saved]))
    (block, _), *enclosing = _path_to(graph, start)
    yielded = copier.finish(block, block.nodes.index(start))
    for block, node in enclosing:
        results = copier.finish_loop(node, yielded) if isinstance(node.op, Loop) else yielded
        copier.copies.update(zip(node.results, results, strict=True))
        yielded = copier.finish(block, block.nodes.index(node) + 1)
    copier.rest.nodes.append(Node(Yield(), yielded))
    return copier.rest


class _Copier:
    """Appends to `rest` what is left to do of each region, from the innermost outwards."""

    def __init__(self, rest: Block) -> None:
        self.rest = rest
        self.copies = {value: value for value in rest.params}

    def _current(self, values: Iterable[Value]) -> list[Value]:
        return [self.copies.get(value, value) for value in values]

    def _provide_for(self, nodes: Sequence[Node]) -> None:
        """Make again the views that `nodes` use, as a kernel does not save those."""
        for value in free_values(nodes):
            if value not in self.copies and value.node:
                self._copy(value.node)

    def _copy(self, node: Node) -> None:
        self._provide_for([node])
        self.rest.nodes.append(clone(node, self.copies))

    def finish(self, block: Block, start: int) -> list[Value]:
        """Copy a region's nodes from `start` on. Gives what it yields."""
        for node in block.nodes[start:-1]:
            self._copy(node)
        self._provide_for([block.terminator])
        return self._current(block.terminator.operands)

    def finish_loop(self, loop: Node, yielded: list[Value]) -> list[Value]:
        """Run the iterations after the one that has just yielded. Gives the loop's results."""
        *carried, stop = yielded
        self._provide_for([Node(loop.op, regions=loop.regions)])
        body = clone_block(loop.regions[0], dict(self.copies))
        counting = self._count_on(loop, body) if isinstance(loop.op, For) else []
        types = [result.type for result in loop.results]
        again = Node(loop.op, [*(node.result for node in counting[-1:]), *carried], types, [body], loop.position)
        stopped = Block(nodes=[Node(Yield(), carried)])
        continued = Block(nodes=[*counting, again, Node(Yield(), again.results)])
        self.rest.nodes.append(Node(If(), [stop], types, [stopped, continued], loop.position))
        return self.rest.nodes[-1].results

    def _count_on(self, loop: Node, body: Block) -> list[Node]:
        """Make `body` start at the next index. Gives nodes, of which the last has the number of iterations left."""
        count, index = self._current([loop.operands[0], loop.regions[0].params[0]])
        done = _arithmetic(operator.add, index, Constant(1))
        step = Value(Scalar.of(int))
        shifted = _arithmetic(operator.add, step, done.result)
        replace_uses(body.nodes, {body.params[0]: shifted.result})
        body.params[0] = step
        body.nodes.insert(0, shifted)
        return [done, _arithmetic(operator.sub, count, done.result)]


def _arithmetic(function: Callable[[int, int], int], a: Value, b: Value) -> Node:
    return Node(Apply(function), [a, b], [Scalar.of(int)])
