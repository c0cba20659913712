"""Stable sorts. NumPy merges for these, ten times slower than it sorts plain integers in vectors.

So each element's key and its position are packed into one integer, and those are sorted.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sot.ops.alternatives.registry import alternative, check_array, check_axis, decline_unless, has_negative_zero

ORDERED_KINDS = "biufmM"
_STABLE = ("stable", "mergesort")
_SAMPLES = 256
_FEW_RUNS = 4


class _Key(NamedTuple):
    """Unsigned integers of so many bits, which are in the order of what they stand for."""

    codes: np.ndarray
    bits: int


def check_ordered(a: np.ndarray) -> None:
    """Decline if there is a NaN or a NaT."""
    decline_unless(a.dtype.kind in "biu" or not np.isnan(a.min()))


def _encode(a: np.ndarray) -> _Key:
    check_ordered(a)
    if a.dtype.kind == "f":
        a = (a + 0.0).view(f"i{a.itemsize}")  # The sum makes both zeros alike.
        if a.min() < 0:
            a ^= (a >> 8 * a.itemsize - 1) & np.iinfo(a.dtype).max
    elif a.dtype.kind in "mM":
        a = a.view(np.int64)
    low = a.min()
    return _Key(np.subtract(a, low, dtype=np.uint64, casting="unsafe"), (int(a.max()) - int(low)).bit_length())


def _split(keys: Sequence[_Key], room: int) -> tuple[_Key, list[_Key]]:
    """The first `room` bits of the keys end to end, and the keys that are left. It uses up their arrays."""
    head, used, rest = None, 0, []
    for codes, bits in keys:
        taken = min(bits, room - used)
        if taken or head is None:
            part = codes >> bits - taken if taken < bits else codes
            head, used = part if head is None else np.bitwise_or(part, head << taken, out=part), used + taken
        if taken < bits:
            rest.append(_Key(codes & (1 << bits - taken) - 1 if taken else codes, bits - taken))
    assert head is not None
    return _Key(head, used), rest


def _order(keys: Sequence[_Key]) -> np.ndarray:
    count = len(keys[0].codes)
    position_bits = count.bit_length()
    (packed, bits), rest = _split(keys, 64 - position_bits)
    if bits + position_bits <= 32:
        packed = packed.astype(np.uint32)
    packed <<= position_bits
    packed |= np.arange(count, dtype=packed.dtype)
    packed.sort()
    order = np.bitwise_and(packed, (1 << position_bits) - 1, dtype=np.intp, casting="unsafe")
    if rest:
        packed >>= position_bits
        _settle(order, packed, rest)
    return order


def _settle(order: np.ndarray, heads: np.ndarray, rest: Sequence[_Key]) -> None:
    """Sort each group whose heads are equal by the rest of the keys."""
    is_tied = np.zeros(len(order) + 1, bool)  # With the element before.
    np.equal(heads[1:], heads[:-1], out=is_tied[1:-1])
    places = np.flatnonzero(is_tied[1:] | is_tied[:-1])
    if not places.size:
        return
    members, continues = order.take(places), is_tied.take(places)
    rest = [_Key(codes.take(members), bits) for codes, bits in rest]
    if any((continues[1:] & (codes[1:] != codes[:-1])).any() for codes, _ in rest):
        groups = np.cumsum(~continues, dtype=np.uint64)
        order[places] = members.take(_order([_Key(groups, int(groups[-1]).bit_length()), *rest]))


def stable_order(keys: Sequence[np.ndarray]) -> np.ndarray:
    """The permutation that sorts vectors by the first, then by the second, and so on, and last by position."""
    decline_unless(len(keys[0]) < 2**30)  # A group's number and a position must leave room for a part of a key.
    return _order([_encode(key) for key in keys])


def _count_runs(a: np.ndarray) -> int:
    """In a sample, rising or falling."""
    sample = a[:: len(a) // _SAMPLES + 1]
    return 1 + min(int(np.count_nonzero(compare(sample[1:], sample[:-1]))) for compare in (np.less, np.greater))


def merges_slowly(a: np.ndarray) -> bool:
    """NumPy's stable sort takes linear time for short integers, and for a few sorted runs."""
    return a.itemsize > 2 and _count_runs(a) > _FEW_RUNS


def _is_stable(kind: Any, stable: Any) -> bool:
    asks_by_kind = type(kind) is str and kind in _STABLE and stable is None
    decline_unless(asks_by_kind or (kind is None and (stable is None or stable is True)))
    return asks_by_kind or stable is True


@alternative(np.argsort, np.ndarray.argsort)
def argsort(a: Any, /, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> np.ndarray:
    check_array(a, ORDERED_KINDS)
    check_axis(axis, a)
    decline_unless(_is_stable(kind, stable) and a.ndim == 1 and merges_slowly(a))
    return stable_order([a])


@alternative(np.lexsort)
def lexsort(keys: Any, /) -> np.ndarray:
    decline_unless(keys[0].ndim == 1 and len(keys) < len(keys[0]))
    for key in keys:
        check_array(key, ORDERED_KINDS)
    decline_unless(all(key.shape == keys[0].shape for key in keys) and any(map(merges_slowly, keys)))
    return stable_order(keys[::-1])


@alternative(np.sort)
def sort(a: Any, /, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> np.ndarray:
    """Stability does not show where equal elements are identical."""
    check_array(a, "iuf")
    check_axis(axis, a)
    decline_unless(_is_stable(kind, stable) and a.ndim == 1 and merges_slowly(a) and not has_negative_zero(a))
    return np.sort(a)
