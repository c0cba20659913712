"""How an alternative is declared, and how generated Python tries it before the function itself."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from sot.graph.ir import Unsupported
from sot.ops.spelling import spell

LEAST_SIZE = 2048  # For fewer elements, the extra calls cost more than they save.
_ATTEMPTS: dict[int, Callable[..., Any]] = {}  # By the id of the function, as hashing one might run the user's code.


def alternative(*functions: Any) -> Callable[[Any], Any]:
    """Declare plain NumPy code that gives what `functions` give, and changes no argument.

    To decline, it raises Unsupported or meets a floating-point condition. So only NumPy ever raises or warns.
    """

    def register(body: Any) -> Any:
        @functools.wraps(body)
        def attempt(first: Any, /, *args: Any, **kwargs: Any) -> tuple[Any] | None:
            sample = first[0] if type(first) in (tuple, list) and first else first
            if type(sample) is not np.ndarray or sample.size < LEAST_SIZE:
                return None
            try:
                with np.errstate(all="raise"):
                    return (body(first, *args, **kwargs),)
            except (Unsupported, FloatingPointError):
                return None

        _ATTEMPTS.update(dict.fromkeys(map(id, functions), attempt))
        return body

    return register


def spell_with_alternative(names: Any, function: Any, arguments: Sequence[str], keywords: Sequence[str] = ()) -> str:
    """As `spell`, but the call is made only if the function's alternative declines."""
    return spell_with_attempt(names, _ATTEMPTS.get(id(function)), function, arguments, keywords)


def spell_with_attempt(
    names: Any, attempt: Any, function: Any, arguments: Sequence[str], keywords: Sequence[str]
) -> str:
    """An attempt gives the result in a tuple, or None to decline."""
    call = spell(names, function, arguments, keywords)
    positional = arguments[: len(arguments) - len(keywords)]
    if attempt is None or not _takes(attempt, positional, dict.fromkeys(keywords)):
        return call
    return f"({spell(names, attempt, arguments, keywords)} or ({call},))[0]"


def _takes(attempt: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool:
    try:
        inspect.signature(attempt).bind(*args, **kwargs)
    except TypeError:
        return False
    return True


def decline_unless(condition: object) -> None:
    if not condition:
        raise Unsupported("left to NumPy")


def check_array(a: Any, kinds: str) -> None:
    """Decline unless `a` is an ordinary array with elements, of one of these kinds of dtype."""
    decline_unless(type(a) is np.ndarray and a.size and a.ndim and a.dtype.kind in kinds and a.dtype.isnative)
    decline_unless(a.dtype.kind != "f" or a.itemsize in (4, 8))


def check_axis(axis: Any, a: np.ndarray) -> None:
    decline_unless(type(axis) is int and -a.ndim <= axis < a.ndim)


def check_flags(*flags: Any) -> None:
    decline_unless(all(type(flag) in (bool, int) for flag in flags))


def has_negative_zero(a: np.ndarray) -> bool:
    """It equals the other zero, so which of them NumPy picks depends on its algorithm."""
    return a.dtype.kind == "f" and bool(a.view(f"i{a.itemsize}").min() == -(1 << 8 * a.itemsize - 1))
