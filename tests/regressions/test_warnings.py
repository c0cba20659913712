"""A RuntimeWarning is shown if, and only if, the plain function shows one."""

import itertools
import math
import operator
import traceback
import warnings

import numpy as np
import pytest

import sot
from tests.cases.comparison import assert_same
from tests.cases.harness import attempt


def observe(function, arguments):
    arguments = [x.copy() if isinstance(x, np.ndarray) else x for x in arguments]
    with warnings.catch_warnings(record=True, action="always") as caught:
        result = attempt(function, *arguments)
    return result, arguments, {str(warning.message).partition(" encountered in")[0] for warning in caught}


def check(function, *calls):
    """Each call is its arguments, and then the conditions that it must report."""
    traced = sot.trace(function, fullgraph=True)
    for *arguments, conditions in calls:
        want = observe(function, arguments)
        assert want[-1] == conditions
        assert_same(observe(traced, arguments), want)
    assert sot.stats(traced).kernels


def ones_but(length=100, **places):
    array = np.ones(length)
    for place, value in places.items():
        array[int(place.removeprefix("at"))] = value
    return array


NONE, DIVIDE, OVERFLOW, INVALID = set(), {"divide by zero"}, {"overflow"}, {"invalid value"}


def to_another(a, b, out):
    for i in range(len(a)):
        out[i] = 1 / a[i] + math.sqrt(b[i])


def in_place(a, b, out):
    for i in range(len(a)):
        a[i] = 1 / a[i] + math.sqrt(b[i])


@pytest.mark.parametrize("function", [to_another, in_place])
def test_a_lane_after_the_one_that_raises_does_not_warn(function):
    b, out = ones_but(at65=-1), np.zeros(100)
    zeros = [({"at66": 0}, NONE), ({"at64": 0}, DIVIDE), ({"at3": 0}, DIVIDE), ({"at3": 0, "at66": 0}, DIVIDE)]
    check(function, *((ones_but(**places), b, out, conditions) for places, conditions in zeros))


def test_a_loop_that_starts_again_keeps_the_warnings_from_before_it():
    def f(a, b, out):
        out[0] += a[0] * 1e308
        first = out[0]
        to_another(a, b, out)
        return first

    check(f, (ones_but(at0=9, at66=0), ones_but(at65=-1), np.zeros(100), OVERFLOW))


def test_an_invariant_does_not_warn_before_an_error():
    def f(a, picks, zero):
        for i in range(50):
            a[picks[i]] += 1 / zero

    picks = np.arange(50)
    check(f, (np.ones(50), picks + 50, np.float64(0), NONE), (np.ones(50), picks + 1, np.float64(0), DIVIDE))


def test_a_scalar_does_not_warn_before_an_earlier_array_raises():
    def f(a, picks, zero):
        return (a[picks] * 2 + 1) * (1 / zero)

    picks = np.arange(50)
    check(f, (np.ones(50), picks + 1, np.float64(0), NONE), (np.ones(50), picks, np.float64(0), DIVIDE))


def delayed(a, matrix):
    ratios = 1 / a
    inverse = np.linalg.inv(matrix)
    return ratios * inverse[0, 0] + a


def test_arithmetic_before_a_call_that_raises_still_warns():
    singular = np.ones((5, 5))
    check(delayed, (ones_but(at3=0), singular, DIVIDE), (ones_but(), singular, NONE), (ones_but(), np.eye(5), NONE))


def test_an_error_after_delayed_arithmetic_has_its_own_line():
    with pytest.raises(np.linalg.LinAlgError) as caught:
        sot.trace(delayed)(ones_but(), np.ones((5, 5)))
    lines = [frame.line for frame in traceback.extract_tb(caught.tb) if frame.name == "delayed"]
    assert lines == ["inverse = np.linalg.inv(matrix)"]


def test_a_python_float_does_not_silence_numpy():
    def f(a, x):
        for i in range(len(a)):
            a[i] = a[i] * a[i] - a[i]
            x = x * x - x
        return x

    check(f, (ones_but(), 9.0, NONE), (ones_but(at0=1e200), 9.0, OVERFLOW), (ones_but(at0=np.inf), 9.0, INVALID))


def test_python_floats_and_numpy_scalars_in_the_lanes_of_one_vector():
    def f(a, b, out):
        for i in range(len(a)):
            x = a[i] if b[i] > 0 else float(a[i])
            out[i] = x * x

    a, out = ones_but(at8=1e200, at9=1e200), np.zeros(100)
    check(f, (a, ones_but(at8=0, at9=0), out, NONE), (a, ones_but(at8=0), out, OVERFLOW))


EDGES = [0.0, 5e-324, 1e-200, 0.5, 1.0, 3.0, 709.0, 711.0, 1025.0, 1e155, 1e292, 1.7976931348623157e308, math.inf]
EDGES += [*(-x for x in EDGES), math.nan]
UNARY = """sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin tan sinh cosh tanh asin acos atan asinh acosh atanh
    radians degrees erf erfc"""
