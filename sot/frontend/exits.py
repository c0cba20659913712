"""Ends a path: builds what has escaped, lets CPython make a call if it must, and says where to go on.

A segment returns `(None, value)` when the function has returned, and else `(point, values)`.
"""

from __future__ import annotations

import dataclasses
import functools
import linecache
import operator
import types
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sot.frontend import emitter, evaluator, heap, intrinsics
from sot.frontend.flow import Flow
from sot.frontend.instructions import Handler
from sot.frontend.protocols import classes, language
from sot.frontend.protocols.registry import is_none
from sot.frontend.signals import Abandon, Break, Reason, Reveal, Split, TailCall
from sot.frontend.state import Ending, Exit, Frame, State
from sot.frontend.trace import Trace
from sot.frontend.variables import (
    NULL,
    Const,
    ErrstateVariable,
    GeneratorVariable,
    GraphVariable,
    MethodVariable,
    Variable,
)
from sot.frontend.variables.iterators import unpark
from sot.graph.control import Return
from sot.graph.ir import Block, Constant, Effect, Node, Position, Value
from sot.graph.types import OBJECT, UNBOUND, Scalar, Unbound
from sot.ops.calls import Call, Pack
from sot.ops.scalars import Narrow, Surprise

ANYTHING = Effect.PYTHON | Effect.READS | Effect.WRITES | Effect.RAISES
_FRAMES_OF_THE_DRIVER = 3  # The traced function, the guards and the program.


class FrameShape(NamedTuple):
    flow: Flow
    scope_id: int
    pc: int
    bound: tuple[int, ...]
    unsure: tuple[int, ...]  # Those of the bound slots that may hold UNBOUND.
    stack: tuple[bool, ...]  # False for NULL.


class Shape(NamedTuple):
    """A place to resume. Its values are each frame's bound locals and stack, the handled exception if `handling`,
    and last the result or the exception of the innermost frame's call, if it is `awaiting` one.
    """

    frames: tuple[FrameShape, ...]
    handling: bool
    awaiting: str  # "", "result" or "error".


@dataclasses.dataclass(frozen=True)
class GraphBreak:
    reason_id: str
    reason: str
    hint: str
    filename: str
    lineno: int
    position: Position | None = dataclasses.field(compare=False, repr=False)
    in_loop: bool = dataclasses.field(default=False, compare=False, repr=False)

    def describe(self) -> str:
        """Where, why, what it costs and what to do."""
        where, position = f"{self.filename}:{self.lineno}: graph break [{self.reason_id}]", self.position
        if position:
            where += f" in {position.code.co_name}()"
            if caller := position.caller:
                where += f", called from {caller.code.co_name}() at {caller.code.co_filename}:{caller.line}"
        source = linecache.getline(self.filename, self.lineno).strip()
        cost = ["Results are unchanged, but the loop returns to Python each time it gets here."] if self.in_loop else []
        return "\n".join(
            [where, *([f"    {source}"] if source else []), f"{self.reason}.", *cost, f"hint: {self.hint}."]
        )


def throw_exception(error: BaseException) -> None:
    raise error


def call_while_handling(error: BaseException, action: Callable[[], Any]) -> Any:
    traceback, context = error.__traceback__, error.__context__
    try:
        raise error
    except BaseException:
        error.__traceback__, error.__context__ = traceback, context
        return action()


def bind_keywords(names: tuple[str, ...], function: Any, *args: Any) -> Callable[[], Any]:
    split = len(args) - len(names)
    return functools.partial(operator.call, function, *args[:split], **dict(zip(names, args[split:], strict=True)))


def bind_warning(depth: int, message: Any, category: Any = None, stacklevel: Any = 1, *args: Any, **kwargs: Any) -> Any:
    """`warnings.warn`, to be called under `depth` stand-in frames. Beyond those, it must look past sot's own."""
    level = stacklevel + _FRAMES_OF_THE_DRIVER if type(stacklevel) is int and stacklevel > depth else stacklevel
    return functools.partial(warnings.warn, message, category, level, *args, **kwargs)


