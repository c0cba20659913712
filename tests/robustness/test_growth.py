"""The work of a compile grows about linearly with the program. It is counted in calls, which no machine changes."""

import cProfile
import pstats

import numpy as np
import pytest

import sot
from tests.cases.comparison import assert_same
from tests.robustness.support import native


def program(lines):
    scope = {}
    exec("\n ".join(["def f(a, b, n):", "s = 0", *lines, "return a, s"]), scope)
    return scope["f"]


def arguments():
    return np.ones(500), np.ones(500), 1


def work_to_compile(lines):
    function = program(lines)
    with cProfile.Profile() as profile:
        result = native(function)(*arguments())
    assert_same(result, function(*arguments()))
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize("statement", ["a = a * 0.5 + b * {0}", "a[{0}] = a[{0} + 1] * 0.5 + b[{0}]"])
def test_ten_times_the_statements(statement):
    short, long = (work_to_compile(map(statement.format, range(count))) for count in (20, 200))
    assert long < 25 * short


def test_four_times_the_depth():
    def nest(depth):
        return [*(" " * at + f"for i{at} in range(n):" for at in range(depth)), " " * depth + "s += a[i0] * b[i1]"]

    assert work_to_compile(nest(12)) < 16 * work_to_compile(nest(3))


def test_a_function_that_keeps_missing_its_guards_runs_in_cpython():
    traced = sot.trace(lambda a: a + 1, backend="numpy")
    with pytest.warns(sot.CompileWarning, match="compiled 24 times") as caught:
        for rank in range(30):
            assert_same(traced(np.ones((1,) * rank)), np.ones((1,) * rank) + 1)
    assert (len(caught), sot.stats(traced).compiles) == (1, 24)
