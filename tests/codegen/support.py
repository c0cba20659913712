"""Runs a function plain and traced, and tells what the code generator did."""

import warnings

import numpy as np

import sot
from tests.cases.comparison import assert_same
from tests.cases.harness import attempt


def whole_numbers(*shape, dtype=float):
    """Sums and products of these are exact in any order."""
    return np.random.default_rng(sum(shape)).integers(-4, 5, shape).astype(dtype)


def _observe(function, args):
    args = [x.copy("K") if isinstance(x, np.ndarray) else x for x in args]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return attempt(function, *args), args, {warning.category.__name__ for warning in caught}


def remarks_after_checking(function, *args, exits=False, then=()):
    """Results, errors, arguments and warnings must agree, for `args` and `then` for each further tuple of them."""
    traced = sot.trace(function, fullgraph=True)
    for each in (args, *then):
        assert_same(_observe(traced, each), _observe(function, each), "outcome")
    kernels = traced._sot_compiler.kernels
    assert any(kernel.side_exits for kernel in kernels) == exits
    return " ".join(text for kernel in kernels for _, text in kernel.report)
