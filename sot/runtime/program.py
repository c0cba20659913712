"""Translates a graph into a Python function. With no kernels in the graph, this is the NumPy backend."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from sot.graph import control
from sot.graph.control import For, If, Kernel, Loop, Return, Yield
from sot.graph.ir import Block, Constant, Effect, Node, Position, Undefined, Value
from sot.graph.naming import Namespace
from sot.graph.posing import posing_function, show_calls
from sot.graph.types import Array, Scalar
from sot.ops.scalars import sample
from sot.ops.spelling import spell_tuple

KernelLoader = Callable[[Node], Callable[..., Any]]
_MOST_NESTED_BLOCKS = 15  # CPython allows 20, and a node may need a few of its own.


class Leave(BaseException):
    """Carries the graph's return value out of the code that finishes a kernel's work."""


def compile_program(
    graph: Block, load_kernel: KernelLoader | None = None, nested: bool = False, boxed: Sequence[Value] = ()
) -> Callable[..., Any]:
    """`graph` as a function of its parameters. If `nested`, a return raises Leave, and a yield returns.

    Each `boxed` parameter comes in a list, which the function empties so that it can free the array early.
    """
    return _Writer(graph, load_kernel, nested, boxed).function()


def _home(graph: Block) -> Position | None:
    """A position in the outermost of the user's functions."""
    position = next((node.position for node in graph.walk() if node.position), None)
    while position and position.caller:
        position = position.caller
    return position


def _placeholder(value: Value) -> Any:
    """Something of an undefined value's type, for a kernel that is handed it checks that."""
    if isinstance(value.type, Array):
        return np.empty((0,) * value.type.ndim, value.type.dtype)
    return sample(value.type.classes[0]) if isinstance(value.type, Scalar) and value.type.classes else None


