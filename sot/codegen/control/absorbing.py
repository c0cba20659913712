"""Makes a user's independent loops part of the nest that their body is, at the depth that suits the strides.

In `for r, c in ...: out[:, :, r, c] = x[:, :, r : r + 3, c : c + 3].max(axis=(2, 3))`, each iteration visits every
image for a few elements. Absorbed, the loops over `r` and `c` go inside those over the images, and take the lanes.
"""

from __future__ import annotations

from sot.codegen.control.bodies import Body
from sot.codegen.plans.fusion import Item, Loop, stages_of
from sot.codegen.plans.stages import Axis
from sot.codegen.values.context import Context
from sot.graph import sizes
from sot.graph.sizes import Dim, Symbol
from sot.graph.types import Scalar

_SMALL_BODY = 128  # In points. No more than this fill vectors badly by themselves.


def absorb(b: Context, body: Body, trips: Dim) -> Loop | None:
    """The whole nest, if it gains anything. The body's plan is changed to match."""
    plan, stages = body.plan, body.plan.stager.stages
    own = [Axis(symbol, sizes.maximum(extent, 0)) for symbol, extent in (Axis(body.counter, trips), *body.inner)]
    if any(stage.ordered or stage.selection or stage.direction for stage in stages):
        return None
    outer: list[Loop] = []
    items = plan.items
    while (
        len(items) == 1
        and isinstance(loop := items[0], Loop)
        and _stride(b, body, loop.axis.symbol) > _stride(b, body, own[-1].symbol)
    ):
        if not all(loop in dict(plan.shrunk.get(buffer, ())) for buffer in plan.stager.buffers):
            break
        outer.append(loop)
        items = loop.items
    points = [sizes.product(axis.extent for axis in stage.axes) for stage in stages]
    is_small = all(isinstance(count, int) and count <= _SMALL_BODY for count in points)
    is_across = _stride(b, body, own[-1].symbol) == 1 and all(isinstance(x.type, Scalar) for x in plan.stager.buffers)
    if not (outer or is_small or (is_across and plan.stager.buffers)):
        return None
    depth, loops = len(outer), list[Loop]()
    inside: list[Item] = list(items)
    for axis in reversed(own):
        loops.insert(0, Loop(axis, inside, [stage for item in inside for stage in stages_of(item)]))
        inside = [loops[0]]
    items[:] = inside
    for stage in stages:
        stage.axes = (*stage.axes[:depth], *own, *stage.axes[depth:])
        plan.paths[stage][depth:depth] = loops
        for write in stage.writes:
            write.private_to = frozenset(body.counters if write.buffer in plan.stager.buffers else ())
    for buffer in plan.stager.buffers:
        plan.shrunk.setdefault(buffer, [])[depth:depth] = [(loop, None) for loop in loops]
    plan.stager.varying |= body.counters
    return (*outer, *loops)[0]


def _stride(b: Context, body: Body, symbol: Symbol) -> int:
    """An estimate of the longest step that a loop takes in any array from outside."""
    found = (x for stage in body.plan.stager.stages for x in stage.accesses if x.root in b.known)
    steps = (sizes.split(b.known[x.root].offset(x.index), symbol)[0] for x in found)
    return max((abs(sizes.estimate_of(step)) for step in steps), default=0)
