"""Methods of lists, tuples, ranges, dicts and sets."""

from __future__ import annotations

import bisect
import collections
import itertools
import math
import operator
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from sot.frontend.intrinsics import MISSING, build_set, is_simulated, natively, range_length
from sot.frontend.polyfills.registry import polyfill

_NAMES_WHAT_IS_MISSING = sys.version_info < (3, 14)


def list_from(items: Iterable[Any]) -> list[Any]:
    result = []
    for item in items:
        result.append(item)
    return result


def tuple_from(items: Iterable[Any]) -> tuple[Any, ...]:
    return tuple(list_from(items))


def items_of_row(row: Any, places: tuple[int, ...]) -> tuple[Any, ...]:
    """For a row that probably has so many items."""
    return tuple([row[at] for at in places]) if len(row) == len(places) else tuple(row)


def join(separator: str, parts: Iterable[str]) -> str:
    return separator.join(list(parts))


@polyfill(list.extend)
def extend(items: list[Any], more: Iterable[Any], /) -> None:
    if type(items) is not list or more is items or not is_simulated(more):
        return natively(list.extend, items, more)
    for item in more:
        items.append(item)


def extended(items: list[Any], more: Iterable[Any]) -> list[Any]:
    items.extend(more)
    return items


def set_slice(items: list[Any], key: slice, values: Any) -> None:
    if type(values) is list or not hasattr(type(values), "__iter__"):
        natively(operator.setitem, items, key, values)
    else:
        items[key] = list(values)


def is_same_object(a: Any, b: Any) -> bool:
    return a is b


def _plain(items: Any) -> Any:
    """A list or a tuple, without whatever methods a subclass has put in place of its own."""
    if type(items) in (list, tuple):
        return items
    return natively(list.copy, items) if isinstance(items, list) else natively(tuple.__add__, (), items)


def position_of(items: Any, wanted: Any) -> int:
    for at, item in enumerate(items):
        if is_same_object(item, wanted) or item == wanted:
            return at
    return -1


def position_in_text(codes: tuple[int, ...], wanted: int) -> int:
    if (at := position_of(codes, wanted)) < 0:
        raise ValueError("substring not found")
    return at


def scan_for(items: Any, wanted: Any) -> bool:
    for item in items:
        if is_same_object(item, wanted) or item == wanted:
            return True
    return False


@polyfill(list.index, tuple.index)
def index(items: Any, wanted: Any, /) -> int:
    at = position_of(_plain(items), wanted)
    if at >= 0:
        return at
    if not isinstance(items, list):
        raise ValueError("tuple.index(x): x not in tuple")
    raise ValueError(f"{wanted!r} is not in list" if _NAMES_WHAT_IS_MISSING else "list.index(x): x not in list")


@polyfill(list.count, tuple.count)
def count(items: Any, wanted: Any, /) -> int:
    total = 0
    for item in _plain(items):
        if is_same_object(item, wanted) or item == wanted:
            total += 1
    return total


@polyfill(list.remove)
def remove(items: list[Any], wanted: Any, /) -> None:
    if type(items) is not list:
        return natively(list.remove, items, wanted)
    at = position_of(items, wanted)
    if at < 0:
        raise ValueError("list.remove(x): x not in list")
    del items[at]


def compare_sequences(compare: Any, a: Any, b: Any, are_lists: bool) -> Any:
    tests_equality = compare is operator.eq or compare is operator.ne
    if are_lists and tests_equality and len(a) != len(b):
        return compare is operator.ne
    for x, y in zip(a, b):
        if not (is_same_object(x, y) or x == y):
            return compare is operator.ne if tests_equality else compare(x, y)
    return compare(len(a), len(b))


def float_sum(items: Iterable[Any]) -> float:
    return math.fsum(list(items))


def arranged(items: list[Any], keys: list[Any], reverse: bool) -> list[Any]:
    return [items[at] for at in sorted(range(len(keys)), key=keys.__getitem__, reverse=reverse)]


@polyfill(sorted)
def sorted_(iterable: Iterable[Any], /, *, key: Any = None, reverse: Any = False) -> list[Any]:
    if type(reverse) is not bool:
        return natively(sorted, iterable, key=key, reverse=reverse)
    items = list(iterable)
    return arranged(items, items if key is None else [key(item) for item in items], reverse)


