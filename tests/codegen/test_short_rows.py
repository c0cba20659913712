"""Arrays whose last axes are short: flattened, staged in registers, selected from, and walked by window loops."""

import concurrent.futures
import itertools

import numpy as np
import pytest

import sot
from tests.codegen.support import remarks_after_checking, whole_numbers

RNG = np.random.default_rng(0)
ABSORBED = "part of the loop nest"


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64, np.complex128])
@pytest.mark.parametrize("width", [7, 8, 9, 13, 16])
def test_rows_are_read_and_written_whole(dtype, width):
    def normalise(x, out):
        x -= x.sum(axis=1, keepdims=True)
        out[:, 1:] = x[:, :-1] * (x * x).sum(axis=1, keepdims=True)
        return x + out.sum(axis=1, keepdims=True)

    first, *later = [
        (whole_numbers(n, width, dtype=dtype), whole_numbers(n, width, dtype=dtype)) for n in (1003, 33, 64)
    ]
    assert "vectors" in remarks_after_checking(normalise, *first, then=later)


def test_columns_that_another_thread_owns_are_never_stored():
    def update(x):
        for _ in range(40):
            x[:, 1:] = np.sqrt(x[:, 1:] * x[:, 1:].sum(axis=1, keepdims=True))

    x, traced = np.zeros((20_000, 9)), sot.trace(update)
    traced(x)
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        running, rounds = pool.submit(lambda: [traced(x) for _ in range(5)]), 0
        while not running.done():
            x[:, 0] += 1
            rounds += 1
    assert (x[:, 0] == rounds).all()


def test_stacks_of_tiny_complex_matrices():
    u = whole_numbers(203, 3, 3) + 1j * whole_numbers(203, 3, 3)[::-1]
    assert "vectors" in remarks_after_checking(lambda u: u @ u @ u.conj().transpose(0, 2, 1) + 1, u)


def test_dense_axes_are_one_loop_and_others_are_not():
    def mix(a, b, row):
        a += b * 2
        return a.argmax(), a[a > 1], (a * row).max(axis=0), a[:, 1:] - b[:, 1:]

    assert "vectors" in remarks_after_checking(mix, *RNG.random((2, 301, 37, 5)), RNG.random(5))


@pytest.mark.parametrize("share", [0, 0.03, 0.9, 1])
def test_selecting_rows_and_complex_numbers(share):
    def pick(points, z, mask):
        points[mask] = points[mask][::-1]
        return points[mask], z[mask]

    z = (RNG.random(1001) + 1j).astype(np.complex64)
    assert "fused" in remarks_after_checking(pick, RNG.random((1001, 10)), z, RNG.random(1001) < share)


@pytest.mark.parametrize("points", [np.ndindex, lambda *shape: itertools.product(*map(range, shape))])
def test_a_window_loop_goes_inside_the_images(points):
    def pool(x, stride):
        rows, columns = ((n - 3) // stride + 1 for n in x.shape[2:])
        out = np.empty((*x.shape[:2], rows, columns))
        for r, c in points(rows, columns):
            out[:, :, r, c] = x[:, :, r * stride : r * stride + 3, c * stride : c * stride + 3].max(axis=(2, 3)) + r
        return out

    x = RNG.random((6, 7, 41, 53))
    assert ABSORBED in remarks_after_checking(pool, x, 2, then=[(x, 1), (x, 5)])


def test_a_sum_for_each_pixel_starts_afresh():
    def correlate(image, kernel):
        out = np.zeros((len(image) - 4, image.shape[1] - 4))
        for i in range(len(out)):
            for j in range(out.shape[1]):
                out[i, j] = np.sum(image[i : i + 5, j : j + 5] * kernel)
        return out

    assert ABSORBED in remarks_after_checking(correlate, whole_numbers(70, 83), whole_numbers(5, 5))


def test_a_grid_carries_values_through_three_loops():
    def visit(a):
        total = 0.0
        for i, j, k in np.ndindex(a.shape):
            total = total * 0.5 + a[i, j, k] + i - k
            a[i, j, k] = total
        return total

    assert "native loop" in remarks_after_checking(visit, RNG.random((40, 35, 37)))


def test_a_masked_update_keeps_the_row_that_idle_lanes_repeat():
    def lower(t):
        last = t[1:-1, -1]
        last[last.astype(np.int32) < 0] -= 0.5

    assert "vectors" in remarks_after_checking(lower, whole_numbers(40, 3, 3), then=[(whole_numbers(43, 3, 3),)])


def test_fusion_sees_through_a_reshape_of_leading_axes():
    def anomalies(x):
        by_year = x.reshape(-1, 12, *x.shape[1:])
        anomaly = (by_year - by_year.max(axis=0)).reshape(x.shape)
        return anomaly.sum(axis=(1, 2)) - np.float32(anomaly.min()), (anomaly[1:] * 2).max(axis=0)

    assert "vectors" in remarks_after_checking(anomalies, whole_numbers(120, 41, 50, dtype=np.float32))


def test_a_rolled_quotient_warns_of_elements_that_are_not_used():
    def part(x):
        rolled = np.roll(x * 1e300, 1)
        return rolled[5:] + 1, rolled[7:].max()

    x = np.ones(100_000)
    x[0] = 1e300
    assert "vectors" in remarks_after_checking(part, x)


def test_a_scalar_that_does_not_fit_raises_for_an_empty_array_too():
    def shift(t, z):
        return t * 2 + 1, (z - t[:, 2:]) * 2

    assert "fused" in remarks_after_checking(shift, np.ones((9000, 2), np.uint16), -2)


@pytest.mark.parametrize("dtype", [np.float32, np.int16, complex])
def test_a_few_terms_whose_number_is_not_compiled_in_may_become_many(dtype):
    def f(flat, weights, terms):
        rows = flat.reshape(terms, -1)
        return weights[:terms, :terms] @ rows, (rows * 2).sum(axis=0), rows.real.argmax(axis=0)

    flat, weights = whole_numbers(6000, dtype=dtype), whole_numbers(600, 600, dtype=dtype)
    remarks_after_checking(f, flat, weights, 2, then=[(flat, weights, terms) for terms in (3, 40, 600)])


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.float64])
@pytest.mark.parametrize("width", [64, 70, 97])
def test_channels_and_repeats_are_loaded_together(dtype, width):
    def resample(image):
        small = image[::2, 0:-1:2] + image[1::2, 1::2] * image[::2, 1::2, ::-1]
        large = small.repeat(2, axis=1)
        return large[:, :-1, 1] / image[::2, : large.shape[1] - 1, 2], small[..., 0].repeat(4, axis=1) + 1

    assert "vectors" in remarks_after_checking(resample, RNG.integers(1, 9, (40, width, 3)).astype(dtype))


def test_a_part_that_an_earlier_loop_wrote_survives_a_later_one():
    def second_of_pairs(a, t):
        totals = t[:, -1, :].T[:, ::-1].sum(axis=0, keepdims=True).squeeze(axis=0)
        return np.stack([a / totals[::-1][:, None], t[:, :, 17]], axis=-1)[..., 1]

    remarks_after_checking(second_of_pairs, whole_numbers(31, 9), whole_numbers(31, 9, 35, dtype=int) + 5)
