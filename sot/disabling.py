"""The switch that makes traced functions run as plain Python."""

from __future__ import annotations

import contextlib
import contextvars
import os
from collections.abc import Iterator

_disabled = contextvars.ContextVar("sot_disabled", default=os.environ.get("SOT_DISABLE", "") not in ("", "0"))
is_disabled = _disabled.get


@contextlib.contextmanager
def disabled() -> Iterator[None]:
    """Run traced functions as plain Python within this block."""
    token = _disabled.set(True)
    try:
        yield
    finally:
        _disabled.reset(token)
