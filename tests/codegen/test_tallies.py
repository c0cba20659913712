"""Scatters of integers are shared out among threads, and no others are."""

import numpy as np
import pytest

from sot.codegen.nests import tallies
from tests.codegen.support import remarks_after_checking

RNG = np.random.default_rng(0)
KEYS = RNG.integers(-50, 50, 200_003)


@pytest.fixture
def shared(monkeypatch):
    """The arrays that get private copies."""
    found, tally = [], tallies.Tally
    monkeypatch.setattr(tallies, "Tally", lambda *args: found.append(args[2]) or tally(*args))
    return found


@pytest.mark.parametrize("dtype", [np.int8, np.uint32, np.int64, np.float32])
@pytest.mark.parametrize("ufunc", [np.add, np.multiply, np.maximum, np.minimum, np.subtract])
def test_at_keeps_what_the_array_held(ufunc, dtype, shared):
    def f(table, keys, values):
        ufunc.at(table, keys, values)

    values, table = (RNG.integers(1, 99, len(KEYS)) | 1).astype(dtype), np.arange(60).astype(dtype)
    few = [(np.ones(500_000, dtype), KEYS[:n], values[:n]) for n in (2, 9, len(KEYS))]
    remarks_after_checking(f, table, KEYS, values, then=few)
    assert bool(shared) == (dtype is not np.float32 and ufunc is not np.subtract)


@pytest.mark.parametrize("order", "CF")
def test_tables_of_two_axes(order):
    def f(table, keys):
        np.add.at(table, (keys, keys[::-1] // 9), 1)
        np.add.at(table[::-1], keys, keys[:7])
        np.bitwise_xor.at(table[:, 2], keys, keys)

    remarks_after_checking(f, np.ones((50, 7), int, order), KEYS)
    remarks_after_checking(f, np.ones((100, 7), int, order)[::2], KEYS)


def test_counts_beside_weights_and_sums(shared):
    def f(keys, x):
        return np.bincount(keys), np.bincount(keys, x), np.histogram(x, 30)[0], np.bincount(keys // 2), keys.sum()

    remarks_after_checking(f, KEYS + 50, RNG.random(len(KEYS)))
    remarks_after_checking(lambda keys: np.bincount(keys), KEYS + 50)
    assert shared


def test_a_table_that_supplies_its_own_values():
    def f(table, keys):
        np.add.at(table, keys, table[keys[::-1]])

    remarks_after_checking(f, np.arange(60), KEYS)


def test_an_index_out_of_range_changes_nothing():
    remarks_after_checking(
        lambda table, keys: np.add.at(table, keys, 1), np.arange(60), np.append(KEYS, 60), exits=True
    )


def test_a_weighted_histogram_of_several_blocks():
    def f(x, weights):
        return np.histogram(x, 17, (-20, 30), weights=weights)

    x = np.where(KEYS == 3, np.nan, KEYS)
    remarks_after_checking(f, x, KEYS[::-1] * 0.25, then=[(x[:n], np.ones(n)) for n in (0, 1, 65536)])
