"""NumPy's functions on small arrays stay inside the native loop around them, and their rare cases are still NumPy's."""

import cmath
import contextlib
import math

import numpy as np
import pytest

import sot
from sot.codegen.machine import abi
from sot.graph.control import Kernel, Loop
from sot.ops.calls import Call
from tests.ops.test_rules import assert_same_outcome, traced_nodes

RNG = np.random.default_rng(0)
ROWS, SQUARES, COUNTS = RNG.random((9, 40)) + 0.1, RNG.random((9, 6, 6)) + 6 * np.eye(6), RNG.integers(0, 9, 9)
GRID = np.linspace(0, 2, 40) ** 2
# `r` is a row, `t` a NumPy float, `k` a small integer, `m` a matrix and `grid` an increasing vector.
EXPRESSIONS = """
    np.sort(r)[3] + np.sort(m, axis=0)[1, 2] + r.argsort()[0] + np.argsort(-r, kind="stable")[1]
    np.lexsort((r, grid > 1))[0]
    np.median(r) + np.median(r[r > 0.3]) + np.nanmedian(r)
    np.percentile(r, 90) + np.quantile(r, t / 2) + np.nanpercentile(r, [25, 75])[1]
    len(np.unique((r * 9).astype(int))) + np.unique(r.round(1), return_counts=True)[1].max()
    np.cov(r, grid)[0, 1] + np.corrcoef(m)[0, 1]
    np.round(r, 2).sum() + round(t, 2) + round(float(t), 2)
    np.gradient(r, grid).max() + np.gradient(r, t, edge_order=2).max()
    np.linspace(0, 1, k).sum() + np.arange(0, t, 0.05).sum() + np.arange(0, 40, k + 1).sum()
    np.logspace(-1, t, 9).sum() + np.geomspace(0.1, t, 9).sum()
    np.histogram(r, grid)[0].argmax() + np.histogram(r, 5)[0][1] + np.histogram(r, grid, weights=r)[0].max()
    np.digitize(r, grid[::-1]).sum() + np.isin(r, r[:20]).sum()
    np.insert(r, k, t)[5] + np.delete(r, k)[5] + np.delete(m, [0, 2], 0).sum()
    np.repeat(r[:3], [1, 2, 3]).sum() + np.repeat(r, k).sum() + np.tile(r, k).sum() + np.pad(r, (k, 0))[9]
    m[np.triu_indices(6, 1)].sum() + m[np.diag_indices(6)].sum() + np.eye(k).sum()
    np.hanning(40) @ r + np.bartlett(k).sum() + np.fft.fftfreq(40, t) @ r
    np.vander(r, 3).sum() + np.kron(m, m).sum() + np.unwrap(r * 9)[-1]
    np.logaddexp.reduce(r) + np.subtract.accumulate(r)[5] + ((-1) ** np.arange(40)) @ r
    np.polyval(r, t) + np.polyval(r[: k + 1], grid)[9] + np.polyder(r)[3]
    np.polynomial.legendre.legval(t, r[:4]) + np.polynomial.chebyshev.chebval(r, [1, 2, t])[3]
    np.linalg.solve(m, r[:6])[0] + np.linalg.inv(m)[0, 1] + np.linalg.det(m) + np.linalg.slogdet(m).logabsdet
    np.linalg.cholesky(m @ m.T)[2, 1] + np.linalg.eigh(m).eigenvectors[0, 0] + np.linalg.svd(m).S[0]
    np.linalg.pinv(m)[0, 0] + np.linalg.matrix_power(m, 5)[0, 0] + np.linalg.norm(m, 2)
    np.polyfit(grid, r, 2)[0] + np.linalg.lstsq(m[:, :2], r[:6])[1][0]
    np.interp([0.1, 0.9], np.cumsum(np.tile(r, 99)), np.tile(r, 99))[0]
    r.take(k + 35, mode="wrap") + np.choose(r > 0.5, [r, grid])[3] + r.mean(where=r > 0.3)
    np.polyfit(grid[: k + 3], r[: k + 3], 1)[0] + np.corrcoef(grid[: k + 3], r[: k + 3])[0, 1]
    np.average(grid[: k + 1], weights=r[: k + 1]) + np.gradient(r[: k + 2], grid[: k + 2])[0]
    np.histogram(r[r > 0.3], 4)[0][0] + np.linalg.norm(r[r > 0.3], np.inf) + np.trapezoid(r[:k], grid[:k])
    r.sum() * (math.gamma(t) + math.comb(k, 2) + math.factorial(k) + math.log(t, 2))
    r.sum() * abs(cmath.exp(1j * t) / cmath.sqrt(complex(t, 1)))
"""


