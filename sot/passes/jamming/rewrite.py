"""Writes a nest out again, with several iterations of each expanded loop in one body.

Copies keep their originals' checks, with symbols replaced. Inferring them anew would lose what guards have proved.
"""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import Any, TypeAlias

from sot.graph import control, sizes
from sot.graph.builder import Builder
from sot.graph.control import For, Loop, Yield
from sot.graph.ir import Block, Constant, Node, Value
from sot.graph.sizes import Dim, Size, Symbol
from sot.graph.types import defined_symbols, integer
from sot.ops.scalars import Apply
from sot.passes.jamming.plan import Levels, Plan
from sot.passes.renaming import map_sizes

Copy: TypeAlias = tuple[int | None, ...]


def jammed(plan: Plan) -> tuple[list[Node], dict[Value, Value]]:
    """The nodes that replace a nest, and the values that replace its results."""
    writer = _Writer(plan)
    writer.node(plan.nest)
    return writer.builder.block.nodes, {result: writer.each([result])[0] for result in plan.nest.results}


class _Writer:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.builder = plan, Builder(Block())
        self.active: Levels = frozenset()  # A remainder loop runs its level one iteration at a time.
        self.twins: dict[tuple[Value, Copy], Value] = {}

    # Values

    def copies(self, *values: Value) -> list[Copy]:
        return self.plan.copies(self.plan.levels(*values) & self.active)

    def own(self, value: Value, copy: Copy) -> Copy:
        """The copy of `value` that a node's copy uses: the first, where any would do."""
        levels = self.plan.levels(value) & self.active
        return tuple((index or 0) if level in levels else None for level, index in enumerate(copy))

    def twin(self, value: Value, copy: Copy) -> Value:
        return self.twins.get((value, self.own(value, copy)), value)

    def each(self, values: Iterable[Value], like: Iterable[Value] | None = None) -> list[Value]:
        """The run of copies of each value in turn. `like` gives the slots that they fill, which may have more."""
        pairs = ((value, value) for value in values) if like is None else zip(values, like, strict=False)
        return [self.twin(value, copy) for value, slot in pairs for copy in self.copies(slot)]

    def define(self, value: Value, copy: Copy, node: Node | None) -> Value:
        fresh = {
            symbol: self.renewed(symbol, copy)
            for symbol, _ in defined_symbols(value.type)
            if symbol in self.plan.symbols and self.plan.symbols[symbol][0] is value
        }
        twin = Value(self.translated(value.type, copy, fresh), node, value.name)
        return self.record(value, copy, twin)

    def record(self, value: Value, copy: Copy, twin: Value) -> Value:
        twin.name, twin.copy = value.name, copy if any(index is not None for index in copy) else ()
        self.twins[value, copy] = twin
        return twin

    def define_each(self, values: Iterable[Value], node: Node | None) -> list[Value]:
        return [self.define(value, copy, node) for value in values for copy in self.copies(value)]

    # Sizes

    def renewed(self, symbol: Symbol, copy: Copy) -> Dim:
        twin = Symbol(estimate=symbol.estimate)
        twin.lower = list(self.translated(tuple(symbol.lower), copy, {}))
        twin.upper = list(self.translated(tuple(symbol.upper), copy, {}))
        return twin.size

    def translated(self, item: Any, copy: Copy, fresh: dict[Symbol, Dim]) -> Any:
        """A type, a check or a detail, with the symbols of one copy."""

        def translate(size: Size) -> Dim:
            symbols = sizes.free_symbols(size) & self.plan.symbols.keys()
            return sizes.substitute(size, {s: fresh[s] if s in fresh else self.size_of(s, copy) for s in symbols})

        return map_sizes(item, translate)

    def size_of(self, symbol: Symbol, copy: Copy) -> Dim:
        value, axis = self.plan.symbols[symbol]
        twin = self.twin(value, copy)
        return twin.size if axis is None else twin.array.shape[axis]

    # Nodes

    def node(self, node: Node) -> None:
        if node in self.plan.expanded:
            self.expand(node)
        elif self.plan.is_shared(node):
            self.share(node)
        else:
            for copy in self.copies(*self.plan.deciding(node)):
                self.builder.append(self.cloned(node, copy))

    def cloned(self, node: Node, copy: Copy) -> Node:
        twin = _like(node, [self.twin(operand, copy) for operand in node.operands])
        twin.checks, twin.detail = self.translated((node.checks, node.detail), copy, {})
        twin.regions = [Block((), [self.cloned(inner, copy) for inner in region.nodes]) for region in node.regions]
        twin.results = [self.define(result, copy, twin) for result in node.results]
        return twin

    def share(self, node: Node) -> None:
        """One loop or `if` for all copies. Each of its slots becomes a run of slots."""
        is_loop = isinstance(node.op, Loop)
        inits = control.init_args(node) if is_loop else []
        steering = node.operands[: len(node.operands) - len(inits)]
        twin = _like(node, [*self.each(steering), *self.each(inits, like=node.results)])
        for region in node.regions:
            with self.builder.inside(Block(self.define_each(region.params, None))) as block:
                for inner in region.nodes[:-1]:
                    self.node(inner)
                stop = self.each([control.stop_flag(node)]) if is_loop else []
                yielded = self.each(region.terminator.operands, like=node.results)
                self.builder.append(_like(region.terminator, [*yielded, *stop]))
            twin.regions.append(block)
        twin.results = self.define_each(node.results, twin)
        self.builder.append(twin)

    def expand(self, loop: Node) -> None:
        level = self.plan.expanded[loop]
        factor, (count,) = self.plan.factors[level], self.each(loop.operands)
        self.builder.position = loop.position
        count = count if sizes.nonnegative(count.size) else self.builder.emit(Apply(max), count, 0)
        groups = self.builder.emit(Apply(operator.floordiv), count, factor)
        done = self.builder.emit(Apply(operator.mul), groups, factor)
        left = self.builder.emit(Apply(operator.sub), count, done)
        self.run(loop, groups, None, f"expanded by {factor}")
        self.run(loop, left, done, "the remainder")

    def run(self, loop: Node, count: Value, start: Value | None, note: str) -> None:
        """A loop over whole groups of iterations; or, from `start`, over single ones."""
        if count.size == 0:
            return
        level, body, outer = self.plan.expanded[loop], loop.regions[0], self.active
        counter = Value(integer(Symbol(0, count.size - 1).size))
        self.active |= {level} if start is None else set()
        with self.builder.inside(Block([counter])) as block:
            self.builder.position = loop.position
            first = start or self.builder.emit(Apply(operator.mul), counter, self.plan.factors[level])
            for copy in self.copies(body.params[0]):
                offset = Constant(copy[level]) if start is None else counter
                index = self.builder.append(self.builder.infer(Apply(operator.add), [first, offset])).result
                self.record(body.params[0], copy, index)
            for inner in body.nodes[:-1]:
                self.node(inner)
            self.builder.append(Node(Yield(), body.terminator.operands))
        self.active = outer
        self.builder.append(Node(For(), [count], (), [block], loop.position)).note = note


def _like(node: Node, operands: list[Value]) -> Node:
    twin = Node(node.op, operands, position=node.position)
    twin.effects, twin.note = node.effects, node.note
    return twin
