"""Loops over slices: elements held in registers, transposed copies, and overlapping updates in place."""

import numpy as np
import pytest

from tests.codegen.support import remarks_after_checking, whole_numbers

RNG = np.random.default_rng(0)
HELD, TRANSPOSED = "in registers", "transposed copy"


def substitute(lower, x):
    for i in range(len(lower)):
        for k in range(i):
            x[i] -= lower[i, k] * x[k]
        x[i] /= lower[i, i]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_an_updated_row_keeps_the_order_of_its_terms(dtype):
    calls = [
        ((RNG.random((n, n)) + n * np.eye(n)).astype(dtype), RNG.random((n, m)).astype(dtype))
        for n, m in [(70, 333), (40, 65), (35, 1500)]
    ]
    assert HELD in remarks_after_checking(substitute, *calls[0], then=calls[1:])


def test_outer_products_add_up_in_order():
    def accumulate(a, b, c):
        for k in range(len(b)):
            c += np.outer(a[:, k], b[k])

    assert HELD in remarks_after_checking(
        accumulate, RNG.random((90, 75)), RNG.random((75, 133)), RNG.random((90, 133))
    )


def test_a_row_that_the_loop_also_reads_is_not_held():
    def add_all(x, i):
        for k in range(len(x)):
            x[i] += 0.5 * x[k]

    assert HELD not in remarks_after_checking(add_all, RNG.random((50, 100)), 20)


def test_a_scalar_of_the_updated_row_is_read_afresh():
    def scale(x, a):
        for k in range(len(a)):
            x -= x[3] * a[k]

    assert HELD not in remarks_after_checking(scale, RNG.random(100), RNG.random((50, 100)))


def test_column_sums_and_extremes():
    def columns(x, w):
        return x.sum(axis=0), x.max(axis=0), w @ x

    assert "vectors" in remarks_after_checking(columns, whole_numbers(203, 1031), whole_numbers(203))


def sweep_columns(a, stop):
    for k in range(a.shape[1]):
        for j in range(k + 1, a.shape[1]):
            a[:, j] -= 0.01 * a[:, k]
        a[0, stop[k]] += 1


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_columns_are_updated_in_a_copy(dtype):
    calls = [(RNG.random(shape).astype(dtype), np.arange(shape[1])) for shape in [(67, 53), (48, 64), (129, 41)]]
    assert TRANSPOSED in remarks_after_checking(sweep_columns, *calls[0], then=calls[1:])


def test_an_error_finds_the_copy_written_back():
    stop = np.arange(53)
    stop[30] = 1000
    assert TRANSPOSED in remarks_after_checking(sweep_columns, RNG.random((67, 53)), stop, exits=True)


@pytest.mark.parametrize("order", "CF")
def test_rows_and_columns_of_one_table(order):
    def chain(cost):
        for length in range(1, len(cost)):
            for i in range(len(cost) - length):
                j = i + length
                cost[i, j] += (cost[i, i:j] + cost[i + 1 : j + 1, j]).min()
            cost[length, ::2] += 1

    assert TRANSPOSED in remarks_after_checking(chain, whole_numbers(120, 120, dtype=np.int64).copy(order))


def test_a_matrix_that_is_also_reshaped_stays_where_it_is():
    def sweep(a):
        flat = a.ravel()
        for k in range(a.shape[1]):
            for j in range(a.shape[1]):
                a[:, j] += flat[k] * 0.01

    assert TRANSPOSED not in remarks_after_checking(sweep, RNG.random((60, 50)))


@pytest.mark.parametrize("length", [37, 64, 1001, 40_000])
def test_shifted_slices_are_updated_in_place(length):
    def shift(a, shifts):
        for by in shifts:
            a[by:] = np.maximum(a[by:], a[:-by] + 0.5)
            a[:-by] -= a[by:]

    assert "vectors" in remarks_after_checking(shift, RNG.random(length), np.array([1, 2, 7, 8, 9, 16, 17, 33]))


