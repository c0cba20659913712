"""The work of a compile grows about linearly with the program. It is counted in calls, which no machine changes."""

import cProfile
import pstats

import numpy as np
import pytest

import sot
from sot.codegen.machine import jit
from sot.tracing import compiler_of
from tests.cases.comparison import assert_same
from tests.robustness.support import native


def program(lines):
    scope = {"np": np}
    exec("\n ".join(["def f(a, b, n):", "s = 0", *lines, "return a, s"]), scope)
    return scope["f"]


def arguments():
    return np.ones(500), np.ones(500), 1


def work_to_compile(lines):
    """Python's calls, and the characters that LLVM is given."""
    function = program(lines)
    traced = native(function)
    with cProfile.Profile() as profile:
        result = traced(*arguments())
    assert_same(result, function(*arguments()))
    code = sum(len(kernel.module.text) for kernel in compiler_of(traced).kernels)
    return np.array([pstats.Stats(profile).total_calls, code])


@pytest.mark.parametrize("statement", ["a = a * 0.5 + b * {0}", "a[{0} % 400] = a[{0} % 400 + 1] * 0.5 + b[{0} % 400]"])
def test_200_and_2000_statements(statement):
    short, long = (work_to_compile(map(statement.format, range(count))) for count in (200, 2000))
    assert (long < 15 * short).all()


def test_a_very_long_run_of_reductions_is_left_to_numpy_but_its_loop_is_not():
    def lines(count):
        return [*(f"a = a - (a + {at}).max()" for at in range(count)), "for k in range(n):", " s += a[k]"]

    assert work_to_compile(lines(450))[1] < work_to_compile(lines(20))[1] / 3


def test_a_join_of_many_given_arrays_is_left_to_numpy():
    parts = [np.arange(9000.0) + at for at in range(100)]
    traced = native(lambda parts: np.array(parts).sum(axis=0))
    assert_same(traced(parts), np.array(parts).sum(axis=0))
    assert "concatenate" in [node.op.name for node in compiler_of(traced).segments[0].graph.nodes]


def test_many_live_values_and_many_side_exits():
    def loop(count):
        return ["for k in range(n):", *(f" if b[{at % (count // 2)}] > k: s += {at}" for at in range(count))]

    assert (work_to_compile(loop(200)) < 6 * work_to_compile(loop(50))).all()


def test_nests_3_and_12_deep():
    def nest(depth):
        return [*(" " * at + f"for i{at} in range(n):" for at in range(depth)), " " * depth + "s += a[i0] * b[i1]"]

    assert (work_to_compile(nest(12)) < 16 * work_to_compile(nest(3))).all()


def test_a_function_that_keeps_missing_its_guards_runs_in_cpython():
    traced = sot.trace(lambda a: a + 1, backend="numpy")
    with pytest.warns(sot.CompileWarning, match="compiled 24 times") as caught:
        for rank in range(30):
            assert_same(traced(np.ones((1,) * rank)), np.ones((1,) * rank) + 1)
    assert (len(caught), sot.stats(traced).compiles) == (1, 24)


def test_a_kernel_with_very_many_branches_is_right_with_the_light_passes(monkeypatch):
    used, light = [], jit._light_passes
    monkeypatch.setattr(jit, "_light_passes", lambda: used.append(True) or light())
    function = program(["for k in range(n):", *(f" if b[{at}] > k: s += {at}" for at in range(450)), "a *= s / b"])
    assert_same(native(function)(*arguments()), function(*arguments()))
    assert used


def chain(depth, body):
    """Functions that each call the next, as `{}` in `body`."""
    scope = {f"f{depth}": lambda a, b, n: a + 1}
    for at in range(depth):
        exec(f"def f{at}(a, b, n):\n {body.format(f'f{at + 1}(a, b, n)')}\n return a", scope)
    return scope["f0"]


PAST_A_LIMIT = {
    "nested regions": (lambda: chain(70, "for _ in range(n): a = {}"), "too-large"),
    "unrolling": (lambda: program(["kept = ()", "while len(kept) < 2100:", " kept += (a,)"]), "too-large"),
    "inlined calls": (lambda: chain(160, "a = {}"), "recursion"),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_past_a_limit_the_code_runs_in_cpython(name):
    make, reason = PAST_A_LIMIT[name]
    function = make()
    traced = sot.trace(function, backend="numpy")
    assert_same(traced(*arguments()), function(*arguments()))
    assert {found.reason_id for found in sot.stats(traced).breaks} == {reason}
