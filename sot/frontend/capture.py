"""Traces one segment: from the entry, or from a place to resume, to every way out."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

from sot.frontend import evaluator, intrinsics, loops
from sot.frontend.exits import Exits, FrameShape, GraphBreak, Shape
from sot.frontend.flow import flow_of
from sot.frontend.guards import Guard, Test
from sot.frontend.history import History
from sot.frontend.regions import Explorer, Path
from sot.frontend.signals import Abandon, Restart
from sot.frontend.sources import Argument, Fixed, Source
from sot.frontend.state import Frame
from sot.frontend.trace import Lessons, Trace
from sot.frontend.variables import NULL, Lazy, Variable
from sot.graph.ir import Block, Position, Value
from sot.graph.types import UNBOUND

_MOST_RESTARTS = 32


def enter(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """The bottom frame of every trace, so that a call of any kind of callable needs no code of its own."""
    return intrinsics.call_unpacked(function, args, kwargs)


@dataclasses.dataclass
class Capture:
    graph: Block
    inputs: dict[Value, Source]  # For each of the graph's parameters.
    guards: list[Guard]
    breaks: list[GraphBreak]
    reveals: list[tuple[str, Position | None]]
    steps: int


@dataclasses.dataclass
class Start:
    """Where a segment starts: at the entry of `function`, whose values are `(args, kwargs)`, or at `shape`."""

    function: Any = None
    shape: Shape | None = None
    scopes: list[dict[str, Any]] = dataclasses.field(default_factory=list)


def capture(
    start: Start,
    values: tuple[Any, ...],
    history: History,
    point_for: Callable[[Shape, list[dict[str, Any]]], Any],
    strict: bool = False,
    abandon: Abandon | None = None,
) -> Capture:
    """`strict` says that a floating-point condition may raise; `abandon` hands the frame straight to CPython."""
    lessons = Lessons(abandon=abandon)
    for _ in range(_MOST_RESTARTS):
        t = Trace(values, history, lessons)
        exits = Exits(t, point_for, strict)
        try:
            _restore(t, start, len(values))
            Explorer(t, exits, loops.trace_loop).run([Path(t.state)], lambda state: False)
        except Restart:
            continue
        inputs = {value: source for source, value in t.loader.inputs.items()}
        return Capture(t.graph, inputs, t.guards(), exits.breaks, exits.reveals, t.steps)
    raise RecursionError("tracing did not settle")


def _restore(t: Trace, start: Start, count: int) -> None:
    if start.shape is None:
        slots: list[Variable | None] = [
            Lazy(Fixed(start.function)),
            Lazy(Argument(0, "args")),
            Lazy(Argument(1, "kwargs")),
        ]
        t.state.frames.append(Frame(flow_of(enter.__code__), globals(), slots))
        return
    indices = iter(range(count))

    def argument(name: str, on_stack: bool = False) -> Lazy:
        return Lazy(Argument(next(indices), name, on_stack))

    for shape, scope in zip(start.shape.frames, start.scopes, strict=True):
        t.state.frames.append(_frame(t, shape, scope, argument))
    if start.shape.handling:
        t.state.handled = argument("the exception being handled")
    t.builder.position = t.state.position
    if start.shape.awaiting == "result":
        evaluator.deliver(t.state.frames[-1], argument("the result of the call"))
    elif start.shape.awaiting == "error":
        evaluator.raise_error(t, argument("the exception"), again=True)


def _frame(t: Trace, shape: FrameShape, scope: dict[str, Any], argument: Callable[..., Lazy]) -> Frame:
    frame = Frame(shape.flow, scope, [None] * len(shape.flow.names))
    frame.pc = shape.pc
    for slot in shape.bound:
        value = frame.locals[slot] = argument(shape.flow.names[slot], frame.is_library)
        if slot in shape.unsure:
            is_unbound = t.examples[value.source] is UNBOUND
            t.loader.guard(Test.IS if is_unbound else Test.IS_NOT, value.source, UNBOUND)
            frame.locals[slot] = None if is_unbound else value
    frame.stack = [argument("a temporary", True) if present else NULL for present in shape.stack]
    return frame
