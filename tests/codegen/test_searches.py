import numpy as np
import pytest

import sot

RNG = np.random.default_rng(0)
SPECIALS = [np.nan, np.inf, -np.inf, 0.0, -0.0]


def lookups(keys, table, values):
    return (
        np.searchsorted(table, keys),
        table.searchsorted(keys, side="right"),
        np.digitize(keys, table),
        np.digitize(keys, table, right=True),
        np.interp(keys, table, values),
    )


def check(traced, *args):
    for got, want in zip(traced(*args), traced.__wrapped__(*args), strict=True):
        np.testing.assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize("length", [2, 3, 8, 33, 64, 1000])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int32])
def test_searches_are_native_and_exact(length, dtype):
    table = (np.cumsum(RNG.integers(1, 5, length)) - length).astype(dtype)
    keys = np.concatenate([RNG.uniform(table[0] - 3, table[-1] + 3, 500), table, SPECIALS])
    traced = sot.trace(lookups, fullgraph=True)
    check(traced, keys, table, RNG.normal(size=length))
    assert [kernel.side_exits for kernel in traced._sot_compiler.kernels] == [0]


@pytest.mark.parametrize("table", [[3.0, 1, 2, 0], [0.0, 1, 1, 2], [0.0, 1, 2, np.nan], [0.0, 1, 2, np.inf]])
def test_odd_tables_get_numpys_answer(table):
    traced = sot.trace(lambda x, xp, fp: (np.searchsorted(xp, x), np.interp(x, xp, fp)), fullgraph=True)
    check(traced, RNG.uniform(-1, 4, 100), np.array(table), np.array([1.0, np.inf, 2, 5]))


def test_a_much_longer_table_needs_no_new_compile():
    traced, keys = sot.trace(lookups, fullgraph=True), RNG.uniform(0, 5000, 300)
    for length in (40, 100, 5000):
        check(traced, keys, np.arange(length, dtype=float), RNG.normal(size=length))
    assert sot.stats(traced).compiles == 1
