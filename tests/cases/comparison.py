"""The promise as an assertion: the same types, dtypes, shapes, bits, memory order and aliasing."""

import dataclasses
import itertools

import numpy as np

ROUNDED_EPS = 64  # For a few reordered sums or transcendentals in a row, relative to the largest element.
COMPLEX_EPS = 8  # NumPy's product and sot's may each be 4 eps from the true one.


@dataclasses.dataclass
class Close:
    """Marks a value whose floats come from rounded arithmetic."""

    value: object


def assert_same(got, want, where="result"):
    arrays = list(_compare(got, want, where, exact=True))
    for (place, a, b), (other, c, d) in itertools.combinations(arrays, 2):
        assert (a is c) == (b is d), f"{place} is {other}: got {a is c}"
        assert np.shares_memory(a, c) == np.shares_memory(b, d), f"{place} and {other} share memory differently"


def _compare(got, want, where, exact):
    """Asserts equality, and yields each pair of arrays."""
    # By name, as each run has its own copy of the case's classes.
    assert _class_name(got) == _class_name(want), f"{where}: got {got!r:.80}, want {want!r:.80}"
    if isinstance(want, Close):
        yield from _compare(got.value, want.value, where, exact=False)
    elif isinstance(want, dict):
        yield from _compare(list(got.items()), list(want.items()), where, exact)
    elif isinstance(want, np.ma.MaskedArray):
        yield from _compare((got.filled(0), got.mask), (want.filled(0), want.mask), where, exact)
    elif isinstance(want, list | tuple):
        assert len(got) == len(want), f"{where}: got {got!r:.100}, want {want!r:.100}"
        for at, (a, b) in enumerate(zip(got, want, strict=True)):
            yield from _compare(a, b, f"{where}[{at}]", exact)
    elif isinstance(want, np.ndarray):
        _compare_numbers(np.asarray(got), np.asarray(want), where, exact)
        assert _memory_order(got) == _memory_order(want), f"{where}: strides {got.strides}, want {want.strides}"
        assert got.flags.writeable == want.flags.writeable, f"{where}: writeable is {got.flags.writeable}"
        yield where, got, want
    elif isinstance(want, np.generic | float | complex):
        _compare_numbers(np.asarray(got), np.asarray(want), where, exact)
    else:
        assert got == want, f"{where}: got {got!r:.100}, want {want!r:.100}"


def _class_name(value):
    return type(value).__module__, type(value).__qualname__


def _memory_order(array):
    stepping = [axis for axis, extent in enumerate(array.shape) if extent > 1 and array.size]
    return sorted(stepping, key=lambda axis: -abs(array.strides[axis]))


def _compare_numbers(got, want, where, exact):
    assert (got.dtype, got.shape) == (want.dtype, want.shape), where
    if want.dtype.kind not in "fc":
        is_equal = got.tolist() == want.tolist()
        assert is_equal or (want.dtype == object and repr(got.tolist()) == repr(want.tolist())), where  # NaN != NaN
        return
    eps = float(np.finfo(want.dtype).eps)
    with np.errstate(all="ignore"):
        if not exact:
            tolerance = ROUNDED_EPS * eps
            scale = float(np.abs(want[np.isfinite(want)]).max(initial=0))
            np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance * scale, err_msg=where)
        elif want.dtype.kind == "c":
            np.testing.assert_allclose(got, want, rtol=COMPLEX_EPS * eps, atol=0, err_msg=where)
        else:
            np.testing.assert_array_equal(got, want, err_msg=where)
            assert ((np.signbit(got) == np.signbit(want)) | np.isnan(want)).all(), f"{where}: the sign of a zero"
