"""The hint for an opaque call suits its callee."""

import logging
import random
import zlib

import numpy as np
import pytest

import sot

DATE = np.datetime64("2020-01-01")


@pytest.mark.parametrize(
    ("function", "name", "advice"),
    [
        (lambda x: print(x[0]), "print", "append the values"),
        (lambda x: logging.getLogger("a").debug("%s", x[0]), "logging.", "append the values"),
        (lambda x: x + random.betavariate(1, 1), "betavariate", "np.random.Generator"),
        (lambda x: np.vectorize(abs)(x), "numpy.lib.vectorize does", "np.where"),
        (lambda x: np.isnat(DATE), "np.isnat", "only once"),
        (lambda x: np.array2string(x), "np.array2string", "only once"),
        (lambda x: zlib.crc32(x), "zlib.crc32", "only once"),
    ],
)
def test_the_hint_suits_the_callee(function, name, advice):
    traced = sot.trace(function)
    traced(np.ones(3))
    first = sot.stats(traced).breaks[0]
    assert name in first.reason and advice in first.hint
