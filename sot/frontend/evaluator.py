"""Runs one instruction on the current state. Regions and loops are built around this, elsewhere."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from sot.frontend import emitter, heap, intrinsics
from sot.frontend import instructions as ins
from sot.frontend.guards import Test, guard
from sot.frontend.intrinsics import DONE
from sot.frontend.loader import constant
from sot.frontend.protocols import calls, iteration, operators
from sot.frontend.protocols.registry import is_none, known_items, throw
from sot.frontend.signals import Abandon, Break, Reason, TailCall, Thrown
from sot.frontend.state import Ending, Exit, Frame
from sot.frontend.trace import Trace
from sot.frontend.variables import NONE, NULL, Const, GeneratorVariable, GraphVariable, ObjectVariable, Variable
from sot.graph.ir import Value
from sot.graph.types import UNBOUND, Scalar, Unbound
from sot.ops.scalars import Narrow

_HANDLERS: dict[type, Callable[[Trace, Frame, Any], Any]] = {}
_MOST_COMPILES_GUARDING_SIZES = 4
CALLS = (ins.Invoke, ins.Call, ins.CallUnpacked, ins.Advance)


class Choice(NamedTuple):
    """A branch that depends on data: go to `target` if `condition` is `when`, and else to the next instruction."""

    condition: Value
    when: bool
    target: int


def handles(*kinds: type) -> Callable[[Any], Any]:
    def register(handler: Any) -> Any:
        _HANDLERS.update(dict.fromkeys(kinds, handler))
        return handler

    return register


def step(t: Trace) -> Choice | None:
    frame = t.state.frames[-1]
    inst = frame.instruction
    try:
        return _HANDLERS[type(inst)](t, frame, inst)
    except Thrown as thrown:
        raise_error(t, thrown.error)
    return None


def go_to(frame: Frame, pc: int) -> None:
    flow = frame.flow
    frame.came_round = pc in flow.loops and frame.pc in flow.loops[pc]
    frame.pc = pc


def deliver(frame: Frame, result: Variable) -> None:
    """Finish an instruction that has popped its operands."""
    frame.stack.append(result)
    go_to(frame, frame.pc + 1)


def _simple(*kinds: type) -> Callable[[Any], Any]:
    """Register a handler after which the next instruction always runs."""

    def register(action: Any) -> Any:
        def handler(t: Trace, frame: Frame, inst: Any) -> None:
            action(t, frame, inst)
            go_to(frame, frame.pc + 1)

        return handles(*kinds)(handler)

    return register


_simple(ins.Push)(lambda t, frame, inst: frame.stack.append(constant(inst.value)))
_simple(ins.PushNull)(lambda t, frame, inst: frame.stack.append(NULL))
_simple(ins.PushGlobals)(lambda t, frame, inst: frame.stack.append(Const(frame.globals)))
_simple(ins.PushHandled)(lambda t, frame, inst: frame.stack.append(t.state.handled))
_simple(ins.SetHandled)(lambda t, frame, inst: setattr(t.state, "handled", frame.stack.pop()))
_simple(ins.Pop)(lambda t, frame, inst: frame.stack.pop())
_simple(ins.Copy)(lambda t, frame, inst: frame.stack.append(frame.stack[-inst.depth]))
_simple(ins.Spread)(lambda t, frame, inst: frame.stack.extend(reversed(known_items(t, frame.stack.pop()) or [])))


@_simple(ins.Swap)
def _swap(t: Trace, frame: Frame, inst: ins.Swap) -> None:
    frame.stack[-1], frame.stack[-inst.depth] = frame.stack[-inst.depth], frame.stack[-1]


def _checked(t: Trace, value: Variable | None, error: tuple[Any, ...]) -> Variable:
    """The value of a variable that may be unbound."""
    if value is None or (type(value) is Const and value.value is UNBOUND):
        raise throw(t, *error)
    if type(value) is GraphVariable and isinstance(value.value.type, Scalar) and Unbound in value.value.type.classes:
        bound = tuple(cls for cls in value.value.type.classes if cls is not Unbound)
        return t.wrap(t.builder.emit(Narrow(bound, error), value.value))
    return value


def _unbound_local(name: str) -> tuple[Any, ...]:
    return UnboundLocalError, f"cannot access local variable {name!r} where it is not associated with a value"


@_simple(ins.LoadLocal)
def _load_local(t: Trace, frame: Frame, inst: ins.LoadLocal) -> None:
    value = frame.locals[inst.slot]
    if value is None or type(value) in (Const, GraphVariable):
        value = frame.locals[inst.slot] = _checked(t, value, _unbound_local(frame.flow.names[inst.slot]))
    frame.stack.append(value)


@_simple(ins.TakeLocal)
def _take_local(t: Trace, frame: Frame, inst: ins.TakeLocal) -> None:
    frame.stack.append(frame.locals[inst.slot] or NULL)
    frame.locals[inst.slot] = None


@_simple(ins.StoreLocal)
def _store_local(t: Trace, frame: Frame, inst: ins.StoreLocal) -> None:
    value = frame.stack.pop()
    frame.locals[inst.slot] = None if value is NULL else value
    if type(value) is GraphVariable and not value.value.name and not frame.is_library:
        name = frame.flow.names[inst.slot]
        value.value.name = name if name.isidentifier() else ""


@_simple(ins.MakeCell)
def _make_cell(t: Trace, frame: Frame, inst: ins.MakeCell) -> None:
    frame.locals[inst.slot] = heap.new_cell(t, frame.locals[inst.slot])


@_simple(ins.LoadCell)
def _load_cell(t: Trace, frame: Frame, inst: ins.LoadCell) -> None:
    name = frame.flow.names[inst.slot]
    error = _unbound_local(name)
    if inst.slot >= len(frame.locals) - len(frame.flow.code.co_freevars):
        error = NameError, error[1].replace("local", "free", 1) + " in enclosing scope"
    cell: Any = t.look(frame.locals[inst.slot] or NONE)
    frame.stack.append(_checked(t, heap.lookup(t, cell, heap.CONTENTS), error))


def pending_call(frame: Frame) -> tuple[TailCall, int]:
    """The call that a frame's instruction makes, and how many stack slots that uses up."""
    inst, stack = frame.instruction, frame.stack
    if isinstance(inst, ins.Advance):
        return TailCall(Const(next), (stack[-inst.depth], Const(DONE)), {}), 0
    if isinstance(inst, ins.Invoke):
        operands = tuple(NONE if x is NULL else x for x in stack[len(stack) - inst.count :])
        return TailCall(Const(inst.function), operands, {}), inst.count
    assert isinstance(inst, ins.Call | ins.CallUnpacked)
    function, *args = (x for x in stack[-inst.count - 2 :] if x is not NULL)
    if isinstance(inst, ins.CallUnpacked):
        return TailCall(Const(intrinsics.call_unpacked), (function, *args), {}), inst.count + 2
    split = len(args) - len(inst.keywords)
    return TailCall(function, tuple(args[:split]), dict(zip(inst.keywords, args[split:], strict=True))), inst.count + 2


