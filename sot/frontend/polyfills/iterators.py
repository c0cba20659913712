"""The builtin iterators, step by step, and the methods of generators."""

from __future__ import annotations

import itertools
import operator
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from sot.frontend import intrinsics
from sot.frontend.intrinsics import DONE, natively
from sot.frontend.polyfills.containers import is_same_object
from sot.frontend.polyfills.registry import polyfill
from sot.frontend.variables import EnumerateVariable, FilterVariable, MapVariable, StepwiseVariable, ZipVariable

MAP_TAKES_STRICT = sys.version_info >= (3, 14)
CLOSE_RETURNS_VALUE = sys.version_info >= (3, 13)
_KINDS = {kind.cls: kind for kind in (MapVariable, ZipVariable, FilterVariable, EnumerateVariable, StepwiseVariable)}


def make(cls: Any, *parts: Any) -> Any:
    """A map, zip, filter, enumerate or generator expression, from its fields."""
    return _KINDS[cls].build(cls, *parts)


def take(cursor: Any) -> Any:
    return next(cursor)


def finish(cursor: Any) -> Any:
    return next(cursor, DONE)


# CPython never takes over where the next four are called, so their models are all there is to them.


def count_one(iterator: Any) -> Any:
    """The position of an `enumerate`, which moves on."""


def resume(generator: Any, value: Any) -> Any:
    """Runs a generator to its next yield, or gives DONE."""


def resume_with_error(generator: Any, error: BaseException) -> Any:
    """As `resume`, raising an exception in the generator."""


def returned_by(generator: Any) -> Any:
    """What a generator that has just finished returned."""


@polyfill(map)
def map_(function: Any, first: Iterable[Any], /, *others: Iterable[Any], **options: Any) -> Any:
    if options and (not MAP_TAKES_STRICT or list(options) != ["strict"]):
        return natively(map, function, first, *others, **options)
    strict = bool(options.get("strict", False))
    return make(map, function, strict, iter(first), *[iter(other) for other in others])


@polyfill(zip)
def zip_(*iterables: Iterable[Any], strict: Any = False) -> Any:
    return make(zip, bool(strict), *[iter(iterable) for iterable in iterables])


@polyfill(filter)
def filter_(function: Any, iterable: Iterable[Any], /) -> Any:
    return make(filter, function, iter(iterable))


@polyfill(enumerate)
def enumerate_(iterable: Iterable[Any], start: int = 0) -> Any:
    position = int(operator.index(start))
    return make(enumerate, iter(iterable), position)


def stepwise(function: Any, iterable: Iterable[Any]) -> Any:
    if not intrinsics.is_simulated(iterable):
        return natively(function, iterable)
    return make(StepwiseVariable.cls, function, iter(iterable))


def next_or(iterator: Any, *default: Any) -> Any:
    item = next(iterator, DONE)
    if item is not DONE:
        return item
    if not default:
        raise StopIteration
    return default[0]


def next_of_object(method: Any, iterator: Any, default: Any) -> Any:
    try:
        return method(iterator)
    except StopIteration:
        return default


def next_of_cursor(cursor: Any, has_more: bool) -> Any:
    return take(cursor) if has_more else finish(cursor)


def next_of_enumerate(iterator: Any, inner: Any) -> Any:
    item = next(inner, DONE)
    return DONE if item is DONE else (count_one(iterator), item)


def next_of_zip(name: str, strict: bool, iterators: tuple[Any, ...]) -> Any:
    items: tuple[Any, ...] = ()
    for iterator in iterators:
        item = next(iterator, DONE)
        if item is DONE:
            return _check_even(name, len(items), iterators) if strict else DONE
        items += (item,)
    return items or DONE


def _check_even(name: str, ended: int, iterators: tuple[Any, ...]) -> Any:
    if ended:
        raise _uneven(name, ended, "shorter")
    for at, iterator in enumerate(iterators[1:], 1):
        if next(iterator, DONE) is not DONE:
            raise _uneven(name, at, "longer")
    return DONE


def _uneven(name: str, at: int, how: str) -> ValueError:
    return ValueError(f"{name}() argument {at + 1} is {how} than " + ("argument 1" if at == 1 else f"arguments 1-{at}"))


def next_of_map(function: Any, strict: bool, iterators: tuple[Any, ...]) -> Any:
    items = next_of_zip("map", strict, iterators)
    try:
        return DONE if items is DONE else function(*items)
    except StopIteration:
        return DONE


def next_of_filter(function: Any, inner: Any) -> Any:
    try:
        for item in inner:
            if item if function is None else function(item):
                return item
    except StopIteration:
        pass
    return DONE


def next_of_stepwise(function: Any, inner: Any) -> Any:
    for item in inner:
        _find_classes(item)
        result = next(function(iter((item,))), DONE)
        if result is not DONE:
            return result
    return DONE


def _find_classes(item: Any) -> None:
    """That may take a pause, which must come before a generator is under way."""
    if type(item) is tuple:
        for part in item:
            _find_classes(part)


def checked_iterator(method: Any, iterable: Any) -> Any:
    iterator = method(iterable)
    return iterator if hasattr(type(iterator), "__next__") else natively(_iterate_over, iterable, iterator)


def _iterate_over(iterable: Any, result: Any) -> Any:
    return iter(type(type(iterable).__name__, (), {"__iter__": lambda _: result})())


def by_index(sequence: Any) -> Iterator[Any]:
    for at in itertools.count():
        try:
            item = sequence[at]
        except (IndexError, StopIteration):
            return
        yield item


def until(function: Any, sentinel: Any) -> Iterator[Any]:
    while True:
        try:
            item = function()
        except StopIteration:
            return
        if is_same_object(item, sentinel) or sentinel == item:
            return
        yield item


def unpack(iterable: Any, count: int, places: tuple[int, ...]) -> tuple[Any, ...]:
    iterator = iter(iterable)
    items: tuple[Any, ...] = ()
    for _ in places:
        item = next(iterator, DONE)
        if item is DONE:
            raise ValueError(f"not enough values to unpack (expected {count}, got {len(items)})")
        items += (item,)
    if next(iterator, DONE) is not DONE:
        if type(iterable) in (list, tuple, dict):
            natively(intrinsics.unpack, iterable, count)
        raise ValueError(f"too many values to unpack (expected {count})")
    return items


def _yielded(generator: Any, item: Any) -> Any:
    if item is not DONE:
        return item
    result = returned_by(generator)
    raise StopIteration if result is None else StopIteration(result)


def send(generator: Any, value: Any) -> Any:
    return _yielded(generator, resume(generator, value))


def throw(generator: Any, error: Any, *more: Any) -> Any:
    is_class = isinstance(error, type) and issubclass(error, BaseException)
    if more or not (is_class or isinstance(error, BaseException)):
        return natively(generator.throw, error, *more)
    return _yielded(generator, resume_with_error(generator, intrinsics.as_exception(error)))


def close(generator: Any) -> Any:
    try:
        item = resume_with_error(generator, GeneratorExit())
    except GeneratorExit:
        return None
    if item is not DONE:
        raise RuntimeError("generator ignored GeneratorExit")
    return returned_by(generator) if CLOSE_RETURNS_VALUE else None
