"""How much a segment does each time that it runs, in units of one operation on scalars in CPython."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Iterator

from sot.graph import control, sizes
from sot.graph.builder import Builder
from sot.graph.control import Loop
from sot.graph.ir import Block, Constant, Effect, Node, Position, Value
from sot.graph.types import Array, Scalar
from sot.ops.accesses import is_view
from sot.ops.calls import Call, Pack
from sot.ops.scalars import Apply
from sot.ops.views import Load, Store

_ARRAY_OPERATION, _ELEMENTS_PER_UNIT = 8, 64
_ELEMENT_OR_VIEW = 2
_UNKNOWN_LAPS = 20


@dataclasses.dataclass
class Work:
    """That of one node."""

    position: Position | None
    amount: float  # For each lap, if the laps are counted.
    laps: int | None = None

    def count(self, laps: int) -> None:
        self.laps = (self.laps or 0) + max(laps, 0)

    def total(self, runs: int) -> float:
        return self.amount * (runs if self.laps is None else self.laps)


def measure(block: Block, share: float = 1) -> Iterator[Work]:
    """The work of each node outside loops, in a block that has this `share` of the runs.

    A loop that can be left early is made to count its laps.
    """
    for node in list(block.nodes):
        if not isinstance(node.op, Loop):
            yield Work(node.position, share * _own_work(node))
            for region in node.regions:
                yield from measure(region, share / 2)
        elif control.stops_early(node) or _handlers_in(node):
            work = Work(node.position, _work_inside(node), laps=0)
            _count_laps(block, node, work)
            yield work
        else:
            yield Work(node.position, share * _work(node))


def _handlers_in(loop: Node) -> list[Block]:
    return [node.on_error for node in loop.regions[0].walk(handlers=False) if node.on_error]


def _count_laps(block: Block, loop: Node, work: Work) -> None:
    def report(laps: Value) -> Node:
        return Node(Call(work.count, (), Effect.PYTHON, None), [laps], position=loop.position)

    count = None if control.stops_early(loop) else control.trip_count(loop)
    so_far, in_all = (loop.regions[0].params[0], count) if count else _add_counter(loop)
    for handler in _handlers_in(loop):
        handler.nodes.insert(0, report(so_far))
    block.nodes.insert(block.nodes.index(loop) + 1, report(in_all))


def _add_counter(loop: Node) -> tuple[Value, Value]:
    """The iter arg and the result of a new slot, which counts the laps."""
    body, laps, total = loop.regions[0], Value(Scalar.of(int)), Value(Scalar.of(int), loop)
    step = Builder(body).infer(Apply(operator.add), [laps, Constant(1)])
    body.nodes.insert(-1, step)
    loop.operands.append(Constant(0))
    body.params.append(laps)
    body.terminator.operands.insert(-1, step.result)
    loop.results.append(total)
    return laps, total


def _work(node: Node) -> float:
    if not isinstance(node.op, Loop):
        return _own_work(node) + _work_inside(node) / 2
    count = control.trip_count(node)
    return _work_inside(node) * (max(sizes.estimate_of(count.size), 1) if count else _UNKNOWN_LAPS)


def _work_inside(node: Node) -> float:
    return sum(_work(inner) for region in node.regions for inner in region.nodes[:-1])


def _own_work(node: Node) -> float:
    arrays = [value.type for value in (*node.operands, *node.results) if isinstance(value.type, Array)]
    is_bookkeeping = isinstance(node.op, Call | Pack) and not node.effects & Effect.WARNS
    if node.regions or is_bookkeeping or isinstance(node.op, control.Yield | control.Return):
        return 0  # Compiled code is no quicker at these.
    if not arrays:
        return 1
    if isinstance(node.op, Load | Store) or is_view(node):
        return _ELEMENT_OR_VIEW
    return _ARRAY_OPERATION + max(sizes.estimate_of(array.size) for array in arrays) / _ELEMENTS_PER_UNIT
