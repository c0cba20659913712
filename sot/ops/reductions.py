"""Reductions, contractions and scans."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sot.graph import sizes
from sot.graph.builder import Inference
from sot.graph.ir import Effect, Node, Op, Unsupported, Value
from sot.graph.sizes import Dim
from sot.graph.types import Array, Type
from sot.ops import inference
from sot.ops.families import Domain, Element, Elements, Index, Reduction, broadcast_index
from sot.ops.inference import BOOL, INT64
from sot.ops.spelling import spell

COMBINERS = (
    *(np.add, np.multiply, np.maximum, np.minimum, np.fmax, np.fmin),
    *(np.logical_and, np.logical_or, np.logical_xor, np.bitwise_and, np.bitwise_or, np.bitwise_xor),
)


def neutral_element(ufunc: np.ufunc, dtype: np.dtype) -> Any:
    """A value that a reduction can start from without changing its result."""
    if ufunc.identity is not None:
        return np.array(ufunc.identity).astype(dtype)[()]
    if ufunc in (np.fmax, np.fmin) and dtype.kind == "f":
        return np.nan
    low, high = (-np.inf, np.inf)
    if dtype.kind != "f":
        low, high = (False, True) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return low if ufunc in (np.maximum, np.fmax) else high


def _accumulator_dtype(facts: Inference, method: Any, source: Array, dtype: np.dtype | None) -> np.dtype:
    """The dtype in which `method`, a ufunc's `reduce` or `accumulate`, works."""
    ufunc = method.__self__
    if ufunc not in COMBINERS or not inference.is_numeric(source.dtype):
        raise Unsupported("not a numeric reduction")
    if dtype is not None:
        inference.cast_effects(source.dtype, dtype)  # Declines a cast that would warn in the probe below.
    try:
        result = method(np.ones(1, source.dtype), dtype=dtype).dtype
    except TypeError as error:
        raise Unsupported(str(error)) from None
    rounds = ufunc in (np.add, np.multiply)
    if not inference.is_numeric(result) or result == np.float16 or (result.kind == "c" and not rounds):
        raise Unsupported("NumPy has a loop of its own for this dtype")
    facts.effects |= inference.cast_effects(source.dtype, result)
    facts.effects |= Effect.WARNS if rounds and result.kind in "fc" else Effect.NONE
    return result


def _domain(source: Array, axes: Sequence[int], keepdims: bool) -> Domain:
    kept = [None if axis in axes else axis for axis in range(source.ndim) if keepdims or axis not in axes]
    return Domain(source.shape, inference.iteration_order(source.ndim, [source]), tuple(kept))


def _result_type(domain: Domain, dtype: np.dtype, keep_order: bool = True) -> Type:
    shape = [1 if axis is None else domain.shape[axis] for axis in domain.kept]
    ranks = [-1 if axis is None else domain.order.index(axis) for axis in domain.kept]
    return inference.array_or_scalar(
        dtype, shape, sorted(range(len(shape)), key=ranks.__getitem__) if keep_order else None
    )


