import numpy as np
import pytest

import sot
from sot.ops.calls import Call
from tests.cases.comparison import assert_same

RNG = np.random.default_rng(0)
SPECIALS = [np.nan, np.inf, -np.inf, 0.0, -0.0]


def lookups(keys, table, values):
    return (
        np.searchsorted(table, keys),
        table.searchsorted(keys, side="right"),
        np.digitize(keys, table),
        np.digitize(keys, table, right=True),
        np.interp(keys, table, values),
        np.interp(keys, table, values, left=-1, right=np.nan),
    )


def check(traced, *args):
    for got, want in zip(traced(*args), traced.__wrapped__(*args), strict=True):
        np.testing.assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize("arrange", [np.asarray, np.sort])
@pytest.mark.parametrize("length", [2, 3, 8, 31, 32, 33, 64, 1000, 5000])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int32])
def test_searches_are_native_and_exact(length, dtype, arrange):
    table = (np.cumsum(RNG.integers(0, 5, length)) - length).astype(dtype)
    keys = np.concatenate([RNG.uniform(table[0] - 3, table[-1] + 3, 500), table, SPECIALS])
    traced = sot.trace(lookups, fullgraph=True)
    check(traced, arrange(keys), table, RNG.normal(size=length))
    assert [kernel.side_exits for kernel in traced._sot_compiler.kernels] == [0]


def test_repeated_knots_at_the_ends_are_exact():
    keys = np.tile([-1, 0, 0.5, 1, 2, 3], 20)
    check(sot.trace(lookups, fullgraph=True), keys, np.array([0.0, 0, 1, 1, 2, 2]), RNG.normal(size=6))


def test_one_key_at_a_time_stays_in_the_native_loop():
    def walk(keys, table, values):
        found = np.empty((len(keys), 3))
        for at, key in enumerate(keys):
            found[at] = np.searchsorted(table, key), np.digitize(at, table), np.interp(float(key), table, values)
        return found, np.searchsorted(table, 3), np.interp(keys[0], table, values)

    traced, keys = sot.trace(walk, fullgraph=True), np.concatenate([RNG.uniform(-5, 90, 200), SPECIALS])
    args = keys, np.cumsum(RNG.integers(0, 5, 40)), RNG.normal(size=40)
    assert_same(traced(*args), walk(*args))
    (kernel,) = traced._sot_compiler.kernels
    assert not kernel.side_exits and not any(isinstance(node.op, Call) for node in kernel.node.walk())


@pytest.mark.parametrize("table", [[3.0, 1, 2, 0], [0.0, 1, 1, 2], [0.0, 1, 2, np.nan], [0.0, 1, 2, np.inf]])
def test_odd_tables_get_numpys_answer(table):
    traced = sot.trace(lambda x, xp, fp: (np.searchsorted(xp, x), np.interp(x, xp, fp)), fullgraph=True)
    check(traced, RNG.uniform(-1, 4, 100), np.array(table), np.array([1.0, np.inf, 2, 5]))


def test_a_much_longer_table_needs_no_new_compile():
    traced, keys = sot.trace(lookups, fullgraph=True), RNG.uniform(0, 5000, 300)
    for length in (40, 100, 5000):
        check(traced, keys, np.arange(length, dtype=float), RNG.normal(size=length))
    assert sot.stats(traced).compiles == 1
