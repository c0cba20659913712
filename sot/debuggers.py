"""Whether a debugger wants to see a function run line by line. Profilers and coverage tools do not count."""

from __future__ import annotations

import inspect
import os
import sys
import threading
import types
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

DEBUGGER_TOOL = 0  # sys.monitoring.DEBUGGER_ID
_NOT_STEPPING = -1  # In both bdb and pydevd.

# Every call of a traced function asks this, so it is a C function even where Python has no monitoring: bool(0).
monitoring_tool: Callable[[int], Any] = getattr(getattr(sys, "monitoring", None), "get_tool", bool)


class Session(NamedTuple):
    is_stepping: bool
    breakpoints: Mapping[str, Iterable[int]]  # Line numbers, by file.


def _bdb_session() -> Session | None:
    """pdb, ipdb, pudb and IDLE. Under `sys.monitoring`, only the frames know their debugger."""
    frames = [sys._getframe()]
    while caller := frames[-1].f_back:
        frames.append(caller)
    for hook in (sys.gettrace(), *(frame.f_trace for frame in frames)):
        debugger: Any = getattr(hook, "__self__", None)
        if any(cls.__module__ == "bdb" and cls.__name__ == "Bdb" for cls in type(debugger).__mro__):
            return Session(debugger.stoplineno != _NOT_STEPPING, debugger.breaks)
    return None


def _pydevd_session() -> Session | None:
    """VS Code, PyCharm and JupyterLab."""
    find = getattr(sys.modules.get("pydevd"), "get_global_debugger", None)
    if debugger := find and find():
        thread = getattr(threading.current_thread(), "additional_info", None)
        is_stepping = getattr(thread, "pydev_step_cmd", _NOT_STEPPING) != _NOT_STEPPING
        return Session(is_stepping, getattr(debugger, "breakpoints", {}))
    return None


def _with_nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _with_nested(constant)


def _reachable_code(candidate: Any, seen: set[Any]) -> Iterator[types.CodeType]:
    """The code of a function, and of the global functions that it names, which sot would inline."""
    function = getattr(candidate, "__func__", candidate) if inspect.ismethod(candidate) else candidate
    if not inspect.isfunction(function) or function in seen:
        return
    seen.add(function)
    yield from _reachable_code(getattr(function, "__wrapped__", None), seen)
    for code in _with_nested(function.__code__):
        yield code
        for name in code.co_names:
            yield from _reachable_code(function.__globals__.get(name), seen)


def _canonical(filename: str) -> str:
    return os.path.normcase(os.path.realpath(filename))


def is_watching(function: Callable[..., Any]) -> bool:
    """Whether a debugger is stepping, or has a breakpoint in `function`."""
    session = _bdb_session() or _pydevd_session()
    if session is None or session.is_stepping:
        return session is not None
    stops = {(_canonical(filename), line) for filename, lines in session.breakpoints.items() for line in lines}
    for code in _reachable_code(function, set()) if stops else ():
        filename = _canonical(code.co_filename)
        if any((filename, line) in stops for _, _, line in code.co_lines()):
            return True
    return False