@handles(*CALLS)
def _call(t: Trace, frame: Frame, inst: ins.Instruction) -> None:
    if t.lessons.native_calls and (cause := t.lessons.native_calls.get(t.state.site)):
        raise Break(cause.reason, cause.subject)
    call, count = pending_call(frame)
    t.builder.position = t.state.position
    result = calls.resolve(t, call)
    del frame.stack[len(frame.stack) - count :]
    frame.came_round = False
    if not isinstance(result, Frame):
        return deliver(frame, result)
    t.state.frames.append(result)
    if error := result.throwing:
        result.throwing = None
        raise Thrown(error)
    return None


@handles(ins.Jump)
def _jump(t: Trace, frame: Frame, inst: ins.Jump) -> None:
    go_to(frame, inst.target)


@handles(ins.Branch)
def _branch(t: Trace, frame: Frame, inst: ins.Branch) -> Choice | None:
    t.builder.position = t.state.position
    value = t.look(frame.stack[-1])
    test = value if inst.value is True else operators.same(t, value, Const(inst.value))
    outcome = test.value if isinstance(test, Const) else _guarded_outcome(t, test.value)  # type: ignore[attr-defined]
    frame.stack.pop()
    if outcome is None:
        return Choice(test.value, inst.when, inst.target)  # type: ignore[attr-defined]
    go_to(frame, inst.target if outcome == inst.when else frame.pc + 1)
    return None


