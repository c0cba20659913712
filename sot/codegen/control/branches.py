"""Writes the user's branches: with jumps, or with both arms under masks."""

from __future__ import annotations

import operator

from sot.codegen.control.blocks import BlockWriter
from sot.codegen.machine.llvm import Reg
from sot.codegen.values.slots import Slots
from sot.graph.control import If, Yield
from sot.graph.ir import Node, Value
from sot.graph.types import Scalar
from sot.ops.scalars import Apply

_LARGEST_TABLE = 40  # In nodes.


def write(outer: BlockWriter, node: Node, after: list[Value]) -> None:
    b, shared = outer.b, outer.shared
    condition = outer.number(node.operands[0]).only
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
    slots.get(node.results)


def _is_table(node: Node) -> bool:
    """Whether a branch only looks a constant up by comparisons. As branches, those would be hard to predict."""
    inner = list(node.walk())
    is_pure = all(isinstance(x.op, If | Yield) or (x.op == Apply(operator.eq) and not x.effects) for x in inner)
    has_scalars = all(isinstance(result.type, Scalar) for x in inner for result in x.results)
    return is_pure and has_scalars and len(inner) <= _LARGEST_TABLE and any(isinstance(x.op, Apply) for x in inner)