@dataclasses.dataclass(frozen=True)
class Reduce(Reduction, name="reduce"):
    """`ufunc.reduce`. A second operand is the mask that `where` takes.

    If `seeded`, it starts from the neutral element, so that even a ufunc with no identity may meet no terms.
    """

    ufunc: np.ufunc
    axes: tuple[int, ...]
    keepdims: bool = False
    dtype: np.dtype | None = None
    seeded: bool = False

    def infer(self, facts: Inference, array: Value, *mask: Value) -> Type:
        dtype = _accumulator_dtype(facts, self.ufunc.reduce, array.array, self.dtype)
        needs_terms = self.ufunc.identity is None and not self.seeded
        if needs_terms:
            for axis in self.axes:
                facts.require(array.array.shape[axis] - 1)
        domain = _domain(array.array, self.axes, self.keepdims)
        for where in mask:
            if where.array.dtype != BOOL or where.array.ndim > array.array.ndim or needs_terms:
                raise Unsupported("not a mask for this reduction")
            inference.broadcast_onto(facts, where.array.shape, array.array.shape)
            domain = domain._replace(order=inference.iteration_order(array.array.ndim, [array.type, where.type]))
        facts.detail, result = domain, _result_type(domain, dtype)
        if isinstance(result, Array) and not result.is_c_contiguous:  # An empty operand may have no order to pass on.
            for extent in (array.array.shape[axis] for axis in self.axes):
                if sizes.example_of(extent) is not None and extent != 0:
                    facts.require(extent - 1)
        return result

    def python(self, names: Any, array: str, *mask: str) -> str:
        arguments = [array, repr(self.axes), names.of(self.dtype), "None", repr(self.keepdims)]
        if self.seeded:
            assert self.dtype is not None
            arguments.append(names.of(neutral_element(self.ufunc, self.dtype)))
        return spell(names, self.ufunc.reduce, [*arguments, *mask], ["where"] if mask else [])

    def domain(self, node: Node) -> Domain:
        return node.detail

    def combiner(self, node: Node) -> np.ufunc:
        return self.ufunc

    def term(self, node: Node, e: Elements, index: Index) -> Element:
        dtype = inference.dtype_of(node.result.type)
        term = e.read(node.operands[0], index, dtype)
        for mask in node.operands[1:]:
            chosen = e.read(mask, broadcast_index(mask, index), BOOL)
            term = e.compute(np.where, [chosen, term, e.literal(neutral_element(self.ufunc, dtype), dtype)], dtype)
        return term


@dataclasses.dataclass(frozen=True)
class Locate(Reduction, name="locate"):
    """`argmax` or `argmin`: the first place where an array meets its extreme, which is the second operand."""

    method: str
    axis: int | None
    keepdims: bool = False

    def _axes(self, ndim: int) -> list[int]:
        return list(range(ndim)) if self.axis is None else [self.axis]

    def infer(self, facts: Inference, array: Value, extreme: Value) -> Type:
        axes = self._axes(array.array.ndim)
        for axis in axes:
            facts.require(array.array.shape[axis] - 1)
        facts.detail = _domain(array.array, axes, self.keepdims)
        return _result_type(facts.detail, np.dtype(np.intp), keep_order=False)

    def python(self, names: Any, array: str, extreme: str) -> str:
        return f"{array}.{self.method}({self.axis}, keepdims={self.keepdims})"

    def domain(self, node: Node) -> Domain:
        return node.detail

    def combiner(self, node: Node) -> np.ufunc:
        return np.minimum

    def term(self, node: Node, e: Elements, index: Index) -> Element:
        array, extreme = node.operands
        dtype, shape = array.array.dtype, array.array.shape
        place: Dim = 0
        for axis in self._axes(len(shape)):
            place = place * shape[axis] + index[axis]
        x = e.read(array, index, dtype)
        target = e.read(extreme, tuple(0 if axis is None else index[axis] for axis in node.detail.kept), dtype)
        found = e.compute(np.equal, [x, target], BOOL)
        if dtype.kind == "f":
            found = e.compute(np.logical_or, [found, e.compute(np.isnan, [x], BOOL)], BOOL)
        return e.compute(np.where, [found, e.position(place), e.literal(np.iinfo(INT64).max, INT64)], INT64)


@functools.cache
def _reports_overflow(product: Callable[..., Any]) -> bool:
    """`@` does, and `einsum` does not. For the others, it depends on NumPy's version."""
    huge = np.full(2, 1e200)
    try:
        with np.errstate(over="raise"):
            product(*(["i,i"] if product is np.einsum else []), huge, huge)
    except FloatingPointError:
        return True
    return False


