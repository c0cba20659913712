"""A program may replace builtins and lower the recursion limit, and still be compiled."""

import builtins
import inspect
import sys

import numpy as np
import pytest

import sot
from tests.frontend.support import agree

A = np.arange(4.0)


@pytest.mark.parametrize("name", ["int", "iter", "len", "type", "isinstance", "tuple", "range", "getattr"])
def test_sot_does_not_call_a_builtin_that_the_program_has_replaced(name, backend):
    def f(a, table, name):
        original, calls = table[name], []
        table[name] = lambda *args: calls.append(args)
        try:
            for value in (a, a + 1):
                sot.graph_break()
                a = a * 2 + value
            del table[name]
            sot.graph_break()
            return a.tolist(), calls, name in table
        finally:
            table[name] = original

    traced, table = sot.trace(f, backend=backend), vars(builtins)
    original = table[name]
    try:
        result = traced(A, table, name)
    finally:
        left, table[name] = table.get(name), original  # Or a failure would take pytest with it.
    assert (result, left) == (f(A, table, name), original)


def test_traced_code_calls_the_replacement(monkeypatch):
    traced = sot.trace(lambda a: a + len(a) + builtins.len(a), fullgraph=True)
    with monkeypatch.context() as patch:
        patch.setattr(builtins, "len", lambda _: 50)
        replaced = traced(A)
    assert (replaced.tolist(), traced(A).tolist()) == ((A + 100).tolist(), (A + 8).tolist())


def test_a_few_frames_are_enough_to_compile(backend):
    traced, limit = sot.trace(lambda a: a * 2 + 1, backend=backend, fullgraph=True), sys.getrecursionlimit()
    sys.setrecursionlimit(len(inspect.stack(0)) + 30)
    try:
        result = traced(A)
    finally:
        sys.setrecursionlimit(limit)
    assert result.tolist() == [1, 3, 5, 7]


def test_a_long_chain_of_exceptions_is_built():
    def descend(depth):
        try:
            raise KeyError(depth)
        except KeyError as error:
            return descend(depth - 1) if depth else error.__context__.args

    agree(descend, (160,))
