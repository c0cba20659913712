"""Translates a graph into a Python function. With no kernels in the graph, this is the NumPy backend."""

from __future__ import annotations

import ast
import contextlib
import itertools
import types
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from sot.graph import control
from sot.graph.control import For, If, Kernel, Loop, Return, Yield
from sot.graph.ir import Block, Constant, Effect, Node, Position, Undefined, Value
from sot.graph.naming import Namespace
from sot.graph.types import Array, Scalar
from sot.ops.scalars import sample
from sot.ops.spelling import spell_tuple

KernelLoader = Callable[[Node], Callable[..., Any]]
_MOST_NESTED_BLOCKS = 15  # CPython allows 20, and a node may need a few of its own.


class Leave(BaseException):
    """Carries the graph's return value out of the code that finishes a kernel's work."""


def compile_program(graph: Block, load_kernel: KernelLoader | None = None, nested: bool = False) -> Callable[..., Any]:
    """`graph` as a function of its parameters. If `nested`, a return raises Leave, and a yield returns."""
    return _Writer(graph, load_kernel, nested).function()


def _home(graph: Block) -> Position | None:
    position = next((node.position for node in graph.walk() if node.position), None)
    while position and position.caller:
        position = position.caller
    return position


def _function(lines: Sequence[tuple[str, int]], home: Position | None, objects: dict[str, Any]) -> Callable[..., Any]:
    """Compile source whose lines pose as the user's, so that warnings and tracebacks point there."""
    header = f"def outer({', '.join(objects)}):\n"
    tree = ast.parse(header + "".join(f" {text}\n" for text, _ in lines) + " return program")
    numbers = [lines[0][1], lines[0][1], *(line for _, line in lines), lines[0][1]]
    for node in ast.walk(tree):
        if hasattr(node, "lineno"):
            node.lineno = node.end_lineno = numbers[node.lineno]  # type: ignore[attr-defined]
            node.col_offset = node.end_col_offset = -1  # type: ignore[attr-defined]
    module = compile(tree, home.code.co_filename if home else "<sot>", "exec")
    outer = next(code for code in module.co_consts if isinstance(code, types.CodeType))
    program = types.FunctionType(outer, home.globals if home else {})(*objects.values())
    if home:
        program.__code__ = program.__code__.replace(co_name=home.code.co_name, co_qualname=home.code.co_qualname)
    return program


def _placeholder(value: Value) -> Any:
    if isinstance(value.type, Array):
        return np.empty((0,) * value.type.ndim, value.type.dtype)
    return sample(value.type.classes[0]) if isinstance(value.type, Scalar) and value.type.classes else None


