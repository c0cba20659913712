"""Maps over broadcast operands, into a new array or an existing one."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sot.graph import sizes
from sot.graph.builder import Inference
from sot.graph.ir import Constant, Effect, Node, Unsupported, Value
from sot.graph.types import Array, Scalar, Type, shape_of
from sot.ops import inference
from sot.ops.families import Element, Elements, Index, Pointwise, Update, broadcast_index
from sot.ops.inference import BOOL
from sot.ops.scalars import QUIET_UFUNCS
from sot.ops.spelling import spell, ufunc_of

_DIVISIONS = (np.floor_divide, np.remainder, np.fmod, np.reciprocal)


def _infer_loop(facts: Inference, function: Any, operands: Sequence[Value]) -> np.dtype:
    ufunc = ufunc_of(function)
    *inputs, output = inference.loop_for(ufunc, operands)
    for operand, dtype in zip(operands, inputs, strict=True):
        inference.convert(facts, operand, dtype)
    last = operands[-1]
    if inputs[-1].kind in "fc":
        facts.effects |= Effect.NONE if ufunc in QUIET_UFUNCS and inputs[-1].kind == "f" else Effect.WARNS
    elif ufunc in _DIVISIONS and not (isinstance(last, Constant) and last.value > 0):
        facts.effects |= Effect.WARNS
    elif ufunc is np.power and inputs[-1].kind == "i":
        if getattr(last.type, "size", None) is None:
            raise Unsupported("a negative exponent would raise")
        facts.require(last.size)
    if ufunc is np.power and any(getattr(operand.type, "dtype", None) == BOOL for operand in operands):
        raise Unsupported("the dtype of a bool array's power depends on the exponent")
    return output


def _compute(function: Any, operands: Sequence[Value], e: Elements, index: Index) -> Element:
    ufunc = ufunc_of(function)
    *inputs, output = inference.loop_for(ufunc, operands)
    arguments = [e.read(x, broadcast_index(x, index), dtype) for x, dtype in zip(operands, inputs, strict=True)]
    return e.compute(ufunc, arguments, output)


@dataclasses.dataclass(frozen=True)
class Map(Pointwise, name="map"):
    """An operator, a ufunc with one output, or `np.where`."""

    function: Callable[..., Any]

    def infer(self, facts: Inference, *operands: Value) -> Type:
        dtype = _infer_loop(facts, self.function, operands)
        shape = inference.broadcast(facts, inference.shapes(operands))
        order = inference.iteration_order(len(shape), (operand.type for operand in operands))
        return (Array.dense if self.function is np.where else inference.array_or_scalar)(dtype, shape, order)

    def python(self, names: Any, *operands: str) -> str:
        return spell(names, self.function, operands)

    def element(self, node: Node, e: Elements, index: Index) -> Element:
        return _compute(self.function, node.operands, e, index)


class MapWhere(Map, name="map_where"):
    """A map that is computed only where its last operand, a mask, holds. The other elements are undefined."""

    def infer(self, facts: Inference, *operands: Value) -> Type:
        # For these exponents, `**` is another ufunc than `np.power`. One that is not a constant may be among them.
        is_shortcut = self.function is operator.pow and getattr(operands[1], "value", 0) in (0, 1, 0.5, -1)
        if not isinstance(ufunc_of(self.function), np.ufunc) or (is_shortcut and isinstance(operands[1].type, Scalar)):
            raise Unsupported("takes no mask")
        return super().infer(facts, *operands[:-1])

    def python(self, names: Any, *operands: str) -> str:
        return spell(names, ufunc_of(self.function), [*operands, "None"], ["where", "out"])

    def element(self, node: Node, e: Elements, index: Index) -> Element:
        *inputs, mask = node.operands
        return e.masked(_compute(self.function, inputs, e, index), e.read(mask, broadcast_index(mask, index), BOOL))


@dataclasses.dataclass(frozen=True)
class MapOver(Map, name="map_over"):
    """A map whose result takes the memory of the operand at `reuses`, which nothing needs afterwards."""

    reuses: int = 0

    def python(self, names: Any, *operands: str) -> str:
        return spell(names, self.function, [*operands, operands[self.reuses]], ["out"])

    def aliased(self, node: Node) -> Sequence[Value]:
        return [node.operands[self.reuses]]


@dataclasses.dataclass(frozen=True)
class MapInto(Update, name="map_into"):
    """An in-place operator, or a ufunc with `out`. Takes the target, the inputs, and the mask if `masked`."""

    function: Callable[..., Any]
    masked: bool = False

    def infer(self, facts: Inference, target: Value, *operands: Value) -> Sequence[Type]:
        inputs = operands[:-1] if self.masked else operands
        dtype = _infer_loop(facts, self.function, inputs)
        if not inference.is_numeric(target.array.dtype) or not np.can_cast(dtype, target.array.dtype, "same_kind"):
            raise Unsupported("the result does not cast to the target")
        if self.masked and inference.dtype_of(operands[-1].type) != BOOL:
            raise Unsupported("the mask is not boolean")
        if self.masked and target.array.dtype.kind in "fc" and not np.can_cast(target.array.dtype, dtype):
            raise Unsupported("NumPy casts the target's old elements to the loop's dtype, which may warn")
        facts.effects |= inference.cast_effects(dtype, target.array.dtype) | Effect.RAISES  # It may be read-only.
        for shape in inference.shapes(operands):
            if len(shape) > target.array.ndim:
                raise Unsupported("an input has more axes than the target")
            inference.broadcast_onto(facts, shape, target.array.shape)
        return ()

    def python(self, names: Any, target: str, *operands: str) -> str:
        if not isinstance(self.function, np.ufunc):
            return spell(names, self.function, operands)
        return spell(names, self.function, [*operands, target], ["where", "out"] if self.masked else ["out"])

    def element(self, node: Node, e: Elements, index: Index) -> Element:
        target, *inputs = node.operands
        dtype = target.array.dtype
        if not self.masked:
            return e.cast(_compute(self.function, inputs, e, index), dtype)
        mask = e.read(inputs[-1], broadcast_index(inputs[-1], index), BOOL)
        chosen = e.masked(e.cast(_compute(self.function, inputs[:-1], e, index), dtype), mask)
        return e.compute(np.where, [mask, chosen, e.read(target, index, dtype)], dtype)


class Assign(Update, name="assign"):
    """`target[...] = value`."""

    def infer(self, facts: Inference, target: Value, value: Value) -> Sequence[Type]:
        if not inference.is_numeric(target.array.dtype):
            raise Unsupported("not a numeric array")
        inference.convert(facts, value, target.array.dtype)
        inference.broadcast_onto(facts, shape_of(value.type), target.array.shape)
        facts.effects |= Effect.RAISES
        return ()

    def python(self, names: Any, target: str, value: str) -> str:
        return f"{target}[...] = {value}"

    def element(self, node: Node, e: Elements, index: Index) -> Element:
        target, value = node.operands
        return e.read(value, broadcast_index(value, index), target.array.dtype)


class AssignWhere(Update, name="assign_where"):
    """`np.copyto(target, value, where=mask)`, for a value that has the target's dtype."""

    def infer(self, facts: Inference, target: Value, value: Value, mask: Value) -> Sequence[Type]:
        if not inference.is_numeric(target.array.dtype) or (value.array.dtype, mask.array.dtype) != (
            target.array.dtype,
            BOOL,
        ):
            raise Unsupported("not a value and a mask for this target")
        for shape in inference.shapes([value, mask]):
            inference.broadcast_onto(facts, shape, target.array.shape)
        facts.effects |= Effect.RAISES
        return ()

    def python(self, names: Any, target: str, value: str, mask: str) -> str:
        return spell(names, np.copyto, [target, value, mask], ["where"])

    def element(self, node: Node, e: Elements, index: Index) -> Element:
        target, value, mask = node.operands
        choices = [e.read(x, broadcast_index(x, index), x.array.dtype) for x in (mask, value, target)]
        return e.compute(np.where, choices, target.array.dtype)


