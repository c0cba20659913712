"""The common itertools, as generators. One that escapes is made by the real function instead.

Each takes hold of its arguments at once, as the real one does, and leaves the rest to an inner generator.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Iterable, Iterator
from typing import Any

from sot.frontend.intrinsics import DONE, MISSING, natively
from sot.frontend.polyfills.registry import polyfill


@polyfill(itertools.chain)
def chain(*iterables: Iterable[Any]) -> Iterator[Any]:
    for iterable in iterables:
        for item in iterable:  # noqa: UP028
            yield item


@polyfill(itertools.repeat)
def repeat(object: Any, times: Any = DONE) -> Iterator[Any]:
    return (object for _ in (itertools.count() if times is DONE else range(times)))


@polyfill(itertools.accumulate)
def accumulate(iterable: Iterable[Any], func: Any = None, *, initial: Any = None) -> Iterator[Any]:
    return _accumulate(iter(iterable), operator.add if func is None else func, initial)


def _accumulate(items: Iterator[Any], function: Any, total: Any) -> Iterator[Any]:
    if total is None and (total := next(items, DONE)) is DONE:
        return
    yield total
    for item in items:
        total = function(total, item)
        yield total


@polyfill(itertools.islice)
def islice(iterable: Iterable[Any], first: Any, /, *more: Any) -> Iterator[Any]:
    bounds = (None, first, None) if not more else (first, *more, None)[:3]
    if len(more) > 2 or any(n is not None and (type(n) is not int or n < 0) for n in bounds) or bounds[2] == 0:
        return natively(itertools.islice, iterable, first, *more)
    return _islice(iter(iterable), bounds[0] or 0, bounds[1], bounds[2] or 1)


def _islice(items: Iterator[Any], start: int, stop: int | None, step: int) -> Iterator[Any]:
    for at, item in zip(itertools.count() if stop is None else range(max(start, stop)), items):  # noqa: B905
        if at >= start and (at - start) % step == 0:
            yield item


@polyfill(itertools.zip_longest)
def zip_longest(*iterables: Iterable[Any], fillvalue: Any = None) -> Iterator[Any]:
    return _zip_longest([iter(iterable) for iterable in iterables], fillvalue)


def _zip_longest(iterators: list[Any], fill: Any) -> Iterator[Any]:
    while True:
        items = [MISSING if iterator is None else next(iterator, MISSING) for iterator in iterators]
        if all(item is MISSING for item in items):
            return
        iterators = [None if item is MISSING else iterator for item, iterator in zip(items, iterators)]  # noqa: B905
        yield tuple([fill if item is MISSING else item for item in items])


@polyfill(itertools.starmap)
def starmap(function: Any, iterable: Iterable[Any], /) -> Iterator[Any]:
    return (function(*args) for args in iter(iterable))


@polyfill(itertools.pairwise)
def pairwise(iterable: Iterable[Any], /) -> Iterator[Any]:
    return _pairwise(iter(iterable))


def _pairwise(items: Iterator[Any]) -> Iterator[Any]:
    previous = next(items, DONE)
    if previous is not DONE:
        for item in items:
            yield previous, item
            previous = item


@polyfill(itertools.takewhile)
def takewhile(predicate: Any, iterable: Iterable[Any], /) -> Iterator[Any]:
    return _takewhile(predicate, iter(iterable))


def _takewhile(predicate: Any, items: Iterator[Any]) -> Iterator[Any]:
    for item in items:
        if not predicate(item):
            return
        yield item


@polyfill(itertools.compress)
def compress(data: Iterable[Any], selectors: Iterable[Any]) -> Iterator[Any]:
    return (item for item, selected in zip(data, selectors) if selected)  # noqa: B905


@polyfill(itertools.product)
def product(*iterables: Iterable[Any], repeat: int = 1) -> Iterator[Any]:
    if type(repeat) is not int or repeat < 0:
        return natively(itertools.product, *iterables, repeat=repeat)
    if repeat != 1 and iterables and all(type(iterable) is range for iterable in iterables):
        return itertools.product(*(iterables * repeat))
    return _product(tuple([tuple(iterable) for iterable in iterables]) * repeat, ())


def _product(pools: tuple[tuple[Any, ...], ...], prefix: tuple[Any, ...]) -> Iterator[Any]:
    if not pools:
        yield prefix
        return
    for item in pools[0]:
        for rest in _product(pools[1:], (*prefix, item)):  # noqa: UP028
            yield rest


@polyfill(itertools.combinations)
def combinations(iterable: Iterable[Any], r: int) -> Iterator[Any]:
    if type(r) is not int or r < 0:
        return natively(itertools.combinations, iterable, r)
    return _combinations(iterable if type(iterable) is range else tuple(iterable), r, 0, ())


def _combinations(pool: Any, size: int, start: int, prefix: tuple[Any, ...]) -> Iterator[Any]:
    if len(prefix) == size:
        yield prefix
        return
    for at in range(start, len(pool)):
        for rest in _combinations(pool, size, at + 1, (*prefix, pool[at])):  # noqa: UP028
            yield rest
