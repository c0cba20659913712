"""NumPy's rules for the shape, dtype and memory order of a result."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from sot.graph import sizes
from sot.graph.builder import Inference
from sot.graph.ir import Constant, Effect, Unsupported, Value
from sot.graph.sizes import Dim
from sot.graph.types import NUMPY_NUMBERS, PYTHON_NUMBERS, Array, Scalar, Type, shape_of

INT64 = np.dtype(np.int64)
BOOL = np.dtype(np.bool_)


def is_numeric(dtype: np.dtype) -> bool:
    return dtype.type in NUMPY_NUMBERS and dtype.isnative


def is_broadcast(array: Array) -> bool:
    """Whether some of an array's elements are known to be one and the same in memory."""
    return array.size != 0 and any(s == 0 and n != 1 for s, n in zip(array.strides, array.shape, strict=True))


def broadcast(facts: Inference, shapes: Iterable[Sequence[Dim]]) -> tuple[Dim, ...]:
    columns = itertools.zip_longest(*map(reversed, shapes), fillvalue=1)
    return tuple(reversed([functools.reduce(functools.partial(_broadcast_extent, facts), c) for c in columns]))


def _broadcast_extent(facts: Inference, a: Dim, b: Dim) -> Dim:
    if a == 1 or b == 1:
        return a * b
    facts.require_equal(a, b)
    if isinstance(a, int) or isinstance(b, int):
        return a if isinstance(a, int) else b
    if facts.proves_equal(a, b):
        return a
    # Where the check fails, NumPy may still stretch an extent of 1, so only one that cannot be 1 is trusted.
    trusted = [extent for extent in (a, b) if sizes.nonnegative(extent - 2)]
    return trusted[0] if trusted else sizes.stretch(a, b)


def broadcast_onto(facts: Inference, shape: Sequence[Dim], target: Sequence[Dim]) -> None:
    for extent, wanted in itertools.zip_longest(reversed(shape), reversed(target), fillvalue=1):
        if extent != 1:
            facts.require_equal(extent, wanted)


def iteration_order(ndim: int, operands: Iterable[Type]) -> tuple[int, ...]:
    """The order in which NumPy's iterator walks broadcast operands, and lays out its output."""
    arrays = [type_ for type_ in operands if isinstance(type_, Array)]
    return agreed_order(ndim, [[axis + ndim - array.ndim for axis in array.stepping_order] for array in arrays])


def agreed_order(ndim: int, orders: Sequence[Sequence[int]]) -> tuple[int, ...]:
    """C order, but an axis moves inwards past another if all of the `orders` that have both agree on that."""
    inner_first: list[int] = []
    for axis in reversed(range(ndim)):
        place = len(inner_first)
        for at, other in reversed(list(enumerate(inner_first))):
            votes = [order.index(axis) > order.index(other) for order in orders if axis in order and other in order]
            if votes and not all(votes):
                break
            place = at if votes else place
        inner_first.insert(place, axis)
    return tuple(reversed(inner_first))


def order_like(array: Array, order: str) -> tuple[int, ...]:
    """The axis order of a copy made with one of NumPy's `order` letters."""
    axes = tuple(range(array.ndim))
    if order == "C" or (order in "AK" and array.is_c_contiguous):
        return axes
    if order == "F" or (order in "AK" and array.is_f_contiguous):
        return axes[::-1]
    return array.order if order == "K" else axes


def array_or_scalar(dtype: np.dtype, shape: Sequence[Dim], order: Iterable[int] | None = None) -> Type:
    return Array.dense(dtype, shape, order) if shape else Scalar.of(dtype.type)


def dtype_of(type_: Type) -> np.dtype:
    """The dtype of an array or a NumPy scalar, or the default dtype of a Python number."""
    if isinstance(type_, Array):
        return type_.dtype
    if isinstance(type_, Scalar) and type_.only in (*PYTHON_NUMBERS, *NUMPY_NUMBERS):
        return np.dtype(type_.only)
    raise Unsupported("no single dtype")


def promotion_keys(type_: Type) -> list[Any]:
    """What `ufunc.resolve_dtypes` takes for a value of this type: one entry for each class that it may have."""
    if isinstance(type_, Array) and is_numeric(type_.dtype):
        return [type_.dtype]
    if isinstance(type_, Scalar) and all(cls in (*PYTHON_NUMBERS, *NUMPY_NUMBERS) for cls in type_.classes):
        return [promotion_key(cls) for cls in type_.classes]
    raise Unsupported("not a number")


def promotion_key(cls: type) -> Any:
    return cls if cls in (int, float, complex) else np.dtype(cls)


def resolve_loop(function: Any, keys: Sequence[Any]) -> tuple[np.dtype, ...]:
    """The input dtypes, then the output dtype, of the loop that NumPy picks."""
    try:
        if function is np.where:
            dtype = np.result_type(*(key if isinstance(key, np.dtype) else key() for key in keys[1:]))
            return BOOL, dtype, dtype, dtype
        loop = function.resolve_dtypes((*keys, None))
    except (TypeError, ValueError) as error:
        raise Unsupported(str(error)) from None
    if not all(map(is_numeric, loop)):
        raise Unsupported("not a numeric loop")
    return loop


def loop_for(function: Any, operands: Sequence[Value]) -> tuple[np.dtype, ...]:
    choices = itertools.product(*(promotion_keys(operand.type) for operand in operands))
    loops = {resolve_loop(function, keys) for keys in choices}
    if len(loops) > 1:
        raise Unsupported("the loop depends on an operand's class")
    return loops.pop()


def cast_effects(source: np.dtype, target: np.dtype) -> Effect:
    if source.kind == "c" and target.kind not in "cb":
        raise Unsupported("discards the imaginary part, with a warning")
    narrows = source.kind in "fc" and target.kind != "b" and not np.can_cast(source, target)
    return Effect.WARNS if narrows or (target == np.float16 and not np.can_cast(source, target)) else Effect.NONE


def convert(facts: Inference, value: Value, dtype: np.dtype) -> None:
    """Note what can happen when NumPy converts an operand to `dtype`."""
    if isinstance(value, Constant):
        try:
            cast_effects(np.dtype(type(value.value)), dtype)
            with np.errstate(all="raise", under="ignore"):
                np.array([value.value], dtype)  # The strictest of NumPy's conversions.
        except (TypeError, ValueError, ArithmeticError, Warning) as error:
            raise Unsupported(str(error)) from None
        return
    for key in promotion_keys(value.type):
        facts.effects |= cast_effects(np.dtype(key), dtype)
        if isinstance(value.type, Scalar) and dtype.kind in "iu" and key is not int and not np.can_cast(key, dtype):
            facts.effects |= Effect.RAISES  # A scalar is converted through a Python int, which refuses a NaN.
        if key is int:
            limits = np.iinfo(dtype if dtype.kind in "iu" else INT64)
            size = getattr(value.type, "size", None)
            if size is None or not sizes.within(size, int(limits.min), int(limits.max)):
                facts.effects |= Effect.RAISES


def shapes(values: Iterable[Value]) -> list[tuple[Dim, ...]]:
    return [shape_of(value.type) for value in values]