@pytest.mark.parametrize("source", [line.strip() for line in EXPRESSIONS.strip().splitlines()])
def test_the_loop_is_one_kernel(source):
    scope = {"np": np, "math": math, "cmath": cmath}
    lines = ["out = np.zeros(len(rows))", "for i in range(len(rows)):", " r, t, m = rows[i], rows[i, 0], squares[i]"]
    lines += [f" k = int(counts[i]); out[i] = {source}", "return out"]
    exec("def loop(rows, squares, counts, grid):\n " + "\n ".join(lines), scope)
    traced, args = sot.trace(scope["loop"], fullgraph=True), (ROWS, SQUARES, COUNTS, GRID)
    np.testing.assert_allclose(traced(*args), scope["loop"](*args), rtol=1e-11)
    (segment,), (kernel,) = traced._sot_compiler.segments, traced._sot_compiler.kernels
    assert not kernel.side_exits
    assert not [node.op for node in segment.graph.walk(handlers=False) if isinstance(node.op, Call)]
    assert not any(isinstance(node.op, Loop) for node in segment.graph.nodes if not isinstance(node.op, Kernel))


@pytest.mark.parametrize("dtype", ["f8", "f4", "i8", "i2", "u1", "?"])
def test_ties_fall_as_in_numpy(dtype):
    def orders(rows):
        return np.argsort(rows + rows), np.sort(rows + rows), np.argsort(rows + rows, 0)

    assert all(
        abi.sorting_function(np.dtype(dtype), places, stable) for places in (False, True) for stable in (False, True)
    )
    traced = sot.trace(orders)
    for width in (5, 40, 300):
        rows = np.copysign(RNG.integers(0, 3, (6, width)), RNG.normal(size=(6, width)) if dtype[0] == "f" else 1)
        rows[0, 1] = np.nan if dtype[0] == "f" else 0
        for got, want in zip(traced(rows.astype(dtype)), orders(rows.astype(dtype)), strict=True):
            assert got.tobytes() == want.tobytes()
    assert sot.stats(traced).kernels


@pytest.mark.parametrize("function", [np.sort, np.median, np.unique, lambda x: np.percentile(x, 5)])
def test_a_large_array_keeps_its_call(function):
    assert any(isinstance(node.op, Call) for node in traced_nodes(lambda x: function(x[x > 0]), np.ones(10_000)))


@pytest.mark.parametrize("function", [np.linalg.inv, np.linalg.det, np.linalg.cholesky, np.linalg.svdvals])
@pytest.mark.parametrize("scale", [0, np.nan, 1e200])
def test_a_failure_of_lapack_comes_in_its_turn(function, scale, backend):
    def accumulate(squares, totals):
        for i in range(len(squares)):
            totals[i] += 1
            totals[i] += np.sum(function(squares[i]))
        return totals

    squares = SQUARES * np.where(np.arange(9) == 4, scale, 1)[:, None, None]
    seen = []
    assert_same_outcome(lambda s: accumulate(s, np.zeros(9)).round(3) > 2, backend, (squares,))
    for run in (accumulate, sot.trace(accumulate, backend=backend)):
        seen.append(np.zeros(9))
        with np.errstate(all="ignore"), contextlib.suppress(np.linalg.LinAlgError):
            run(squares, seen[-1])
    np.testing.assert_allclose(*seen, rtol=1e-12)


