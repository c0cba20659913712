"""Finds the type of a NumPy call's result by making the call on small stand-ins."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from sot.graph import sizes
from sot.graph.sizes import Dim
from sot.graph.types import OBJECT, SCALAR_CLASSES, Array, Object, Scalar, Type
from sot.ops import scalars
from sot.ops.catalogue import Entry, Result
from sot.ops.symbolic import Stage, Symbolic, is_array

_SMALL = 8
_LARGEST_EXAMPLE = 2**22
_SIZED_BY_ARGUMENTS = ("random", "linspace", "logspace", "geomspace", "fftfreq", "window")
_FLAG_KEYWORDS = frozenset(
    "axis axes keepdims return_index return_inverse return_counts full_matrices compute_uv retstep".split()  # noqa: SIM905
)


class _NoExample(Exception):
    pass


class _Examples:
    """Equal sizes get equal stand-ins. An int that the user's call fixes stands for itself, so shapes agree."""

    def __init__(self, stage: Stage, shrink: bool) -> None:
        self._stage, self._shrink = stage, shrink
        self.extents: dict[Dim, int] = {}

    def extent(self, dim: Dim) -> int:
        known = sizes.example_of(dim)
        if known is not None and (not self._shrink or (known <= _SMALL and isinstance(dim, int))):
            return known
        return self.extents.setdefault(dim, _SMALL + 3 + 2 * len(self.extents) if self._shrink else 4)

    def of(self, item: Any) -> Any:
        if type(item) in (tuple, list):
            return type(item)(map(self.of, item))
        if type(item) is slice:
            return slice(self.of(item.start), self.of(item.stop), self.of(item.step))
        if not isinstance(item, Symbolic):
            return item
        type_ = item.value.type
        if isinstance(type_, Array):
            return self._array(type_)
        if isinstance(type_, Scalar):
            return scalars.sample(type_.classes[0]) if type_.size is None else self.extent(type_.size)
        if type_.cls is not None and type_.cls.__module__.startswith("numpy.random"):
            return type_.cls(np.random.PCG64(0))
        raise _NoExample

    def _array(self, type_: Array) -> np.ndarray:
        shape = [self.extent(type_.shape[axis]) for axis in type_.order]
        if np.prod(shape, dtype=float) > _LARGEST_EXAMPLE:
            raise _NoExample
        array = np.zeros(shape, type_.dtype).transpose(np.argsort(type_.order).tolist())
        if type_.dtype.kind in "fc":
            # Invertible and positive definite as a matrix, and a distribution as a vector.
            array[...] = np.eye(*array.shape[-2:]) if array.ndim >= 2 else 1 / max(array.size, 1)
        return array


def infer(g: Stage, function: Any, entry: Entry, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """The type of the result, or a sequence of types, or None for a function that returns nothing."""
    kwargs = {key: g.constant(value) if key in _FLAG_KEYWORDS else value for key, value in kwargs.items()}
    if not _is_sized_by_arguments(function):
        args = [_fix_small(g, item) for item in args]  # It may be an axis or a flag, which changes the rank.
    for shrink in (True, False):
        examples = _Examples(g, shrink)
        try:
            with warnings.catch_warnings(), np.errstate(all="ignore"):
                warnings.simplefilter("ignore")
                fakes = examples.of(list(args))
                result = function(*fakes, **{key: examples.of(value) for key, value in kwargs.items()})
        except Exception:
            continue
        if any(result is fake for fake in fakes if isinstance(fake, np.ndarray)):
            return OBJECT  # Whether it hands back its argument may depend on the layout.
        like = args[0].type.shape if entry.result is Result.LIKE_FIRST and args and is_array(args[0]) else None
        return _describe(result, like, examples)
    return OBJECT


def _is_sized_by_arguments(function: Any) -> bool:
    name = f"{getattr(function, '__module__', '')}.{function.__qualname__ if hasattr(function, '__qualname__') else ''}"
    return any(word in name for word in _SIZED_BY_ARGUMENTS)


def _fix_small(g: Stage, item: Any) -> Any:
    if isinstance(item, Symbolic) and isinstance(item.value.type, Scalar):
        size = item.value.type.size
        if item.value.type.only is bool or (size is not None and abs(sizes.estimate_of(size)) <= 4):
            return g.constant_if_known(item)
    return item


def _describe(result: Any, like: tuple[Dim, ...] | None, examples: _Examples) -> Any:
    if result is None:
        return None
    if type(result) is np.ndarray and result.dtype.kind not in "OSUT":
        return _array_type(result, like, examples)
    if type(result) in SCALAR_CLASSES:
        return Scalar.of(type(result))
    if isinstance(result, tuple) and all(isinstance(part, np.ndarray | np.generic) for part in result):
        parts = [_describe(part, None, examples) for part in result]
        return result._make(parts) if hasattr(result, "_make") else tuple(parts)
    return Object(type(result)) if type(result).__module__.startswith("numpy.random") else OBJECT


def _array_type(result: np.ndarray, like: tuple[Dim, ...] | None, examples: _Examples) -> Type:
    estimates = {extent: sizes.estimate_of(dim) for dim, extent in examples.extents.items()}
    if like is None or len(like) != result.ndim:
        like = tuple(sizes.new_extent(estimate=estimates.get(extent, extent)) for extent in result.shape)
    order = tuple(sorted(range(result.ndim), key=lambda axis: -abs(result.strides[axis])))
    if result.transpose(order).flags.c_contiguous:
        return Array.dense(result.dtype, like, order)
    return Array(result.dtype, like, order, (None,) * result.ndim)
