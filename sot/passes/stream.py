"""Orders a graph by its outputs, so that each input is fetched late and each output is handed over early.

It runs before the pipeline, which fuses the nodes between two callbacks and moves nothing across one. The runtime
frees a value after its last use, so the order alone bounds the memory.
"""

from __future__ import annotations

import collections
import heapq
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from sot.graph.alias import Aliases
from sot.graph.builder import Builder
from sot.graph.control import Return
from sot.graph.ir import Block, Constant, Effect, Node, Value, replace_uses
from sot.graph.types import Array, Object
from sot.ops.calls import Call, Pack
from sot.ops.elementwise import Fill, FillLike
from sot.ops.streaming import Input, Output

_CALLBACK = Effect.PYTHON | Effect.RAISES
_CALLERS_MEMORY = Value(Object())  # The origin of every ordinary argument, as these may overlap.


def get_item(store: Any, key: Hashable, private: bool) -> np.ndarray:
    return store.get_item(key, private)


def set_item(store: Any, key: Hashable, array: Any) -> None:
    store.set_item(key, array)


def stream(graph: Block, store: Value) -> None:
    """Replace each Input and Output with a call to `store`, and drop what no output needs.

    `store.get_item(key, private)` gives a C-contiguous array, which the graph writes to only if it is `private`.
    """
    _forget_lent_shapes(graph)
    graph.nodes = [*_Schedule(_Dependences(graph), store).nodes(), graph.terminator]


def _forget_lent_shapes(graph: Block) -> None:
    """`np.zeros_like(w)` needs no data."""
    for node in graph.walk():
        if isinstance(node.op, FillLike) and all(isinstance(extent, int) for extent in node.result.array.shape):
            array = node.result.array
            if array.is_c_contiguous or array.is_f_contiguous:
                node.op = Fill(array.dtype, "C" if array.is_c_contiguous else "F")
                node.operands[1:] = map(Constant, array.shape)


class _Dependences:
    """What must come before each node, whatever the order."""

    def __init__(self, graph: Block) -> None:
        self._aliases, self._arguments = Aliases(graph), set(graph.params)
        self._uses = collections.Counter(operand for node in graph.walk() for operand in node.operands)
        self.index = {node: at for at, node in enumerate(graph.nodes)}
        self.inputs = [node for node in graph.nodes if isinstance(node.op, Input)]
        self.outputs = [node for node in graph.nodes if isinstance(node.op, Output)]
        self.effects: list[Node] = []  # They run although no output needs them.
        self.needs: dict[Node, list[Node]] = {}
        self.overwrites: dict[Node, list[Node]] = {}  # The earlier readers of the memory that a node writes.
        self.written: dict[Node, set[Value]] = {}
        self.sources = {node: 1 << at for at, node in enumerate(self.inputs)}  # The inputs behind a node, as bits.
        self._link(node for node in graph.nodes[:-1] if not isinstance(node.op, Input))
        self.live = self.ancestors([*self.outputs, *self.effects], set())

    def _link(self, nodes: Iterable[Node]) -> None:
        writer: dict[Value, Node] = {}
        readers: dict[Value, list[Node]] = collections.defaultdict(list)
        latest_change: list[Node] = []
        for node in nodes:
            read = self.origins(node.inputs()) if node.all_effects() & Effect.READS else set()
            written = self.written[node] = self.origins(self._aliases.written_in([node]))
            needs = self.needs[node] = [value.node for value in node.inputs() if value.node]
            needs += [writer[origin] for origin in read | written if origin in writer]
            self.overwrites[node] = [reader for origin in written for reader in readers.pop(origin, ())]
            writer.update(dict.fromkeys(written, node))
            for origin in read - written:
                readers[origin].append(node)
            if any(isinstance(inner.op, Return) for inner in node.walk(handlers=False)):
                self.effects.append(node)  # A check, which may raise as soon as it has its data.
            elif _CALLERS_MEMORY in written or any(map(self._touches_objects, node.walk(handlers=False))):
                self.effects.append(node)
                needs += latest_change
                latest_change = [node]
            self.sources[node] = 0
            for needed in needs:
                self.sources[node] |= self.sources[needed]

    def _touches_objects(self, node: Node) -> bool:
        """A NumPy call that reads only lists which were made for it does not count."""
        objects = [x for x in node.operands if isinstance(x.type, Object) and not isinstance(x, Constant)]
        is_local = objects and all(isinstance(x.op, Pack) and self._uses[x] == 1 for x in objects)
        return Effect.PYTHON in node.op.effects and not (is_local and Effect.READS in node.op.effects)

    def origins(self, values: Iterable[Value]) -> set[Value]:
        return {_CALLERS_MEMORY if x in self._arguments else x for x in self._aliases.all_origins(values)}

    def ancestors(self, nodes: Iterable[Node], done: set[Node]) -> set[Node]:
        """`nodes` and all that they need, short of what is `done`."""
        found: set[Node] = set()
        pending = list(nodes)
        while pending:
            if (node := pending.pop()) not in found and node not in done:
                found.add(node)
                pending += self.needs.get(node, ())
        return found

    def in_program_order(self, nodes: Iterable[Node]) -> list[Node]:
        return sorted(nodes, key=self.index.__getitem__)


