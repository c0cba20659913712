"""Finds the type of a NumPy call's result by making the call on small stand-ins.

One example proves little: `np.cov` drops an axis of extent 1, and `matrix_power` changes dtype with the exponent's
sign. So each size that is not known is also tried at the small values that it may take, and all results must agree.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from sot.graph import sizes
from sot.graph.ir import Unsupported
from sot.graph.sizes import Dim
from sot.graph.types import NUMPY_NUMBERS, OBJECT, PYTHON_NUMBERS, SCALAR_CLASSES, Array, Object, Scalar, Type
from sot.ops import scalars
from sot.ops.rules.arguments import class_of
from sot.ops.symbolic import Stage, Symbolic, leaves, map_leaves
from sot.ops.warning_filters import own_warnings

_KEPT_EXTENT = 32  # A static extent up to here stands for itself: it may be the length of a shape, and so a rank.
_STAND_IN = 9
_LARGEST_EXAMPLE = 2**22
_ODD_EXTENTS = (0, 1)
_ODD_INTS = (-1, 0, 1, 2, 3)
_FILLS = (1, 0.5, 2)
_FLAGS = (bool, np.bool_)


class Setting(NamedTuple):
    """The value of each size, and of the other numbers."""

    sizes: dict[Dim, int]
    fill: float
    integer: int | None = None  # For the NumPy integers, if they are not to be `fill`.


class Example(NamedTuple):
    result: Any
    stand_ins: dict[Symbolic, Any]
    setting: Setting


def find(g: Stage, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Example | None:
    """A result whose class, dtype and rank every run of this call will have, unless it raises."""
    for guards_sizes in (False, True):  # Guards cost recompiles, so they come only if the examples disagree.
        fixed = functools.partial(_fixed, g, (*_FLAGS, int) if guards_sizes else _FLAGS)
        call = _Call(g, function, map_leaves(fixed, tuple(args)), {k: map_leaves(fixed, v) for k, v in kwargs.items()})
        example = next(filter(None, map(call.run, call.settings())), None)
        if example:
            others = filter(None, map(call.run, call.variations(example.setting, guards_sizes)))
            if all(_kind(other.result) == _kind(example.result) for other in others):
                return example
    return None


def _fixed(g: Stage, classes: tuple[type, ...], x: Symbolic) -> Any:
    return g.constant_if_known(x) if class_of(g, x) in classes else x


class _Call:
    """One call, which can be made under any Setting."""

    def __init__(self, g: Stage, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self._g, self._function, self._args, self._kwargs = g, function, args, kwargs
        self._operands = list(leaves((*args, *kwargs.values())))
        types = [x.value.type for x in self._operands]
        extents = [n for t in types if isinstance(t, Array) for n in t.shape]
        self._extents = list(dict.fromkeys(n for n in extents if not isinstance(n, int) or n > _KEPT_EXTENT))
        self._ints = list(dict.fromkeys(t.size for t in types if isinstance(t, Scalar) and t.size is not None))

    def settings(self) -> Iterator[Setting]:
        """Small values first. The function may relate its sizes in a way that only the real ones satisfy."""
        dims = list(dict.fromkeys([*self._extents, *self._ints]))
        estimates = {dim: sizes.estimate_of(dim) for dim in dims}
        loose = [dim for dim in self._ints if dim not in self._extents]
        small = {dim: estimates[dim] for dim in loose if abs(estimates[dim]) < _STAND_IN}  # An axis, perhaps.
        distinct = {dim: _STAND_IN + at for at, dim in enumerate(dims)} | small
        equal = dict.fromkeys(dims, _STAND_IN) | small
        inside = equal | dict.fromkeys(loose, 1)
        for choice in (distinct, equal, inside, estimates) if dims else ({},):
            yield from (Setting(choice, fill) for fill in _FILLS)

    def variations(self, base: Setting, guards_sizes: bool) -> Iterator[Setting]:
        assume = self._g.builder.assume if guards_sizes else None

        def may_be(dim: Dim, value: int) -> bool:
            return not (sizes.nonnegative(dim - value - 1, assume) or sizes.nonnegative(value - 1 - dim, assume))

        if self._extents:  # An extent may decide how many parts the result has.
            yield base._replace(sizes=base.sizes | {dim: base.sizes[dim] + 1 for dim in self._extents})
        for dims, values in ((self._extents, _ODD_EXTENTS), (self._ints, _ODD_INTS)):
            for value in values:
                possible = [dim for dim in dims if may_be(dim, value)]
                # Also all together, as the function may demand that some are equal.
                for changed in [[dim] for dim in possible] + ([possible] if possible[1:] else []):
                    yield base._replace(sizes={**base.sizes, **dict.fromkeys(changed, value)})
        if any(_is_numpy_integer(x.value.type) for x in self._operands):
            yield from (base._replace(integer=value) for value in _ODD_INTS)
        if any(class_of(self._g, x) in _FLAGS for x in self._operands):
            yield base._replace(fill=0)

    def run(self, setting: Setting) -> Example | None:
        # Whatever NumPy raises says only that these stand-ins do not suit the function.
        with contextlib.suppress(Exception), own_warnings("ignore"), np.errstate(all="ignore"):
            stand_ins = {x: _stand_in(x.value.type, setting) for x in self._operands}
            kwargs = {key: map_leaves(stand_ins.get, value) for key, value in self._kwargs.items()}
            return Example(self._function(*map_leaves(stand_ins.get, self._args), **kwargs), stand_ins, setting)
        return None


def _is_numpy_integer(type_: Type) -> bool:
    if isinstance(type_, Array):
        return type_.ndim == 0 and type_.dtype.kind in "iu"
    return isinstance(type_, Scalar) and issubclass(type_.classes[0], np.integer)


def _stand_in(type_: Type, setting: Setting) -> Any:
    if setting.integer is not None and _is_numpy_integer(type_):
        setting = setting._replace(fill=setting.integer)
    if isinstance(type_, Array):
        return _array(type_, setting)
    if isinstance(type_, Scalar):
        (cls,) = type_.classes
        if type_.size is not None:
            return setting.sizes[type_.size]
        return cls(setting.fill) if cls in (*PYTHON_NUMBERS, *NUMPY_NUMBERS) else scalars.sample(cls)
    if type_.cls is not None and _is_random_source(type_.cls):
        return type_.cls(np.random.MT19937(0))
    raise Unsupported("no stand-in for this object")


def _array(type_: Array, setting: Setting) -> np.ndarray:
    shape = [setting.sizes.get(extent, extent) for extent in (type_.shape[axis] for axis in type_.order)]
    if sizes.estimate_of(sizes.product(shape)) > _LARGEST_EXAMPLE:
        raise Unsupported("too large for an example")
    array = np.zeros([sizes.estimate_of(extent) for extent in shape], type_.dtype)
    array = array.transpose([type_.order.index(axis) for axis in range(type_.ndim)])
    if type_.dtype.kind in "biufc":
        array[...] = _contents(array, setting.fill)
    return array if type_.is_dense() else _with_gaps(array, type_)


def _contents(array: np.ndarray, fill: float) -> Any:
    """Elements that meet some usual demand: an invertible matrix, a distribution, or an increasing vector."""
    if fill == 1 and array.ndim >= 2:
        return np.eye(*array.shape[-2:])
    if array.dtype.kind in "biu":
        return fill
    if fill == 1:
        return 1 / max(array.size, 1)
    return fill * np.arange(1, array.size + 1) if array.ndim == 1 and fill > 1 else fill


def _with_gaps(array: np.ndarray, type_: Array) -> np.ndarray:
    """A copy that is not contiguous, and is broadcast along the same axes as an array of this type."""
    spread = np.empty_like(array, shape=[2 * extent for extent in array.shape])[(slice(None, None, 2),) * array.ndim]
    spread[...] = array
    strides = [0 if known == 0 else stride for known, stride in zip(type_.strides, spread.strides, strict=True)]
    return np.lib.stride_tricks.as_strided(spread, strides=strides)


def _is_random_source(cls: type) -> bool:
    return cls.__module__.startswith("numpy.random")


def _is_typed_array(result: Any) -> bool:
    return type(result) is np.ndarray and result.dtype.kind not in "OSUT" and not result.dtype.hasobject


def has_parts(result: Any) -> bool:
    """Whether a result is a sequence of arrays, each of which gets a type of its own."""
    return isinstance(result, tuple | list) and all(isinstance(part, np.ndarray | np.generic) for part in result)


def _kind(result: Any) -> Any:
    if has_parts(result):
        return type(result), *map(_kind, result)
    return (result.dtype, result.ndim) if _is_typed_array(result) else type(result)


def type_of(result: Any, shape: Sequence[Dim | None], example: Example) -> Type:
    """The type of an example's result, or of a part of it. `shape` gives the extents that are known."""
    if type(result) in SCALAR_CLASSES:
        return Scalar.of(type(result))
    if not _is_typed_array(result):
        return Object(type(result)) if _is_random_source(type(result)) else OBJECT
    estimates = {value: sizes.estimate_of(dim) for dim, value in example.setting.sizes.items()}
    known = shape if len(shape) == result.ndim else [None] * result.ndim
    if result.ndim > 1 and any(extent is None and seen == 1 for extent, seen in zip(known, result.shape, strict=True)):
        return OBJECT  # A symbol would fail every check where this axis is broadcast, so wait for the real array.
    extents = tuple(
        sizes.new_extent(estimate=estimates.get(seen, seen)) if extent is None else extent
        for extent, seen in zip(known, result.shape, strict=True)
    )
    order = tuple(sorted(range(result.ndim), key=lambda axis: -abs(result.strides[axis])))
    if result.transpose(order).flags.c_contiguous:
        return Array.dense(result.dtype, extents, order)
    return Array(result.dtype, extents, order, (None,) * result.ndim)
