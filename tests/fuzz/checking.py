"""Runs a case in CPython and on both backends, and compares all that the promise lists."""

import contextlib
import ctypes
import io
import os
import pickle
import signal
import traceback
import warnings
from typing import NamedTuple

import numpy as np

import sot
from sot.tracing import compiler_of
from tests.cases.comparison import assert_same
from tests.fuzz import thresholds
from tests.fuzz.inputs import FIELDS

_SECONDS = 20
_M_PERTURB = -6
_REMARKS = {
    "loops in lanes": "a native loop, in vectors",
    "threads": "threaded",
    "tiling": "one slab",
    "updates held in registers": "updates in registers",
    "transposed copies": "transposed copy",
    "pipelines": "rows behind",
    "overlapped time steps": "several iterations",
    "absorbed loops": "part of the loop nest",
    "matrix products": "matrix product",
}


class Verdict(NamedTuple):
    fault: str = ""  # What kind of thing went wrong, if any. Shrinking keeps this the same.
    detail: str = ""
    is_whole: bool = False
    reached: frozenset[str] = frozenset()  # Of `_REMARKS`, and side exits.


def check(case):
    with (
        thresholds.lowered() if case.lowers_thresholds else contextlib.nullcontext(),
        thresholds.outer_lanes() if case.has_outer_lanes else contextlib.nullcontext(),
    ):
        return _check(case)


def _check(case):
    function = case.function()
    expected = [_observe(function, call) for call in case.calls]
    order = range(len(case.calls))
    # A recompile costs as much again. The first call comes once more, as it may now find a shortcut.
    for backend, turns in (("numpy", order[:2]), ("native", [*order, 0])):
        traced = sot.trace(function, backend=backend, expand=case.expand)
        for at in turns:
            got, want = _observe(traced, case.calls[at]), expected[at]
            for aspect in want:
                try:
                    assert_same(got[aspect], want[aspect], aspect)
                except AssertionError as error:
                    return Verdict(f"{backend}: {aspect}", f"call {at}: {error}"[:900])
    return Verdict(is_whole=not sot.stats(traced).breaks, reached=_reached(compiler_of(traced).kernels))


def _reached(kernels):
    remarks = " ".join(text for kernel in kernels for _, text in kernel.report)
    exits = ["side exits"] * any(kernel.side_exits for kernel in kernels)
    return frozenset([*exits, *(name for name, words in _REMARKS.items() if words in remarks)])


def _observe(function, call):
    arguments, result, raised = call.arguments(), None, None
    with warnings.catch_warnings(record=True) as caught, contextlib.redirect_stdout(io.StringIO()) as printed:
        warnings.simplefilter("always")
        try:
            with np.errstate(divide=call.errors, invalid=call.errors):
                result = function(*arguments.values())
        except Exception as error:
            raised = f"{type(error).__name__}: {error}"
    box, records = arguments.pop("box"), arguments.pop("records")
    return {
        "fallback": "".join(str(x.message) for x in caught if x.category is sot.CompileWarning),
        "exception": raised,
        "values": {"result": result, "box": box.state(), "records": [records[name] for name in FIELDS], **arguments},
        "output": printed.getvalue(),
        "warnings": sorted({x.category.__name__ for x in caught}),
    }


def _poison_the_heap():
    """Or an element that is never written might hold the right value, left there by the run in CPython."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_PERTURB, 0xA5)


def check_apart(case):
    """As `check`, in a child process, so that a crash or a hang is a verdict too."""
    reading, writing = os.pipe()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if not child:
        try:
            signal.setitimer(signal.ITIMER_PROF, _SECONDS)
            signal.alarm(5 * _SECONDS)  # A deadlock uses no processor time, and a busy machine gives little.
            _poison_the_heap()
            os.write(writing, pickle.dumps(check(case)))
        except BaseException:
            os.write(writing, pickle.dumps(Verdict("the check failed", traceback.format_exc()[-900:])))
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading, "rb") as pipe:
        answer = pipe.read()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return pickle.loads(answer) if answer else Verdict(f"ended with status {status}")
