"""Raises an exception in the simulated frames: its context, its traceback, and the search for a handler."""

from __future__ import annotations

from sot.frontend import heap
from sot.frontend.protocols.registry import FINISHED, is_none, throw
from sot.frontend.state import Ending, Exit, Frame
from sot.frontend.trace import Trace
from sot.frontend.variables import NONE, Const, GeneratorVariable, ObjectVariable, TracebackVariable, Variable
from sot.graph.ir import Position


def raise_error(t: Trace, error: Variable, again: bool = False) -> None:
    """Unwind to a handler, or end the path. An exception that is raised `again` has been in this frame already."""
    state, exception = t.state, t.expect(error, ObjectVariable)
    if not again:
        _set_context(t, exception)
        _add_to_traceback(t, exception, state.frames[-1])
    while not (handler := state.frames[-1].instruction.handler):
        frame = state.frames.pop()
        if not state.frames:
            state.ending, state.outcome = Ending(Exit.RAISE), exception
            return
        if isinstance(frame.owner, GeneratorVariable):
            heap.edit_fields(t, frame.owner, status=Const("finished"), result=NONE)
            if issubclass(exception.cls, StopIteration):
                if frame.is_library:  # The real iterator passes it on, which ends the consumer.
                    state.frames[-1].deliver(FINISHED)
                    return
                exception = _as_runtime_error(t, exception)
        _add_to_traceback(t, exception, state.frames[-1])
    frame = state.frames[-1]
    del frame.stack[handler.depth :]
    frame.stack += [Const(0), exception] if handler.pushes_offset else [exception]
    frame.go_to(handler.target)


def _as_runtime_error(t: Trace, stop: ObjectVariable) -> ObjectVariable:
    message = "generator raised StopIteration"
    return throw(t, RuntimeError, message, __cause__=stop, __context__=stop, __suppress_context__=True).error


def _add_to_traceback(t: Trace, error: ObjectVariable, frame: Frame) -> None:
    if not frame.is_library:
        position = Position(frame.flow.code, frame.instruction.line, frame.globals)
        following = heap.lookup(t, error, "__traceback__") or NONE
        heap.store(t, error, "__traceback__", TracebackVariable([Const(position), following]))


def _set_context(t: Trace, error: ObjectVariable) -> None:
    if is_none(t, t.state.handled) or (handled := t.expect(t.state.handled, ObjectVariable)) is error:
        return
    if heap.is_real(t, error) or heap.lookup(t, error, "__traceback__"):
        _cut_out_of_chain(t, handled, error)
    heap.store(t, error, "__context__", handled)


def _cut_out_of_chain(t: Trace, first: ObjectVariable, error: ObjectVariable) -> None:
    """CPython never closes a cycle of contexts."""
    link: ObjectVariable | None = first
    seen = set()
    while link and link not in seen:
        seen.add(link)
        context = t.look_as(heap.lookup(t, link, "__context__") or NONE, ObjectVariable)
        if context is error:
            heap.store(t, link, "__context__", NONE)
            return
        link = context
