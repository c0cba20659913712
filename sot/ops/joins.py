"""Arrays made of pieces."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from sot.graph import sizes
from sot.graph.builder import Inference
from sot.graph.ir import Node, Unsupported, Value
from sot.graph.types import Array, Scalar, Type
from sot.ops import inference
from sot.ops.families import Element, Elements, Index, Piecewise, Pointwise
from sot.ops.spelling import spell, spell_tuple


def _joined_order(arrays: list[Array]) -> tuple[int, ...]:
    """NumPy sorts the axes as for a ufunc, but from the other end. That shows where one has an extent of 1."""
    ndim = arrays[0].ndim

    def mirrored(order: Sequence[int]) -> tuple[int, ...]:
        return tuple(ndim - 1 - axis for axis in reversed(order))

    return mirrored(inference.agreed_order(ndim, [mirrored(array.stepping_order) for array in arrays]))


@dataclasses.dataclass(frozen=True)
class Concatenate(Piecewise, name="concatenate"):
    axis: int

    def infer(self, facts: Inference, *pieces: Value) -> Type:
        arrays = [piece.array for piece in pieces]
        shape = list(arrays[0].shape)
        for array in arrays:
            if array.ndim != len(shape) or not inference.is_numeric(array.dtype):
                raise Unsupported("not numeric pieces of one rank")
        if any(map(inference.is_broadcast, arrays)) and not self._is_in_c_order(arrays):
            raise Unsupported("a broadcast piece sways the order in a way of its own")
        for array in arrays[1:]:
            for axis, extent in enumerate(array.shape):
                if axis == self.axis:
                    shape[axis] += extent
                else:
                    facts.require_equal(shape[axis], extent)
        dtype = np.result_type(*(array.dtype for array in arrays))
        result = Array.dense(dtype, shape, _joined_order(arrays))
        longest = functools.reduce(sizes.maximum, (array.shape[self.axis] for array in arrays))
        if not (result.is_c_contiguous or isinstance(longest, int)) and sizes.example_of(longest) is not None:
            facts.require(longest - 2)  # Pieces that do not step along the axis have no say in its place.
        return result

    def _is_in_c_order(self, arrays: list[Array]) -> bool:
        """One piece in C order outvotes all others, if it steps along every axis that they do."""
        is_stack = all(array.shape[self.axis] == 1 for array in arrays)
        return any(x.is_c_contiguous and (is_stack or sizes.nonnegative(x.shape[self.axis] - 2)) for x in arrays)

    def python(self, names: Any, *pieces: str) -> str:
        return spell(names, np.concatenate, [spell_tuple(pieces), repr(self.axis)])

    def joined_axis(self) -> int:
        return self.axis


@dataclasses.dataclass(frozen=True)
class Roll(Pointwise, name="roll"):
    """Takes the array, then for each of `axes` a shift that lies between 0 and the extent."""

    axes: tuple[int, ...]

    def infer(self, facts: Inference, array: Value, *shifts: Value) -> Type:
        source = array.array
        for axis, shift in zip(self.axes, shifts, strict=True):
            facts.require(shift.size, source.shape[axis] + 1)
        facts.detail = tuple(shift.size for shift in shifts)
        return Array.dense(source.dtype, source.shape, inference.order_like(source, "K"))

    def python(self, names: Any, array: str, *shifts: str) -> str:
        return spell(names, np.roll, [array, spell_tuple(shifts), repr(self.axes)])

    def element(self, node: Node, e: Elements, index: Index) -> Element:
        source, place = node.operands[0], list(index)
        for axis, shift in zip(self.axes, node.detail, strict=True):
            place[axis] = sizes.wrap(place[axis] - shift, source.array.shape[axis])
        return e.read(source, tuple(place), source.array.dtype)


@dataclasses.dataclass(frozen=True)
class Repeat(Pointwise, name="repeat"):
    """`np.repeat`, a fixed number of times."""

    times: int
    axis: int

    def infer(self, facts: Inference, array: Value) -> Type:
        source = array.array
        return Array.dense(source.dtype, [n * self.times if d == self.axis else n for d, n in enumerate(source.shape)])

    def python(self, names: Any, array: str) -> str:
        return f"{array}.repeat({self.times}, {self.axis})"

    def element(self, node: Node, e: Elements, index: Index) -> Element:
        place = tuple(sizes.floordiv(at, self.times) if d == self.axis else at for d, at in enumerate(index))
        return e.read(node.operands[0], place, node.result.array.dtype)

    def reads_once(self, node: Node, operand: Value) -> bool:
        return isinstance(operand.op, Repeat)  # It does not, but reading that again costs no more than a load.


@dataclasses.dataclass(frozen=True)
class Vector(Piecewise, name="array"):
    """`np.array` of a flat list of scalars."""

    dtype: np.dtype

    def infer(self, facts: Inference, *items: Value) -> Type:
        for item in items:
            if not isinstance(item.type, Scalar) or not inference.is_numeric(self.dtype):
                raise Unsupported("not numeric scalars")
            inference.convert(facts, item, self.dtype)
        return Array.dense(self.dtype, [len(items)])

    def python(self, names: Any, *items: str) -> str:
        return spell(names, np.array, [spell_tuple(items), names.of(self.dtype)])
