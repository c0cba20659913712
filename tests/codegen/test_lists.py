"""An array made from a long list is NumPy's, whatever the list holds."""

import numpy as np
import pytest

import sot
from sot.runtime import lists
from tests.cases.comparison import assert_same
from tests.cases.harness import attempt

N = lists.LEAST_ITEMS + 7
CLASSES = [float, int, np.float64, np.int64]


def collect(numbers, cls, last):
    found = []
    for x in numbers:
        found.append(cls(x))
    found.append(last)
    return np.array(found), np.asarray(found[::-1], dtype=float), np.array(found, int), np.array(found, ndmin=2)


@pytest.mark.parametrize("cls", [*CLASSES, bool, np.float32])
def test_lists_become_the_arrays_that_numpy_makes(cls):
    traced, numbers = sot.trace(collect), np.arange(N) * -1.5
    for last in [cls(1), 0.5, -1, np.int8(3), 2**63, -(2**63), 2**70, True, [1]]:
        assert_same(attempt(traced, numbers, cls, last), attempt(collect, numbers, cls, last), "arrays")


@pytest.mark.parametrize("cls", CLASSES)
def test_a_list_of_one_class_is_unpacked_natively(cls, capsys):
    assert lists.array_of_list([cls(3)] * N)
    traced = sot.trace(collect)
    traced(np.ones(N), cls, cls(1))
    sot.print_ir(traced)
    assert "array_of_list" in capsys.readouterr().out