@dataclasses.dataclass(frozen=True)
class Contract(Reduction, name="contract"):
    """A sum of products. `function` is `@`, `dot`, `vdot` or `einsum`; `subscripts` says the same in einsum's way.

    Axes that are named with capitals broadcast.
    """

    function: Callable[..., Any]
    subscripts: str

    @property
    def _labels(self) -> tuple[list[str], str]:
        inputs, output = self.subscripts.split("->")
        return inputs.split(","), output

    def infer(self, facts: Inference, *operands: Value) -> Type:
        inputs, output = self._labels
        arrays = [operand.array for operand in operands]
        dtype = np.result_type(*(array.dtype for array in arrays))
        if not all(inference.is_numeric(array.dtype) for array in arrays) or dtype in (BOOL, np.float16):
            raise Unsupported("NumPy has a loop of its own for this dtype")
        if [len(labels) for labels in inputs] != [array.ndim for array in arrays]:
            raise Unsupported("the subscripts do not fit the operands")
        extents: dict[str, Dim] = {}
        for labels, array in zip(inputs, arrays, strict=True):
            for label, extent in zip(labels, array.shape, strict=True):
                if label.isupper():
                    (extents[label],) = inference.broadcast(facts, [(extents.get(label, 1),), (extent,)])
                else:
                    facts.require_equal(extents.setdefault(label, extent), extent)
        labels = "".join(extents)
        order = self._loop_order(arrays, extents)
        facts.detail = Domain(
            tuple(extents.values()), tuple(map(labels.index, order)), tuple(map(labels.index, output))
        )
        facts.effects |= Effect.WARNS if dtype.kind in "fc" and _reports_overflow(self.function) else Effect.NONE
        return inference.array_or_scalar(dtype, [extents[label] for label in output], self._result_order(arrays))

    def _result_order(self, arrays: Sequence[Array]) -> list[int]:
        """The axes that NumPy iterates over follow the operands: all for einsum, and else those of the stack."""
        inputs, output = self._labels
        summed = sorted(set("".join(inputs)) - set(output))
        free = [label for label in (*output, *summed) if self.function is np.einsum or label.isupper()]
        orders = [
            [free.index(labels[axis]) for axis in array.stepping_order if labels[axis] in free]
            for labels, array in zip(inputs, arrays, strict=True)
        ]
        outer = [axis for axis in inference.agreed_order(len(free), orders) if axis < len(output)]
        return [*outer, *range(len(outer), len(output))]

    def _loop_order(self, arrays: Sequence[Array], extents: dict[str, Dim]) -> list[str]:
        """The result's axes outside the summed ones, unless the one large operand is laid out otherwise."""
        inputs, output = self._labels
        order = [*output, *(label for label in extents if label not in output)]
        for labels, array in zip(inputs, arrays, strict=True):
            if set(labels) >= {label for label, extent in extents.items() if extent != 1}:
                return list(dict.fromkeys([*(labels[axis] for axis in array.order), *order]))
        return order

    def python(self, names: Any, *operands: str) -> str:
        prefix = [repr(self.subscripts)] if self.function is np.einsum else []
        return spell(names, self.function, [*prefix, *operands])

    def domain(self, node: Node) -> Domain:
        return node.detail

    def combiner(self, node: Node) -> np.ufunc:
        return np.add

    def indices(self, node: Node, index: Index) -> list[Index]:
        """The element of each operand that a point of the domain takes."""
        inputs, _ = self._labels
        at = dict(zip(dict.fromkeys("".join(inputs)), index, strict=True))
        pairs = zip(inputs, node.operands, strict=True)
        return [broadcast_index(operand, tuple(at[label] for label in labels)) for labels, operand in pairs]

    def term(self, node: Node, e: Elements, index: Index) -> Element:
        dtype = inference.dtype_of(node.result.type)
        factors = [e.read(x, at, dtype) for x, at in zip(node.operands, self.indices(node, index), strict=True)]
        return functools.reduce(lambda x, y: e.compute(np.multiply, [x, y], dtype), factors)


@dataclasses.dataclass(frozen=True)
class Scan(Op, name="scan"):
    """`ufunc.accumulate`."""

    ufunc: np.ufunc
    axis: int
    dtype: np.dtype | None = None
    effects = Effect.READS

    def infer(self, facts: Inference, array: Value) -> Type:
        dtype = _accumulator_dtype(facts, self.ufunc.accumulate, array.array, self.dtype)
        return Array.dense(dtype, array.array.shape, inference.iteration_order(array.array.ndim, [array.type]))

    def python(self, names: Any, array: str) -> str:
        return spell(names, self.ufunc.accumulate, [array, repr(self.axis), names.of(self.dtype)])
