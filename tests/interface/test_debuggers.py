"""A debugger sees the plain function, when it wants to; other trace hooks change nothing."""

import sys
import threading
import types

import numpy as np
import pytest

import sot
from tests.interface.support import python, write_script

SCRIPT = """
    def helper(x):
        inner = x + 40
        return inner

    @sot.trace(backend="numpy")
    def f(x):
        outer = helper(x) + 1
        return outer

    def unrelated():
        return 0

    breakpoint()
    f(np.ones(1))
    print("compiles:", sot.stats(f).compiles)
"""


@pytest.mark.parametrize(
    ("commands", "shown", "compiles"),
    [
        (["continue"], "", 1),
        (["break unrelated", "continue"], "", 1),
        (["break 11", "continue", "p outer", "continue"], "array([42.])", 0),
        (["break 6", "continue", "p inner", "continue"], "array([41.])", 0),
        (["next", "next", "continue"], "", 0),
    ],
)
def test_pdb(tmp_path, commands, shown, compiles):
    done = python(write_script(tmp_path, SCRIPT), stdin="\n".join(commands) + "\n", HOME=str(tmp_path))
    assert shown in done.stdout and f"compiles: {compiles}" in done.stdout, done.stdout + done.stderr


@pytest.fixture
def compiles_under_a_hook():
    def count(function):
        traced, previous = sot.trace(function, backend="numpy"), sys.gettrace()
        sys.settrace(lambda frame, event, arg: None)
        try:
            traced(np.ones(2))
        finally:
            sys.settrace(previous)
        return sot.stats(traced).compiles

    return count


def double(x):
    return x * 2


def test_a_coverage_tool_is_no_debugger(compiles_under_a_hook):
    assert compiles_under_a_hook(double) == 1


@pytest.mark.parametrize(("step", "offset", "compiles"), [(-1, 50, 1), (-1, 1, 0), (107, 50, 0)])
def test_a_stand_in_for_pydevd(compiles_under_a_hook, monkeypatch, step, offset, compiles):
    debugger = types.SimpleNamespace(breakpoints={__file__: {double.__code__.co_firstlineno + offset: None}})
    monkeypatch.setitem(sys.modules, "pydevd", types.SimpleNamespace(get_global_debugger=lambda: debugger))
    state = types.SimpleNamespace(pydev_step_cmd=step)
    monkeypatch.setattr(threading.current_thread(), "additional_info", state, raising=False)
    assert compiles_under_a_hook(double) == compiles
