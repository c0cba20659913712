"""What compiled programs call at run time, as they hand control or an exception over to CPython."""

from __future__ import annotations

import functools
import operator
import sys
import types
import warnings
from collections.abc import Callable, Sequence
from types import TracebackType
from typing import Any

from sot.frontend import emitter
from sot.frontend.guards import GUARDS_FILENAME
from sot.frontend.shelter import BUILTINS
from sot.graph.types import UNBOUND

globals()["__builtins__"] = BUILTINS
_FRAMES_OF_THE_DRIVER = 3  # The traced function, the guards and the program.


def bind_keywords(names: tuple[str, ...], function: Any, *args: Any) -> Callable[[], Any]:
    split = len(args) - len(names)
    return functools.partial(operator.call, function, *args[:split], **dict(zip(names, args[split:], strict=True)))


def bind_warning(depth: int, message: Any, category: Any = None, stacklevel: Any = 1, *args: Any, **kwargs: Any) -> Any:
    """`warnings.warn`, to be called under `depth` stand-in frames. Beyond those, it must look past sot's own."""
    level = stacklevel + _FRAMES_OF_THE_DRIVER if type(stacklevel) is int and stacklevel > depth else stacklevel
    return functools.partial(warnings.warn, message, category, level, *args, **kwargs)


class Continuation:
    """Makes the function that runs the rest of one frame in CPython, from the values of a FrameShape."""

    def __init__(
        self, code: types.CodeType, scope: dict[str, Any], start: emitter.Entry, stops: tuple[emitter.Stop, ...]
    ) -> None:
        self.code, self.scope, self.start = code, scope, start
        self._code_for = functools.cache(functools.partial(emitter.continuation, code, stops=stops))
        self._code_for(start)  # The usual one is made while the compiler is sheltered.

    def function(self, *values: Any) -> Callable[[], Any]:
        start, remaining = self.start, iter(values[self.start.handling :])
        bound = tuple(slot for slot in start.bound if next(remaining) is not UNBOUND)
        stack = tuple(is_value and next(remaining) is not UNBOUND for is_value in start.stack)
        state = tuple(value for value in values if value is not UNBOUND)
        closure = (*(types.CellType() for _ in self.code.co_freevars), types.CellType(state))
        code = self._code_for(start._replace(bound=bound, stack=stack))
        return types.FunctionType(code, self.scope, None, (None,) * code.co_argcount, closure)


class Stopped:
    """What a continuation returns from a Stop: the state of its frame there."""

    def __init__(self, pc: int, stack: tuple[Any, ...]) -> None:
        self.pc, self.stack, self.variables = pc, stack, dict(sys._getframe(1).f_locals)


class Rejoining:
    """Finds where compiled code goes on after a continuation: at one of its stops, or else in its caller."""

    def __init__(self, names: Sequence[str], cells: Sequence[str], stops: dict[int, Any], in_caller: Any) -> None:
        self.names, self.cells, self.stops, self.in_caller = names, cells, stops, in_caller

    def point(self, result: Any) -> Any:
        return self.stops[result.pc] if type(result) is Stopped else self.in_caller

    def values(self, result: Any, of_callers: tuple[Any, ...], *cells: types.CellType) -> tuple[Any, ...]:
        if type(result) is not Stopped:
            return *of_callers, result
        variables = result.variables | dict(zip(self.cells, cells, strict=True))
        return *of_callers, *[variables.get(name, UNBOUND) for name in self.names], *result.stack


# Exceptions


def throw(error: BaseException) -> None:
    context = error.__context__
    try:
        raise error
    finally:
        if context is not None:  # Raising puts whatever the caller is handling in its place.
            error.__context__ = context
        del error, context  # The traceback holds this frame.


def call_while_handling(error: BaseException, function: Callable[..., Any], *args: Any) -> Any:
    traceback, context = error.__traceback__, error.__context__
    try:
        raise error
    except BaseException:
        error.__traceback__, error.__context__ = traceback, context
        return function(*args)


def set_context(error: BaseException, handled: BaseException) -> None:
    if error is not handled:
        error.__context__ = handled


def _is_plumbing(entry: TracebackType) -> bool:
    is_side_exit = entry.tb_frame.f_globals.get("__name__") == "sot.runtime.kernels" and entry.tb_next is not None
    return is_side_exit or entry.tb_frame.f_globals is globals()


def _after_program(program: TracebackType | None) -> TracebackType | None:
    """A traceback from a program's frame on, without that frame if it was only handing over."""
    entry = program and program.tb_next
    if entry is None or not (_is_plumbing(entry) or emitter.is_emitted(entry.tb_frame.f_code)):
        return program
    while entry and _is_plumbing(entry):
        entry = entry.tb_next
    return entry


def forget_callers(error: BaseException, count: int) -> None:
    """Shorten the traceback of a call at a break: the exception has yet to pass through `count` of its frames."""
    entry = _after_program(error.__traceback__)
    for _ in range(count):
        if entry and emitter.is_emitted(entry.tb_frame.f_code):
            entry = entry.tb_next
    error.__traceback__ = entry


def forget_inlined_callers(error: BaseException, count: int) -> None:
    """As `forget_callers`, for the error of a node."""
    for _ in range(count):
        if error.__traceback__ and error.__traceback__.tb_next:
            error.__traceback__ = error.__traceback__.tb_next


def hide_own_frames(error: BaseException) -> None:
    """Take sot's frames out of the traceback of an exception that has just reached a traced function."""
    driver = error.__traceback__
    if driver and driver.tb_next and driver.tb_next.tb_frame.f_code.co_filename == GUARDS_FILENAME:
        driver.tb_next = _after_program(driver.tb_next.tb_next)
