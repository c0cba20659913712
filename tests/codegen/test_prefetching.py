"""Which loop nests fetch their arrays ahead."""

import re

import numpy as np
import pytest

import sot
from sot.codegen.machine.target import host
from sot.tracing import compiler_of


@pytest.mark.skipif(not host().has_masks, reason="only masked steps hide from the processor's own prefetcher")
@pytest.mark.parametrize(("length", "prefetches"), [(31, False), (1_001, True)])
def test_a_heavy_nest_fetches_ahead_what_may_be_long(length, prefetches):
    def squash(x):
        return np.tanh(x) + np.exp(-x)

    x, traced = np.linspace(0, 3, length), sot.trace(squash)
    np.testing.assert_allclose(traced(x), squash(x), rtol=1e-14)
    assert bool(re.search(r"\t(prefetch|prfm)", compiler_of(traced).kernels[0].assembly())) == prefetches
