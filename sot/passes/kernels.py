"""Gathers runs of nodes that native code can do, whole loops included, into kernel regions."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable

from sot.graph import sizes
from sot.graph.control import Kernel, Loop, Yield
from sot.graph.ir import Block, Constant, Effect, Node, Value, clone, free_values
from sot.graph.sizes import Symbol
from sot.graph.types import Array, defined_symbols, integer, shape_of
from sot.ops.elementwise import Fill, Iota
from sot.ops.families import Support, View
from sot.ops.scalars import Extent
from sot.ops.views import Load, Reinterpretation, Store
from sot.passes.symbols import symbols_needed_by, symbols_of_value

Definers = dict[Symbol, tuple[Value, int | None]]
_LARGE_ARRAY = 1 << 13
_SCALAR_NODES_WORTH_A_KERNEL = 6
_MOST_NODES = 1200  # In one kernel, outside loops.


def outline_kernels(graph: Block, support: Callable[[Node], Support]) -> None:
    _Outliner(support).block(graph, {})
    _remove_unused_views(graph)


def _is_view(node: Node) -> bool:
    return isinstance(node.op, View | Reinterpretation)


class _Outliner:
    def __init__(self, support: Callable[[Node], Support]) -> None:
        self.support = support

    def _is_native(self, node: Node) -> bool:
        if not node.regions:
            # A change to a Python object can wait for the arrays around it, and so need not split them.
            is_deferrable = not node.results and node.effects == Effect.PYTHON
            return self.support(node) >= (Support.CALLBACK if is_deferrable else Support.NATIVE)
        levels = [self.support(inner) for inner in node.walk(handlers=False)]
        return Support.NONE not in levels and self._gain([node]) >= 0

    def _gain(self, nodes: Iterable[Node], weight: float = 1) -> float:
        """Roughly what a kernel saves, in Python operations. A call back into Python costs more than it would there."""
        total = 0.0
        for node in nodes:
            if node.regions:
                inner = weight * (20 if isinstance(node.op, Loop) else 0.5)
                total += inner + sum(self._gain(region.nodes[:-1], inner) for region in node.regions)
            elif self.support(node) is Support.CALLBACK:
                total -= weight
            elif isinstance(node.op, Load | Store) or not any(
                isinstance(x.type, Array) for x in (*node.operands, *node.results)
            ):
                total += weight
            elif _is_view(node) or isinstance(node.op, Extent | Fill | Iota):
                total += weight / 2
            else:
                largest = max(
                    sizes.estimate_of(sizes.product(shape_of(x.type))) for x in (*node.operands, *node.results)
                )
                total += weight * (
                    _SCALAR_NODES_WORTH_A_KERNEL if largest >= _LARGE_ARRAY else _SCALAR_NODES_WORTH_A_KERNEL / 2
                )
        return total

    def block(self, block: Block, outer: Definers) -> None:
        definers = dict(outer)

        def define(values: Iterable[Value]) -> None:
            for value in values:
                for symbol, axis in defined_symbols(value.type):
                    definers.setdefault(symbol, (value, axis))

        define(block.params)
        body = _calls_first(block.nodes[:-1], self._is_native)
        last_use = {value: at for at, node in enumerate([*body, block.terminator]) for value in node.inputs()}
        nodes: list[Node] = []
        end = 0
        for is_native, group in itertools.groupby(body, self._is_native):
            found = list(group)
            for run in (found[at : at + _MOST_NODES] for at in range(0, len(found), _MOST_NODES)):
                end += len(run)
                if is_native and self._gain(run) >= _SCALAR_NODES_WORTH_A_KERNEL:
                    needed = [result for node in run for result in node.results if last_use.get(result, -1) >= end]
                    made = _outline(run, needed, definers)
                    nodes += made
                    define(result for node in made for result in node.results)
                    continue
                for node in run:
                    for region in node.regions:
                        self.block(region, definers)
                    nodes.append(node)
                    define(node.results)
        block.nodes = [*nodes, block.terminator]


def _calls_first(nodes: list[Node], is_native: Callable[[Node], bool]) -> list[Node]:
    """Delay pure native nodes past a call that does not need them, so that they fuse with what follows it."""
    ordered: list[Node] = []
    waiting: list[Node] = []
    for node in nodes:
        if not node.regions and is_native(node) and not node.effects & (Effect.WRITES | Effect.PYTHON | Effect.RAISES):
            waiting.append(node)
            continue
        is_barrier = (
            is_native(node)
            or node.blocks
            or node.effects & Effect.WRITES
            or (node.effects & Effect.PYTHON and not getattr(node.op, "fresh", False))
        )
        wanted = set(node.operands)
        first: list[Node] = []
        for earlier in reversed(waiting):
            if (
                is_barrier
                or not wanted.isdisjoint(earlier.results)
                or not any(isinstance(x.type, Array) for x in earlier.results)
            ):
                first.insert(0, earlier)
                wanted.update(earlier.operands)
        # Whatever has to be computed now may as well bring along the rest, rather than be stored for it.
        if any(isinstance(x.type, Array) and not _is_view(earlier) for earlier in first for x in earlier.results):
            first = waiting
        ordered += [*first, node]
        waiting = [earlier for earlier in waiting if earlier not in first]
    return ordered + waiting


def _outline(run: list[Node], needed: list[Value], definers: Definers) -> list[Node]:
    """The nodes that stand for a run: reads of sizes, the kernel, and the views that outlive it."""
    # Views are made again on whichever side needs them, so that a kernel knows which of its arrays overlap.
    before: list[Node] = []

    def bring_views(nodes: list[Node]) -> None:
        for value in free_values(nodes):
            if value.node and isinstance(value.node.op, View) and value.node not in before:
                bring_views([value.node])
                before.append(value.node)

    bring_views(run)
    after: list[Node] = []
    outputs: dict[Value, None] = {}

    def export(value: Value) -> None:
        if value.node in run and _is_view(value.node) and value.node not in after:  # type: ignore[arg-type]
            for operand in value.node.operands:  # type: ignore[union-attr]
                export(operand)
            after.append(value.node)  # type: ignore[arg-type]
        elif value.node in run and value.node not in after:
            outputs[value] = None

    body = [*before, *run]
    own: Definers = {}
    for node in run:
        for result in node.results:
            for symbol, axis in defined_symbols(result.type):
                if symbol not in definers:
                    own.setdefault(symbol, (result, axis))
    for value in needed:
        export(value)
    shown = {symbol for value in outputs for symbol, _ in defined_symbols(value.type)}
    for symbol in sorted(
        {s for value in (*needed, *outputs) for s in symbols_of_value(value)}
        | {s for node in after for s in symbols_needed_by(node)},
        key=lambda s: s.serial,
    ):
        if symbol in own and symbol not in shown:
            export(own[symbol][0])
    inputs, reads = free_values(body), []
    given = {symbol for value in inputs for symbol, _ in defined_symbols(value.type)}
    for symbol in sorted(_symbols_in(body, inputs) - given, key=lambda symbol: symbol.serial):
        if symbol in definers:
            value, axis = definers[symbol]
            if axis is not None:
                reads.append(Node(Extent(), [value, Constant(axis)], [integer(symbol.size)], position=run[0].position))
            inputs.append(value if axis is None else reads[-1].result)
    mapping = {value: Value(value.type, name=value.name) for value in inputs}
    region = Block(list(mapping.values()), [clone(node, mapping) for node in body])
    region.nodes.append(Node(Yield(), [mapping[value] for value in outputs]))
    kernel = Node(Kernel(), inputs, (), [region], next((node.position for node in run if node.position), None))
    kernel.results = list(outputs)
    for result in kernel.results:
        result.node = kernel
    for node in run:
        kernel.effects |= node.all_effects()
    return [*reads, kernel, *after]


def _symbols_in(nodes: list[Node], inputs: list[Value]) -> set[Symbol]:
    inner = [node for outer in nodes for node in outer.walk(handlers=False)]
    values = [*inputs, *(x for node in inner for x in node.results)]
    return set().union(*map(symbols_of_value, values), *map(symbols_needed_by, inner))


def _remove_unused_views(graph: Block) -> None:
    used: set[Value] = set()

    def sweep(block: Block) -> None:
        kept = []
        for node in reversed(block.nodes):
            if not (isinstance(node.op, View) and not node.effects and node.result not in used):
                used.update(node.operands)
                for inner in node.blocks:
                    sweep(inner)
                kept.append(node)
        block.nodes = kept[::-1]

    sweep(graph)
