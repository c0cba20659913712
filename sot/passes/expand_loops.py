"""Unroll-and-jam: runs several iterations of a nest's outer loops in one shared inner loop.

Loads are then reused and accumulators are independent. Each value is computed by the same operations as before.
"""

from __future__ import annotations

from collections.abc import Sequence

from sot.graph.ir import Block, replace_uses
from sot.passes.jamming.choice import paying_plans
from sot.passes.jamming.legality import Arguments, Memory, obstacle
from sot.passes.jamming.plan import Plan, outermost_loops
from sot.passes.jamming.rewrite import jammed


def expand_loops(graph: Block, factors: Sequence[int] | None, arguments: Arguments | None) -> None:
    """Expand each nest by `factors`, outermost first, or if that is None, where it pays. Note why one cannot be."""
    if factors is None:
        plans = list(paying_plans(graph))
    else:
        plans = [(block, Plan(nest, factors)) for block, nest in outermost_loops([graph]) if factors]
    for block, plan in plans:
        if not plan.expanded:
            continue
        if reason := obstacle(plan, Memory(graph, arguments)):
            plan.nest.note = f"not expanded: {reason}"
            continue
        nodes, results = jammed(plan)
        at = block.nodes.index(plan.nest)
        block.nodes[at : at + 1] = nodes
        replace_uses(block.nodes[at:], results)
