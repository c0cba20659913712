"""Normalising the arguments that many NumPy functions share."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from sot.graph.ir import Unsupported
from sot.graph.types import Array, Scalar
from sot.ops.symbolic import Stage, Symbolic, is_array, is_scalar


def need(condition: object) -> None:
    """Leave the call to NumPy unless `condition` holds."""
    if not condition:
        raise Unsupported("left to NumPy")


def is_sequence(item: Any) -> bool:
    return type(item) in (tuple, list)


def array(g: Stage, item: Any) -> Any:
    """`item` as an array, as `np.asarray` would give it."""
    if not is_array(item):
        item = g.call(np.array, item)
        need(is_array(item))
    return item


def operand(g: Stage, item: Any) -> Any:
    """`item` as a ufunc sees it: Python scalars stay weak."""
    return item if is_scalar(item) else array(g, item)


def integer(g: Stage, item: Any) -> Any:
    """`operator.index(item)`, for anything but a bool."""
    type_ = g.value(item).type
    if isinstance(type_, Array):
        need(type_.ndim == 0 and type_.dtype.kind in "iu")
        return integer(g, item[()])
    need(isinstance(type_, Scalar) and all(cls is int or issubclass(cls, np.integer) for cls in type_.classes))
    if not isinstance(item, Symbolic):
        return operator.index(item)
    return item if getattr(type_, "only", None) is int else g.call(operator.index, item)


def integers(g: Stage, items: Any) -> list[Any]:
    """A shape, or the like: one integer or a sequence of them."""
    return [integer(g, item) for item in (items if type(items) in (tuple, list) else [items])]


def axis_of(g: Stage, axis: Any, ndim: int) -> int:
    axis = g.constant(integer(g, axis))
    need(-ndim <= axis < ndim)
    return axis % ndim


def axes_of(g: Stage, axes: Any, ndim: int) -> tuple[int, ...]:
    if axes is None:
        return tuple(range(ndim))
    found = tuple(axis_of(g, axis, ndim) for axis in (axes if type(axes) in (tuple, list) else [axes]))
    need(len(set(found)) == len(found))
    return found


def dtype_of(dtype: Any, default: Any = None) -> Any:
    need(not isinstance(dtype, Symbolic))
    return default if dtype is None else np.dtype(dtype)


def flag(g: Stage, value: Any) -> bool:
    return bool(g.constant(value))


def along(axis: int, entry: Any) -> tuple[Any, ...]:
    """The subscript that applies `entry` to one axis."""
    return (*[slice(None)] * axis, entry)
