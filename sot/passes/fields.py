"""Takes the fields of a structured array as soon as it exists. Python must do that, so it would split a kernel."""

from __future__ import annotations

from sot.graph.ir import Block, Node, Value
from sot.ops.records import Field
from sot.passes.identity import Identities


def hoist_fields(graph: Block) -> None:
    found = [node for node in graph.walk() if isinstance(node.op, Field)]
    if not found:
        return
    identities = Identities(graph)
    moved = dict.fromkeys(node for node in found if identities.is_interchangeable(node.result))

    def fields_of(values: list[Value]) -> list[Node]:
        return [node for node in moved if node.operands[0] in values]

    for block in graph.blocks():
        nodes = fields_of(block.params)
        for node in block.nodes:
            nodes += [*([] if node in moved else [node]), *fields_of(node.results)]
        block.nodes = nodes
