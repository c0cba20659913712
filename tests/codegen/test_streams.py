"""Long draws from a PCG64 generator give NumPy's numbers, and leave its state."""

import concurrent.futures

import numpy as np
import pytest

import sot
from sot.codegen.routines import streams as routines
from sot.runtime import streams
from tests.cases.comparison import assert_same
from tests.cases.harness import attempt

N = streams.LEAST_DRAWS
DRAWS = {
    "random": lambda rng, n: rng.random(n),
    "uniform": lambda rng, n: rng.uniform(-3, 0.7, (n, 1)),
    "standard_normal": lambda rng, n: rng.standard_normal(size=[1, n]),
    "normal": lambda rng, n: rng.normal(scale=0.1, size=n),
    "standard_exponential": lambda rng, n: rng.standard_exponential(n),
    "exponential": lambda rng, n: rng.exponential(3, n),
    "integers": lambda rng, n: rng.integers(7, size=n),
    "wide integers": lambda rng, n: rng.integers(-9, 2**26 - 12345, n),
}


def check(function, *calls, source=np.random.PCG64):
    traced = sot.trace(function)
    ours, theirs = (np.random.Generator(source(5)) for _ in range(2))
    for args in calls:
        got, wanted = attempt(traced, ours, *args), attempt(function, theirs, *args)
        assert_same(got, wanted, "draws")
        assert not isinstance(wanted, np.ndarray) or got.tobytes() == wanted.tobytes()
        np.testing.assert_equal(ours.bit_generator.state, theirs.bit_generator.state)
    return traced


@pytest.mark.parametrize("name", DRAWS)
def test_draws_of_every_length_are_numpys(name, capsys):
    lengths = [300_001, *range(N - 2, N + 520), 0, 1, -1, 300_000]
    sot.print_ir(check(DRAWS[name], *zip(lengths)))
    assert "attempted_call" in capsys.readouterr().out


def test_a_spare_half_of_a_word_outlasts_other_draws():
    def f(rng, n):
        return [rng.integers(0, 9, n), rng.normal(size=n), rng.random(1, np.float32), rng.integers(0, 9, n + 1)]

    check(f, (N,), (N + 1,), (N + 1,), (N,))


@pytest.mark.parametrize("method", ["normal", "uniform", "integers"])
def test_odd_parameters_are_left_to_numpy(method):
    values = [1, 0, -0.0, 2.5, -3, np.inf, np.nan, 1e308, -1e308, 2**40, 2**70, np.float32(0.1), np.int64(4), True]
    pairs = [pair for x in values for pair in ((x, 3), (0, x), (x, x))]
    for pair in [*pairs, (-1e308, 1e308), (np.zeros(N), 2), ([0], 2)]:
        check(lambda rng, x, y: getattr(rng, method)(x, y, N), pair)


@pytest.mark.parametrize("source", [np.random.PCG64DXSM, np.random.MT19937, np.random.SFC64])
def test_other_sources_are_left_to_numpy(source):
    check(DRAWS["normal"], (N,), source=source)


def test_other_options_are_left_to_numpy():
    def f(rng, out):
        rng.random(out=out)
        others = rng.standard_normal(N, np.float32), rng.standard_exponential(N, method="inv")
        return out.copy(), others, rng.integers(0, 5, N, np.int8), rng.integers(0, 5, N, endpoint=True)

    check(f, (np.empty(N),))


def test_threads_that_share_a_generator_take_turns():
    ours, theirs, traced = np.random.default_rng(1), np.random.default_rng(1), sot.trace(DRAWS["standard_normal"])
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        got = pool.map(lambda _: traced(ours, 10 * N).tobytes(), range(30))
    assert set(got) == {theirs.standard_normal(10 * N).tobytes() for _ in range(30)}


def test_a_method_that_draws_otherwise_is_not_used(monkeypatch):
    assert streams._agrees_with_numpy(streams.exponential)
    monkeypatch.setattr(streams, "_EXPONENTIAL", routines.Layers(0, 8, 53))
    assert not streams._agrees_with_numpy(streams.exponential)
