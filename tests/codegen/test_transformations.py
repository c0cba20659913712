"""Each transformation fires where it should, and changes no bit."""

import numpy as np
import pytest

import sot
from tests.codegen.support import remarks_after_checking, whole_numbers

RNG = np.random.default_rng(0)


def test_a_recurrence_along_rows_runs_slab_by_slab():
    def smooth(a):
        for j in range(1, a.shape[1]):
            a[:, j] += 0.5 * a[:, j - 1]
        return a

    assert "slab" in remarks_after_checking(smooth, RNG.random((1001, 300)))


def test_a_recurrence_that_crosses_rows_is_not_tiled():
    def shear(a):
        for j in range(1, a.shape[1]):
            a[1:, j] += 0.5 * a[:-1, j - 1]
        return a

    assert "slab" not in remarks_after_checking(shear, RNG.random((1001, 300)))


def test_a_slab_cannot_use_a_total_over_all_rows():
    def normalise(a):
        for j in range(1, a.shape[1]):
            a[:, j] -= a[:, j - 1].max()
        return a

    assert "slab" not in remarks_after_checking(normalise, RNG.random((1001, 300)))


def test_a_stencil_reads_the_copy_that_the_program_made():
    def relax(a):
        before = a.copy()
        a[1:-1] = a[:-2] + a[2:]
        before[0] = 7
        a[1:-1] = a[:-2] * a[2:]
        return a - before

    assert "vectors" in remarks_after_checking(relax, RNG.random(5003))


def test_a_repeat_whose_count_is_guarded_is_built_in_its_destination():
    def spread(a, out, times):
        out[:] = np.repeat(a, times**2, axis=1)

    assert "vectors" in remarks_after_checking(spread, RNG.random((300, 1)), np.empty((300, 49)), 7)


def test_channels_are_stored_together():
    def mix(image):
        r, g, b = np.moveaxis(image, -1, 0)
        return np.stack([g + b, r - b, r * g], axis=-1).repeat(2, axis=1)

    assert "vectors" in remarks_after_checking(mix, RNG.random((37, 53, 3), dtype=np.float32))


def test_a_roll_goes_straight_to_its_destination():
    def stream(a, b):
        a[0] = np.roll(b, (1, -2), axis=(0, 1))
        a[1] = np.roll(a[1], 3, axis=1)
        return a

    assert "vectors" in remarks_after_checking(stream, RNG.random((2, 40, 50)), RNG.random((40, 50)))


def test_a_long_container_is_not_unrolled():
    def total(x, rows):
        for row in rows:
            x = np.minimum(x * row["gain"] + row["bias"], x + 1) - np.maximum(x, row["bias"]) / 3
        return x

    rows = [{"gain": 1 / (at + 1), "bias": at / 7} for at in range(250)]
    traced, x = sot.trace(total, fullgraph=True), RNG.random(100)
    np.testing.assert_array_equal(traced(x, rows), total(x, rows))
    assert sot.stats(traced).kernels <= 3


@pytest.mark.parametrize("dtype", [complex, np.float32, np.int8])
@pytest.mark.parametrize("shape", [(1003,), (37, 3), (9, 21)])
def test_updates_in_a_row_see_each_other(dtype, shape):
    def f(z, c):
        np.multiply(z, z, z)
        z += c
        first = z.real > 2
        z[1:] += z[:-1]
        z[::2] = 3
        c -= z
        z[0] = c[-1]
        z[::-1] *= c
        return first, z + c, z[1:-1] + z[2:] + z[:-2]

    z, c = whole_numbers(2, *shape, dtype=dtype)
    remarks_after_checking(f, z, c)
