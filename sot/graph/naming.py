"""Names for the objects that generated Python refers to."""

from __future__ import annotations

import math
from typing import Any


class Namespace:
    def __init__(self) -> None:
        self.objects: dict[str, Any] = {}
        self._names: dict[int, str] = {}

    def of(self, value: Any) -> str:
        """An expression for `value`. Only what `repr` gives back exactly is written out."""
        kind = type(value)
        if (
            value is None
            or kind in (bool, str)
            or (kind is int and abs(value) < 2**64)
            or (kind is float and math.isfinite(value))
        ):
            text = repr(value)
            return f"({text})" if text[0] == "-" else text
        if id(value) not in self._names:
            self._names[id(value)] = f"c{len(self._names)}"
            self.objects[self._names[id(value)]] = value
        return self._names[id(value)]