@polyfill(list.sort)
def sort(items: list[Any], /, *, key: Any = None, reverse: Any = False) -> None:
    if type(items) is not list or type(reverse) is not bool:
        return natively(list.sort, items, key=key, reverse=reverse)
    if key is None:
        items[:] = sorted(items, reverse=reverse)
        return
    held = list(items)
    items[:] = arranged(held, keys_for_sorting(items, held, key), reverse)


def keys_for_sorting(items: list[Any], held: list[Any], key: Any) -> list[Any]:
    """In CPython `items` is empty meanwhile. If `key` looks at it, `heap.list_contents` leaves the sort to CPython."""
    keys = [key(item) for item in held]
    del items  # It stays alive until here.
    return keys


def _bad_index(at: int, message: str) -> IndexError:
    if type(at) is int and not -sys.maxsize - 1 <= at <= sys.maxsize:
        return IndexError("cannot fit 'int' into an index-sized integer")
    return IndexError(message)


def table_item(items: tuple[Any, ...], at: int, message: str) -> Any:
    if not -len(items) <= at < len(items):
        raise _bad_index(at, message)
    return type(items[0])(np.array(items)[at])


def scanned_item(items: tuple[Any, ...], at: int, message: str) -> Any:
    for position, item in enumerate(items):
        if (at == position) | (at == position - len(items)):
            return item
    raise _bad_index(at, message)


def set_by_scanning(items: list[Any], at: int, value: Any) -> None:
    if not -len(items) <= at < len(items):
        raise _bad_index(at, "list assignment index out of range")
    for position, item in enumerate(tuple(items)):
        items[position] = value if (at == position) | (at == position - len(items)) else item


def deque_from(items: Iterable[Any], maxlen: int | None) -> Any:
    return collections.deque(list(items), maxlen)


def on_list(function: Any, items: Iterable[Any]) -> Any:
    return function(list(items))


def _bisect(builtin: Any, items: Any, x: Any, low: int, high: int | None) -> int:
    if not (type(items) in (list, tuple, np.ndarray) and type(low) is int and (high is None or type(high) is int)):
        return natively(builtin, items, x, low, high)
    if low < 0 or low > sys.maxsize or (high is not None and abs(high) > sys.maxsize):
        return natively(builtin, items, x, low, high)
    if high is None or high == -1:  # CPython takes -1 for None.
        high = len(items)
    while low < high:
        middle = (low + high) // 2
        if not x < items[middle] if builtin is bisect.bisect_right else items[middle] < x:
            low = middle + 1
        else:
            high = middle
    return low


@polyfill(bisect.bisect_left)
def bisect_left(a: Any, x: Any, lo: int = 0, hi: int | None = None) -> int:
    return _bisect(bisect.bisect_left, a, x, lo, hi)


@polyfill(bisect.bisect_right)
def bisect_right(a: Any, x: Any, lo: int = 0, hi: int | None = None) -> int:
    return _bisect(bisect.bisect_right, a, x, lo, hi)


@polyfill(bisect.insort_right)
def insort(a: Any, x: Any) -> None:
    a.insert(bisect.bisect_right(a, x), x)


# Ranges


def make_range(start: int, stop: int, step: int, ascending: bool) -> range:
    return range(start, stop, step)


def range_with_step(start: int, stop: int, step: int) -> range:
    if step == 0:
        raise ValueError("range() arg 3 must not be zero")
    return make_range(start, stop, step, True) if step > 0 else make_range(start, stop, step, False)


def as_length(size: int) -> int:
    if size > sys.maxsize:
        raise OverflowError("Python int too large to convert to C ssize_t")
    return size


def range_item(numbers: range, at: int) -> int:
    size = range_length(numbers)
    if not -size <= at < size:
        raise IndexError("range object index out of range")
    return numbers.start + (at + size if at < 0 else at) * numbers.step


def in_range(numbers: range, value: int) -> bool:
    offset = value - numbers.start
    return offset % numbers.step == 0 and 0 <= offset // numbers.step < range_length(numbers)


def make_grid(*ranges: range) -> Any:
    return np.ndindex(*map(len, ranges))


def index_grid(*shape: Any) -> Any:
    for extent in shape:
        if not isinstance(extent, int | np.integer) or extent < 0:
            return natively(np.ndindex, *shape)
    return make_grid(*[range(extent) for extent in shape])


