"""`sot.ops.reshape`. The evaluator inlines it down to `scaled` and `view_as`."""

from __future__ import annotations

import dataclasses
import math
from typing import Any

import numpy as np

from sot.graph import sizes
from sot.graph.builder import Inference
from sot.graph.ir import Effect, Value
from sot.graph.types import Array, Type
from sot.ops.entries import entries, integers, is_sequence, items_of
from sot.ops.spelling import spell, spell_tuple
from sot.ops.tagged import Tagged, array_of, check_layout
from sot.ops.views import Reinterpretation

THE_REST = -1
NEW_AXIS = -1
_TOLERANCE = 1e-6


def reshape(
    x: Any, shape: Any = None, *, rel_shape: Any = None, src_dims: Any = None, layout: str | None = None
) -> Any:
    """A view of `x` with the same elements in C order. It raises ValueError rather than copy.

    x: an ndarray or a Tagged; or a list or tuple of them, which gives a list.
    shape: the new extents, of which one may be -1. For a batch, it may hold one row for each sample.
    rel_shape: the new extents as multiples of the old; likewise.
    src_dims: the source axis of each new axis, or -1 for a new axis of 1.
    layout: the result's layout. By default it is kept only where no axis can have changed its meaning.
    """
    if shape is not None and (rel_shape is not None or src_dims is not None):
        raise ValueError("shape cannot be given together with rel_shape or src_dims")
    if not isinstance(x, (list, tuple)):
        return _reshape_sample(x, shape, rel_shape, src_dims, layout, "")
    shapes, rel_shapes = _rows(shape, "shape", len(x)), _rows(rel_shape, "rel_shape", len(x))
    return [
        _reshape_sample(sample, shapes[at], rel_shapes[at], src_dims, layout, f"sample {at}: ")
        for at, sample in enumerate(x)
    ]


def _rows(given: Any, name: str, count: int) -> tuple[Any, ...]:
    """The argument for each of `count` samples."""
    rows = items_of(given) if is_sequence(given) else ()
    is_nested = given.ndim > 1 if isinstance(given, np.ndarray) else len(rows) > 0 and is_sequence(rows[0])
    if not is_nested:
        return (given,) * count
    if len(rows) != count:
        raise ValueError(f"{name} has {len(rows)} rows for {count} samples")
    return rows


def _reshape_sample(x: Any, shape: Any, rel_shape: Any, src_dims: Any, layout: str | None, where: str) -> Any:
    array = array_of(x, where)
    sources = None if src_dims is None else _sources(src_dims, array.shape, where)
    if shape is not None:
        extents = integers(shape if is_sequence(shape) else (shape,), "shape", where)
    elif rel_shape is not None:
        extents = _relative(entries(rel_shape, "rel_shape", where), array.shape, sources, where)
    else:
        extents = array.shape if sources is None else _selected(array.shape, sources, where)
    view = view_as(array, extents, where)
    if layout is not None:
        check_layout(layout, len(extents), where)
        return Tagged(view, layout, x.meta if isinstance(x, Tagged) else None)
    if not isinstance(x, Tagged):
        return view
    return Tagged(view, _following(x.layout, sources) if shape is None and rel_shape is None else "", x.meta)


def _sources(src_dims: Any, shape: tuple[int, ...], where: str) -> tuple[int, ...]:
    sources = tuple([fixed(axis) for axis in integers(src_dims, "src_dims", where)])
    seen: tuple[int, ...] = ()
    for axis in sources:
        if not NEW_AXIS <= axis < len(shape):
            raise ValueError(f"{where}src_dims names axis {axis}, but the array has {len(shape)} axes")
        if axis in seen:
            raise ValueError(f"{where}src_dims names axis {axis} twice")
        for earlier in seen:
            if earlier > axis != NEW_AXIS and shape[earlier] > 1 and shape[axis] > 1:
                raise ValueError(
                    f"{where}src_dims moves no data, so use np.transpose to swap axes {axis} and {earlier}"
                )
        seen += () if axis == NEW_AXIS else (axis,)
    return sources


def fixed(axis: int) -> int:
    """When traced, `axis` is a guarded constant."""
    return axis


