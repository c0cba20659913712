"""A record of all that a run left behind, and the first difference between two records."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from sot.replay import objects

Outcome = list[tuple[str, str, Any]]  # For each object reached: the path to it, its type, and a copy of its own value.
_ROUNDING = (
    "; sums and functions such as exp may round differently, which a chaotic or ill-conditioned problem magnifies"
)
_ROUNDINGS = 16
_MISSING = ("", "nothing", None)


def record(roots: Mapping[str, Any]) -> Outcome:
    return list(_entries(roots))


def _entries(roots: Mapping[str, Any]) -> Iterator[tuple[str, str, Any]]:
    seen: dict[int, tuple[str, Any]] = {}
    pending = list(roots.items())[::-1]
    while pending:
        path, value = pending.pop()
        kind = type(value).__qualname__
        if id(value) in seen:
            yield path, f"the same object as {seen[id(value)][0]}", None
            continue
        if isinstance(value, np.ndarray):
            own = None if value.dtype.hasobject else np.array(value)
            yield path, f"{kind} of {value.dtype} with shape {value.shape}", own
        elif isinstance(value, set):
            yield path, kind, frozenset(value)
        elif isinstance(value, objects.ATOMS):
            yield path, kind, value
            continue
        else:
            yield path, kind, None
        if not isinstance(value, tuple):  # Equal tuples may be one object or two.
            seen[id(value)] = path, value
        if not objects.is_namespace(value):
            pending.extend(reversed([(path + suffix, item) for suffix, item in objects.parts(value)]))


def _unequal(ours: np.ndarray, theirs: np.ndarray, mass: float) -> np.ndarray:
    """Floats may differ by the square root of their precision, relative to the largest of them.

    Where terms cancel, they may also differ by the rounding of their share of `mass`, a sum of magnitudes.
    """
    if theirs.dtype.kind not in "fc":
        return (ours != theirs) & ((ours == ours) | (theirs == theirs))
    tolerance = float(np.finfo(theirs.dtype).eps) ** 0.5
    with np.errstate(all="ignore"):
        scale = float(np.abs(theirs[np.isfinite(theirs)]).max(initial=0))
        allowed = max(tolerance * scale, _ROUNDINGS * tolerance**2 * mass / max(theirs.size, 1))
        return ~np.isclose(ours, theirs, rtol=0, atol=allowed, equal_nan=True)


def _mass(outcome: Outcome, dtype: np.dtype) -> float:
    """The largest sum of magnitudes of any array of a dtype."""
    arrays = (own for _, _, own in outcome if isinstance(own, np.ndarray) and own.dtype == dtype and dtype.kind in "fc")
    with np.errstate(all="ignore"):
        sums = [float(np.abs(x[np.isfinite(x)]).sum(dtype=float)) for x in arrays]
    return max(filter(np.isfinite, sums), default=0)


def difference(compiled: Outcome, plain: Outcome) -> str | None:
    mass = functools.cache(functools.partial(_mass, plain))
    pairs = itertools.zip_longest(compiled, plain, fillvalue=_MISSING)
    for (path, kind, ours), (plain_path, plain_kind, theirs) in pairs:
        if path != plain_path:
            return f"the compiled function left {path or 'no more'} where the plain one left {plain_path or 'no more'}"
        if kind != plain_kind:
            ours, theirs = kind, plain_kind
        elif isinstance(theirs, np.ndarray | np.generic | float | complex):
            ours, theirs = np.asarray(ours), np.asarray(theirs)
            if not (unequal := _unequal(ours, theirs, mass(theirs.dtype))).any():
                continue
            index = np.unravel_index(unequal.argmax(), theirs.shape)
            path += f"[{', '.join(map(str, index))}]" if index else ""
            ours, theirs = ours[index], theirs[index]
            if theirs.dtype.kind in "fc":
                return f"{path} is {ours} when compiled, but {theirs} in plain Python{_ROUNDING}"
        elif ours is theirs or ours == theirs:
            continue
        return f"{path} is {ours} when compiled, but {theirs} in plain Python"
    return None
