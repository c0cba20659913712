"""How often a function is compiled, how long that takes, and what its guards hold on to."""

import gc
import weakref

import numpy as np
import pytest

import sot
from sot.compiler import RECOMPILE_LIMIT
from sot.frontend import evaluator
from tests.frontend.support import agree, define, segments


class Box:
    def __init__(self, a):
        self.a = a

    def scaled(self):
        return self.a * 2


def plain(a, box, function, items):
    return function(a + box.scaled() + items[0]).sum()


def with_a_break(a, box, function, items):
    for item in items:
        print(end="")
        a = function(a + item + box.a)
    return a.sum()


def with_an_exception(a, box, function, items):
    try:
        raise KeyError(box)
    except KeyError as error:
        print(end="")
        return error.__traceback__.tb_lineno + function(a).sum()


@pytest.mark.parametrize("function", [plain, with_a_break, with_an_exception])
def test_no_argument_is_kept_alive_even_without_the_collector(function):
    traced = sot.trace(function, backend="numpy")

    def call():
        arrays = [np.ones(3) for _ in range(4)]
        box, hidden = Box(arrays[1]), arrays[2]
        callback = lambda a: a + hidden
        traced(arrays[0], box, callback, [arrays[3]])
        return [weakref.ref(x) for x in (*arrays, box, callback)]

    gc.disable()
    try:
        assert not [ref for ref in call() + call() if ref() is not None]
    finally:
        gc.enable()


def test_a_short_axis_of_a_large_array_is_compiled_in_for_its_first_three_values():
    traced = sot.trace(lambda points: points.sum(axis=1), backend="numpy")
    for width in range(2, 12):
        assert (traced(np.ones((40_000, width))) == width).all()
    widths = [segment.traced.params[0].array.shape[1] for segment in segments(traced)]
    assert widths[:3] == [2, 3, 4] and len(widths) == 4


@pytest.mark.parametrize("lengths", [range(2, 42), range(1, 4000, 100), range(140, 100, -1), range(41, 1, -1)])
def test_lengths_floats_and_step_counts_compile_at_most_twice(lengths):
    def relax(u, rate, steps):
        u = u.copy()
        for _ in range(steps):
            u[1:-1] += rate * (u[2:] - u[:-2])
        return u.mean() / len(u)

    calls = [(np.arange(float(n)), 0.01 * at, at % 7 + 1) for at, n in enumerate(lengths)]
    assert len(segments(agree(relax, *calls, whole=True))) <= 2


@pytest.mark.parametrize("breaks_first", [False, True])
def test_past_the_limit_cpython_runs_the_call_with_one_warning(breaks_first):
    def f(a, thing):
        try:
            for _ in range(2):
                if breaks_first:
                    print(end="")
                a = a + thing.amount
        finally:
            thing.done = True
        return a

    traced = sot.trace(f, backend="numpy")
    with pytest.warns(sot.CompileWarning, match=r"type\(.*\) is \w+` kept failing") as caught:
        for amount in range(RECOMPILE_LIMIT + 5):
            thing = type("Thing", (), {"amount": amount})()
            assert traced(np.zeros(2), thing).tolist() == [2 * amount] * 2
            assert thing.done
    assert len(caught) == 1


@pytest.fixture
def steps_to_trace(monkeypatch):
    counted, step = [], evaluator.step
    monkeypatch.setattr(evaluator, "step", lambda t: counted.append(None) or step(t))

    def count(source):
        counted.clear()
        sot.trace(define(source), backend="numpy", fullgraph=True)(np.ones(3), 1)
        return len(counted)

    return count


@pytest.mark.parametrize(
    "statement", ["a = a * {0}", "if a[0] > {0}: s += a[1]", "if a[0] == -{0}: return {0}", "for x in range(n): s += x"]
)
def test_tracing_is_linear_in_statements(statement, steps_to_trace):
    def source(count):
        return "\n ".join(["def f(a, n):", "s = 0.0", *map(statement.format, range(count)), "return s"])

    assert steps_to_trace(source(160)) < 4.5 * steps_to_trace(source(40))


@pytest.mark.parametrize(
    "start, update",
    [("0", "s += a[0]"), ("0", "s = s + a"), ("None", "s = a[0] if s is None else s + 1"), ("[]", "s.append(a[0])")],
)
def test_tracing_a_nest_is_not_exponential(start, update, steps_to_trace):
    def source(depth):
        loops = [" " * level + f"for i{level} in range(n):" for level in range(depth)]
        return "\n ".join(["def f(a, n):", f"s = {start}", *loops, " " * depth + update, "return s"])

    assert steps_to_trace(source(12)) < 9 * steps_to_trace(source(6))
