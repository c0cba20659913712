"""Reading and writing through arrays of indices, and through masks."""

from __future__ import annotations

import dataclasses
import operator
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from sot.graph import sizes
from sot.graph.alias import Aliases
from sot.graph.builder import Inference
from sot.graph.ir import Effect, Node, Op, Unsupported, Value
from sot.graph.sizes import Dim
from sot.graph.types import Array, Type, integer, shape_of
from sot.ops import inference
from sot.ops.alternatives import spell_with_alternative
from sot.ops.elementwise import AssignWhere
from sot.ops.families import Checked, Element, Elements, Index, Pointwise, broadcast_index
from sot.ops.inference import BOOL, INT64
from sot.ops.spelling import spell, spell_tuple


def renumbered(axes: tuple[int, ...], action: Any, array: np.ndarray, indices: tuple[Any, ...], *values: Any) -> Any:
    """`action(array, indices, *values)`, where an IndexError calls the leading axes by the numbers in `axes`."""
    try:
        return action(array, indices, *values)
    except IndexError as error:
        error.args = (re.sub(r"(?<=for axis )\d+", lambda number: str(axes[int(number[0])]), str(error)),)
        raise


@dataclasses.dataclass(frozen=True)
class Indexed(Checked):
    """Indexes the leading axes of its first operand with integer arrays, which are its last operands.

    The node's detail is the shape of the selection: that of the broadcast indices, then the axes left over.
    """

    # The numbers that these axes had in the user's array, if it was transposed to bring them to the front.
    axes: tuple[int, ...] = dataclasses.field(default=(), kw_only=True)
    in_range: bool = dataclasses.field(default=False, kw_only=True)  # Whoever made the indices vouches for them.
    first_index = 1

    def tables(self, node: Node) -> list[Value]:
        return node.operands[:1]

    def indices(self, node: Node) -> list[Value]:
        return node.operands[self.first_index :]

    def _selection(self, facts: Inference, array: Array, indices: Sequence[Value]) -> tuple[Dim, ...]:
        dtypes = [inference.dtype_of(index.type) for index in indices]
        if not all(dtype.kind in "iu" and inference.is_numeric(dtype) for dtype in dtypes) or len(indices) > array.ndim:
            raise Unsupported("not integer indices")
        facts.effects |= Effect.NONE if self.in_range else Effect.RAISES
        facts.detail = (*inference.broadcast(facts, inference.shapes(indices)), *array.shape[len(indices) :])
        return facts.detail

    def _spell_renumbered(self, names: Any, action: Any, array: str, indices: Sequence[str], *values: str) -> str:
        return spell(names, renumbered, [repr(self.axes), names.of(action), array, spell_tuple(indices), *values])

    def index_shape(self, node: Node) -> tuple[Dim, ...]:
        return node.detail[: len(node.detail) - (node.operands[0].array.ndim - len(self.indices(node)))]

    def _read_indices(self, node: Node, e: Elements, index: Index) -> list[tuple[Element, Dim]]:
        at = index[: len(self.index_shape(node))]
        reads = [e.read(x, broadcast_index(x, at), INT64) for x in self.indices(node)]
        return list(zip(reads, node.operands[0].array.shape, strict=False))

    def position(self, node: Node, e: Elements, index: Index) -> Index:
        """Where an element of the selection lies in the array."""
        leading = [e.subscript(x, extent) for x, extent in self._read_indices(node, e, index)]
        return (*leading, *index[len(self.index_shape(node)) :])

    def out_of_range(self, node: Node, e: Elements, index: Index) -> Element:
        bad = e.literal(False, BOOL)
        for x, extent in self._read_indices(node, e, index):
            for compare, limit in ((np.less, -extent), (np.greater_equal, extent)):
                bad = e.compute(np.logical_or, [bad, e.compute(compare, [x, e.position(limit)], BOOL)], BOOL)
        return bad


def _selection_order(source: Array, indices: Sequence[Value], taken: int, ndim: int) -> list[int]:
    """NumPy lays out the axes of the indices outermost, then those that are left in the order of the source."""
    left = [axis - taken for axis in source.order if axis >= taken]
    rank = ndim - len(left)
    is_plain = all(extent == 1 for extent in source.shape[taken:])
    leading = inference.iteration_order(rank, [index.type for index in indices] if is_plain else [])
    return [*leading, *(rank + axis for axis in left)]


