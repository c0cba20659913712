"""Iterators. The state holds each one's fields, in the order that its `build` takes them."""

from __future__ import annotations

import itertools
import types
from collections.abc import Iterator
from typing import Any

from sot.frontend.variables.base import Mutable
from sot.frontend.variables.records import GridVariable


class IteratorVariable(Mutable):
    site: Any = None  # The call that made it, which can be made in CPython instead.

    @staticmethod
    def build(*fields: Any) -> Iterator[Any]:
        """Makes the real iterator at the same position, at run time. Takes its class, then the fields."""
        raise NotImplementedError


class CursorVariable(IteratorVariable):
    """Walks something that can be indexed.

    Its fields: `items`; the `position`, which counts the items taken; the `length` at the start; whether it goes
    `backwards`; whether it is `spent`; and whether a loop over it is `unrolled`, so that the position is static.
    """

    @staticmethod
    def build(*fields: Any) -> Iterator[Any]:
        cls, items, position, length, backwards, spent, _ = fields
        if spent:
            items, position, length = items[:0], 0, 0
        if isinstance(items, range):
            return reversed(items[: max(length - position, 0)]) if backwards else iter(items[position:])
        is_builtin = cls.__module__ == "builtins"
        iterator: Any = (reversed if backwards else iter)(items) if is_builtin else GridVariable.iterate(cls, items)
        if is_builtin and hasattr(iterator, "__setstate__"):
            iterator.__setstate__(length - 1 - position if backwards else position)
        else:
            next(itertools.islice(iterator, position, position), None)
        return iterator


class CountVariable(IteratorVariable):
    cls = itertools.count

    @staticmethod
    def build(*fields: Any) -> Iterator[Any]:
        return itertools.count(*fields[1:])


class EnumerateVariable(IteratorVariable):
    cls = enumerate

    @staticmethod
    def build(*fields: Any) -> Iterator[Any]:
        _, inner, position = fields
        return enumerate(inner, position)


class ZipVariable(IteratorVariable):
    cls = zip

    @staticmethod
    def build(*fields: Any) -> Iterator[Any]:
        _, strict, *inner = fields
        return zip(*inner, strict=strict)


class MapVariable(IteratorVariable):
    cls = map

    @staticmethod
    def build(*fields: Any) -> Iterator[Any]:
        _, function, strict, *inner = fields
        return map(function, *inner, **({"strict": True} if strict else {}))


class FilterVariable(IteratorVariable):
    cls = filter

    @staticmethod
    def build(*fields: Any) -> Iterator[Any]:
        return filter(*fields[1:])


class GeneratorVariable(IteratorVariable):
    """Holds a suspended `frame`, so it cannot be built. One that escapes is made in CPython from the start."""

    cls = types.GeneratorType


class Parked:
    """An iterator that only the value stack holds, in a form that the next segment can make virtual again."""

    __slots__ = ("fields", "layout")

    def __init__(self, layout: tuple[type[IteratorVariable], type, tuple[Any, ...]], *fields: Any) -> None:
        self.layout = layout  # The kind of variable, the iterator's class, and the keys of the fields.
        self.fields = fields


def unpark(value: Any, built: dict[int, Any]) -> Any:
    if type(value) is not Parked:
        return value
    if id(value) not in built:
        kind, cls, _ = value.layout
        built[id(value)] = kind.build(cls, *(unpark(field, built) for field in value.fields))
    return built[id(value)]
