"""Builds an array in the place that it would be copied to: `f[i] = np.roll(g, 1)` needs no temporary."""

from __future__ import annotations

from sot.graph.alias import Aliases
from sot.graph.builder import Builder, Inference
from sot.graph.ir import Block, Effect, Node, Value
from sot.graph.types import Array
from sot.ops import accesses, inference
from sot.ops.elementwise import Assign, Fill, is_uninitialised
from sot.ops.families import View


def forward_destinations(graph: Block) -> None:
    users: dict[Value, list[Node]] = {}
    for node in graph.walk():
        for operand in node.operands:
            users.setdefault(operand, []).append(node)
    aliases = Aliases(graph)
    for block in graph.blocks():
        for node in [node for node in block.nodes if isinstance(node.op, Assign)]:
            if span := _construction(block, node, users, aliases):
                _redirect(block, node, span)


def _construction(block: Block, copy: Node, users: dict[Value, list[Node]], aliases: Aliases) -> list[Node] | None:
    """The nodes from a temporary's allocation up to its copy, if all that they do is fill it."""
    target, temporary = copy.operands
    made = temporary.node
    if not made or not isinstance(made.op, Fill) or not is_uninitialised(made.operands[0]) or made not in block.nodes:
        return None
    if (target.array.dtype, target.array.shape) != (temporary.array.dtype, temporary.array.shape):
        return None
    span = block.nodes[block.nodes.index(made) : block.nodes.index(copy)]
    if any(node.checks or node.on_error or node.regions for node in (*span, copy)):
        return None
    for node in span[1:]:
        if isinstance(node.op, Assign) and accesses.root_of(node.operands[0]) is temporary:
            source = node.operands[1]
            if _may_complain(node) or aliases.may_alias(source, target) or aliases.may_alias(source, temporary):
                return None
        elif node.effects or not (isinstance(node.op, View) or not isinstance(node.result.type, Array)):
            return None
    own = [temporary, *(x for node in span for x in node.results if accesses.root_of(x) is temporary)]
    return span if all(user in span or user is copy for x in own for user in users.get(x, ())) else None


def _may_complain(assignment: Node) -> bool:
    """Whether converting its value may warn or raise."""
    (target, source), facts = assignment.operands, Inference(None)
    inference.convert(facts, source, target.array.dtype)
    return bool(facts.effects & (Effect.WARNS | Effect.RAISES))


def _redirect(block: Block, copy: Node, span: list[Node]) -> None:
    target, temporary = copy.operands
    filling = [node for node in span[1:] if temporary in map(accesses.root_of, node.operands)]
    # The views were made once already, so guards hold whatever they assume.
    builder, renamed = Builder(Block(), lambda size: True), {temporary: target}
    for node in filling:
        node.operands = [renamed.get(operand, operand) for operand in node.operands]
        if isinstance(node.op, View):  # Its strides are now the target's.
            inferred = builder.infer(node.op, node.operands).result.array
            node.result.type = Array(inferred.dtype, node.result.array.shape, inferred.order, inferred.strides)
    start, end = block.nodes.index(span[0]), block.nodes.index(copy)
    block.nodes[start : end + 1] = [*(node for node in span[1:] if node not in filling), *filling]
