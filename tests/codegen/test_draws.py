"""Draws inside kernels give NumPy's numbers, errors and warnings, and leave its state."""

import concurrent.futures
import signal
import warnings

import numpy as np
import pytest

import sot
from sot.codegen.draws import long_draws, sources
from sot.codegen.routines import streams
from sot.graph.control import Loop
from sot.graph.ir import Unsupported
from sot.ops.distributions import DISTRIBUTIONS
from sot.ops.draws import Random
from sot.runtime import draws, kernels
from tests.cases.comparison import assert_same
from tests.cases.harness import attempt, ramp

BIT_GENERATORS = [np.random.PCG64, np.random.PCG64DXSM, np.random.MT19937, np.random.SFC64, np.random.Philox]
OWNERS = [np.random.Generator, np.random.RandomState]
PLAIN = [name for name, row in DISTRIBUTIONS.items() if row.method not in ("choice", "shuffle")]


def state_of(rng):
    return rng.bit_generator.state if isinstance(rng, np.random.Generator) else rng.get_state(legacy=False)


def observe(function, rng, args):
    args = [x.copy() if isinstance(x, np.ndarray) and x.flags.writeable else x for x in args]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return attempt(function, rng, *args), args, {warning.category.__name__ for warning in caught}


def check(function, *calls, owner=np.random.Generator, bits=(np.random.PCG64,), backend="native"):
    traced = sot.trace(function, backend=backend)
    for source in bits:
        ours, theirs = (owner(source(5)) for _ in range(2))
        for args in calls:
            assert_same(observe(traced, ours, args), observe(function, theirs, args), f"draws for {args}")
            np.testing.assert_equal(state_of(ours), state_of(theirs))
    return traced


def assert_native(traced, exits=False):
    compiler = traced._sot_compiler
    assert not compiler.breaks
    outside = [node for segment in compiler.segments for node in segment.graph.nodes]
    assert not any(isinstance(node.op, Random | Loop) or node.op.name == "call" for node in outside)
    assert compiler.kernels and any(kernel.side_exits for kernel in compiler.kernels) == exits


def caller(row):
    method, options = row.function, dict(row.options)
    return lambda rng, values, size: method(rng, *values, size=size, **options)


@pytest.mark.parametrize("name", PLAIN)
def test_each_distribution_with_scalars_sizes_and_arrays(name):
    row = DISTRIBUTIONS[name]
    draw, values = caller(row), row.example()

    def f(rng, values, arrays, n):
        out = np.zeros((n, 5))
        for i in range(n):
            last = draw(rng, values, None)
            out[i] = last + draw(rng, values, 5) + draw(rng, arrays, None) + draw(rng, arrays, (2, 5))[1]
        return out, draw(rng, values, (n, 3)), draw(rng, values, None)

    arrays = [np.full(5, x) if at % 2 == 0 else x for at, x in enumerate(values)]
    assert_native(check(f, (values, arrays, 300), owner=row.cls, bits=BIT_GENERATORS))


@pytest.mark.parametrize("name", [name for name in PLAIN if DISTRIBUTIONS[name].parameters])
def test_parameters_at_and_beyond_the_ends_of_their_domains(name):
    row = DISTRIBUTIONS[name]
    draw = caller(row)

    def f(rng, values, n):
        out, tenth = np.zeros(n), np.zeros(n)
        for i in range(n):
            tenth[i] = rng.random() / 10
            out[i] = draw(rng, values, None)
        return out, tenth

    calls = []
    for at, (_, domain, _) in enumerate(row.parameters):
        odd = [-1, 0, 1, 2**31, 2**32, 2**32 + 5, 2**70] if domain.dtype.kind == "i" else [-1.0, -0.0, 0.0, 1.0, np.nan]
        # NumPy's rejection samplers never finish for some extremes.
        ends = [x for x in domain if row.method not in ("zipf", "vonmises", "beta")]
        for x in (*odd, *ends):
            values = row.example()
            values[at] = x
            calls.append((values, 9))
    check(f, *calls, owner=row.cls)


@pytest.mark.parametrize("method", ["normal", "uniform", "integers", "binomial"])
def test_parameters_of_other_classes(method):
    values = [3, 2.5, np.inf, 1e308, 2**70, np.float32(0.1), np.int8(4), np.uint64(7), True, None, 1j, "1"]
    values += [[1, 2], np.array(2), np.ones(3), np.ones(2, np.float32), np.ones((3, 1), np.int32), np.ones(0), [[1]]]
    for pair in [*(pair for x in values for pair in ((x, 1), (0, x))), (-1e308, 1e308), (0.0, -0.0)]:
        check(lambda rng, x, y: [getattr(rng, method)(x, y, size) for size in (None, 2, ())], pair)


