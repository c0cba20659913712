"""Compiles and loads kernels, and finishes their work in Python when they ask for that."""

from __future__ import annotations

import functools
import os
import warnings
from collections.abc import Callable
from typing import Any

import llvmlite
import numpy as np

from sot.codegen import abi, exits, jit, kernel, support, target
from sot.codegen.coverage import support_for
from sot.codegen.llvm import Emitter
from sot.graph.ir import Effect, Node, Position
from sot.ops.spelling import ufunc_of
from sot.runtime import cache, threads
from sot.runtime.continuation import continuation
from sot.runtime.program import compile_program

__all__ = ["Kernel", "support_for"]

_CONDITIONS = {
    abi.DIVIDE: ("divide", "divide by zero"),
    abi.OVERFLOW: ("over", "overflow"),
    abi.INVALID: ("invalid", "invalid value"),
}
_LIKELY_CAUSES = {
    abi.DIVIDE: ("divide", "floor_divide", "remainder", "log", "log2", "log10", "reciprocal", "power"),
    abi.OVERFLOW: ("exp", "power", "multiply", "square"),
    abi.INVALID: ("sqrt", "log", "arcsin", "arccos", "power", "divide"),
}


def _load(text: str, symbols: dict[str, int], exports: list[str]) -> Any:
    machine = target.host()
    key = cache.key_of(text, repr(machine), llvmlite.__version__, jit.SETTINGS)
    code = cache.load(key)
    if code is None:
        code = jit.object_code(text, machine)
        cache.save(key, code)
    return jit.link(code, symbols, exports)


@functools.cache
def _load_support() -> Any:
    b = Emitter(target.host())
    support.define_routines(b)
    library = _load(b.text(), b.symbols, list(support.ROUTINES))
    library.detach()  # Workers run this code until the process ends.
    support.addresses.update({name: library[name] for name in support.ROUTINES})
    threads.listeners.append(functools.partial(support.pool.__setitem__, support.WANTED))
    threads.listeners[-1](threads.get_num_threads())
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=support.forget_workers)
    return library


class Kernel:
    """`function` takes the kernel node's operands and gives its results."""

    def __init__(self, node: Node, expand: tuple[int, ...] | None, distinct_inputs: bool = True) -> None:
        _load_support()
        self.node, self._expand = node, expand
        hooks = kernel.Hooks(self._take_over, self._warn)
        self.module = kernel.generate(node.regions[0], hooks, target.host(), expand, distinct_inputs)
        self.report = self.module.remarks
        self.side_exits = 0
        self._library = _load(self.module.text, self.module.symbols, [kernel.ENTRY])
        self._finishers: dict[int, Callable[..., Any]] = {}
        self.function = abi.builtin_function(self._library[kernel.ENTRY], self)

    def assembly(self) -> str:
        return jit.assembly(self.module.text, target.host())

    def _take_over(self, status: int, address: int, arguments: tuple[Any, ...]) -> Any:
        point = self.module.points[status - exits.FIRST_POINT] if status >= exits.FIRST_POINT else None
        if status not in self._finishers:
            graph = self.node.regions[0]
            if status == exits.OVERLAP:
                with threads.compile_lock:
                    self._finishers[status] = Kernel(self.node, self._expand, distinct_inputs=False).function
            else:
                self._finishers[status] = compile_program(
                    continuation(graph, point.node, point.saved) if point else graph, nested=True
                )
        self.side_exits += status != exits.OVERLAP
        return self._finishers[status](*arguments, *(point.restore(address) if point else ()))

    def _warn(self, flags: int) -> None:
        """Report floating-point conditions, each at the line that most likely raised it."""
        modes = np.geterr()
        for flag, (name, text) in _CONDITIONS.items():
            if flags & flag and modes[name] != "ignore":  # type: ignore[literal-required]
                operation, position = self._culprit(flag)
                scope = position.globals if position else {}
                where = (position.code.co_filename, position.line) if position else ("<sot>", 0)
                registry = scope.setdefault("__warningregistry__", {})
                module = scope.get("__name__", "<string>")  # With None, the warning would be dropped.
                warnings.warn_explicit(f"{text} encountered in {operation}", RuntimeWarning, *where, module, registry)

    def _culprit(self, flag: int) -> tuple[str, Position | None]:
        ignored = (_CONDITIONS[flag][0], "ignore")
        suspects = [
            (getattr(ufunc_of(getattr(node.op, "function", None)), "__name__", node.op.name), node.position)
            for node in self.node.regions[0].walk(handlers=False)
            if node.effects & Effect.WARNS and not (node.position and ignored in node.position.errstate)
        ]
        likely = (suspect for name in _LIKELY_CAUSES[flag] for suspect in suspects if suspect[0] == name)
        return next(likely, suspects[0] if suspects else ("a kernel", self.node.position))