def _extents_of(shape: tuple[int, ...], sources: tuple[int, ...]) -> tuple[int, ...]:
    return tuple([1 if axis == NEW_AXIS else shape[axis] for axis in sources])


def _selected(shape: tuple[int, ...], sources: tuple[int, ...], where: str) -> tuple[int, ...]:
    for axis, extent in enumerate(shape):
        if axis not in sources and extent != 1:
            raise ValueError(f"{where}src_dims can drop only axes of 1, and axis {axis} has extent {extent}")
    return _extents_of(shape, sources)


def _relative(
    factors: tuple[Any, ...], shape: tuple[int, ...], sources: tuple[int, ...] | None, where: str
) -> tuple[int, ...]:
    bases = shape[: len(factors)] if sources is None else _extents_of(shape, sources)
    if len(factors) != len(bases):
        limit = "the array has" if sources is None else "src_dims names"
        raise ValueError(f"{where}rel_shape has {len(factors)} entries, but {limit} {len(bases)} axes")
    return tuple([scaled(factor, base, where) for factor, base in zip(factors, bases, strict=True)])


def scaled(factor: Any, extent: int, where: str) -> int:
    if isinstance(factor, bool) or not isinstance(factor, int | float | np.integer | np.floating):
        raise TypeError(f"{where}the entries of rel_shape must be real numbers, not {type(factor).__name__}")
    if factor == THE_REST:
        return THE_REST
    if factor < 0:
        raise ValueError(f"{where}rel_shape has the negative entry {factor}")
    product = float(factor) * extent
    if not (math.isfinite(product) and math.isclose(product, round(product), rel_tol=_TOLERANCE)):
        raise ValueError(f"{where}rel_shape asks for {factor} times an extent of {extent}, which is not whole")
    return round(product)


def _following(layout: str, sources: tuple[int, ...] | None) -> str:
    if sources is None or not layout:
        return layout
    return "" if NEW_AXIS in sources else "".join([layout[axis] for axis in sources])


def view_as(array: np.ndarray, extents: tuple[int, ...], where: str) -> np.ndarray:
    shape = _solved(extents, array.size, where)
    try:
        return array.reshape(shape, copy=False)
    except ValueError as error:
        if array.flags.c_contiguous:
            raise ValueError(f"{where}{error}") from None
    raise ValueError(
        f"{where}an array of shape {array.shape} with these strides has no view of shape {shape}; "
        "copy it first with np.ascontiguousarray"
    )


def _solved(extents: tuple[int, ...], size: int, where: str) -> tuple[int, ...]:
    if extents.count(THE_REST) > 1 or any(extent < THE_REST for extent in extents):
        raise ValueError(f"{where}the shape {extents} may have one -1, and no other negative extent")
    if THE_REST in extents and 0 in extents:
        raise ValueError(f"{where}the -1 in the shape {extents} could be anything beside a 0")
    known = abs(math.prod(extents))
    shape = tuple(size // known if extent == THE_REST else extent for extent in extents)
    if math.prod(shape) != size:
        raise ValueError(f"{where}{size} elements do not fit the shape {extents}")
    return shape


@dataclasses.dataclass(frozen=True)
class ViewAs(Reinterpretation, name="view_as"):
    """`view_as`, which looks at the real strides. Takes the array, then the extents."""

    where: str = ""
    effects = Effect.RAISES

    def infer(self, facts: Inference, array: Value, *numbers: Value) -> Type:
        source, extents = array.array, [number.size for number in numbers]
        known = sizes.product(extent for extent in extents if extent != THE_REST)
        is_solvable = extents.count(THE_REST) == 1 and facts.proves(known - 1)
        rest = sizes.floordiv(source.size, known) if is_solvable else THE_REST
        wanted = [rest if extent == THE_REST else extent for extent in extents]
        shape = tuple(extent if facts.proves(extent) else sizes.new_extent() for extent in wanted)
        if source.is_c_contiguous:
            return Array.dense(source.dtype, shape)
        return Array(source.dtype, shape, tuple(range(len(shape))), (None,) * len(shape))

    def python(self, names: Any, array: str, *extents: str) -> str:
        return spell(names, view_as, [array, spell_tuple(extents), repr(self.where)])
