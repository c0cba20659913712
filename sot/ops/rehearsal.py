"""Finds the exact shape of a NumPy call's result, where a caller would rather pay for that than not know it.

The call is made once, on zeros of the real size, unless broadcasting gives the answer.
"""

from __future__ import annotations

import contextlib
import functools
import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sot.graph.ir import Unsupported
from sot.graph.types import Array, Scalar
from sot.ops import scalars
from sot.ops.examples import has_parts
from sot.ops.spelling import OPERATORS, PLAIN_OF_IN_PLACE
from sot.ops.symbolic import RULES, NotConstant, Stage, Symbolic, is_array, leaves
from sot.ops.warning_filters import own_warnings

_LARGEST_STAND_IN = 2**30


def _functions(names: str) -> frozenset[Any]:
    return frozenset(operator.attrgetter(name)(np) for name in names.split())


_BROADCASTING = {*OPERATORS, *PLAIN_OF_IN_PLACE.keys() - {operator.imatmul}} | _functions(
    """array asarray asanyarray ascontiguousarray asfortranarray astype clip copy isclose nan_to_num round where
    empty_like full_like ones_like zeros_like ndarray.astype ndarray.clip ndarray.copy ndarray.round"""
)
_SIZED_BY_DATA = _functions(
    """argwhere bincount compress extract flatnonzero intersect1d nonzero setdiff1d setxor1d trim_zeros union1d unique
    linalg.lstsq polyfit unique_all unique_counts unique_inverse unique_values ndarray.compress ndarray.nonzero"""
)
_SIZED_BY_LATER_ARRAYS = _functions(
    "array_split delete dsplit hsplit insert pad repeat split tile vsplit ndarray.repeat"
)
_BINNING = _functions("histogram histogram2d histogram_bin_edges")


class AlwaysFails(Unsupported):
    """A call raises whatever its arrays hold. The one argument is that error."""


class _Zeros(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype
    order: tuple[int, ...]


class _Frozen(NamedTuple):
    """A list or a slice, in a form that can be hashed."""

    cls: type
    parts: tuple[Any, ...]


def exact_shape(g: Stage, function: Any, args: Sequence[Any], kwargs: dict[str, Any], rough: Any, works: bool) -> Any:
    """The shape of a call's result, or a list with the shape of each part; or else `rough`, its shape function's.

    `works` says that the call succeeds on small stand-ins.
    """
    operands, broadcasts = list(leaves((*args, *kwargs.values()))), _broadcasts(function, args, kwargs)
    if _depends_on_data(function, args, kwargs) or (works and not broadcasts and _is_complete(rough)):
        return rough
    if works and broadcasts:
        with contextlib.suppress(NotConstant, ValueError):
            return np.broadcast_shapes(*(g.constant(x.shape) for x in operands))
    try:
        signature = _signature(g, (tuple(args), tuple(kwargs.items())), is_sized=not broadcasts)
    except NotConstant:
        return rough
    found = _rehearse(function, signature, repr(signature))
    if not isinstance(found, Exception):
        return found or rough
    # Any other function may object to the zeros themselves, as weights or as the edges of bins.
    if sum(map(is_array, operands)) <= 1 or function in RULES or isinstance(function, np.ufunc):
        raise AlwaysFails(found.with_traceback(None))
    return rough


def _is_complete(shape: Any) -> bool:
    return all(map(_is_complete, shape)) if isinstance(shape, list) else bool(shape) and None not in shape


def _broadcasts(function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> bool:
    is_elementwise = function in _BROADCASTING or (isinstance(function, np.ufunc) and function.signature is None)
    has_sequence = any(type(item) in (list, tuple, range) for item in (*args, *kwargs.values()))
    return is_elementwise and not has_sequence and "shape" not in kwargs and len(args) <= 3


def _depends_on_data(function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> bool:
    later = (*args[1:], *kwargs.values())
    if function in (operator.getitem, operator.setitem):
        return any(x.is_array and x.dtype == bool for x in leaves(args[1]))
    if function in _BINNING:
        return any(isinstance(item, str) for item in later)  # The name of a way to choose the bins.
    if function in _SIZED_BY_LATER_ARRAYS:
        return any(x.is_array and x.dtype.kind in "biu" for x in leaves(later))
    if function is np.arange:
        return any(leaves((*args, *later)))
    return function in _SIZED_BY_DATA or (function is np.where and not later)


def _signature(g: Stage, item: Any, is_sized: bool) -> Any:
    """`item` with a stand-in for each unknown. With `is_sized`, an integer may decide a shape."""
    if type(item) in (tuple, list, slice):
        items = (item.start, item.stop, item.step) if type(item) is slice else item
        parts = tuple(_signature(g, part, is_sized) for part in items)
        return parts if type(item) is tuple else _Frozen(type(item), parts)
    if not isinstance(item, Symbolic):
        return item
    type_ = item.value.type
    if isinstance(type_, Array):
        shape = g.constant(item.shape)
        if math.prod(shape) > _LARGEST_STAND_IN:
            raise NotConstant(item.value)
        return _Zeros(shape, type_.dtype, type_.order)
    if isinstance(type_, Scalar):
        is_integer = issubclass(type_.classes[0], int | np.integer | np.bool_)
        return g.constant(item) if is_integer and is_sized else scalars.sample(type_.classes[0])
    if type_.cls is None or not type_.cls.__module__.startswith("numpy.random"):
        raise NotConstant(item.value)
    return _Frozen(type_.cls, ())


def _stand_in(item: Any, is_matrix_call: bool) -> Any:
    if isinstance(item, _Zeros):
        zeros = np.zeros([item.shape[axis] for axis in item.order], item.dtype).transpose(np.argsort(item.order))
        if is_matrix_call and zeros.ndim >= 2:
            diagonal = np.arange(min(zeros.shape[-2:]))
            zeros[..., diagonal, diagonal] = 1
        return zeros
    if isinstance(item, _Frozen):
        parts = _stand_in(item.parts, is_matrix_call)
        return list(parts) if item.cls is list else slice(*parts) if item.cls is slice else item.cls(np.random.PCG64(0))
    return tuple(_stand_in(part, is_matrix_call) for part in item) if type(item) is tuple else item


@functools.lru_cache(maxsize=1024)
def _rehearse(function: Any, signature: Any, spelling: str) -> Any:
    """The result's shape, or the error, or None if nothing is learnt. `spelling` keeps 1, 1.0 and True apart."""
    try:
        args, kwargs = _stand_in(signature, "linalg" in str(getattr(function, "__module__", "")))
        with own_warnings("ignore"), np.errstate(all="ignore"):
            result = function(*args, **dict(kwargs))
    except (np.linalg.LinAlgError, ArithmeticError, MemoryError):
        return None
    except (TypeError, ValueError, IndexError) as error:
        return error.with_traceback(None)
    return [part.shape for part in result] if has_parts(result) else getattr(result, "shape", None)
