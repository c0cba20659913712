"""NumPy's helpers that take callbacks or give iterators, and the standard library's random numbers."""

import itertools
import math
import random
import warnings

import numpy as np
import pytest

import sot
from sot.graph.control import Loop
from tests.cases.comparison import assert_same
from tests.cases.harness import attempt, ramp

X, M = ramp(40), ramp(35, 6)
CUBE = ramp(3, 4, 5)
INTS = np.arange(-20, 20)


def observe(function, args):
    log, args = [], [x.copy("K") if isinstance(x, np.ndarray) else x for x in args]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        random.seed(3)
        result = attempt(function, log, *args)
    return result, log, args, {warning.category for warning in caught}, random.getstate()


def check(function, *calls, whole=False):
    """`function` takes a list to log to, and then the arguments of each call. With `whole`, of the first only."""
    for backend in ("numpy", "native"):
        traced = sot.trace(function, backend=backend)
        for args in calls:
            assert_same(observe(traced, args), observe(function, args), f"{backend}, {args}")
            if whole and args is calls[0]:
                assert not sot.stats(traced).breaks
    return traced


def assert_native(traced):
    nodes = traced._sot_compiler.segments[0].graph.nodes
    assert not any(isinstance(node.op, Loop) for node in nodes)
    assert not any("call" in node.op.name for outer in nodes for node in outer.walk(handlers=False))


def test_vectorize_reports_the_overflow_of_pythons_own_floats():
    def f(log, x):
        return vectorized(x)

    vectorized = np.vectorize(lambda t: t * 1e308)
    check(f, (np.arange(40.0),))


ALONG = {
    "scalar": lambda line: line.max() - line.min(),
    "vector": lambda line: line[::-1] * 2,
    "matrix": lambda line: np.outer(line, line[:2]).T,
    "list": lambda line: [line[0], 1],
    "int first": lambda line: 1 if line[0] < -1 else line[0],
    "ragged": lambda line: line[line > 0],
    "in place": lambda line: np.negative(line, out=line),
    "text": lambda line: str(line[0]),
}


@pytest.mark.parametrize("name", ALONG)
def test_apply_along_axis(name):
    function = ALONG[name]
    others = [(0, M), (-2, CUBE), (0, CUBE.T), (0, X), (2, M), (1, M[:0]), (0, M[:0]), (0, [[1.0], [2.0]])]
    whole = name in ("scalar", "vector", "matrix", "list", "in place")
    check(lambda log, axis, x: np.apply_along_axis(function, axis, x), (1, M), *others, whole=whole)


def test_apply_along_axis_passes_arguments_on():
    def f(log, x):
        return np.apply_along_axis(lambda line, k, *, by: log.append(line[k]) or line * by, 1, x, 2, by=3)

    check(f, (M,), whole=True)


def test_piecewise():
    def f(log, x, edge):
        pieces = [lambda t, k: log.append(t.size) or t * k, 1.5, lambda t, k: np.abs(t)]
        return np.piecewise(x, [x < edge, x > 1], pieces, 3), np.piecewise(x, (x < edge, x > -1), pieces[:2], k=2)

    check(f, (X, 0.0), (X, -9.0), (M.T, 0.0), (INTS, 0), (X[:0], 0.0), (np.array(0.5), 0.0), whole=True)
    conditions = [[X > 0] * 3, [X[:3] > 0], [X], X > 0, [], [True]]
    check(lambda log, x, masks: np.piecewise(x, masks, [1, 2]), *((X, masks) for masks in conditions))


@pytest.mark.parametrize("dtype", [float, int, np.int8, bool, "f4", complex, object, (float, 2)])
def test_fromiter(dtype):
    def f(log, x, count):
        return np.fromiter((log.append(t) or t * 100 for t in x), dtype, count)

    calls = [(X, -1), (X, 7), (X, 41), (X[:0], -1), (X, 0), (INTS, -1), (np.array([1, np.inf, 1e300, 2]), -1)]
    check(f, *calls, whole=dtype is float)
    check(lambda log, items: np.fromiter(items, dtype=dtype), ([1, 2.5],), (range(300),), ({1: 2},), ("12",), (3,))


def test_ndenumerate_and_flat():
    def f(log, x):
        total = 0.0
        for (index, item), again in zip(np.ndenumerate(x), x.flat):
            total += sum(index) * item + again
            x[(-1,) * x.ndim] += 1
        return total, sum(x.flat)

    check(f, (M,), (M.T,), (CUBE[::-1],), (INTS,), (X[:0],), (np.array(2.0),), (np.array([1, 2], object),), whole=True)


