"""NumPy's functions that take a callback or an iterator, or that give an iterator. Each follows NumPy's source."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from sot.frontend.intrinsics import is_simulated, natively
from sot.frontend.polyfills.registry import polyfill

_NUMBERS: Any = (bool, int, float, complex, np.bool_, np.number)


def usually(condition: bool) -> bool:
    """`condition`. The trace bets that it is true, so the other case costs no graph break until it happens."""
    return condition


def is_in_c_order(array: np.ndarray) -> bool:
    """Whether NumPy is sure to walk an array, and a copy of it, in the order of its indices."""
    return array.ndim < 2 or array.flags.c_contiguous


def is_worth_inlining(function: Any) -> bool:
    """Whether the evaluator may be able to see into a function."""
    return False


def may_raise_on_flags() -> bool:
    """Whether a floating-point condition may be an error here."""
    return True


def _is_numeric(array: Any) -> bool:
    return type(array) is np.ndarray and array.dtype.kind in "biufc" and array.dtype.char not in "gG"


def flat(array: np.ndarray) -> Iterator[Any]:
    for index in np.ndindex(array.shape):
        yield array[index]


@polyfill(np.ndenumerate)
def ndenumerate(arr: Any) -> Iterator[Any]:
    if not _is_numeric(arr):
        return natively(np.ndenumerate, arr)
    return ((index, arr[index]) for index in np.ndindex(arr.shape))


@polyfill(np.fromiter)
def fromiter(iter: Iterable[Any], dtype: Any, count: int = -1) -> np.ndarray:
    if not (is_simulated(iter) and type(count) is int and np.dtype(dtype).kind in "biufc"):
        return natively(np.fromiter, iter, dtype, count)
    if count < 0:
        cell, items = np.empty(1, dtype), []
        for item in iter:
            cell[0] = item  # Each is converted, or refused, before the next is made.
            items.append(cell[0])
        return np.array(items, dtype)
    out, filled = np.empty(count, dtype), 0
    for at, item in zip(range(count), iter):
        out[at] = item
        filled = at + 1
    if filled < count:
        raise ValueError(f"iterator too short: Expected {count} but iterator had only {filled} items.")
    return out


@polyfill(np.apply_along_axis)
def apply_along_axis(func1d: Any, axis: Any, arr: Any, *args: Any, **kwargs: Any) -> Any:
    is_usual = _is_numeric(arr) and type(axis) is int and -arr.ndim <= axis < arr.ndim and is_worth_inlining(func1d)
    if not (is_usual and usually(arr.size > 0)):
        return natively(np.apply_along_axis, func1d, axis, arr, *args, **kwargs)
    lines, axis = np.moveaxis(arr, axis, -1), axis % arr.ndim
    indices = np.ndindex(lines.shape[:-1])
    first = (*next(indices), ...)
    result = np.asanyarray(func1d(lines[first], *args, **kwargs))
    shape = lines.shape[:-1] + result.shape
    is_plain = (type(result) is np.ndarray and arr.ndim > 1) or isinstance(result, np.matrix)
    out = np.zeros(shape, result.dtype) if is_plain else np.zeros_like(result, shape=shape)
    out[first] = result
    for index in indices:
        out[(*index, ...)] = np.asanyarray(func1d(lines[(*index, ...)], *args, **kwargs))
    axes, outer = tuple(range(out.ndim)), arr.ndim - 1
    return np.transpose(out, axes[:axis] + axes[outer:] + axes[axis:outer])


def _is_mask_of(mask: Any, array: np.ndarray) -> bool:
    return type(mask) is np.ndarray and mask.dtype.kind == "b" and usually(mask.shape == array.shape)


@polyfill(np.piecewise)
def piecewise(x: Any, condlist: Any, funclist: Any, *args: Any, **kw: Any) -> np.ndarray:
    are_lists = type(condlist) in (list, tuple) and type(funclist) in (list, tuple)
    is_usual = _is_numeric(x) and x.ndim and are_lists and 0 < len(condlist) <= len(funclist) <= len(condlist) + 1
    if not (is_usual and all([_is_mask_of(mask, x) for mask in condlist])):
        return natively(np.piecewise, x, condlist, funclist, *args, **kw)
    masks = [mask.copy() for mask in condlist]
    if len(funclist) > len(masks):
        covered = masks[0]
        for mask in masks[1:]:
            covered = covered | mask
        masks.append(~covered)
    y = np.zeros_like(x)
    for mask, piece in zip(masks, funclist):
        if not callable(piece):
            y[mask] = piece
        elif (chosen := x[mask]).size > 0:
            y[mask] = piece(chosen, *args, **kw)
    return y


def _is_plain_operand(x: Any) -> bool:
    """Arithmetic on what is not finite raises flags even in Python floats, and the ufunc would report them."""
    if isinstance(x, _NUMBERS):
        return isinstance(x, (int, np.integer, np.bool_)) or usually(bool(np.isfinite(x)))
    return _is_numeric(x) and is_in_c_order(x) and (x.dtype.kind in "biu" or usually(bool(np.isfinite(x).all())))


def _common_shape(arrays: list[np.ndarray]) -> tuple[int, ...] | None:
    """None unless they broadcast, and have elements."""
    shape = [1] * max([array.ndim for array in arrays])
    for array in arrays:
        for axis, extent in enumerate(array.shape, len(shape) - array.ndim):
            if shape[axis] == 1:
                shape[axis] = extent
            elif extent != 1 and not usually(extent == shape[axis]):
                return None
    return tuple(shape) if usually(math.prod(shape) > 0) else None


def _fits(number: Any, dtype: np.dtype) -> bool:
    """Whether storing a result now is the same as converting it after the last call, when NumPy would raise."""
    if not isinstance(number, _NUMBERS) or (isinstance(number, (complex, np.complexfloating)) and dtype.kind != "c"):
        return False
    if dtype.kind not in "iu" or type(number) in (bool, np.bool_, dtype.type):
        return True
    return usually(bool(float(np.iinfo(dtype).min) <= number < float(np.iinfo(dtype).max)))


@polyfill(np.vectorize.__call__)
def vectorized(self: Any, /, *args: Any) -> Any:
    """The function gets NumPy's scalars in a first call that finds the dtype, and then Python's."""
    is_usual = type(self) is np.vectorize and self.signature is None and not self.excluded and not self.cache
    is_usual = is_usual and is_worth_inlining(self.pyfunc) and (self.otypes is None or len(self.otypes) == 1)
    is_usual = is_usual and not may_raise_on_flags() and all([_is_plain_operand(x) for x in args])
    arrays = [np.asarray(x) for x in args] if is_usual else []
    if not arrays or (shape := _common_shape(arrays)) is None:
        return natively(np.vectorize.__call__, self, *args)
    function, otypes = self.pyfunc, self.otypes
    if otypes is None:
        first = function(*[array[(0,) * array.ndim] for array in arrays])
        if not (isinstance(first, _NUMBERS) and _is_numeric(np.asarray(first))):
            return natively(_finish_vectorized, function, None, args, (first,), ())
        otypes = (np.asarray(first).dtype,)
    dtype = np.dtype(otypes[0])
    if dtype.kind not in "biufc":
        return natively(_finish_vectorized, function, otypes, args, (), ())
    operands = [x.copy() if type(x) is np.ndarray else x for x in args]
    spread = [np.broadcast_to(x, shape) if type(x) is np.ndarray else x for x in operands]
    out = np.empty(shape, dtype)
    for index in np.ndindex(shape):
        number = function(*[x[index].item() if type(x) is np.ndarray else x for x in spread])
        if not _fits(number, dtype):
            return natively(_finish_vectorized_at, function, otypes, operands, out, index, number)
        out[index] = number
    return out


def _finish_vectorized_at(function: Any, otypes: Any, args: Any, out: np.ndarray, index: Any, result: Any) -> Any:
    done = out.flat[: np.ravel_multi_index(index, out.shape) if index else 0].tolist()
    return _finish_vectorized(function, otypes, args, done, (result,))


def _finish_vectorized(function: Any, otypes: Any, args: Any, *results: Iterable[Any]) -> Any:
    """Let NumPy start over, with the results of the calls that have been made."""
    pending = [result for part in results for result in part][::-1]
    return np.vectorize(lambda *items: pending.pop() if pending else function(*items), otypes)(*args)
