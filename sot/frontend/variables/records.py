"""Immutable objects."""

from __future__ import annotations

import functools
import itertools
import types
from typing import Any

import numpy as np

from sot.frontend.variables.base import Record


class TupleVariable(Record):
    """A tuple or a named tuple."""

    cls = tuple


class SliceVariable(Record):
    cls = slice
    build = staticmethod(slice)


class RangeVariable(Record):
    """Start, stop, step, and a length that may be negative for an empty range."""

    cls = range

    @staticmethod
    def build(*fields: Any) -> range:
        return range(*fields[:3])


class GridVariable(Record):
    """The items of `np.ndindex`, or of `itertools.product` over ranges. Its fields are the ranges."""

    @staticmethod
    def build(*fields: Any) -> Any:
        return fields

    @staticmethod
    def iterate(cls: type, ranges: tuple[range, ...]) -> Any:
        return itertools.product(*ranges) if cls is itertools.product else np.ndindex(*map(len, ranges))


class MethodVariable(Record):
    """A function and the object that it is bound to."""

    cls = types.MethodType

    @staticmethod
    def build(*fields: Any) -> Any:
        function, owner = fields
        is_builtin = isinstance(function, types.MethodDescriptorType | types.WrapperDescriptorType)
        return function.__get__(owner) if is_builtin else types.MethodType(function, owner)


class PartialVariable(Record):
    """A function, a tuple of arguments and a dict of keywords."""

    cls = functools.partial

    @staticmethod
    def build(*fields: Any) -> Any:
        function, args, keywords = fields
        return functools.partial(function, *args, **keywords)


class SuperVariable(Record):
    cls = super
    build = staticmethod(super)


class DictView(Record):
    """A dict, and the name of its view: "keys", "values" or "items"."""

    @staticmethod
    def build(*fields: Any) -> Any:
        table, name = fields
        return getattr(table, name)()


class TextVariable(Record):
    """A string that is made only if someone needs it: a function that cannot fail, and its immutable arguments."""

    cls = str

    @staticmethod
    def build(*fields: Any) -> Any:
        return fields[0](*fields[1:])
