"""The driver of local rewrites. It owns the traversal, the replacement of uses, and source positions."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

from sot.graph.builder import Builder
from sot.graph.ir import Block, Node, Op, Unsupported, Value

OpT = TypeVar("OpT", bound=Op)
Results: TypeAlias = Sequence[Value] | None
# Takes a node and its op. Gives the values that replace the node's results, after appending any new nodes.
# To leave the node alone, it gives None or raises Unsupported.
Rule: TypeAlias = Callable[[Node, OpT, Builder], Results]


class Rules:
    def __init__(self) -> None:
        self._rules: list[tuple[type[Op], Rule[Any]]] = []

    def rewrite(self, op: type[OpT]) -> Callable[[Rule[OpT]], Rule[OpT]]:
        def register(rule: Rule[OpT]) -> Rule[OpT]:
            self._rules.append((op, rule))
            return rule

        return register

    def apply(self, graph: Block) -> None:
        """One sweep in program order, so each rule sees operands that are already rewritten."""
        self._sweep(graph, {})

    def _sweep(self, block: Block, replaced: dict[Value, Value]) -> None:
        nodes, block.nodes = block.nodes, []
        builder = Builder(block)
        for node in nodes:
            node.operands = [replaced.get(operand, operand) for operand in node.operands]
            for inner in node.blocks:
                self._sweep(inner, replaced)
            builder.position = node.position
            if (results := self._first_match(node, builder)) is None:
                block.nodes.append(node)
            else:
                replaced.update(zip(node.results, results, strict=True))

    def _first_match(self, node: Node, builder: Builder) -> Results:
        if node.on_error:  # The new nodes would not have its handler.
            return None
        for op, rule in self._rules:
            if isinstance(node.op, op):
                with contextlib.suppress(Unsupported), builder.all_or_nothing():
                    if (results := rule(node, node.op, builder)) is not None:
                        return results
        return None
