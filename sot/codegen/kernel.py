"""A kernel region as an LLVM module with one entry, `PyObject *kernel(self, args, nargs)`."""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Callable
from typing import Any

from sot.codegen import publishing
from sot.codegen.control import regions
from sot.codegen.control.blocks import REPORTED, BlockWriter, Shared
from sot.codegen.machine import abi
from sot.codegen.machine.llvm import I1, I32, I64, PTR, Reg, Variable
from sot.codegen.machine.target import Target
from sot.codegen.routines import support
from sot.codegen.values import boxing, exits
from sot.codegen.values.context import Activation, Context
from sot.codegen.values.exits import Exits, Point
from sot.codegen.values.storage import Storage
from sot.graph.alias import Aliases
from sot.graph.control import Loop, Yield
from sot.graph.ir import Block, Constant, Effect, Node, Position, Value
from sot.graph.types import Array
from sot.ops.calls import Call, Pack
from sot.ops.scalars import Same

ENTRY = "kernel"
_NEEDS_NDARRAYS = Yield | Loop | Call | Pack | Same


@dataclasses.dataclass
class Module:
    text: str
    symbols: dict[str, int]  # What the linker must supply.
    objects: list[Any]  # What must outlive the code.
    points: list[Point]
    remarks: list[tuple[Position | None, str]]


@dataclasses.dataclass
class Hooks:
    """How a kernel gets back to Python: `take_over(status, address, args)` and `report(flags)`."""

    take_over: Callable[[int, int, tuple[Any, ...]], Any]
    report: Callable[[int], None]


def generate(
    graph: Block, hooks: Hooks, target: Target, expand: tuple[int, ...] | None, distinct_inputs: bool
) -> Module:
    b = Context(target)
    with b.function(ENTRY, PTR, [PTR, PTR, I64]) as (_, arguments, _count):
        points = _KernelWriter(b, graph, hooks, expand, distinct_inputs).write(arguments)
    return Module(b.text(), b.symbols, b.objects, points, b.remarks)


