"""From a call that missed every guard to a compiled segment: trace, optimise, translate."""

from __future__ import annotations

import dataclasses
import functools
import logging
import time
import warnings
from collections.abc import Callable
from typing import Any

from sot.errors import CompileWarning, GraphBreakError
from sot.frontend import workload
from sot.frontend.capture import Capture, Start, capture
from sot.frontend.exits import GraphBreak
from sot.frontend.guards import compile_guards
from sot.frontend.history import History
from sot.frontend.overlap import ArgumentFacts
from sot.frontend.shelter import BUILTINS, Shelter
from sot.frontend.signals import Abandon, Reason
from sot.frontend.sources import Examples
from sot.graph.ir import Block, Node, Value
from sot.graph.types import is_bulky
from sot.ops.calls import displaces_an_array
from sot.passes import pipeline
from sot.points import Point, Points, Segment
from sot.runtime.program import compile_program
from sot.runtime.threads import compile_lock
from sot.shortcut import no_shortcut, shortcut_for

globals()["__builtins__"] = BUILTINS
RECOMPILE_LIMIT = 24
TOTAL_STEPS_LIMIT = 500_000
CALLS_BEFORE_A_SHORTCUT = 256
logger = logging.getLogger("sot")


@dataclasses.dataclass(frozen=True)
class Options:
    fullgraph: bool = False
    backend: str = "native"
    verify: bool = False
    expand: tuple[int, ...] | None = None


@functools.cache
def _native_backend() -> Any:
    """The module that loads kernels, or None. Importing LLVM is left until it is needed."""
    try:
        from sot.runtime import kernels
    except (ImportError, OSError) as error:
        warnings.warn(f"sot runs on NumPy alone, as llvmlite cannot be used: {error}", CompileWarning, stacklevel=2)
        return None
    return kernels


