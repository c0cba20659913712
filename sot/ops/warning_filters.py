"""Hides or raises the warnings of sot's own trial runs.

`warnings.catch_warnings` would do the same to every other thread, and make warnings that were shown once show again.
"""

from __future__ import annotations

import contextlib
import functools
import sys
import threading
import warnings
from collections.abc import Iterator
from typing import Any, Literal


class _ThreadCategory(type):
    """A category that holds every warning on one thread, and none on the others."""

    thread: int

    def __subclasscheck__(cls, subclass: type) -> bool:
        return threading.get_ident() == cls.thread


@contextlib.contextmanager
def own_warnings(action: Literal["ignore", "error"]) -> Iterator[None]:
    if getattr(sys.flags, "context_aware_warnings", False):
        with warnings.catch_warnings(action=action):
            yield
        return
    filters: Any = warnings.filters
    entry = action, None, _category(threading.get_ident()), None, 0
    filters.insert(0, entry)
    try:
        yield
    finally:
        with contextlib.suppress(ValueError):  # Another thread may have reset the filters.
            filters.remove(entry)


@functools.lru_cache(maxsize=64)
def _category(thread: int) -> type:
    return _ThreadCategory("OwnWarning", (Warning,), {"thread": thread})
