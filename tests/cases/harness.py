"""Runs a case twice, plain and traced, and demands that nothing observable differs.

A case wraps its own functions, calls them and returns what it saw. It takes these tools by name:

    jit      `sot.trace` in one run, and the identity in the other
    whole    like `jit`, but a graph break, a fallback or compiling nothing fails the case
    attempt  `attempt(fn, *args)` gives fn's result, or ("raised", the exception's type, its message)
    close    `close(value)` lets the floats in `value` differ by rounding
"""

import contextlib
import functools
import inspect
import io
import math
import runpy
import sysconfig
import warnings

import numpy as np

import sot
from tests.cases.comparison import Close, assert_same

HAS_KERNELS = not sysconfig.get_config_var("Py_GIL_DISABLED")


def ramp(*shape):
    return (np.arange(math.prod(shape)) * 37 % 23 / 7 - 1.3).reshape(shape)


def attempt(fn, *args, **kwargs):
    try:
        return fn(*args, **kwargs)
    except Exception as error:
        return "raised", type(error).__name__, "" if isinstance(error, RecursionError) else str(error)


def differential(case=None, *, needs_kernel=False):
    """Turn a case into a test on each backend. With `needs_kernel`, `whole` must also reach native code."""
    if case is None:
        return functools.partial(differential, needs_kernel=needs_kernel)

    def test(backend):
        wholes = []

        def whole(fn):
            wholes.append(sot.trace(fn, backend=backend, fullgraph=True))
            return wholes[-1]

        want = _observe(case, jit=lambda fn: fn, whole=lambda fn: fn)
        got = _observe(case, jit=sot.trace(backend=backend), whole=whole)
        for aspect in want:
            assert_same(got[aspect], want[aspect], aspect)
        if stats := [sot.stats(traced) for traced in wholes]:
            assert not any(s.breaks for s in stats), "not captured whole"
            assert any(s.compiles for s in stats), "nothing was compiled"
            if needs_kernel and backend == "native" and HAS_KERNELS:
                assert any(s.kernels for s in stats), "no native kernel"

    test.case = case
    return test


def _observe(case, jit, whole):
    fresh = runpy.run_path(inspect.getfile(case))[case.__name__].case  # Cases may write their module's globals.
    tools = {"jit": jit, "whole": whole, "attempt": attempt, "close": Close}
    with warnings.catch_warnings(record=True) as caught, contextlib.redirect_stdout(io.StringIO()) as printed:
        warnings.simplefilter("always")
        if not HAS_KERNELS:  # It is said once, to whichever case comes first.
            warnings.filterwarnings("ignore", "sot runs on NumPy alone")
        result = fresh(**{name: tools[name] for name in inspect.signature(fresh).parameters})
    assert result is not None, "the case returned nothing to compare"
    expected_places = (inspect.getfile(case), np.__path__[0])
    return {
        "warned": {warning.category.__name__ for warning in caught},
        "misplaced warnings": {w.filename for w in caught if not w.filename.startswith(expected_places)},
        "printed": printed.getvalue(),
        "result": result,
    }