def test_indexing_flat():
    def f(log, x, at):
        return [x.flat[at + i] for i in range(9)]

    check(f, (M, 3), (M.T, 3), (CUBE[:, ::2], -9), (M, 205), (M, -211), (M[:0], 0), (np.array(1.0), 0), whole=True)
    keys = [slice(None, None, 7), [1, 2], True, 1.5, (1, 2), np.int8(3), ...]
    check(lambda log, x, key: x.flat[key], *((M, key) for key in keys))


def test_other_uses_of_iterators_get_numpys_own():
    def f(log, x):
        walker, pairs = x.flat, np.ndenumerate(x)
        log += next(walker), walker[5], next(walker), walker.coords, next(pairs), type(pairs), type(x.flat)
        x.flat[::7] += 1
        x.flat[2] = 9
        return np.array(x.flat), len(x.flat), isinstance(x.flat, np.flatiter), list(pairs)

    check(f, (M,))


def test_tolist():
    def f(log, x):
        items, total = x.tolist(), 0
        x[:] = 1
        for item in items:
            total += item
        return total, sum(x[:3].tolist())

    assert_native(check(f, (X,), (INTS,), (X > 0,), (X * 1j,), (X[:0],), (X.astype("f2"),), (M,), whole=True))
    check(f, (np.full(40, 2**64 - 1, np.uint64),))
    check(lambda log, x, at: (x.tolist()[at], x.tolist(), sorted(x.tolist())), (X, 3), (X, 40), (X[:4], -5))


def test_an_array_of_a_comprehension():
    def f(log, x, n):
        out = np.zeros(len(x))
        for i, row in enumerate(x):
            out[i] = (np.array([math.sqrt(t + 2) for t in row]) * row)[-1] + np.max([row[0] * k for k in range(n)])
        return out, np.fromiter((k * k for k in range(n)), int)

    wide = ramp(35, 50)
    assert_native(check(f, (wide, 60), (wide, 0), (wide, -3), (wide - 1, 5), whole=True))


def test_lists_that_are_more_than_a_way_to_an_array():
    def f(log, x):
        kept, two, first = [1.0], [], []
        for t in x:
            kept.append(t)
            two += [t, -t]
            first.append(t * 2)
        log.append(kept)
        arrays = np.array(kept), np.array(two), np.array(first), np.asarray([t for t in x if t > 0])
        return arrays, np.array([int(t) << 62 for t in x]), np.array([int(t) << 62 for t in x], int)

    check(f, (X * 0.5,), (X * 9,), (X[:0],))


def test_itertools_over_vectors():
    def f(log, x, y):
        total = 0.0
        for a, b in itertools.product(x, y):
            total += a * b
            x[-1] += 1
        return total, [a - b for a, b in itertools.combinations(y, 2)]

    check(f, (X, INTS), (X[:0], X), (X[:2], M[:3]), whole=True)


DRAWS = {
    "random": lambda r, n: r.random(),
    "uniform": lambda r, n: r.uniform(-1, n),
    "gauss": lambda r, n: r.gauss(0, n),
    "normalvariate": lambda r, n: r.normalvariate(1, n),
    "expovariate": lambda r, n: r.expovariate(n),
    "randrange": lambda r, n: r.randrange(n),
    "randint": lambda r, n: r.randint(1, n),
    "choice": lambda r, n: r.choice([-1, 1, n]),
    "getrandbits": lambda r, n: r.getrandbits(n % 99),
}


@pytest.mark.parametrize("source", [lambda: random, lambda: random.Random(7)], ids=["module", "instance"])
@pytest.mark.parametrize("name", DRAWS)
def test_the_standard_librarys_random_numbers(name, source):
    draw = DRAWS[name]

    def f(log, n):
        r, total = source(), 0
        for _ in range(51):
            total = total / 2 + draw(r, n)
        return total, r.gauss(0, 1), r.random()

    check(f, (9,), (0,), (-1,), (70,), (2**70,), whole=True)


def test_a_random_that_was_made_here_is_whole_when_it_escapes():
    def f(log, seed):
        r = random.Random(seed)
        first = r.gauss(0, 1)
        return first, r.getstate(), r.gauss(0, 1), r.sample(range(9), 3), vars(r)

    check(f, (1,), ("text",))