class _Writer:
    def __init__(self, graph: Block, load_kernel: KernelLoader | None, nested: bool, boxed: Sequence[Value]) -> None:
        self.graph, self.load_kernel, self.nested, self.boxed = graph, load_kernel, nested, boxed
        self.names, self.home = Namespace(), _home(graph)
        self.variables: dict[Value, str] = {}
        self.lines: list[tuple[str, int]] = []
        self.line = self.home.line if self.home else 1
        self.depth = 0  # Of indentation.
        self.blocks = 0  # About how many of CPython's nested blocks are open.

    def function(self) -> Callable[..., Any]:
        self.write(f"def program({', '.join(map(self.name, self.graph.params))}):")
        may_leave = any(
            isinstance(node.op, Kernel) and any(inner.on_error for inner in node.regions[0].walk())
            for node in self.graph.walk()
        )
        self.depth += 1
        for name in map(self.name, self.boxed):
            self.write(f"{name} = {name}.pop()")
        if may_leave:
            self.write("try:")
            self.indented(self.graph, None)
            self.write(f"except {self.names.of(Leave)} as leave: return leave.args")
        else:
            self.block(self.graph, None)
        return posing_function(self.lines, self.home, self.names.objects)

    def write(self, text: str) -> None:
        self.lines.append((" " * self.depth + text, self.line))

    def name(self, value: Value) -> str:
        if isinstance(value, Constant):
            return self.names.of(_placeholder(value) if isinstance(value, Undefined) else value.value)
        return self.variables.setdefault(value, f"v{len(self.variables)}")

    def assign(self, targets: Iterable[Value], values: Iterable[Value]) -> None:
        named = zip(map(self.name, targets), map(self.name, values), strict=False)
        if pairs := [(a, b) for a, b in named if a != b]:
            self.write(f"{', '.join(a for a, _ in pairs)} = {', '.join(b for _, b in pairs)}")

    def indented(self, block: Block, owner: Node | None) -> None:
        self.depth += 1
        count = len(self.lines)
        self.block(block, owner)
        if len(self.lines) == count:
            self.write("pass")
        self.depth -= 1

    def block(self, block: Block, owner: Node | None) -> None:
        dying = _last_uses(block, self.boxed if block is self.graph else [])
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

    def is_elsewhere(self, position: Position) -> bool:
        return self.home is not None and position.code.co_filename != self.home.code.co_filename

    def node(self, node: Node, owner: Node | None) -> None:
        position = node.position
        while position and self.is_elsewhere(position):
            position = position.caller
        self.line = position.line if position else self.line
        if node.on_error:
            self.handled(node, node.on_error, owner)
        elif node.position and node.position.caller and node.effects & Effect.RAISES and not node.regions:
            self.attempt(node, owner)
            self.write(f"except: {self.calls_shown(node)}; raise")
        else:
            self.action(node, owner)

    def attempt(self, node: Node, owner: Node | None, errstate: tuple[tuple[str, str], ...] = ()) -> None:
        self.write("try:")
        self.depth += 1
        with self.under(errstate):
            self.action(node, owner)
        self.depth -= 1

    def calls_shown(self, node: Node) -> str:
        """Gives an error in an inlined callee the traceback that it would have had."""
        position = node.position.caller if node.position and self.needs_own_frame(node) else node.position
        return f"{self.names.of(show_calls)}({self.names.of(position)})"

    def handled(self, node: Node, handler: Block, owner: Node | None) -> None:
        self.attempt(node, owner, node.position.errstate if node.position and not node.regions else ())
        self.write(f"except {self.names.of(Leave)}: raise")
        self.write(f"except {self.names.of(BaseException)} as {self.name(handler.params[0])}:")
        if node.position and node.position.caller:
            self.write(f" {self.calls_shown(node)}")
        self.indented(handler, None)

    def action(self, node: Node, owner: Node | None) -> None:
        operands = [self.name(operand) for operand in node.operands]
        if isinstance(node.op, Return) and self.nested:
            self.write(f"raise {self.names.of(Leave)}({', '.join(operands)})")
        elif isinstance(node.op, Yield) and owner:
            self.leave_region(node, owner, operands)
        elif isinstance(node.op, Return | Yield):
            self.write(f"return {', '.join(operands) or None}")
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

    def leave_region(self, node: Node, owner: Node, operands: list[str]) -> None:
        if isinstance(owner.op, If):
            self.assign(owner.results, node.operands)
        else:
            stops = control.stops_early(owner)
            if stops:  # The flag may be an iter arg, which is about to change.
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
        if is_split:  # A function of its own starts the count again.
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
            self.write(f"{' = '.join(arrays)} = None")  # Only the results may keep them alive.

    def expression(self, node: Node, operands: list[str]) -> str:
        if isinstance(node.op, Kernel):
            assert self.load_kernel
            return f"{self.names.of(self.load_kernel(node))}({', '.join(operands)})"
        if node.position and self.needs_own_frame(node):
            return f"{self.names.of(self.in_own_frame(node, node.position, operands))}({', '.join(operands)})"
        return node.op.python(self.names, *operands)

    def needs_own_frame(self, node: Node) -> bool:
        """A warning names the file of the frame that is running."""
        may_warn = node.effects & (Effect.RAISES | Effect.WARNS) and not node.regions
        return bool(may_warn and node.position and self.is_elsewhere(node.position))

    def in_own_frame(self, node: Node, position: Position, operands: list[str]) -> Callable[..., Any]:
        """A node as a function of its operands. Only a frame of its own can show a line of another file."""
        names, params = Namespace(), [f"x{at}" for at in range(len(operands))]
        arguments = [
            text if isinstance(value, Constant) and text not in self.names.objects else param  # Literals stay so.
            for value, text, param in zip(node.operands, operands, params, strict=True)
        ]
        code = node.op.python(names, *arguments)
        lines = [f"def program({', '.join(params)}):", f" return {code}" if node.results else f" {code}"]
        return posing_function([(text, position.line) for text in lines], position, names.objects)


def _errstate(node: Node) -> tuple[tuple[str, str], ...]:
    """The settings that a node may share a `with` for."""
    is_plain = node.effects & Effect.WARNS and not node.regions and not node.on_error
    return node.position.errstate if node.position and is_plain else ()


def _last_uses(block: Block, inputs: Sequence[Value]) -> dict[Node, list[Value]]:
    """Where `inputs` and the arrays that a block makes are last needed, so that they are freed as early as in NumPy."""
    last = dict.fromkeys(inputs, block.terminator)
    for node in block.nodes:
        for value in node.inputs():
            if value in last:
                last[value] = node
        last.update((result, node) for result in node.results if not isinstance(result.type, Scalar))
    dying: dict[Node, list[Value]] = {}
    for value, node in last.items():
        if node is not block.terminator:
            dying.setdefault(node, []).append(value)
    return dying
