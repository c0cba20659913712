"""Estimates that decide whether a user's loop is worth vector lanes or threads."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from sot.codegen.control import independence
from sot.codegen.machine.target import Target
from sot.codegen.nests import vectors
from sot.graph import control, sizes
from sot.graph.alias import Aliases
from sot.graph.control import For, If, Loop, Yield
from sot.graph.ir import Node
from sot.graph.sizes import Dim, Symbol
from sot.graph.types import Array, shape_of
from sot.ops import accesses
from sot.ops.families import View
from sot.ops.scalars import Apply
from sot.ops.views import Load, Store

_WHILE_TRIPS = 30
_SHORTEST_VECTOR_LOOP = 4
_NEIGHBOURING_STEPS = (-1, 1, 2, 3, 4)
_MOST_SCATTERED = 0.5
_SHORT_BODY = 16


def trips(loop: Node) -> Dim:
    return loop.operands[0].size if isinstance(loop.op, For) else _WHILE_TRIPS


def weighted(nodes: Iterable[Node], weight: int = 1) -> Iterator[tuple[Node, int]]:
    """Every node, with about how often it runs."""
    for node in nodes:
        yield node, weight
        inner = weight * max(sizes.estimate_of(trips(node)), 1) if isinstance(node.op, Loop) else weight
        for region in node.regions:
            yield from weighted(region.nodes, inner)


def work(nodes: Iterable[Node]) -> int:
    """In simple operations."""

    def own(node: Node) -> int:
        if isinstance(node.op, Load | Store | Yield | If | View | Loop):
            return not isinstance(node.op, View | Loop)
        shapes = (shape_of(value.type) for value in (*node.operands, *node.results))
        return 1 + max((sizes.estimate_of(sizes.product(shape)) for shape in shapes), default=1) // 8

    return sum(own(node) * weight for node, weight in weighted(nodes))


def lane_count(loop: Node, target: Target, aliases: Aliases, may_be_outer: bool) -> int:
    """How many iterations to run side by side; 1 if an inner loop does that better, or if it would not pay."""
    nodes = list(loop.regions[0].walk(handlers=False))
    inner, count = [node for node in nodes if isinstance(node.op, Loop)], trips(loop)
    is_short = isinstance(count, int) and count < _SHORTEST_VECTOR_LOOP
    if is_short or not all(map(_is_scalar, nodes)) or (inner and not may_be_outer):
        return 1
    scattered = _scattered_share(loop)

    def is_better(other: Node) -> bool:
        is_long = sizes.estimate_of(trips(other)) >= 2 * _SHORTEST_VECTOR_LOOP
        return is_long and independence.obstacle(other, aliases) is None and _scattered_share(other) <= scattered

    if scattered > _MOST_SCATTERED or any(map(is_better, inner)):
        return 1
    itemsize = max([4, *(node.operands[0].array.dtype.itemsize for node in nodes if isinstance(node.op, Load | Store))])
    waits = bool(inner) and len(nodes) < _SHORT_BODY and not scattered  # On its own last result, unless it is wide.
    return vectors.lane_count(target, itemsize, 3 * len(nodes), count, calls=waits)


def _is_scalar(node: Node) -> bool:
    makes_array = any(isinstance(result.type, Array) for result in node.results)
    return isinstance(node.op, View | Store) or not (makes_array or node.op.written(node))


def _scattered_share(loop: Node) -> float:
    """The share of a loop's work that would be loads and stores of elements that are not neighbours."""
    symbol, varying = control.counter(loop), independence.varying_values(loop)
    scattered = total = 0
    for node, weight in weighted(loop.regions[0].nodes):
        if isinstance(node.op, Load | Store):
            place = [node.operands[0], *node.operands[1 + isinstance(node.op, Store) :]]
            scattered += weight * (not varying.isdisjoint(place) and _step(node, symbol) not in _NEIGHBOURING_STEPS)
            total += weight
        elif isinstance(node.op, Apply) and node.result.classes != (int,):
            total += weight
    return scattered / max(total, 1)


def _step(access: Node, symbol: Symbol) -> Dim | None:
    """How many elements an access moves when `symbol` grows by one, if that is known."""
    root, index = accesses.resolve(access.operands[0], access.detail)
    step: Dim = 0
    for at, stride in zip(index, root.array.strides, strict=True):
        if (factor := sizes.split(at, symbol)[0]) != 0:
            if stride is None:
                return None
            step += factor * stride
    return step
