"""Ranges, and grids of them."""

from __future__ import annotations

import operator

from sot.frontend.intrinsics import range_length
from sot.frontend.polyfills import containers
from sot.frontend.protocols.registry import Outcome, as_index, fold_values, models
from sot.frontend.trace import Trace
from sot.frontend.variables import Const, GraphVariable, GridVariable, RangeVariable, TupleVariable, Variable
from sot.graph import sizes
from sot.ops.scalars import Within


@models(range)
def _range(t: Trace, *bounds: Variable) -> Outcome:
    indices = [index for bound in bounds if (index := as_index(t, bound))]
    if not 0 < len(bounds) < 4 or len(indices) < len(bounds):
        return None
    start, stop, step = [Const(0), *indices, Const(1)] if len(bounds) == 1 else [*indices, Const(1)][:3]
    step = t.wrap(t.fix(t.number(step)))
    if isinstance(step, Const) and step.value:
        return _make_range(t, start, stop, step, Const(step.value > 0))
    return t.call(containers.range_with_step, start, stop, step)


@models(containers.make_range)
def _make_range(t: Trace, start: Variable, stop: Variable, step: Variable, ascending: Variable) -> Variable:
    low, high = (start, stop) if t.constant(ascending) else (stop, start)
    stride = step if t.constant(ascending) else t.compute(operator.neg, step)
    length = high if t.equals(low, 0) else t.compute(operator.sub, high, low)
    if not t.equals(stride, 1):
        rounded_up = t.compute(operator.add, length, t.compute(operator.sub, stride, 1))
        length = t.compute(operator.floordiv, rounded_up, stride)
    return RangeVariable([start, stop, step, length])


@models(range_length)
def _signed_length(t: Trace, numbers: Variable) -> Variable:
    return t.expect(numbers, RangeVariable).fields[3]


def _length(t: Trace, numbers: Variable) -> Variable:
    return t.compute(max, _signed_length(t, numbers), 0)


@models(len)
def _len(t: Trace, numbers: Variable, /) -> Outcome:
    return t.call(containers.as_length, _length(t, numbers)) if t.look_as(numbers, RangeVariable) else None


def item_of(t: Trace, numbers: Variable, position: Variable) -> Variable:
    start, _, step, _ = t.expect(numbers, RangeVariable).fields
    offset = position if t.equals(step, 1) else t.compute(operator.mul, position, step)
    return offset if t.equals(start, 0) else t.compute(operator.add, start, offset)


@models(operator.getitem)
def _getitem(t: Trace, numbers: Variable, key: Variable, /) -> Outcome:
    if not t.look_as(numbers, RangeVariable):
        return None
    index = as_index(t, key)
    folded = fold_values(t, operator.getitem, numbers, key)
    return t.call(containers.range_item, numbers, index) if index and not folded else folded


@models(operator.contains)
def _contains(t: Trace, numbers: Variable, item: Variable, /) -> Outcome:
    applies = t.look_as(numbers, RangeVariable) and t.look(item).cls is int
    return t.call(containers.in_range, numbers, item) if applies else None


def grid_length(t: Trace, grid: GridVariable) -> Variable:
    total: Variable = Const(1)
    for numbers in grid.fields:
        total = t.compute(operator.mul, total, _length(t, numbers))
    return total


def grid_item(t: Trace, grid: GridVariable, index: Variable) -> Variable:
    extents, positions = [_length(t, numbers) for numbers in grid.fields], [index][: len(grid.fields)]
    for extent in extents[:0:-1]:
        remainder = t.compute(operator.mod, positions[0], extent)
        positions[:1] = t.compute(operator.floordiv, positions[0], extent), remainder
    coordinates = []
    for numbers, extent, position in zip(grid.fields, extents, positions, strict=True):
        if isinstance(position, GraphVariable) and sizes.example_of(position.value.size) is None:
            position = t.wrap(t.builder.emit(Within(), position.value, t.number(extent)))
        coordinates.append(item_of(t, numbers, position))
    return TupleVariable(coordinates)


models(range.index, range.count, family=True)(fold_values)
