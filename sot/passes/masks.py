"""Works on a whole array under a mask, rather than on the elements that the mask picks out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from sot.graph.builder import Builder
from sot.graph.ir import Block, Effect, Node, Unsupported, Value
from sot.graph.types import Array, Scalar
from sot.ops.elementwise import AssignWhere, Copy, Map, MapInto, MapWhere
from sot.ops.reductions import Reduce
from sot.ops.selection import Compress, Expand
from sot.ops.spelling import PLAIN_OF_IN_PLACE
from sot.ops.views import Subscript
from sot.passes.rewriting import Rules


def fuse_masks(graph: Block) -> None:
    if not any(isinstance(node.op, Compress | Expand) for node in graph.walk()):
        return
    users: dict[Value, list[Node]] = {}
    for node in graph.walk():
        for operand in dict.fromkeys(node.operands):
            users.setdefault(operand, []).append(node)
    rules = Rules()
    rules.rewrite(Expand)(lambda node, b: _Widener(b, users, node).assignment())
    rules.rewrite(Reduce)(lambda node, b: _Widener(b, users, node).reduction())
    rules.apply(graph)


class _Widener:
    """Rebuilds a tree of maps over `x[mask]`, which nothing else uses, as masked maps over `x`."""

    def __init__(self, b: Builder, users: dict[Value, list[Node]], consumer: Node) -> None:
        self.b, self.users, self.consumer = b, users, consumer
        self.mask: Value | None = None
        self.replaced: list[Node] = []
        self._wide: dict[Value, Value] = {}

    def assignment(self) -> Sequence[Value]:
        array, values, self.mask, _ = self.consumer.operands
        wide = self._widened(values) if isinstance(values.type, Array) else values
        self._check()
        converted = self.b.emit(Copy(array.array.dtype), wide) if isinstance(wide.type, Scalar) else wide
        if converted.array.dtype != array.array.dtype:
            raise Unsupported("the cast of an element that is not picked might warn")
        self.b.emit(AssignWhere(), array, converted, self._mask_for(array))
        return self._commit([])

    def reduction(self) -> Sequence[Value]:
        op: Any = self.consumer.op
        if len(self.consumer.operands) > 1 or 0 not in op.axes or op.keepdims or op.ufunc.identity is None:
            raise Unsupported("not a reduction over the picked elements")
        wide = self._widened(self.consumer.operands[0])
        self._check()
        assert self.mask
        extra = self.mask.array.ndim - 1
        axes = (*range(extra + 1), *(axis + extra for axis in op.axes if axis))
        result = self.b.emit(Reduce(op.ufunc, axes, False, op.dtype), wide, self._mask_for(wide))
        if result.type != self.consumer.result.type:
            raise Unsupported("the result would be laid out differently")
        return self._commit([result])

    def _mask_for(self, array: Value) -> Value:
        assert self.mask
        ndim, extra = self.mask.array.ndim, array.array.ndim - self.mask.array.ndim
        return (
            self.b.emit(Subscript((1,) * ndim + (None,) * extra), self.mask, *[None] * (2 * ndim))
            if extra
            else self.mask
        )

    def _widened(self, value: Value) -> Value:
        if value not in self._wide:
            node = value.node
            if (
                not node
                or node not in self.b.block.nodes
                or node.checks
                or node.on_error
                or node.effects & Effect.PYTHON
            ):
                raise Unsupported("not made here")
            self.replaced.append(node)
            if isinstance(node.op, Compress) and self.mask in (None, node.operands[1]):
                self.mask, wide = node.operands[1], node.operands[0]
            elif type(node.op) is Map:
                wide = self._map(node, node.op.function, node.operands)
            else:
                raise Unsupported("not a map of picked elements")
            self._wide[value] = wide
            for user in self.users[value]:  # `x[mask] += y` updates the picked copy.
                if isinstance(user.op, MapInto) and user.operands[0] is value and user.op.function in PLAIN_OF_IN_PLACE:
                    if user.checks or user.on_error or len(self.users[value]) > 2 or user not in self.b.block.nodes:
                        raise Unsupported("not a plain update")
                    self.replaced.append(user)
                    self._wide[value] = self._map(user, PLAIN_OF_IN_PLACE[user.op.function], user.operands[1:])
                    if self._wide[value].array.dtype != value.array.dtype:
                        raise Unsupported("the update casts")
        return self._wide[value]

    def _map(self, node: Node, function: Any, operands: Sequence[Value]) -> Value:
        if len({x.array.ndim for x in operands if isinstance(x.type, Array)}) > 1:
            raise Unsupported("it broadcasts")
        wide = [self._widened(x) if isinstance(x.type, Array) else x for x in operands]
        outer, self.b.position = self.b.position, node.position
        result = self.b.emit(
            MapWhere(function), *wide, self._mask_for(next(x for x in wide if isinstance(x.type, Array)))
        )
        self.b.position = outer
        return result

    def _check(self) -> None:
        """The reads move down to the consumer, so nothing may write in between, or need the old nodes."""
        nodes, involved = self.b.block.nodes, {*self.replaced, self.consumer}
        if self.consumer.checks or not all(
            involved.issuperset(self.users[x]) for node in self.replaced for x in node.results
        ):
            raise Unsupported("the picked elements are used elsewhere")
        first = min(map(nodes.index, self.replaced), default=len(nodes))
        if any(node not in involved and node.all_effects() & (Effect.WRITES | Effect.PYTHON) for node in nodes[first:]):
            raise Unsupported("something is written in between")

    def _commit(self, results: list[Value]) -> list[Value]:
        self.b.block.nodes[:] = [node for node in self.b.block.nodes if node not in self.replaced]
        return results
