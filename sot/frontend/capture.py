"""Traces one segment: from the entry, or from a place to resume, to every way out."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

from sot.frontend import intrinsics, loops, resuming
from sot.frontend.exits import Exits, GraphBreak, PointFor
from sot.frontend.flow import flow_of
from sot.frontend.guards import Guard
from sot.frontend.history import History
from sot.frontend.regions import Explorer, Path
from sot.frontend.resuming import Shape
from sot.frontend.signals import Abandon, Restart
from sot.frontend.sources import Argument, Fixed, Source
from sot.frontend.state import Frame, Site
from sot.frontend.trace import Lessons, Trace
from sot.frontend.variables import Lazy
from sot.graph.ir import Block, Position, Value

MAX_NODES = 20_000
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
    steps: int  # The instructions traced, over all attempts.
    items_scanned: int

    @property
    def sources(self) -> list[Source]:
        return [self.inputs[param] for param in self.graph.params]


@dataclasses.dataclass
class Start:
    """Where a segment starts: at the entry of `function`, whose values are `(args, kwargs)`, or at `shape`."""

    function: Any = None
    shape: Shape | None = None
    scopes: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    detours: set[Site] = dataclasses.field(default_factory=set)  # The enclosing loops that are left to CPython.


def capture(
    start: Start,
    values: tuple[Any, ...],
    history: History,
    point_for: PointFor,
    strict: bool = False,
    abandon: Abandon | None = None,
) -> Capture:
    """`strict` says that a floating-point condition may raise; `abandon` hands the frame straight to CPython."""
    lessons = Lessons(abandon=abandon, detours=start.detours)
    for _ in range(_MOST_RESTARTS):
        t = Trace(values, history, lessons, strict)
        exits = Exits(t, point_for, strict)
        try:
            if start.shape:
                resuming.restore(t, start.shape, start.scopes)
            else:
                _enter(t, start.function)
            Explorer(t, exits, loops.trace_loop).run([Path(t.state)], lambda state: False)
            if not (lessons.abandon or history.is_exhaustive) and sum(1 for _ in t.graph.walk()) > MAX_NODES:
                lessons.give_up()
                continue
            inputs = {value: source for source, value in t.loader.inputs.items()}
            return Capture(
                t.graph, inputs, t.guards(), exits.breaks, exits.reveals, lessons.steps + t.steps, t.items_scanned
            )
        except Restart:
            continue
        finally:
            lessons.steps += t.steps
            t.examples.forget()  # A trace is full of cycles, which must not keep the arguments alive.
    raise RuntimeError("tracing did not settle")


def _enter(t: Trace, function: Any) -> None:
    sources = Fixed(function), Argument(0, "args", is_typed=True), Argument(1, "kwargs", is_typed=True)
    t.state.frames.append(Frame(flow_of(enter.__code__), globals(), [*map(Lazy, sources)]))
