"""Moves a loop that keeps updating the same elements inside the loops over those elements.

`for k in ...: y += a[k] * x[k]` loads and stores all of `y` for every `k`. With a block of `k` innermost, a few
vectors of `y` stay in registers. Each element still gets the same operations in the same order.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sot.codegen.machine.llvm import Reg
from sot.codegen.nests.vectors import distinct
from sot.codegen.plans import expressions
from sot.codegen.plans.expressions import Expr, Kind, Write
from sot.codegen.plans.fusion import Item, Loop, Plan
from sot.codegen.plans.stages import Axis, Stage
from sot.graph import sizes
from sot.graph.ir import Effect
from sot.graph.sizes import Symbol
from sot.ops import inference

_MOST_STREAMS = 16  # That a prefetcher can follow.
_MOST_COST = 16  # In a longer body, loads and stores are cheap beside the wait for the last iteration's result.
_LEAST_HEIGHT = 4
_HEIGHT_TO_SETTLE = 256


class Sunk(NamedTuple):
    """The part of a loop that runs innermost, with any loops that were inside it."""

    symbol: Symbol
    first: Reg
    end: Reg
    height: int
    inner: tuple[Axis, ...] = ()
    masks: Sequence[Expr] = ()  # Once none of these holds, later iterations change nothing.

    @property
    def symbols(self) -> set[Symbol]:
        return {self.symbol, *(axis.symbol for axis in self.inner)}

    @property
    def repeats(self) -> int:
        return self.height * sizes.estimate_of(sizes.product(axis.extent for axis in self.inner))


def held_writes(plan: Plan, stages: Sequence[Stage], symbols: set[Symbol]) -> list[Write]:
    writes = (write for stage in stages for write in stage.writes if write.buffer not in plan.shrunk)
    return [write for write in writes if symbols.isdisjoint(write.symbols)]


def height(plan: Plan, items: Sequence[Item], symbols: set[Symbol]) -> int:
    """How many iterations of the loops over `symbols` to run inside `items`, or 0 if that is not worthwhile."""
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
    held = held_writes(plan, stages, symbols)
    if any(write.must_skip for write in held):
        return 0
    if settling_masks(plan, stages, symbols):
        return _HEIGHT_TO_SETTLE
    if not held or sum(x.cost for x in body) > _MOST_COST * len(writes):
        return 0
    streams = [x for x in body if x.kind is Kind.READ and loops[-1].axis.symbol in x.symbols and x.symbols & symbols]
    return max(_MOST_STREAMS // max(len(streams) + len(writes) - len(held), 1), _LEAST_HEIGHT)


def settling_masks(plan: Plan, stages: Sequence[Stage], symbols: set[Symbol]) -> list[Expr]:
    """The masks of a body that only updates under masks, and would do just the same again if none held."""
    local = [x.value for stage in stages for x in stage.writes if x.buffer in plan.shrunk]
    masks = []
    for write in (x for stage in stages for x in stage.writes if x.buffer not in plan.shrunk):
        if write.mask is None:
            return []
        masks.append(write.mask)
    # What follows the counter may be stored under a mask, but must not decide one, nor raise flags of its own.
    counting = [x for x in distinct(stages) if x.symbols & symbols]
    deciding = {*expressions.walk([*masks, *local])}
    is_quiet = all(x.mask in masks for x in counting if _may_raise_flags(x))
    return masks if is_quiet and deciding.isdisjoint(counting) else []


def _may_raise_flags(x: Expr) -> bool:
    if x.kind is Kind.CAST:
        return Effect.WARNS in inference.cast_effects(*x.loop)
    return x.kind is Kind.COMPUTE and x.subject is not np.where