def _guarded_outcome(t: Trace, condition: Value) -> bool | None:
    """A condition that follows from the inputs is guarded, unless it has been seen to change."""
    source = t.source_of(condition)
    if source is None:
        return None
    outcome = bool(t.examples[source])
    on_sizes = condition.node and all(getattr(x.type, "size", None) is not None for x in condition.node.operands)
    patience = _MOST_COMPILES_GUARDING_SIZES if on_sizes else 1
    if t.history.varies(source, outcome) or t.history.compiles > patience:
        if t.history.compiles >= patience and not t.lessons.always_guard_branches:
            return None
    t.choices.append(guard(Test.IS, source, outcome))
    return outcome


@handles(ins.Return)
def _return(t: Trace, frame: Frame, inst: ins.Return) -> None:
    value = frame.stack.pop()
    t.state.frames.pop()
    if isinstance(frame.owner, GeneratorVariable):
        heap.edit_fields(t, frame.owner, status=Const("finished"), result=value)
        value = iteration.FINISHED
    if t.state.frames:
        deliver(t.state.frames[-1], value)
    else:
        t.state.ending, t.state.outcome = Ending(Exit.RETURN), value


@handles(ins.Yield)
def _yield(t: Trace, frame: Frame, inst: ins.Yield) -> None:
    generator, value = frame.owner, frame.stack.pop()
    assert isinstance(generator, GeneratorVariable)
    is_new = t.constant(heap.fields(t, generator)["status"]) == "new"
    t.state.frames.pop()
    frame.owner, frame.laps = None, {}
    heap.edit_fields(t, generator, frame=frame, status=Const("fresh" if is_new else "suspended"))
    if not frame.is_library and frame.flow.catcher(frame.pc):
        t.state.scopes += (generator,)  # Dropping it would run its handlers.
    deliver(t.state.frames[-1], generator if is_new else value)


@handles(ins.Raise)
def _raise(t: Trace, frame: Frame, inst: ins.Raise) -> None:
    raise_error(t, frame.stack.pop(), inst.again)


@handles(ins.Unknown)
def _unknown(t: Trace, frame: Frame, inst: ins.Unknown) -> None:
    raise Abandon(Reason.BYTECODE, inst.name)


def raise_error(t: Trace, error: Variable, again: bool = False) -> None:
    """Unwind the frame stack to a handler, or end the path."""
    state = t.state
    if not again and isinstance(error := t.look(error), ObjectVariable):
        if not is_none(t, state.handled) and t.look(state.handled) is not error:
            heap.store(t, error, "__context__", state.handled)
        if error.source is None and not heap.lookup(t, error, "__traceback__"):
            heap.store(t, error, "__traceback__", Const(emitter.traceback_at(state.position)))
    while state.frames:
        frame = state.frames[-1]
        if handler := frame.instruction.handler:
            del frame.stack[handler.depth :]
            frame.stack += [Const(0), error] if handler.pushes_offset else [error]
            return go_to(frame, handler.target)
        state.frames.pop()
        if isinstance(frame.owner, GeneratorVariable):
            heap.edit_fields(t, frame.owner, status=Const("finished"), result=NONE)
            if issubclass(t.class_of(error), StopIteration):
                if frame.is_library:  # The real iterator passes it on, which ends the consumer.
                    return deliver(state.frames[-1], iteration.FINISHED)
                cause, error = (
                    error,
                    throw(t, RuntimeError, "generator raised StopIteration", __suppress_context__=True).error,
                )
                state.edit(error).update(__cause__=cause, __context__=cause)  # type: ignore[arg-type]
    state.ending, state.outcome = Ending(Exit.RAISE), error
    return None
