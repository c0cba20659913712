"""What earlier traces from the same point saw, so that the next one can be more general."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, TypeVar

Seen = TypeVar("Seen", bound=Hashable)
_MOST_VALUES = 6  # A value that has been fixed this often, differently each time, is fixed no more.
_MOST_VALUES_IN_A_LOOP = 2


class History:
    def __init__(self) -> None:
        self.compiles = 0
        self.is_in_loop = False  # The point is inside a loop.
        self.ties_ints = True  # Whether an int may share a symbol with a size that it has always equalled.
        self.is_exhaustive = False  # There is no fallback, so unroll without limit and find exact shapes at any cost.
        self._seen: dict[Hashable, dict[int, Any]] = {}

    def observe(self, key: Hashable, value: Seen) -> tuple[Seen, ...]:
        """Note a value, and give all that `key` has had, one for each trace that looked."""
        values = self._seen.setdefault(key, {})
        values[self.compiles] = value
        return tuple(values.values())

    def varies(self, key: Hashable, value: Hashable) -> bool:
        return len(set(self.observe(key, value))) > 1

    def keeps_changing(self, key: Hashable, value: Hashable, each_lap: bool = False) -> bool:
        """What is read on `each_lap` of a loop is likely to be data, and gets less patience."""
        return len(set(self.observe(key, value))) > (_MOST_VALUES_IN_A_LOOP if each_lap else _MOST_VALUES)
