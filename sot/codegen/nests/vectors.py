"""Chooses which loops of a nest run in vector lanes, and how many, from estimates of the cost."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable, Sequence

from sot.codegen.machine.target import Target
from sot.codegen.nests import staging
from sot.codegen.plans.expressions import Expr, Kind
from sot.codegen.plans.fusion import Loop, Plan
from sot.codegen.plans.stages import TINY, Stage
from sot.codegen.values import elements
from sot.codegen.values.context import Context
from sot.codegen.values.memory import WIDEST_SHUFFLE
from sot.graph import sizes
from sot.graph.ir import Value
from sot.graph.sizes import Dim, Symbol
from sot.graph.types import Scalar
from sot.ops.families import Index

MOST_ACCUMULATORS = 512
LONG_BODY = 1000  # A count of operations for which one register's worth of lanes is enough.
_HORIZONTAL = 10  # The cost of combining a vector's lanes.
_LOOP_OVERHEAD = 2
_LARGE_BODY = 60
_WORK_FOR_A_SCATTER = 3
_LONG_ORDERED_LOOP = 64  # A shorter scatter or scan is not worth the code for its operands in vectors.
_SCATTERED = 14  # The cost of loading or storing a register's lanes one by one.

Offset = Callable[[Value, Index], Dim]


def lane_count(
    target: Target, itemsize: int, operations: int, trips: Dim, calls: bool = False, reduces: bool = False
) -> int:
    """Short bodies take several registers' worth, to hide latency or to spread the cost of a call."""
    natural = target.vector_bytes // itemsize
    count = min(natural * (4 if calls or (reduces and operations <= 8) else 2 if operations <= 120 else 1), 64)
    expected = sizes.estimate_of(trips)
    if not isinstance(trips, int):
        expected = max(expected, natural)
    while count > 2 and (
        count >= 2 * expected or (count > natural and -expected % count >= max(expected // 4, natural))
    ):
        count //= 2
    while count > expected > 1 and not target.has_masks:
        count //= 2
    return count


def distinct(stages: Iterable[Stage]) -> list[Expr]:
    return list(dict.fromkeys(x for stage in stages for x in stage.expressions))


def _strided_accesses(loop: Loop, offset: Offset) -> int:
    steps = (sizes.split(offset(x.root, x.index), loop.axis.symbol)[0] for stage in loop.stages for x in stage.accesses)
    return sum(step not in (0, 1) for step in steps)


def is_bulky(loop: Loop, offset: Offset) -> bool:
    """Whether a second, unmasked copy of a loop's body would cost more compile time than it saves."""
    body = distinct(loop.stages)
    is_long = len(body) > _LARGE_BODY or any(x.cost > 12 for x in body)
    return is_long or len(list(loop.loops())) > 1 or _strided_accesses(loop, offset) > 3


class Vectoriser:
    def __init__(self, b: Context, plan: Plan, offset: Offset, is_repeated: bool = False) -> None:
        """With `is_repeated`, the innermost stages run in a further loop, and wait for their own last results."""
        self.target, self.plan, self.offset, self.is_repeated = b.target, plan, offset, is_repeated
        self.staged = functools.cache(functools.partial(staging.stageable, b, plan))

    def choose(self, loop: Loop, is_thin: bool = False) -> tuple[float, dict[Loop, int]]:
        """The least cost of one run of a loop, and the lanes that give it. A thin one runs a few rows at a time."""
        trips = max(sizes.estimate_of(loop.axis.extent), 1)
        cost: float = _LOOP_OVERHEAD + sum(x.cost for x in distinct(x for x in loop.items if isinstance(x, Stage)))
        counts: dict[Loop, int] = {}
        for inner in (item for item in loop.items if isinstance(item, Loop)):
            inner_cost, inner_counts = self.choose(inner)
            cost, counts = cost + inner_cost, counts | inner_counts
        best = cost * trips, counts
        if not (is_thin and counts) and self._is_eligible(loop) and (count := self._count(loop)) > 1:
            together = self._vector_cost(loop, count)
            if together < best[0] or len(list(loop.loops())) == 1:
                best = together, {loop: count}
        return best

    def _is_eligible(self, loop: Loop) -> bool:
        if any(stage.selection for stage in loop.stages):
            (stage,) = loop.stages
            return self.target.has_masks and loop.items == [stage] and _is_plain_compress(stage, loop)
        if any(self._lanes_would_cross(buffer, loop) for buffer in self.plan.shrunk):
            return False
        if loop.is_ordered:
            return _gains_in_order(loop)
        depth = loop.stages[0].axes.index(loop.axis)
        inner = [sizes.product(axis.extent for axis in stage.axes[depth + 1 :]) for stage in loop.stages]
        is_absorbed = any(loop.axis.symbol in write.private_to for stage in loop.stages for write in stage.writes)
        has_only_scalars = all(isinstance(buffer.type, Scalar) for buffer in self.plan.shrunk)
        if has_only_scalars and (is_absorbed or self._only_reduces_inside(loop)):
            return True
        return all(isinstance(n, int) and n <= MOST_ACCUMULATORS for n in inner)

    def _only_reduces_inside(self, loop: Loop) -> bool:
        """Whether each lane has one total for the loops inside, and reads along memory. Then any extent will do."""
        inner = {each.axis.symbol for each in loop.loops() if each is not loop}
        has_totals = all(inner.isdisjoint(write.symbols) for stage in loop.stages for write in stage.writes)
        is_short = all(sizes.estimate_of(each.axis.extent) <= TINY for each in loop.loops() if each is not loop)
        return has_totals and is_short and not _strided_accesses(loop, self.offset)

    def _lanes_would_cross(self, buffer: Value, loop: Loop) -> bool:
        """An array that has a vector in each place needs all lanes to agree on the place."""
        dropped = dict(self.plan.shrunk[buffer])
        return loop in dropped and any(
            symbol is loop.axis.symbol or symbol in self.plan.stager.subscripts
            for _, access in self.plan.touching.get(buffer, ())
            for axis, at in enumerate(access.index)
            if axis not in dropped.values()
            for symbol in sizes.free_symbols(at)
        )

    def _count(self, loop: Loop) -> int:
        body = distinct(loop.stages)
        writes = [write for stage in loop.stages for write in stage.writes]
        widths = [
            elements.part_size(x.dtype)
            for x in body
            if x.kind not in (Kind.LITERAL, Kind.OPERAND) or (not x.children and x in [w.value for w in writes])
        ]
        reduces = self.is_repeated or any(
            write.combiner and (write.private_to or loop.axis.symbol not in write.symbols) for write in writes
        )
        operations = sum(x.cost * (2 if x.dtype.kind == "c" else 1) for x in body)
        operations = min(operations, 8) if self.is_repeated else operations
        if any(stage.selection for stage in loop.stages):  # The code for a compress of two registers crashes.
            widths += [write.value.dtype.itemsize for write in writes]
        if any(stage.selection for stage in loop.stages) or _strided_accesses(loop, self.offset) > 3:
            operations = LONG_BODY
        extent = loop.axis.extent
        widest = 4 * self.target.vector_bytes // max(widths, default=8)
        if self.is_repeated and self.target.has_masks and 1 < sizes.estimate_of(extent) <= min(widest, 64):
            return 1 << (sizes.estimate_of(extent) - 1).bit_length()
        if len(list(loop.loops())) > 1 and isinstance(extent, int) and extent <= 32 and self.target.has_masks:
            return 1 << (extent - 1).bit_length()  # One step, so that the inner loops' chains overlap.
        return lane_count(
            self.target, max(widths, default=8), operations, loop.axis.extent, any(x.is_call for x in body), reduces
        )

    def _vector_cost(self, loop: Loop, count: int) -> float:
        symbol, depth = loop.axis.symbol, loop.stages[0].axes.index(loop.axis)
        registers = max(count * 8 / self.target.vector_bytes, 1)
        per_step, once, seen = float(_LOOP_OVERHEAD), 0.0, set()
        moves = sum(x.length * (x.is_read + x.is_written) for x in self.staged(loop))
        per_step += staging.COST * moves * registers
        for stage in loop.stages:
            inner = stage.axes[depth + 1 :]

            def repeats(symbols: Iterable[Symbol], inner: Sequence[tuple[Symbol, Dim]] = inner) -> int:
                deepest = max((at for at, (own, _) in enumerate(inner) if own in symbols), default=-1)
                return math.prod(sizes.estimate_of(extent) for _, extent in inner[: deepest + 1])

            for x in stage.expressions:
                if x not in seen:
                    seen.add(x)
                    cost = (
                        self._access_cost(x.subject, x.index, loop, count, x.symbols) if x.kind is Kind.READ else x.cost
                    )
                    per_step += repeats(x.symbols) * cost * (registers if symbol in x.symbols else 1)
            for write in stage.writes:
                is_reduced = write.combiner and symbol not in write.symbols
                cost = (
                    1
                    if is_reduced
                    else self._access_cost(write.buffer, write.index, loop, count, write.symbols | {symbol})
                )
                per_step += repeats(write.symbols if not write.combiner else [s for s, _ in inner]) * cost * registers
                once += _HORIZONTAL * repeats(write.symbols) if is_reduced else 0
        return once + per_step * math.ceil(max(sizes.estimate_of(loop.axis.extent), 1) / count)

    def _access_cost(self, buffer: Value, index: Index, loop: Loop, count: int, symbols: Iterable[Symbol]) -> float:
        if loop.axis.symbol not in symbols or any(shared is loop for shared, _ in self.plan.shrunk.get(buffer, ())):
            return 1
        if any(rows.root is buffer and index in rows.indices for rows in self.staged(loop)):
            return 1
        step = sizes.split(self.offset(buffer, index), loop.axis.symbol)[0]
        return abs(step) if isinstance(step, int) and 0 < abs(step) <= WIDEST_SHUFFLE else _SCATTERED


def _gains_in_order(loop: Loop) -> bool:
    """Whether a loop of scans or scatters gains by vectors. A scatter does only if it has to compute its operands."""
    if len(list(loop.loops())) > 1 or sizes.estimate_of(loop.axis.extent) < _LONG_ORDERED_LOOP:
        return False
    scatters = sum(write.in_order for stage in loop.stages for write in stage.writes)
    return sum(x.cost for x in distinct(loop.stages) if x.kind is not Kind.READ) >= _WORK_FOR_A_SCATTER * scatters


def _is_plain_compress(stage: Stage, loop: Loop) -> bool:
    assert stage.selection
    (write, *others), rank = stage.writes, stage.selection.rank
    is_last = stage.selection.depth == len(stage.axes)
    return is_last and not others and write.index == (rank.size,)
