"""`verify=True` finds differences, and leaves each effect done once."""

import dataclasses
import random

import numpy as np
import pytest

import sot
from sot import compiler

CALLS = 0
TOTALS = np.zeros(3)
pytestmark = pytest.mark.filterwarnings("error::sot.CompileWarning")


@pytest.fixture
def verified(backend):
    return sot.trace(verify=True, backend=backend)


@pytest.fixture
def miscompile(monkeypatch):
    """Stands in for a bug in sot: `damage(result, *inputs)` gives what each program returns."""

    def install(damage):
        translate = compiler.compile_program

        def faulty(*args, **kwargs):
            program = translate(*args, **kwargs)
            return lambda *inputs: (None, damage(program(*inputs)[1], *inputs))

        monkeypatch.setattr(compiler, "compile_program", faulty)

    return install


@dataclasses.dataclass(slots=True)
class Tally:
    count: int
    history: list


def test_effects_happen_once(verified):
    steps = 0

    @verified
    def f(x, tally, table):
        global CALLS
        nonlocal steps
        CALLS, steps = CALLS + 1, steps + 1
        TOTALS[:] += x
        x *= 2
        tally.count += 1
        tally.history.append(x.sum())
        table[len(table)] = tally.count
        return x

    calls, totals = CALLS, TOTALS.copy()
    x, tally, table = np.ones(3), Tally(0, []), {}
    assert f(x, tally, table) is x and f(x, tally, table) is x
    assert (x.tolist(), tally, table) == ([4, 4, 4], Tally(2, [6, 12]), {0: 1, 1: 2})
    assert (CALLS - calls, steps, (TOTALS - totals).tolist()) == (2, 2, [3, 3, 3])


def test_an_attribute_of_a_class_changes_once(verified):
    class Counter:
        made = 0

    @verified
    def f():
        Counter.made += 1

    f()
    assert Counter.made == 1


def test_overlapping_strided_arguments_stay_so(verified):
    def f(a, b):
        a += b
        b *= 2
        return a[::2]

    ours, theirs = np.arange(12.0), np.arange(12.0)
    got, want = verified(f)(ours[2::2], ours[-3::-2]), f(theirs[2::2], theirs[-3::-2])
    assert ours.tolist() == theirs.tolist()
    assert got.strides == want.strides and np.shares_memory(got, ours)


def test_random_streams_advance_once(verified):
    def f(rng):
        return rng.normal(size=3) + np.random.rand(3)

    def draws(function):
        rng = np.random.default_rng(0)
        np.random.seed(1)
        random.seed(2)
        return function(rng).tolist(), rng.random(), np.random.rand(), random.random()

    assert draws(verified(f)) == draws(f)


def test_an_error_is_raised_after_the_earlier_effects(verified):
    @verified
    def f(x, i):
        x += 1
        return x[i]

    x = np.zeros(2)
    with pytest.raises(IndexError):
        f(x, 5)
    assert x.tolist() == [1, 1]


def test_a_warning_is_given_once(verified):
    with pytest.warns(RuntimeWarning, match="divide") as caught:
        verified(lambda x: 1 / x)(np.zeros(2))
    assert len(caught) == 1


def test_a_function_that_prints_runs_once_and_says_so_once(verified, capsys):
    @verified
    def f(x):
        x += 1
        print("step")

    x = np.zeros(1)
    with pytest.warns(sot.CompileWarning, match="not verified") as caught:
        f(x), f(x)
    assert (len(caught), caught[0].filename) == (1, __file__)
    assert (capsys.readouterr().out, x.tolist()) == ("step\nstep\n", [2])


def test_an_iterator_is_consumed_once(verified):
    items = iter([1, 2, 3])
    with pytest.warns(sot.CompileWarning, match="not verified"):
        assert verified(lambda it: next(it))(items) == 1
    assert list(items) == [2, 3]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda y, x: y + np.array([0, 1e-3, 0]), r"the result\[1\] is 2.001 when compiled, but 2.0"),
        (lambda y, x: y.astype(np.float32), "float32"),
        (lambda y, x: y[:2], r"shape \(2,\)"),
        (lambda y, x: y.tolist(), "list"),
        (lambda y, x: x.fill(7) or y, r"x\[0\] is 7.0"),
        (lambda y, x: x, "the same object as x"),
        (lambda y, x: 1 // 0, "ZeroDivisionError"),
    ],
)
def test_a_difference_is_named(miscompile, damage, message):
    miscompile(damage)
    with pytest.raises(sot.MismatchError, match=message):
        sot.trace(lambda x: x * 2, verify=True, backend="numpy")(np.ones(3))


def test_rounding_and_nan_are_no_difference(miscompile):
    miscompile(lambda y, x: y * (1 + 1e-12))
    sot.trace(lambda x: x * 2, verify=True, backend="numpy")(np.array([1, np.nan, np.inf, 0]))


def test_integers_have_no_tolerance(miscompile):
    miscompile(lambda y, x: y + 1)
    with pytest.raises(sot.MismatchError):
        sot.trace(lambda x: x * 2, verify=True, backend="numpy")(np.array([2**60]))


def test_a_wrong_global_is_a_difference(miscompile, monkeypatch):
    def f(x):
        global CALLS
        CALLS += 1

    monkeypatch.setitem(globals(), "CALLS", 0)
    miscompile(lambda *_: globals().update(CALLS=5))
    with pytest.raises(sot.MismatchError, match="CALLS is 5"):
        sot.trace(f, verify=True, backend="numpy")(np.ones(1))


def test_a_sum_that_cancels_is_no_mismatch():
    residual = sot.trace(lambda x: (x - x.mean()).sum(), verify=True)
    for seed in range(10):
        assert abs(residual(np.random.default_rng(seed).random(1000))) < 1e-12