RARE = {
    "empty median": lambda r, k: np.median(r[:k]),
    "percentile out of range": lambda r, k: np.percentile(r, 101 - k),
    "percentile of zeros": lambda r, k: np.signbit(np.percentile((r - 0.9) * 0, 11 * k)),
    "negative count": lambda r, k: np.linspace(0, 1, k - 1)[:1].sum() + np.repeat(r, k - 1)[:1].sum(),
    "no step": lambda r, k: np.arange(0.0, 3, k).sum(),
    "deleted too far": lambda r, k: np.delete(r, 40 - k)[0],
    "negative exponent": lambda r, k: (2 ** (np.arange(5) + k - 1)).sum(),
    "one bin edge": lambda r, k: np.histogram(r * k, 4)[0].argmax(),
    "deficient fit": lambda r, k: np.polyfit(r * k + 1, r, 1)[0].round(6),
    "unsorted bins": lambda r, k: np.digitize(r, np.array([3.0, 0.5 if k else 4.0, 0.2])).sum(),
}


@pytest.mark.parametrize("name", RARE)
def test_a_rare_case_is_numpys(name, backend):
    function = RARE[name]

    def loop(rows, counts):
        out = np.zeros(len(rows))
        for i in range(len(rows)):
            out[i] = function(rows[i], int(counts[i]))
        return out

    assert_same_outcome(loop, backend, (ROWS, np.arange(1, 10)), (ROWS, np.array([3, 2, 0, 1, 0, 5, 6, 7, 8])))


def test_a_python_float_rounds_as_its_decimal_expansion():
    def rounded(values, places):
        out = np.zeros(len(values))
        for i in range(len(values)):
            out[i] = round(float(values[i]), places)
        return out

    odd = [0.0, -0.0, np.inf, np.nan, 1e300, 5e-324, 2.0**52 + 1]
    values, traced = np.concatenate([np.arange(-9000, 9000, 5) / 1000, RNG.normal(size=999), odd]), sot.trace(rounded)
    for places in (2, 0, 1, 3, 9):
        assert traced(values, places).tobytes() == rounded(values, places).tobytes()
    assert not any(kernel.side_exits for kernel in traced._sot_compiler.kernels)
    for places in (-1, 16, 30):
        assert traced(values, places).tobytes() == rounded(values, places).tobytes()


@pytest.mark.parametrize("function", [math.comb, lambda n, k: math.factorial(n)])
def test_counting_functions_are_pythons(function, backend):
    def loop(pairs):
        total = 0
        for n, k in pairs:
            total ^= function(int(n), int(k))
        return total

    pairs = [np.indices((n, n + 3)).reshape(2, -1).T for n in (21, 70)]
    assert_same_outcome(loop, backend, *[(x,) for x in (*pairs, pairs[0] - 1, pairs[0] - [0, 1])])


@pytest.mark.parametrize("function", [lambda z, w: z / w, lambda z, w: z.real / w, lambda z, w: z / w.real])
def test_a_python_complex_divides_as_in_python(function):
    def loop(zs, ws):
        out = np.zeros(len(zs), complex)
        for i in range(len(zs)):
            out[i] = function(complex(zs[i]), complex(ws[i]))
        return out

    parts = np.array([0.0, -0.0, 1.0, -2.0, 49.0])[np.indices((5,) * 4).reshape(4, -1).T]
    zs, ws = parts[parts[:, 2] != 0].copy().view(complex).T
    got, want = sot.trace(loop)(zs, ws).view(float), loop(zs, ws).view(float)
    np.testing.assert_allclose(got, want, rtol=1e-15)
    assert (np.signbit(got) == np.signbit(want)).all()
    assert_same_outcome(loop, "native", (zs[:9], ws[:9] * 0), (zs[-9:] * 1e300, ws[-9:] * 1e-300))


def test_a_matrix_in_packed_records_is_read_in_full():
    table = np.zeros((6, 6), [("flag", "i1"), ("value", "f8")])
    table["value"] = SQUARES[0]
    traced = sot.trace(lambda m: np.linalg.inv(m) * 2 + m)
    np.testing.assert_allclose(traced(table["value"]), np.linalg.inv(SQUARES[0]) * 2 + SQUARES[0])
