"""The four kinds of Variable: constants, graph values, immutable records and mutable objects."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from sot.frontend.intrinsics import MISSING
from sot.frontend.sources import Source
from sot.graph.ir import Value
from sot.graph.types import UNBOUND, Array, Scalar, Unbound


class Variable:
    cls: type | None = None  # The exact class, if it is known.
    source: Source | None = None  # Set when the object existed before the trace.
    may_be_unbound = False


class Lazy(Variable):
    """An outside value that has not been looked at, so no guard depends on it yet."""

    source: Source

    def __init__(self, source: Source) -> None:
        self.source = source


class Const(Variable):
    """An immutable value, or an object that is fixed by identity, such as a class or a module."""

    cls: type

    def __init__(self, value: Any, source: Source | None = None) -> None:
        self.value, self.cls, self.source = value, type(value), source
        self.may_be_unbound = value is UNBOUND


class GraphVariable(Variable):
    """An array, a scalar or an opaque object that the graph computes."""

    def __init__(self, value: Value) -> None:
        self.value = value
        type_ = value.type
        self.cls = np.ndarray if isinstance(type_, Array) else type_.only if isinstance(type_, Scalar) else type_.cls
        self.may_be_unbound = isinstance(type_, Scalar) and Unbound in type_.classes


class Record(Variable):
    """An immutable object made of other variables."""

    cls: type
    build: Callable[..., Any]  # Makes the real object from the fields, at run time.

    def __init__(self, fields: Iterable[Variable], cls: type | None = None, source: Source | None = None) -> None:
        self.fields = tuple(fields)
        self.cls, self.source = cls or self.cls, source


class Mutable(Variable):
    """An object with an identity. What it holds depends on the path, so the evaluator's state keeps that.

    One without a source is virtual: the real object is built only if it escapes.
    """

    cls: type

    def __init__(self, cls: type | None = None, source: Source | None = None) -> None:
        self.cls, self.source = cls or self.cls, source


NULL = Variable()
NONE = Const(None)
ABSENT = Const(MISSING)  # In a table: there is no such key.
