"""Takes the simulated frames apart into a shape and its values at a pause, and puts them together again."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeAlias

from sot.frontend import heap
from sot.frontend.flow import Flow
from sot.frontend.guards import Test
from sot.frontend.protocols.registry import is_none
from sot.frontend.sources import Argument
from sot.frontend.state import Frame, is_library
from sot.frontend.trace import Trace
from sot.frontend.unwinding import raise_error
from sot.frontend.variables import NULL, GeneratorVariable, IteratorVariable, Lazy, Parked, Variable
from sot.graph.ir import Value
from sot.graph.types import UNBOUND

Awaiting: TypeAlias = Literal["nothing", "result", "error"]


class FrameShape(NamedTuple):
    flow: Flow
    scope_id: int
    pc: int
    bound: tuple[int, ...]
    stack: tuple[bool, ...]  # False for NULL.
    unsure: tuple[int, ...]  # Those of the frame's values that may be UNBOUND, by position.
    has_owner: bool


class Shape(NamedTuple):
    """A place to resume.

    Its values are each frame's bound locals, stack and owner; the handled exception, if `handling`; and last the
    result or the exception of the innermost frame's call, if it is `awaiting` one.
    """

    frames: tuple[FrameShape, ...]
    handling: bool
    awaiting: Awaiting


def _drop_dead(frame: Frame) -> None:
    """Other code may see a user's variable that is never read again, but a generator cannot be built."""
    for slot, variable in enumerate(frame.locals):
        is_hidden = frame.is_library or not frame.flow.names[slot].isidentifier()  # As a comprehension's iterator is.
        is_dispensable = is_hidden or isinstance(variable, GeneratorVariable)
        if variable and is_dispensable and not frame.flow.is_live(slot, frame.pc):
            frame.locals[slot] = None


def realise_variables(t: Trace) -> None:
    """Build whatever a user's variable holds. An iterator among them is then real in every other place too."""
    for frame in t.state.frames:
        _drop_dead(frame)
        if not frame.is_library:
            for variable in filter(None, frame.locals):
                heap.force(t, variable)


def frame_values(frame: Frame) -> tuple[FrameShape, list[Variable]]:
    bound = {slot: variable for slot, variable in enumerate(frame.locals) if variable}
    variables = [*bound.values(), *(variable for variable in frame.stack if variable is not NULL)]
    stack = tuple(variable is not NULL for variable in frame.stack)
    unsure = tuple(at for at, variable in enumerate(variables) if variable.may_be_unbound)
    shape = FrameShape(frame.flow, id(frame.globals), frame.pc, tuple(bound), stack, unsure, bool(frame.owner))
    return shape, [*variables, frame.owner] if frame.owner else variables


def handled_values(t: Trace) -> list[Value]:
    return [] if is_none(t, t.state.handled) else [heap.force(t, t.state.handled)]


def snapshot(t: Trace, awaiting: Awaiting) -> tuple[Shape, list[Value]]:
    realise_variables(t)
    handled = handled_values(t)
    parts = [frame_values(frame) for frame in t.state.frames]
    values = heap.park(t, [variable for _, variables in parts for variable in variables])
    return Shape(tuple(shape for shape, _ in parts), bool(handled), awaiting), values + handled


def stopped_shape(callers: Shape, frame: Frame, pc: int, depth: int) -> Shape:
    """Where CPython gives a frame back. Any of its variables may be unbound by then."""
    slots = tuple(range(len(frame.locals)))
    shape = FrameShape(frame.flow, id(frame.globals), pc, slots, (True,) * depth, slots, False)
    return Shape((*callers.frames, shape), False, "nothing")


def restore(t: Trace, shape: Shape, scopes: list[dict[str, Any]]) -> None:
    indices = itertools.count()
    # A polyfill may be stepping part of an iterator that an outer frame holds, which cannot then be passed on unread.
    shares_iterators = any(is_library(scope) for scope in scopes[1:])

    def argument(name: str, may_be_parked: bool = False) -> Lazy:
        source = Argument(next(indices), name)
        if may_be_parked:
            t.loader.parking.add(source)
        if shares_iterators:
            _load_parked(t, Lazy(source))
        return Lazy(source)

    for frame_shape, scope in zip(shape.frames, scopes, strict=True):
        t.state.frames.append(_restore_frame(t, frame_shape, scope, argument))
        t.state.frames[-1].has_broken = shape.awaiting != "nothing"
    if shape.handling:
        t.state.handled = argument("the exception being handled")
    t.builder.position = t.state.position
    t.resumes_a_loop = t.history.is_in_loop = t.state.is_in_loop
    if shape.awaiting == "result":
        t.state.frames[-1].deliver(argument("the result of the call"))
    elif shape.awaiting == "error":
        raise_error(t, argument("the exception"), again=True)


def _load_parked(t: Trace, variable: Variable) -> None:
    if type(variable) is Lazy and type(t.examples[variable.source]) is Parked:
        for field in heap.fields(t, t.expect(variable, IteratorVariable)).values():
            _load_parked(t, field)


def _restore_frame(t: Trace, shape: FrameShape, scope: dict[str, Any], argument: Callable[[str, bool], Lazy]) -> Frame:
    frame = Frame(shape.flow, scope, [None] * len(shape.flow.names))
    frame.pc = shape.pc
    arguments = [argument(shape.flow.names[slot], frame.is_library) for slot in shape.bound]
    arguments += [argument("a value in the expression", True) for is_value in shape.stack if is_value]
    variables = iter([_resolved(t, x) if at in shape.unsure else x for at, x in enumerate(arguments)])
    for slot in shape.bound:
        frame.locals[slot] = None if (variable := next(variables)) is NULL else variable
    frame.stack = [next(variables) if is_value else NULL for is_value in shape.stack]
    if shape.has_owner:
        frame.owner = t.expect(argument("an iterator", True), IteratorVariable)
    return frame


def _resolved(t: Trace, variable: Lazy) -> Variable:
    is_unbound = t.examples[variable.source] is UNBOUND
    t.loader.guard(Test.IS if is_unbound else Test.IS_NOT, variable.source, UNBOUND)
    return NULL if is_unbound else variable
