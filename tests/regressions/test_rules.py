"""Calls next to those that a rule was written for, where NumPy does something else."""

import numpy as np
import pytest

import sot
from tests.cases.comparison import assert_same
from tests.cases.harness import attempt

pytestmark = pytest.mark.filterwarnings("error::sot.CompileWarning")
BYTES = np.arange(40, dtype=np.uint8)


def check(function, *calls):
    traced = sot.trace(function)
    for args in calls:
        assert_same(attempt(traced, *args), attempt(function, *args))


@pytest.mark.parametrize("low", [300.5, np.linspace(0, 400, 40), np.full(40, 400, np.int16)])
def test_clip_drops_an_upper_bound_that_the_dtype_cannot_exceed(low):
    check(lambda a, low, high: np.clip(a, low, high), *((BYTES, low, high) for high in (200, 255, 1000)))


def test_select_casts_a_python_int_as_numpy_does():
    check(lambda a: np.select([a < 5, a > 30], [a, 7]), (BYTES,))


def test_a_python_complex_is_weak_in_isclose():
    check(lambda a: np.isclose(a, 0.1 + 0.2j, rtol=0, atol=1e-12), (np.full(3, 0.1 + 0.2j, np.complex64),))


def test_sparse_indices_without_a_dtype_are_integers():
    check(lambda a: np.indices(a.shape, dtype=None, sparse=True), (BYTES,))


def test_pad_refuses_unsigned_widths():
    check(lambda a: np.pad(a, a[2]), (BYTES,))


@pytest.mark.parametrize("function", [np.linalg.matrix_power, lambda a, k: np.polyint(a[0], k)])
def test_a_numpy_integer_may_decide_the_dtype_of_a_call(function):
    calls = [(np.array([[2, 1], [0, 4]]), np.array([k])) for k in (2, -1, 0)]
    check(lambda a, k: np.zeros_like(function(a, k[0])), *calls)


def test_a_transform_over_no_axes_is_its_operand():
    def f(a):
        a = a + 1
        return np.fft.fftn(a, axes=()) is a

    check(f, (np.arange(40.0),))


def test_a_sum_keeps_the_sign_of_its_initial_zero():
    check(lambda a: np.sum(a, initial=-0.0), (np.full(40, -0.0),))


def test_an_index_beyond_64_bits_has_its_own_error():
    check(lambda a: [1, 2, 3][int(a[0]) ** 2], (np.array([2**40]),), (np.array([2]),))


def test_a_sum_over_an_axis_that_turns_out_empty_has_numpys_order():
    def inner_total(t):
        return (t[:, :, 1:-1].transpose(1, 2, 0) * 2).sum(axis=1)

    check(inner_total, *[(np.ones((64, 17, k)),) for k in (4, 3, 2)])


def _add_all(items):
    total = 0.5
    for item in items:
        total += item
    return total


def _shift_a_float(a):
    x = float(a[0])
    x <<= 2


def _subtract_if_set(a):
    total = 0.5
    for x in a:
        total -= None if x > 38 else 1.0
    return total


@pytest.mark.parametrize(
    ("function", "argument"), [(_add_all, [1.0] * 40 + [None]), (_shift_a_float, BYTES), (_subtract_if_set, BYTES)]
)
def test_a_refused_augmented_assignment_names_its_operator(function, argument):
    check(function, (argument,))


def test_a_join_of_pieces_that_turn_out_to_be_single_rows_has_numpys_order():
    def rotated(a):
        return np.concatenate([(a * 2)[1:], a[:1]])

    check(rotated, *[(np.ones((rows, 40), order="F"),) for rows in (4, 3, 2)])
