"""Selections, scatters, scans and segments that are long enough to take their vector paths."""

import numpy as np

from tests.cases.harness import differential

LENGTHS = (1500, 1031, 65, 2, 1, 0)


def masks(rng, shape):
    return [rng.random(shape) < share for share in (0.5, 0.01, 0, 1)]


@differential(needs_kernel=True)
def test_rows_are_picked_and_replaced_by_a_mask(whole, attempt):
    @whole
    def f(rows, mask, other):
        picked = rows[mask]
        rows[mask] = picked[::-1] * 2
        other[mask] = np.cumsum(other[mask])
        return picked, rows[mask].sum(-1), rows, other

    rng = np.random.default_rng(0)
    shapes = [*((n,) for n in LENGTHS), (40, 30), (33, 37)]
    cases = [(rng.integers(0, 9, (*s, 3)), m, rng.integers(0, 9, s)) for s in shapes for m in masks(rng, s)]
    cases += [(np.asfortranarray(rows), mask.copy("F"), other.copy("F")) for rows, mask, other in cases[-4:]]
    cases += [(np.ones((1500, 3), int), np.ones(1500, bool), np.ones(1499, int))]
    return [attempt(f, *case) for case in cases]


@differential(needs_kernel=True)
def test_a_mask_may_change_between_its_uses(whole, attempt):
    @whole
    def f(rows, mask, values):
        first = rows[mask]
        mask[mask] = first[:, 0] > 0.5
        second = rows[mask]
        rows[mask, 0] = 0
        rows[mask] = values
        return first, second, mask, rows

    rng = np.random.default_rng(0)
    return [attempt(f, rng.random((1500, 2)), m, np.ones(s)) for m in masks(rng, 1500) for s in ((2,), (5, 2))]


@differential(needs_kernel=True)
def test_powers_and_choices_under_a_mask_ignore_the_other_elements(whole, close):
    @whole
    def f(x, y):
        m = x > 0
        y[m] = np.where(y[m] > 1, x[m] ** 1.5, 2 ** x[m]) + x[m] ** y[m]
        return y

    rng = np.random.default_rng(0)
    return [close(f(rng.normal(size=n), rng.random(n) * 2)) for n in LENGTHS]


@differential(needs_kernel=True)
def test_computed_scatters_keep_their_order(whole, attempt):
    @whole
    def f(x, bins, z):
        sums, last, peaks, waves = np.zeros(bins), np.zeros(bins, bool), np.zeros((bins, 2)), np.zeros(bins, complex)
        cell = np.floor(x * 3).astype(int)
        np.add.at(sums[::-1], cell, x / 7 - cell)
        last[cell] = x * 100 % 2 > 1
        np.maximum.at(peaks, cell, np.stack([np.sqrt(np.abs(x)), z / 3], 1))
        np.add.at(waves, cell, (x / 3).astype(complex))
        return sums, last, peaks, waves

    rng = np.random.default_rng(0)
    return [
        attempt(f, rng.uniform(-2, 2, n), bins, np.where(rng.random(n) < 0.002, np.nan, 1))
        for n in LENGTHS
        for bins in (6, 5)
    ]


@differential(needs_kernel=True)
def test_scans_keep_their_order(whole):
    @whole
    def f(x, k):
        floats = np.cumsum(x / 3, -1), np.cumprod(1 + x / 900, -1), np.cumsum(x.astype(complex)[..., ::-1], -1)
        extremes = [ufunc.accumulate(x, -1) for ufunc in (np.maximum, np.minimum, np.fmax, np.fmin)]
        return floats, extremes, np.cumsum(k, -1), np.cumprod(k | 1, -1), np.logical_xor.accumulate(k > 0, -1)

    rng = np.random.default_rng(0)
    shapes = [*((n,) for n in LENGTHS), (5, 131), (3, 64)]
    samples = [np.where(rng.random(s) < share, np.nan, rng.normal(size=s)) for s in shapes for share in (0, 0.01)]
    return [f(x, rng.integers(-99, 99, x.shape, np.int8)) for x in samples]


@differential(needs_kernel=True)
def test_a_scan_does_not_warn_of_lanes_past_its_end(whole):
    x = np.zeros(1026)
    x[-1] = 1e308
    return whole(lambda x: np.cumsum(x * 1.5))(x)