OPERATIONS = {
    **{name: lambda x, y, function=getattr(math, name): function(x) for name in UNARY.split()},
    **{name: getattr(math, name) for name in ("pow", "fmod", "hypot", "atan2")},
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "truediv", "floordiv", "mod")},
    "constants": lambda x, y: (x * 0.5 + 1e300) / 3 - y * 0.0,
    "powers": lambda x, y: x**2 + y**-3,
    "root": lambda x, y: math.pow(x, 0.5) + math.pow(y, -1.5),
    "complex": lambda x, y: abs(complex(x, y) * complex(y, x)),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_python_floats_raise_or_keep_quiet_at_their_edges(name):
    operation = OPERATIONS[name]

    def f(a, x, y):
        for i in range(len(a) - 1):
            a[i + 1] = a[i] * 2 - a[i]
            result = operation(x, y)
        return math.isfinite(result), math.isnan(result)

    pairs = itertools.product(EDGES, [1.0] if name in UNARY.split() else EDGES)
    starts = [ones_but(40), ones_but(40, at0=1e308)]
    traced = sot.trace(f, fullgraph=True)
    for (x, y), a in itertools.product(pairs, starts):
        assert_same(observe(traced, (a, x, y)), observe(f, (a, x, y)), f"{x}, {y}")
    assert sot.stats(traced).kernels


@pytest.mark.parametrize("function", [np.nanmean, np.nanvar, np.nanstd, np.nanmax, np.nanmin])
@pytest.mark.parametrize("mode", ["ignore", "warn"])
def test_a_slice_of_nans_warns_whatever_the_errstate(function, mode):
    def f(a):
        return function(a * 2, axis=1) + 1

    a = np.ones((40, 40))
    a[3], a[4, 5] = np.nan, np.nan
    with np.errstate(divide=mode, invalid=mode):
        messages = observe(f, [a])[-1]
        assert len(messages) == 1
        check(f, (a, messages), (a.T.copy(), NONE))


@pytest.mark.parametrize("function", [np.nanmean, np.nanstd, np.nanmax])
def test_a_whole_array_of_nans_warns_in_a_loop(function):
    def f(a, out):
        for i in range(len(a)):
            out[i] = function(a[i])

    a = np.ones((40, 40))
    a[3] = np.nan
    check(f, (a, np.zeros(40), observe(function, [a[3]])[-1]), (a.T.copy(), np.zeros(40), NONE))


def squares(a, b):
    return np.einsum("ij,ij->i", a, a) + b * b


def squares_in_place(a, b):
    b *= b
    b += np.einsum("ij,ij->i", a, a)


def smoothed(a, b):
    return np.convolve(a[:, 0], a[:3, 0], "same") + b * b


def squares_by_row(a, b):
    for i in range(len(a)):
        b[i] = np.einsum("j,j->", a[i], a[i]) + b[i] * b[i]


@pytest.mark.parametrize("function", [squares, squares_in_place, smoothed, squares_by_row])
@pytest.mark.parametrize("rows", [50, 5000])
def test_einsum_and_convolve_overflow_in_silence(function, rows):
    ones, huge, large = np.ones((rows, 40)), np.full((rows, 40), 1e200), ones_but(rows, at7=1e200)
    check(function, (huge, ones[:, 0], NONE), (huge, large, OVERFLOW), (ones, large, OVERFLOW))


@pytest.mark.parametrize("product", [np.vdot, np.dot, np.inner, operator.matmul])
@pytest.mark.parametrize("dtype", [float, complex])
def test_a_dot_product_warns_as_this_version_of_numpy_does(product, dtype):
    def f(a):
        return product(a, a).real + a.real * 2

    huge = np.full(100, 1e200, dtype)
    check(f, (huge, observe(f, [huge])[-1]))


def test_writing_to_a_result_of_broadcast_arrays_warns():
    def f(a):
        a += a * 2 + 1

    def stretched():
        return np.broadcast_arrays(np.ones(100), np.ones((1, 100)))[0]

    def outcome(function):
        with warnings.catch_warnings(record=True, action="always") as caught:
            return attempt(function, stretched()), {warning.category for warning in caught}

    traced = sot.trace(f)
    assert outcome(traced) == outcome(f) != (None, set())


@pytest.mark.parametrize("name", UNARY.split())
def test_math_in_lanes_raises_or_keeps_quiet_at_its_edges(name):
    function = getattr(math, name)

    def f(a, x, out):
        for i in range(len(a)):
            out[i] = a[i] * a[i] + math.isfinite(function(x[i]))

    traced = sot.trace(f, fullgraph=True)
    for x, a in itertools.product(EDGES, [ones_but(), ones_but(at1=1e200), ones_but(at67=1e200)]):
        arguments = a, ones_but(at66=x) * (0.5 if name == "atanh" else 1), np.zeros(100)
        assert_same(observe(traced, arguments), observe(f, arguments), f"{x}")


def test_a_python_float_that_is_a_signalling_nan_does_not_warn():
    def scale(start, terms, x):
        for i in range(len(x)):
            start = start * 0.5 + terms[i]
            x[i] *= 2
        return start

    missing, x = np.array(0x7FF00000000007A2).view(float).item(), np.ones(300)  # R's NA.
    check(scale, (missing, [1.0] * 300, x, set()), (1.0, [1.0] * 299 + [missing], x, set()))
