"""Sorting along the last axis."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

from sot.graph.builder import Inference
from sot.graph.ir import Value
from sot.graph.types import Array, Type
from sot.ops.alternatives import spell_with_alternative
from sot.ops.families import Borrowed


@dataclasses.dataclass(frozen=True)
class Sort(Borrowed, name="sort"):
    """`np.sort` or `np.argsort` of a real array in C order."""

    gives_places: bool = False
    is_stable: bool = False

    def infer(self, facts: Inference, array: Value) -> Type:
        return Array.dense(np.intp if self.gives_places else array.array.dtype, array.array.shape)

    def python(self, names: Any, array: str) -> str:
        function = np.argsort if self.gives_places else np.sort
        if self.is_stable:
            return spell_with_alternative(names, function, [array, repr("stable")], ["kind"])
        return f"{array}.argsort()" if self.gives_places else f"{names.of(function)}({array})"
