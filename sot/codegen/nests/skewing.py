"""Finds nests that can follow each other down the rows of their arrays, a few rows apart.

A stencil cannot share a loop with what it reads, as it needs the next row too. It can run one row behind, though, and
then finds those rows in the cache. An array that only passes rows along needs just a few of them at a time.
"""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from sot.codegen.plans.fusion import Item, Loop, Plan, stages_of
from sot.codegen.plans.stages import FEWEST_ROWS, Stage, bytes_of, row_axis
from sot.codegen.values.context import Context
from sot.graph import sizes
from sot.graph.ir import Value
from sot.graph.sizes import Dim, Symbol
from sot.ops.accesses import Access, Elsewhere

_FARTHEST = 8  # In rows, between two accesses that depend on each other.
_MOST_STEPS = 32
_OUT_OF_FIRST_CACHE, _OUT_OF_CACHE = 64 << 10, 640 << 10  # In bytes, of all the arrays together.


class Reach(NamedTuple):
    """An access, and how many rows on from its step's own row it lies, if that is fixed."""

    access: Access
    offset: Dim | None


@dataclasses.dataclass(eq=False)
class Step:
    """An item that covers rows `start` to `stop`: by a loop over them, or else as the one row that it is about.

    It runs `lag` rows behind. Beside another thread's rows, it also leaves out the first `lead`.
    """

    item: Item
    start: Dim
    stop: Dim
    walks: bool
    reaches: list[Reach]
    lag: int = 0
    lead: int = 0


