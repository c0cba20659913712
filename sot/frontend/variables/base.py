"""The four kinds of Variable: constants, graph values, immutable records and mutable objects."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from sot.frontend.sources import Source
from sot.graph.ir import Value
from sot.graph.types import Array, Scalar


class Variable:
    cls: type | None = None  # The exact class, if it is known.
    source: Source | None = None  # Set when the object existed before the trace.


class Lazy(Variable):
    """An outside value that has not been looked at, so no guard depends on it yet."""

    source: Source

    def __init__(self, source: Source) -> None:
        self.source = source


class Const(Variable):
    """An immutable value, or an object that is fixed by identity, such as a class or a module."""

    def __init__(self, value: Any, source: Source | None = None) -> None:
        self.value, self.cls, self.source = value, type(value), source


class GraphVariable(Variable):
    """An array, a scalar or an opaque object that the graph computes."""

    def __init__(self, value: Value) -> None:
        self.value = value
        type_ = value.type
        self.cls = np.ndarray if isinstance(type_, Array) else type_.only if isinstance(type_, Scalar) else type_.cls


class Record(Variable):
    """An immutable object made of other variables."""

    def __init__(self, fields: Iterable[Variable], cls: type | None = None, source: Source | None = None) -> None:
        self.fields = tuple(fields)
        self.cls, self.source = cls or self.cls, source

    @staticmethod
    def build(*fields: Any) -> Any:
        """Makes the real object, at run time."""
        raise NotImplementedError


class Mutable(Variable):
    """An object with an identity. What it holds depends on the path, so the evaluator's state keeps that.

    One without a source is virtual: the real object is built only if it escapes.
    """

    def __init__(self, cls: type | None = None, source: Source | None = None) -> None:
        self.cls, self.source = cls or self.cls, source
        self.original: Any = {}  # What the real object held as the trace began, as far as it has been read.


NULL = Variable()
NONE = Const(None)
