"""The loop that takes a call through its compiled segments."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable
from sys import gettrace
from typing import Any

from sot import debuggers, disabling
from sot.chunked import calls
from sot.compiler import Compiler, Options
from sot.errors import CompileWarning
from sot.frontend import decoder, handover
from sot.strictness import is_strict


def driver(compiler: Compiler) -> Callable[..., Any]:
    """A function that stands for `compiler.function`.

    cloudpickle sends it by value, so all that it names must pickle: the compiler, modules and their functions.
    """
    function = compiler.function

    def traced(*args: Any, **kwargs: Any) -> Any:
        shortcut = compiler.shortcut  # CPython has no quick way to call an attribute that is not a method.
        try:
            if result := shortcut(args, kwargs):
                point, values = result
            elif disabling.is_disabled() or (
                (gettrace() or debuggers.monitoring_tool(debuggers.DEBUGGER_TOOL)) and debuggers.is_watching(function)
            ):
                return function(*args, **kwargs)
            else:
                point, values = compiler.entry, (args, kwargs)
            while point is not None:
                point.visits += 1
                if point.visits >= point.next_review:
                    compiler.review(point, values)
                strict = is_strict()
                for variant in point.variants[strict]:
                    if (result := variant(*values)) is not None:
                        break
                else:
                    if point is compiler.entry and calls.dask_arrays_in(values):
                        return calls.call_on_dask(function, args, kwargs, functools.partial(_compile, compiler.options))
                    result = compiler.variant_for(point, values, strict)(*values) or compiler.fall_back(point, values)
                point, values = result
        except BaseException as error:
            handover.hide_own_frames(error)
            raise
        return values

    def plain(*args: Any, **kwargs: Any) -> Any:
        _warn_of_version()
        return function(*args, **kwargs)

    traced.__code__ = traced.__code__.replace()  # CPython specialises code for the one shortcut that it calls.
    chosen = traced if decoder.IS_SUPPORTED else plain
    vars(chosen)["_sot_compiler"] = compiler
    return chosen


def _compile(options: Options, function: Callable[..., Any]) -> Callable[..., Any]:
    return driver(Compiler(function, options))


@functools.cache
def _warn_of_version() -> None:
    warnings.warn("sot does not know this Python, so traced functions run as written", CompileWarning, stacklevel=3)
