"""Ops that look at an array's memory in another way, and loads and stores of single elements."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from sot.graph import sizes
from sot.graph.builder import Inference
from sot.graph.ir import Constant, Effect, Node, Op, Unsupported, Value
from sot.graph.sizes import Dim
from sot.graph.types import Array, Scalar, Type
from sot.ops import inference
from sot.ops.families import Index, View, broadcast_index
from sot.ops.spelling import spell, spell_tuple

_WIDEST_FIXED_WINDOW = 7


def strided_view(source: Array, shape: Sequence[Dim], steps: Sequence[tuple[int | None, Dim]]) -> Array:
    """A view whose axis d moves `steps[d][1]` along the source's axis `steps[d][0]`, or along none."""
    strides = []
    for axis, step in steps:
        stride = 0 if axis is None else source.strides[axis]
        strides.append(None if stride is None else stride * step)

    def rank(d: int) -> tuple[int, int]:
        axis = steps[d][0]
        return (source.ndim if axis is None else source.order.index(axis)), d

    return Array(source.dtype, tuple(shape), tuple(sorted(range(len(shape)), key=rank)), tuple(strides))


def checked_position(facts: Inference, index: Value, extent: Dim) -> Dim:
    position = sizes.wrap(index.size, extent, facts.assume)
    facts.require(position, extent)
    return position


def slice_range(facts: Inference, start: Value, stop: Value, step: Dim, extent: Dim) -> tuple[Dim, Dim]:
    """The first position and the length of a slice, clamped as Python clamps it."""
    sign = -1 if isinstance(step, int) and step < 0 else 1
    low, high = (0, extent) if sign > 0 else (-1, extent - 1)

    def clamp(bound: Value, default: Dim) -> Dim:
        if isinstance(bound, Constant) and bound.value is None:
            return default
        position = sizes.wrap(bound.size, extent, facts.assume)
        return sizes.minimum(sizes.maximum(position, low, facts.assume), high, facts.assume)

    first, end = (clamp(start, low), clamp(stop, high)) if sign > 0 else (clamp(start, high), clamp(stop, low))
    span = sizes.maximum((end - first) * sign, 0, facts.assume)
    length = sizes.floordiv(span + (step * sign - 1), step * sign)
    is_window = sizes.example_of(first) is None and 0 < (sizes.example_of(length) or 0) <= _WIDEST_FIXED_WINDOW
    return (
        (_with_small_inputs_fixed(facts, first), _with_small_inputs_fixed(facts, length))
        if is_window
        else (first, length)
    )


def _with_small_inputs_fixed(facts: Inference, dim: Dim) -> Dim:
    """The width and stride of a window that a loop moves along are like tiny extents: worth a guard each."""
    small = (x for x in sizes.free_symbols(dim) if x.example is not None and 0 < x.example <= _WIDEST_FIXED_WINDOW)
    ordered = sorted(small, key=lambda x: x.serial)
    return sizes.substitute(dim, {x: x.example for x in ordered if x.example and facts.proves_equal(x.size, x.example)})


class Window(NamedTuple):
    """Where a subscript starts on each axis of its source, and which way each axis of its result runs."""

    starts: tuple[Dim, ...]
    steps: tuple[tuple[int | None, Dim], ...]


@dataclasses.dataclass(frozen=True)
class Subscript(View, name="subscript"):
    """Basic indexing. `pattern` has "i" for an int operand, None for a new axis, and the step for a slice.

    A slice takes two operands, its start and its stop, each an int or None. With "s" for its step, a third operand
    gives that, which must be known to be positive.
    """

    pattern: tuple[Any, ...]

    def infer(self, facts: Inference, array: Value, *operands: Value) -> Type:
        source, remaining, axes = array.array, iter(operands), iter(range(array.array.ndim))
        shape: list[Dim] = []
        starts: list[Dim] = []
        steps: list[tuple[int | None, Dim]] = []
        for entry in self.pattern:
            if entry is None:
                shape.append(1)
                steps.append((None, 0))
            elif entry == "i":
                starts.append(checked_position(facts, next(remaining), source.shape[next(axes)]))
            else:
                axis, start, stop = next(axes), next(remaining), next(remaining)
                step = next(remaining).size if entry == "s" else entry
                first, length = slice_range(facts, start, stop, step, source.shape[axis])
                starts.append(first)
                shape.append(length)
                steps.append((axis, step))
        facts.detail = Window(tuple(starts), tuple(steps))
        return strided_view(source, shape, steps)

    def _entries(self, operands: Sequence[str]) -> Iterator[str]:
        remaining = iter(operands)
        for entry in self.pattern:
            if entry is None or entry == "i":
                yield "None" if entry is None else next(remaining)
            else:
                yield f"{next(remaining)}:{next(remaining)}:{next(remaining) if entry == 's' else entry}"

    def python(self, names: Any, array: str, *operands: str) -> str:
        entries = list(self._entries(operands))
        return f"{array}[{', '.join([*entries, '...'] if set(self.pattern) <= {'i'} else entries)}]"

    def source_index(self, node: Node, index: Index) -> Index:
        position = list(node.detail.starts)
        for at, (axis, step) in zip(index, node.detail.steps, strict=True):
            if axis is not None:
                position[axis] += at * step
        return tuple(position)

    def covers(self, node: Node) -> bool:
        return node.result.array.size == node.operands[0].array.size


