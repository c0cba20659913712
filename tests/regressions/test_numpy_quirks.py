"""Corners in which NumPy's masked writes and scalar operators do what one would not guess."""

import operator

import numpy as np
import pytest

import sot
from tests.codegen.support import remarks_after_checking

FLAGS = np.random.default_rng(0).random((7, 900)) < 0.3


def assign_picked(t):
    mask = t[::-2]
    t[::2][mask] = t[::2, ::-1][mask]


def assign_scalar(t):
    t[:, 1:][t[:, :-1]] = True


def copy_where(t):
    np.copyto(t[:, 1:], ~t[:, 1:], where=t[:, :-1])


@pytest.mark.parametrize("function", [assign_picked, assign_scalar, copy_where])
def test_a_mask_that_overlaps_its_target_is_read_as_it_changes(function):
    remarks_after_checking(function, FLAGS.repeat(4, axis=1), exits=True)


def test_a_mask_that_is_apart_or_is_the_target_stays_native():
    def f(t, other):
        t[other] = True
        other[other] = False

    remarks_after_checking(f, FLAGS, FLAGS[::-1].copy())


def test_arguments_that_overlap_as_target_and_mask():
    def f(target, mask):
        target[mask] = True

    got, wanted = FLAGS.repeat(4), FLAGS.repeat(4)
    sot.trace(f)(got[1:], got[:-1])
    f(wanted[1:], wanted[:-1])
    assert (got == wanted).all()


@pytest.mark.parametrize("old", [1.0, np.nan, 1e30])
def test_a_masked_ufunc_warns_of_what_its_target_held(old):
    def f(x, out):
        np.add(x * 2, x, out=out, where=x > 3)

    remarks_after_checking(f, np.arange(50, dtype=np.int32), np.full(50, old))


@pytest.mark.parametrize("function", [operator.add, operator.sub])
@pytest.mark.parametrize("is_bool_first", [True, False])
def test_a_numpy_bool_on_the_left_wraps_silently(function, is_bool_first):
    def f(flags, numbers):
        for i in range(len(flags)):
            numbers[i] = function(flags[i], numbers[i]) if is_bool_first else function(numbers[i], flags[i])

    remarks_after_checking(f, np.ones(60, bool), np.array([0, 7, 65535] * 20, np.uint16))
