"""Calls whose results are broadcast must not fail their kernel's checks."""

import numpy as np
import pytest

import sot
from tests.frontend.support import observe, op_names

A = np.arange(1600.0).reshape(40, 40)


def assembled(a):
    for at in range(30):
        places = [at, at + 1, 2 * at % 7]
        a[np.ix_(places, places)] += 1.0
    return a


def blocks(a):
    return np.block([[a, a[:, :3] * 2], [a[:1], np.ones(2, int), 7]])


def normalised(a):
    return a / np.linalg.vector_norm(a, axis=1, keepdims=True) + 1


@pytest.mark.parametrize("function", [assembled, blocks, normalised])
def test_no_side_exit_is_taken(function, backend):
    traced = sot.trace(function, backend=backend, fullgraph=True)
    assert observe(traced, (A,)) == observe(function, (A,))
    assert not any(kernel.side_exits for kernel in traced._sot_compiler.kernels)
    assert function is normalised or "call" not in op_names(traced)


@pytest.mark.parametrize(
    "function",
    [
        lambda a: np.block([[a], [a[:, 1:]]]),
        lambda a: np.block([[a], a]),
        lambda a: np.block([(a, a)]),
        lambda a: np.block([[a], []]),
        lambda a: np.block([a.T, a.T]).strides,
        lambda a: np.block([[[a]], [[a]]]),
        lambda a: np.ix_([], [True, False], range(3)),
    ],
)
def test_unusual_arguments_behave_as_in_numpy(function, backend):
    assert observe(sot.trace(function, backend=backend), (A,)) == observe(function, (A,))
