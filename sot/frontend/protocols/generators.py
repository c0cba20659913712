"""Generators, whose suspended frames the state holds."""

from __future__ import annotations

import types
from typing import Any

from sot.frontend import heap
from sot.frontend.polyfills import iterators
from sot.frontend.protocols.registry import FINISHED, Outcome, is_none, models, throw
from sot.frontend.signals import Thrown
from sot.frontend.state import Frame
from sot.frontend.trace import Trace
from sot.frontend.variables import NONE, Const, GeneratorVariable, ObjectVariable, Variable


@models(iterators.resume)
def resume(t: Trace, variable: Variable, value: Variable) -> Variable:
    """The generator's frame, ready to run; or DONE."""
    generator = t.expect(variable, GeneratorVariable)
    fields = heap.fields(t, generator)
    status = t.constant(fields["status"])
    if status == "finished":
        heap.edit_fields(t, generator, result=NONE)
        return FINISHED
    if status == "running":
        raise throw(t, ValueError, "generator already executing")
    if status == "fresh" and not is_none(t, value):
        raise throw(t, TypeError, "can't send non-None value to a just-started generator")
    frame = t.expect(fields["frame"], Frame).copy()
    frame.owner, frame.branchings = generator, t.branchings
    frame.stack.append(value)
    frame.pc += 1
    heap.edit_fields(t, generator, frame=NONE, status=Const("running"))
    t.state.scopes = tuple(scope for scope in t.state.scopes if scope is not generator)
    return frame


@models(iterators.resume_with_error)
def _resume_with_error(t: Trace, variable: Variable, error: Variable) -> Outcome:
    generator = t.expect(variable, GeneratorVariable)
    fields = heap.fields(t, generator)
    if t.equals(fields["status"], "finished"):
        raise Thrown(t.expect(error, ObjectVariable))
    suspended = fields["frame"]
    if isinstance(suspended, Frame) and suspended.flow.delegates_at(suspended.pc):
        raise heap.make_natively(t, generator)
    frame = t.expect(resume(t, generator, NONE), Frame)
    frame.pc -= 1
    frame.throwing = error
    return frame


@models(iterators.returned_by)
def _returned_by(t: Trace, generator: Variable) -> Outcome:
    return heap.fields(t, t.expect(generator, GeneratorVariable))["result"]


@models(types.GeneratorType.send, types.GeneratorType.throw, types.GeneratorType.close, family=True)
def _method(t: Trace, method: Any, generator: Variable, /, *args: Variable) -> Outcome:
    is_simulated = t.look_as(generator, GeneratorVariable)
    return t.call(getattr(iterators, method.__name__), generator, *args) if is_simulated else None
