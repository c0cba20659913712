"""Where a detour through CPython ends: the first places after a loop at which compiled code can take over again."""

from __future__ import annotations

from typing import NamedTuple

from sot.frontend import emitter
from sot.frontend import instructions as ins
from sot.frontend.flow import Flow


class Detour(NamedTuple):
    route: frozenset[int]  # The instructions that CPython runs, unless an exception leads it elsewhere.
    stops: dict[int, int]  # By instruction: the depth of the stack there.


def around(flow: Flow, header: int) -> Detour:
    depths = emitter.stopping_places(flow.code) if _keeps_its_cells(flow) else {}
    route, stops, pending = set(), {}, [header]
    while pending:
        pc = pending.pop()
        if pc in route or pc in stops:
            continue
        depth = depths.get(flow.instructions[pc].offset)
        # Any other stack may hold a NULL, which code cannot hand to a function.
        if pc not in flow.loops[header] and depth == _iterators_at(flow, pc):
            stops[pc] = depth
        else:
            route.add(pc)
            pending += flow.following(pc)
    return Detour(frozenset(route), stops)


def _iterators_at(flow: Flow, pc: int) -> int:
    return sum(pc in body and isinstance(flow.instructions[header], ins.Advance) for header, body in flow.loops.items())


def _keeps_its_cells(flow: Flow) -> bool:
    """A frame shows only what is in its cells, so they must be those that it started with. A comprehension has more."""
    swapped = {flow.names[inst.slot] for inst in flow.instructions if isinstance(inst, ins.TakeLocal)}
    return swapped.isdisjoint(flow.code.co_cellvars + flow.code.co_freevars)
