"""Runs one instruction on the current state. Regions and loops are built around this, elsewhere."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from sot.frontend import heap, intrinsics
from sot.frontend import instructions as ins
from sot.frontend.guards import Test, guard
from sot.frontend.loader import constant
from sot.frontend.protocols import calls, identity
from sot.frontend.protocols.registry import FINISHED, throw
from sot.frontend.signals import Abandon, Break, Reason, Reveal, TailCall, Thrown
from sot.frontend.state import Ending, Exit, Frame
from sot.frontend.trace import Trace, int_size
from sot.frontend.unwinding import raise_error
from sot.frontend.variables import (
    CONTENTS,
    NONE,
    NULL,
    CellVariable,
    Const,
    GeneratorVariable,
    GraphVariable,
    TupleVariable,
    Variable,
)
from sot.graph.ir import Value
from sot.graph.types import Unbound
from sot.ops.scalars import Narrow, classes_of

Handler = TypeVar("Handler", bound=Callable[[Trace, Frame, Any], Any])
CALLS = (ins.Invoke, ins.Call, ins.CallUnpacked, ins.Advance)
_HANDLERS: dict[type, tuple[Callable[[Trace, Frame, Any], Any], bool]] = {}
_MOST_COMPILES_GUARDING_SIZES = 4


class Choice(NamedTuple):
    """A branch that depends on data: go to `target` if `condition` is `when`, and else to the next instruction."""

    condition: Value
    when: bool
    target: int


def handles(*kinds: type, jumps: bool = False) -> Callable[[Handler], Handler]:
    """Register a handler. Unless it `jumps`, the next instruction follows."""

    def register(handler: Handler) -> Handler:
        _HANDLERS.update(dict.fromkeys(kinds, (handler, jumps)))
        return handler

    return register


def step(t: Trace) -> Choice | None:
    frame = t.state.frames[-1]
    inst = frame.instruction
    handler, jumps = _HANDLERS[type(inst)]
    try:
        choice = handler(t, frame, inst)
    except Thrown as thrown:
        raise_error(t, thrown.error)
        return None
    if not jumps:
        frame.go_to(frame.pc + 1)
    return choice


# The stack


@handles(ins.Push)
def _push(t: Trace, frame: Frame, inst: ins.Push) -> None:
    frame.stack.append(constant(inst.value))


@handles(ins.PushNull)
def _push_null(t: Trace, frame: Frame, inst: ins.PushNull) -> None:
    frame.stack.append(NULL)


@handles(ins.PushGlobals)
def _push_globals(t: Trace, frame: Frame, inst: ins.PushGlobals) -> None:
    frame.stack.append(Const(frame.globals))


@handles(ins.Pop)
def _pop(t: Trace, frame: Frame, inst: ins.Pop) -> None:
    frame.stack.pop()


@handles(ins.Copy)
def _copy(t: Trace, frame: Frame, inst: ins.Copy) -> None:
    frame.stack.append(frame.stack[-inst.depth])


@handles(ins.Swap)
def _swap(t: Trace, frame: Frame, inst: ins.Swap) -> None:
    frame.stack[-1], frame.stack[-inst.depth] = frame.stack[-inst.depth], frame.stack[-1]


@handles(ins.Spread)
def _spread(t: Trace, frame: Frame, inst: ins.Spread) -> None:
    if not (items := t.look_as(frame.stack[-1], TupleVariable)):
        raise Reveal("the items to unpack")
    frame.stack[-1:] = reversed(items.fields)


# Variables


def _bound(t: Trace, value: Variable | None, frame: Frame, slot: int) -> Variable:
    """The value of a variable that may be unbound."""
    if value is not None and not value.may_be_unbound:
        return value
    name = frame.flow.names[slot]
    error: tuple[type, str]
    if slot < len(frame.locals) - len(frame.flow.code.co_freevars):
        error = UnboundLocalError, f"cannot access local variable {name!r} where it is not associated with a value"
    else:
        problem = "it is not associated with a value in enclosing scope"
        error = NameError, f"cannot access free variable {name!r} where {problem}"
    if not isinstance(value, GraphVariable):
        raise throw(t, *error)
    t.builder.position = t.state.position
    classes = tuple(cls for cls in classes_of(value.value) if cls is not Unbound)
    return t.wrap(t.builder.emit(Narrow(classes, error), value.value))


@handles(ins.LoadLocal)
def _load_local(t: Trace, frame: Frame, inst: ins.LoadLocal) -> None:
    value = frame.locals[inst.slot] = _bound(t, frame.locals[inst.slot], frame, inst.slot)
    frame.stack.append(value)


@handles(ins.TakeLocal)
def _take_local(t: Trace, frame: Frame, inst: ins.TakeLocal) -> None:
    frame.stack.append(frame.locals[inst.slot] or NULL)
    frame.locals[inst.slot] = None


@handles(ins.StoreLocal)
def _store_local(t: Trace, frame: Frame, inst: ins.StoreLocal) -> None:
    value = frame.stack.pop()
    frame.locals[inst.slot] = None if value is NULL else value
    if type(value) is GraphVariable and not value.value.name and not frame.is_library:
        name = frame.flow.names[inst.slot]
        value.value.name = name if name.isidentifier() else ""


@handles(ins.MakeCell)
def _make_cell(t: Trace, frame: Frame, inst: ins.MakeCell) -> None:
    frame.locals[inst.slot] = heap.new_cell(t, frame.locals[inst.slot])


@handles(ins.LoadCell)
def _load_cell(t: Trace, frame: Frame, inst: ins.LoadCell) -> None:
    cell = t.expect(frame.locals[inst.slot] or NONE, CellVariable)
    frame.stack.append(_bound(t, heap.lookup(t, cell, CONTENTS), frame, inst.slot))


# Calls


def pending_call(frame: Frame) -> tuple[TailCall, int]:
    """The call that a frame's instruction makes, and how many stack slots that uses up."""
    inst, stack = frame.instruction, frame.stack
    if isinstance(inst, ins.Advance):
        return TailCall(Const(next), (stack[-inst.depth], FINISHED), {}), 0
    if isinstance(inst, ins.Invoke):
        operands = tuple(NONE if x is NULL else x for x in stack[len(stack) - inst.count :])
        return TailCall(Const(inst.function), operands, {}), inst.count
    assert isinstance(inst, ins.Call | ins.CallUnpacked)
    function, *args = (x for x in stack[-inst.count - 2 :] if x is not NULL)
    if isinstance(inst, ins.CallUnpacked):
        return TailCall(Const(intrinsics.call_unpacked), (function, *args), {}), inst.count + 2
    split = len(args) - len(inst.keywords)
    return TailCall(function, tuple(args[:split]), dict(zip(inst.keywords, args[split:], strict=True))), inst.count + 2


