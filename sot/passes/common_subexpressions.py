"""Computes each value once. An array is shared only if nothing could tell the difference."""

from __future__ import annotations

import dataclasses

from sot.graph import sizes
from sot.graph.control import Loop
from sot.graph.ir import Block, Effect, Node, Value, identity
from sot.graph.sizes import Dim, Symbol
from sot.graph.types import Scalar, defined_symbols
from sot.passes.identity import Identities
from sot.passes.renaming import rename_sizes, renamed_size


def share_common_subexpressions(graph: Block) -> None:
    sharer = _Sharer(Identities(graph))
    sharer.block(graph, _Available())
    rename_sizes(graph, sharer.renamed)


@dataclasses.dataclass
class _Available:
    """Nodes by their keys. Those that read memory are also listed by operand, so that a write need not look at all."""

    nodes: dict[tuple[object, ...], Node] = dataclasses.field(default_factory=dict)
    readers: dict[Value, list[tuple[object, ...]]] = dataclasses.field(default_factory=dict)

    def copy(self) -> _Available:
        return _Available(dict(self.nodes), {array: list(keys) for array, keys in self.readers.items()})

    def add(self, key: tuple[object, ...], node: Node) -> None:
        self.nodes[key] = node
        for operand in node.operands if node.effects & Effect.READS else ():
            if not isinstance(operand.type, Scalar):
                self.readers.setdefault(operand, []).append(key)


class _Sharer:
    def __init__(self, identities: Identities) -> None:
        self.identities, self.aliases = identities, identities.aliases
        self.replaced: dict[Value, Value] = {}
        self.renamed: dict[Symbol, Dim] = {}

    def block(self, block: Block, available: _Available) -> None:
        kept = []
        for node in block.nodes:
            node.operands = [self.replaced.get(operand, operand) for operand in node.operands]
            if node.on_error:
                self.block(node.on_error, _Available())
            if isinstance(node.op, Loop):  # What one iteration writes, the next one reads.
                self._forget(available, node)
            for region in node.regions:
                self.block(region, available.copy())
            key = self._key(node)
            if key in available.nodes:
                self._replace(node.result, available.nodes[key].result)
                continue
            self._forget(available, node)
            if key:
                available.add(key, node)
            kept.append(node)
        block.nodes = kept

    def _key(self, node: Node) -> tuple[object, ...]:
        """Equal for nodes that compute the same, and empty for one that cannot be shared."""
        if node.regions or len(node.results) != 1 or node.effects & (Effect.PYTHON | Effect.WRITES):
            return ()
        if not self.identities.is_interchangeable(node.result):
            return ()
        # The op's text tells apart attributes that are equal, such as 1 and True.
        return node.op, repr(node.op), node.position and node.position.errstate, *map(identity, node.operands)

    def _replace(self, value: Value, twin: Value) -> None:
        self.replaced[value] = twin
        for symbol, axis in defined_symbols(value.type):
            # Either type may still mention a symbol that has been renamed, and renaming it back would never end.
            dim = renamed_size(twin.size if axis is None else twin.array.shape[axis], self.renamed)
            if symbol not in self.renamed and symbol not in sizes.free_symbols(dim):
                self.renamed[symbol] = dim

    def _forget(self, available: _Available, node: Node) -> None:
        """Drop what was read from memory that `node` may write."""
        if written := self.aliases.written_in([node]):
            for array in [x for x in available.readers if self.aliases.overlaps([x], written)]:
                for key in available.readers.pop(array):
                    available.nodes.pop(key, None)