LONG = {
    "random": lambda rng, n: rng.random(n),
    "uniform": lambda rng, n: rng.uniform(-3, 0.7, (n, 1)),
    "standard_normal": lambda rng, n: rng.standard_normal(size=[1, n]),
    "normal": lambda rng, n: rng.normal(scale=0.1, size=n),
    "flat normal": lambda rng, n: np.signbit(rng.normal(-0.0, 0.0, n)),
    "standard_exponential": lambda rng, n: rng.standard_exponential(n),
    "exponential": lambda rng, n: rng.exponential(3, n),
    "integers": lambda rng, n: rng.integers(7, size=n),
    "wide integers": lambda rng, n: rng.integers(-9, 2**26 - 12345, n),
    "choice": lambda rng, n: rng.choice(9, n),
}


@pytest.mark.parametrize("name", LONG)
def test_draws_of_every_length(name):
    assert_native(check(LONG[name], *zip([300_001, *range(2, 1100), 300_000])))
    check(LONG[name], *zip([300_001, 0, 1, -1]), bits=BIT_GENERATORS)


def test_spare_halves_and_spare_normals_outlast_other_draws():
    def f(rng, n):
        return [rng.integers(0, 9, n), rng.normal(size=n), rng.random(1, np.float32), rng.integers(0, 9, n + 1)]

    def legacy(rng, n):
        return [rng.randn(n), rng.randint(9), rng.standard_t(3), rng.normal(1, 2, n), rng.rand(n, 2), rng.randn()]

    check(f, (9000,), (9001,), (9001,), (9000,))
    check(legacy, (9000,), (9001,), (9001,), owner=np.random.RandomState, bits=BIT_GENERATORS)


def test_other_options_are_left_to_numpy():
    def f(rng, out):
        rng.random(out=out)
        others = rng.standard_normal(20, np.float32), rng.standard_exponential(20, method="inv")
        return out.copy(), others, rng.integers(0, 5, 20, np.int8), rng.integers(0, 5, dtype=int)

    check(f, (np.empty(20),))


SAMPLES = {
    "position": lambda rng, x, p: rng.choice(len(x)),
    "item": lambda rng, x, p: rng.choice(x),
    "from a list": lambda rng, x, p: rng.choice([-1, 1], p=[0.25, 0.75]),
    "items": lambda rng, x, p: rng.choice(x, (2, 3)),
    "weighted position": lambda rng, x, p: rng.choice(len(x), p=p),
    "weighted items": lambda rng, x, p: rng.choice(x[::-1], 5, True, p[::-1]),
    "permuted positions": lambda rng, x, p: rng.permutation(len(x)),
    "permuted items": lambda rng, x, p: rng.permutation(x[::2]),
    "permuted rows": lambda rng, x, p: rng.permutation(x[:, None] * p),
    "shuffle": lambda rng, x, p: (rng.shuffle(x[1::2]), x + 1)[1],
    "distinct": lambda rng, x, p: rng.choice(x, 7, replace=False),
    "row": lambda rng, x, p: rng.choice((x[:, None] * p).T),
    "rows": lambda rng, x, p: rng.choice(x[:, None] * p, 2),
}


@pytest.mark.parametrize("owner", OWNERS)
@pytest.mark.parametrize("name", SAMPLES)
def test_choices_and_shuffles(name, owner):
    sample = SAMPLES[name]

    def f(rng, x, p, n):
        last = sample(rng, x, p)
        total = last * 1
        for i in range(n):
            last = sample(rng, x, p)
            total = total + last * i
        return total, last

    p = np.arange(40) % 4 / 60
    traced = check(f, (ramp(40), p, 500), owner=owner, bits=BIT_GENERATORS)
    if owner is np.random.Generator or name not in ("distinct", "row", "rows"):
        assert_native(traced)
    wrong = [p * 1.1, p * (1 + 1.2e-8), p - 0.01, p * np.nan, p[:-1], p.astype(np.float32)]
    lengths = [(ramp(n), np.ones(n) / max(n, 1), 3) for n in (0, 1, 2, 7)]
    check(f, *((ramp(40), x, 3) for x in wrong), *lengths, (np.broadcast_to(1j, 40), p, 3), owner=owner)
    check(f, (ramp(40), p, 5), owner=owner, backend="numpy")


def test_loads_and_stores_keep_their_places_around_a_shuffle():
    def f(rng, x, y):
        own, total = x * 2, 0.0
        for i in range(1, len(x)):
            before = own + 1
            x[i] = x[i - 1] + own[0]
            rng.shuffle(x)
            rng.shuffle(own)
            total += x[i] * own[0] - y[0] + before[1] + (own + 1)[1]
        return total

    assert_native(check(f, (ramp(50), ramp(50))))
    check(lambda rng, x: f(rng, x, x[::-1]), (ramp(50),))