class Pipeline:
    """With `counter`, the steps are the body of a loop, each iteration of which runs further behind.

    The `rotating` arrays change places from one iteration to the next.
    """

    def __init__(self, b: Context, plan: Plan, counter: Symbol | None = None, rotating: Container[Value] = ()) -> None:
        self.steps: list[Step] = []
        self.lag_per_lap = self.lead_per_lap = 0
        self._counter, self._rotating, self._spans_laps = counter, rotating, False
        self._is_bound, self.plan = b.is_bound, plan
        self._elsewhere = Elsewhere(lambda symbol: symbol is counter or symbol in plan.stager.varying)

    @property
    def stages(self) -> list[Stage]:
        return [stage for step in self.steps for stage in stages_of(step.item)]

    @property
    def arrays(self) -> list[Value]:
        return list(dict.fromkeys(reach.access.root for step in self.steps for reach in step.reaches))

    @property
    def rows(self) -> int:
        """An estimate."""
        return max((sizes.estimate_of(step.stop) for step in self.steps if step.walks), default=0)

    @property
    def row_bytes(self) -> int:
        """Of all the arrays that it walks."""
        walked = {x.access.root for step in self.steps if step.walks for x in step.reaches if x.offset is not None}
        per_row = (bytes_of(x) // max(sizes.estimate_of(x.array.shape[row_axis(x) or 0]), 1) for x in walked)
        return max(sum(per_row), 1)

    def add(self, item: Item) -> bool:
        """Append an item, if its distance from every earlier one is short and fixed."""
        if len(self.steps) == _MOST_STEPS or any(_is_sequential(stage) for stage in stages_of(item)):
            return False
        for step in self._as_steps(item):
            distances = [(other, found) for other in self.steps for found in self._distances(other, step)]
            if all(distance is not None for _, distance in distances):
                step.lag = max([0, *(other.lag + (distance or 0) for other, distance in distances)])
                step.lead = max([0, *(other.lead - (distance or 0) for other, distance in distances)])
                self.steps.append(step)
                return True
        return False

    def close_lap(self) -> bool:
        """Find how far one iteration must run behind the one before."""
        self._spans_laps = True
        for earlier, later in itertools.product(self.steps, repeat=2):
            for distance in self._distances(earlier, later):
                if distance is None:
                    return False
                self.lag_per_lap = max(self.lag_per_lap, earlier.lag + distance - later.lag)
                self.lead_per_lap = max(self.lead_per_lap, earlier.lead - distance - later.lead)
        return True

    def is_independent_of(self, item: Item) -> bool:
        mine = [access for stage in self.stages for access in stage.accesses]
        pairs = itertools.product(mine, (access for stage in stages_of(item) for access in stage.accesses))
        return not any(itertools.starmap(self._conflict, pairs))

    def _as_steps(self, item: Item) -> Iterator[Step]:
        found = dict.fromkeys(x for stage in stages_of(item) for x in stage.accesses if x.root not in self.plan.shrunk)
        rows = {x: None if (axis := row_axis(x.root)) is None else x.index[axis] for x in found}

        def reaches(row: Dim) -> list[Reach]:
            offsets = {x: None if at is None else at - row for x, at in rows.items()}
            return [Reach(x, at if at is not None and self._is_bound(at) else None) for x, at in offsets.items()]

        if isinstance(item, Loop):
            step = Step(item, 0, item.axis.extent, True, reaches(item.axis.symbol.size))
            if any(reach.offset is not None for reach in step.reaches):
                yield step
                return
        shared = [x for x in found if x.root in self.arrays] or [x for x in found if x.writes]
        for row in dict.fromkeys(rows[x] for x in shared):
            if row is not None and self._is_bound(row):
                yield Step(item, row, row + 1, False, reaches(row))

    def _is_one_array(self, a: Value, b: Value) -> bool:
        return a is b or (self._spans_laps and a in self._rotating and b in self._rotating)

    def _is_lap_by_lap(self, a: Access, b: Access) -> bool:
        return bool(self._counter and self._elsewhere.meet_in_step(a.index, b.index, self._counter))

    def _conflict(self, a: Access, b: Access) -> bool:
        if not (a.writes or b.writes) or a.root in self.plan.shrunk or b.root in self.plan.shrunk:
            return False
        if self._is_one_array(a.root, b.root):
            is_own = self._spans_laps and a.root not in self._rotating and self._is_lap_by_lap(a, b)
            return not is_own and not self._elsewhere.never_meet(a.index, b.index)
        return self.plan.stager.may_alias(a.root, b.root)

    def _distances(self, earlier: Step, later: Step) -> Iterator[int | None]:
        """For each dependence, how many rows on from the later step's row the earlier one meets it."""
        for (a, mine), (b, theirs) in itertools.product(earlier.reaches, later.reaches):
            if self._conflict(a, b):
                distance = (
                    theirs - mine
                    if self._is_one_array(a.root, b.root) and mine is not None and theirs is not None
                    else None
                )
                yield distance if isinstance(distance, int) and abs(distance) <= _FARTHEST else None

    def passing(self) -> dict[Value, list[tuple[Step, int]]]:
        """The arrays that nothing else uses, and whose rows are only passed along; each with who touches which."""
        found: dict[Value, list[tuple[Step, int]]] = {}
        stages = set(self.stages)
        for root in self.arrays:
            uses = [(step, x.offset) for step in self.steps for x in step.reaches if x.access.root is root]
            near = [(step, at) for step, at in uses if isinstance(at, int) and abs(at) <= _FARTHEST]
            is_own = root in self.plan.stager.buffers and root not in self.plan.needed
            if is_own and near == uses and all(stage in stages for stage, _ in self.plan.touching[root]):
                found[root] = near
        return found

    @property
    def pays(self) -> bool:
        walkers = [{x.access.root for x in step.reaches if x.offset is not None} for step in self.steps if step.walks]
        walkers = [
            roots for roots, step in zip(walkers, (x for x in self.steps if x.walks), strict=True) if _is_bulk(step)
        ]
        shares = any(not a.isdisjoint(b) for a, b in itertools.combinations(walkers, 2))
        return shares and self.rows >= FEWEST_ROWS and self.rows * self.row_bytes >= _OUT_OF_CACHE


def _is_sequential(stage: Stage) -> bool:
    return bool(stage.ordered or stage.selection or stage.direction or stage.is_check)


def _is_bulk(step: Step) -> bool:
    """Whether a step touches whole rows, and not just their ends."""
    points = max(
        sizes.estimate_of(sizes.product(x.extent for x in stage.axes)) * len(stage.writes)
        for stage in stages_of(step.item)
    )
    return any(4 * points >= sizes.estimate_of(x.access.root.array.size) for x in step.reaches if x.offset is not None)


def of_laps(b: Context, plan: Plan, counter: Symbol, rotating: Container[Value]) -> Pipeline | None:
    """For the body of a user's loop, if overlapping its iterations pays."""
    pipeline = Pipeline(b, plan, counter, rotating)
    if not all(map(pipeline.add, plan.items)) or not pipeline.close_lap():
        return None
    if not pipeline.lag_per_lap + pipeline.lead_per_lap and len(pipeline.steps) == 1:
        return None  # No row needs another, which is a matter for tiling.
    is_large = pipeline.rows >= FEWEST_ROWS and pipeline.rows * pipeline.row_bytes >= _OUT_OF_FIRST_CACHE
    return pipeline if is_large else None


def grouped(b: Context, plan: Plan) -> Sequence[Item | Pipeline]:
    """The plan's items in a valid order, with those that gain from it in pipelines."""
    loops = [item for item in plan.items if isinstance(item, Loop)]
    if len(loops) < 2 or sum(map(bytes_of, plan.touching.keys() - plan.shrunk.keys())) < _OUT_OF_CACHE:
        return plan.items
    parts: list[Item | Pipeline] = []
    pipeline = Pipeline(b, plan)

    def finish() -> Pipeline:
        parts.extend([pipeline] if pipeline.pays else [step.item for step in pipeline.steps])
        return Pipeline(b, plan)

    for item in plan.items:
        if pipeline.add(item):
            continue
        if not pipeline.is_independent_of(item) or _writes_outside(plan, item):
            pipeline = finish()
            if pipeline.add(item):
                continue
        parts.append(item)
    finish()
    return parts


def _writes_outside(plan: Plan, item: Item) -> bool:
    return any(write.buffer not in plan.stager.buffers for stage in stages_of(item) for write in stage.writes)
