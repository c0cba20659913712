"""Small programs for the tests here, and a way to run a function in a fresh process."""

import inspect
import textwrap

import numpy as np
import pytest

import sot
from tests.interface.support import python

posix_only = pytest.mark.skipif("not hasattr(os, 'fork')", reason="needs a POSIX system")
linux_only = pytest.mark.skipif("sys.platform != 'linux'", reason="reads /proc")


def smooth(a):
    """Threaded, when `a` is large."""
    return np.sqrt(a[1:] * a[:-1] + 1) / 3


def native(function):
    return sot.trace(function, fullgraph=True)


def run_apart(function, *args, **variables):
    """Call a test module's function in a new interpreter, which must end cleanly. Gives what it printed."""
    script = f"from {inspect.getmodule(function).__name__} import {function.__name__} as main; main(*{args!r})"
    done = python("-W", "error::UserWarning", "-c", textwrap.dedent(script), **variables)
    assert (done.returncode, done.stderr) == (0, ""), f"status {done.returncode}\n{done.stderr}"
    return done.stdout


def resident_bytes():
    with open("/proc/self/statm") as statm:
        return int(statm.read().split()[1]) * 4096
