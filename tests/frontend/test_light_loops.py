"""A loop that does too little between its breaks runs in CPython, and compiled code goes on after it."""

import contextlib
import traceback
import zlib

import numpy as np
import pytest

import sot
from tests.frontend.support import agree, segments

A = np.arange(40.0)
PROGRAMS = []


def program(function):
    PROGRAMS.append(function)
    return function


def opaque(value):
    return zlib.crc32(b"") + value


def left_to_cpython(traced):
    return [found for found in sot.stats(traced).breaks if found.reason_id == "light-loop"]


@program
def followed_by_arrays(a, n):
    total = 0
    for i in range(n):
        total += opaque(i)
    return a * total + i


@program
def with_early_exits(a, n):
    i = 0
    while i < n:
        i = opaque(i) + 1
        if i == 30:
            found = i
            break
        if i == 20 and n == 25:
            return "early"
    else:
        del a
    return sorted(locals()), found


@program
def nested(a, n):
    for row in range(3):
        for _ in range(n):
            row += opaque(1)
        a = a + row
    return a


@program
def with_cells(a, n):
    total = 0

    def add(value):
        nonlocal total
        total += opaque(value)

    for i in range(n):
        add(i)
    add(1)
    return a + total, add.__closure__[0].cell_contents


@program
def in_a_comprehension(a, n):
    i = a
    return [opaque(i) * n for i in range(n)], i, [lambda: n for n in (1, 2)][0]()


@program
def in_a_polyfill(a, n):
    return a + sum(map(opaque, range(n)))


@program
def in_a_callee(a, n):
    return [a, followed_by_arrays(a, n) + followed_by_arrays(a + 1, n)]


@program
def in_handlers(a, n):
    log = []
    for attempt in range(3):
        try:
            with contextlib.suppress(KeyError), np.errstate(divide="ignore"):
                for i in range(n):
                    log.append(opaque(i) // (i - 30 * attempt - 20))
                log.append(a / 0)
        except ZeroDivisionError:
            for i in range(n):
                log.append(opaque(i))
        finally:
            log.append(attempt)
    return log, np.geterr()


@program
def failing(a, n):
    for i in range(n):
        a[opaque(i)] = i
    return a


@pytest.mark.parametrize("function", PROGRAMS)
def test_a_detour_changes_nothing(function, monkeypatch):
    monkeypatch.setattr("sot.points.FIRST_REVIEW", 8)
    assert left_to_cpython(agree(function, (A, 50), (A, 25), (A, 12), (A, 0)))


def test_the_code_after_the_loop_is_still_compiled():
    def f(a, n):
        for _ in range(n):
            zlib.crc32(b"")
        for i in range(len(a)):
            a[i] += i

    traced = agree(f, (A, 3000))
    (found,) = left_to_cpython(traced)
    assert found.lineno == f.__code__.co_firstlineno + 1
    assert "store" in [node.op.name for node in segments(traced)[-1].traced.walk()]


def test_an_error_on_a_detour_has_the_users_traceback(monkeypatch):
    monkeypatch.setattr("sot.points.FIRST_REVIEW", 8)
    with pytest.raises(IndexError) as raised:
        sot.trace(failing)(A.copy(), 50)
    last = traceback.extract_tb(raised.value.__traceback__)[-1]
    assert (last.name, last.line) == ("failing", "a[opaque(i)] = i")


def with_arrays(a, n):
    for _ in range(n):
        a = np.minimum(a * 0.5 + 1, 7) - a / 4
        zlib.crc32(b"")
    return a


def with_an_inner_loop(a, n):
    for _ in range(n):
        for i in range(len(a)):
            a[i] += 1
        zlib.crc32(b"")


def with_a_rare_break(a, n):
    total = 0
    for i in range(50 * n):
        total += i
        if i % 50 == 0:
            zlib.crc32(b"")
    return total


@pytest.mark.parametrize("function", [with_arrays, with_an_inner_loop, with_a_rare_break])
def test_a_loop_that_pays_for_its_breaks_stays_compiled(function):
    assert not left_to_cpython(agree(function, (np.arange(200.0), 1100)))


def test_a_loop_that_keeps_catching_errors_is_left_to_cpython():
    def f(a, n):
        total = 0
        for i in range(n):
            try:
                total += a[i]
            except IndexError:
                total += 1
        return total

    assert left_to_cpython(agree(f, (A, 3000)))


def test_a_loop_that_keeps_recompiling_is_left_to_cpython():
    def f(n):
        stack, pairs = [], []
        for i in range(n):
            stack.append([i * 7 % 11, i])
            while len(stack) > 2 and stack[-1][0] < stack[-2][0]:
                pairs.append(stack.pop(-2))
        return stack, pairs

    traced = agree(f, (3000,))
    assert left_to_cpython(traced)
    assert len(segments(traced)) < 32


def test_a_heavy_loop_that_recompiles_on_every_lap_is_left_to_cpython(monkeypatch):
    monkeypatch.setattr("sot.points._MOST_WASTED_STEPS", 50)

    def f(arrays):
        for a in arrays:
            zlib.crc32(b"")
            a += a * 2

    traced = agree(f, ([np.ones((1,) * rank + (5000,)) for rank in range(30)],))
    assert left_to_cpython(traced)
    assert len(segments(traced)) < 12