@dataclasses.dataclass(frozen=True)
class Transpose(View, name="transpose"):
    axes: tuple[int, ...]

    def infer(self, facts: Inference, array: Value) -> Type:
        if sorted(self.axes) != list(range(array.array.ndim)):
            raise Unsupported("not a permutation of the axes")
        return strided_view(array.array, [array.array.shape[a] for a in self.axes], [(a, 1) for a in self.axes])

    def python(self, names: Any, array: str) -> str:
        return f"{array}.transpose({self.axes})"

    def source_index(self, node: Node, index: Index) -> Index:
        return tuple(index[self.axes.index(axis)] for axis in range(len(index)))


class Broadcast(View, name="broadcast"):
    """`np.broadcast_to`. Takes the array, then the extents."""

    read_only = True

    def infer(self, facts: Inference, array: Value, *extents: Value) -> Type:
        source, shape = array.array, [extent.size for extent in extents]
        if source.ndim > len(shape):
            raise Unsupported("too few axes")
        for extent in shape:
            facts.require(extent)
        inference.broadcast_onto(facts, source.shape, shape)
        axes = range(source.ndim - len(shape), source.ndim)
        return strided_view(source, shape, [(a if a >= 0 and source.shape[a] != 1 else None, 1) for a in axes])

    def python(self, names: Any, array: str, *extents: str) -> str:
        return spell(names, np.broadcast_to, [array, spell_tuple(extents)])

    def source_index(self, node: Node, index: Index) -> Index:
        return broadcast_index(node.operands[0], index)

    def covers(self, node: Node) -> bool:
        return False


def writable_diagonal(matrix: np.ndarray) -> np.ndarray:
    matrix.flat[:0] = 0  # Refuses a read-only matrix, in the words of `np.fill_diagonal`.
    view = matrix.diagonal()
    view.flags.writeable = True
    return view


@dataclasses.dataclass(frozen=True)
class Diagonal(View, name="diagonal"):
    """The main diagonal of a matrix."""

    read_only: bool = True

    def infer(self, facts: Inference, array: Value) -> Type:
        source = array.array
        if source.ndim != 2:
            raise Unsupported("not a matrix")
        facts.effects |= Effect.NONE if self.read_only else Effect.RAISES
        down, across = source.strides
        stride = None if down is None or across is None else down + across
        return Array(source.dtype, (sizes.minimum(source.shape[0], source.shape[1], facts.assume),), (0,), (stride,))

    def python(self, names: Any, array: str) -> str:
        return f"{array}.diagonal()" if self.read_only else spell(names, writable_diagonal, [array])

    def source_index(self, node: Node, index: Index) -> Index:
        return index * 2

    def covers(self, node: Node) -> bool:
        return False


@dataclasses.dataclass(frozen=True)
class Windows(View, name="windows"):
    """`sliding_window_view`. Takes the array, then the window's extent on each of `axes`."""

    axes: tuple[int, ...]
    read_only = True

    def infer(self, facts: Inference, array: Value, *widths: Value) -> Type:
        shape = list(array.array.shape)
        for axis, width in zip(self.axes, widths, strict=True):
            facts.require(width.size, shape[axis] + 1)
            shape[axis] -= width.size - 1
        steps = [(axis, 1) for axis in (*range(len(shape)), *self.axes)]
        return strided_view(array.array, [*shape, *(width.size for width in widths)], steps)

    def python(self, names: Any, array: str, *widths: str) -> str:
        return spell(names, np.lib.stride_tricks.sliding_window_view, [array, spell_tuple(widths), repr(self.axes)])

    def source_index(self, node: Node, index: Index) -> Index:
        position = list(index[: len(index) - len(self.axes)])
        for axis, at in zip(self.axes, index[len(position) :], strict=True):
            position[axis] += at
        return tuple(position)

    def covers(self, node: Node) -> bool:
        return False


def _reshaped(facts: Inference, source: Array, extents: Sequence[Value]) -> list[Dim]:
    shape = [extent.size for extent in extents]
    if -1 in shape:
        known = sizes.product(extent for extent in shape if extent != -1)
        if shape.count(-1) > 1 or not facts.proves(known - 1):
            raise Unsupported("the unknown extent has no single value")
        shape[shape.index(-1)] = sizes.floordiv(source.size, known)
    if not all(map(facts.proves, shape)):
        raise Unsupported("an extent may be negative")
    facts.require_equal(sizes.product(shape), source.size)
    return shape


