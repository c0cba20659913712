"""Turns a run of nodes into a kernel, which sees nothing but its parameters.

Views are made again on whichever side needs them, so that a kernel knows which of its arrays overlap.
"""

from __future__ import annotations

from collections.abc import Iterable

from sot.graph.control import Kernel, Yield
from sot.graph.ir import Block, Constant, Node, Value, clone, free_values
from sot.graph.sizes import Symbol
from sot.graph.types import integer
from sot.ops.accesses import is_view
from sot.ops.families import View
from sot.ops.scalars import Extent
from sot.passes.symbols import Definers, record_definers, symbols_needed_by, symbols_of_value, symbols_shown_by


def outline(run: list[Node], needed: list[Value], definers: Definers) -> list[Node]:
    """The nodes that stand for a run, and define its `needed` values: reads of sizes, the kernel, and views."""
    body = [*_views_used_by(run), *run]
    outputs, views = _exports(run, needed, definers)
    inputs, reads = free_values(body), []
    for symbol in _in_order((_symbols_in(body, inputs) - symbols_shown_by(inputs)) & definers.keys()):
        value, axis = definers[symbol]
        if axis is not None:
            reads.append(Node(Extent(), [value, Constant(axis)], [integer(symbol.size)], position=run[0].position))
            value = reads[-1].result
        inputs.append(value)
    return [*reads, _kernel(body, inputs, outputs, run), *views]


def _kernel(body: list[Node], inputs: list[Value], outputs: list[Value], run: list[Node]) -> Node:
    """It takes over `outputs` as its own results, so their users need no change."""
    mapping = {value: Value(value.type, name=value.name) for value in inputs}
    region = Block(list(mapping.values()), [clone(node, mapping) for node in body])
    region.nodes.append(Node(Yield(), [mapping[value] for value in outputs]))
    kernel = Node(Kernel(), inputs, (), [region], next((node.position for node in run if node.position), None))
    kernel.results = outputs
    for result in outputs:
        result.node = kernel
    for node in run:
        kernel.effects |= node.all_effects()
    return kernel


def _views_used_by(run: list[Node]) -> list[Node]:
    """The views from outside that a run uses, each after those that it is made from."""
    views: list[Node] = []

    def bring(nodes: list[Node]) -> None:
        for value in free_values(nodes):
            if value.node and isinstance(value.node.op, View) and value.node not in views:
                bring([value.node])
                views.append(value.node)

    bring(run)
    return views


def _exports(run: list[Node], needed: list[Value], definers: Definers) -> tuple[list[Value], list[Node]]:
    """What the kernel must yield, and the views of the run that are made again after it."""
    outputs: dict[Value, None] = {}
    views: list[Node] = []
    inside = set(run)

    def export(value: Value) -> None:
        node = value.node
        if node is None or node not in inside or node in views:
            return
        if is_view(node):
            for operand in node.operands:
                export(operand)
            views.append(node)
        else:
            outputs[value] = None

    for value in needed:
        export(value)
    # A size that comes to exist in the kernel must come out too, if anything that comes out mentions it.
    own: Definers = {}
    record_definers(own, (result for node in run for result in node.results))
    mentioned = set().union(*map(symbols_of_value, (*needed, *outputs)), *map(symbols_needed_by, views))
    for symbol in _in_order((mentioned - symbols_shown_by(outputs) - definers.keys()) & own.keys()):
        export(own[symbol][0])
    return list(outputs), views


def _symbols_in(nodes: list[Node], inputs: list[Value]) -> set[Symbol]:
    inner = [node for outer in nodes for node in outer.walk(handlers=False)]
    values = [*inputs, *(result for node in inner for result in node.results)]
    return set().union(*map(symbols_of_value, values), *map(symbols_needed_by, inner))


def _in_order(symbols: Iterable[Symbol]) -> list[Symbol]:
    """Oldest first, so that the same graph always gives the same kernel."""
    return sorted(symbols, key=lambda symbol: symbol.serial)
