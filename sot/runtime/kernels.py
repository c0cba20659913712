"""Compiles and loads kernels, and finishes their work in Python when they ask for that."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from typing import Any

import llvmlite

from sot.codegen import kernel
from sot.codegen.machine import abi, jit, target
from sot.codegen.machine.linking import Library, Linker
from sot.codegen.machine.llvm import Emitter
from sot.codegen.nodes import coverage
from sot.codegen.routines import pool, support
from sot.codegen.values import exits
from sot.graph.ir import Node
from sot.ops.draws import Random
from sot.ops.families import Support
from sot.runtime import cache, conditions, draws, threads
from sot.runtime.continuation import continuation
from sot.runtime.program import compile_program

linker = Linker(threads.compile_lock)


def support_for(node: Node) -> Support:
    if isinstance(node.op, Random) and not draws.is_faithful(node, Kernel):
        return Support.NONE
    return coverage.support_for(node)


def _load(text: str, symbols: dict[str, int], exports: list[str], is_tuned: bool = False) -> Library:
    machine = target.host()
    key = cache.key_of(text, repr(machine), llvmlite.__version__, jit.SETTINGS)
    code = cache.load(key)
    if code is None:
        code = jit.object_code(text, machine, is_tuned)
        cache.save(key, code)
    shared = symbols.keys() & support.ROUTINES.keys()
    routines = {name: routine_library(support.ROUTINES[name].library).addresses[name] for name in shared}
    return linker.link(code, symbols | routines, exports)


@functools.cache
def routine_library(name: str) -> Library:
    """The cache holds the library for good, as workers run its code until the process ends."""
    b = Emitter(target.host())
    exports = support.define_routines(b, name)
    return _load(b.text(), b.symbols, exports, is_tuned=True)


@functools.cache
def _prepare_pool() -> None:
    threads.subscribe(pool.set_thread_limit)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=pool.forget_workers)


class Kernel:
    """`function` takes the kernel node's operands and gives its results."""

    def __init__(self, node: Node, expand: tuple[int, ...] | None, distinct_inputs: bool = True) -> None:
        _prepare_pool()
        self.node, self._expand = node, expand
        hooks = kernel.Hooks(self._take_over, functools.partial(conditions.report, node))
        self.module = kernel.generate(node.regions[0], hooks, target.host(), expand, distinct_inputs)
        self.report = self.module.remarks
        self.side_exits = 0
        self._library = _load(self.module.text, self.module.symbols, [kernel.ENTRY])
        self._finishers: dict[int, Callable[..., Any]] = {}
        self.function = abi.builtin_function(self._library.addresses[kernel.ENTRY], self)

    def assembly(self) -> str:
        return jit.assembly(self.module.text, target.host())

    def _take_over(self, status: int, address: int, arguments: tuple[Any, ...]) -> Any:
        point = self.module.points[status - exits.FIRST_POINT] if status >= exits.FIRST_POINT else None
        if status not in self._finishers:
            self._finishers[status] = self._finisher(status, point)
        self.side_exits += status != exits.OVERLAP
        return self._finishers[status](*arguments, *(point.restore(address) if point else ()))

    def _finisher(self, status: int, point: exits.Point | None) -> Callable[..., Any]:
        if status in (exits.OVERLAP, exits.RESTART):
            with threads.compile_lock:
                return Kernel(self.node, self._expand, distinct_inputs=False).function
        graph = self.node.regions[0]
        return compile_program(continuation(graph, point.node, point.saved) if point else graph, nested=True)