class Unflatten(View, name="unflatten"):
    """A reshape that only splits axes, or adds and drops axes of extent 1. Always a view, whatever the strides."""

    def infer(self, facts: Inference, array: Value, *extents: Value) -> Type:
        source = array.array
        shape = _reshaped(facts, source, extents)
        steps: list[tuple[int | None, Dim]] = []
        axes = [axis for axis in range(source.ndim) if source.shape[axis] != 1]
        step: Dim = 1
        for extent in reversed(shape):
            if extent != 1 and not axes:
                raise Unsupported("merges axes")
            steps.append((None, 0) if extent == 1 else (axes[-1], step))
            step = step * extent
            if extent != 1 and facts.proves_equal(step, source.shape[axes[-1]]):
                axes.pop()
                step = 1
        if axes:
            raise Unsupported("merges axes")
        facts.detail = Window((0,) * source.ndim, tuple(reversed(steps)))
        if source.is_c_contiguous:
            return Array.dense(source.dtype, shape)
        return strided_view(source, shape, facts.detail.steps)

    def python(self, names: Any, array: str, *extents: str) -> str:
        return f"{array}.reshape({spell_tuple(extents)})"

    source_index = Subscript.source_index


def _regrouped(source: Array, shape: Sequence[Dim]) -> Array | None:
    """The view that a reshape gives, or None where it seems that NumPy has to copy."""
    axes = [axis for axis in range(source.ndim) if source.shape[axis] != 1]
    steps: list[tuple[int | None, Dim]] = []
    first: int | None = None  # The innermost axis of the run of axes that is being shared out.
    available: Dim = 1
    taken: Dim = 1
    for extent in reversed(shape):
        if extent != 1 and available == taken and axes:
            first, taken = axes.pop(), 1
            available = source.shape[first]
        steps.append((None, 0) if extent == 1 else (first, taken))
        taken = taken * extent
        while sizes.exact_quotient(available, taken) is None:
            if first is None or not axes:
                return None
            inner, outer = source.strides[first], source.strides[axes[-1]]
            if inner is None or outer is None:
                return Array(source.dtype, tuple(shape), tuple(range(len(shape))), (None,) * len(shape))
            if outer != inner * available:
                return None
            available = available * source.shape[axes.pop()]
    return strided_view(source, shape, steps[::-1])


class Reinterpretation(Op):
    """Shares the memory of its first operand, in a way that no map of indices describes."""

    def aliased(self, node: Node) -> Sequence[Value]:
        return node.operands[:1]


@dataclasses.dataclass(frozen=True)
class Reshape(Reinterpretation, name="reshape"):
    """A view of a C-contiguous array. For any other, NumPy decides between a view and a copy."""

    ravel: bool = False
    effects = Effect.READS

    def infer(self, facts: Inference, array: Value, *extents: Value) -> Type:
        source = array.array
        shape = _reshaped(facts, source, extents)
        if self.ravel or source.is_c_contiguous:
            return Array.dense(source.dtype, shape)
        return _regrouped(source, shape) or Array.dense(source.dtype, shape)

    def python(self, names: Any, array: str, *extents: str) -> str:
        return f"{array}.ravel()" if self.ravel else f"{array}.reshape({spell_tuple(extents)})"


@dataclasses.dataclass(frozen=True)
class Part(Reinterpretation, name="part"):
    """The `real` or `imag` view of a complex array."""

    which: str

    def infer(self, facts: Inference, array: Value) -> Type:
        source = array.array
        if source.dtype.kind != "c" or not inference.is_numeric(source.dtype):
            raise Unsupported("not a complex array")
        strides = tuple(None if stride is None else stride * 2 for stride in source.strides)
        return Array(np.finfo(source.dtype).dtype, source.shape, source.order, strides)

    def python(self, names: Any, array: str) -> str:
        return f"{array}.{self.which}"


def _element_position(facts: Inference, array: Array, indices: Sequence[Value]) -> Index:
    if not inference.is_numeric(array.dtype) or len(indices) != array.ndim:
        raise Unsupported("not an element of a numeric array")
    return tuple(checked_position(facts, index, n) for index, n in zip(indices, array.shape, strict=True))


class Load(Op, name="load"):
    """`array[i, j, ...]`, with one int for each axis. The node's detail is the element's position."""

    effects = Effect.READS

    def infer(self, facts: Inference, array: Value, *indices: Value) -> Type:
        facts.detail = _element_position(facts, array.array, indices)
        return Scalar.of(array.array.dtype.type)

    def python(self, names: Any, array: str, *indices: str) -> str:
        return f"{array}[{', '.join(indices) or '()'}]"


class Store(Op, name="store"):
    """`array[i, j, ...] = scalar`. Takes the array, the scalar, then the indices."""

    effects = Effect.WRITES | Effect.RAISES

    def infer(self, facts: Inference, array: Value, value: Value, *indices: Value) -> Sequence[Type]:
        if not isinstance(value.type, Scalar):
            raise Unsupported("not a scalar")
        facts.detail = _element_position(facts, array.array, indices)
        inference.convert(facts, value, array.array.dtype)
        return ()

    def python(self, names: Any, array: str, value: str, *indices: str) -> str:
        return f"{array}[{', '.join(indices) or '()'}] = {value}"