class Exits:
    def __init__(self, t: Trace, point_for: Callable[[Shape, list[dict[str, Any]]], Any], strict: bool) -> None:
        self.t, self.point_for, self.strict = t, point_for, strict
        self.breaks: list[GraphBreak] = []
        self.reveals: list[tuple[str, Position | None]] = []
        t.builder.on_append = self.protect

    def finish(self, state: State) -> None:
        """End the current block with what a path's ending calls for."""
        t, ending = self.t, state.ending
        assert ending
        t.state, t.builder.on_append = state, None
        t.builder.position = state.position and state.position._replace(errstate=())
        try:
            self._leave_scopes()
            if ending.exit is Exit.PAUSE:
                return self._pause(ending)
            outcome = heap.force(t, state.outcome)
            if ending.exit is Exit.RAISE:
                heap.emit(t, throw_exception, outcome, returns=None, effects=ANYTHING)
            self._return(Constant(None), outcome)
        finally:
            t.builder.on_append = self.protect

    def _return(self, point: Value, values: Value) -> None:
        self.t.builder.append(Node(Return(), [point, values]))

    def _leave_scopes(self) -> None:
        t = self.t
        for scope in t.state.scopes:
            if isinstance(scope, GeneratorVariable):
                raise heap.make_natively(t, scope)
            heap.emit(t, np.errstate.__enter__, scope, returns=None)

    def _pause(self, ending: Ending) -> None:
        t, frames = self.t, self.t.state.frames
        if running := next((frame.owner for frame in frames if isinstance(frame.owner, GeneratorVariable)), None):
            raise heap.make_natively(t, running)
        if ending.cause is None:
            if ending.subject:
                self.reveals.append((ending.subject, t.state.position))
            return self._resume("")
        if ending.subject != "surprise":
            self._record(ending.cause)
        action = self._rest_of_frame() if isinstance(ending.cause, Abandon) else self._pending_call()
        self._state_values()  # All that the call may reach exists before it.
        for frame in reversed(frames):
            if not frame.is_library:
                action = self._under_stand_in(frame, action)
        if not is_none(t, t.state.handled) and not isinstance(ending.cause, Abandon):
            action = [Constant(call_while_handling), heap.force(t, t.state.handled), self._partial(action)]
        position, t.builder.position = t.builder.position, None
        result = heap.emit(t, operator.call, *action, effects=ANYTHING)
        t.builder.position = position
        assert result.node
        if any(frame.instruction.handler for frame in frames) or t.state.scopes:
            result.node.on_error = self._handler(lambda error: self._resume("error", error))
        if frames:
            self._resume("result", result)
        else:
            self._return(Constant(None), result)

    def _record(self, cause: Break) -> None:
        position = self.t.state.position
        filename, line = (position.code.co_filename, position.line) if position else ("<unknown>", 0)
        in_loop = any(frame.pc in body for frame in self.t.state.frames for body in frame.flow.loops.values())
        text = cause.reason.explanation.format(cause.subject)
        self.breaks.append(GraphBreak(cause.reason.id, text, cause.reason.hint, filename, line, position, in_loop))

    def _partial(self, action: list[Value]) -> Value:
        if len(action) == 1:
            return action[0]
        return heap.emit(self.t, functools.partial, operator.call, *action, effects=Effect.NONE)

    def _pending_call(self) -> list[Value]:
        """The function and arguments of the innermost frame's call, which is popped off its stack."""
        t, frame = self.t, self.t.state.frames[-1]
        call, count = evaluator.pending_call(frame)
        call = self._plainly(call)
        del frame.stack[len(frame.stack) - count :]
        values = [heap.force(t, x) for x in (call.function, *call.args, *call.kwargs.values())]
        if getattr(t.look(call.function), "value", None) is warnings.warn and call.args:
            depth = sum(not frame.is_library for frame in t.state.frames)
            return [t.builder.emit(Call(bind_warning, tuple(call.kwargs), Effect.NONE), depth, *values[1:])]
        if call.kwargs:
            return [heap.emit(t, bind_keywords, tuple(call.kwargs), *values, effects=Effect.NONE)]
        return values

    def _plainly(self, call: TailCall) -> TailCall:
        """The call without sot's own frames in the way, for callees that look at their caller."""
        t = self.t
        function = t.look(call.function)
        target = function.value if isinstance(function, Const) else None
        if target is intrinsics.natively:
            return self._plainly(TailCall(call.args[0], call.args[1:], call.kwargs))
        if target is intrinsics.call_unpacked:
            try:
                return self._plainly(language.call_unpacked(t, *call.args))
            except (Break, Reveal, Split):
                return call
        if target is super and not call.args and (explicit := classes.implicit_super_arguments(t)):
            return call._replace(args=tuple(explicit))
        return call

    def _rest_of_frame(self) -> list[Value]:
        t, frame = self.t, self.t.state.frames[-1]
        shape, values = self._frame_values(frame)
        t.state.frames.pop()
        handling = [] if is_none(t, t.state.handled) else [heap.force(t, t.state.handled)]
        plan = _Continuation(shape, frame.globals, bool(handling))
        return [heap.emit(t, plan.function, *handling, *values)]

    def _under_stand_in(self, frame: Frame, action: list[Value]) -> list[Value]:
        t, code = self.t, frame.flow.code
        cell_names = {*code.co_cellvars, *code.co_freevars}
        bound = [
            (name, x) for name, x in zip(frame.flow.names, frame.locals, strict=True) if x and not _may_be_unbound(x)
        ]
        cells = {name: x for name, x in bound if name in cell_names and _is_cell(t, x)}
        plain = {name: x for name, x in bound if name not in cells}
        stand_in = emitter.stand_in_for(code, frame.instruction.line, list(plain), list(cells))
        if cells:
            closure = t.builder.emit(Pack(tuple), *(heap.force(t, cell) for cell in cells.values()))
            function = heap.emit(
                t, types.FunctionType, stand_in, frame.globals, None, None, closure, effects=Effect.NONE
            )
        else:
            function = Constant(types.FunctionType(stand_in, frame.globals))
        return [function, self._partial(action), *(heap.force(t, x) for x in plain.values())]

    def _frame_values(self, frame: Frame) -> tuple[FrameShape, list[Value]]:
        t = self.t
        for slot, x in enumerate(frame.locals):
            dead = x is not None and not frame.flow.is_live(slot, frame.pc)
            if dead and (frame.is_library or isinstance(x, GeneratorVariable)):
                frame.locals[slot] = None
        bound = {slot: x for slot, x in enumerate(frame.locals) if x is not None}
        hand_over = heap.park if frame.is_library else heap.force
        values = [hand_over(t, x) for x in bound.values()] + [heap.park(t, x) for x in frame.stack if x is not NULL]
        unsure = tuple(slot for slot, x in bound.items() if _may_be_unbound(x))
        return FrameShape(
            frame.flow, id(frame.globals), frame.pc, tuple(bound), unsure, tuple(x is not NULL for x in frame.stack)
        ), values

    def _state_values(self) -> tuple[tuple[FrameShape, ...], list[Value]]:
        t = self.t
        for frame in t.state.frames:  # An iterator that a user's variable holds must be real everywhere.
            if not frame.is_library:
                for slot, x in enumerate(frame.locals):
                    if x and (frame.flow.is_live(slot, frame.pc) or not isinstance(x, GeneratorVariable)):
                        heap.force(t, x)
        parts = [self._frame_values(frame) for frame in t.state.frames]
        values = [value for _, frame_values in parts for value in frame_values]
        values += [] if is_none(t, t.state.handled) else [heap.force(t, t.state.handled)]
        return tuple(shape for shape, _ in parts), values

    def _resume(self, awaiting: str, *last: Value) -> None:
        t = self.t
        frames, values = self._state_values()
        point = self.point_for(
            Shape(frames, not is_none(t, t.state.handled), awaiting), [f.globals for f in t.state.frames]
        )
        self._return(Constant(point), t.builder.emit(Pack(tuple), *values, *last))

    # Errors that nodes raise at run time

    def _handler(self, build: Callable[[Value], None]) -> Block:
        t, state, hook = self.t, self.t.state, self.t.builder.on_append
        with t.builder.inside(Block([Value(OBJECT, name="error")])) as block:
            t.state, t.builder.on_append = state.fork(), None
            t.builder.position = t.builder.position and t.builder.position._replace(errstate=())
            try:
                build(block.params[0])
            finally:
                t.state, t.builder.on_append = state, hook
        return block

    def protect(self, node: Node) -> None:
        """Give a node that may raise a way into the handlers that enclose it."""
        if node.effects & Effect.WARNS and (self.strict or "raise" in dict(self.t.state.errstate).values()):
            node.effects |= Effect.RAISES | Effect.PYTHON
        if isinstance(node.op, Narrow) and node.op.error == (Surprise,):
            node.on_error = self._handler(self._evaluate_again)
        elif node.effects & Effect.RAISES:
            self.catch_errors_of(node)

    def catch_errors_of(self, node: Node) -> None:
        frames = self.t.state.frames
        for depth in reversed(range(len(frames))):
            if not frames[depth].is_library and (handler := self._catcher(frames[depth])):
                node.on_error = self._handler(functools.partial(self._unwind_to, depth))
                return

    def _catcher(self, frame: Frame) -> Handler | None:
        """As `Flow.catcher`, but also looking past `np.errstate`, whose exit only undoes a setting."""
        handler = frame.flow.catcher(frame.pc)
        while handler and frame.flow.is_with(handler):
            if not _is_errstate_exit(next(x for x in reversed(frame.stack[: handler.depth]) if x is not NULL)):
                break
            handler = frame.flow.catcher(handler.target + 1)
        return handler

    def _unwind_to(self, depth: int, error: Value) -> None:
        t, state = self.t, self.t.state
        if running := next(
            (frame.owner for frame in state.frames[: depth + 1] if isinstance(frame.owner, GeneratorVariable)), None
        ):
            raise heap.make_natively(t, running)
        dropped = [x for frame in state.frames[depth + 1 :] for x in frame.stack if _is_errstate_exit(x)]
        state.scopes = tuple(scope for scope in state.scopes if all(scope is not x.fields[1] for x in dropped))  # type: ignore[attr-defined]
        del state.frames[depth + 1 :]
        frame = state.frames[-1]
        handler = frame.instruction.handler
        assert handler
        del frame.stack[handler.depth :]
        for slot, x in enumerate(frame.locals):  # Keeping a dead array would stop it from being fused away.
            if isinstance(x, GraphVariable) and not frame.flow.is_live(slot, handler.target):
                frame.locals[slot] = None
        self._leave_scopes()
        self._resume("error", error)

    def _evaluate_again(self, error: Value) -> None:
        self.t.state.ending = Ending(Exit.PAUSE, Break(Reason.UNSUPPORTED, ""), "surprise")
        self.finish(self.t.state)


