"""What the table of calls cannot see: that rules apply, that sizes stay known, and the cases that chance misses."""

import warnings

import numpy as np
import pytest

import sot
from sot.ops.calls import Call
from sot.ops.symbolic import RULES

RNG = np.random.default_rng(0)
VECTOR, MATRIX, COUNTS = RNG.normal(size=50), RNG.normal(size=(40, 60)), RNG.integers(0, 9, 50)
TINY = RNG.normal(size=(4, 4)) + 5 * np.eye(4)


def traced_nodes(function, *args):
    traced = sot.trace(function, backend="numpy", fullgraph=True)
    traced(*args)
    (segment,) = traced._sot_compiler.segments
    return list(segment.traced.walk(handlers=False))


def outcome(function, *args):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = function(*args)
        except Exception as error:
            result = type(error), str(error)
    return result, {w.category for w in caught}


def assert_same_outcome(function, backend, *calls):
    traced = sot.trace(function, backend=backend)
    for args in calls:
        (got, got_warnings), (want, wanted_warnings) = outcome(traced, *args), outcome(function, *args)
        np.testing.assert_equal(got, want)
        assert getattr(got, "dtype", None) == getattr(want, "dtype", None)
        assert got_warnings == wanted_warnings


DECOMPOSED = {
    "arange": lambda v, m, n, t: np.arange(m.size, dtype=np.float32),
    "linspace": lambda v, m, n, t: np.linspace(0, v[0], len(v)),
    "mgrid": lambda v, m, n, t: np.mgrid[: len(v), 2 : len(m)],
    "bincount": lambda v, m, n, t: np.bincount(n[v > 0], v[v > 0]),
    "add.at": lambda v, m, n, t: np.add.at(np.zeros(9, np.int32), n, 1),
    "mask on the last axis": lambda v, m, n, t: m[1:, m[0] > 0],
    "std of a selection": lambda v, m, n, t: v[v > 0].std(ddof=1),
    "changing step": lambda v, m, n, t: [v[:: step + 1].fill(v[0]) for step in [abs(int(n[0]))]],
    "array of unbounded ints": lambda v, m, n, t: np.array([int(v[0]), 1]),
    "linalg": lambda v, m, n, t: np.linalg.solve(t, np.linalg.inv(t)) * np.linalg.det(np.linalg.cholesky(t @ t.T)),
    "nanargmax": lambda v, m, n, t: np.nanargmax(m, axis=0),
    "allclose": lambda v, m, n, t: np.allclose(v, n),
    "average": lambda v, m, n, t: np.average(m, 1, m[0]),
    "einsum": lambda v, m, n, t: np.einsum("...i,...i", m, m[0]),
    "ascontiguousarray": lambda v, m, n, t: np.ascontiguousarray(m.T),
    "fortran order": lambda v, m, n, t: m.reshape(-1, len(m), order="F"),
}


@pytest.mark.parametrize("name", DECOMPOSED)
def test_a_rule_leaves_no_call(name):
    nodes = traced_nodes(DECOMPOSED[name], VECTOR.copy(), MATRIX, COUNTS, TINY)
    assert [node.op for node in nodes if isinstance(node.op, Call)] == []


SIZED = {
    "fft2": lambda v, m: np.fft.ifft2(np.fft.fft2(m)) * m,
    "rfft": lambda v, m: np.fft.rfft(v) * np.fft.rfftfreq(len(v)),
    "draw": lambda v, m: np.random.default_rng(0).normal(0, 1, m.shape) + m,
    "sort": lambda v, m: np.argsort(v) + np.searchsorted(m[0], v, sorter=None) + np.interp(v, m[0], m[1], period=2),
    "median": lambda v, m: m - np.median(m, axis=1, keepdims=True),
    "solve": lambda v, m: np.linalg.solve(m @ m.T, m) - m,
    "unique": lambda v, m: np.multiply(*np.unique(v, return_counts=True)),
    "equal masks": lambda v, m: v[v > 0] * (v + 1)[v > 0],
}


@pytest.mark.parametrize("name", SIZED)
def test_the_result_of_a_call_is_known_to_fit(name):
    assert [node.op for node in traced_nodes(SIZED[name], VECTOR, MATRIX) if node.checks] == []


def test_a_mask_is_counted_again_after_a_write(backend):
    def before_and_after(v):
        v = v.copy()
        mask = v > 0
        v[:10] = 1
        first, second = v[mask], v[v > 0]
        mask[:] = False
        return len(first), len(second), len(v[mask])

    assert_same_outcome(before_and_after, backend, (VECTOR,))


def test_a_kalman_loop_is_one_kernel():
    def track(measurements, P):
        for z in measurements:
            S = P + np.eye(4) * z * z
            P = P - P @ np.linalg.inv(S) @ P + np.eye(4) / np.linalg.det(S)
        return P

    traced = sot.trace(track, fullgraph=True)
    np.testing.assert_allclose(traced(VECTOR, np.eye(4)), track(VECTOR, np.eye(4)), rtol=1e-9)
    assert sot.stats(traced).kernels == 1
    assert not any(kernel.side_exits for kernel in traced._sot_compiler.kernels)


