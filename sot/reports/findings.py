"""What a report says, gathered from a compiler: remarks on source lines, recompiles and graphs."""

from __future__ import annotations

import collections
import contextlib
import enum
import inspect
import linecache
import operator
import os
import re
import textwrap
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any, NamedTuple

from sot.compiler import Compiler
from sot.frontend.exits import GraphBreak
from sot.graph.control import Kernel, Loop, Return, Yield
from sot.graph.ir import Block, Effect, Node, Position
from sot.graph.literals import literal
from sot.graph.types import Array
from sot.ops.calls import Call, Pack
from sot.ops.families import View
from sot.ops.fourier import Fourier
from sot.ops.scalars import Extent, Same
from sot.ops.spelling import ufunc_of
from sot.ops.views import Load, Reinterpretation, Store

Line = tuple[str, int]  # A file name and a line number.

_RECOMPILE_HINTS = {
    ".dtype": "each dtype has code of its own; convert the arguments to one dtype first",
    "len(": "each rank of array and each length of container has code of its own; pass arrays of one rank",
    ".shape": "a size is now a variable, so further sizes need no compile",
    "type(": "each type has code of its own; pass the same types on each call",
    "contiguous": "each memory layout has code of its own; np.ascontiguousarray gives one layout",
    "floating-point": "np.errstate(raise) and warnings-as-errors need unfused code; turn them off where speed matters",
    "": "sot compiled this value in, as it is a key, a name or the like; keep it fixed, or use it only as a number",
}


class Kind(enum.Enum):
    NATIVE = "native"
    NUMPY = "NumPy"
    PYTHON = "Python"
    BREAK = "break"


class Remark(NamedTuple):
    kind: Kind
    text: str
    details: tuple[str, ...] = ()


class SourceLine(NamedTuple):
    number: int
    text: str
    remarks: list[Remark]


class Listing(NamedTuple):
    name: str
    filename: str
    lines: list[SourceLine]


class Recompile(NamedTuple):
    place: str
    cause: str
    seconds: float
    hint: str


def line_of(position: Position) -> Line:
    return position.code.co_filename, position.line


def does_array_work(node: Node) -> bool:
    is_free = isinstance(node.op, View | Reinterpretation | Load | Store | Extent | Same) or bool(node.regions)
    has_arrays = any(isinstance(value.type, Array) for value in (*node.operands, *node.results))
    is_bookkeeping = isinstance(node.op, Call | Pack) and (not node.effects or Effect.PYTHON in node.effects)
    return has_arrays and not is_free and not is_bookkeeping and not isinstance(node.op, Yield | Return)


def label(node: Node) -> str:
    """An op by the name that the user knows."""
    if ufunc := getattr(node.op, "ufunc", None):
        return f"{literal(ufunc)}.{'accumulate' if node.op.name == 'scan' else node.op.name}"
    if isinstance(node.op, Fourier):
        return f"np.fft.{node.op.kind}"
    function = getattr(node.op, "function", None)
    if function is operator.call:
        return "graph break"
    return literal(ufunc_of(function)) if function else node.op.name.replace("_", " ")


def _outside_kernels(block: Block) -> Iterator[Node]:
    for node in block.nodes:
        if not isinstance(node.op, Kernel):
            yield node
            for region in node.regions:
                yield from _outside_kernels(region)


def _break_remark(graph_break: GraphBreak) -> Remark:
    when = "each time the loop gets here" if graph_break.in_loop else "here on each call"
    cost = f"cost: CPython takes over {when}, and nothing is fused across this line"
    return Remark(Kind.BREAK, f"[{graph_break.reason_id}] {graph_break.reason}", (cost, f"hint: {graph_break.hint}"))


def _remarks(compiler: Compiler) -> Iterator[tuple[Position | None, Remark]]:
    for kernel in compiler.kernels:
        yield from ((position, Remark(Kind.NATIVE, text)) for position, text in kernel.report)
        described = {line_of(position) for position, _ in kernel.report if position}
        for node in kernel.node.walk(handlers=False):
            if node.position and line_of(node.position) not in described and does_array_work(node):
                yield node.position, Remark(Kind.NATIVE, "fused with the code that uses it")
    for segment in compiler.segments:
        calls: dict[Line, tuple[Position, dict[str, None]]] = {}
        for node in _outside_kernels(segment.graph):
            if isinstance(node.op, Loop):
                yield node.position, Remark(Kind.PYTHON, "this loop steps in Python")
            elif node.position and does_array_work(node):
                calls.setdefault(line_of(node.position), (node.position, {}))[1][label(node)] = None
        yield from ((position, Remark(Kind.NUMPY, ", ".join(labels))) for position, labels in calls.values())
        for subject, position in segment.reveals:
            yield position, Remark(Kind.PYTHON, f"compiled code pauses here to look at {subject}")
    yield from ((graph_break.position, _break_remark(graph_break)) for graph_break in compiler.breaks)


def _with_callers(position: Position | None) -> Iterator[Position]:
    if position:
        yield from _with_callers(position.caller)
        yield position


def codes_of(compiler: Compiler) -> list[CodeType]:
    """The user's functions that were compiled, each after its caller."""
    positions = [node.position for segment in compiler.segments for node in segment.traced.walk()]
    positions += [graph_break.position for graph_break in compiler.breaks]
    return list(dict.fromkeys(frame.code for position in positions for frame in _with_callers(position)))


def _span(code: CodeType) -> range:
    ends = [end for _, end, _, _ in code.co_positions() if end]
    return range(code.co_firstlineno, max(ends, default=code.co_firstlineno) + 1)


def listings(compiler: Compiler) -> list[Listing]:
    remarks: dict[Line, dict[Remark, None]] = collections.defaultdict(dict)
    for position, remark in _remarks(compiler):
        if position:
            remarks[line_of(position)][remark] = None
    found: list[Listing] = []
    shown: set[Line] = set()
    for code in codes_of(compiler):
        filename, numbers = code.co_filename, _span(code)
        lines = {(filename, number) for number in numbers}
        if not lines <= shown:  # A nested function is already there.
            shown |= lines
            texts = textwrap.dedent("\n".join(linecache.getline(filename, n).rstrip() for n in numbers)).split("\n")
            rows = [SourceLine(n, text, list(remarks[filename, n])) for n, text in zip(numbers, texts, strict=True)]
            found.append(Listing(code.co_name, filename, rows))
    return found


def _with_names(cause: str, function: Callable[..., Any]) -> str:
    """A guard with the function's own names for its arguments."""
    names: list[str] = []
    with contextlib.suppress(TypeError, ValueError):
        parameters = inspect.signature(function).parameters.values()
        names = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    cause = re.sub(r"\bargs\[(\d+)\]", lambda found: dict(enumerate(names)).get(int(found[1]), found[0]), cause)
    return re.sub(r"\bkwargs\['(\w+)'\]", r"\1", cause)


def recompiles(compiler: Compiler) -> list[Recompile]:
    def hint(cause: str) -> str:
        return next(text for sign, text in _RECOMPILE_HINTS.items() if sign in cause)

    def place(line: Line | None) -> str:
        return f"at {os.path.basename(line[0])}:{line[1]}" if line else "on entry"

    repeats = [segment for segment in compiler.segments if segment.cause]
    return [
        Recompile(place(s.line), _with_names(s.cause, compiler.function), s.seconds, hint(s.cause)) for s in repeats
    ]
