"""The per-axis arguments of `crop` and `reshape`. `where` starts the message of any error."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np


def items_of(sequence: Any) -> tuple[Any, ...]:
    """When traced, an array's length is fixed, as it decides a rank."""
    return tuple(sequence)


def runtime(number: int) -> int:
    """When traced, nothing may be concluded from the value that `number` has in that call."""
    return number


def is_sequence(item: object) -> bool:
    return isinstance(item, (list, tuple)) or (isinstance(item, np.ndarray) and item.ndim > 0)


def entries(sequence: Any, name: str, where: str) -> tuple[Any, ...]:
    if not is_sequence(sequence):
        raise TypeError(f"{where}{name} must be a list, a tuple or a 1-D array, not {type(sequence).__name__}")
    return tuple([unboxed(entry) for entry in items_of(sequence)])


def unboxed(entry: Any) -> Any:
    return entry[()] if isinstance(entry, np.ndarray) and entry.ndim == 0 else entry


def integers(sequence: Any, name: str, where: str) -> tuple[int, ...]:
    return tuple([_integer(entry, name, where) for entry in entries(sequence, name, where)])


def _integer(entry: Any, name: str, where: str) -> int:
    if isinstance(entry, np.integer):
        return runtime(operator.index(entry))
    if not isinstance(entry, int) or isinstance(entry, bool):
        raise TypeError(f"{where}the entries of {name} must be integers, not {type(entry).__name__}")
    return entry