@pytest.mark.parametrize("function", [np.linalg.inv, np.linalg.cholesky, lambda a: np.linalg.solve(a, a[0])])
def test_numpy_decides_about_a_doubtful_tiny_matrix(function, backend):
    ramp = np.arange(1.0, 10).reshape(3, 3)
    matrices = [ramp, ramp / 10, np.ones((3, 3)), np.zeros((3, 3)), ramp * np.nan, np.diag([1, np.inf, 1])]
    assert_same_outcome(lambda a: function(a), backend, *[(a,) for a in matrices])


def test_a_determinant_out_of_range_is_numpys(backend):
    matrices = [np.diag([1e-200, 1e-200, 1e200, 1e200]), np.eye(4) * 1e100, np.zeros((4, 4)), np.full((4, 4), np.nan)]
    assert_same_outcome(lambda a: np.linalg.det(a), backend, *[(a,) for a in matrices])


def test_tiny_matrices_are_pivoted(backend):
    traced = sot.trace(lambda a: (np.linalg.inv(a), np.linalg.det(a)), backend=backend)
    for _ in range(30):
        a = RNG.permutation(np.eye(4)) + RNG.normal(size=(4, 4)) * 1e-9
        inverse, determinant = traced(a)
        np.testing.assert_allclose(inverse @ a, np.eye(4), atol=1e-14)
        np.testing.assert_allclose(determinant, np.linalg.det(a), rtol=1e-14)


def test_a_dtype_that_depends_on_a_value_is_not_assumed(backend):
    assert_same_outcome(
        lambda n, v: np.bincount(n[v > 0], v[v > 0]) * 2, backend, (COUNTS, VECTOR), (COUNTS, 0 * VECTOR)
    )
    assert_same_outcome(lambda v: np.array([int(v[0])]) // 2, backend, *[(np.array([x]),) for x in (5.0, 1e19, 1e30)])
    square = np.array([[2, 1], [1, 1]])
    powers = [(square, np.array([n])) for n in (2, -1)]
    assert_same_outcome(lambda a, n: np.linalg.matrix_power(a, int(n[0])).dtype.kind, backend, *powers)


def test_a_rank_that_depends_on_an_extent_is_not_assumed(backend):
    calls = [(MATRIX, np.arange(40) < rows) for rows in (3, 1)]
    assert_same_outcome(lambda m, rows: np.cov(m[rows]).ndim, backend, *calls)


def test_a_number_of_parts_that_depends_on_an_extent_is_not_assumed(backend):
    assert_same_outcome(lambda v: len(np.unstack(v)), backend, (np.zeros(100),), (np.zeros(101),))


def test_a_histogram_puts_its_own_edges_in_numpys_bins(backend):
    edges = np.linspace(0.1, 0.7, 38)
    samples = np.concatenate([edges, np.nextafter(edges, 0), np.nextafter(edges, 1), [np.nan, np.inf]])
    calls = [(samples,), (samples.astype("f4"),)]
    assert_same_outcome(lambda x: np.histogram(x, 37, (0.1, 0.7)), backend, *calls)


def test_an_index_error_names_the_users_axis(backend):
    assert_same_outcome(lambda m, n: m[:, n + 55], backend, (MATRIX, COUNTS))
    assert_same_outcome(lambda m, n: np.add.at(m.copy(), (None, slice(2), n + 55), 1), backend, (MATRIX, COUNTS))


def test_the_margins_of_a_convolution_meet_no_weight(backend):
    assert_same_outcome(lambda a, v: np.convolve(a, v), backend, (COUNTS * 1.0, np.array([1, np.nan, 2])))


def test_a_scalar_that_does_not_fit_an_integer_array_is_refused(backend):
    def spread(x):
        result = np.zeros(len(x), np.int8)
        result[:] = (x * 2).max()
        return result + 1

    assert_same_outcome(spread, backend, (VECTOR,), (VECTOR * 1000,), (VECTOR * np.nan,))


def test_a_warning_about_nans_survives_errstate(backend):
    def quietly(x):
        with np.errstate(invalid="ignore"):
            return np.nanmean(x), np.nanmax(x)

    assert_same_outcome(quietly, backend, (VECTOR * np.nan,))


def test_a_shape_can_be_assigned(backend):
    def fold(v):
        doubled = alias = v * 2
        doubled.shape = (5, -1)
        return alias[1] + alias.ndim

    assert_same_outcome(fold, backend, (VECTOR,))


def test_a_bug_in_a_rule_is_not_hidden(monkeypatch):
    monkeypatch.setitem(RULES, np.sum, lambda g, a: len(None))
    with pytest.raises(sot.GraphBreakError, match="TypeError"):
        sot.trace(lambda v: np.sum(v), fullgraph=True)(VECTOR)
