"""Works on a whole array under a mask, rather than on the elements that the mask picks out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sot.graph.alias import Aliases
from sot.graph.builder import Builder
from sot.graph.ir import Block, Effect, Node, Unsupported, Value
from sot.graph.types import Array
from sot.ops.elementwise import AssignWhere, Copy, Map, MapInto, MapWhere
from sot.ops.reductions import Reduce
from sot.ops.selection import Compress, Expand, may_overwrite_its_operands
from sot.ops.spelling import PLAIN_OF_IN_PLACE
from sot.ops.views import Subscript
from sot.passes.mask_lists import picks_rows
from sot.passes.rewriting import Rules


def fuse_masks(graph: Block) -> None:
    if not any(isinstance(node.op, Compress | Expand) for node in graph.walk()):
        return
    users: dict[Value, list[Node]] = {}  # In program order.
    for node in graph.walk():
        for operand in dict.fromkeys(node.operands):
            users.setdefault(operand, []).append(node)
    rules, aliases = Rules(), Aliases(graph)
    rules.rewrite(Expand)(lambda node, op, b: _Widener(b, users, node).assignment(aliases))
    rules.rewrite(Reduce)(lambda node, op, b: _Widener(b, users, node).reduction(op))
    rules.apply(graph)


class _Widener:
    """Rebuilds a tree of maps over `x[mask]`, which nothing else uses, as masked maps over `x`."""

    def __init__(self, b: Builder, users: dict[Value, list[Node]], consumer: Node) -> None:
        self.b, self.users, self.consumer = b, users, consumer
        self.mask: Value | None = None
        self.replaced: list[Node] = []
        self._wide: dict[Value, Value] = {}

    def assignment(self, aliases: Aliases) -> Sequence[Value]:
        if may_overwrite_its_operands(self.consumer, aliases):
            raise Unsupported("the order of the writes may matter")
        array, values, self.mask, _ = self.consumer.operands
        dtype = array.array.dtype
        wide = self._widened(values) if isinstance(values.type, Array) else self.b.emit(Copy(dtype), values)
        self._check_move()
        if isinstance(values.type, Array) and wide.array.ndim != array.array.ndim:
            raise Unsupported("the picked elements are broadcast along another axis")
        if wide.array.dtype != dtype:
            raise Unsupported("the cast of an element that is not picked might warn")
        self.b.emit(AssignWhere(), array, wide, self._mask_for(array))
        self._remove_replaced()
        return []

    def reduction(self, op: Reduce) -> Sequence[Value]:
        if len(self.consumer.operands) > 1 or 0 not in op.axes or op.keepdims or op.ufunc.identity is None:
            raise Unsupported("not a reduction over the picked elements")
        picked = self.consumer.operands[0]
        wide = self._widened(picked)
        self._check_move()
        assert self.mask
        if picks_rows(wide.array, self.mask.array):
            raise Unsupported("visiting only the picked rows is quicker")
        extra = wide.array.ndim - picked.array.ndim  # Picking merges all the axes of the mask into one.
        axes = (*range(extra + 1), *(axis + extra for axis in op.axes if axis))
        result = self.b.emit(Reduce(op.ufunc, axes, False, op.dtype), wide, self._mask_for(wide))
        if result.type != self.consumer.result.type:
            raise Unsupported("the result would be laid out differently")
        self._remove_replaced()
        return [result]

    def _mask_for(self, array: Value) -> Value:
        """The mask, with new axes at the end so that it broadcasts against `array`."""
        assert self.mask
        ndim, extra = self.mask.array.ndim, array.array.ndim - self.mask.array.ndim
        if not extra:
            return self.mask
        return self.b.emit(Subscript((1,) * ndim + (None,) * extra), self.mask, *[None] * (2 * ndim))

    def _widened(self, value: Value) -> Value:
        if value in self._wide:
            return self._wide[value]
        node = self._take(value.node)
        if isinstance(node.op, Compress) and self.mask in (None, node.operands[1]):
            self._wide[value], self.mask, _ = node.operands
        elif type(node.op) is Map:
            self._wide[value] = self._masked_map(node, node.op.function, node.operands)
        else:
            raise Unsupported("not a map of picked elements")
        self._apply_update(value)
        return self._wide[value]

    def _apply_update(self, value: Value) -> None:
        """`x[mask] += y` updates the picked copy, before its one other user sees it."""
        update, *others = self.users[value]
        if isinstance(update.op, MapInto) and update.operands[0] is value and update.op.function in PLAIN_OF_IN_PLACE:
            if len(others) > 1:
                raise Unsupported("not a plain update")
            function = PLAIN_OF_IN_PLACE[update.op.function]
            self._wide[value] = self._masked_map(self._take(update), function, update.operands[1:])
            if self._wide[value].array.dtype != value.array.dtype:
                raise Unsupported("the update casts")

    def _take(self, node: Node | None) -> Node:
        if not node or node not in self.b.block.nodes or node.checks or node.on_error or node.effects & Effect.PYTHON:
            raise Unsupported("it cannot move to the consumer")
        self.replaced.append(node)
        return node

    def _masked_map(self, node: Node, function: Callable[..., Any], operands: Sequence[Value]) -> Value:
        if len({x.array.ndim for x in operands if isinstance(x.type, Array)}) != 1:
            raise Unsupported("it broadcasts, or has no array")
        wide = [self._widened(x) if isinstance(x.type, Array) else x for x in operands]
        outer, self.b.position = self.b.position, node.position
        mask = self._mask_for(next(x for x in wide if isinstance(x.type, Array)))
        # A choice cannot warn, so it needs no mask.
        result = (
            self.b.emit(Map(function), *wide) if function is np.where else self.b.emit(MapWhere(function), *wide, mask)
        )
        self.b.position = outer
        return result

    def _check_move(self) -> None:
        """The reads move down to the consumer, so nothing may write in between, or need the old nodes."""
        nodes, involved = self.b.block.nodes, {*self.replaced, self.consumer}
        users = (user for node in self.replaced for result in node.results for user in self.users[result])
        if self.consumer.checks or not involved.issuperset(users):
            raise Unsupported("the picked elements are used elsewhere")
        first = min(map(nodes.index, self.replaced), default=len(nodes))
        if any(node not in involved and node.all_effects() & (Effect.WRITES | Effect.PYTHON) for node in nodes[first:]):
            raise Unsupported("something is written in between")
        warning = min((nodes.index(node) for node in self.replaced if node.effects & Effect.WARNS), default=len(nodes))
        if any(node not in involved and node.all_effects() & Effect.RAISES for node in nodes[warning:]):
            raise Unsupported("an error in between would overtake a warning")

    def _remove_replaced(self) -> None:
        self.b.block.nodes[:] = [node for node in self.b.block.nodes if node not in self.replaced]
