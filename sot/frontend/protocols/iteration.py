"""`iter` and `next`, and the builtin iterators that are made of others."""

from __future__ import annotations

import enum
import itertools
import operator

import numpy as np

from sot.frontend import heap, intrinsics
from sot.frontend.classinfo import is_mutable_class
from sot.frontend.intrinsics import DONE
from sot.frontend.polyfills import containers, iterators
from sot.frontend.protocols import cursors, generators
from sot.frontend.protocols.registry import Outcome, is_walked, known_items, models, new_iterator, special_method
from sot.frontend.signals import Break, Reason, TailCall, unsupported
from sot.frontend.trace import Trace
from sot.frontend.variables import (
    NONE,
    Const,
    CountVariable,
    CursorVariable,
    EnumerateVariable,
    FilterVariable,
    GeneratorVariable,
    GridVariable,
    IteratorVariable,
    MapVariable,
    StepwiseVariable,
    TupleVariable,
    Variable,
    ZipVariable,
)

_ZERO, _ONE = Const(0), Const(1)
_COMPOSITES: dict[type, tuple[type[IteratorVariable], tuple[str, ...]]] = {
    map: (MapVariable, ("function", "strict")),
    zip: (ZipVariable, ("strict",)),
    filter: (FilterVariable, ("function", "inner")),
    enumerate: (EnumerateVariable, ("inner", "position")),
    StepwiseVariable.cls: (StepwiseVariable, ("function", "inner")),
}


@models(iter)
def _iter(t: Trace, value: Variable, /) -> Outcome:
    value, cls = t.look(value), t.class_of(value)
    if isinstance(value, IteratorVariable):
        return value
    if cls is not enum.EnumType and (method := special_method(t, value, "__iter__")):
        return t.call(iterators.checked_iterator, method, value)
    if cursor := cursors.new_cursor(t, value):
        return cursor
    if not hasattr(cls, "__iter__") and special_method(t, value, "__getitem__"):
        return t.call(iterators.by_index, value)
    is_builtin = not is_mutable_class(cls) and cls.__module__ in ("builtins", "itertools")
    return value if is_builtin and hasattr(cls, "__next__") else None


@models(iter)
def _iter_until(t: Trace, function: Variable, sentinel: Variable, /) -> Outcome:
    return t.call(iterators.until, function, sentinel) if "__call__" in dir(t.class_of(function)) else None


@models(reversed)
def _reversed(t: Trace, value: Variable, /) -> Outcome:
    return cursors.new_cursor(t, value, backwards=True)


@models(next)
def _next(t: Trace, iterator: Variable, /) -> Outcome:
    if t.look_as(iterator, GeneratorVariable):
        return t.call(iterators.send, iterator, None)
    if t.look_as(iterator, IteratorVariable):
        return t.call(iterators.next_or, iterator)
    method = special_method(t, iterator, "__next__")
    return t.call(method, iterator) if method else None


@models(next)
def _next_or_default(t: Trace, iterator: Variable, default: Variable, /) -> Outcome:
    is_done = isinstance(default, Const) and default.value is DONE
    if simulated := t.look_as(iterator, IteratorVariable):
        return _advance(t, simulated) if is_done else t.call(iterators.next_or, iterator, default)
    if method := special_method(t, iterator, "__next__"):
        return t.call(iterators.next_of_object, method, iterator, default)
    raise Break(Reason.OPAQUE_CALL, f"the next step of a {t.class_of(iterator).__name__}")


def _advance(t: Trace, iterator: IteratorVariable) -> Variable | TailCall:
    """The next item, or DONE."""
    if iterator in t.state.handles:
        raise unsupported("an iterator that other code can advance")
    fields = heap.fields(t, iterator)
    values = list(fields.values())
    match iterator:
        case CursorVariable():
            return cursors.advance(t, iterator)
        case CountVariable():
            heap.edit_fields(t, iterator, position=t.compute(operator.add, fields["position"], fields["step"]))
            return fields["position"]
        case EnumerateVariable():
            return t.call(iterators.next_of_enumerate, iterator, fields["inner"])
        case ZipVariable():
            return t.call(iterators.next_of_zip, "zip", values[0], TupleVariable(values[1:]))
        case MapVariable():
            return t.call(iterators.next_of_map, values[0], values[1], TupleVariable(values[2:]))
        case FilterVariable():
            return t.call(iterators.next_of_filter, *values)
        case StepwiseVariable():
            return t.call(iterators.next_of_stepwise, *values)
    return generators.resume(t, iterator, NONE)


@models(iterators.count_one)
def _count_one(t: Trace, variable: Variable) -> Outcome:
    iterator = t.expect(variable, EnumerateVariable)
    position = heap.fields(t, iterator)["position"]
    heap.edit_fields(t, iterator, position=t.compute(operator.add, position, 1))
    return position


@models(iterators.make)
def _make(t: Trace, cls: Variable, *parts: Variable) -> Outcome:
    kind, names = _COMPOSITES[t.constant(cls)]
    keys = itertools.chain(names, (f"inner{at}" for at in itertools.count()))
    return new_iterator(t, kind(), **dict(zip(keys, parts, strict=False)))


@models(itertools.count)
def _count(t: Trace, start: Variable = _ZERO, step: Variable = _ONE) -> Outcome:
    is_plain = t.look(start).cls in (int, float) and t.look(step).cls in (int, float)
    return new_iterator(t, CountVariable(), position=start, step=step) if is_plain else None


@models(itertools.product)
def _product(t: Trace, *factors: Variable) -> Outcome:
    is_grid = factors and all(t.look(factor).cls is range for factor in factors)
    return cursors.new_cursor(t, GridVariable(factors, itertools.product)) if is_grid else None


@models(np.ndindex)
def _ndindex(t: Trace, *shape: Variable) -> Outcome:
    packed = t.look_as(shape[0], TupleVariable) if len(shape) == 1 else None
    return t.call(containers.index_grid, *(packed.fields if packed else shape))


@models(containers.make_grid)
def _make_grid(t: Trace, *ranges: Variable) -> Outcome:
    return cursors.new_cursor(t, GridVariable(ranges, np.ndindex))


@models(intrinsics.unpack)
def _unpack(t: Trace, iterable: Variable, count: Variable) -> Outcome:
    if (found := known_items(t, iterable)) is not None:
        return TupleVariable(found) if len(found) == t.constant(count) else None
    if not is_walked(t, iterable):
        return None
    return t.call(iterators.unpack, iterable, count, tuple(range(t.constant(count))))
