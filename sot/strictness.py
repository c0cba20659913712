"""Whether a floating-point condition would do more than warn, in which case ops must run one by one."""

from __future__ import annotations

import importlib
import sys
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from sot.frontend.guards import Guard, Test, guard
from sot.frontend.shelter import BUILTINS
from sot.frontend.sources import Attribute, Examples, Fixed, computed

globals()["__builtins__"] = BUILTINS

# This runs before every segment, so both settings are read at their source and compared with what they last were.
_errstate_now: Callable[[], object] = importlib.import_module("numpy._core.umath")._extobj_contextvar.get
_warnings = vars(warnings)
_filters_of_context = _warnings["_get_filters"] if getattr(sys.flags, "context_aware_warnings", False) else None
_last: tuple[object, list[Any], bool] = (None, [], False)


def _raises_runtime_warnings(filters: list[Any]) -> bool:
    for action, message, category, module, line in filters:
        if issubclass(RuntimeWarning, category):
            if action == "error":
                return True
            if message is None and module is None and not line:
                break
    return False


def _decide(filters: list[Any]) -> bool:
    modes = np.geterr()
    if modes["under"] != "ignore" or not {"ignore", "warn"}.issuperset(modes.values()):
        return True
    return "warn" in modes.values() and _raises_runtime_warnings(filters)


def is_strict() -> bool:
    global _last
    last_errstate, last_filters, answer = _last
    filters = _filters_of_context() if _filters_of_context else _warnings["filters"]
    if _errstate_now() is not last_errstate or filters != last_filters:
        answer = _decide(filters)
        _last = _errstate_now(), list(filters), answer
    return answer


def guards_on_settings() -> list[Guard]:
    """While these hold, `is_strict` gives what it does now."""
    filters = computed(_filters_of_context) if _filters_of_context else Attribute(Fixed(warnings), "filters")
    return [
        guard(Test.IS, computed(_errstate_now), _errstate_now()),
        guard(Test.EQUALS, filters, list(Examples(())[filters])),
    ]
