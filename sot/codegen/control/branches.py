"""Writes the user's branches: with jumps, or with both arms under masks."""

from __future__ import annotations

import operator

from sot.codegen.control.blocks import BlockWriter
from sot.codegen.machine.llvm import Reg
from sot.codegen.values import numbers
from sot.codegen.values.slots import Slots, define
from sot.graph.control import If, Yield
from sot.graph.ir import Constant, Node, Undefined, Value
from sot.graph.types import BOOL, Scalar
from sot.ops.scalars import Apply

_LARGEST_TABLE = 40  # In nodes.


def write(outer: BlockWriter, node: Node, after: list[Value]) -> None:
    b, shared = outer.b, outer.shared
    condition = outer.number(node.operands[0]).only
    if b.lanes.count == 1 and _only_chooses(node):
        return _choose(outer, node)
    slots = Slots(b, shared.storage, node.results, [result in shared.varying for result in node.results])
    failure = b.on_failure

    def arm(at: int, only: Reg | None = None) -> None:
        BlockWriter(shared, node.regions[at], after, outer.flags, failure).write(
            lambda end: slots.set(end.operands, only)
        )

    if condition.lanes == 1 and b.lanes.count == 1 and _is_table(node):
        arm(0)
        arm(1, ~condition)
    elif condition.lanes == 1:
        b.either(condition, lambda: arm(0), lambda: arm(1))
    else:
        slots.clear()
        for at, mask in enumerate((condition, ~condition)):
            with b.under(mask), b.when(b.any(b.lanes.mask)) if len(node.regions[at].nodes) > 1 else b.scope():  # type: ignore[arg-type]
                arm(at, mask)
        slots.mend_idle_lanes()
    return slots.get(node.results)


def _only_chooses(node: Node) -> bool:
    """As `max(a, b)` does. An int that is too large for a register makes its arm leave the kernel."""
    if not all(len(arm.nodes) == 1 and isinstance(arm.terminator.op, Yield) for arm in node.regions):
        return False
    values = [x for arm in node.regions for x in arm.terminator.operands]
    are_small = all(abs(x.value) < 2**63 for x in values if type(x) is Constant and type(x.value) is int)
    return are_small and all(isinstance(x.type, Scalar) and x.classes and not isinstance(x, Undefined) for x in values)


def _choose(outer: BlockWriter, node: Node) -> None:
    condition, arms = node.operands[0], node.regions
    if condition.node and condition.op == Apply(operator.not_) and condition.node.operands[0] in outer.b.known:
        negated = condition.node.operands[0]
        condition, arms = (negated, arms[::-1]) if negated.type == BOOL else (condition, arms)
    for result, *values in zip(node.results, *(arm.terminator.operands for arm in arms), strict=False):
        chosen = numbers.choose(outer.b, outer.number(condition).only, *map(outer.number, values))
        define(outer.b, result, chosen.narrowed(outer.b, result.classes))


def _is_table(node: Node) -> bool:
    """Whether a branch only looks a constant up by comparisons. As branches, those would be hard to predict."""
    inner = list(node.walk())
    is_pure = all(isinstance(x.op, If | Yield) or (x.op == Apply(operator.eq) and not x.effects) for x in inner)
    has_scalars = all(isinstance(result.type, Scalar) for x in inner for result in x.results)
    return is_pure and has_scalars and len(inner) <= _LARGEST_TABLE and any(isinstance(x.op, Apply) for x in inner)
