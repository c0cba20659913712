"""Gathers runs of nodes that native code can do, whole loops included, into kernel regions."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator

from sot.graph import sizes
from sot.graph.control import Loop, Return
from sot.graph.ir import Block, Effect, Node, Value, clone
from sot.graph.types import OBJECT, Array, is_bulky, shape_of
from sot.ops.accesses import is_view, root_of
from sot.ops.calls import Call, Reraise, displaces_an_array
from sot.ops.draws import Random
from sot.ops.elementwise import Fill, Iota
from sot.ops.families import Piecewise, Reduction, Support, Update, View
from sot.ops.scalars import Extent
from sot.ops.views import Load, Store
from sot.passes.identity import sharers_of_views
from sot.passes.outlining import outline
from sot.passes.symbols import Definers, record_definers

_LARGE_ARRAY = 1 << 13
_MOST_NODES = 1200  # In one kernel, outside loops.
_MOST_NESTS = 400  # In one graph, outside loops. Each takes 5 to 40 ms to compile, and runs just once in a call.
_MOST_INPUTS_JOINED = 32
# Gains are counted in Python operations saved.
_GAIN_WORTH_A_KERNEL = 6
_GAIN_OF_A_NUMPY_CALL = 12  # Outside regions less, as the kernel must then unpack arrays and make new ones.
_GAIN_OF_AN_ELEMENT = 2  # A load or a store.
_GAIN_OF_A_DRAW = 4  # Of one random number.
_COST_OF_A_LOOKUP = 2  # In a Python container: the key is boxed and the item unboxed.
_LOOP_WEIGHT, _BRANCH_WEIGHT = 20, 0.5  # How often a region is taken to run.


def outline_kernels(graph: Block, support: Callable[[Node], Support]) -> None:
    sharers = sharers_of_views(graph)  # A kernel would make a new object each time.
    partitioner = _Partitioner(
        lambda node: Support.NONE if node in sharers else support(node),
        is_too_long=_nests_in(graph.nodes) > _MOST_NESTS,
    )
    for block in list(graph.blocks()):
        partitioner.draw_early(block)
    partitioner.block(graph, {})
    _remove_unused_views(graph)


def _nests_in(nodes: Iterable[Node]) -> int:
    """Outside loops, the nodes that are likely to need a loop nest of their own."""
    return sum(
        sum(_nests_in(region.nodes) for region in node.regions) + isinstance(node.op, Reduction | Update | Piecewise)
        for node in nodes
        if not isinstance(node.op, Loop)
    )


def _joins_many_inputs(node: Node) -> bool:
    """Each part would be a loop nest that only copies."""
    inputs = (x for x in node.operands if isinstance(x.type, Array) and root_of(x).node is None)
    return isinstance(node.op, Piecewise) and sum(1 for _ in inputs) > _MOST_INPUTS_JOINED


def _has_arrays(values: Iterable[Value]) -> bool:
    return any(isinstance(value.type, Array) for value in values)


class _Partitioner:
    def __init__(self, support: Callable[[Node], Support], is_too_long: bool) -> None:
        self.support, self._is_too_long = support, is_too_long

    def draw_early(self, block: Block) -> None:
        """Nothing fuses across a random draw, even inside a kernel."""
        if any(isinstance(node.op, Random) for node in block.nodes):
            block.nodes[:-1] = _calls_first(
                block.nodes[:-1], lambda x: not isinstance(x.op, Random) and self._is_native(x)
            )

    def block(self, block: Block, outer: Definers) -> None:
        definers = dict(outer)
        record_definers(definers, block.params)
        body = _calls_first(block.nodes[:-1], self._is_native)
        last_use = {value: at for at, node in enumerate([*body, block.terminator]) for value in node.inputs()}
        nodes: list[Node] = []
        end = 0
        for run, is_kernel in self._runs(body):
            end += len(run)
            if is_kernel:
                needed = [result for node in run for result in node.results if last_use.get(result, -1) >= end]
                run = outline(run, needed, definers)
            for node in run:
                for region in () if is_kernel else node.regions:
                    self.block(region, definers)
                record_definers(definers, node.results)
            nodes += run
        block.nodes = [*nodes, block.terminator]

    def _runs(self, nodes: list[Node]) -> Iterator[tuple[list[Node], bool]]:
        """All the nodes in order, in runs, each with whether it is to be a kernel."""
        for is_native, group in itertools.groupby(nodes, self._is_native):
            for run in _pieces(list(group)):
                yield run, is_native and self._gain(run) >= _GAIN_WORTH_A_KERNEL

    def _is_native(self, node: Node) -> bool:
        if (self._is_too_long and not isinstance(node.op, Loop)) or _joins_many_inputs(node):
            return False
        if not node.regions:
            # A change to a Python object can wait for the arrays around it, and so need not split them.
            is_deferrable = not node.results and node.effects == Effect.PYTHON
            return self.support(node) >= (Support.CALLBACK if is_deferrable else Support.NATIVE)
        levels = [self.support(inner) for inner in node.walk(handlers=False)]
        return Support.NONE not in levels and self._gain([node]) >= 0

    def _gain(self, nodes: Iterable[Node], is_nested: bool = False) -> float:
        return sum(self._gain_of(node, is_nested) for node in nodes)

    def _gain_of(self, node: Node, is_nested: bool) -> float:
        """Roughly what a kernel saves. A call back into Python costs more than it would there."""
        values = [*node.operands, *node.results]
        if node.regions:
            weight = _LOOP_WEIGHT if isinstance(node.op, Loop) else _BRANCH_WEIGHT
            return weight * (1 + sum(self._gain(region.nodes[:-1], True) for region in node.regions))
        if self.support(node) is Support.CALLBACK:
            return -_COST_OF_A_LOOKUP if node.results and Effect.PYTHON in node.effects else -1
        if self.support(node) is Support.LOOKUP:
            return 0
        if isinstance(node.op, Random) and not _has_arrays(values):
            return _GAIN_OF_A_DRAW
        if isinstance(node.op, Load | Store) or not _has_arrays(values):
            return _GAIN_OF_AN_ELEMENT if _has_arrays(values) else 1
        if is_view(node) or isinstance(node.op, Extent | Fill | Iota):
            return 0.5
        if is_nested:
            return _GAIN_OF_A_NUMPY_CALL
        largest = max(sizes.estimate_of(sizes.product(shape_of(value.type))) for value in values)
        return _GAIN_WORTH_A_KERNEL if largest >= _LARGE_ARRAY else _GAIN_WORTH_A_KERNEL / 2


def _pieces(nodes: list[Node]) -> Iterator[list[Node]]:
    """Cuts a run that is too long. Also cuts after `state[key] = new`, as a kernel keeps the old array alive."""
    last_use = {value: at for at, node in enumerate(nodes) for value in node.inputs()}
    start, fused_until, has_displaced = 0, 0, False
    for at, node in enumerate(nodes):
        has_displaced |= displaces_an_array(node)
        fused_until = max([fused_until, *(last_use.get(x, at) for x in node.results if is_bulky(x.type))])
        if at + 1 in (len(nodes), start + _MOST_NODES) or (has_displaced and fused_until <= at):
            yield nodes[start : at + 1]
            start, has_displaced = at + 1, False


def _calls_first(nodes: list[Node], is_native: Callable[[Node], bool]) -> list[Node]:
    """Delay pure native nodes past a call that does not need them, so that they fuse with what follows it."""
    ordered: list[Node] = []
    waiting: list[Node] = []
    for node in nodes:
        if not node.regions and is_native(node) and not node.effects & (Effect.WRITES | Effect.PYTHON | Effect.RAISES):
            waiting.append(node)
            continue
        first = waiting if is_native(node) or _is_barrier(node) else _needed_first(waiting, node)
        ordered += [*first, node]
        waiting = [earlier for earlier in waiting if earlier not in first]
        if node.effects & Effect.RAISES and any(earlier.effects & Effect.WARNS for earlier in waiting):
            node.on_error = _catching_up(waiting)
    return ordered + waiting


def _catching_up(delayed: list[Node]) -> Block:
    """A handler that gives the warnings which were due before an error, and lets the error go on."""
    copies: dict[Value, Value] = {}
    nodes = [clone(node, copies) for node in delayed]
    return Block([Value(OBJECT, name="error")], [*nodes, Node(Reraise()), Node(Return())])


def _is_barrier(node: Node) -> bool:
    """Whether a node may change what an earlier one would read."""
    is_fresh = isinstance(node.op, Random) or (isinstance(node.op, Call) and node.op.fresh)
    may_do_anything = Effect.PYTHON in node.effects and not is_fresh
    return bool(node.blocks) or Effect.WRITES in node.effects or may_do_anything


def _needed_first(waiting: list[Node], call: Node) -> list[Node]:
    wanted = set(call.operands)
    first: list[Node] = []
    for node in reversed(waiting):
        if not wanted.isdisjoint(node.results) or not _has_arrays(node.results):
            first.insert(0, node)
            wanted.update(node.operands)
    # Whatever has to be computed now may as well bring along the rest, rather than be stored for it.
    return waiting if any(_has_arrays(node.results) and not is_view(node) for node in first) else first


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
