"""Compiles, checks and times one call, and undoes it."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import functools
import time
import warnings
from collections.abc import Callable
from typing import Any

from sot.compiler import Options
from sot.disabling import disabled
from sot.driver import driver
from sot.replay import objects
from sot.replay.rehearsal import Rehearsal
from sot.reports import findings, timing
from sot.reports.report import Report
from sot.reports.summary import summarize
from sot.reports.timing import Region, TimingCompiler


def explain(fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Report:
    """Report, by source line, what sot makes of the call `fn(*args, **kwargs)`. `fn` is plain or traced.

    The function runs several times, and what it does to arguments, globals and random streams is undone. If it has
    effects that sot cannot undo, it runs once, and is neither verified nor timed.
    """
    if not callable(fn):
        raise TypeError(f"sot.explain needs a callable, but got {fn!r} of type {type(fn).__name__}")
    earlier = getattr(fn, "_sot_compiler", None)
    options = dataclasses.replace(earlier.options, fullgraph=False) if earlier else Options()
    compiler = TimingCompiler(fn, options)
    traced = driver(compiler)
    rehearsal = Rehearsal(fn, tuple(map(_protected, args)), {name: _protected(x) for name, x in kwargs.items()})
    try:
        notes, regions = _investigate(rehearsal, compiler, traced)
    finally:
        rehearsal.journal.roll_back()
    return Report(summarize(compiler, notes, regions, earlier))


def _protected(argument: Any) -> Any:
    """A copy of an argument that the journal could not put back, such as a DataFrame."""
    if not all(map(objects.is_understood, objects.reachable(argument, {}))):
        with contextlib.suppress(Exception):  # An open file, say, has to be shared.
            return copy.deepcopy(argument)
    return argument


def _investigate(
    rehearsal: Rehearsal, compiler: TimingCompiler, traced: Callable[..., Any]
) -> tuple[list[str], list[Region]]:
    ending = rehearsal.run_compiled(traced)
    if rehearsal.obstacle:
        ending.deliver()
        return [f"It ran once, and is not verified or timed, as {rehearsal.obstacle}."], []
    plain, difference = rehearsal.check(ending)
    plain.deliver()
    verdict = f"MISMATCH: {difference}." if difference else "Verified: the compiled and the plain function agree."
    with warnings.catch_warnings(record=True):
        regions = _measure(rehearsal, compiler, traced)
    return [verdict, "It ran several times, and its effects were undone."], regions


def _measure(rehearsal: Rehearsal, compiler: TimingCompiler, traced: Callable[..., Any]) -> list[Region]:
    def seconds_of(function: Callable[..., Any]) -> float:
        rehearsal.journal.roll_back()
        start = time.perf_counter()
        function(*rehearsal.args, **rehearsal.kwargs)
        return time.perf_counter() - start

    for clock in compiler.clocks:
        clock.seconds, clock.launches = 0.0, 0
    seconds = seconds_of(traced)
    with disabled():
        plain = functools.partial(seconds_of, compiler.function)
        plain_seconds = plain()
        by_line = timing.seconds_by_line(plain, set(findings.codes_of(compiler))) if compiler.clocks else {}
    return timing.regions(compiler.clocks, seconds, plain_seconds, by_line)
