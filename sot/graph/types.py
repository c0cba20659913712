"""The types of graph values.

Classes, dtypes and shapes are facts. An array's order and strides are predictions: a kernel checks them on entry,
and nothing else relies on them.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from sot.graph import sizes
from sot.graph.sizes import Dim, Symbol

NoneType = type(None)
PYTHON_NUMBERS = (bool, int, float, complex)
NUMPY_NUMBERS = tuple(dict.fromkeys(np.dtype(code).type for code in "?bBhHiIlLqQefdFD"))


class Unbound:
    """The class of UNBOUND, which a variable holds while it has no value."""

    def __repr__(self) -> str:
        return "UNBOUND"


UNBOUND = Unbound()
SCALAR_CLASSES: tuple[type, ...] = (Unbound, NoneType, *PYTHON_NUMBERS, *NUMPY_NUMBERS)


@dataclasses.dataclass(frozen=True)
class Scalar:
    """An instance of one of `classes`. A Python int, and nothing else, also has its value as a `size`."""

    classes: tuple[type, ...]
    size: Dim | None = None

    @staticmethod
    def of(*classes: type) -> Scalar:
        ordered = tuple(sorted(set(classes), key=SCALAR_CLASSES.index))
        return Scalar(ordered, Symbol().size if ordered == (int,) else None)

    @property
    def only(self) -> type | None:
        return self.classes[0] if len(self.classes) == 1 else None


def integer(size: Dim) -> Scalar:
    return Scalar((int,), size)


BOOL = Scalar.of(bool)


@dataclasses.dataclass(frozen=True)
class Array:
    """An exact ndarray. `order` lists its axes from the longest stride to the shortest.

    `strides` counts elements, with None for one that is not known.
    """

    dtype: np.dtype
    shape: tuple[Dim, ...]
    order: tuple[int, ...]
    strides: tuple[Dim | None, ...]

    @staticmethod
    def dense(dtype: Any, shape: Sequence[Dim], order: Iterable[int] | None = None) -> Array:
        order = tuple(range(len(shape)) if order is None else order)
        return Array(np.dtype(dtype), tuple(shape), order, dense_strides(shape, order))

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> Dim:
        return sizes.product(self.shape)

    @property
    def stepping_order(self) -> list[int]:
        """The axes of `order` along which the address changes."""
        return [axis for axis in self.order if self.shape[axis] != 1 and self.strides[axis] != 0]

    def is_dense(self, order: Iterable[int] | None = None) -> bool:
        expected = dense_strides(self.shape, tuple(self.order if order is None else order))
        return all(n == 1 or a == b for n, a, b in zip(self.shape, self.strides, expected, strict=True))

    @property
    def is_c_contiguous(self) -> bool:
        return self.is_dense(range(self.ndim))

    @property
    def is_f_contiguous(self) -> bool:
        return self.is_dense(reversed(range(self.ndim)))


@dataclasses.dataclass(frozen=True)
class Object:
    """Any other Python object; `cls` is its exact class, if that is known."""

    cls: type | None = None


Type: TypeAlias = Scalar | Array | Object
OBJECT = Object()


def dense_strides(shape: Sequence[Dim], order: Sequence[int]) -> tuple[Dim, ...]:
    strides: list[Dim] = [0] * len(shape)
    step: Dim = int(len(shape) == 1 or 0 not in shape)  # NumPy gives a new empty array no strides, and so no order.
    for axis in reversed(order):
        strides[axis], step = step, step * shape[axis]
    return tuple(strides)


def type_of_constant(value: object) -> Type:
    if type(value) is int:
        return integer(value)
    return Scalar.of(type(value)) if type(value) in SCALAR_CLASSES else Object(type(value))


def is_bulky(type_: Type) -> bool:
    """Whether it matters how soon a value's memory is freed."""
    return isinstance(type_, Array) and sizes.estimate_of(type_.size) * type_.dtype.itemsize >= 1 << 20


def shape_of(type_: Type) -> tuple[Dim, ...]:
    return type_.shape if isinstance(type_, Array) else ()


def dims_of(type_: Type) -> Iterator[Dim]:
    """Every size that a type mentions."""
    if isinstance(type_, Array):
        yield from type_.shape
        yield from (stride for stride in type_.strides if stride is not None)
    elif isinstance(type_, Scalar) and type_.size is not None:
        yield type_.size


def defined_symbols(type_: Type) -> Iterator[tuple[Symbol, int | None]]:
    """The symbols that can be read off a value of this type, each with its axis (None for an int itself)."""
    places = enumerate(type_.shape) if isinstance(type_, Array) else [(None, getattr(type_, "size", None))]
    for axis, dim in places:
        if symbol := sizes.bare_symbol(dim):
            yield symbol, axis


class Joiner:
    """Finds types that cover two others. Sizes that differ in the same way get the same new symbol."""

    def __init__(self) -> None:
        self._extents: dict[tuple[Dim, Dim], Dim] = {}

    def join(self, a: Type, b: Type) -> Type | None:
        if a == b:
            return a
        if isinstance(a, Scalar) and isinstance(b, Scalar):
            return Scalar.of(*a.classes, *b.classes)
        if isinstance(a, Array) and isinstance(b, Array) and joinable(a, b):
            shape = tuple(map(self._extent, a.shape, b.shape))
            order = a.order if len(a.stepping_order) >= len(b.stepping_order) else b.order
            if a.is_dense(order) and b.is_dense(order):
                return Array.dense(a.dtype, shape, order)
            strides = tuple(s if s == t else None for s, t in zip(a.strides, b.strides, strict=True))
            return Array(a.dtype, shape, order, strides)
        return None

    def _extent(self, a: Dim, b: Dim) -> Dim:
        if a == b:
            return a
        if (a, b) not in self._extents:
            self._extents[a, b] = sizes.new_extent(estimate=max(sizes.estimate_of(a), sizes.estimate_of(b)))
        return self._extents[a, b]


def joinable(a: Type, b: Type) -> bool:
    """Whether one slot can hold both. Arrays need the same dtype and rank, and orders that do not conflict."""
    if isinstance(a, Array) and isinstance(b, Array):
        if (a.dtype, a.ndim) != (b.dtype, b.ndim):
            return False
        few, many = sorted((a, b), key=lambda array: len(array.stepping_order))
        return few.stepping_order == [axis for axis in many.order if axis in few.stepping_order]
    return a == b or (isinstance(a, Scalar) and isinstance(b, Scalar))


def accepts(slot: Type, value: Type) -> bool:
    """Whether a region's slot can hold a value, taking the slot's own symbols to stand for anything."""
    if isinstance(slot, Scalar) and isinstance(value, Scalar):
        return set(value.classes) <= set(slot.classes)
    if isinstance(slot, Array) and isinstance(value, Array):
        same_rank = (slot.dtype, slot.ndim) == (value.dtype, value.ndim)
        return same_rank and all(a == b or sizes.bare_symbol(a) for a, b in zip(slot.shape, value.shape, strict=False))
    return isinstance(slot, Object) and (slot.cls is None or slot == value)
