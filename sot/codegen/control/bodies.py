"""The body of a user's loop as one plan, so that its iterations can be interleaved with the loops over elements."""

from __future__ import annotations

import dataclasses
import itertools

import numpy as np

from sot.codegen.arithmetic import scalars
from sot.codegen.nests.vectors import distinct
from sot.codegen.nodes import coverage, products, statements
from sot.codegen.plans.expressions import Expr, Write
from sot.codegen.plans.fusion import Plan
from sot.codegen.plans.stages import Axis
from sot.codegen.values import flags
from sot.codegen.values.context import Context
from sot.graph import control, sizes
from sot.graph.alias import Aliases
from sot.graph.control import For
from sot.graph.ir import Constant, Effect, Node, Value
from sot.graph.sizes import Dim, Symbol
from sot.graph.types import Array, shape_of
from sot.ops.families import Checked, Pointwise, Reduction, Support, Update, View
from sot.ops.reductions import Contract
from sot.ops.scalars import Apply, Extent
from sot.ops.views import Load, Store


@dataclasses.dataclass
class Body:
    plan: Plan
    counter: Symbol
    inner: tuple[Axis, ...]  # The loops, if any, between the loop and its array operations.
    prelude: list[Node]  # Work on scalars that the plan has no part in, and that needs none of its results.
    successors: dict[Value, Value]  # For each array that the loop carries, the one that takes its place next.

    def cycle_of(self, array: Value) -> list[Value]:
        cycle = [array]
        while self.successors[cycle[-1]] is not array:
            cycle.append(self.successors[cycle[-1]])
        return cycle

    @property
    def counters(self) -> set[Symbol]:
        return {self.counter, *(axis.symbol for axis in self.inner)}


def plan(b: Context, loop: Node, aliases: Aliases, is_independent: bool) -> Body | None:
    """If a loop only computes arrays and stores them, and needs nothing from inside itself but its counters."""
    loops, nodes = [loop], loop.regions[0].nodes[:-1]
    while nodes and isinstance(nodes[-1].op, For) and not any(map(_is_array_work, nodes[:-1])):
        loops.append(nodes[-1])
        nodes = [*nodes[:-1], *nodes[-1].regions[0].nodes[:-1]]
    if any(not isinstance(x.op, For) or control.stops_early(x) for x in loops):
        return None
    successors = {slot.param: slot.next for slot in control.slots(loop)}
    if any(x.results for x in loops[1:]) or not _only_rotate(loop, successors, aliases):
        return None
    # What stands between the loops is done again in each iteration of the innermost.
    between = [x.operands[0] for x in nodes if isinstance(x.op, Load) and x not in loops[-1].regions[0].nodes]
    if aliases.overlaps(between, aliases.written_in([loop])):
        return None
    inner = tuple(Axis(control.counter(x), x.operands[0].size) for x in loops[1:])
    prelude = [] if inner else _prelude(loop, aliases)
    run = [node for node in nodes if not _is_addressing(node) and node not in prelude]
    if not any(isinstance(node.op, Update | Reduction) for node in run) or any(node.checks for node in nodes):
        return None
    if not all(_can_be_staged(node, loop, is_independent) for node in run):
        return None
    numbers = {result for node in run for result in node.results if not shape_of(result.type)}
    if any(statements.must_check_any_of(node, numbers) for node in run):
        return None
    counted = {
        x
        for node in run
        for x in _values_read(node)
        if _is_unknown(b, x) and x not in numbers and x.node not in prelude
    }
    if not all(_fits_any_use(x, run) for x in counted):
        return None
    body = Body(Plan(run, set(), aliases, numbers, counted), control.counter(loop), inner, prelude, successors)
    axes = [*inner, *(axis for stage in body.plan.stager.stages for axis in stage.axes)]
    if not body.plan.items or _may_lose_a_warning(run, numbers, loops, axes):
        return None
    return body if all(b.is_bound(axis.extent) for axis in axes) and _needs_only_counters(b, body) else None


def _only_rotate(loop: Node, successors: dict[Value, Value], aliases: Aliases) -> bool:
    """Whether all that a loop carries are separate arrays of one dense type, which merely change places."""
    types = {x.type for slot in control.slots(loop) for x in slot}
    if set(successors.values()) != set(successors) or len(types) > 1:
        return False
    is_apart = not any(itertools.starmap(aliases.may_alias, itertools.combinations(successors, 2)))
    return is_apart and all(isinstance(x, Array) and x.is_dense() for x in types)


