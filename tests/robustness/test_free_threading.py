"""Without the GIL, sot warns once and runs on NumPy alone. Elsewhere, these tests make the build look that way."""

import concurrent.futures
import sys
import sysconfig
import threading
import warnings

import numpy as np

import sot
from tests.cases.comparison import assert_same
from tests.robustness.support import run_apart, smooth


def interrupted(a, steps):
    for _ in range(steps):
        a = smooth(a)
        sot.graph_break()
    return a, steps


def call_from_many_threads():
    has_gil = getattr(sys, "_is_gil_enabled", lambda: True)
    had_gil = has_gil()
    sysconfig.get_config_vars()["Py_GIL_DISABLED"] = 1
    traced, start = sot.trace(interrupted), threading.Barrier(8)

    def work(number):
        start.wait()
        for turn in range(60):
            a = np.arange(50 + number + turn).astype([np.float32, np.float64][number % 2])
            assert_same(traced(a, turn % 7), interrupted(a, turn % 7))

    caught = []
    warnings.simplefilter("always")
    warnings.showwarning = lambda message, *_: caught.append(message)
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    assert [(type(x), "without the GIL" in str(x)) for x in caught] == [(sot.CompileWarning, True)], caught
    assert sot.stats(traced).compiles and not sot.stats(traced).kernels
    assert has_gil() == had_gil


def test_many_threads_compile_and_call_without_native_code():
    run_apart(call_from_many_threads)
