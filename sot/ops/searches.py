"""Searches in a sorted table."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

from sot.graph import sizes
from sot.graph.builder import Inference
from sot.graph.ir import Check, Effect, Node, Value
from sot.graph.sizes import Dim
from sot.graph.types import Type, shape_of
from sot.ops import inference
from sot.ops.families import Checked, Element, Elements, Index, Pointwise
from sot.ops.inference import BOOL, INT64
from sot.ops.spelling import spell

_FLOAT64 = np.dtype(np.float64)
# A kernel reads the whole table, to see that it is sorted. That pays for so many entries, and more for each key.
SHORT_TABLE, ENTRIES_PER_KEY = 512, 32
_HEADROOM = 4  # A table that turns out this many times longer still is left to NumPy.
_MODERATE = 1e100  # Within this range, a slope neither overflows nor divides by zero.


@dataclasses.dataclass(frozen=True)
class _Search(Checked, Pointwise):
    """Takes the keys, then tables. What NumPy gives for an unsorted table depends on its algorithm, so it is asked."""

    # The table is made for each search, which costs more than to read it.
    is_new: bool = dataclasses.field(default=False, kw_only=True)

    def _infer(self, facts: Inference, keys: Value, table: Value, dtype: np.dtype) -> Type:
        (length,) = table.array.shape
        facts.require(length - 1)
        inference.convert(facts, keys, inference.dtype_of(keys.type))
        longest = _HEADROOM * (ENTRIES_PER_KEY * sizes.product(shape_of(keys.type)) + SHORT_TABLE)
        if not self.is_new and not sizes.nonnegative(longest - length - 1):
            facts.checks.append(Check(length, longest))
        return inference.array_or_scalar(dtype, shape_of(keys.type))

    def tables(self, node: Node) -> list[Value]:
        return node.operands[1:]

    def index_shape(self, node: Node) -> tuple[Dim, ...]:
        return node.operands[1].array.shape

    def _neighbours(self, e: Elements, table: Value, at: Dim, dtype: np.dtype) -> tuple[Element, Element]:
        following = sizes.minimum(at + 1, table.array.shape[0] - 1)
        return e.read(table, (at,), dtype), e.read(table, (following,), dtype)

    def _rank(self, node: Node, e: Elements, key: Element, dtype: np.dtype, stops: np.ufunc) -> Element:
        """How many entries come before the first for which `stops(entry, key)`. A NaN key passes them all."""
        table = node.operands[1]
        return e.rank(key, table.array.shape[0], lambda at: e.compute(stops, [e.read(table, (at,), dtype), key], BOOL))


@dataclasses.dataclass(frozen=True)
class SearchSorted(_Search, name="search_sorted"):
    """`np.searchsorted`, or `np.digitize` with `right` for the left side. `dtype` is what both are compared as."""

    function: Any
    side: str
    dtype: np.dtype

    def infer(self, facts: Inference, keys: Value, table: Value) -> Type:
        if self.function is np.digitize:  # It refuses a table that is in neither order.
            facts.effects |= Effect.RAISES
        return self._infer(facts, keys, table, np.dtype(np.intp))

    def python(self, names: Any, keys: str, table: str) -> str:
        if self.function is np.digitize:
            return spell(names, np.digitize, [keys, table, repr(self.side == "left")])
        return spell(names, np.searchsorted, [table, keys, repr(self.side)])

    def out_of_range(self, node: Node, e: Elements, index: Index) -> Element:
        in_order = e.compute(np.less_equal, self._neighbours(e, node.operands[1], index[0], self.dtype), BOOL)
        return e.compute(np.logical_not, [in_order], BOOL)

    def element(self, node: Node, e: Elements, index: Index) -> Element:
        stops = np.greater_equal if self.side == "left" else np.greater
        return self._rank(node, e, e.read(node.operands[0], index, self.dtype), self.dtype, stops)


class Interpolate(_Search, name="interpolate"):
    """`np.interp(x, xp, fp)` for real values. Tables with huge, odd or nearly equal entries are left to NumPy."""

    def infer(self, facts: Inference, x: Value, xp: Value, fp: Value) -> Type:
        facts.require_equal(xp.array.shape[0], fp.array.shape[0])
        facts.require(xp.array.shape[0] - 2)
        return self._infer(facts, x, xp, _FLOAT64)

    def python(self, names: Any, *operands: str) -> str:
        return spell(names, np.interp, operands)

    def out_of_range(self, node: Node, e: Elements, index: Index) -> Element:
        def moderate(x: Element) -> Element:
            size = e.compute(np.absolute, [x], _FLOAT64)
            return e.compute(np.less, [size, e.literal(_MODERATE, _FLOAT64)], BOOL)

        _, xp, fp = node.operands
        here, following = self._neighbours(e, xp, index[0], _FLOAT64)
        is_repeated = e.compute(np.equal, [here, following], BOOL)
        apart = e.compute(np.add, [here, e.literal(1 / _MODERATE, _FLOAT64)], _FLOAT64)
        fine = e.compute(np.logical_or, [is_repeated, e.compute(np.less, [apart, following], BOOL)], BOOL)
        for value in (here, e.read(fp, index, _FLOAT64)):
            fine = e.compute(np.logical_and, [fine, moderate(value)], BOOL)
        return e.compute(np.logical_not, [fine], BOOL)

    def element(self, node: Node, e: Elements, index: Index) -> Element:
        def real(ufunc: Any, *arguments: Element) -> Element:
            return e.compute(ufunc, arguments, _FLOAT64)

        keys, xp, fp = node.operands
        last = xp.array.shape[0] - 1
        first_x, last_x = (e.read(xp, (at,), _FLOAT64) for at in (0, last))
        key = e.read(keys, index, _FLOAT64)
        x = real(np.minimum, real(np.maximum, key, first_x), last_x)
        rank = self._rank(node, e, x, _FLOAT64, np.greater)
        at = e.subscript(e.compute(np.subtract, [rank, e.literal(1, INT64)], INT64), last)
        (x0, x1), (y0, y1) = ([e.read(table, (at + step,), _FLOAT64) for step in (0, 1)] for table in (xp, fp))
        width = real(np.maximum, real(np.subtract, x1, x0), e.literal(0.5 / _MODERATE, _FLOAT64))  # The last may be 0.
        slope = real(np.divide, real(np.subtract, y1, y0), width)
        y = real(np.add, real(np.multiply, slope, real(np.subtract, x, x0)), y0)
        for knot, value in ((x0, y0), (x1, y1)):
            y = real(np.where, e.compute(np.equal, [x, knot], BOOL), value, y)
        return real(np.where, e.compute(np.less, [key, first_x], BOOL), e.read(fp, (0,), _FLOAT64), y)
