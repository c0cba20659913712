"""Faults in how kernels compute and publish scalars."""

import math

import numpy as np
import pytest

import sot
from tests.codegen.support import remarks_after_checking


@pytest.mark.parametrize("power", [pow, math.pow])
def test_a_scalar_to_a_variable_half_is_no_square_root(power):
    def raised(a, p):
        out = np.empty_like(a)
        for i in range(len(a)):
            out[i] = power(a[i], p)
        return out, np.signbit(out)

    a = np.array([-0.0, -np.inf, 4.0, 0.0] * 10)
    remarks_after_checking(raised, np.ones(40), 0.3, then=[(a, 0.5)])


@pytest.mark.parametrize("whole", [math.floor, math.ceil])
def test_math_rounds_a_numpy_integer_by_way_of_a_float(whole):
    def rounded(a):
        out = np.zeros_like(a)
        for i in range(len(a)):
            out[i] = whole(a[i])
        return out

    remarks_after_checking(rounded, np.full(9, 2**62 + 1))


def test_equal_keys_of_different_classes_are_one_place():
    def fill(table, n):
        for t in range(n):
            table[1] = t * 2.0
            if t % 3 == 1:
                table[True] = -1.0 * t
        return table

    assert repr(sot.trace(fill)({}, 9)) == repr(fill({}, 9))


@pytest.mark.parametrize("order", "CF")
def test_a_view_keeps_its_base_through_a_side_exit(order):
    def pick(a, n, k):
        row, total = a[0], 1
        for i in range(n):
            total *= k
            if a[i, 0] > 2:
                row = a[i, ::-1]
        return row, total

    traced, a = sot.trace(pick), np.array([[1.0, 2], [3, 4], [0, 5], [0, 6], [0, 7]], order=order)
    for k in (1, 2, 2**30):
        row, total = traced(a, 5, k)
        assert row.base is a and row.flags.writeable and row.tolist() == [4, 3] and total == k**5
