"""Each reason for a graph break, and what a break costs."""

import pathlib
import sys
import tracemalloc
import zlib

import numpy as np
import pytest

import sot
from sot.frontend.signals import Reason
from tests.frontend.support import agree, segments

A = np.arange(4.0)


def opaque_call(a):
    return a + zlib.crc32(b"x")


def unsupported_operation(a):
    return sorted([(a[1], "p"), (a[0], "q")])


def changing_value(a):
    totals = {}
    for at in range(100):
        totals[at * complex(a[1])] = at
    return totals


def generator_escapes(a):
    return (value for value in a)


def recursion(a):
    return a if a[1] > 8 else recursion(a * 2)


def unsupported_syntax(a):
    try:
        a = a + 1
        raise ExceptionGroup("several", [KeyError()])
    except* KeyError:
        a = a * 2
    return a


def light_loop(a):
    for _ in range(2000):
        zlib.crc32(b"x")
    return a + 1


def requested(a):
    sot.graph_break()
    return a + 1


def too_large(a):
    for _ in (0,) * 16:
        for _ in (1,) * 16:
            for _ in (2,) * 16:
                pass
    return a + 1


@pytest.mark.parametrize("reason", Reason, ids=lambda reason: reason.id)
def test_each_reason_is_provoked_and_documented(reason, monkeypatch):
    monkeypatch.setattr("sot.frontend.regions.MAX_STEPS", 5000)
    function = globals()[reason.id.replace("-", "_")]
    assert reason.id in {found.reason_id for found in sot.stats(agree(function, (A,))).breaks}
    assert f"## `{reason.id}`" in (pathlib.Path(__file__).parents[2] / "docs" / "graph-breaks.md").read_text()


def test_a_break_in_a_loop_needs_one_variant_and_no_more_memory(monkeypatch):
    monkeypatch.setattr("sot.points.FIRST_REVIEW", 10**6)

    def f(n):
        total = 0
        for i in range(n):
            total += zlib.crc32(b"") + i % 2
        return total

    traced = agree(f, (20,))
    assert len(segments(traced)) == 2
    tracemalloc.start()
    try:
        assert traced(20_000) == 10_000
        assert tracemalloc.get_traced_memory()[1] < 20_000
    finally:
        tracemalloc.stop()


def test_a_loop_over_a_long_list_resumes_without_a_variant_for_each_item():
    def f(arrays, table):
        for a in arrays:
            print(a.sum())
        for name, a in table.items():
            print(name, a.sum())

    traced = agree(f, ([A + k for k in range(40)], {f"w{k}": A * k for k in range(40)}))
    assert len(segments(traced)) <= 8
    assert {found.reason for found in sot.stats(traced).breaks} == {"sot cannot see what print does"}


def test_resuming_a_loop_does_not_read_the_whole_of_a_long_container():
    def f(items, table):
        for item in items:
            print(item)
        for key in table:
            print(key)

    traced = agree(f, ([0.5] * 300, dict.fromkeys(range(300))))
    resumed = [str(guard) for segment in segments(traced)[1:] for guard in segment.guards]
    assert not any("_item_classes" in guard for guard in resumed)
    assert any("dict_keyiterator" in found.reason for found in sot.stats(traced).breaks)


def test_recursion_around_a_break_does_not_compile_each_call():
    def fibonacci(n):
        print(n)
        return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

    assert len(segments(agree(fibonacci, (9,)))) < 8


def test_an_opaque_iterable_is_consumed_at_a_single_break():
    def f(text):
        return sum(memoryview(text)), list(memoryview(text)), max(memoryview(text))

    assert len(segments(agree(f, (b"abcdef",)))) == 7


def test_a_predicate_that_breaks_keeps_its_filter_in_step():
    def is_odd(value):
        print(value)
        return value % 2

    def f(n, log):
        for at, value in enumerate(filter(is_odd, range(n))):
            log.append((at, value))

    agree(f, (9, []))


def test_a_generator_that_yields_while_handling_keeps_its_exception_to_itself():
    def steps():
        try:
            raise KeyError
        except KeyError:
            yield 1
            yield sys.exception()

    def f():
        generator = steps()
        return next(generator), sys.exception(), next(generator)

    agree(f)
