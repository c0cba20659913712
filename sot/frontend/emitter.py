"""Writes the code objects through which CPython takes over from the evaluator."""

from __future__ import annotations

import dis
import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any, NamedTuple

from bytecode import Bytecode, CompilerFlags, ConcreteBytecode, ConcreteInstr, Instr
from bytecode.instr import InstrLocation

from sot.frontend import decoder

_HIDDEN = ".hidden"
_PLAIN_FLAGS = CompilerFlags(inspect.CO_OPTIMIZED | inspect.CO_NEWLOCALS)
_NEVER_FALL_THROUGH = ("RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE", "JUMP_FORWARD", "JUMP_BACKWARD")


def is_continuation(code: CodeType) -> bool:
    return code.co_freevars[-1:] == (_HIDDEN,)


def is_emitted(code: CodeType) -> bool:
    return code.co_varnames[:1] == (_HIDDEN,) or is_continuation(code)


class _Place(NamedTuple):
    filename: str
    name: str
    qualname: str
    first_line: int
    line: int


def _place(code: CodeType, line: int) -> _Place:
    return _Place(code.co_filename, code.co_name, code.co_qualname, code.co_firstlineno, line)


def _posing(code: Bytecode, place: _Place) -> Bytecode:
    code.filename, code.name, code.qualname, code.first_lineno, line = place
    for inst in code:
        if isinstance(inst, Instr):
            inst.location = InstrLocation(line, line, None, None)
    return code


def stand_in(
    code: CodeType, line: int, arity: int = 0, names: tuple[str, ...] = (), cells: tuple[str, ...] = ()
) -> CodeType:
    """Code that looks like a frame of `code` at one line, and calls its first argument on the next `arity`.

    Its other arguments are the user's locals, and its closure holds the user's cells.
    """
    return _stand_in(_place(code, line), arity, names, cells)


@functools.lru_cache(maxsize=1024)
def _stand_in(place: _Place, arity: int, names: tuple[str, ...], cells: tuple[str, ...]) -> CodeType:
    hidden = [_HIDDEN, *(f"{_HIDDEN}{at}" for at in range(arity))]
    loads = [Instr("LOAD_FAST", operand) for operand in hidden]
    loads.insert(decoder.NULL_ABOVE_CALLABLE, Instr("PUSH_NULL"))
    body = [
        *([Instr("COPY_FREE_VARS", len(cells))] if cells else []),
        Instr("RESUME", 0),
        *loads,
        *(Instr("DELETE_FAST", operand) for operand in hidden),  # `locals()` must not show them.
        *([Instr("PRECALL", arity)] if sys.version_info < (3, 12) else []),
        Instr("CALL", arity),
        Instr("RETURN_VALUE"),
    ]
    code = _posing(Bytecode(body), place)
    code.argnames, code.argcount, code.freevars = [*hidden, *names], len(hidden) + len(names), list(cells)
    code.flags = _PLAIN_FLAGS
    return code.to_code()


class Entry(NamedTuple):
    """Where CPython takes over a frame, and what the frame holds there."""

    offset: int
    bound: tuple[int, ...]  # The slots that have a value.
    stack: tuple[bool, ...]  # False for NULL.
    handling: bool  # Whether an exception is being handled.


class Stop(NamedTuple):
    """Where CPython gives a frame back: it returns `report(stack)`, for a tuple of the `depth` values there."""

    offset: int
    depth: int
    report: Callable[[tuple[Any, ...]], Any]


def stopping_places(code: CodeType) -> dict[int | None, int]:
    """The depth of the stack at each offset, outside handlers, that has room for the jump to a Stop."""
    raw = list(dis.get_instructions(code))
    index = {inst.offset: at for at, inst in enumerate(raw)}
    depths: dict[int | None, int] = {}
    seen, pending = set(), [(0, 0)]
    while pending:
        at, depth = pending.pop()
        if at in seen:
            continue
        seen.add(at)
        inst = raw[at]
        if inst.opcode in dis.hasjrel:
            pending.append((index[inst.argval], depth + dis.stack_effect(inst.opcode, inst.arg, jump=True)))
        if not inst.opname.startswith(_NEVER_FALL_THROUGH):
            pending.append((at + 1, depth + dis.stack_effect(inst.opcode, inst.arg, jump=False)))
            if not raw[at + 1].is_jump_target or raw[at + 1].offset > inst.offset + 2:
                depths[inst.offset] = depth
    return depths


