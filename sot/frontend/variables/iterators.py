"""Iterators. The state holds each one's fields, in the order that its `build` takes them."""

from __future__ import annotations

import functools
import itertools
import sys
import types
from collections.abc import Callable, Hashable, Iterator
from typing import Any, ClassVar, NamedTuple

import numpy as np

from sot.frontend.shelter import BUILTINS
from sot.frontend.variables.base import Mutable

globals()["__builtins__"] = BUILTINS
_LIST_ITERATOR: type = type(iter([]))


class Origin(NamedTuple):
    """The call that made an iterator, which can be made in CPython instead."""

    site: Hashable
    name: str


class IteratorVariable(Mutable):
    origin: Origin | None = None
    build: Callable[..., Iterator[Any]]  # Makes the real iterator at the same position, from its class and fields.


class CursorVariable(IteratorVariable):
    """Walks something that can be indexed.

    Its fields: `items`; the `position`, which counts the items taken; the `length` at the start; whether it goes
    `backwards`; whether it is `spent`; and whether a loop over it is `unrolled`, so that the position is static.
    """

    keys: list[Any] | None = None  # Those of the dict that it walks, if it was made in this trace.

    @staticmethod
    def build(cls: type, items: Any, position: int, length: int, backwards: bool, spent: bool, _: bool) -> Any:
        if isinstance(items, range):
            return reversed(items[: max(length - position, 0)]) if backwards else iter(items[position:])
        iterator: Any
        if cls is itertools.product or cls is np.ndindex:
            iterator = itertools.product(*items) if cls is itertools.product else np.ndindex(*map(len, items))
        elif isinstance(items, list | tuple | str | bytes | np.ndarray):
            items = items[:0] if spent else items
            iterator = (reversed if backwards else iter)(items)
            _set_index(iterator, items, length - 1 - position if backwards else position)
            return iterator
        else:
            iterator = (reversed if backwards else iter)(items)
        skipped = sys.maxsize if spent else position
        next(itertools.islice(iterator, skipped, skipped), None)
        return iterator


def _set_index(iterator: Any, items: Any, index: int) -> None:
    """`__setstate__` stops at the end of a list, but one that has shrunk may have left its iterator beyond that."""
    size = len(items)
    if type(items) is not list or index < size or (index == size and type(iterator) is _LIST_ITERATOR):
        iterator.__setstate__(index)
        return
    items.extend([None] * (index + 1 - size))
    iterator.__setstate__(index)
    del items[size:]


class CountVariable(IteratorVariable):
    cls = itertools.count

    @staticmethod
    def build(cls: type, position: Any, step: Any) -> Any:
        return itertools.count(position, step)


class EnumerateVariable(IteratorVariable):
    cls = enumerate

    @staticmethod
    def build(cls: type, inner: Any, position: int) -> Any:
        return enumerate(inner, position)


class ZipVariable(IteratorVariable):
    cls = zip

    @staticmethod
    def build(cls: type, strict: bool, *inner: Any) -> Any:
        return zip(*inner, strict=strict)


class MapVariable(IteratorVariable):
    cls = map

    @staticmethod
    def build(cls: Any, function: Any, strict: bool, *inner: Any) -> Any:
        return cls(function, *inner, strict=True) if strict else cls(function, *inner)


class FilterVariable(IteratorVariable):
    cls = filter

    @staticmethod
    def build(cls: type, function: Any, inner: Any) -> Any:
        return filter(function, inner)


class GeneratorVariable(IteratorVariable):
    """Holds a suspended `frame`, so it cannot be built. One that escapes is made in CPython from the start."""

    cls = types.GeneratorType
    is_polyfill = False  # It stands for an iterator of some other class.
    is_stateless = False  # A generator expression that keeps nothing between items but its iterator.


class StepwiseVariable(IteratorVariable):
    """A stateless generator expression, whose `function` is called anew for each item, so that it has no frame."""

    cls = types.GeneratorType

    @staticmethod
    def build(cls: type, function: Any, inner: Any) -> Any:
        return function(inner)


class Layout(NamedTuple):
    kind: type[IteratorVariable]
    cls: type
    keys: tuple[str, ...]
    flags: tuple[tuple[str, bool], ...]  # The fields that are constant. The others are given as values.


class Parked:
    """An iterator that no variable of the user's holds, in a form that the next segment can make virtual again."""

    __slots__ = ("fields", "layout")
    # Equal layouts are one object, for guards to compare.
    layout_of: ClassVar[Callable[..., Layout]] = staticmethod(functools.cache(Layout))

    def __init__(self, layout: Layout, *fields: Any) -> None:
        self.layout, self.fields = layout, fields