@dataclasses.dataclass(frozen=True)
class Gather(Indexed, Pointwise, name="gather"):
    """`array[i, j, ...]`, where at least one index is an array."""

    of_records: bool = False

    def infer(self, facts: Inference, array: Value, *indices: Value) -> Type:
        source = array.array
        shape = self._selection(facts, source, indices)
        return Array.dense(source.dtype, shape, _selection_order(source, indices, len(indices), len(shape)))

    def python(self, names: Any, array: str, *indices: str) -> str:
        if self.axes:
            return self._spell_renumbered(names, operator.getitem, array, indices)
        if self.of_records and len(indices) == 1:
            return spell_with_alternative(names, operator.getitem, [array, *indices])
        return f"{array}[{', '.join(indices)}]"

    def element(self, node: Node, e: Elements, index: Index) -> Element:
        return e.read(node.operands[0], self.position(node, e, index), node.result.array.dtype)

    def reads_once(self, node: Node, operand: Value) -> bool:
        return operand is not node.operands[0] and super().reads_once(node, operand)


@dataclasses.dataclass(frozen=True)
class Scatter(Indexed, name="scatter"):
    """`array[i, j, ...] = values`, or `ufunc.at`, in the order of the indices. Takes the values second."""

    ufunc: np.ufunc | None = None
    effects = Effect.READS | Effect.WRITES | Effect.RAISES  # The array may be read-only.
    first_index = 2

    def infer(self, facts: Inference, array: Value, values: Value, *indices: Value) -> Sequence[Type]:
        dtype = array.array.dtype
        shape = self._selection(facts, array.array, indices)
        if not inference.is_numeric(dtype) or len(shape_of(values.type)) > len(shape):
            raise Unsupported("not values for this selection")
        if self.ufunc:
            # `ufunc.at` turns a Python scalar into an array first, so it promotes as a NumPy scalar would.
            if set(inference.resolve_loop(self.ufunc, [dtype, inference.dtype_of(values.type)])) != {dtype}:
                raise Unsupported("the loop casts the target")
            facts.effects |= Effect.WARNS
        inference.convert(facts, values, dtype)
        inference.broadcast_onto(facts, shape_of(values.type), shape)
        return ()

    def python(self, names: Any, array: str, values: str, *indices: str) -> str:
        if self.axes:
            action = self.ufunc.at if self.ufunc else operator.setitem
            return self._spell_renumbered(names, action, array, indices, values)
        if self.ufunc:
            return spell(names, self.ufunc.at, [array, spell_tuple(indices) if indices[1:] else indices[0], values])
        return f"{array}[{', '.join(indices)}] = {values}"


class CountTrue(Op, name="count_true"):
    """The number of true elements of a mask, as a Python int: the extent of what the mask selects."""

    effects = Effect.READS

    def infer(self, facts: Inference, mask: Value) -> Type:
        return integer(sizes.new_extent(mask.array.size))

    def python(self, names: Any, mask: str) -> str:
        return f"{names.of(int)}({spell(names, np.count_nonzero, [mask])})"


def _selected_shape(facts: Inference, array: Array, mask: Array, count: Value) -> tuple[Dim, ...]:
    if mask.dtype != BOOL or not 0 < mask.ndim <= array.ndim:
        raise Unsupported("not a mask for this array")
    for extent, wanted in zip(mask.shape, array.shape, strict=False):
        facts.require_equal(extent, wanted)
    return count.size, *array.shape[mask.ndim :]


@dataclasses.dataclass(frozen=True)
class Compress(Op, name="compress"):
    """`array[mask]`. Takes the array, the mask and its count of true elements."""

    of_records: bool = False
    effects = Effect.READS

    def infer(self, facts: Inference, array: Value, mask: Value, count: Value) -> Type:
        source = array.array
        shape = _selected_shape(facts, source, mask.array, count)
        return Array.dense(source.dtype, shape, _selection_order(source, [], mask.array.ndim, len(shape)))

    def python(self, names: Any, array: str, mask: str, count: str) -> str:
        return (spell_with_alternative if self.of_records else spell)(names, operator.getitem, [array, mask])


class Expand(Op, name="expand"):
    """`array[mask] = values`. Takes the array, the values, the mask and its count of true elements."""

    effects = Effect.READS | Effect.WRITES | Effect.RAISES

    def infer(self, facts: Inference, array: Value, values: Value, mask: Value, count: Value) -> Sequence[Type]:
        shape = _selected_shape(facts, array.array, mask.array, count)
        if not inference.is_numeric(array.array.dtype) or len(shape_of(values.type)) > len(shape):
            raise Unsupported("not values for this selection")
        inference.convert(facts, values, array.array.dtype)
        inference.broadcast_onto(facts, shape_of(values.type), shape)
        return ()

    def python(self, names: Any, array: str, values: str, mask: str, count: str) -> str:
        return f"{array}[{mask}] = {values}"


def may_overwrite_its_operands(node: Node, aliases: Aliases) -> bool:
    """NumPy reads its mask and its values as it goes, and so sees what it has just written, in an order of its own."""
    if not isinstance(node.op, Expand | AssignWhere):
        return False
    target, values, mask = node.operands[:3]
    if isinstance(node.op, Expand) and aliases.may_alias(target, values):
        return True
    return target.array.dtype == BOOL and target is not mask and aliases.may_alias(target, mask)
