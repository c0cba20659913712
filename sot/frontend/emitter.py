"""Writes the code objects through which CPython takes over from the evaluator."""

from __future__ import annotations

import functools
import inspect
import sys
import types
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from bytecode import Bytecode, CompilerFlags, ConcreteBytecode, ConcreteInstr, Instr
from bytecode.instr import InstrLocation

from sot.frontend import decoder
from sot.graph.ir import Position

_HIDDEN = ".hidden"
_PLAIN_FLAGS = inspect.CO_OPTIMIZED | inspect.CO_NEWLOCALS
_RESUME_ARGUMENT = 0


@functools.lru_cache(maxsize=1024)
def stand_in(
    filename: str, name: str, qualname: str, line: int, names: tuple[str, ...] = (), cells: tuple[str, ...] = ()
) -> types.CodeType:
    """Code that looks like a user's frame at one line, and calls its first argument.

    Its other arguments are the user's locals, and its closure holds the user's cells.
    """
    load = [Instr("LOAD_FAST", _HIDDEN), Instr("DELETE_FAST", _HIDDEN)]
    body = [
        *([Instr("COPY_FREE_VARS", len(cells))] if cells else []),
        Instr("RESUME", _RESUME_ARGUMENT),
        *([*load, Instr("PUSH_NULL")] if decoder.NULL_ABOVE_CALLABLE else [Instr("PUSH_NULL"), *load]),
        *([Instr("PRECALL", 0)] if sys.version_info < (3, 12) else []),
        Instr("CALL", 0),
        Instr("RETURN_VALUE"),
    ]
    for inst in body:
        inst.location = InstrLocation(line, line, None, None)
    code = Bytecode(body)
    code.filename, code.name, code.qualname, code.first_lineno = filename, name, qualname, line
    code.argnames, code.argcount, code.freevars = [_HIDDEN, *names], 1 + len(names), list(cells)
    code.flags = CompilerFlags(_PLAIN_FLAGS)
    return code.to_code()


def stand_in_for(
    code: types.CodeType, line: int, names: Sequence[str] = (), cells: Sequence[str] = ()
) -> types.CodeType:
    return stand_in(code.co_filename, code.co_name, code.co_qualname, line, tuple(names), tuple(cells))


def call_from(position: Position | None, action: Callable[[], Any]) -> Any:
    """Call `action` under frames that look like the user's at `position`."""
    while position:
        frame = types.FunctionType(stand_in_for(position.code, position.line), position.globals)
        action, position = functools.partial(frame, action), position.caller
    return action()


def traceback_at(position: Position | None) -> types.TracebackType | None:
    try:
        call_from(position, functools.partial(int, ""))
    except ValueError as error:
        traceback = error.__traceback__
        while traceback and traceback.tb_frame.f_globals is globals():
            traceback = traceback.tb_next
        return traceback
    raise AssertionError("unreachable")


def is_continuation(code: types.CodeType) -> bool:
    return code.co_freevars[-1:] == (_HIDDEN,)


def continuation(
    code: types.CodeType, offset: int, bound: Sequence[int], stack: Sequence[bool], handling: bool
) -> types.CodeType:
    """`code`, started at `offset`. One more free variable holds a tuple with the frame's state.

    That tuple has the exception being handled (if `handling`), the values of the `bound` slots, and then those of
    the stack slots that are not NULL. The new variable comes last, so no slot moves.
    """
    original = ConcreteBytecode.from_code(code, extended_arg=True)
    state = len(decoder.slot_names(code))

    def prologue() -> Iterator[tuple[Any, ...]]:
        yield "COPY_FREE_VARS", len(code.co_freevars) + 1
        yield "RESUME", _RESUME_ARGUMENT
        yield "LOAD_DEREF", state
        yield "DELETE_DEREF", state
        yield "UNPACK_SEQUENCE", handling + len(bound) + sum(stack)
        if handling:
            yield from [("PUSH_EXC_INFO",), ("POP_TOP",), ("POP_TOP",)]
        yield from (("STORE_FAST", slot) for slot in bound)
        # The stack's values now lie in reverse order. Each NULL is pushed, then sunk into its place.
        count = sum(stack)
        for low in range(count // 2):
            high, low = count - low, low + 1
            yield from [("SWAP", high)] if low == 1 else [("SWAP", low), ("SWAP", high), ("SWAP", low)]
        for at, is_value in enumerate(stack):
            if not is_value:
                yield ("PUSH_NULL",)
                yield from (("SWAP", depth) for depth in range(sum(stack[at:]) + 1, 1, -1))
        yield "JUMP_FORWARD", offset // 2

    location = InstrLocation(code.co_firstlineno, code.co_firstlineno, None, None)
    prefix: list[ConcreteInstr] = []
    for name, *argument in prologue():
        prefix.append(ConcreteInstr(name, *argument, location=location))
        prefix += [ConcreteInstr("CACHE", 0, location=location) for _ in range(prefix[-1].use_cache_opcodes())]
    shift = sum(inst.size for inst in prefix) // 2
    for entry in original.exception_table:
        entry.start_offset += shift
        entry.stop_offset += shift
        entry.target += shift
    original[:0] = prefix
    original.freevars = [*original.freevars, _HIDDEN]
    original.argcount = original.posonlyargcount = original.kwonlyargcount = 0
    original.flags = CompilerFlags(_PLAIN_FLAGS)
    return original.to_code(stacksize=code.co_stacksize + len(bound) + 3, compute_exception_stack_depths=False)
