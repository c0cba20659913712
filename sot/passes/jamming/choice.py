"""Where expansion pays unasked.

The code generator already runs the loop around an innermost loop in vector lanes. Expanding the loop around those two
lets each vector that is loaded, or gathered, serve several accumulators.
"""

from __future__ import annotations

from collections.abc import Iterator

from sot.graph import sizes
from sot.graph.control import For, counter
from sot.graph.ir import Block, Node
from sot.ops import accesses
from sot.ops.views import Load
from sot.passes.jamming.plan import Plan, holds_loop, outermost_loops

FACTOR = 4
_FEWEST_TRIPS = 8 * FACTOR  # Leaves enough groups to share among threads.
_LEAST_WORK = 2**16  # In innermost iterations. Below it, the longer compile is never earned back.
_MOST_NODES = 64
_MOST_INNERMOST_NODES = 20


def paying_plans(graph: Block) -> Iterator[tuple[Block, Plan]]:
    for block, loop in outermost_loops([graph]):
        middles = [middle for _, middle in outermost_loops(loop.regions)]
        pairs = [(middle, inner) for middle in middles for _, inner in outermost_loops(middle.regions)]
        if any(holds_loop(inner) for _, inner in pairs):
            yield from paying_plans(loop.regions[0])
        elif pairs and _trips(loop) >= _FEWEST_TRIPS and len(list(loop.walk())) <= _MOST_NODES:
            plan = Plan(loop, [FACTOR])
            if _pays(plan, *max(pairs, key=lambda pair: _trips(pair[0]) * _trips(pair[1]))):
                yield block, plan


def _trips(loop: Node) -> int:
    assert isinstance(loop.op, For)
    return sizes.estimate_of(loop.operands[0].size)


def _pays(plan: Plan, middle: Node, inner: Node) -> bool:
    nodes = list(inner.walk())
    if len(nodes) > _MOST_INNERMOST_NODES or _trips(plan.nest) * _trips(middle) * _trips(inner) < _LEAST_WORK:
        return False
    loads = [node for node in nodes if isinstance(node.op, Load)]
    is_reused = any(not plan.levels(load.result) for load in loads)
    return is_reused and not any(_reads_neighbours(load, plan.nest) for load in loads)


def _reads_neighbours(load: Node, loop: Node) -> bool:
    """If so, the loop itself is the one to run in lanes."""
    array, index = accesses.resolve(load.operands[0], load.detail)
    steps = (sizes.split(at, counter(loop))[0] for at in index)
    return any(step in (1, -1) and stride in (1, -1) for step, stride in zip(steps, array.array.strides, strict=True))