def test_shifts_along_either_axis_and_both_ways():
    def shift(a):
        a[1:] += a[:-1]
        a[:, :-3] *= a[:, 3:]
        a[:, 2:] -= a[:, :-2]
        a[1:, 1:] += a[:-1, :-1]
        a[1:-1] += a[2:] - a[:-2]

    assert "vectors" in remarks_after_checking(shift, RNG.random((300, 411)))


def test_taps_add_up_in_order():
    def correlate(image, kernel):
        out = np.zeros((len(image) - 6, image.shape[1] - 4))
        for dy, dx in np.ndindex(7, 5):
            out += kernel[dy, dx] * image[dy : dy + len(out), dx : dx + out.shape[1]]
        return out

    assert HELD in remarks_after_checking(correlate, RNG.random((90, 133)), RNG.random((7, 5)))


def escape(c, limit):
    z, last = np.zeros_like(c), np.zeros(c.shape, np.int64)
    for n in range(limit):
        inside = z * z < 4
        last[inside] = n
        z[inside] = z[inside] ** 2 + c[inside]
    return z, last


def test_lanes_that_have_settled_stop_early():
    c = np.linspace(-3, 1, 5001)
    assert HELD in remarks_after_checking(escape, c, 300, then=[(c, 1), (c, 0)])


def test_a_mask_that_follows_the_counter_never_settles():
    def late(a, start):
        for n in range(40):
            a[start < n] += 1

    assert "native loop" in remarks_after_checking(late, np.zeros(5000), np.repeat([30, 0], 2500))


def test_a_broadcast_row_and_column_are_read_before_they_change():
    def paths(d):
        for k in range(len(d)):
            d[:] = np.minimum(d, d[:, k, None] + d[k] - 1)

    assert "vectors" in remarks_after_checking(paths, whole_numbers(60, 60, dtype=np.int64))


@pytest.mark.parametrize("shape", [(1001, 300), (60, 70, 50)])
def test_a_recurrence_along_the_last_axis_runs_on_transposed_slabs(shape):
    def sweep(x, w):
        for k in range(1, x.shape[-1]):
            x[1:, ..., k] += (w[1:, ..., k] - w[:-1, ..., k - 1]) * x[1:, ..., k - 1]

    assert "slab" in remarks_after_checking(sweep, *RNG.random((2, *shape)))


def test_the_newest_term_comes_from_either_end():
    def solve(a, x):
        for i in range(len(x)):
            x[i] = (x[i] + a[i, :i] @ x[:i]) % 7
        for i in range(len(x) - 1, -1, -1):
            x[i] = (x[i] + a[i, i + 1 :] @ x[i + 1 :]) % 7

    assert "vectors" in remarks_after_checking(solve, whole_numbers(700, 700), whole_numbers(700))


def test_columns_are_reduced_side_by_side():
    def triangle(a, b):
        for i in range(len(b)):
            for j in range(b.shape[1]):
                b[i, j] += np.dot(a[i + 1 :, i], b[i + 1 :, j])

    assert "part of the loop nest" in remarks_after_checking(triangle, whole_numbers(600, 600), whole_numbers(600, 75))


def test_a_loop_over_empty_rows():
    def subtract(a, b):
        for i in range(1, len(a)):
            b[i] -= a[i - 1]

    assert "native loop" in remarks_after_checking(subtract, np.ones((40, 0)), np.ones((40, 0)))


def add_outer_products(a, b, c):
    for i in range(c.shape[1]):
        b += np.outer(2.0 * a[::-1, -1], c[:, i])


def add_doubled_columns(a, b, c):
    for i in range(c.shape[1]):
        b += a * (2.0 * c[:, i])


@pytest.mark.parametrize("update", [add_outer_products, add_doubled_columns])
@pytest.mark.parametrize("rows", [64, 70])
def test_a_column_that_is_added_to_every_row_is_read_whole_by_every_slab(update, rows):
    a, b = RNG.random((2, rows, 64), np.float32)
    assert "native loop" in remarks_after_checking(update, a, b, RNG.random((64, 48)))
