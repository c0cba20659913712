"""Alternatives give NumPy's results bit for bit, or else leave the call to it."""

import copy
import warnings

import numpy as np
import pytest

import sot
from sot.ops.alternatives import registry
from tests.cases.comparison import assert_same
from tests.cases.harness import attempt

RNG = np.random.default_rng(0)
N = 2400


def _with(values, *specials):
    values = values.copy()
    values[RNG.choice(N, 40 * len(specials), replace=False)] = specials * 40
    return values


def _whole_range(dtype):
    limits = np.iinfo(dtype)
    return _with(RNG.integers(limits.min, limits.max, N, dtype), limits.min, limits.max)


NORMAL, CODES = RNG.normal(size=N), RNG.integers(-20, 30, N)
DATES = RNG.integers(0, 10**6, N).astype("M8[s]")
VECTORS = {
    "normal": NORMAL,
    "positive": np.abs(NORMAL),
    "float32": NORMAL.astype(np.float32),
    "float16": NORMAL.astype(np.float16),
    "rounded": NORMAL.round(1) + 0.0,
    "neighbours": _with(1 + RNG.integers(0, 900, N) * 2.0**-52, 1e300, -1e300),
    "zeros": _with(CODES / 20, 0.0, -0.0, -0.0, -0.0),
    "nan": _with(NORMAL, np.nan),
    "mostly nan": np.where(NORMAL > 1.5, NORMAL, np.nan),
    "infinite": _with(NORMAL, np.inf, -np.inf),
    "huge": np.sign(NORMAL) * 1.7e308,
    "subnormal": CODES * 5e-324,
    "codes": CODES,
    "from zero": CODES + 20,
    "high codes": (CODES + 20).astype(np.uint64) + np.uint64(2**64 - 50),
    "sparse": CODES * 10**15 + RNG.integers(0, 3, N),
    "constant": np.full(N, 7),
    "sorted": np.sort(CODES),
    "reversed": np.sort(NORMAL)[::-1],
    "strided": RNG.integers(0, 10**9, (N, 3))[::-1, 1],
    "swapped": CODES.astype(">i8"),
    "bool": NORMAL > 0,
    "complex": NORMAL + 1j * CODES,
    "dates": DATES,
    "nat": _with(DATES, np.datetime64("NaT", "s")),
    "empty": NORMAL[:0],
    **{dtype: _whole_range(dtype) for dtype in ("i1", "u1", "i2", "i4", "u4", "i8", "u8")},
}
CALLS = [
    "np.argsort(a, kind='stable'), a.argsort(-1, 'mergesort'), np.argsort(a, stable=True), np.argsort(a)",
    "np.sort(a, kind='stable'), np.sort(a.reshape(-1, 4), axis=0, stable=True)",
    "np.argsort(a, kind='stable', stable=True)",
    "np.argsort(a, 1, kind='stable')",
    "np.lexsort((a, k)), np.lexsort([k, a]), np.lexsort((a[::-1], a, k, a)), np.lexsort(np.stack([a, a[::-1]]))",
    "np.lexsort((a, k[1:]))",
    "np.lexsort(a)",
    "np.unique(a), np.unique(a, True), np.unique(a, return_counts=True)",
    "np.unique(a.reshape(-1, 4).T, True, True, True), np.unique(a, return_inverse=True)",
    "np.unique(a.reshape(-1, 2), True, True, True, axis=0), np.unique(a.reshape(2, -1).T, axis=0)",
    "np.isin(a, a[::3]), np.isin(a.reshape(-1, 4).T, a[:99], invert=True), np.isin(a, k * 10**15)",
    "np.union1d(a, k), np.intersect1d(a, a[::3]), np.setdiff1d(a, a[::3]), np.setdiff1d(a, k), np.setdiff1d(a, k[:0])",
    *(
        f"np.{f}(a), np.{f}(a[1:], keepdims=True), np.{f}(a.reshape(-1, 5), 1), np.{f}(a.reshape(4, -1).T, axis=0),"
        f"np.{f}(a.reshape(-1, 4, 6), axis=1, keepdims=True), np.{f}(a.reshape(-1, 4, 6).T, axis=-2)"
        for f in ("median", "nanmedian")
    ),
    *(
        f"np.{f}(a, {q}), np.{f}(a, {q}, keepdims=True), np.{f}(a.reshape(-1, 60), {q}, axis=1),"
        f"np.{f}(a.reshape(-1, 4, 6), {q}, 0, keepdims=True), np.{f}(a.reshape(40, -1).T, {q}, -1)"
        for f in ("percentile", "nanpercentile", "quantile", "nanquantile")
        for q in ("0.37", "1", "[0, 0.5, 0.99, 1]", "np.linspace(0, 1, 12)")
    ),
    "np.median(a.reshape(-1, 5, 6, 2), axis=(3, 1, -2)), np.nanmedian(a.reshape(-1, 5, 6, 2), (0, 2), keepdims=True)",
    "np.percentile(a.reshape(-1, 5, 6, 2), [5, 50], (0, 2)), np.quantile(a.reshape(-1, 5, 6), 0.3, (0, 1, 2))",
    "np.median(a.reshape(-1, 30), axis=(1, -1))",
    "np.percentile(a, 101)",
    "np.median(a, axis=2)",
    "np.median(a, overwrite_input=True), a",
]


