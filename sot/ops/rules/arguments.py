"""Normalising the arguments that many NumPy functions share."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from sot.graph import sizes
from sot.graph.ir import Unsupported
from sot.graph.types import Array, Scalar
from sot.ops import inference
from sot.ops.alternatives.registry import LEAST_SIZE
from sot.ops.symbolic import Stage, Symbolic, is_array, is_scalar, leaves

WHOLE = slice(None)


def need(condition: object) -> None:
    """Leave the call to NumPy unless `condition` holds."""
    if not condition:
        raise Unsupported("left to NumPy")


def is_sequence(item: Any) -> bool:
    return type(item) in (tuple, list)


def class_of(g: Stage, item: Any) -> type | None:
    """The class of a scalar, if it can have only one."""
    return getattr(g.value(item).type, "only", None) if is_scalar(item) else None


def array(g: Stage, item: Any) -> Any:
    """`item` as an array, as `np.asarray` would give it."""
    if not is_array(item):
        need(is_scalar(item) or is_sequence(item) or type(item) is range)
        item = g.call_or_keep(np.array, item)
        need(is_array(item))
    return item


def numbers(g: Stage, item: Any) -> Any:
    """`item` as an array of a dtype that the primitives compute with."""
    item = array(g, item)
    need(inference.is_numeric(item.dtype))
    return item


def as_copied(a: Any) -> Any:
    """`a`, for a function that starts from a copy: that orders a broadcast axis otherwise than a ufunc does."""
    return np.copy(a) if inference.is_broadcast(a.type) else a


def operand(g: Stage, item: Any) -> Any:
    """`item` as a ufunc sees it: Python scalars stay weak."""
    return item if is_scalar(item) else array(g, item)


def promoted(g: Stage, items: Any) -> np.dtype:
    """`np.result_type(*items)`."""
    keys = [inference.promotion_keys(g.value(item).type) for item in items]
    need(all(len(choices) == 1 for choices in keys))
    return np.result_type(*(key if isinstance(key, np.dtype) else key() for (key,) in keys))


def integer(g: Stage, item: Any) -> Any:
    """`operator.index(item)`, for anything but a bool."""
    type_ = g.value(item).type
    if isinstance(type_, Array):
        need(type_.ndim == 0 and type_.dtype.kind in "iu")
        return integer(g, item[()])
    need(isinstance(type_, Scalar) and all(cls is int or issubclass(cls, np.integer) for cls in type_.classes))
    if not isinstance(item, Symbolic):
        return operator.index(item)
    return item if class_of(g, item) is int else g.call(operator.index, item)


def integers(g: Stage, items: Any) -> list[Any]:
    """A shape, or the like: one integer or a sequence of them."""
    return [integer(g, item) for item in (items if is_sequence(items) else [items])]


def fixed_integer(g: Stage, item: Any) -> int:
    return g.constant(integer(g, item))


def known_integer(g: Stage, item: Any) -> int:
    """As `fixed_integer`, but one that depends on data leaves the call to NumPy, and does not break the graph."""
    value = g.constant_if_known(integer(g, item))
    need(type(value) is int)
    return value


def natural(g: Stage, count: Any, *call: Any) -> Any:
    """An int, which is then known not to be negative. If it is, `call` raises."""
    if g.proves(count):
        return count
    g.refer(count < 0, *call)
    return g.call(max, count, 0)


def axis_of(g: Stage, axis: Any, ndim: int) -> int:
    axis = fixed_integer(g, axis)
    need(-ndim <= axis < ndim)
    return axis % ndim


def axes_of(g: Stage, axes: Any, ndim: int) -> tuple[int, ...]:
    if axes is None:
        return tuple(range(ndim))
    found = tuple(axis_of(g, axis, ndim) for axis in (axes if is_sequence(axes) else [axes]))
    need(len(set(found)) == len(found))
    return found


def dtype_of(dtype: Any, default: Any = None) -> Any:
    need(not any(leaves(dtype)))
    try:
        return default if dtype is None else np.dtype(dtype)
    except (TypeError, ValueError) as error:
        raise Unsupported(str(error)) from None


def flag(g: Stage, value: Any) -> bool:
    need(is_scalar(value))
    value = g.constant(value)
    need(type(value) in (bool, int))
    return bool(value)


def same_shape(g: Stage, a: Any, b: Any) -> bool:
    return a.ndim == b.ndim and all(map(g.equal, a.shape, b.shape))


def is_small(g: Stage, size: Any, limit: int = LEAST_SIZE) -> bool:
    """Whether an int is below `limit`, by a guard if need be. In a loop, one that depends on data may only seem so."""
    dim = g.size(size)
    if g.proves(limit - 1 - dim):
        return True
    return g.may_repeat and sizes.example_of(dim) is None and sizes.estimate_of(dim) < limit


def along(axis: int, entry: Any) -> tuple[Any, ...]:
    """The subscript that applies `entry` to one axis."""
    return (*[WHOLE] * axis, entry)


def laid_along(line: Any, axis: int, ndim: int) -> Any:
    """A view of a vector that broadcasts along one of `ndim` axes."""
    return line[(WHOLE, *[None] * (ndim - 1 - axis))]


def deliver(g: Stage, result: Any, out: Any) -> Any:
    """The result of a function that takes `out`."""
    if out is None:
        return result
    need(is_array(out) and out.dtype == result.dtype and same_shape(g, out, result))
    # A ufunc, so that a read-only `out` is refused in the usual words.
    return np.logical_or(result, False, out=out) if out.dtype == bool else np.positive(result, out=out)
