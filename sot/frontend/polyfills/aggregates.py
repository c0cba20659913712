"""Builtins that consume an iterable."""

from __future__ import annotations

import functools
import math
import sys
from collections.abc import Iterable
from typing import Any

from sot.frontend.intrinsics import DONE, MISSING, is_simulated, natively
from sot.frontend.polyfills.registry import polyfill

COMPENSATES_FLOATS = sys.version_info >= (3, 12)
COMPENSATES_MORE = sys.version_info >= (3, 14)  # Complex numbers, and ints among floats.
_IS_EMPTY = "iterable argument is empty" if sys.version_info >= (3, 12) else "arg is an empty sequence"


@polyfill(sum)
def sum_(iterable: Iterable[Any], /, start: Any = 0) -> Any:
    """As in CPython, there is a phase for ints, then one for floats, then one for anything, and no way back."""
    if isinstance(start, (str, bytes, bytearray)) or not is_simulated(iterable):
        return natively(sum, iterable, start)
    items, total = iter(iterable), start
    if COMPENSATES_FLOATS:
        if type(total) is int:
            for item in items:
                total = total + item
                if type(total) is not int:
                    break
            else:
                return total
        if type(total) is float:
            error = 0.0
            for item in items:
                if type(item) is float or (COMPENSATES_MORE and isinstance(item, int)):
                    rounded = total + item
                    error += (total - rounded) + item if abs(total) >= abs(item) else (item - rounded) + total
                    total = rounded
                elif isinstance(item, int):
                    total += item
                else:
                    total = _corrected(total, error) + item
                    break
            else:
                return _corrected(total, error)
        if COMPENSATES_MORE and type(total) is complex:
            return natively(sum, items, total)
    for item in items:
        total = total + item
    return total


def _corrected(total: float, error: float) -> float:
    return total + error if error and math.isfinite(error) else total


def _extreme(builtin: Any, first: Any, rest: tuple[Any, ...], key: Any, default: Any) -> Any:
    if rest and default is not MISSING:
        return natively(builtin, first, *rest, default=default)
    if not rest and not is_simulated(first):
        return natively(builtin, first, key=key, **({} if default is MISSING else {"default": default}))
    items = iter((first, *rest) if rest else first)
    best = next(items, DONE)
    if best is DONE and default is MISSING:
        raise ValueError(("max() " if builtin is max else "min() ") + _IS_EMPTY)
    if best is DONE:
        return default
    best_key = best if key is None else key(best)
    for item in items:
        item_key = item if key is None else key(item)
        if item_key > best_key if builtin is max else item_key < best_key:  # This order decides ties and NaN.
            best, best_key = item, item_key
    return best


@polyfill(max)
def max_(first: Any, /, *rest: Any, key: Any = None, default: Any = MISSING) -> Any:
    return _extreme(max, first, rest, key, default)


@polyfill(min)
def min_(first: Any, /, *rest: Any, key: Any = None, default: Any = MISSING) -> Any:
    return _extreme(min, first, rest, key, default)


@polyfill(any)
def any_(iterable: Iterable[Any], /) -> bool:
    if not is_simulated(iterable):
        return natively(any, iterable)
    for item in iterable:
        if item:
            return True
    return False


@polyfill(all)
def all_(iterable: Iterable[Any], /) -> bool:
    if not is_simulated(iterable):
        return natively(all, iterable)
    for item in iterable:
        if not item:
            return False
    return True


@polyfill(math.prod)
def prod(iterable: Iterable[Any], /, *, start: Any = 1) -> Any:
    for item in iterable:
        start = start * item
    return start


@polyfill(functools.reduce)
def reduce(function: Any, iterable: Iterable[Any], initial: Any = MISSING, /) -> Any:
    if not is_simulated(iterable):
        return natively(functools.reduce, function, iterable, *(() if initial is MISSING else (initial,)))
    items = iter(iterable)
    total = next(items, DONE) if initial is MISSING else initial
    if total is DONE:
        return natively(functools.reduce, function, ())
    for item in items:
        total = function(total, item)
    return total