@dataclasses.dataclass(frozen=True)
class Copy(Pointwise, name="copy"):
    """A new array of the given dtype, from an array or a scalar."""

    dtype: np.dtype
    order: str = "K"

    def infer(self, facts: Inference, x: Value) -> Type:
        if not inference.is_numeric(self.dtype):
            raise Unsupported("not a numeric dtype")
        inference.convert(facts, x, self.dtype)
        if isinstance(x.type, Scalar):
            return Array.dense(self.dtype, ())
        return Array.dense(self.dtype, x.array.shape, inference.order_like(x.array, self.order))

    def python(self, names: Any, x: str) -> str:
        return spell(names, np.array, [x, names.of(self.dtype), repr(self.order)], ["order"])

    def element(self, node: Node, e: Elements, index: Index) -> Element:
        return e.read(node.operands[0], index, self.dtype)


def _extents(facts: Inference, values: Sequence[Value]) -> list[sizes.Dim]:
    for value in values:
        facts.require(value.size)
    return [value.size for value in values]


@dataclasses.dataclass(frozen=True)
class Fill(Pointwise, name="fill"):
    """A new array with one value everywhere, or uninitialised if that is None. Takes the value, then the extents."""

    dtype: np.dtype
    order: str = "C"

    def infer(self, facts: Inference, value: Value, *extents: Value) -> Type:
        self._check_value(facts, value)
        axes = range(len(extents))
        return Array.dense(self.dtype, _extents(facts, extents), axes if self.order == "C" else reversed(axes))

    def _check_value(self, facts: Inference, value: Value) -> None:
        if not isinstance(value.type, Scalar) or not inference.is_numeric(self.dtype):
            raise Unsupported("not a numeric fill")
        if not is_uninitialised(value):
            inference.convert(facts, value, self.dtype)

    def python(self, names: Any, value: str, *extents: str) -> str:
        return self._spell(names, (np.empty, np.zeros, np.full), f"({''.join(n + ', ' for n in extents)})", value)

    def _spell(self, names: Any, functions: Sequence[Any], first: str, value: str) -> str:
        empty, zeros, full = functions
        rest = [names.of(self.dtype), repr(self.order)]
        if value in ("None", "0"):
            return spell(names, empty if value == "None" else zeros, [first, *rest])
        return spell(names, full, [first, value, *rest])

    def element(self, node: Node, e: Elements, index: Index) -> Element:
        value = node.operands[0]
        return e.literal(0, self.dtype) if is_uninitialised(value) else e.read(value, (), self.dtype)


class FillLike(Fill, name="fill_like"):
    """Takes the value, then an array that lends its shape and its order."""

    effects = Effect.NONE

    def infer(self, facts: Inference, value: Value, *like: Value) -> Type:
        self._check_value(facts, value)
        return Array.dense(self.dtype, like[0].array.shape, inference.order_like(like[0].array, self.order))

    def python(self, names: Any, value: str, *like: str) -> str:
        return self._spell(names, (np.empty_like, np.zeros_like, np.full_like), like[0], value)


def is_uninitialised(fill_value: Value) -> bool:
    return isinstance(fill_value, Constant) and fill_value.value is None


class Iota(Pointwise, name="iota"):
    """`np.arange(n)`, for an `n` that is not negative."""

    def infer(self, facts: Inference, n: Value) -> Type:
        return Array.dense(np.intp, [n.size])

    def python(self, names: Any, n: str) -> str:
        return spell(names, np.arange, [n])

    def element(self, node: Node, e: Elements, index: Index) -> Element:
        return e.position(index[0])