@differential(needs_kernel=True)
def test_segments_are_reduced(whole, attempt, close):
    @whole
    def f(x, starts):
        return np.add.reduceat(x, starts), np.maximum.reduceat(x, starts), np.add.reduceat(x > 0, starts)

    rng = np.random.default_rng(0)
    x = np.where(rng.random(1500) < 0.002, np.nan, rng.normal(size=1500))
    starts = [np.sort(rng.integers(0, 1500, 400)), rng.integers(0, 1500, 50), [0], [1499, 1499], [], [3, -1], [0, 1500]]
    results = [attempt(f, a, np.array(s, int)) for a in (x, np.stack([x, -x], 1), x[:0]) for s in starts]
    return close(results), f(np.array([-0.0, -0.0, -0.0, 0.0, -0.0, 1, -1]), np.array([0, 2, 4, 5]))[0]


@differential
def test_a_sum_of_segments_obeys_errstate(whole):
    @whole
    def f(x, starts):
        with np.errstate(over="ignore"):
            return np.add.reduceat(x, starts)

    return f(np.full(100, 1e308), np.array([0, 1, 50]))


@differential(needs_kernel=True)
def test_a_weighted_count_does_not_warn(whole):
    weights = np.tile([np.inf, 1e308, -np.inf, 1e308], 50)
    return whole(lambda bins, weights: np.bincount(bins, weights * 1.5))(np.arange(200) % 2, weights)


@differential(needs_kernel=True)
def test_elements_are_repeated_by_their_counts(whole, attempt):
    f, rng = whole(lambda x, counts: np.repeat(x, counts, axis=0) + 1), np.random.default_rng(0)
    cases = [(rng.random(n), rng.integers(0, 5, n) ** 3) for n in LENGTHS]
    cases += [(rng.random((50, 3)), rng.integers(low, high, 50)) for low, high in ((0, 4), (0, 1), (-1, 9))]
    cases += [(np.ones(5), np.array([3])), (np.ones(5), np.array([3, 4])), (np.ones(4), np.array([0, 2**62, 0, 1]))]
    return [attempt(f, *case) for case in cases]


@differential(needs_kernel=True)
def test_a_few_repeats_fuse(whole):
    def enlarged(times):
        @whole
        def f(x, out):
            large = x.repeat(times, 0).repeat(times, 1)
            out[:, 1 : large.shape[1] + 1] = large
            x[...] = x.repeat(times, 1)[:, 1 : x.shape[1] + 1]
            return large[::-1, ::-1] == large, x[:, ::2].repeat(times, 1), x, out

        return f

    def case(shape, dtype, times):
        x = np.random.default_rng(0).integers(0, 3, shape).astype(dtype)
        return enlarged(times)(x, np.zeros((shape[0] * times, shape[1] * times + 1, *shape[2:]), dtype))

    shapes = [((9, 1031), "f8", 2), ((40, 67, 3), "f4", 2), ((9, 701), "u1", 3), ((30, 99, 2), "?", 4)]
    return [case(*shape) for shape in [*shapes, ((9, 301), "c16", 3), ((9, 0), "f8", 2), ((3000, 2), "i8", 3)]]


@differential(needs_kernel=True)
def test_repeats_do_not_warn_of_lanes_past_their_end(whole):
    return [whole(lambda x, y: y / (x.repeat(3) - y))(np.arange(n) * 3.0, np.arange(3.0 * n) - 3) for n in LENGTHS]


@differential(needs_kernel=True)
def test_medians_of_few_elements(whole):
    def median_of(count):
        return whole(lambda x: np.median(np.lib.stride_tricks.sliding_window_view(x, count), axis=-1))

    rng = np.random.default_rng(0)
    x = rng.choice([np.nan, -0.0, 0.0, *rng.normal(size=200)], 3000)
    square = whole(lambda x: np.median(np.lib.stride_tricks.sliding_window_view(x, (3, 3)), axis=(2, 3)))
    images = x.reshape(50, 60).astype(np.float32), rng.integers(0, 256, (40, 40), np.uint8), -np.zeros((9, 9))
    return [median_of(count)(x) for count in (2, 3, 4, 5, 7, 8, 11, 16, 17, 25)], [square(image) for image in images]


@differential(needs_kernel=True)
def test_histograms_in_two_dimensions(whole, attempt):
    @whole
    def f(x, y, high):
        return np.histogram2d(x, y, 7), np.histogram2d(x, y, (4, 5), [[-1, high], [0, 2]], weights=x)

    rng = np.random.default_rng(0)
    cases = [(rng.normal(size=n).round(1), rng.integers(0, 4, n), high) for n in LENGTHS for high in (1.0, -1.0, -2.0)]
    return [attempt(f, *case) for case in [*cases, (np.array([1, np.nan, 2]), np.arange(3), 1.0)]]
