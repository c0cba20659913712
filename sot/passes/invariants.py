"""Moves what every iteration computes alike to before the loop."""

from __future__ import annotations

from sot.graph import sizes
from sot.graph.control import For, Loop
from sot.graph.ir import Block, Effect, Node, Value
from sot.graph.types import defined_symbols
from sot.ops.elementwise import Fill, Iota
from sot.passes.identity import Identities
from sot.passes.symbols import symbols_needed_by, symbols_of_value


def hoist_invariants(graph: Block) -> None:
    identities = Identities(graph)
    for block in graph.blocks():
        block.nodes = [moved for node in block.nodes for moved in (*_hoisted_from(node, identities), node)]


def _hoisted_from(loop: Node, identities: Identities) -> list[Node]:
    if not isinstance(loop.op, Loop):
        return []
    body, aliases = loop.regions[0], identities.aliases
    written = aliases.written_in(body.nodes)
    outside = {symbol for value in loop.inputs() for symbol in symbols_of_value(value)}
    # A warning may come early, but not from a loop that never runs. An error must wait for what precedes it.
    is_sure_to_run = not isinstance(loop.op, For) or sizes.nonnegative(loop.operands[0].size - 1)
    forbidden = Effect.PYTHON | Effect.WRITES | Effect.RAISES | (Effect.NONE if is_sure_to_run else Effect.WARNS)
    inner: set[Value] = set(body.params)
    hoisted = []
    for node in body.nodes[:-1]:
        is_invariant = not node.regions and not node.effects & forbidden and inner.isdisjoint(node.operands)
        if (
            is_invariant
            and _is_worth_moving(node, identities)
            and not (node.effects & Effect.READS and aliases.overlaps(node.operands, written))
        ):
            own = {symbol for result in node.results for symbol, _ in defined_symbols(result.type)}
            # Its checks may have been proved from the range of the counter, which says that the loop runs.
            if (is_sure_to_run or not node.effects & Effect.READS) and symbols_needed_by(node) <= outside | own:
                hoisted.append(node)
                outside |= own
                continue
        inner.update(node.results)
    body.nodes = [node for node in body.nodes if node not in hoisted]
    return hoisted


def _is_worth_moving(node: Node, identities: Identities) -> bool:
    is_free = isinstance(node.op, Fill | Iota)  # Fused into its users, it costs nothing.
    return bool(node.results) and not is_free and all(map(identities.is_interchangeable, node.results))
