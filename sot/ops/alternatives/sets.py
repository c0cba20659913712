"""Distinct elements and membership, by tables and by sorts in vectors."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from sot.ops.alternatives.registry import alternative, check_array, check_flags, decline_unless, has_negative_zero
from sot.ops.alternatives.sorting import ORDERED_KINDS, check_ordered, merges_slowly, stable_order

_FEW_MEMBERS = 16  # NumPy compares with each of so few in turn.
_TABLE_RATIO = 6  # NumPy has a table of its own for a range of up to so many times the number of elements.
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def _by_table(flat: np.ndarray, low: Any, index: bool, inverse: bool, counts: bool) -> Iterator[np.ndarray]:
    codes = flat if low == 0 and flat.dtype == np.intp else np.subtract(flat, low, dtype=np.intp, casting="unsafe")
    tally = np.bincount(codes)
    is_present = tally != 0
    present = np.flatnonzero(is_present)
    yield np.add(present, low, dtype=flat.dtype, casting="unsafe")
    if index:
        first = np.full(len(tally), len(flat))
        np.minimum.at(first, codes, np.arange(len(flat)))
        yield first.take(present)
    if inverse:
        yield (np.cumsum(is_present) - 1).take(codes)
    if counts:
        yield tally.take(present)


def _by_runs(
    ordered: np.ndarray, order: np.ndarray | None, index: bool, inverse: bool, counts: bool
) -> Iterator[np.ndarray]:
    """`ordered` has elements or rows, which were taken in `order` if there is one."""
    first_column, *others = ordered.reshape(len(ordered), -1).T
    is_first = np.ones(len(ordered), bool)
    np.not_equal(first_column[1:], first_column[:-1], out=is_first[1:])
    for column in others:
        is_first[1:] |= column[1:] != column[:-1]
    starts = np.flatnonzero(is_first)
    yield ordered.take(starts, axis=0)
    if index:
        yield starts if order is None else order.take(starts)
    if inverse:
        is_first[0] = False
        ranks = np.cumsum(is_first)
        if order is not None:
            ranks[order] = ranks.copy()
        yield ranks
    if counts:
        yield np.diff(starts, append=len(ordered))


def _distinct(flat: np.ndarray, index: bool, inverse: bool, counts: bool) -> Iterator[np.ndarray]:
    check_ordered(flat)
    if not merges_slowly(flat) and (flat[1:] >= flat[:-1]).all():
        return _by_runs(flat, None, index, inverse, counts)
    if flat.dtype.kind in "iu" and int(flat.max()) - int(low := flat.min()) < len(flat):
        return _by_table(flat, low, index, inverse, counts)
    if not index and not inverse:
        return _by_runs(np.sort(flat), None, index, inverse, counts)
    order = stable_order([flat]) if merges_slowly(flat) else flat.argsort(kind="stable")
    return _by_runs(flat.take(order), order, index, inverse, counts)


@alternative(np.unique)
def unique(
    ar: Any, /, return_index: Any = False, return_inverse: Any = False, return_counts: Any = False, axis: Any = None
) -> Any:
    wanted = return_index, return_inverse, return_counts
    check_array(ar, ORDERED_KINDS)
    check_flags(*wanted)
    decline_unless(not has_negative_zero(ar))
    if axis is None:
        parts = list(_distinct(ar.ravel(), *wanted))
        if return_inverse:
            at = 1 + bool(return_index)
            parts[at] = parts[at].reshape(ar.shape)
    else:
        decline_unless(type(axis) is int and axis == 0 and ar.ndim == 2 and ar.shape[1] < len(ar))
        order = stable_order(list(ar.T))
        parts = list(_by_runs(ar.take(order, axis=0), order, *wanted))
    return tuple(parts) if any(wanted) else parts[0]


def _check_integer_pair(a: Any, b: Any) -> None:
    check_array(a, "iu")
    check_array(b, "iu")
    decline_unless(np.result_type(a, b).kind in "iu")


def _is_member(elements: np.ndarray, members: np.ndarray, multiplier: np.uint64 = _GOLDEN) -> np.ndarray:
    """By a hash table that keeps one member in each slot. Those that lose theirs go into a smaller table."""
    bits = (4 * len(members)).bit_length()

    def slots_of(values: np.ndarray) -> np.ndarray:
        hashes = np.multiply(values, multiplier, dtype=np.uint64, casting="unsafe")
        hashes >>= 64 - bits
        return hashes.view(np.int64)

    table, own, slots = np.full(1 << bits, members[0]), slots_of(members), slots_of(elements)
    table[own] = members
    found = table.take(slots) == elements
    losers = np.flatnonzero(table.take(own) != members)
    if losers.size:
        is_contested = np.zeros(len(table), bool)
        is_contested[own.take(losers)] = True
        doubtful = np.flatnonzero(is_contested.take(slots))
        decline_unless(4 * len(losers) < 3 * len(members))  # The hash does not suit these.
        found[doubtful] |= _is_member(
            elements.take(doubtful), members.take(losers), np.uint64(int(multiplier) * int(_GOLDEN) % 2**64)
        )
    return found


@alternative(np.isin)
def isin(element: Any, test_elements: Any, /, *, invert: Any = False) -> np.ndarray:
    _check_integer_pair(element, test_elements)
    check_flags(invert)
    span = int(test_elements.max()) - int(test_elements.min())
    decline_unless(test_elements.size > _FEW_MEMBERS and span > _TABLE_RATIO * (element.size + test_elements.size))
    found = _is_member(element.ravel(), test_elements.ravel()).reshape(element.shape)
    return ~found if invert else found


@alternative(np.union1d)
def union1d(ar1: Any, ar2: Any, /) -> np.ndarray:
    _check_integer_pair(ar1, ar2)
    return unique(np.concatenate((ar1, ar2), axis=None))


@alternative(np.intersect1d)
def intersect1d(ar1: Any, ar2: Any, /) -> np.ndarray:
    _check_integer_pair(ar1, ar2)
    return np.intersect1d(unique(ar1), unique(ar2), assume_unique=True)


@alternative(np.setdiff1d)
def setdiff1d(ar1: Any, ar2: Any, /) -> np.ndarray:
    _check_integer_pair(ar1, ar2)
    distinct = unique(ar1)
    return distinct.compress(~_is_member(distinct, ar2.ravel()))
