"""`sot.ops.crop`. The evaluator inlines it down to `window`, which becomes a Crop node."""

from __future__ import annotations

from typing import Any, TypeVar

import numpy as np

from sot.graph import sizes
from sot.graph.builder import Inference
from sot.graph.ir import Value
from sot.graph.sizes import Dim
from sot.graph.types import Type
from sot.ops.entries import integers, runtime
from sot.ops.families import View
from sot.ops.spelling import spell, spell_tuple
from sot.ops.tagged import Tagged, array_of
from sot.ops.views import Subscript, Window, strided_view

Sample = TypeVar("Sample", np.ndarray, Tagged)
TO_THE_END = -1


def crop(x: Sample, shape: Any = None, offsets: Any = None) -> Sample:
    """A view of `x` that starts at `offsets` and has the extents `shape`, where -1 means "to the end".

    Unlike a slice, it never clamps or wraps. Under `sot.trace`, moving the window never recompiles.
    """
    array = array_of(x, "")
    extents = _per_axis(shape, "shape", TO_THE_END, array.ndim)
    starts = [runtime(offset) for offset in _per_axis(offsets, "offsets", 0, array.ndim)]
    view = window(array, tuple(starts), extents)
    return Tagged(view, x.layout, x.meta) if isinstance(x, Tagged) else view


def _per_axis(given: Any, name: str, default: int, ndim: int) -> tuple[int, ...]:
    numbers = (default,) * ndim if given is None else integers(given, name, "")
    if len(numbers) != ndim:
        raise ValueError(f"{name} has {len(numbers)} entries, but the array has {ndim} axes")
    return numbers


def window(array: np.ndarray, starts: tuple[int, ...], extents: tuple[int, ...]) -> np.ndarray:
    slices = []
    for axis, (start, extent, length) in enumerate(zip(starts, extents, array.shape, strict=True)):
        if not 0 <= start <= length:
            raise ValueError(f"the offset {start} is outside axis {axis}, whose extent is {length}")
        if not TO_THE_END <= extent <= length - start:
            raise ValueError(f"an extent of {extent} at offset {start} does not fit axis {axis}, of extent {length}")
        slices.append(slice(start, None if extent == TO_THE_END else start + extent))
    return array[(*slices, ...)]


class Crop(View, name="crop"):
    """`window`. Takes the array, an offset for each axis, then an extent for each."""

    def infer(self, facts: Inference, array: Value, *numbers: Value) -> Type:
        facts.assume = None  # A guard in place of a check would recompile when the window leaves the array.
        source = array.array
        starts = tuple(number.size for number in numbers[: source.ndim])
        extents = [number.size for number in numbers[source.ndim :]]
        shape = [_cropped(facts, *axis) for axis in zip(starts, extents, source.shape, strict=True)]
        facts.detail = Window(starts, tuple((axis, 1) for axis in range(source.ndim)))
        return strided_view(source, shape, facts.detail.steps)

    def python(self, names: Any, array: str, *numbers: str) -> str:
        ndim = len(numbers) // 2
        return spell(names, window, [array, spell_tuple(numbers[:ndim]), spell_tuple(numbers[ndim:])])

    source_index = Subscript.source_index
    covers = Subscript.covers


def _cropped(facts: Inference, start: Dim, extent: Dim, length: Dim) -> Dim:
    facts.require(start, length + 1)
    places = length - start + 1  # Where the window may end. -1 names the last of them, as an index would.
    if extent != TO_THE_END:
        facts.require(extent + 1, places + 1)
    return sizes.maximum(sizes.wrap(extent, places), 0)
