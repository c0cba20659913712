"""Which loops of a nest are expanded, and which values then differ from copy to copy."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

from sot.graph import control, sizes
from sot.graph.control import For, If, Loop
from sot.graph.ir import Block, Node, Value
from sot.graph.sizes import Symbol
from sot.graph.types import defined_symbols, dims_of
from sot.ops.scalars import Extent

Levels: TypeAlias = frozenset[int]  # Depths in the nest, from 0 for the outermost loop.


def holds_loop(node: Node) -> bool:
    return any(isinstance(inner.op, Loop) for region in node.regions for inner in region.walk())


def outermost_loops(blocks: Iterable[Block]) -> Iterator[tuple[Block, Node]]:
    """Each `for` that no other encloses, with the block that holds it."""
    for block in blocks:
        for node in list(block.nodes):
            if isinstance(node.op, For):
                yield block, node
            else:
                yield from outermost_loops(node.regions)


def values_in(node: Node) -> Iterator[Value]:
    """Every value that a node defines, at any depth, in the order in which they come to exist."""
    for region in node.regions:
        yield from region.params
        for inner in region.nodes:
            yield from values_in(inner)
    yield from node.results


def symbols_made_in(node: Node) -> dict[Symbol, tuple[Value, int | None]]:
    """The symbols that get their values inside a node, each with the value and the axis that it is read from."""
    outer = set().union(*(sizes.free_symbols(dim) for value in node.inputs() for dim in dims_of(value.type)))
    found: dict[Symbol, tuple[Value, int | None]] = {}
    for value in values_in(node):
        for symbol, axis in defined_symbols(value.type):
            if symbol not in outer:
                found.setdefault(symbol, (value, axis))
    return found


class Plan:
    def __init__(self, nest: Node, factors: Sequence[int]) -> None:
        self.nest, self.factors = nest, tuple(factors)
        self.expanded: dict[Node, int] = {}  # The level of each loop whose iterations are run side by side.
        self.symbols = symbols_made_in(nest)
        self._choose(nest, 0)
        self._levels = {loop.regions[0].params[0]: frozenset([level]) for loop, level in self.expanded.items()}
        while self._spread(nest):
            pass

    def _choose(self, loop: Node, level: int) -> None:
        if level < len(self.factors) and holds_loop(loop):
            if self.factors[level] > 1:
                self.expanded[loop] = level
            for _, inner in outermost_loops(loop.regions):
                self._choose(inner, level + 1)

    def levels(self, *values: Value) -> Levels:
        """The expanded loops on whose iteration any of `values` depends."""
        return frozenset().union(*(self._levels.get(value, ()) for value in values))

    def is_shared(self, node: Node) -> bool:
        """Whether all copies run inside one instance of this node. Any other node is copied whole."""
        is_common_branch = isinstance(node.op, If) and not self.levels(*node.operands)
        return is_common_branch or isinstance(node.op, Loop) or holds_loop(node)

    def deciding(self, node: Node) -> list[Value]:
        """The values that decide what a node does. Rows that differ may still have one length."""
        if not isinstance(node.op, Extent):
            return node.inputs()
        return [self.symbols[symbol][0] for symbol in sizes.free_symbols(node.result.size) & self.symbols.keys()]

    def _join(self, values: Iterable[Value], levels: Levels) -> bool:
        lacking = [value for value in values if not levels <= self.levels(value)]
        self._levels.update({value: self.levels(value) | levels for value in lacking})
        return bool(lacking)

    def _spread(self, node: Node) -> bool:
        """Pass dependence on from operands to results. Gives whether anything changed, as a loop may feed it back."""
        if not self.is_shared(node):
            return self._join(values_in(node), self.levels(*self.deciding(node)))
        changes = [self._spread(inner) for region in node.regions for inner in region.nodes]
        if isinstance(node.op, Loop):
            for slot in control.slots(node):
                changes.append(self._join([slot.param, slot.result], self.levels(slot.init, slot.next)))
        else:
            for arm in control.yielding_regions(node):
                for result, value in zip(node.results, arm.terminator.operands, strict=True):
                    changes.append(self._join([result], self.levels(value)))
        return any(changes)

    def copies(self, levels: Levels) -> list[tuple[int | None, ...]]:
        """One index for each combination of iterations, with the outermost level slowest."""
        choices = [range(factor) if level in levels else [None] for level, factor in enumerate(self.factors)]
        return list(itertools.product(*choices))
