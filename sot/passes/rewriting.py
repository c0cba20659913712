"""The driver of local rewrites. It owns the traversal, the replacement of uses, and source positions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from sot.graph.builder import Builder
from sot.graph.ir import Block, Node, Unsupported, Value

# Gives the values that replace a node's results, after appending any new nodes; or None to leave it alone.
Rule = Callable[[Node, Builder], Sequence[Value] | None]


class Rules:
    def __init__(self) -> None:
        self._rules: list[tuple[Any, Rule]] = []

    def rewrite(self, *ops: type) -> Callable[[Rule], Rule]:
        def register(rule: Rule) -> Rule:
            self._rules.append((ops, rule))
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

    def _first_match(self, node: Node, builder: Builder) -> Sequence[Value] | None:
        for ops, rule in self._rules:
            if isinstance(node.op, ops) and not node.on_error:
                try:
                    with builder.all_or_nothing():
                        if (results := rule(node, builder)) is not None:
                            return results
                except Unsupported:
                    continue
        return None
