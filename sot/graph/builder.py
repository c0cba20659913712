"""Appends typed nodes to a block."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from sot.graph import sizes
from sot.graph.ir import Block, Check, Constant, Effect, Node, Op, Position, Unsupported, Value, identity
from sot.graph.sizes import Assume, Dim
from sot.graph.types import Array, Scalar


class Inference:
    """Collects what an op's `infer` finds out about one node, beyond the result's type."""

    def __init__(self, assume: Assume) -> None:
        self.assume = assume
        self.checks: list[Check] = []
        self.effects = Effect.NONE
        self.detail: Any = None

    def proves(self, nonnegative: Dim) -> bool:
        return sizes.nonnegative(nonnegative, self.assume)

    def proves_equal(self, a: Dim, b: Dim) -> bool:
        return a == b or (sizes.example_of(a - b) == 0 and sizes.within(a - b, 0, 0, self.assume))

    def require(self, value: Dim, limit: Dim = 2**62) -> None:
        """Demand `0 <= value < limit`: proved now if possible, else checked at run time."""
        if sizes.within(value, 0, limit - 1, self.assume):
            return
        if sizes.nonnegative(-1 - value) or sizes.nonnegative(value - limit):
            raise Unsupported("this always fails")
        self.checks.append(Check(value, limit))
        self.effects |= Effect.RAISES

    def require_equal(self, a: Dim, b: Dim) -> None:
        if not self.proves_equal(a, b):
            self.require(a - b, 1)


class Builder:
    """Nodes go to the end of `block`, with the current `position`. `on_append` sees each one first."""

    def __init__(self, block: Block, assume: Assume = None) -> None:
        self.block = self.root = block
        self.assume = assume
        self.position: Position | None = None
        self.on_append: Callable[[Node], None] | None = None
        self._scalars: dict[tuple[object, ...], Value] = {}

    def emit(self, op: Op, *operands: Any) -> Value:
        """Append a node, and give its first result (None as a constant, if it has none)."""
        values = [operand if isinstance(operand, Value) else Constant(operand) for operand in operands]
        # Sharing pure scalars at once gives equal ints the same symbol.
        pure = op.effects is Effect.NONE
        key = (op, self.position and self.position.errstate, *map(identity, values)) if pure else ()
        if key in self._scalars:
            return self._scalars[key]
        node = self.infer(op, values)
        if not node.results:
            self.append(node)
            return Constant(None)
        type_ = node.result.type
        if isinstance(type_, Scalar) and isinstance(type_.size, int) and node.effects is Effect.NONE:
            return Constant(type_.size)
        self.append(node)
        if pure and isinstance(type_, Scalar):
            self._scalars[key] = node.result
        return node.result

    def infer(self, op: Op, operands: Sequence[Value]) -> Node:
        """A node with its types, checks and effects, which is not yet in any block."""
        facts = Inference(self.assume)
        inferred = op.infer(facts, *operands)
        node = Node(op, operands, inferred if isinstance(inferred, Sequence) else [inferred], position=self.position)
        node.checks, node.detail = tuple(dict.fromkeys(facts.checks)), facts.detail
        node.effects |= facts.effects
        if not any(isinstance(operand.type, Array) for operand in operands):
            node.effects &= ~Effect.READS
        return node

    def append(self, node: Node) -> Node:
        node.position = node.position or self.position
        if self.on_append:
            self.on_append(node)
        self.block.nodes.append(node)
        return node

    @contextlib.contextmanager
    def inside(self, block: Block) -> Iterator[Block]:
        outer, scalars, position = self.block, self._scalars, self.position
        self.block, self._scalars = block, dict(scalars)
        try:
            yield block
        finally:
            self.block, self._scalars, self.position = outer, scalars, position

    @contextlib.contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Take back the nodes that were appended, if an exception comes out."""
        block, count, known = self.block, len(self.block.nodes), len(self._scalars)
        try:
            yield
        except BaseException:
            del block.nodes[count:]
            while len(self._scalars) > known:
                self._scalars.popitem()
            raise
