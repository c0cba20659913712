"""The families of array primitives. The code generator knows these, and no single op."""

from __future__ import annotations

import enum
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from sot.graph.ir import Effect, Node, Op, Value
from sot.graph.sizes import Dim
from sot.graph.types import shape_of

Index: TypeAlias = tuple[Dim, ...]
Element: TypeAlias = Any  # The code generator's expression for one element.


class Support(enum.IntEnum):
    """How well a kernel can run a node."""

    NONE = 0
    CALLBACK = 1  # By calling Python, which pays only among native nodes.
    LOOKUP = 2  # By reading a Python object directly, which is about as quick as in Python.
    NATIVE = 3


class Elements(Protocol):
    """Builds the expression for one element of an array."""

    def read(self, value: Value, index: Index, dtype: np.dtype) -> Element:
        """`value[index]` cast to `dtype`; a scalar takes the empty index."""

    def literal(self, value: Any, dtype: np.dtype) -> Element: ...

    def position(self, index: Dim) -> Element:
        """An index as an int64."""

    def cast(self, x: Element, dtype: np.dtype) -> Element: ...

    def compute(self, function: Any, arguments: Sequence[Element], dtype: np.dtype) -> Element:
        """A ufunc, or `np.where`, on arguments that already have the dtypes of its loop."""

    def masked(self, x: Element, mask: Element) -> Element:
        """`x`, evaluated only where `mask` holds."""

    def subscript(self, x: Element, extent: Dim) -> Dim:
        """An int64 element as an index into an axis: wrapped, and clamped so that reading is safe."""

    def rank(self, key: Element, length: Dim, stops: Callable[[Dim], Element]) -> Element:
        """The first index at which `stops`, a test of `key`, holds, or else `length`. It holds at all later ones."""


class View(Op):
    """Shares the memory of its first operand."""

    read_only = False

    def aliased(self, node: Node) -> Sequence[Value]:
        return node.operands[:1]

    def source_index(self, node: Node, index: Index) -> Index:
        """Where an element of the view lies in the first operand. Linear in `index`."""
        raise NotImplementedError

    def covers(self, node: Node) -> bool:
        """Whether every element of the operand appears in the view."""
        return True


class Pointwise(Op):
    """Makes a new array, or a NumPy scalar, each of whose elements can be computed alone."""

    effects = Effect.READS

    def element(self, node: Node, e: Elements, index: Index) -> Element:
        raise NotImplementedError

    def reads_once(self, node: Node, operand: Value) -> bool:
        """Whether computing the result reads each element of `operand` exactly once."""
        return stepping(shape_of(operand.type)) == stepping(shape_of(node.result.type))


class Checked(Op):
    """Reads tables at places that depend on data. A kernel looks for faults first, and leaves any to Python."""

    def tables(self, node: Node) -> Sequence[Value]:
        raise NotImplementedError

    def index_shape(self, node: Node) -> tuple[Dim, ...]:
        """The space in which to look for faults."""
        raise NotImplementedError

    def out_of_range(self, node: Node, e: Elements, index: Index) -> Element:
        """Whether there is a fault at a point of that space."""
        raise NotImplementedError


class Domain(NamedTuple):
    """The space that a reduction runs over. `kept[d]` is the axis behind the result's axis d, if any."""

    shape: tuple[Dim, ...]
    order: tuple[int, ...]
    kept: tuple[int | None, ...]


class Reduction(Op):
    """Combines the terms of a domain with a ufunc."""

    effects = Effect.READS

    def domain(self, node: Node) -> Domain:
        raise NotImplementedError

    def combiner(self, node: Node) -> np.ufunc:
        raise NotImplementedError

    def term(self, node: Node, e: Elements, index: Index) -> Element:
        raise NotImplementedError


class Piecewise(Op):
    """Makes a new array out of its operands, laid end to end along an axis."""

    effects = Effect.READS

    def joined_axis(self) -> int:
        return 0


class Update(Op):
    """Overwrites its first operand, as if the others had been read beforehand."""

    effects = Effect.READS | Effect.WRITES

    def element(self, node: Node, e: Elements, index: Index) -> Element:
        raise NotImplementedError


class Borrowed(Op):
    """Makes new arrays out of whole ones. A kernel runs NumPy's own compiled code for it, so the bits are NumPy's."""

    effects = Effect.READS


def stepping(shape: Sequence[Dim]) -> int:
    """How many axes are not broadcast. In a kernel, only a static extent of 1 ever is."""
    return sum(extent != 1 for extent in shape)


def broadcast_index(value: Value, index: Index) -> Index:
    """The element of `value` that broadcasting pairs with `index`."""
    shape = shape_of(value.type)
    padded = (0,) * (len(shape) - len(index)) + index
    return tuple(0 if extent == 1 else at for extent, at in zip(shape, padded[len(padded) - len(shape) :], strict=True))
