"""Faults that depend on what happens to be in a register or on the heap, and so are tested where they arise."""

import gc
import re

import numpy as np
import pytest

from sot.codegen.machine import jit, target
from sot.tracing import compiler_of
from tests.cases.comparison import assert_same
from tests.robustness.support import linux_only, native, resident_bytes


@pytest.mark.parametrize("length", [1, 2, 5, 7, 12, 50])
def test_halves_are_widened_strictly(length):
    def f(a):
        return a / a[0] + a * a

    traced, a = native(f), np.arange(1, length + 1, dtype=np.float16)
    assert_same(traced(a), f(a))
    assert not any(re.search(r"= fpext .*half", kernel.module.text) for kernel in compiler_of(traced).kernels)


@linux_only
def test_optimising_a_kernel_leaks_little():
    traced = native(lambda a: a + a + a)
    traced(np.ones(3))
    text = compiler_of(traced).kernels[0].module.text

    def resident_after(compiles):
        for _ in range(compiles):
            jit.object_code(text, target.host())
        gc.collect()
        return resident_bytes()

    before = resident_after(5)
    assert resident_after(40) - before < 1 << 20
