"""Moves what every iteration computes alike to before the loop."""

from __future__ import annotations

from sot.graph import control, sizes
from sot.graph.control import Loop
from sot.graph.ir import Block, Effect, Node
from sot.ops.elementwise import Fill, Iota
from sot.passes.identity import Identities
from sot.passes.symbols import symbols_needed_by, symbols_of_value, symbols_shown_by


def hoist_invariants(graph: Block) -> None:
    identities = Identities(graph)
    for block in graph.blocks():
        block.nodes = [moved for node in block.nodes for moved in (*_hoisted_from(node, identities), node)]


def _hoisted_from(loop: Node, identities: Identities) -> list[Node]:
    """Take a loop's invariant nodes out of its body."""
    if not isinstance(loop.op, Loop):
        return []
    body, aliases, count = loop.regions[0], identities.aliases, control.trip_count(loop)
    # An error must wait for what precedes it. A warning may come early, but not before an error, nor from a loop
    # that never runs; nor may a read, whose checks may have been proved from the range of the counter.
    forbidden = Effect.PYTHON | Effect.WRITES | Effect.RAISES
    if count and not sizes.nonnegative(count.size - 1):
        forbidden |= Effect.WARNS | Effect.READS
    written = aliases.written_in(body.nodes)
    known_sizes = {symbol for value in loop.inputs() for symbol in symbols_of_value(value)}
    varying = set(body.params)

    def is_invariant(node: Node) -> bool:
        if node.regions or node.effects & forbidden or not varying.isdisjoint(node.operands):
            return False
        if node.effects & Effect.READS and aliases.overlaps(node.operands, written):
            return False
        return symbols_needed_by(node) <= known_sizes | symbols_shown_by(node.results)

    hoisted = []
    for node in body.nodes[:-1]:
        if is_invariant(node) and _is_worth_moving(node, identities):
            hoisted.append(node)
            known_sizes |= symbols_shown_by(node.results)
        else:
            varying.update(node.results)
            if node.all_effects() & Effect.RAISES:
                forbidden |= Effect.WARNS
    body.nodes = [node for node in body.nodes if node not in hoisted]
    return hoisted


def _is_worth_moving(node: Node, identities: Identities) -> bool:
    is_free = isinstance(node.op, Fill | Iota)  # Fused into its users, it costs nothing.
    return bool(node.results) and not is_free and all(map(identities.is_interchangeable, node.results))
