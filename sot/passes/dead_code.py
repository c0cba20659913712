"""Removes nodes, slots and parameters that nothing needs. What may raise or warn is needed."""

from __future__ import annotations

from sot.graph import control
from sot.graph.control import Loop, While
from sot.graph.ir import Block, Effect, Node, Value
from sot.graph.sizes import Symbol
from sot.graph.types import defined_symbols
from sot.passes.symbols import symbols_needed_by, symbols_of_value

_OBSERVABLE = Effect.WRITES | Effect.RAISES | Effect.WARNS | Effect.PYTHON


def remove_dead_code(graph: Block) -> None:
    marker = _Marker(graph)
    for block in graph.blocks():
        block.nodes = [node for node in block.nodes if node in marker.nodes or node is block.terminator]
        for node in block.nodes:
            if node.regions:
                control.drop_slots(node, {at for at, result in enumerate(node.results) if result not in marker.values})
    graph.params = [param for param in graph.params if param in marker.values]


class _Marker:
    """Finds the `nodes` and `values` that effects depend on. A size that they mention needs the value that has it."""

    def __init__(self, graph: Block) -> None:
        self.nodes: set[Node] = set()
        self.values: set[Value] = set()
        self._symbols: set[Symbol] = set()
        self._parents: dict[Node, Node] = {}
        self._feeds: dict[Value, list[Value]] = {}
        self._definers: dict[Symbol, list[Value]] = {}
        self._pending: list[Value] = []
        self._index(graph, None, set())
        for node in graph.walk():
            # A `while` loop may never end, which is not for a compiler to cure.
            if node.effects & _OBSERVABLE or isinstance(node.op, While) or node is graph.terminator:
                self._need(node)
        while self._pending:
            self._use(self._pending.pop())

    def _index(self, block: Block, parent: Node | None, bound: set[Symbol]) -> None:
        def define(values: list[Value]) -> None:
            for value in values:
                for symbol, _ in defined_symbols(value.type):
                    if symbol not in bound:
                        bound.add(symbol)
                        self._definers.setdefault(symbol, []).append(value)

        define(block.params)
        for node in block.nodes:
            if parent:
                self._parents[node] = parent
            for inner in node.blocks:
                self._index(inner, node, set(bound))
            if isinstance(node.op, Loop):
                for slot in control.slots(node):
                    self._feeds[slot.param] = self._feeds[slot.result] = list(slot)
            elif node.regions:
                for at, result in enumerate(node.results):
                    self._feeds[result] = control.choices(node, at)
            define(node.results)

    def _need(self, node: Node) -> None:
        if node in self.nodes:
            return
        self.nodes.add(node)
        if isinstance(node.op, Loop):
            self._pending += filter(None, [control.stop_flag(node), control.trip_count(node)])
        else:
            self._pending += node.operands
        self._mention(symbols_needed_by(node))
        if node in self._parents:
            self._need(self._parents[node])

    def _use(self, value: Value) -> None:
        if value not in self.values:
            self.values.add(value)
            self._pending += self._feeds.get(value, ())
            self._mention(symbols_of_value(value))
            if value.node:
                self._need(value.node)

    def _mention(self, symbols: set[Symbol]) -> None:
        for symbol in symbols - self._symbols:
            self._symbols.add(symbol)
            self._pending += self._definers.get(symbol, ())
