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
from typing import Any, TypeAlias

import numpy as np

from sot.frontend import detours, emitter, evaluator, handover, heap, intrinsics, resuming
from sot.frontend.instructions import Handler
from sot.frontend.protocols import classes, language
from sot.frontend.protocols.registry import is_none
from sot.frontend.resuming import Awaiting, Shape
from sot.frontend.signals import Abandon, Break, Bypass, Reveal, Split, TailCall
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
from sot.graph.control import Return
from sot.graph.ir import Block, Constant, Effect, Node, Position, Value
from sot.graph.types import OBJECT
from sot.ops.calls import Call, Pack
from sot.ops.scalars import Narrow, Surprise

ANYTHING = Effect.PYTHON | Effect.READS | Effect.WRITES | Effect.RAISES
_MOST_PASSED_ON = 16
PointFor: TypeAlias = Callable[[Shape, list[dict[str, Any]]], Any]  # Takes the globals of each frame too.
Action: TypeAlias = list[Value]  # A function and its arguments.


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


class Exits:
    def __init__(self, t: Trace, point_for: PointFor, strict: bool) -> None:
        self.t, self.point_for, self.strict = t, point_for, strict
        self.breaks: list[GraphBreak] = []
        self.reveals: list[tuple[str, Position | None]] = []
        t.builder.on_append = self._protect

    def finish(self, state: State) -> None:
        """End the current block with what a path's ending calls for."""
        t, ending = self.t, state.ending
        assert ending
        t.state, t.builder.on_append = state, None
        t.builder.position = _outside_errstate(state.position)
        try:
            self._leave_scopes()
            if ending.exit is Exit.PAUSE:
                self._pause(ending)
            else:
                outcome = heap.force(t, state.outcome)
                if ending.exit is Exit.RAISE:
                    heap.emit(t, handover.throw, outcome, returns=None, effects=ANYTHING)
                self._return(Constant(None), outcome)
        finally:
            t.builder.on_append = self._protect

    def _return(self, point: Value, values: Value) -> None:
        self.t.builder.append(Node(Return(), [point, values]))

    def _resume(self, awaiting: Awaiting, *last: Value) -> None:
        t = self.t
        shape, values = resuming.snapshot(t, awaiting)
        point = self.point_for(shape, [frame.globals for frame in t.state.frames])
        self._return(Constant(point), t.builder.emit(Pack(tuple), *values, *last))

    def _rejoin(self, frame: Frame, stops: dict[int, int], result: Value) -> None:
        """Resume after CPython has taken `frame` either to one of `stops` or to its end."""
        t, flow = self.t, frame.flow
        callers, values = resuming.snapshot(t, "result")
        scopes = [caller.globals for caller in t.state.frames]
        points = {
            pc: self.point_for(resuming.stopped_shape(callers, frame, pc, depth), [*scopes, frame.globals])
            for pc, depth in stops.items()
        }
        names = [name for name in flow.names if name in flow.code.co_cellvars + flow.code.co_freevars]
        cells = [frame.locals[flow.names.index(name)] for name in names]
        rejoining = handover.Rejoining(flow.names, names, points, self.point_for(callers, scopes))
        packed = t.builder.emit(Pack(tuple), *values)
        self._return(heap.emit(t, rejoining.point, result), heap.emit(t, rejoining.values, result, packed, *cells))

    def _leave_scopes(self) -> None:
        t = self.t
        for scope in t.state.scopes:
            if isinstance(scope, GeneratorVariable):
                raise heap.make_natively(t, scope)
            heap.emit(t, np.errstate.__enter__, scope, returns=None)

    def _refuse_running_generators(self) -> None:
        for frame in self.t.state.frames:
            if isinstance(frame.owner, GeneratorVariable):
                raise heap.do_without_frame(self.t, frame.owner)

    def _pause(self, ending: Ending) -> None:
        self._refuse_running_generators()
        if ending.cause:
            self._record(ending.cause)
            self._hand_over(isinstance(ending.cause, Abandon), self._stops(ending.cause))
            return
        if ending.subject:
            self.reveals.append((ending.subject, self.t.state.position))
        self._resume("nothing")

    def _stops(self, cause: Break) -> dict[int, int]:
        frame = self.t.state.frames[-1]
        can_rejoin = isinstance(cause, Bypass) and is_none(self.t, self.t.state.handled)
        return detours.around(frame.flow, frame.pc).stops if can_rejoin else {}

    def _record(self, cause: Break) -> None:
        position = self.t.state.position
        filename, line = (position.code.co_filename, position.line) if position else ("<unknown>", 0)
        in_loop = self.t.state.is_in_loop and not isinstance(cause, Bypass)
        text = cause.reason.explanation.format(cause.subject)
        self.breaks.append(GraphBreak(cause.reason.id, text, cause.hint, filename, line, position, in_loop))

    # Letting CPython take over

    def _hand_over(self, whole_frame: bool = False, stops: dict[int, int] | None = None) -> None:
        """Let CPython make the innermost frame's call, or run that frame to a stop or its end, and resume after it."""
        t, frames = self.t, self.t.state.frames
        innermost = frames[-1]
        resuming.realise_variables(t)
        action = self._rest_of_frame(stops or {}) if whole_frame else self._pending_call()
        resuming.snapshot(t, "nothing")  # All that the call may reach exists before it.
        for frame in reversed(frames):
            if not frame.is_library:
                action = self._under_stand_in(frame, action)
        if not whole_frame and (handled := resuming.handled_values(t)):
            action = [Constant(handover.call_while_handling), *handled, *action]
        result = self._call(action)
        if stops:
            self._rejoin(innermost, stops, result)
        elif frames:
            self._resume("result", result)
        else:
            self._return(Constant(None), result)

    def _call(self, action: Action) -> Value:
        t, frames = self.t, self.t.state.frames
        position = outermost = t.builder.position
        while outermost and outermost.caller:
            outermost = outermost.caller
        t.builder.position = _outside_errstate(outermost)  # The stand-ins show the rest.
        result = heap.emit(t, operator.call, *action, effects=ANYTHING)
        t.builder.position = position

        def resume_with(error: Value) -> None:
            callers = sum(not frame.is_library for frame in frames[:-1])
            heap.emit(t, handover.forget_callers, error, callers, returns=None)
            self._resume("error", error)

        assert result.node
        if t.state.scopes or any(frame.instruction.handler for frame in frames):
            result.node.on_error = self._handler(resume_with)
        return result

    def _pending_call(self) -> Action:
        """The innermost frame's call, which is popped off its stack."""
        t, frame = self.t, self.t.state.frames[-1]
        call, count = evaluator.pending_call(frame)
        call = self._plainly(call)
        del frame.stack[len(frame.stack) - count :]
        is_warning = self._fixed_callee(call) is warnings.warn and call.args
        values = [heap.force(t, x) for x in (call.function, *call.args, *call.kwargs.values())]
        if is_warning:
            depth = sum(not frame.is_library for frame in t.state.frames)
            return [t.builder.emit(Call(handover.bind_warning, tuple(call.kwargs), Effect.NONE), depth, *values[1:])]
        if call.kwargs:
            return [heap.emit(t, handover.bind_keywords, tuple(call.kwargs), *values, effects=Effect.NONE)]
        return values

    def _fixed_callee(self, call: TailCall) -> Any:
        function = self.t.look_as(call.function, Const)
        return function and function.value

    def _plainly(self, call: TailCall) -> TailCall:
        """The call without sot's own frames in the way, for callees that look at their caller."""
        t, callee = self.t, self._fixed_callee(call)
        if callee is intrinsics.natively:
            return self._plainly(TailCall(call.args[0], call.args[1:], call.kwargs))
        if callee is intrinsics.call_unpacked:
            try:
                return self._plainly(language.call_unpacked(t, *call.args))
            except (Break, Reveal, Split):
                return call
        if callee is super and not call.args and (explicit := classes.implicit_super_arguments(t)):
            return call._replace(args=tuple(explicit))
        return call

    def _rest_of_frame(self, stops: dict[int, int]) -> Action:
        t, frame = self.t, self.t.state.frames[-1]
        shape, variables = resuming.frame_values(frame)
        handled, offset = resuming.handled_values(t), frame.instruction.offset
        assert offset is not None
        entry = emitter.Entry(offset, shape.bound, shape.stack, bool(handled))
        ends = tuple(
            emitter.Stop(frame.flow.instructions[pc].offset or 0, depth, functools.partial(handover.Stopped, pc))
            for pc, depth in stops.items()
        )
        continuation = handover.Continuation(frame.flow.code, frame.globals, entry, ends)
        function = heap.emit(t, continuation.function, *handled, *variables)
        t.state.frames.pop()
        return [function]

    def _under_stand_in(self, frame: Frame, action: Action) -> Action:
        t, code = self.t, frame.flow.code
        plain: dict[str, Value] = {}
        cells: dict[str, Value] = {}
        for name, variable in zip(frame.flow.names, frame.locals, strict=True):
            if variable and not variable.may_be_unbound:
                is_cell = name in code.co_cellvars + code.co_freevars and t.look(variable).cls is types.CellType
                (cells if is_cell else plain)[name] = heap.force(t, variable)
        if len(action) > _MOST_PASSED_ON:  # Or each frame of a deep stack would pass on the locals of all below it.
            action = [heap.emit(t, functools.partial, operator.call, *action, effects=Effect.NONE)]
        stand_in = emitter.stand_in(code, frame.instruction.line, len(action) - 1, tuple(plain), tuple(cells))
        if not cells:
            return [Constant(types.FunctionType(stand_in, frame.globals)), *action, *plain.values()]
        closure = t.builder.emit(Pack(tuple), *cells.values())
        function = heap.emit(t, types.FunctionType, stand_in, frame.globals, None, None, closure, effects=Effect.NONE)
        return [function, *action, *plain.values()]

    # Errors that nodes raise at run time

    def _handler(self, build: Callable[[Value], None]) -> Block:
        t, state, hook = self.t, self.t.state, self.t.builder.on_append
        with t.builder.inside(Block([Value(OBJECT, name="error")])) as block:
            t.state, t.builder.on_append = state.fork(), None
            t.builder.position = _outside_errstate(t.builder.position)
            try:
                build(block.params[0])
            finally:
                t.state, t.builder.on_append = state, hook
        return block

    def _protect(self, node: Node) -> None:
        if node.effects & Effect.WARNS and (self.strict or "raise" in dict(self.t.state.errstate).values()):
            node.effects |= Effect.RAISES | Effect.PYTHON
        if isinstance(node.op, Narrow) and node.op.error == (Surprise,):
            node.on_error = self._handler(self._evaluate_again)
        elif node.effects & Effect.RAISES:
            self.catch_errors_of(node)

    def catch_errors_of(self, node: Node) -> None:
        """Give a node that may raise a way into the handlers that enclose it."""
        for depth, frame in reversed(list(enumerate(self.t.state.frames))):
            if not frame.is_library and (_catcher(frame) or frame.flow.is_handling(frame.pc)):
                node.on_error = self._handler(functools.partial(self._unwind_to, depth))
                return

    def _unwind_to(self, depth: int, error: Value) -> None:
        t, state = self.t, self.t.state
        dropped = [_errstate_of(x) for frame in state.frames[depth + 1 :] for x in frame.stack]
        state.scopes = tuple(scope for scope in state.scopes if scope not in dropped)
        del state.frames[depth + 1 :]
        self._refuse_running_generators()
        frame = state.frames[-1]
        handler = frame.instruction.handler
        assert handler
        del frame.stack[handler.depth :]
        for slot, x in enumerate(frame.locals):  # Keeping a dead array would stop it from being fused away.
            if isinstance(x, GraphVariable) and not frame.flow.is_live(slot, handler.target):
                frame.locals[slot] = None
        if callers := sum(not caller.is_library for caller in state.frames[:-1]):
            heap.emit(t, handover.forget_inlined_callers, error, callers, returns=None)
        if not is_none(t, state.handled):
            heap.emit(t, handover.set_context, error, state.handled, returns=None)
        self._leave_scopes()
        self._resume("error", error)

    def _evaluate_again(self, error: Value) -> None:
        """Let CPython redo a call whose result has an unusual class. That is no graph break."""
        self._leave_scopes()
        self._refuse_running_generators()
        self._hand_over()


def _outside_errstate(position: Position | None) -> Position | None:
    return position._replace(errstate=()) if position else None


def _errstate_of(exit_method: Variable) -> Variable | None:
    owner = exit_method.fields[1] if isinstance(exit_method, MethodVariable) else None
    return owner if isinstance(owner, ErrstateVariable) else None


def _catcher(frame: Frame) -> Handler | None:
    """As `Flow.catcher`, but also looking past `np.errstate`, whose exit only undoes a setting."""
    handler = frame.flow.catcher(frame.pc)
    while handler and frame.flow.is_with(handler):
        if not _errstate_of(next(x for x in reversed(frame.stack[: handler.depth]) if x is not NULL)):
            break
        handler = frame.flow.catcher(handler.target + 1)
    return handler