def _is_errstate_exit(variable: Variable) -> bool:
    return isinstance(variable, MethodVariable) and isinstance(variable.fields[1], ErrstateVariable)


def _is_cell(t: Trace, variable: Variable) -> bool:
    return t.look(variable).cls is types.CellType


def _may_be_unbound(variable: Variable) -> bool:
    if isinstance(variable, GraphVariable):
        return isinstance(variable.value.type, Scalar) and Unbound in variable.value.type.classes
    return variable.cls is Unbound


class _Continuation:
    """Makes the function that runs the rest of one frame in CPython."""

    def __init__(self, shape: FrameShape, scope: dict[str, Any], handling: bool) -> None:
        self.shape, self.scope, self.handling = shape, scope, handling
        self.code_for = functools.cache(self._code_for)

    def _code_for(self, bound: tuple[int, ...], stack: tuple[bool, ...]) -> types.CodeType:
        flow = self.shape.flow
        offset = flow.instructions[self.shape.pc].offset
        assert offset is not None
        return emitter.continuation(flow.code, offset, bound, stack, self.handling)

    def function(self, *values: Any) -> Callable[[], Any]:
        shape, built = self.shape, {}  # type: ignore[var-annotated]
        locals_end = self.handling + len(shape.bound)
        bound = tuple(slot for slot, x in zip(shape.bound, values[self.handling :], strict=False) if x is not UNBOUND)
        stacked = iter(values[locals_end:])
        stack = tuple(present and next(stacked) is not UNBOUND for present in shape.stack)
        state = tuple(unpark(value, built) for value in values if value is not UNBOUND)
        closure = (*(types.CellType() for _ in shape.flow.code.co_freevars), types.CellType(state))
        return types.FunctionType(self.code_for(bound, stack), self.scope, None, None, closure)