class _Agenda:
    """Gives goals in their order, once every input behind them has been fetched."""

    def __init__(self, goals: list[Node], sources: dict[Node, int]) -> None:
        self._goals, self._sources = goals, sources
        self._ready: list[int] = []
        self._waiting: dict[int, list[int]] = collections.defaultdict(list)  # By one input that they lack.
        self._file(range(len(goals)), fetched=0)

    def _file(self, positions: Iterable[int], fetched: int) -> None:
        for at in positions:
            if lacking := self._sources[self._goals[at]] & ~fetched:
                self._waiting[lacking.bit_length()].append(at)
            else:
                heapq.heappush(self._ready, at)

    def note_fetch(self, bit: int, fetched: int) -> None:
        self._file(self._waiting.pop(bit.bit_length(), ()), fetched)

    def pop(self) -> Node | None:
        return self._goals[heapq.heappop(self._ready)] if self._ready else None


class _Schedule:
    def __init__(self, dependences: _Dependences, store: Value) -> None:
        self.graph, self.store = dependences, store
        self.builder = Builder(Block())
        self.done: set[Node] = set()
        self.fetched = 0
        self.ready_outputs = _Agenda(dependences.outputs, dependences.sources)
        self.ready_effects = _Agenda(dependences.effects, dependences.sources)
        self.updated = set().union(*(dependences.written.get(node, ()) for node in dependences.live))

    def nodes(self) -> list[Node]:
        self._drain(self.ready_effects)
        for goal in (*self.graph.outputs, *self.graph.effects):
            self._pursue(goal)
        return self.builder.block.nodes

    def _drain(self, agenda: _Agenda) -> None:
        while goal := agenda.pop():
            self._pursue(goal)

    def _pursue(self, goal: Node) -> None:
        """Any step may finish other goals, and with them nodes that this one shares, so each checks `done` again."""
        for node in self.graph.in_program_order(self.graph.ancestors([goal], self.done)):
            if isinstance(node.op, Input):
                continue
            for value in node.inputs():
                if value.node and isinstance(value.op, Input):
                    self._fetch(value.node)
            for reader in self.graph.in_program_order(self.graph.live.intersection(self.graph.overwrites[node])):
                self._let_read_before(node, reader)
            if node not in self.done:
                self._append(node)
        if isinstance(goal.op, Input):
            self._fetch(goal)

    def _fetch(self, node: Node) -> None:
        if node not in self.done:
            self._drain(self.ready_outputs)
        if node in self.done:
            return
        assert isinstance(node.op, Input)
        node.operands = [self.store, Constant(node.op.key), Constant(node.result in self.updated)]
        # The result aliases the store, so no later pass takes its memory for a temporary.
        node.op, node.effects = Call(get_item, (), _CALLBACK, node.result.type), _CALLBACK
        self._append(node)
        self.fetched |= self.graph.sources[node]
        for agenda in (self.ready_outputs, self.ready_effects):
            agenda.note_fetch(self.graph.sources[node], self.fetched)
        self._drain(self.ready_effects)

    def _append(self, node: Node) -> None:
        if isinstance(node.op, Output):
            node.operands = [self.store, Constant(node.op.key), *node.operands]
            node.effects = _CALLBACK | Effect.READS
            node.op = Call(set_item, (), node.effects, None)
        self.builder.block.nodes.append(node)
        self.done.add(node)

    def _lacks_inputs(self, node: Node) -> bool:
        return bool(self.graph.sources[node] & ~self.fetched)

    def _let_read_before(self, writer: Node, reader: Node) -> None:
        """An earlier statement reads what `writer` overwrites. If it must wait for an input, it reads a copy."""
        if reader in self.done:
            return
        written = self.graph.written[writer]
        stale = [value for value in reader.inputs() if not written.isdisjoint(self.graph.origins([value]))]
        makers = [value.node for value in stale if value.node]
        is_copyable = all(isinstance(value.type, Array) for value in stale) and not any(map(self._lacks_inputs, makers))
        if not (self._lacks_inputs(reader) and is_copyable and written.isdisjoint(self.graph.origins(reader.results))):
            return self._pursue(reader)
        for maker in makers:
            self._pursue(maker)
        replace_uses([reader], {value: self._snapshot(value) for value in stale})
        return None

    def _snapshot(self, value: Value) -> Value:
        array = Array.dense(value.array.dtype, value.array.shape, value.array.order)
        copy = self.builder.emit(Call(np.copy, (), Effect.READS, array, fresh=True), value)
        assert copy.node
        self.done.add(copy.node)
        return copy
