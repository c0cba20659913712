"""The shape and dtype of an array that is not in memory."""

from __future__ import annotations

import dataclasses
import math
import operator
from collections.abc import Iterable
from typing import Any

import numpy as np


@dataclasses.dataclass(frozen=True, init=False)
class Spec:
    """The shape and dtype of an array. An extent that depends on data is None."""

    shape: tuple[Any, ...]
    dtype: np.dtype

    def __init__(self, shape: Iterable[int | None], dtype: Any) -> None:
        extents = tuple(None if extent is None else operator.index(extent) for extent in shape)
        if any(extent is not None and extent < 0 for extent in extents):
            raise ValueError(f"the shape {extents} has a negative extent")
        object.__setattr__(self, "shape", extents)
        object.__setattr__(self, "dtype", np.dtype(dtype))

    def __str__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


def exact_spec(key: object, described: Any) -> Spec:
    """The spec of anything with a shape and a dtype, which must have no unknown extent."""
    if not (hasattr(described, "shape") and hasattr(described, "dtype")):
        raise TypeError(f"the spec of {key!r} needs a shape and a dtype, but is a {type(described).__name__}")
    spec = Spec(described.shape, described.dtype)
    if None in spec.shape:
        raise ValueError(
            f"the shape of {key!r} must be known in advance, but {spec} has an extent that depends on data"
        )
    return spec


def conforming(key: object, array: Any, spec: Spec) -> np.ndarray:
    """`array` as a plain ndarray, if it is what `spec` describes."""
    if not isinstance(array, np.ndarray | np.generic):
        raise ValueError(f"{key!r} should be an array of {spec}, but is a {type(array).__name__}")
    if (array.shape, array.dtype) != (spec.shape, spec.dtype):
        raise ValueError(f"{key!r} should be {spec}, but is {Spec(array.shape, array.dtype)}")
    return np.asarray(array)
