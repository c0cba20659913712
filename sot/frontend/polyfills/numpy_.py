"""NumPy's functions that take a callback or an iterator, or that give an iterator. Each follows NumPy's source."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from sot.frontend.intrinsics import is_simulated, natively
from sot.frontend.polyfills.registry import polyfill


def usually(condition: bool) -> bool:
    """`condition`. The trace bets that it is true, so the other case costs no graph break until it happens."""
    return condition


def is_worth_inlining(function: Any) -> bool:
    """Whether the evaluator may be able to see into a function."""
    return False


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
