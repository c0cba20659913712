"""Fourier transforms along one axis."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

from sot.graph import sizes
from sot.graph.builder import Inference
from sot.graph.ir import Effect, Value
from sot.graph.types import Array, Type
from sot.ops import inference
from sot.ops.families import Borrowed
from sot.ops.spelling import spell

NORMS = ("backward", "ortho", "forward")


@dataclasses.dataclass(frozen=True)
class Fourier(Borrowed, name="fourier"):
    """`fft`, `ifft`, `rfft` or `irfft` in double precision. Takes the array, and a positive number of points."""

    kind: str
    axis: int
    norm: str = NORMS[0]
    effects = Effect.READS | Effect.WARNS

    def infer(self, facts: Inference, array: Value, points: Value) -> Type:
        shape = list(array.array.shape)
        shape[self.axis] = sizes.floordiv(points.size, 2) + 1 if self.kind == "rfft" else points.size
        return Array.dense(float if self.kind == "irfft" else complex, shape, inference.order_like(array.array, "K"))

    def python(self, names: Any, array: str, points: str) -> str:
        return spell(names, getattr(np.fft, self.kind), [array, points, repr(self.axis), repr(self.norm)])
