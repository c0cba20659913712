"""sot's own maths functions: their accuracy against mpmath, and their special values and warnings against NumPy."""

import itertools
import math
import operator
import os
import re
import subprocess
import sys
import warnings

import numpy as np
import pytest

import sot
from benchmarks import maths_sweep
from benchmarks.maths_sweep import natively
from sot.codegen.arithmetic import formulas
from sot.codegen.machine import target
from tests.interface.support import ROOT

CASES = maths_sweep.cases()
EXACT = {"remainder": np.remainder, "fmod": np.fmod, "floor_divide": np.floor_divide}
REAL = {name: case.function for name, case in CASES.items() if not name.startswith("complex")} | EXACT
COMPLEX = {"exp": np.exp, "absolute": np.absolute, "divide": np.divide}
LENGTH = 67  # Whole vectors, and some left over.

floats = pytest.mark.parametrize("dtype", maths_sweep.DTYPES)


def special_values(dtype):
    info = np.finfo(dtype)
    limits = [info.smallest_subnormal, info.smallest_normal, np.sqrt(info.max), info.max, np.log(info.max) + 1]
    magnitudes = np.array([0, 0.5, 1, 2, 3, 1e6, *limits, np.inf, np.nan], dtype)
    return np.concatenate([magnitudes, -magnitudes])


def observed(function, *operands):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = function(*operands)
    return result, {str(warning.message).partition(" encountered")[0] for warning in caught}


def assert_like_numpy(function, points, ordinary, tolerance):
    """Put each point in turn among ordinary operands, which must not notice."""
    traced = sot.trace(lambda *operands: +function(*operands), fullgraph=True)
    neighbour = traced(*(np.full(LENGTH, ordinary) for _ in points[0]))[0]
    for place, point in zip(itertools.cycle(range(LENGTH)), points):
        operands = [np.where(np.arange(LENGTH) == place, x, ordinary) for x in point]
        (values, flags), (expected, expected_flags) = observed(traced, *operands), observed(function, *operands)
        assert flags == expected_flags, point
        assert (np.delete(values, place) == neighbour).all(), point
        for part in (np.real, np.imag):
            got, wanted = float(part(values[place])), float(part(expected[place]))
            if math.isfinite(wanted) and (wanted or got):
                slack = tolerance and np.finfo(ordinary).smallest_normal
                assert math.isclose(got, wanted, rel_tol=tolerance, abs_tol=slack), point
            else:
                assert repr(got) == repr(wanted), point
    assert sot.stats(traced).kernels


@floats
@pytest.mark.parametrize("name", CASES)
def test_results_are_within_two_ulp(name, dtype):
    error, point = maths_sweep.worst_error(CASES[name], dtype, 300)
    assert error <= maths_sweep.PROMISE, point


