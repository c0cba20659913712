"""Hides or raises the warnings of sot's own trial runs.

`warnings.catch_warnings` would do the same to every other thread, and make warnings that were shown once show again.
"""

from __future__ import annotations

import contextlib
import operator
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import Any, Literal


class _Membership(threading.local):
    test: Callable[[type], bool] = frozenset().__contains__


class _Category(type):
    """Holds every warning on the threads that ask for that, and none on the others.

    The test runs no Python code, so no thread can change the filters while another is going through them.
    """

    membership: _Membership
    __subclasscheck__: Any = property(operator.attrgetter("membership.test"))


_CATEGORIES = {
    action: _Category("OwnWarning", (Warning,), {"membership": _Membership()}) for action in ("ignore", "error")
}


@contextlib.contextmanager
def own_warnings(action: Literal["ignore", "error"]) -> Iterator[None]:
    if getattr(sys.flags, "context_aware_warnings", False):
        with warnings.catch_warnings(action=action):
            yield
        return
    filters: Any = warnings.filters
    category = _CATEGORIES[action]
    entry, outer_test = (action, None, category, None, 0), category.membership.test
    category.membership.test = bool
    filters.insert(0, entry)
    try:
        yield
    finally:
        category.membership.test = outer_test
        with contextlib.suppress(ValueError):  # Another thread may have reset the filters.
            filters.remove(entry)
