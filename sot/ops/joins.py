"""Arrays made of pieces."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

from sot.graph.builder import Inference
from sot.graph.ir import Unsupported, Value
from sot.graph.types import Array, Scalar, Type
from sot.ops import inference
from sot.ops.families import Piecewise
from sot.ops.spelling import spell, spell_tuple


@dataclasses.dataclass(frozen=True)
class Concatenate(Piecewise, name="concatenate"):
    axis: int

    def infer(self, facts: Inference, *pieces: Value) -> Type:
        arrays = [piece.array for piece in pieces]
        shape = list(arrays[0].shape)
        for array in arrays:
            if array.ndim != len(shape) or not inference.is_numeric(array.dtype):
                raise Unsupported("not numeric pieces of one rank")
            if inference.is_broadcast(array):
                raise Unsupported("a broadcast piece sways the order in a way of its own")
        for array in arrays[1:]:
            for axis, extent in enumerate(array.shape):
                if axis == self.axis:
                    shape[axis] += extent
                else:
                    facts.require_equal(shape[axis], extent)
        dtype = np.result_type(*(array.dtype for array in arrays))
        return Array.dense(dtype, shape, inference.iteration_order(len(shape), arrays))

    def python(self, names: Any, *pieces: str) -> str:
        return spell(names, np.concatenate, [spell_tuple(pieces), repr(self.axis)])

    def joined_axis(self) -> int:
        return self.axis


@dataclasses.dataclass(frozen=True)
class Vector(Piecewise, name="array"):
    """`np.array` of a flat list of scalars."""

    dtype: np.dtype

    def infer(self, facts: Inference, *items: Value) -> Type:
        for item in items:
            if not isinstance(item.type, Scalar) or not inference.is_numeric(self.dtype):
                raise Unsupported("not numeric scalars")
            inference.convert(facts, item, self.dtype)
        return Array.dense(self.dtype, [len(items)])

    def python(self, names: Any, *items: str) -> str:
        return spell(names, np.array, [spell_tuple(items), names.of(self.dtype)])