@floats
@pytest.mark.parametrize("name", REAL)
def test_special_values_and_warnings_are_numpys(name, dtype):
    points = list(itertools.product(special_values(dtype), repeat=getattr(REAL[name], "nin", 1)))
    assert_like_numpy(REAL[name], points, dtype(0.75), 0 if name in EXACT else 16 * np.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize("name", COMPLEX)
def test_complex_special_values_and_warnings_are_numpys(name, dtype):
    function, parts = COMPLEX[name], special_values(np.finfo(dtype).dtype)
    numbers = np.array([complex(*pair) for pair in itertools.product(parts, repeat=2)], dtype)
    points = numbers[:, None] if function.nin == 1 else np.random.default_rng(0).choice(numbers, (1500, 2))
    assert_like_numpy(function, points, dtype(0.75 + 0.5j), 16 * np.finfo(dtype).eps)


@floats
@pytest.mark.parametrize("name", EXACT)
def test_division_with_a_remainder_is_exact(name, dtype):
    rng = np.random.default_rng(0)
    y = (rng.normal(size=30_000) * 10.0 ** rng.integers(-5, 5, 30_000)).astype(dtype)
    multiples = (np.rint(rng.normal(size=y.size) * np.exp2(rng.uniform(0, 56, y.size))) * y).astype(dtype)
    for x in multiples, np.nextafter(multiples, 0), np.nextafter(multiples, np.inf), rng.permutation(y):
        with np.errstate(all="ignore"):
            assert natively(EXACT[name], x, y).tobytes() == EXACT[name](x, y).tobytes()


@floats
@pytest.mark.skipif(not target.host().has_fma, reason="the results are then NumPy's, which need not be exact")
def test_results_that_a_float_can_hold_are_exact(dtype):
    n = np.arange(1, 200, dtype=dtype)
    small = n[:10]
    assert (natively(np.cbrt, n * n * n) == n).all()
    assert (natively(np.hypot, 3 * n, 4 * n) == 5 * n).all()
    assert (natively(np.log2, natively(np.exp2, n - 100)) == n - 100).all()
    assert (natively(np.log10, np.cumprod(np.full(10, 10, dtype))) == small).all()
    assert (natively(lambda x: x**1.5, n * n) == n * n * n).all()
    assert (natively(lambda x: x**11, -small[:4]) == -(np.arange(1, 5) ** 11)).all()
    assert (natively(lambda x: 10**x, small) == 10 ** np.arange(1, 11)).all()
    if formulas.is_inline(np.power, [n.dtype] * 3):
        assert (natively(np.power, -n, np.full_like(n, 3)) == -n * n * n).all()


@floats
@pytest.mark.parametrize("length", [1, 2, 3, 5, 9])
def test_short_vectors_raise_no_flags_of_their_own(length, dtype):
    def function(x):
        return np.log(x) + np.tanh(x) + np.arctan2(x, x) + np.sin(x) + x % (x + 1) + x**x

    x = np.linspace(1, 2, length, dtype=dtype)
    values, flags = observed(natively, function, x)
    np.testing.assert_allclose(values, function(x), rtol=16 * np.finfo(dtype).eps)
    assert not flags


def test_lanes_on_another_branch_raise_nothing():
    def function(x):
        out = np.zeros_like(x)
        is_positive = x > 0
        out[is_positive] = np.log(x[is_positive])
        return out

    x = np.tile([0.0, -1.0, 2.0, 5e-324, np.inf], 20)
    values, flags = observed(natively, function, x)
    np.testing.assert_allclose(values, function(x), rtol=1e-15)
    assert not flags


def test_an_unused_result_still_warns():
    def function(x):
        np.log(x)
        np.exp(x)
        return x + 1

    assert observed(natively, function, np.linspace(0, 1000, LENGTH))[1] == {"divide by zero", "overflow"}


def test_sine_and_cosine_of_one_angle_share_their_work():
    def fused_operations(function):
        traced = sot.trace(function, fullgraph=True)
        traced(np.ones(1000), np.ones(1000))
        return len(re.findall(r"fn?m(?:add|sub|l[as])", traced._sot_compiler.kernels[0].assembly()))

    shared = fused_operations(lambda x, y: np.sin(x) + np.cos(x) + y)
    assert 2 * shared == fused_operations(lambda x, y: np.sin(x) + np.cos(y) + y)


def test_the_error_functions_of_math_run_in_a_loop():
    def function(x):
        out = np.empty_like(x)
        for at in range(len(x)):
            out[at] = math.erf(x[at]) * math.erfc(x[at])
        return out

    x = np.linspace(-6, 6, 1001)
    np.testing.assert_allclose(natively(function, x), function(x), rtol=2e-15)


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
@pytest.mark.parametrize("function", [operator.floordiv, operator.mod, np.fmod])
def test_integers_divide_exactly_by_one_divisor(function, dtype):
    rng, info = np.random.default_rng(0), np.iinfo(dtype)
    spread = rng.integers(info.min, info.max, 300, dtype) >> rng.integers(0, 64, 300, dtype)
    x = np.concatenate([np.array([info.min, info.min + 1, info.max, 0, 1, 2, 3, 7], dtype), spread])
    traced = sot.trace(lambda x, y: +function(x, y), fullgraph=True)
    for y in [*x[:80], ~dtype(0)]:
        (values, flags), (expected, expected_flags) = observed(traced, x, y), observed(function, x, y)
        assert (values == expected).all() and flags == expected_flags, y
    assert (natively(lambda x: function(x, 1_000_003), x) == function(x, 1_000_003)).all()


@pytest.mark.skipif("SOT_CPU" in os.environ, reason="this is the run for another processor")
@pytest.mark.parametrize("cpu", ["x86-64", "x86-64-v3"])
def test_older_processors(cpu):
    if not (target.host().is_x86 and target.host().has("avx2")):
        pytest.skip("this processor cannot stand in for that one")
    command = [sys.executable, "-m", "pytest", "-q", "-x", __file__]
    done = subprocess.run(command, env=os.environ | {"SOT_CPU": cpu}, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