def test_a_few_distinct_positions_of_many():
    check(lambda rng, n, k: rng.choice(n, k, replace=False), *((n, k) for n in (200, 10_001) for k in (200, 201, 0)))


def test_an_error_or_a_side_exit_midway_draws_nothing_twice():
    def f(rng, scales, x, big):
        for i in range(len(scales)):
            step = rng.normal(0, scales[i], 3) * 2
            x[rng.integers(0, 5 + i // 30)] += step[0]
            big = big * 2 + rng.poisson(3)
        return big

    fine, bad = np.ones(29), np.where(np.arange(29) == 20, -1.0, 1.0)
    calls = [(fine, ramp(5), 0), (bad, ramp(5), 0), (fine, ramp(5), 2**50), (np.ones(300), ramp(5), -1)]
    assert_native(check(f, *calls, bits=BIT_GENERATORS), exits=True)


def test_only_the_arithmetic_around_a_draw_warns():
    def f(rng, x, mean):
        for i in range(len(x)):
            x[i] = 1 / x[i]
            x[i] += rng.lognormal(mean, 1.0)
        return x

    assert_native(check(f, (np.ones(9), 1e5), (np.zeros(9), 1e5), (np.zeros(9), 0.0)))


def test_work_that_waits_for_a_draw_still_warns_before_its_error():
    def f(rng, x, scale, n):
        for _ in range(n):
            x = 1 / x + rng.normal(0, scale, len(x))
        return x

    check(f, (np.zeros(50), 1.0, 5), (np.zeros(50), -1.0, 5), (np.ones(50), -1.0, 5))


def test_generators_take_turns_with_each_other_and_with_python():
    def f(rng, n):
        other, seen = np.random.default_rng(3), []
        for i in range(n):
            seen.append(rng.normal() * other.random() + rng.standard_gamma(2.0, dtype=np.float32))
            seen.append(np.random.default_rng(i).random() + rng.random())
        return seen

    check(f, (50,))


def test_the_functions_of_np_random():
    def f(n):
        total = 0.0
        for _ in range(n):
            total += np.random.rand() * np.random.randn(3)[np.random.randint(3)] + np.random.uniform(1, 2)
        return total, np.random.randn()

    traced = sot.trace(f, fullgraph=True)
    assert_same(*((np.random.seed(4), each(99)) for each in (traced, f)), "draws")
    assert_native(traced)


def count_up(rng, counts, n):
    for _ in range(n):
        counts[rng.integers(0, 64)] += 1


def test_threads_that_share_a_generator_lose_no_draw():
    ours, theirs, traced, n = np.random.default_rng(1), np.random.default_rng(1), sot.trace(count_up), 2_000_000
    counts = np.zeros((3, 64), int)

    def in_numpy(rng, counts, n):
        for _ in range(n // 10_000):
            counts += np.bincount(rng.integers(0, 64, 10_000), minlength=64)

    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda f, row: f(ours, row, n), [traced, traced, in_numpy], counts))
    assert (counts.sum(0) == np.bincount(theirs.integers(0, 64, 3 * n))).all()
    assert state_of(ours) == state_of(theirs)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer")
def test_ctrl_c_leaves_the_generator_unlocked_after_the_last_whole_iteration():
    ours, theirs, traced = np.random.default_rng(1), np.random.default_rng(1), sot.trace(count_up)
    counts = np.zeros(64, int)
    traced(ours, counts, 1000)
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.02)
        with pytest.raises(KeyboardInterrupt):
            traced(ours, counts, 10**13)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
    assert (counts == np.bincount(theirs.integers(0, 64, counts.sum()))).all()
    lock = ours.bit_generator.lock
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        assert pool.submit(lambda: lock.acquire(blocking=False) and not lock.release()).result()
    assert state_of(ours) == state_of(theirs)


def test_a_method_that_draws_otherwise_is_not_used(monkeypatch):
    row = DISTRIBUTIONS["Generator.exponential"]
    assert draws._agrees(row, 999, kernels.Kernel)
    monkeypatch.setitem(long_draws._LAYERS, "standard_exponential", streams.Layers(0, 8, 53))
    assert not draws._agrees(row, 999, kernels.Kernel)


def test_a_function_that_numpy_does_not_export_stays_a_call(monkeypatch):
    def missing(name):
        raise Unsupported(name)

    monkeypatch.setattr(sources, "exported", missing)
    monkeypatch.setattr(draws, "_is_faithful", draws._is_faithful.__wrapped__)
    assert not sot.stats(check(lambda rng: rng.gamma(2.0, size=9000), ())).kernels
