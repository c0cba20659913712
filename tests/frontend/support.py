"""Runs a function plain and traced, and compares all that can be seen of the two runs."""

import contextlib
import copy
import io
import itertools
import re
import warnings
from collections.abc import Iterator

import numpy as np

import sot


def picture(value):
    """A value in a form that compares by type and content. An iterator is drained."""
    if isinstance(value, np.ndarray):
        return "array", value.dtype.str, value.shape, repr(value.tolist())
    if isinstance(value, list | tuple):
        return type(value).__name__, [picture(item) for item in value]
    if isinstance(value, dict):
        return type(value).__name__, [(picture(key), picture(item)) for key, item in value.items()]
    if isinstance(value, set | frozenset):
        return type(value).__name__, sorted(map(repr, value))
    if isinstance(value, BaseException):
        chain = [picture(link) for link in (value.__cause__, value.__context__, value.__suppress_context__)]
        return type(value).__name__, re.sub("0x[0-9a-f]+", "", str(value)), chain
    if isinstance(value, Iterator):
        return type(value).__name__, [picture(item) for item in itertools.islice(value, 50)]
    if type(value).__repr__ is object.__repr__:
        return type(value).__name__, picture(getattr(value, "__dict__", None))
    return type(value).__name__, re.sub("0x[0-9a-f]+", "", repr(value))


def observe(function, args):
    args, output = copy.deepcopy(args), io.StringIO()
    with contextlib.redirect_stdout(output), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            outcome = "returned", picture(function(*args))
        except sot.GraphBreakError:
            raise
        except Exception as error:
            outcome = "raised", picture(error)
    return outcome, picture(args), output.getvalue(), sorted({str(warning.message) for warning in caught})


def agree(function, *calls, whole=False):
    """Check each call, a tuple of arguments, twice: as it compiles, and from the cache. Gives the traced function."""
    traced = sot.trace(function, backend="numpy", fullgraph=whole)
    for args in (calls or [()]) * 2:
        assert observe(traced, args) == observe(function, args)
    return traced


def segments(traced):
    return traced._sot_compiler.segments


def op_names(traced):
    return [node.op.name for segment in segments(traced) for node in segment.traced.walk()]


def define(source, **scope):
    """The function `f` that some source defines."""
    scope = {"np": np, "sot": sot, "__name__": "generated", **scope}
    exec(compile(source, "<generated>", "exec"), scope)
    return scope["f"]