@handles(*CALLS, jumps=True)
def _call(t: Trace, frame: Frame, inst: ins.Instruction) -> None:
    if t.lessons.native_calls and (cause := t.lessons.native_calls.get(t.state.site)):
        raise Break(cause.reason, cause.subject)
    call, count = pending_call(frame)
    t.builder.position = t.state.position
    result = calls.resolve(t, call)
    del frame.stack[len(frame.stack) - count :]
    frame.came_round = False
    if not isinstance(result, Frame):
        frame.deliver(result)
        return
    t.state.frames.append(result)
    if error := result.throwing:
        result.throwing = None
        raise_error(t, error)


@handles(ins.Return, jumps=True)
def _return(t: Trace, frame: Frame, inst: ins.Return) -> None:
    value = frame.stack.pop()
    t.state.frames.pop()
    if isinstance(frame.owner, GeneratorVariable):
        heap.edit_fields(t, frame.owner, status=Const("finished"), result=value)
        value = FINISHED
    if t.state.frames:
        t.state.frames[-1].deliver(value)
    else:
        t.state.ending, t.state.outcome = Ending(Exit.RETURN), value


@handles(ins.Yield, jumps=True)
def _yield(t: Trace, frame: Frame, inst: ins.Yield) -> None:
    generator, value = frame.owner, frame.stack.pop()
    assert isinstance(generator, GeneratorVariable)
    if frame.flow.is_handling(frame.pc):  # It would take the exception that it is handling with it.
        raise heap.make_natively(t, generator)
    is_new = t.constant(heap.fields(t, generator)["status"]) == "new"
    t.state.frames.pop()
    frame.owner, frame.laps = None, {}
    heap.edit_fields(t, generator, frame=frame, status=Const("fresh" if is_new else "suspended"))
    if not frame.is_library and frame.flow.catcher(frame.pc):
        t.state.scopes += (generator,)  # Dropping it would run its handlers.
    t.state.frames[-1].deliver(generator if is_new else value)


# Jumps


@handles(ins.Jump, jumps=True)
def _jump(t: Trace, frame: Frame, inst: ins.Jump) -> None:
    frame.go_to(inst.target)


@handles(ins.Branch, jumps=True)
def _branch(t: Trace, frame: Frame, inst: ins.Branch) -> Choice | None:
    t.builder.position = t.state.position
    value = t.look(frame.stack[-1])
    test = value if inst.value is True else identity.same(t, value, Const(inst.value))
    outcome = test.value if isinstance(test, Const) else _guarded_outcome(t, t.number(test))
    frame.stack.pop()
    if outcome is None:
        return Choice(t.number(test), inst.when, inst.target)
    frame.go_to(inst.target if outcome == inst.when else frame.pc + 1)
    return None


def _guarded_outcome(t: Trace, condition: Value) -> bool | None:
    """A condition that follows from the inputs is guarded, unless it has been seen to change."""
    source = t.source_of(condition)
    if source is None:
        return None
    outcome = bool(t.examples[source])
    on_sizes = condition.node and all(int_size(operand) is not None for operand in condition.node.operands)
    patience = _MOST_COMPILES_GUARDING_SIZES if on_sizes else 1
    compiles = t.history.compiles
    is_unsteady = (t.history.varies(source, outcome) and compiles >= patience) or compiles > patience
    # After a break in a loop, it is likely to test the counter. But only a guard can end a loop that is unrolled.
    if t.resumes_a_loop and on_sizes and not any(laps for frame in t.state.frames for laps in frame.laps.values()):
        is_unsteady = True
    if is_unsteady and not t.lessons.always_guard_branches:
        return None
    t.choices.append(guard(Test.IS, source, outcome))
    return outcome


# Exceptions


@handles(ins.Raise, jumps=True)
def _raise(t: Trace, frame: Frame, inst: ins.Raise) -> None:
    raise_error(t, frame.stack.pop(), inst.again)


@handles(ins.PushHandled)
def _push_handled(t: Trace, frame: Frame, inst: ins.PushHandled) -> None:
    frame.stack.append(t.state.handled)


@handles(ins.SetHandled)
def _set_handled(t: Trace, frame: Frame, inst: ins.SetHandled) -> None:
    t.state.handled = frame.stack.pop()


@handles(ins.Unknown)
def _unknown(t: Trace, frame: Frame, inst: ins.Unknown) -> None:
    raise Abandon(Reason.BYTECODE, inst.name)
