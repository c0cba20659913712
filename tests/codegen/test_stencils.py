"""Stencils: pipelines down the rows and through time, rolls, and neighbours from registers."""

import math

import numpy as np
import pytest

import sot
from tests.codegen.support import remarks_after_checking, whole_numbers

RNG = np.random.default_rng(0)
BEHIND, LAPS = "rows behind", "several iterations"


@pytest.fixture(params=[1, 2, 7], autouse=True)
def threads(request):
    before = sot.get_num_threads()
    sot.set_num_threads(request.param)
    yield
    sot.set_num_threads(before)


def grids(*shapes, count=1):
    return [tuple(RNG.random(shape) for _ in range(count)) for shape in shapes]


def test_a_chain_of_stencils_passes_rows_along():
    def chain(a):
        lap = np.sqrt(a[2:] + a[:-2] + a[1:-1])
        flux = np.sqrt(lap[3:] * lap[:-3])
        return flux[1:, 1:] - flux[:-1, :-1] + lap[2:-2, 1:]

    first, *later = grids((400, 300), (47, 2100), (35, 33), (1000, 64))
    assert BEHIND in remarks_after_checking(chain, *first, then=later)


def test_a_sweep_in_place_with_edges_and_a_residual():
    def relax(h):
        for _ in range(5):
            before = h.copy()
            h[1:-1, 1:-1] = (h[:-2, 1:-1] + h[2:, 1:-1] + h[1:-1, :-2] + h[1:-1, 2:]) / 4
            h[0], h[-1] = h[1], h[-2]
            h[:, 0] = h[:, 1]
            h[len(h) // 2, 7] += 1
            change = np.abs(h - before).max()
        return change

    first, *later = grids((330, 450), (33, 450), (34, 35), (1200, 90))
    assert BEHIND in remarks_after_checking(relax, *first, then=later)


def test_a_sum_in_a_pipeline_counts_every_row_once():
    def energy(a):
        slope = np.abs(np.abs(a[2:] - a[:-2]) // 2 - a[1:-1])
        return (slope[1:] * slope[:-1]).sum(), (slope[2:] + slope[:-2]).sum(axis=0)

    later = [(whole_numbers(*shape),) for shape in [(41, 3000), (36, 40)]]
    assert BEHIND in remarks_after_checking(energy, whole_numbers(500, 400), then=later)


@pytest.mark.parametrize("shape", [(9001,), (200, 150), (40, 33, 35)])
def test_time_steps_overlap(shape):
    def sweeps(a, b, source):
        for t in range(len(source)):
            a[0] = source[t]
            b[1:-2] = (a[:-3] + a[2:-1] + a[3:]) / 3
            a[2:-1] -= 0.1 * (b[:-3] - b[3:])

    a, b = RNG.random((2, *shape))
    later = [(a, b, RNG.random(n)) for n in (2, 64, 65)] + [(a[:37].copy(), b[:37].copy(), RNG.random(40))]
    assert LAPS in remarks_after_checking(sweeps, a, b, RNG.random(150), then=later)


def test_time_steps_of_a_sweep_in_place():
    def sweeps(u, steps):
        for _ in range(steps):
            u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])

    u = RNG.random((300, 200))
    assert LAPS in remarks_after_checking(sweeps, u, 70, then=[(u, 0), (u, 1)])


def wave(c, gauge, steps, stop):
    old, now, new = c + 1, c * 2, np.zeros_like(c)
    for t in range(steps):
        new[1:-1, 1:-1] = 2 * now[1:-1, 1:-1] - old[2:, 1:-1] + c[1:-1, 1:-1] * (now[:-2, 1:-1] - now[1:-1, 2:])
        new[len(c) // 2, 6] += math.sqrt(stop - t)
        gauge[t] = new[3]
        old, now, new = now, new, old
    return old, now, new


def test_arrays_change_places_between_time_steps():
    c, gauge = RNG.random((400, 150)), np.zeros((50, 150))
    later = [(c, gauge, steps, 100) for steps in (0, 1, 2, 49)]
    assert LAPS in remarks_after_checking(wave, c, gauge, 50, 100, then=later)


def test_a_source_that_fails_leaves_the_earlier_time_steps_done():
    assert LAPS in remarks_after_checking(wave, RNG.random((400, 150)), np.zeros((50, 150)), 50, 30, exits=True)


def test_a_row_far_away_keeps_time_steps_apart():
    def periodic(a, b):
        for _ in range(30):
            b[1:-1] = (a[:-2] + a[2:]) / 2
            b[0] = b[-2]
            a[:] = b

    assert LAPS not in remarks_after_checking(periodic, *RNG.random((2, 300, 200)))


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32])
def test_neighbours_up_to_four_away(dtype):
    def wide(a):
        return a[:-8] - a[1:-7] * a[2:-6] + a[3:-5] - a[4:-4] * a[5:-3] + a[6:-2] - a[7:-1] * a[8:], a[3:] - a[:-3]

    assert "vectors" in remarks_after_checking(wide, (RNG.random(1013) * 50).astype(dtype))


def test_rolls_by_any_amount():
    def mix(a, by):
        twice = np.roll(np.roll(a, by, 1) + 1, -2, 1)
        return np.roll(a, 1, 1) + np.roll(a, (-1, by), (0, 1)) * twice, (np.roll(a, -by, 1) * a > 0.2).sum()

    a = RNG.random((70, 131))
    assert "vectors" in remarks_after_checking(mix, a, 5, then=[(a, by) for by in (0, 1, 64, 130, 131, -7, 1000)])


def test_lanes_along_rows_that_take_turns():
    def chain(a):
        b = np.sqrt(a[2:] + a[:-2])
        c = np.sqrt(b[2:] * b[:-2])
        c[:, 0] = b[1:-1, 1]
        return c[1:] - c[:-1]

    assert BEHIND in remarks_after_checking(chain, RNG.random((3000, 64)))
