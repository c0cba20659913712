"""Moves a loop that keeps updating the same elements inside the loops over those elements.

`for k in ...: y += a[k] * x[k]` loads and stores all of `y` for every `k`. With a block of `k` innermost, a few
vectors of `y` stay in registers. Each element still gets the same operations in the same order.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from sot.codegen import scalars
from sot.codegen.context import Context
from sot.codegen.expressions import Kind, Write
from sot.codegen.fusion import Item, Loop, Plan
from sot.codegen.llvm import Reg
from sot.codegen.stages import Stage
from sot.codegen.vectors import distinct
from sot.graph import control, sizes
from sot.graph.alias import Aliases
from sot.graph.control import For
from sot.graph.ir import Constant, Effect, Node, Value
from sot.graph.sizes import Symbol
from sot.graph.types import Array, Scalar
from sot.ops.accesses import Elsewhere
from sot.ops.families import Checked, Pointwise, Update, View
from sot.ops.scalars import Apply, Extent
from sot.ops.views import Load

_MOST_STREAMS = 16  # That a prefetcher can follow.
_MOST_COST = 16  # In a longer body, loads and stores are cheap beside the wait for the last iteration's result.
_FEWEST_TRIPS = 4


class Sunk(NamedTuple):
    """The part of a loop that runs innermost."""

    symbol: Symbol
    first: Reg
    end: Reg
    height: int


def held_writes(stages: Sequence[Stage], symbol: Symbol) -> list[Write]:
    return [write for stage in stages for write in stage.writes if symbol not in write.symbols]


def height(plan: Plan, items: Sequence[Item], symbol: Symbol) -> int:
    """How many iterations over `symbol` to run inside `items`, or 0 if that is not worthwhile."""
    loops: list[Loop] = []
    while len(items) == 1 and isinstance(items[0], Loop):
        loops.append(items[0])
        items = items[0].items
    if not loops or not all(isinstance(item, Stage) for item in items):
        return 0
    stages, body = loops[0].stages, distinct(loops[0].stages)
    if any(x.ordered or x.selection or x.direction for x in stages) or any(x.subscripts for x in body):
        return 0
    writes = [write for stage in stages for write in stage.writes]
    if any(write.subscripts or not write.symbols >= {loop.axis.symbol for loop in loops} for write in writes):
        return 0
    if any(loops[-1] not in dict(plan.shrunk[write.buffer]) for write in writes if write.buffer in plan.shrunk):
        return 0
    held = [write for write in held_writes(stages, symbol) if write.buffer not in plan.shrunk]
    if not held or sum(x.cost for x in body) > _MOST_COST * len(held):
        return 0
    streams = [x for x in body if x.kind is Kind.READ and x.symbols >= {symbol, loops[-1].axis.symbol}]
    return max(_MOST_STREAMS // max(len(streams) + len(writes) - len(held), 1), _FEWEST_TRIPS)


def plan_of_body(b: Context, loop: Node, aliases: Aliases) -> Plan | None:
    """One iteration of a user's loop as a single nest, if the loop can move inside that."""
    if not isinstance(loop.op, For) or loop.results or control.stops_early(loop):
        return None
    nodes = loop.regions[0].nodes[:-1]
    run = [node for node in nodes if not _is_addressing(node)]
    if sizes.estimate_of(loop.operands[0].size) < _FEWEST_TRIPS or any(node.checks or node.on_error for node in nodes):
        return None
    if not all(_is_elementwise(node, loop) for node in run) or not any(isinstance(node.op, Update) for node in run):
        return None
    numbers = {result for node in run for result in node.results if isinstance(result.type, Scalar)}
    operands = [x for node in run for x in node.operands[: 1 if isinstance(node.op, Load) else None]]
    if not all(isinstance(x, Constant) or isinstance(x.type, Array) or x in numbers or x in b.known for x in operands):
        return None
    plan = Plan(run, set(), aliases, numbers)
    counter = control.counter(loop)
    if not height(plan, plan.items, counter) or not _is_known(b, plan, counter) or not _stays_in_place(plan, counter):
        return None
    may_be_empty = not all(sizes.nonnegative(axis.extent - 1) for axis in plan.stager.stages[0].axes)
    return None if may_be_empty and any(x.node and x.node.effects & Effect.WARNS for x in numbers) else plan


def _is_addressing(node: Node) -> bool:
    is_size = isinstance(node.op, Apply | Extent) and node.result.classes == (int,) and not node.effects
    return is_size or (isinstance(node.op, View) and not node.effects)


def _is_elementwise(node: Node, loop: Node) -> bool:
    if node.position and loop.position and node.position.errstate != loop.position.errstate:
        return False
    if isinstance(node.op, Apply):
        return scalars.plain_loop(node) is not None
    return isinstance(node.op, Load | Pointwise | Update) and not isinstance(node.op, Checked)


def _is_known(b: Context, plan: Plan, counter: Symbol) -> bool:
    """Whether the nest needs nothing from inside the loop but the counter, and has the same extents throughout."""
    stages, own = plan.stager.stages, {counter, *plan.stager.varying}
    roots = {access.root for stage in stages for access in stage.accesses}
    symbols = {x for expr in distinct(stages) for x in expr.symbols}.union(
        *(w.symbols for s in stages for w in s.writes)
    )
    has_arrays = all(root in plan.shrunk or root in b.known for root in roots) and {*plan.stager.buffers} <= {
        *plan.shrunk
    }
    return has_arrays and b.known.keys() >= symbols - own and all(b.is_bound(x.extent) for x in stages[0].axes)


def _stays_in_place(plan: Plan, counter: Symbol) -> bool:
    """Whether each element that is written is always the same one, and is touched by no other access."""
    elsewhere = Elsewhere(lambda symbol: symbol is counter or symbol in plan.stager.varying)
    stages = plan.stager.stages
    for write in (write for stage in stages for write in stage.writes if write.buffer not in plan.shrunk):
        is_own = all(elsewhere.meet_in_step(write.index, write.index, axis.symbol) for axis in stages[0].axes)
        if counter in write.symbols or not is_own:
            return False
        for access in (access for stage in stages for access in stage.accesses):
            if access.root is not write.buffer:
                if _may_overlap(plan, access.root, write.buffer):
                    return False
            elif access.index != write.index and not elsewhere.never_meet(write.index, access.index):
                return False
    return True


def _may_overlap(plan: Plan, root: Value, written: Value) -> bool:
    return root not in plan.shrunk and plan.stager.may_alias(root, written)
