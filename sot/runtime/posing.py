"""Compiles generated Python whose lines pose as the user's, so that warnings and tracebacks point there."""

from __future__ import annotations

import ast
import types
from collections.abc import Callable, Sequence
from typing import Any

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