class Compiler:
    """All that has been compiled for one traced function."""

    def __init__(self, function: Callable[..., Any], options: Options) -> None:
        self.function, self.options = function, options
        self.name = getattr(function, "__qualname__", type(function).__name__)
        self.entry = Point(Start(function))
        self.entry.next_review = CALLS_BEFORE_A_SHORTCUT
        self.points = Points()
        self.shortcut: Callable[..., Any] = no_shortcut
        self.segments: list[Segment] = []
        self.breaks: dict[GraphBreak, None] = {}
        self.kernels: list[Any] = []
        self._steps = 0
        self._has_warned = False

    def __reduce__(self) -> Any:
        """Compiled code stays in its process."""
        return type(self), (self.function, self.options)

    def observe_program(self, graph: Block, program: Callable[..., Any]) -> Callable[..., Any]:
        """Lets a subclass wrap a segment's program, which takes a value for each of the graph's parameters."""
        return program

    def freed_early(self, found: Capture) -> list[Value]:
        """The inputs that a segment may take the last reference to, by storing other arrays in their places."""
        if not any(map(displaces_an_array, found.graph.walk())):
            return []
        return [x for x in found.graph.params if is_bulky(x.type) and found.inputs[x].parts()]

    def observe_kernel(self, node: Node, function: Callable[..., Any]) -> Callable[..., Any]:
        """Lets a subclass wrap a native kernel."""
        return function

    def graph_after(self, segment: Segment, name: str) -> Block:
        """A segment's graph as the named pass left it, made by running the passes again."""
        graph = segment.traced.copy()
        if name in pipeline.PASSES:
            facts = ArgumentFacts(dict(zip(graph.params, segment.inputs, strict=True)), segment.guards)
            pipeline.run(graph, self._settings(segment.is_native, facts), until=name)
        return graph

    def _settings(self, is_native: bool, facts: ArgumentFacts) -> pipeline.Settings:
        if not is_native:
            return pipeline.Settings(None, self.options.expand, facts)
        from sot.runtime import lists

        return pipeline.Settings(_native_backend().support_for, self.options.expand, facts, (lists.attempt_for,))

    def _load_kernel(self, node: Node) -> Callable[..., Any]:
        self.kernels.append(_native_backend().Kernel(node, self.options.expand))
        return self.observe_kernel(node, self.kernels[-1].function)

    def review(self, point: Point, values: tuple[Any, ...]) -> None:
        """Called as a point is visited often."""
        point.next_review = 2 * point.visits
        with compile_lock, Shelter():
            if point is self.entry:
                self._find_shortcut(values)
            elif not self.options.fullgraph:
                self.points.review(point)

    def _find_shortcut(self, values: tuple[Any, ...]) -> None:
        try:
            self.shortcut = shortcut_for(self.entry, values)
        except Exception:
            logger.debug("making a shortcut into %s failed", self.name, exc_info=True)

    def variant_for(self, point: Point, values: tuple[Any, ...], strict: bool) -> Callable[..., Any]:
        """Compile the code from `point` for these values, and add it to the point's variants."""
        variants = point.variants[strict]
        tried = len(variants)

        def try_again(*values: Any) -> Any:
            for variant in variants:
                if (result := variant(*values)) is not None:
                    return result
            return self.variant_for(point, values, strict)(*values)

        with compile_lock, Shelter():
            if len(variants) > tried:  # Another thread has compiled one while this thread waited.
                return try_again
            if not self.options.fullgraph:
                self.points.review_before_compiling(point, len(self.entry.segments))
            run, is_last_resort = self._compile(point, values, strict)
            variants.insert(len(variants) if is_last_resort else 0, run)
        return run

    def fall_back(self, point: Point, values: tuple[Any, ...]) -> tuple[Any, Any]:
        """Run in CPython this once. A new variant can miss if another thread changes what it was traced for."""
        with compile_lock, Shelter():
            logger.debug("a new variant of %s missed, as `%s` failed", self.name, self._failed_guard(point, values))
            run = self._fallback(point, values, "a value changed while it was being compiled")
        return run(*values)

    def _compile(self, point: Point, values: tuple[Any, ...], strict: bool) -> tuple[Callable[..., Any], bool]:
        """A guarded program, and whether it is a last resort that runs in CPython."""
        cause = self._failed_guard(point, values)
        if point.history.compiles >= RECOMPILE_LIMIT:
            problem = f"{self.name} was compiled {RECOMPILE_LIMIT} times, as `{cause}` kept failing"
        elif self._steps > TOTAL_STEPS_LIMIT and not point.history.is_exhaustive:
            problem = f"compiling {self.name} has traced over {TOTAL_STEPS_LIMIT:,} instructions"
        else:
            try:
                return self._build(point, values, strict, cause), False
            except GraphBreakError:
                raise
            except Exception as error:
                logger.debug("compiling %s failed", self.name, exc_info=True)
                problem = f"sot failed to compile {self.name} ({type(error).__name__}: {error})"
                if self.options.fullgraph:
                    raise GraphBreakError(problem) from error
        if self.options.fullgraph:
            raise GraphBreakError(problem)
        if not self._has_warned:
            self._has_warned = True
            warnings.warn(f"{problem}; it runs in CPython", CompileWarning, stacklevel=4)
        return self._fallback(point, values, problem), True

    @staticmethod
    def _failed_guard(point: Point, values: tuple[Any, ...]) -> str:
        if not point.segments:
            return ""
        examples = Examples(values)
        failed = next((guard for guard in point.segments[-1].guards if not guard.holds(examples)), None)
        return str(failed or "the handling of floating-point errors is unchanged")

    def _fallback(self, point: Point, values: tuple[Any, ...], problem: str) -> Callable[..., Any]:
        if point is self.entry:
            function = self.function
            return lambda args, kwargs: (None, function(*args, **kwargs))
        found = capture(point.start, values, History(), self.points.at, abandon=Abandon(Reason.TOO_LARGE, problem))
        program = self.observe_program(found.graph, compile_program(found.graph))
        return compile_guards(found.guards, len(values), found.sources, program)

    def _capture(self, point: Point, values: tuple[Any, ...], strict: bool) -> Capture:
        found = capture(point.start, values, point.history, self.points.at, strict)
        self._steps += found.steps
        if found.breaks and self.options.fullgraph:
            raise GraphBreakError(found.breaks[0].describe())
        return found

    def _build(self, point: Point, values: tuple[Any, ...], strict: bool, cause: str) -> Callable[..., Any]:
        start = time.perf_counter()
        found = self._capture(point, values, strict)
        is_native = self.options.backend == "native" and _native_backend() is not None
        work = list(workload.measure(found.graph)) if point.loops else []
        traced, inputs = found.graph.copy(), found.sources
        facts = ArgumentFacts(found.inputs, found.guards, Examples(values))
        pipeline.run(found.graph, self._settings(is_native, facts))
        early = self.freed_early(found)
        program = self.observe_program(found.graph, compile_program(found.graph, self._load_kernel, boxed=early))
        boxed = [found.inputs[param] for param in early]
        run = compile_guards(found.guards, len(values), found.sources, program, boxed)
        seconds = time.perf_counter() - start
        segment = Segment(
            found.graph,
            traced,
            inputs,
            found.sources,
            boxed,
            found.guards,
            found.reveals,
            program,
            is_native,
            strict,
            cause,
            point.line,
            seconds,
            found.steps,
            found.items_scanned,
            work,
        )
        point.history.compiles += 1
        point.segments.append(segment)
        self.segments.append(segment)
        for graph_break in found.breaks:
            if graph_break not in self.breaks:
                self.breaks[graph_break] = None
                logger.info("%s", graph_break.describe())
        logger.debug("compiled %s%s", self.name, cause and f", as `{cause}` failed")
        return run
