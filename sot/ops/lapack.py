"""The functions of `np.linalg` that are one call of LAPACK."""

from __future__ import annotations

import dataclasses
import importlib
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sot.graph import sizes
from sot.graph.builder import Inference
from sot.graph.ir import Effect, Unsupported, Value
from sot.graph.sizes import Dim
from sot.graph.types import Type
from sot.ops import inference
from sot.ops.families import Borrowed
from sot.ops.spelling import spell

_GUFUNCS = importlib.import_module("numpy.linalg._umath_linalg")


@dataclasses.dataclass(frozen=True)
class Lapack(Borrowed, name="lapack"):
    """`function(*arrays, *options)`, which gives just what NumPy's gufunc named `routine` gives.

    Takes an int that is 0 unless the call must be left to NumPy. Then come arrays in double precision, each with
    the routine's core axes, and all with one more axis or none. The node's detail lists the core extents.
    """

    function: Callable[..., Any]
    routine: str
    options: tuple[Any, ...] = ()
    effects = Effect.READS | Effect.RAISES

    @property
    def gufunc(self) -> np.ufunc:
        if not hasattr(_GUFUNCS, self.routine):
            raise Unsupported("NumPy has renamed this routine")
        return getattr(_GUFUNCS, self.routine)

    def dtypes(self, first: np.dtype) -> tuple[np.dtype, ...]:
        """Those of the operands and the results."""
        return next(tuple(map(np.dtype, x.replace("->", ""))) for x in self.gufunc.types if x[0] == first.char)

    def infer(self, facts: Inference, trouble: Value, *arrays: Value) -> Sequence[Type]:
        facts.require(trouble.size, 1)
        if self.routine.endswith("det"):  # The others run under an errstate of their own.
            facts.effects |= Effect.WARNS
        cores = [re.findall(r"\w+", core) for core in re.findall(r"\(.*?\)", str(self.gufunc.signature))]
        stack = arrays[0].array.shape[:-2]
        extents: dict[str, Dim] = {}
        for core, x in zip(cores, arrays, strict=False):
            for label, extent in zip(core, x.array.shape[len(stack) :], strict=True):
                facts.require_equal(extents.setdefault(label, extent), extent)
                facts.require(extent - 1)
        if any("p" in core for core in cores):
            extents["p"] = sizes.minimum(extents["m"], extents["n"], facts.assume)
        facts.detail = tuple(extents.values())
        outputs = list(zip(self.dtypes(arrays[0].array.dtype), cores, strict=True))[len(arrays) :]
        return [inference.array_or_scalar(dtype, [*stack, *map(extents.__getitem__, core)]) for dtype, core in outputs]

    def python(self, names: Any, trouble: str, *arrays: str) -> str:
        return spell(names, self.function, [*arrays, *map(repr, self.options)])