class _KernelWriter:
    def __init__(
        self, b: Context, graph: Block, hooks: Hooks, expand: tuple[int, ...] | None, distinct_inputs: bool
    ) -> None:
        self.b, self.graph, self.hooks, self.distinct_inputs = b, graph, hooks, distinct_inputs
        self.nodes = list(graph.walk(handlers=False))
        self.aliases = aliases = Aliases(graph, distinct_inputs)
        b.frame = b.alloca(f"[{support.FRAME_WORDS} x i64]")
        for at in range(support.FRAME_WORDS):
            b.store(b.const(REPORTED if at == support.KEPT_FLAGS else 0, I64), support.word(b, b.frame, at))
        b.activation = Activation(b, b.const(0, I64), is_task=False)
        self.warns = b.checks_python_flags = any(node.effects & Effect.WARNS for node in self.nodes)
        shown = [x for node in self.nodes if isinstance(node.op, _NEEDS_NDARRAYS) for x in node.operands]
        carried = aliases.all_origins([x for node in self.nodes if node.regions for x in node.results])
        mixed = carried | (set() if distinct_inputs else set(graph.params))
        self.storage = Storage(b, aliases, aliases.all_origins(shown), mixed, carried)
        self.exits = Exits(b)
        deferred = publishing.deferrable(b, graph)
        self.shared = Shared(
            b, graph, aliases, self.storage, self.exits, regions.write_region, deferred, expand, self._unseen_loops()
        )

    def _unseen_loops(self) -> set[Node]:
        def is_unseen(node: Node) -> bool:
            written = self.aliases.all_origins(self.aliases.written_in([node]))
            return not (Effect.PYTHON in node.all_effects() or any(map(self.aliases.is_external, written)))

        nodes = itertools.takewhile(is_unseen, self.graph.nodes) if self.distinct_inputs else ()
        return {inner for node in nodes for inner in node.walk(handlers=False) if isinstance(inner.op, Loop)}

    def write(self, arguments: Reg) -> list[Point]:
        b, graph = self.b, self.graph
        result = Variable(b, PTR, initial=0)
        items = {param: b.load(support.word(b, arguments, at), PTR) for at, param in enumerate(graph.params)}
        written = self.aliases.all_origins(self.aliases.written_in(graph.nodes)) & set(graph.params)
        if self.warns:
            abi.call(b, "PyUFunc_getfperr", I32)  # Clears the flags that were raised before the call.
        self.shared.publish_deferred = functools.partial(self._publish_early, items)
        misfit = self.exits.simple(exits.MISFIT)
        with b.scope():
            with b.changed(on_failure=lambda: misfit):
                boxing.unbox_all(b, self.storage, graph.params, list(items.values()), written)
            self._check_overlap(items, written)
            writer = BlockWriter(self.shared, graph, (), REPORTED, lambda: misfit)
            writer.write(lambda end: result.set(self._outputs(end)))
        b.jump(self.exits.end)
        b.place(b.activation.abort)
        support.hold_gil(b, b.frame)
        with b.when(b.load(support.word(b, b.frame, support.ABORT), I64).eq(support.OUT_OF_MEMORY)):
            abi.call(b, "PyErr_NoMemory", PTR)
        with b.when(b.load(support.word(b, b.frame, support.ABORT), I64).eq(support.START_OVER)):
            self.exits.status.set(exits.RESTART)
            for flags in (support.FLAGS, support.KEPT_FLAGS):
                b.store(b.const(0, I64), support.word(b, b.frame, flags))
        b.jump(self.exits.end)
        b.place(self.exits.end)
        self._finish(arguments, items, result)
        return self.exits.points

    def _check_overlap(self, items: dict[Value, Reg], written: set[Value]) -> None:
        b = self.b
        arrays = sorted((x for x in self.graph.params if isinstance(x.type, Array)), key=lambda x: x not in written)
        if self.distinct_inputs and written and len(arrays) > 1:
            objects, bounds = boxing.vector(b, [items[x] for x in arrays]), b.alloca(f"[{2 * len(arrays)} x i64]")
            for at, value in enumerate(arrays):
                b.store(b.const(value.array.dtype.itemsize, I64), b.offset(bounds, 2 * at, I64))
            overlap = support.any_overlap(b, objects, bounds, len(arrays), len(written))
            b.leave_if(overlap, self.exits.simple(exits.OVERLAP))

    def _publish_early(self, items: dict[Value, Reg]) -> None:
        b = self.b
        support.hold_gil(b, b.frame)
        publishing.publish_all(b, self.shared.deferred, items, lambda *call: b.abort_if(~self._call_aside(*call)))

    def _call_aside(self, function: Any, boxed: list[Reg]) -> Reg:
        b = self.b
        return support.call_aside(b, b.frame, b.object(function), boxing.vector(b, boxed), len(boxed))

    def _outputs(self, end: Node) -> Reg:
        b = self.b
        support.hold_gil(b, b.frame)
        boxed = [boxing.box(b, self.storage, x) for x in end.operands or [Constant(None)]]
        return boxed[0] if len(boxed) == 1 else support.new_tuple(b, boxing.vector(b, boxed), len(boxed))

    def _finish(self, arguments: Reg, items: dict[Value, Reg], result: Variable) -> None:
        """Publish, warn, let Python take over if it must, and free everything."""
        b, status = self.b, self.exits.status
        support.hold_gil(b, b.frame)
        failed = Variable(b, I1, initial=result.get().eq(support.null(b)) & status.get().eq(exits.FINISHED))

        def call(function: Any, boxed: list[Reg]) -> None:
            with b.when(~self._call_aside(function, boxed)):
                failed.set(True)

        publishing.publish_all(b, self.shared.deferred, items, call)
        if self.warns:
            support.settle_flags(b, b.frame, b.load(support.word(b, b.frame, support.KEPT_FLAGS), I64))
            flags = b.load(support.word(b, b.frame, support.FLAGS), I64)
            with b.when(flags.ne(0), rarely=True):
                call(self.hooks.report, [abi.call(b, "PyLong_FromLongLong", PTR, flags)])
        with b.when(failed.get(), rarely=True):
            abi.call(b, "Py_DecRef", "void", result.get())
            result.set(0)
        with b.when(status.get().ne(exits.FINISHED) & ~failed.get(), rarely=True):
            handler = b.object(self.hooks.take_over)
            result.set(support.hand_over(b, b.frame, handler, arguments, len(items), self.exits.area, status.get()))
        self.exits.reserve_area()
        self.storage.release_objects()
        b.activation.free_scratch()
        b.ret(result.get())