# Dicts and sets


def scan_table(keys: tuple[Any, ...], values: tuple[Any, ...], wanted: Any, default: Any) -> Any:
    for key, value in zip(keys, values):
        if isinstance(key, str if type(wanted) is str else (int, float, np.number)) and wanted == key:
            return value
    return default


def item_or_default(table: dict[Any, Any], key: Any, default: Any) -> Any:
    return dict.__getitem__(table, key) if key in table else default


def item_or_new(table: dict[Any, Any], key: Any, factory: Any) -> Any:
    if key not in table:
        if factory is None:
            raise KeyError(key)
        table[key] = factory()
    return dict.__getitem__(table, key)


def item_or_error(table: dict[Any, Any], key: Any) -> Any:
    value = table.get(key, MISSING)
    if value is MISSING:
        raise KeyError(key)
    return value


@polyfill(dict)
def dict_(source: Any = (), /, **more: Any) -> dict[Any, Any]:
    table: dict[Any, Any] = {}
    table.update(source, **more)
    return table


@polyfill(dict.update)
def update(table: dict[Any, Any], source: Any, /, **more: Any) -> None:
    if type(table) is dict and isinstance(source, Mapping) and not isinstance(source, dict):
        for key in list(source.keys()):
            table[key] = source[key]
        return table.update(**more)
    if type(table) is not dict or not is_simulated(source) or hasattr(source, "keys"):
        return natively(dict.update, table, source, **more)
    for at, pair in enumerate(source):
        if type(pair) not in (tuple, list) or len(pair) != 2:
            # In CPython's words, which count the pairs.
            table.update(natively(dict, itertools.chain(itertools.repeat((MISSING, None), at), [pair])))
            table.pop(MISSING, None)
        else:
            table[pair[0]] = pair[1]
    table.update(**more)


def updated(table: Any, other: Any) -> Any:
    table.update(other)
    return table


@polyfill(dict.copy)
def copy(table: dict[Any, Any], /) -> dict[Any, Any]:
    return {**table} if type(table) is dict else natively(dict.copy, table)


@polyfill(dict.pop)
def pop(table: dict[Any, Any], key: Any, default: Any = MISSING, /) -> Any:
    if type(table) is not dict:
        return natively(dict.pop, table, key, *(() if default is MISSING else (default,)))
    if default is not MISSING and key not in table:
        return default
    value = table[key]
    del table[key]
    return value


@polyfill(dict.setdefault)
def setdefault(table: dict[Any, Any], key: Any, default: Any = None, /) -> Any:
    if type(table) is not dict:
        return natively(dict.setdefault, table, key, default)
    if key not in table:
        table[key] = default
    return table[key]


@polyfill(dict.popitem)
def popitem(table: dict[Any, Any], /) -> tuple[Any, Any]:
    if type(table) is not dict or not table:
        return natively(dict.popitem, table)
    key = list(table)[-1]
    return key, table.pop(key)


@polyfill(dict.clear)
def clear(table: dict[Any, Any], /) -> None:
    if type(table) is not dict:
        return natively(dict.clear, table)
    for key in list(table):
        del table[key]


def compare_dicts(a: dict[Any, Any], b: dict[Any, Any], if_equal: bool) -> bool:
    if len(a) != len(b):
        return not if_equal
    return all(key in b and (is_same_object(x, b[key]) or x == b[key]) for key, x in a.items()) == if_equal


@polyfill(set)
def set_(items: Iterable[Any] = (), /) -> set[Any]:
    members = build_set()
    members.update(items)
    return members


@polyfill(set.update)
def update_set(members: set[Any], /, *iterables: Iterable[Any]) -> None:
    for items in iterables:
        if type(members) is not set or not is_simulated(items):
            natively(set.update, members, items)
            continue
        for item in items:
            members.add(item)


@polyfill(set.discard)
def discard(members: set[Any], item: Any, /) -> None:
    if type(members) is not set:
        natively(set.discard, members, item)
    elif item in members:
        members.remove(item)


@polyfill(frozenset)
def frozenset_(items: Iterable[Any], /) -> frozenset[Any]:
    return natively(frozenset, items) if type(items) in (set, frozenset) else frozenset(set(items))
