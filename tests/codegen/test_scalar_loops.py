"""Loops over scalars: starting over after a failure out of order, rings, and lookups."""

import numpy as np
import pytest

from tests.codegen.support import remarks_after_checking

RNG = np.random.default_rng(0)


def row_sums(starts, columns, x):
    out = np.zeros(len(starts) - 1)
    for i in range(len(out)):
        for at in range(starts[i], starts[i + 1]):
            out[i] += 1 / x[columns[at]]
    return out


def test_a_loop_that_may_raise_is_threaded_if_it_changes_nothing_outside():
    starts, columns = np.arange(0, 200_001, 10), RNG.integers(0, 1000, 200_000)
    assert "threaded" in remarks_after_checking(row_sums, starts, columns, RNG.random(1000))


def test_after_a_failure_only_earlier_iterations_warn():
    starts, columns, x = np.arange(0, 200_001, 10), RNG.integers(1, 1000, 200_000), np.arange(1000.0)
    early, late = columns.copy(), columns.copy()
    early[[90_000, 100_001]], late[[90_000, 100_001]] = (0, 5000), (5000, 0)
    assert "threaded" in remarks_after_checking(row_sums, starts, early, x, exits=True, then=[(starts, late, x)])


def test_an_int_that_outgrows_a_word_starts_over():
    def powers(x):
        out = np.empty(len(x))
        for i in range(len(x)):
            value = 1
            for _ in range(x[i]):
                value *= 3
            out[i] = value % 1000
        return out

    x = np.full(20_000, 20)
    x[15_000] = 50
    assert "threaded" in remarks_after_checking(powers, x, exits=True)


def test_a_loop_that_writes_an_argument_stays_in_order():
    def spread(x, places, out):
        for i in range(len(out)):
            out[i] = 1
            out[i] += x[places[i]]

    places = np.zeros(100_000, int)
    places[30_000] = 9
    assert "threaded" not in remarks_after_checking(spread, np.ones(5), places, np.zeros(100_000), exits=True)


def test_neighbours_on_a_ring():
    def ring(a):
        n, m = a.shape
        out = np.empty_like(a)
        for i in range(n):
            for j in range(m):
                out[i, j] = a[(i + 1) % n, j] - a[i, (j - 1) % m] + a[(i + 2) % n, (j + 1) % m] * ((j + 1) % m)
        return out

    assert "native loop" in remarks_after_checking(ring, RNG.random((50, 70)), then=[(RNG.random((33, 2)),)])


def test_a_lookup_with_a_missing_key():
    def encode(letters):
        total = 0
        for letter in letters:
            code = {65: 0, 67: 1.5, 71: 2, 84: True}.get(int(letter))
            total = total // 2 if code is None else total + code
        return total

    assert "native loop" in remarks_after_checking(encode, RNG.choice(list(b"ACGTN"), 500))


def test_a_numpy_bool_on_the_left_wraps_in_silence():
    def add(flags, x):
        for i in range(len(x)):
            x[i] = flags[i] + x[i]

    assert "native loop" in remarks_after_checking(add, np.ones(100, bool), np.full(100, 2**63 - 1))


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int32, np.int64, np.uint8])
def test_clamps_keep_classes_zeros_and_nans(dtype):
    def clamp(x, out):
        level, classes = 0, []
        for i in range(1, len(x)):
            level = max(0, min(x[i], 10))
            out[i] = min(level, out[i - 1]) if x[i] <= x[i - 1] else max(-0.0, x[i])
            classes.append(level)
        return classes, np.signbit(out)

    values = [1, 0, 0, 20, 3, 10, 0] + [-0.0, 0.0, -0.0, np.nan, 4, -2, np.inf, np.nan] * (np.dtype(dtype).kind == "f")
    remarks_after_checking(clamp, np.array(values * 9, dtype), np.zeros(len(values) * 9))


def test_ints_among_floats_compare_exactly():
    def count(x, big):
        found = 0
        for value in x:
            found += (big + 1 if value > 0 else value) > big
        return found

    remarks_after_checking(count, np.arange(-20.0, 20.0), 2**60, exits=True)


@pytest.mark.parametrize("length", [0, 1, 2, 50])
def test_a_recurrence_reads_nothing_before_its_first_iteration(length):
    def sweep(x, rows):
        for i in range(len(rows)):
            for j in range(1, i):
                rows[i, j] = rows[i, j - 1] * 0.75 + x[j]

    remarks_after_checking(sweep, np.arange(length) * 3.3, np.ones((length, length), np.int16))