def continuation(code: CodeType, entry: Entry, stops: tuple[Stop, ...] = ()) -> CodeType:
    """`code`, started in the middle. One more free variable holds a tuple with the frame's state.

    That tuple has the exception being handled, if any, the values of the bound slots, and then those of the stack
    slots that are not NULL. The new variable comes last, so no slot moves.
    """
    location = InstrLocation(code.co_firstlineno, code.co_firstlineno, None, None)
    prefix = _assembled(_prologue(code, entry), location)
    shift = _units(prefix)
    original = ConcreteBytecode.from_code(code, extended_arg=True)
    for stop in stops:
        _divert(original, stop, location)
    for handler in original.exception_table:
        handler.start_offset += shift
        handler.stop_offset += shift
        handler.target += shift
    original[:0] = prefix
    original.freevars = [*original.freevars, _HIDDEN]
    original.argcount = int(code.co_argcount > 0 and 0 in entry.bound)  # `super()` looks for a first argument.
    original.posonlyargcount = original.kwonlyargcount = 0
    original.flags = _PLAIN_FLAGS
    return original.to_code(stacksize=code.co_stacksize + len(entry.bound) + 3, compute_exception_stack_depths=False)


def _assembled(instructions: Iterator[tuple[Any, ...]], location: InstrLocation) -> list[ConcreteInstr]:
    found: list[ConcreteInstr] = []
    for name, *argument in instructions:
        found.append(ConcreteInstr(name, *argument, location=location))
        found += [ConcreteInstr("CACHE", 0, location=location) for _ in range(found[-1].use_cache_opcodes())]
    return found


def _units(instructions: list[Any]) -> int:
    return sum(inst.size for inst in instructions) // 2


def _divert(code: ConcreteBytecode, stop: Stop, location: InstrLocation) -> None:
    """Overwrite two code units with a jump to new code at the end, so that no offset moves."""
    at = stop.offset // 2
    high, low = divmod(_units(code) - at - 2, 256)
    if high > 255:
        return  # CPython goes on to the end of the frame.
    code[at : at + 2] = _assembled(iter([("EXTENDED_ARG", high), ("JUMP_FORWARD", low)]), location)
    code.extend(_assembled(_epilogue(stop.depth, len(code.consts)), location))
    code.consts.append(stop.report)


def _epilogue(depth: int, report: int) -> Iterator[tuple[Any, ...]]:
    yield from [("BUILD_TUPLE", depth), ("LOAD_CONST", report), ("SWAP", 2)]  # It is called as a method of the tuple.
    yield from [("PRECALL", 0)] if sys.version_info < (3, 12) else []
    yield from [("CALL", 0), ("RETURN_VALUE",)]


def _prologue(code: CodeType, entry: Entry) -> Iterator[tuple[Any, ...]]:
    state, count = len(decoder.slot_names(code)), sum(entry.stack)
    yield "COPY_FREE_VARS", len(code.co_freevars) + 1
    yield "RESUME", 0
    yield "LOAD_DEREF", state
    yield "DELETE_DEREF", state
    yield "UNPACK_SEQUENCE", entry.handling + len(entry.bound) + count
    if entry.handling:
        yield from [("PUSH_EXC_INFO",), ("POP_TOP",), ("POP_TOP",)]
    yield from (("STORE_FAST", slot) for slot in entry.bound)
    # The stack's values now lie in reverse order.
    for low in range(1, count // 2 + 1):
        high = count + 1 - low
        yield from [("SWAP", high)] if low == 1 else [("SWAP", low), ("SWAP", high), ("SWAP", low)]
    # Each NULL is pushed, then sunk into its place.
    for at, is_value in enumerate(entry.stack):
        if not is_value:
            yield ("PUSH_NULL",)
            yield from (("SWAP", depth) for depth in range(sum(entry.stack[at:]) + 1, 1, -1))
    yield "JUMP_FORWARD", entry.offset // 2