def observe(function, *args):
    args = copy.deepcopy(args) if "overwrite_input" in function.__doc__ else args
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return attempt(function, *args), {warning.category for warning in caught}


def check(source, *args):
    function = eval(f"lambda a, k: ({source})")
    function.__doc__ = source
    assert_same(observe(sot.trace(function, backend="numpy"), *args), observe(function, *args), source)


@pytest.mark.parametrize("name", VECTORS)
def test_results_are_numpys(name):
    for source in CALLS:
        check(source, VECTORS[name], CODES)


@pytest.mark.parametrize("ties", [0, 1])
def test_an_unstable_sort_orders_ties_as_numpy_does(ties):
    values = RNG.normal(size=70_000)
    values[1 : 1 + 20 * ties] = values[-1]
    check("np.argsort(a)", values, None)
    assert not is_taken(np.argsort, values)


@pytest.mark.parametrize("dtype", [[("t", "i8"), ("x", "f8", 2), ("n", "i4")], np.dtype("u1,f8", align=True), "M8[s]"])
def test_records_are_selected_as_numpy_does(dtype):
    records = np.zeros(N, dtype)
    records.view(np.uint8)[:] = RNG.integers(0, 60, records.nbytes)
    keys = [CODES, CODES > 0, CODES.astype(np.int8), CODES * N, CODES[1:] > 0, CODES[:0], CODES.reshape(4, -1).T]
    for key in keys:
        for source in (records, records[::-1]):
            traced = sot.trace(lambda a, k: a[k])
            got, want = attempt(traced, source, key), attempt(source.__getitem__, key)
            assert got == want if type(want) is tuple else (got == want).all() and got.strides == want.strides


def is_taken(function, *args, **kwargs):
    return registry._ATTEMPTS[id(function)](*args, **kwargs) is not None


def test_ordinary_data_takes_the_alternatives():
    sparse = VECTORS["sparse"]
    assert is_taken(np.argsort, NORMAL, kind="stable") and is_taken(np.lexsort, (NORMAL, CODES))
    assert is_taken(np.unique, CODES, True, True) and is_taken(np.unique, sparse.reshape(-1, 2), axis=0)
    assert is_taken(np.isin, sparse, sparse[:500]) and is_taken(np.setdiff1d, sparse, CODES)
    assert is_taken(np.median, NORMAL) and is_taken(np.nanpercentile, VECTORS["nan"].reshape(-1, 60), 90, axis=1)