class _Writer:
    def __init__(self, graph: Block, load_kernel: KernelLoader | None, nested: bool) -> None:
        self.graph, self.load_kernel, self.nested = graph, load_kernel, nested
        self.names, self.home = Namespace(), _home(graph)
        self.variables: dict[Value, str] = {}
        self.lines: list[tuple[str, int]] = []
        self.line = self.home.line if self.home else 1
        self.depth, self.blocks = 0, 0
        self.may_leave = False

    def function(self) -> Callable[..., Any]:
        self.write(f"def program({', '.join(map(self.name, self.graph.params))}):")
        self.may_leave = any(
            isinstance(node.op, Kernel) and any(inner.on_error for inner in node.regions[0].walk())
            for node in self.graph.walk()
        )
        self.depth += 1
        if self.may_leave:
            self.write("try:")
            self.indented(self.graph, None)
            self.write(f"except {self.names.of(Leave)} as leave: return leave.args")
        else:
            self.block(self.graph, None)
        return _function(self.lines, self.home, self.names.objects)

    def write(self, text: str) -> None:
        self.lines.append((" " * self.depth + text, self.line))

    def name(self, value: Value) -> str:
        if isinstance(value, Constant):
            return self.names.of(_placeholder(value) if isinstance(value, Undefined) else value.value)
        return self.variables.setdefault(value, f"v{len(self.variables)}")

    def assign(self, targets: Iterable[Value], values: Iterable[Value]) -> None:
        pairs = [
            (self.name(a), self.name(b)) for a, b in zip(targets, values, strict=False) if self.name(a) != self.name(b)
        ]
        if pairs:
            self.write(f"{', '.join(a for a, _ in pairs)} = {', '.join(b for _, b in pairs)}")

    def indented(self, block: Block, owner: Node | None) -> None:
        self.depth += 1
        count = len(self.lines)
        self.block(block, owner)
        if len(self.lines) == count:
            self.write("pass")
        self.depth -= 1

    def block(self, block: Block, owner: Node | None) -> None:
        dying = _last_uses(block)
        for errstate, run in itertools.groupby(block.nodes, _errstate):
            with self.under(errstate):
                for node in run:
                    self.node(node, owner)
                    if node in dying:
                        self.write(f"del {', '.join(map(self.name, dying[node]))}")

    @contextlib.contextmanager
    def under(self, errstate: tuple[tuple[str, str], ...]) -> Iterator[None]:
        if errstate:
            self.write(f"with {self.names.of(np.errstate)}(**{dict(errstate)!r}):")
        self.depth += bool(errstate)
        yield
        self.depth -= bool(errstate)

    def node(self, node: Node, owner: Node | None) -> None:
        position = node.position
        while position and self.home and position.code.co_filename != self.home.code.co_filename:
            position = position.caller
        self.line = position.line if position else self.line
        if not node.on_error:
            return self.action(node, owner)
        error = self.name(node.on_error.params[0])
        self.write("try:")
        errstate = node.position.errstate if node.position and not node.regions else ()
        self.depth += 1
        with self.under(errstate):
            self.action(node, owner)
        self.depth -= 1
        self.write(f"except {self.names.of(Leave)}: raise")
        self.write(f"except {self.names.of(BaseException)} as {error}:")
        self.indented(node.on_error, None)
        return None

    def action(self, node: Node, owner: Node | None) -> None:
        operands = [self.name(operand) for operand in node.operands]
        if isinstance(node.op, Return):
            self.write(
                f"raise {self.names.of(Leave)}({', '.join(operands)})"
                if self.nested
                else f"return {', '.join(operands) or None}"
            )
        elif isinstance(node.op, Yield):
            self.leave_region(node, owner, operands)
        elif isinstance(node.op, If):
            self.write(f"if {operands[0]}:")
            self.indented(node.regions[0], node)
            self.write("else:")
            self.indented(node.regions[1], node)
        elif isinstance(node.op, Loop):
            self.loop(node)
        else:
            results = ", ".join(map(self.name, node.results))
            self.write(f"{results} = {self.expression(node, operands)}" if results else self.expression(node, operands))

    def leave_region(self, node: Node, owner: Node | None, operands: list[str]) -> None:
        if owner is None:
            self.write(f"return {', '.join(operands) or None}")
        elif isinstance(owner.op, If):
            self.assign(owner.results, node.operands)
        else:
            stops = control.stops_early(owner)
            if stops:
                self.write(f"stop = {operands[-1]}")
            self.assign(control.iter_args(owner), node.operands)
            if stops:
                self.write("if stop: break")

    def loop(self, node: Node) -> None:
        body, carried = node.regions[0], control.iter_args(node)
        self.assign(carried, control.init_args(node))
        outer_blocks = self.blocks
        self.blocks += 2
        is_split = self.blocks > _MOST_NESTED_BLOCKS and not any(inner.on_error for inner in node.walk())
        if is_split:
            self.write(f"def inner({', '.join(map(self.name, carried))}):")
            self.depth, self.blocks = self.depth + 1, 2
        if isinstance(node.op, For):
            self.write(f"for {self.name(body.params[0])} in {self.names.of(range)}({self.name(node.operands[0])}):")
        else:
            self.write("while True:")
        self.indented(body, node)
        if is_split:
            state = spell_tuple([self.name(value) for value in carried])
            self.write(f"return {state}")
            self.depth -= 1
            self.write(f"{state} = inner{state}")
        self.blocks = outer_blocks
        self.assign(node.results, carried)
        if arrays := [self.name(value) for value in carried if not isinstance(value.type, Scalar)]:
            self.write(f"{' = '.join(arrays)} = None")

    def expression(self, node: Node, operands: list[str]) -> str:
        if isinstance(node.op, Kernel):
            assert self.load_kernel
            return f"{self.names.of(self.load_kernel(node))}({', '.join(operands)})"
        position = node.position
        is_heard = position and node.effects & (Effect.RAISES | Effect.WARNS)
        if not (is_heard and position and self.home and position.code.co_filename != self.home.code.co_filename):
            return node.op.python(self.names, *operands)
        # The line is in another file, which only a frame of its own can show.
        names = Namespace()
        formals = [
            text if isinstance(x, Constant) and not text.startswith("c") else f"x{at}"
            for at, (x, text) in enumerate(zip(node.operands, operands, strict=True))
        ]
        text = node.op.python(names, *formals)
        lines = [
            (f"def program({', '.join(f'x{at}' for at in range(len(operands)))}):", position.line),
            (f" return {text}" if node.results else f" {text}", position.line),
        ]
        return f"{self.names.of(_function(lines, position, names.objects))}({', '.join(operands)})"


def _errstate(node: Node) -> tuple[tuple[str, str], ...]:
    is_plain = node.effects & Effect.WARNS and not node.regions and not node.on_error
    return node.position.errstate if node.position and is_plain else ()


def _last_uses(block: Block) -> dict[Node, list[Value]]:
    """Where each array that a block makes is last needed, so that its memory is freed as early as NumPy's was."""
    last: dict[Value, Node] = {}
    for node in block.nodes:
        for value in node.inputs() if node.blocks else node.operands:
            if value in last:
                last[value] = node
        last.update((result, node) for result in node.results if not isinstance(result.type, Scalar))
    dying: dict[Node, list[Value]] = {}
    for value, node in last.items():
        if node is not block.terminator:
            dying.setdefault(node, []).append(value)
    return dying
