"""Makes one loop of two, where every array runs straight on from the end of one row into the next."""

from __future__ import annotations

from sot.codegen.machine.llvm import I64
from sot.codegen.nests.vectors import Offset, distinct
from sot.codegen.plans.expressions import Kind
from sot.codegen.plans.fusion import Item, Loop, Plan
from sot.codegen.plans.stages import Axis
from sot.codegen.values.context import Context
from sot.graph import sizes


def flatten(b: Context, plan: Plan, item: Item, offset: Offset) -> None:
    """In place. The inner symbol runs over all the points, and the outer one is bound to 0."""
    if not isinstance(item, Loop):
        return
    for inner in item.items:
        flatten(b, plan, inner, offset)
    inner = item.items[0]
    if len(item.items) > 1 or not isinstance(inner, Loop) or not _run_on(b, plan, item, inner, offset):
        return
    b.bind(item.axis.symbol, b.const(0, I64))
    depth = item.stages[0].axes.index(item.axis)
    item.merged = inner.merged | {item.axis.symbol}
    item.axis, item.items = Axis(inner.axis.symbol, item.axis.extent * inner.axis.extent), inner.items
    for stage in item.stages:
        stage.axes = (*stage.axes[:depth], item.axis, *stage.axes[depth + 2 :])
        plan.paths[stage].remove(inner)
        if stage.selection and stage.selection.depth > depth:
            stage.selection = stage.selection._replace(depth=stage.selection.depth - 1)
    for loops in plan.shrunk.values():
        loops[:] = [(item if loop is inner else loop, axis) for loop, axis in loops]


def _run_on(b: Context, plan: Plan, outer: Loop, inner: Loop, offset: Offset) -> bool:
    symbols = outer.axis.symbol, inner.axis.symbol
    if any(stage.direction or len(stage.ordered.intersection(symbols)) == 1 for stage in outer.stages):
        return False
    if any((outer in dict(loops)) != (inner in dict(loops)) for loops in plan.shrunk.values()):
        return False
    places = [offset(x.root, x.index) for stage in outer.stages for x in stage.accesses]
    places += [x.index[0] for x in distinct(outer.stages) if x.kind is Kind.POSITION]
    for write in (write for stage in outer.stages for write in stage.writes):
        if (block := b.known.get(write.buffer)) and block.twin:  # A store goes to both.
            places += [block.offset(write.index), block.twin.offset(write.index)]
    for place in places:
        down, rest = sizes.split(place, symbols[0])
        across, rest = sizes.split(rest, symbols[1])
        if down != across * inner.axis.extent or sizes.free_symbols(rest + across) & {*symbols}:
            return False
    return True
