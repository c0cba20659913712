"""Loops over scalars: starting over after a failure out of order, rings, and lookups."""

import numpy as np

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
