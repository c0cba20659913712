"""Immutable objects."""

from __future__ import annotations

import functools
import types
from typing import Any

from sot.frontend.variables.base import Record
from sot.graph.posing import traceback_entry


class TupleVariable(Record):
    """A tuple or a named tuple."""

    cls = tuple


class SliceVariable(Record):
    cls = slice
    build = slice


class RangeVariable(Record):
    """Its length is the last field, and may be negative for an empty range."""

    cls = range

    @staticmethod
    def build(start: int, stop: int, step: int, length: int) -> range:
        return range(start, stop, step)


class Grid(tuple[range, ...]):
    """The ranges of a grid, in a class that tells the next segment not to walk them one by one."""


class GridVariable(Record):
    """The items of `np.ndindex`, or of `itertools.product` over ranges."""

    @staticmethod
    def build(*ranges: range) -> Grid:
        return Grid(ranges)


class MethodVariable(Record):
    cls: type = types.MethodType

    @staticmethod
    def build(function: Any, owner: Any) -> Any:
        if not isinstance(function, types.MethodDescriptorType | types.WrapperDescriptorType):
            return types.MethodType(function, owner)
        return getattr(None, function.__name__) if owner is None else function.__get__(owner)


class PartialVariable(Record):
    cls = functools.partial

    @staticmethod
    def build(function: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        return functools.partial(function, *args, **keywords)


class GetterVariable(Record):
    """An `itemgetter`, `attrgetter` or `methodcaller`."""

    @staticmethod
    def build(cls: type, args: tuple[Any, ...]) -> Any:
        return cls(*args)


class SuperVariable(Record):
    cls = super
    build = super


class DictView(Record):
    @staticmethod
    def build(table: dict[Any, Any], name: str) -> Any:
        return getattr(table, name)()


class TextVariable(Record):
    """A string that is made only if someone needs it, by a function that cannot fail, from immutable arguments."""

    cls = str

    @staticmethod
    def build(function: Any, *args: Any) -> str:
        return function(*args)


class TracebackVariable(Record):
    cls = types.TracebackType
    build = staticmethod(traceback_entry)
