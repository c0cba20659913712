"""Measures each kernel, and the time that plain Python spends on the same source lines."""

from __future__ import annotations

import collections
import dataclasses
import os
import sys
import time
from collections.abc import Callable, Collection, Mapping
from types import CodeType, FrameType
from typing import Any, NamedTuple

from sot.compiler import Options
from sot.graph.ir import Node
from sot.replay.rehearsal import JournallingCompiler
from sot.reports.findings import Line, line_of


class Region(NamedTuple):
    title: str
    seconds: float
    plain_seconds: float
    launches: int = 0


class TimingCompiler(JournallingCompiler):
    def __init__(self, function: Callable[..., Any], options: Options) -> None:
        super().__init__(function, options)
        self.clocks: list[Clock] = []

    def observe_kernel(self, node: Node, function: Callable[..., Any]) -> Callable[..., Any]:
        inside = node.regions[0].walk(handlers=False)
        clock = Clock(
            {line_of(inner.position) for inner in inside if inner.position and (inner.effects or inner.regions)}
        )
        self.clocks.append(clock)

        def timed(*operands: Any) -> Any:
            start = time.perf_counter()
            try:
                return function(*operands)
            finally:
                clock.seconds += time.perf_counter() - start
                clock.launches += 1

        return timed


@dataclasses.dataclass
class Clock:
    lines: set[Line]
    seconds: float = 0.0
    launches: int = 0


def seconds_by_line(call: Callable[[], Any], codes: Collection[CodeType]) -> Mapping[Line, float]:
    """Time in a function outside `codes` goes to the line that called it."""
    seconds: dict[Line, float] = collections.defaultdict(float)
    running: list[Line] = []
    since = 0.0

    def on_event(frame: FrameType, event: str, _: Any) -> Any:
        nonlocal since
        if running:
            seconds[running[-1]] += time.perf_counter() - since
        if event != "call":
            running.pop()
        if event != "return":
            running.append((frame.f_code.co_filename, frame.f_lineno))
        since = time.perf_counter()
        return on_event

    previous = sys.gettrace()
    sys.settrace(lambda frame, event, arg: on_event(frame, event, arg) if frame.f_code in codes else None)
    try:
        call()
    finally:
        sys.settrace(previous)
    return seconds


def _merged(clocks: list[Clock]) -> list[Clock]:
    """Kernels that share a line make one region, as the plain function's time there cannot be split."""
    merged: list[Clock] = []
    for clock in clocks:
        group = [clock, *(other for other in merged if other.lines & clock.lines)]
        merged = [other for other in merged if not other.lines & clock.lines]
        lines = {line for member in group for line in member.lines}
        merged.append(Clock(lines, sum(member.seconds for member in group), sum(member.launches for member in group)))
    return sorted(merged, key=lambda clock: min(clock.lines))


def _title(lines: Collection[Line]) -> str:
    spans: list[tuple[str, int, int]] = []
    for filename, number in sorted(lines):
        if spans and spans[-1][0] == filename and number - spans[-1][2] <= 2:
            spans[-1] = filename, spans[-1][1], number
        else:
            spans.append((filename, number, number))
    texts: dict[str, list[str]] = {}
    for filename, first, last in spans:
        texts.setdefault(os.path.basename(filename), []).append(f"{first}-{last}" if last > first else str(first))
    return " ".join(f"{name}:{','.join(parts)}" for name, parts in texts.items())


def regions(clocks: list[Clock], seconds: float, plain_seconds: float, by_line: Mapping[Line, float]) -> list[Region]:
    """The kernels, the rest and the whole. Timing lines slows them, so they are scaled to an undisturbed run."""
    scale = plain_seconds / (sum(by_line.values()) or 1)
    found = [
        Region(_title(clock.lines), clock.seconds, scale * sum(by_line.get(x, 0) for x in clock.lines), clock.launches)
        for clock in _merged([clock for clock in clocks if clock.launches and clock.lines])
    ]
    if found:
        rest = seconds - sum(r.seconds for r in found), plain_seconds - sum(r.plain_seconds for r in found)
        found.append(Region("outside kernels", max(rest[0], 0), max(rest[1], 0)))
    return [*found, Region("the whole call", seconds, plain_seconds)]
