"""One call, which can be run compiled, undone, and run plain."""

from __future__ import annotations

import contextlib
import contextvars
import inspect
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

from sot.compiler import Compiler
from sot.disabling import disabled
from sot.errors import GraphBreakError
from sot.frontend.capture import Capture
from sot.graph.ir import Block, Value
from sot.replay import objects, outcome
from sot.replay.journal import Journal

_journal: contextvars.ContextVar[Journal | None] = contextvars.ContextVar("sot_journal", default=None)


class JournallingCompiler(Compiler):
    """Shows each segment's inputs to the rehearsal in progress, before the segment runs."""

    def observe_program(self, graph: Block, program: Callable[..., Any]) -> Callable[..., Any]:
        def journalled(*inputs: Any) -> Any:
            if journal := _journal.get():
                journal.enter(graph, inputs)
            return program(*inputs)

        return journalled

    def freed_early(self, found: Capture) -> list[Value]:
        return []  # The journal keeps them.


class Ending(NamedTuple):
    result: Any = None
    error: Exception | None = None

    def deliver(self) -> Any:
        if self.error:
            raise self.error
        return self.result


class Rehearsal:
    def __init__(self, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.function, self.args, self.kwargs = function, args, kwargs
        self.journal = Journal()
        self.journal.save((function, args, kwargs))

    def run_compiled(self, traced: Callable[..., Any]) -> Ending:
        """`traced` is the driver of a JournallingCompiler."""
        token = _journal.set(self.journal)
        try:
            return self._run(traced)
        finally:
            _journal.reset(token)

    @property
    def obstacle(self) -> str:
        """After the compiled run: why the call must not run again, or "" if it may."""
        return self.journal.obstacle if self.journal.segments else "it was not compiled"

    def check(self, compiled: Ending) -> tuple[Ending, str | None]:
        """Undo the compiled run and make the plain one. Gives how that ended, and the first difference if any."""
        ours = self._record(compiled)
        self.journal.roll_back()
        with disabled(), warnings.catch_warnings(record=True):  # The compiled run has already shown its warnings.
            plain = self._run(self.function)
        return plain, outcome.difference(ours, self._record(plain))

    def _run(self, function: Callable[..., Any]) -> Ending:
        try:
            return Ending(result=function(*self.args, **self.kwargs))
        except GraphBreakError:
            raise
        except Exception as error:
            return Ending(error=error)

    def _arguments(self) -> dict[str, Any]:
        with contextlib.suppress(TypeError, ValueError):
            return inspect.signature(self.function).bind(*self.args, **self.kwargs).arguments
        return {"args": self.args, "kwargs": self.kwargs}

    def _record(self, ending: Ending) -> outcome.Outcome:
        error = ending.error and f"{type(ending.error).__name__}: {ending.error}"
        roots = {"the exception": error or "none", **self._arguments(), "the result": ending.result}
        for at, value in enumerate(self.journal.watched):
            if objects.is_namespace(value):
                roots |= {f"{value.get('__name__')}.{name}": x for name, x in self.journal.changes_in(value).items()}
            else:
                roots[f"<outside {type(value).__name__} {at}>"] = value
        return outcome.record(roots)