def _prelude(loop: Node, aliases: Aliases) -> list[Node]:
    """The scalar nodes that no stage can hold, such as `math.exp(-t)`, with all that they need; or else none."""
    nodes, changing = loop.regions[0].nodes[:-1], [*aliases.written_in([loop]), *control.iter_args(loop)]
    wanted = {
        x for x in nodes if isinstance(x.op, Apply) and not _is_addressing(x) and not _can_be_staged(x, loop, False)
    }
    for node in reversed(nodes):
        if node in wanted:
            wanted.update(x.node for x in node.operands if x.node and x.node in nodes)
    for node in wanted:
        is_read = isinstance(node.op, Load) and not aliases.overlaps(node.operands[:1], changing)
        is_native = coverage.support_for(node) is Support.NATIVE and _has_same_errstate(node, loop)
        if not is_native or not (is_read or isinstance(node.op, Apply | Extent | View)) or node.on_error:
            return []
    return [node for node in nodes if node in wanted]


def _may_lose_a_warning(run: list[Node], numbers: set[Value], loops: list[Node], axes: list[Axis]) -> bool:
    """A scalar is computed where it is used, which must not be inside a loop that may not run."""
    warning: set[Value] = set()
    is_moved = False
    for node in run:
        is_fed = not warning.isdisjoint(node.operands)
        is_scalar = isinstance(node.op, Store) or (
            numbers.issuperset(node.results) and isinstance(node.op, Apply | Pointwise)
        )
        if is_scalar and (is_fed or node.effects & Effect.WARNS):
            warning.update(node.results)
            is_moved |= node not in loops[-1].regions[0].nodes
        is_moved |= is_fed and not is_scalar
    return is_moved and not all(sizes.nonnegative(axis.extent - 1) for axis in axes)


def _values_read(node: Node) -> list[Value]:
    return node.operands[: 1 if isinstance(node.op, Load) else 2 if isinstance(node.op, Store) else None]


def _is_unknown(b: Context, value: Value) -> bool:
    return not (isinstance(value, Constant) or isinstance(value.type, Array) or value in b.known)


def _fits_any_use(value: Value, run: list[Node]) -> bool:
    """Whether a value is a size, such as the counter, that cannot wrap, and that no user narrows too far."""
    if getattr(value.type, "size", None) is None or not _holds(np.dtype(np.int64), value.size):
        return False
    users = [node for node in run if value in _values_read(node)]
    dtypes = {x.type.dtype for node in users for x in (*node.operands, *node.results) if isinstance(x.type, Array)}
    return all(dtype in (np.int64, np.float64, np.complex128) or _holds(dtype, value.size) for dtype in dtypes)


def _holds(dtype: np.dtype, size: Dim) -> bool:
    return dtype.kind in "iu" and sizes.within(size, np.iinfo(dtype).min, np.iinfo(dtype).max)


def _is_addressing(node: Node) -> bool:
    is_size = isinstance(node.op, Apply | Extent) and node.result.classes == (int,)
    return (is_size or isinstance(node.op, View)) and not node.effects


def _is_array_work(node: Node) -> bool:
    return not _is_addressing(node) and not isinstance(node.op, Apply | Load)


def _has_same_errstate(node: Node, loop: Node) -> bool:
    return not (node.position and loop.position) or node.position.errstate == loop.position.errstate


def _can_be_staged(node: Node, loop: Node, may_reduce: bool) -> bool:
    if node.on_error or not _has_same_errstate(node, loop):
        return False
    if isinstance(node.op, Apply):
        return scalars.plain_loop(node) is not None
    if isinstance(node.op, Store):
        return statements.is_plain_store(node)
    if isinstance(node.op, Reduction):
        return (
            may_reduce and not flags.is_silent(node) and (not isinstance(node.op, Contract) or products.is_fused(node))
        )
    return isinstance(node.op, Load | Pointwise | Update) and not isinstance(node.op, Checked)


def _needs_only_counters(b: Context, body: Body) -> bool:
    stager = body.plan.stager
    owners: list[Expr | Write] = [
        *distinct(stager.stages),
        *(write for stage in stager.stages for write in stage.writes),
    ]
    symbols = set().union(*(owner.symbols for owner in owners)) - body.counters - stager.varying
    return b.known.keys() >= symbols | (body.plan.touching.keys() - {*stager.buffers, *body.successors})
