"""The places where compiled code starts, and which loops pass through them too often for the work that they do."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

from sot.frontend import detours
from sot.frontend.capture import Start
from sot.frontend.guards import Guard
from sot.frontend.history import History
from sot.frontend.resuming import Shape
from sot.frontend.sources import Source
from sot.frontend.state import Site, is_library
from sot.frontend.workload import Work
from sot.graph.ir import Block, Position

FIRST_REVIEW = 1024  # In visits. Each later one waits as long again.
_MOST_RECOMPILES_UNREVIEWED = 6
_MOST_WASTED_STEPS = 15_000
_SELDOM = 4  # In visits for each variant.
_COST_OF_A_VISIT, _COST_OF_A_GUARD = 8, 0.4  # In the units of Work.


@dataclasses.dataclass
class Segment:
    """One compiled variant of the code from a point."""

    graph: Block
    traced: Block  # As it was before the passes.
    inputs: list[Source]  # For each parameter of `traced`.
    used: list[Source]  # For each parameter of `graph`: the passes drop some.
    boxed: list[Source]  # Those that `program` takes in a list.
    guards: list[Guard]
    reveals: list[Any]
    program: Callable[..., Any]  # Takes the inputs that are used, if the guards hold.
    is_native: bool
    is_strict: bool
    cause: str  # The guard that made this compile necessary.
    line: tuple[str, int] | None  # That of its point.
    seconds: float  # How long the compile took.
    steps: int  # How many instructions it traced.
    items_scanned: int  # How many items of lists its guards look at.
    work: list[Work]  # Empty unless it starts in a loop.


class Point:
    """A place where compiled code starts. `variants[strict]` lists its guarded programs, newest first."""

    def __init__(self, start: Start) -> None:
        self.start = start
        self.loops = list(_loops_around(start.shape)) if start.shape else []  # Innermost first.
        self.history = History()
        self.variants: tuple[list[Callable[..., Any]], ...] = ([], [])
        self.segments: list[Segment] = []
        self.visits, self.next_review = 0, FIRST_REVIEW

    @property
    def line(self) -> tuple[str, int] | None:
        """The user's file and line at which it resumes; None for the entry."""
        frames = zip(self.start.shape.frames, self.start.scopes, strict=True) if self.start.shape else ()
        own = [frame for frame, scope in frames if not is_library(scope)]
        return (own[-1].flow.code.co_filename, own[-1].flow.instructions[own[-1].pc].line) if own else None

    def start_afresh(self) -> None:
        self.visits, self.next_review, self.segments = 0, FIRST_REVIEW, []
        for variants in self.variants:
            variants.clear()


def _loops_around(shape: Shape) -> Iterator[Site]:
    site = tuple((frame.flow, frame.pc) for frame in shape.frames)
    for depth, (flow, pc) in reversed(list(enumerate(site))):
        headers = [header for header, body in flow.loops.items() if pc in body]
        for header in sorted(headers, key=lambda header: len(flow.loops[header])):
            yield (*site[:depth], (flow, header))


class Points:
    """Those at which one function resumes."""

    def __init__(self) -> None:
        self._by_shape: dict[Shape, Point] = {}
        self._in_cpython: set[Site] = set()

    def at(self, shape: Shape, scopes: list[dict[str, Any]]) -> Point:
        if shape not in self._by_shape:
            point = self._by_shape[shape] = Point(Start(shape=shape, scopes=scopes))
            point.start.detours = self._in_cpython.intersection(point.loops)
        return self._by_shape[shape]

    def review(self, point: Point) -> None:
        """Leave to CPython the innermost loop around `point`, if its segments cost more to enter than they save."""
        loop = self._innermost_compiled(point)
        if loop and not _pays(loop, self._inside(loop)):
            self._leave_to_cpython(loop)

    def review_before_compiling(self, point: Point, compiles_of_entry: int) -> None:
        if not (loop := self._innermost_compiled(point)):
            return
        inside = self._inside(loop)
        if sum(_wasted_steps(each, compiles_of_entry) for each in inside) > _MOST_WASTED_STEPS:
            self._leave_to_cpython(loop)
        elif sum(len(each.segments[1:]) for each in inside) >= _MOST_RECOMPILES_UNREVIEWED:
            self.review(point)

    def _leave_to_cpython(self, loop: Site) -> None:
        self._in_cpython.add(loop)
        for point in self._inside(loop):
            point.start.detours.add(loop)
            point.start_afresh()

    def _innermost_compiled(self, point: Point) -> Site | None:
        if point.loops and point.loops[-1] in self._in_cpython:
            return None
        return next((loop for loop in point.loops if loop not in self._in_cpython), None)

    def _inside(self, loop: Site) -> list[Point]:
        return [point for point in self._by_shape.values() if loop in point.loops]


def _wasted_steps(point: Point, compiles_of_entry: int) -> int:
    """Those traced for variants that seldom run again. Each kind of call explains one, settling two small ones."""
    is_seldom_reused = point.visits < _SELDOM * len(point.segments)
    steps = [segment.steps for segment in point.segments[compiles_of_entry:]] if is_seldom_reused else []
    return sum(max(each - _MOST_WASTED_STEPS, 0) for each in steps[:2]) + sum(steps[2:])


def _pays(loop: Site, points: list[Point]) -> bool:
    is_inside = _membership(loop, points[0].start.scopes)

    def saving(point: Point) -> float:
        works = [[work for work in segment.work if is_inside(work.position)] for segment in point.segments]
        most = max((sum(work.total(point.visits) for work in found) for found in works), default=0)
        guards = sum(
            len(segment.guards) + segment.items_scanned for segment in point.segments
        )  # Variants are tried in turn.
        return most - point.visits * (_COST_OF_A_VISIT + guards * _COST_OF_A_GUARD)

    return sum(map(saving, points)) >= 0


def _membership(loop: Site, scopes: list[dict[str, Any]]) -> Callable[[Position | None], bool]:
    """Tells the code that CPython would run in place of a loop. One in a polyfill has the line that calls that."""
    depth = max((at for at in range(len(loop)) if not is_library(scopes[at])), default=0)
    flow, pc = loop[depth]
    route = detours.around(flow, pc).route if depth == len(loop) - 1 else [pc]
    lines = {flow.instructions[pc].line for pc in route}

    def is_inside(position: Position | None) -> bool:
        while position and not (position.code is flow.code and position.line in lines):
            position = position.caller
        return position is not None or depth == 0

    return is_inside
