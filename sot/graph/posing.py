"""Compiles generated Python whose lines pose as the user's, so that warnings and tracebacks point there."""

from __future__ import annotations

import ast
import functools
import sys
import types
from collections.abc import Callable, Sequence
from typing import Any

from bytecode import ConcreteBytecode

from sot.graph.ir import Position


def posing_function(
    lines: Sequence[tuple[str, int]], home: Position | None, objects: dict[str, Any]
) -> Callable[..., Any]:
    """The function `program`, which `lines` define. Each has the number of the line of `home`'s file that it is to be.

    It has the user's globals, so it gets `objects` from cells.
    """
    first = lines[0][1]
    texts = [f"def outer({', '.join(objects)}):", *(f" {text}" for text, _ in lines), " return program"]
    numbers = [first, *(number for _, number in lines), first]
    tree = ast.parse("\n".join(texts))
    for node in ast.walk(tree):
        if number := getattr(node, "lineno", None):
            posed = numbers[number - 1]
            vars(node).update(lineno=posed, end_lineno=posed, col_offset=-1, end_col_offset=-1)
    module = compile(tree, home.code.co_filename if home else "<sot>", "exec")
    outer = next(code for code in module.co_consts if isinstance(code, types.CodeType))
    program = types.FunctionType(outer, home.globals if home else {})(*objects.values())
    if home:
        program.__code__ = program.__code__.replace(co_name=home.code.co_name, co_qualname=home.code.co_qualname)
    return program


def traceback_entry(position: Position, following: types.TracebackType | None) -> types.TracebackType:
    """An entry for a frame that was only simulated."""
    code = _idle_generator(position.code, position.code.co_filename, position.line)
    # The frame of a generator that never runs has no link to the program's, which holds the exception in turn.
    generator = types.FunctionType(code, position.globals)()
    return types.TracebackType(following, generator.gi_frame, generator.gi_frame.f_lasti, position.line)


@functools.lru_cache(maxsize=1024)
def _idle_generator(code: types.CodeType, filename: str, line: int) -> types.CodeType:
    """Code that looks like `code`, and is all on `line`. The filename is given as code objects ignore it in `==`."""
    generator = posing_function([("def program(): yield", line)], Position(code, line, {}), {})
    idle = ConcreteBytecode.from_code(generator.__code__)
    idle.first_lineno = code.co_firstlineno
    return idle.to_code()


def show_calls(position: Position | None) -> None:
    """Give the exception being handled an entry for each inlined call, in place of that of the caller's frame."""
    error = sys.exception()
    entry = error and error.__traceback__
    if error and entry and entry.tb_frame is sys._getframe(1):
        entry = entry.tb_next
        while position:
            entry, position = traceback_entry(position, entry), position.caller
        error.__traceback__ = entry
