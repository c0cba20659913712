"""Which arrays a program could tell from an equal copy: by writing to them, or by holding on to them."""

from __future__ import annotations

import collections
from collections.abc import Iterator

from sot.graph import control
from sot.graph.alias import Aliases
from sot.graph.control import Loop, Return, Yield
from sot.graph.ir import Block, Effect, Node, Value
from sot.graph.types import Array, Scalar
from sot.ops.accesses import is_view
from sot.ops.calls import Call, Pack
from sot.ops.scalars import Same


class Identities:
    def __init__(self, graph: Block) -> None:
        self.aliases = aliases = Aliases(graph)
        self._held: set[Value] = set()
        for node in graph.walk():
            if _keeps_operands(node) or isinstance(node.op, Return | Yield | Loop | Pack | Same):
                self._held.update(node.operands)
        self._seen = _with_bases(self._held)
        self.escaping = aliases.all_origins(self._held)
        self.written = aliases.all_origins(value for node in graph.walk() for value in node.op.written(node))

    def is_interchangeable(self, value: Value) -> bool:
        """Whether another value with the same contents would do in its place."""
        if not isinstance(value.type, Array):
            return isinstance(value.type, Scalar)
        origins = self.aliases.origins(value)
        if value in origins:
            return value not in self.escaping and value not in self.written
        # For a view, it is the object that counts, and not the memory; unless NumPy may have made it a copy.
        may_be_copy = value.node is not None and Effect.READS in value.node.effects
        if may_be_copy:
            return value not in self._seen and self.written.isdisjoint(origins)
        return value not in self._held


def sharers_of_views(graph: Block) -> set[Node]:
    """The nodes that hand Python a view which it may also get at another time, and must then find to be the same."""
    shown = [*_views_shown_in(graph)]
    shared = {view for view, count in collections.Counter(view for _, view in shown).items() if count > 1}
    for loop in (node for node in graph.walk(handlers=False) if isinstance(node.op, Loop)) if shown else ():
        shared |= {view for _, view in _views_shown_in(loop.regions[0])} & {*loop.inputs()}
    return {node for node, view in shown if view in shared} | {*_carriers(graph, {view for _, view in shown})}


def _carriers(graph: Block, shown: set[Value]) -> Iterator[Node]:
    """The regions that may hand Python a view which it also gets in another way."""
    nodes = list(graph.walk(handlers=False))
    kept = {x for node in nodes if _shows_operands(node) for x in node.operands}
    for node in (node for node in reversed(nodes) if node.regions):
        sources = [x for at, result in enumerate(node.results) if result in kept for x in _sources(node, at)]
        kept.update(sources)
        if any(count > 1 or x in shown for x, count in collections.Counter(filter(_is_view, sources)).items()):
            yield node


def _sources(region: Node, at: int) -> set[Value]:
    if isinstance(region.op, Loop):
        slot = list(control.slots(region))[at]
        return {slot.init, slot.next}
    return {*control.choices(region, at)}


def _is_view(value: Value) -> bool:
    return value.node is not None and is_view(value.node)


def _shows_operands(node: Node) -> bool:
    return _keeps_operands(node) or isinstance(node.op, Return | Pack)


def _views_shown_in(block: Block) -> Iterator[tuple[Node, Value]]:
    for node in block.walk(handlers=False):
        if _shows_operands(node):
            yield from ((node, x) for x in node.operands if _is_view(x))


def _keeps_operands(node: Node) -> bool:
    return isinstance(node.op, Call) and (not node.op.fresh or Effect.PYTHON in node.effects)


def _with_bases(values: set[Value]) -> set[Value]:
    """The values, and all that they may be views of."""
    found, pending = set(values), list(values)
    while pending:
        if node := pending.pop().node:
            bases = set(node.op.aliased(node)) - found
            found |= bases
            pending += bases
    return found
