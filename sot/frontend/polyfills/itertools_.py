"""The common itertools, as generators. One that escapes is made by the real function instead.

Each takes hold of its arguments at once, as the real one does, and leaves the rest to an inner generator.
"""

from __future__ import annotations

import itertools
import operator
import sys
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from sot.frontend.intrinsics import DONE, MISSING, natively
from sot.frontend.polyfills.registry import polyfill


@polyfill(itertools.chain)
def chain(*iterables: Iterable[Any]) -> Iterator[Any]:
    return flatten(iterables)


def flatten(iterables: Iterable[Iterable[Any]], /) -> Iterator[Any]:
    return (item for iterable in iterables for item in iterable)


@polyfill(itertools.cycle)
def cycle(iterable: Iterable[Any], /) -> Iterator[Any]:
    return _cycle(iterable) if type(iterable) in (tuple, range, str) else _cycle_saved(iter(iterable))


def _cycle(items: Any) -> Iterator[Any]:
    while items:
        for item in items:
            yield item


def _cycle_saved(items: Iterator[Any]) -> Iterator[Any]:
    saved = []
    for item in items:
        saved.append(item)
        yield item
    for item in _cycle(saved):
        yield item


@polyfill(itertools.repeat)
def repeat(object: Any, times: Any = MISSING) -> Iterator[Any]:
    if times is MISSING:
        return (object for _ in itertools.count())
    return (object for _ in range(times)) if type(times) is int else natively(itertools.repeat, object, times)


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
    for at, item in zip(itertools.count() if stop is None else range(max(start, stop)), items):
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
        iterators = [None if item is MISSING else iterator for item, iterator in zip(items, iterators)]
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


def batched(iterable: Iterable[Any], n: Any) -> Iterator[Any]:
    return _batched(iter(iterable), n) if type(n) is int and 0 < n <= sys.maxsize else natively(_BATCHED, iterable, n)


def _batched(items: Iterator[Any], size: int) -> Iterator[Any]:
    while batch := tuple([item for _, item in zip(range(size), items)]):
        yield batch


_BATCHED: Any = getattr(itertools, "batched", None)  # From Python 3.12.
if _BATCHED:
    polyfill(_BATCHED)(batched)


@polyfill(itertools.takewhile)
def takewhile(predicate: Any, iterable: Iterable[Any], /) -> Iterator[Any]:
    return _takewhile(predicate, iter(iterable))


def _takewhile(predicate: Any, items: Iterator[Any]) -> Iterator[Any]:
    for item in items:
        if not predicate(item):
            return
        yield item


@polyfill(itertools.dropwhile)
def dropwhile(predicate: Any, iterable: Iterable[Any], /) -> Iterator[Any]:
    return _dropwhile(predicate, iter(iterable))


def _dropwhile(predicate: Any, items: Iterator[Any]) -> Iterator[Any]:
    is_dropping = True
    for item in items:
        is_dropping = is_dropping and bool(predicate(item))
        if not is_dropping:
            yield item


@polyfill(itertools.filterfalse)
def filterfalse(predicate: Any, iterable: Iterable[Any], /) -> Iterator[Any]:
    return (item for item in iter(iterable) if not (item if predicate is None else predicate(item)))


@polyfill(itertools.compress)
def compress(data: Iterable[Any], selectors: Iterable[Any]) -> Iterator[Any]:
    return (item for item, selected in zip(data, selectors) if selected)


@polyfill(itertools.product)
def product(*iterables: Iterable[Any], repeat: int = 1) -> Iterator[Any]:
    if type(repeat) is not int or repeat < 0:
        return natively(itertools.product, *iterables, repeat=repeat)
    if repeat != 1 and iterables and all(type(iterable) is range for iterable in iterables):
        return itertools.product(*(iterables * repeat))
    return _product(tuple([_pool(iterable) for iterable in iterables]) * repeat, ())


def _pool(iterable: Iterable[Any]) -> Any:
    """The items as they are now. A loop over a range or a vector need not be unrolled."""
    if type(iterable) is np.ndarray and iterable.ndim == 1 and iterable.dtype.kind in "biufc":
        return iterable.copy()
    return iterable if type(iterable) is range else tuple(iterable)


def _product(pools: tuple[Any, ...], prefix: tuple[Any, ...]) -> Iterator[Any]:
    if not pools:
        yield prefix
        return
    for item in pools[0]:
        for rest in _product(pools[1:], (*prefix, item)):
            yield rest


def _choose(builtin: Any, iterable: Iterable[Any], size: Any) -> Iterator[Any]:
    if type(size) is not int or size < 0:
        return natively(builtin, iterable, size)
    return _selections(builtin, _pool(iterable), size, ())


def _selections(builtin: Any, pool: Any, size: int, chosen: tuple[int, ...]) -> Iterator[Any]:
    if len(chosen) == size:
        yield tuple([pool[at] for at in chosen])
        return
    is_ordered = builtin is itertools.permutations
    first = 0 if is_ordered or not chosen else chosen[-1] + (builtin is itertools.combinations)
    for at in range(first, len(pool)):
        if not (is_ordered and at in chosen):
            for selection in _selections(builtin, pool, size, (*chosen, at)):
                yield selection


@polyfill(itertools.combinations)
def combinations(iterable: Iterable[Any], r: int) -> Iterator[Any]:
    return _choose(itertools.combinations, iterable, r)


@polyfill(itertools.combinations_with_replacement)
def combinations_with_replacement(iterable: Iterable[Any], r: int) -> Iterator[Any]:
    return _choose(itertools.combinations_with_replacement, iterable, r)


@polyfill(itertools.permutations)
def permutations(iterable: Iterable[Any], r: int | None = None) -> Iterator[Any]:
    pool = tuple(iterable)
    return _choose(itertools.permutations, pool, len(pool) if r is None else r)
