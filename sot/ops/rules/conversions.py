"""Copies, casts, and conversions between arrays, lists and scalars."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from sot.graph.ir import Unsupported
from sot.graph.types import NUMPY_NUMBERS, Array, dense_strides
from sot.ops import inference, scalars
from sot.ops.elementwise import Copy
from sot.ops.joins import Concatenate, Vector
from sot.ops.rules.arguments import class_of, dtype_of, fixed_integer, flag, is_sequence, need, same_shape
from sot.ops.rules.views import with_rank
from sot.ops.scalars import Apply
from sot.ops.symbolic import Stage, Symbolic, is_array, is_scalar, rule, rule_for_each
from sot.ops.views import Part

_MOST_ITEMS = 256
_INT64_RANGE = (-(2**63), 2**63 - 1)


def own_dtype(g: Stage, items: list[Any]) -> np.dtype:
    """The dtype that `np.array` finds for scalars and arrays."""
    found = {np.dtype(bool)}
    for item in items:
        keys = inference.promotion_keys(g.value(item).type)
        found = {np.promote_types(dtype, key) for dtype, key in itertools.product(found, keys)}
        if any(key is int for key in keys) and not (class_of(g, item) is int and g.within(item, *_INT64_RANGE)):
            need(isinstance(item, Symbolic) and not any(key is complex for key in keys))
            # A larger int makes an array of uint64 or of objects.
            g.expect(g.call(bool, ((item >= _INT64_RANGE[0]) & (item <= _INT64_RANGE[1])) | (item != item)))
    need(len(found) == 1)
    return found.pop()


def _flatten(nested: Any) -> tuple[list[Any], tuple[int, ...]]:
    """The leaves of evenly nested sequences, and the shape of the nesting."""
    if not is_sequence(nested) and type(nested) is not range:
        return [nested], ()
    need(0 < len(nested) <= _MOST_ITEMS)
    parts = [_flatten(item) for item in nested]
    need(len({shape for _, shape in parts}) == 1)
    return [leaf for found, _ in parts for leaf in found], (len(parts), *parts[0][1])


def _is_laid_out(g: Stage, a: Array, order: str) -> bool:
    """Whether an array is contiguous in an order. Declines where that depends on sizes that are not known."""
    axes = range(a.ndim) if order == "C" else range(a.ndim)[::-1]
    if a.is_dense(axes):
        return True
    need(all(g.proves(extent - 1) for extent in a.shape))
    for extent, stride, dense in zip(a.shape, a.strides, dense_strides(a.shape, axes), strict=True):
        if (
            stride is not None
            and g.proves(extent - 2)
            and (g.proves(stride - dense - 1) or g.proves(dense - stride - 1))
        ):
            return False
    raise Unsupported("the layout is not known")


def plain_order(g: Stage, a: Any) -> str:
    """The order that NumPy picks by `a.flags.fnc`."""
    is_c_like = a.type.stepping_order == sorted(a.type.stepping_order)
    return "C" if is_c_like or not _is_laid_out(g, a.type, "F") or _is_laid_out(g, a.type, "C") else "F"


def _converted(g: Stage, x: Any, dtype: np.dtype, order: str, copy: bool) -> Any:
    """A scalar or an array as an array. Without `copy`, that is the array itself if it will do."""
    need(order in ("C", "F", "K"))
    if not copy and is_array(x) and x.dtype == dtype and (order == "K" or _is_laid_out(g, x.type, order)):
        return x
    return g.emit(Copy(dtype, order), x)


@rule(np.array)
def new_array(g: Stage, object: Any, dtype: Any = None, *, copy: Any = True, order: Any = "K", ndmin: Any = 0) -> Any:
    need(copy is None or flag(g, copy))
    items, nesting = _flatten(object)
    need(len(items) <= _MOST_ITEMS and (all(map(is_scalar, items)) or all(map(is_array, items))))
    if dtype is None:
        dtype = object.dtype if is_array(object) else own_dtype(g, items)
    dtype = dtype_of(dtype)
    if nesting:
        need(order in ("C", "K", None))
        result = _nested(g, items, nesting, dtype)
    else:
        result = _converted(g, object, dtype, order or "K", copy is not None)
    return with_rank(result, fixed_integer(g, ndmin))


def _nested(g: Stage, items: list[Any], nesting: tuple[int, ...], dtype: np.dtype) -> Any:
    if is_scalar(items[0]):
        flat = g.emit(Vector(dtype), *items)
    else:
        need(all(same_shape(g, item, items[0]) for item in items))
        flat = g.emit(Concatenate(0), *(item.astype(dtype, copy=False)[None] for item in items))
    if len(nesting) == 1 and flat.type.is_c_contiguous:
        return flat
    return flat.reshape(*nesting, *flat.shape[1:]).copy()


@rule(np.asarray, np.asanyarray)
def asarray(g: Stage, a: Any, dtype: Any = None, order: Any = None) -> Any:
    return new_array(g, a, dtype, copy=None, order=order)


@rule_for_each({np.ascontiguousarray: "C", np.asfortranarray: "F"})
def contiguous(order: str, g: Stage, a: Any, dtype: Any = None) -> Any:
    return new_array(g, a, dtype, copy=None, order=order, ndmin=1)


@rule_for_each({np.copy: "K", np.ndarray.copy: "C"})
def copy(default_order: str, g: Stage, a: Any, order: Any = None) -> Any:
    return new_array(g, a, order=order or default_order)


@rule(np.ndarray.flatten)
def flatten(g: Stage, a: Any, order: Any = "C") -> Any:
    return g.call(np.ravel, a, order).copy()


@rule(np.ndarray.astype)
def astype_method(g: Stage, a: Any, /, dtype: Any, order: Any = "K", *, copy: Any = True) -> Any:
    need(is_array(a) and dtype is not None)
    return _converted(g, a, dtype_of(dtype), order, flag(g, copy))


@rule(np.astype)
def astype(g: Stage, x: Any, dtype: Any, /, *, copy: Any = True) -> Any:
    return astype_method(g, x, dtype, copy=copy)


def _only_element(a: Any) -> Any:
    need(all(extent == 1 for extent in a.type.shape))
    return a[(0,) * a.ndim]


@rule_for_each({cls: cls for cls in (bool, int, float)})
def python_number(cls: type, g: Stage, x: Any, /) -> Any:
    if is_array(x):
        need(x.ndim == 0 or cls is bool)
        x = _only_element(x)
    need(is_scalar(x))
    return x if class_of(g, x) is cls else g.emit(Apply(cls), x)


@rule_for_each({cls: cls for cls in NUMPY_NUMBERS})
def numpy_number(cls: type, g: Stage, x: Any, /) -> Any:
    if is_scalar(x):
        return python_number(cls, g, x)
    converted = asarray(g, x, cls)
    return converted if converted.ndim else converted[()]


@rule(np.ndarray.item)
def item(g: Stage, a: Any, /) -> Any:
    need(is_array(a))
    return g.emit(Apply(scalars.item), _only_element(a))


@rule_for_each({np.real: scalars.real, np.imag: scalars.imag})
def part(function: Any, g: Stage, val: Any) -> Any:
    if not is_array(val):
        return g.emit(Apply(function), val)
    return val if function is scalars.real and val.dtype.kind in "biuf" else g.emit(Part(function.__name__), val)


@rule(np.ndarray.conj, np.ndarray.conjugate)
def conjugate(g: Stage, a: Any, /) -> Any:
    need(is_array(a))
    if a.dtype.kind == "c":
        return np.conjugate(a)
    probe = np.zeros(1, a.dtype)
    need(inference.is_numeric(a.dtype) and probe.conj() is probe)
    return a
