"""Which arrays a program could tell from an equal copy: by writing to them, or by holding on to them."""

from __future__ import annotations

from sot.graph.alias import Aliases
from sot.graph.control import Loop, Return, Yield
from sot.graph.ir import Block, Effect, Value
from sot.graph.types import Array, Scalar
from sot.ops.calls import Call, Pack
from sot.ops.scalars import Same


class Identities:
    def __init__(self, graph: Block) -> None:
        self.aliases = aliases = Aliases(graph)
        self._held: set[Value] = set()
        for node in graph.walk():
            keeps = isinstance(node.op, Call) and (not node.op.fresh or node.effects & Effect.PYTHON)
            if keeps or isinstance(node.op, Return | Yield | Loop | Pack | Same):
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


def _with_bases(values: set[Value]) -> set[Value]:
    """The values, and all that they may be views of."""
    found, pending = set(values), list(values)
    while pending:
        if node := pending.pop().node:
            bases = set(node.op.aliased(node)) - found
            found |= bases
            pending += bases
    return found
