"""Whether a floating-point condition would do more than warn, in which case ops must run one by one."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

_errstate_now = np._core.umath._extobj_contextvar.get  # type: ignore[attr-defined]
_last: tuple[Any, list[Any], bool] = (None, [], False)


def _filters() -> list[Any]:
    return getattr(warnings, "_get_filters", lambda: warnings.filters)()  # type: ignore[attr-defined]


def _raises_runtime_warnings(filters: list[Any]) -> bool:
    for action, message, category, module, line in filters:
        if issubclass(RuntimeWarning, category):
            if action == "error":
                return True
            if message is None and module is None and not line:
                break
    return False


def is_strict() -> bool:
    global _last
    errstate, filters, answer = _last
    if _errstate_now() is not errstate or warnings.filters != filters:  # type: ignore[attr-defined]
        modes = np.geterr()
        answer = modes.pop("under") != "ignore" or not {"ignore", "warn"}.issuperset(modes.values())
        answer = answer or ("warn" in modes.values() and _raises_runtime_warnings(_filters()))
        _last = _errstate_now(), list(warnings.filters), answer  # type: ignore[attr-defined]
    return answer
