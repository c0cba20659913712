"""Which polyfill stands for which builtin."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

Polyfill = TypeVar("Polyfill", bound=Callable[..., Any])
POLYFILLS: dict[int, Callable[..., Any]] = {}  # By the id of the builtin.


def polyfill(*originals: Any) -> Callable[[Polyfill], Polyfill]:
    def register(body: Polyfill) -> Polyfill:
        POLYFILLS.update(dict.fromkeys(map(id, originals), body))
        return body

    return register
