"""Iterators and generators."""

from __future__ import annotations

import itertools
import operator
from typing import Any

import numpy as np

from sot.frontend import heap, intrinsics, sources
from sot.frontend.intrinsics import DONE
from sot.frontend.polyfills import iterators
from sot.frontend.protocols import sequences
from sot.frontend.protocols.classes import call_special
from sot.frontend.protocols.numeric import result_of, stage
from sot.frontend.protocols.registry import entries_behind, is_none, known_items, models, throw, user_method, view_item
from sot.frontend.signals import Break, Reason, Reveal, TailCall, Thrown, unsupported
from sot.frontend.sources import Source, computed
from sot.frontend.state import Frame
from sot.frontend.trace import Trace
from sot.frontend.variables import (
    NONE,
    Const,
    CountVariable,
    CursorVariable,
    DictVariable,
    DictView,
    EnumerateVariable,
    FilterVariable,
    GeneratorVariable,
    GraphVariable,
    GridVariable,
    IteratorVariable,
    Lazy,
    ListVariable,
    MapVariable,
    OpenList,
    RangeVariable,
    TupleVariable,
    Variable,
    ZipVariable,
)
from sot.graph import sizes
from sot.graph.types import Array
from sot.ops.scalars import Within
from sot.ops.symbolic import Symbolic

FINISHED = Const(DONE)
_SAMPLES: dict[Any, Any] = {np.ndarray: np.zeros(1), range: range(1), list: [], tuple: (), dict: {}}


def _new(t: Trace, variable: IteratorVariable, **fields: Variable) -> IteratorVariable:
    variable.site = t.state.outer_site, f"{variable.cls.__name__}()"  # type: ignore[union-attr]
    return t.state.new(variable, fields)


def _length(t: Trace, items: Variable) -> Variable | None:
    """How many items a cursor has to walk. It may be negative for none."""
    match items := t.look(items):
        case RangeVariable():
            return items.fields[3]
        case GridVariable():
            total: Variable = Const(1)
            for numbers in items.fields:
                total = t.compute(operator.mul, total, sequences.length_of(t, numbers))
            return total
        case GraphVariable() if isinstance(items.value.type, Array) and items.value.type.ndim:
            return result_of(t, Symbolic(stage(t), items.value).shape[0])
        case TupleVariable() | ListVariable():
            return sequences.length_of(t, items)
        case DictVariable() | DictView():
            return Const(len(entries_behind(t, items)))
    found = known_items(t, items)
    return None if found is None else Const(len(found))


def _cursor(t: Trace, items: Variable, backwards: bool) -> Variable | None:
    items = t.look(items)
    length = _length(t, items)
    if length is None or (backwards and items.cls in (set, frozenset)):
        return None
    cls: Any = items.cls
    if not isinstance(items, GridVariable):
        sample = _SAMPLES.get(tuple if isinstance(items, TupleVariable) else cls)
        sample = getattr({}, t.constant(items.fields[1]))() if isinstance(items, DictView) else sample
        cls = type(
            (reversed if backwards else iter)(
                sample if sample is not None else items.value if isinstance(items, Const) else cls()
            )
        )
    is_open = isinstance(items, ListVariable) and isinstance(heap.list_contents(t, items), OpenList)
    unrolled = not (is_open or isinstance(items, RangeVariable | GridVariable | GraphVariable))
    flags = {"backwards": Const(backwards), "spent": Const(False), "unrolled": Const(unrolled)}
    return _new(t, CursorVariable(cls), items=items, position=Const(0), length=length, **flags)


@models(iter)
def _iter(t: Trace, value: Variable) -> Any:
    value = t.look(value)
    if isinstance(value, IteratorVariable):
        return value
    if not isinstance(value, GridVariable) and (method := user_method(t, value, "__iter__")):
        return t.call(iterators.checked_iterator, *call_special(t, method, value)[:1], value)
    if cursor := _cursor(t, value, backwards=False):
        return cursor
    cls = t.class_of(value)
    if user_method(t, value, "__getitem__") and not hasattr(cls, "__iter__"):
        return t.call(iterators.by_index, value)
    return (
        value
        if hasattr(cls, "__next__") and not heap.is_mutable_class(cls) and cls.__module__ in ("builtins", "itertools")
        else None
    )


models(iter)(lambda t, function, sentinel: t.call(iterators.until, function, sentinel))
models(reversed)(lambda t, value: _cursor(t, value, backwards=True))


@models(next)
def _next(t: Trace, iterator: Variable, *default: Variable) -> Any:
    if len(default) > 1 or (
        not isinstance(t.look(iterator), IteratorVariable) and not user_method(t, iterator, "__next__")
    ):
        return None
    if default and isinstance(fallback := t.look(default[0]), Const) and fallback.value is DONE:
        return advance(t, iterator)
    if not default and isinstance(t.look(iterator), GeneratorVariable):
        return t.call(iterators.send, iterator, None)
    if not default and (method := user_method(t, iterator, "__next__")):
        return call_special(t, method, iterator)
    return t.call(iterators.next_or, iterator, *default)


def advance(t: Trace, iterator: Variable) -> Variable | TailCall:
    """The next item, or DONE."""
    iterator = t.look(iterator)
    if not isinstance(iterator, IteratorVariable):
        if method := user_method(t, iterator, "__next__"):
            return t.call(iterators.next_of_object, *call_special(t, method, iterator)[:1], iterator)
        raise Break(Reason.OPAQUE_CALL, f"the next step of a {t.class_of(iterator).__name__}")
    if iterator in t.state.handles:
        raise unsupported("an iterator that other code can advance")
    fields = heap.fields(t, iterator)
    values = list(fields.values())
    match iterator:
        case CursorVariable():
            more = _has_more(t, iterator)
            if isinstance(more, Const):
                return _take(t, iterator) if more.value else _finish(t, iterator)
            return t.call(iterators.next_of_cursor, iterator, more)
        case CountVariable():
            following = t.compute(operator.add, fields["position"], fields["step"])
            heap.edit_fields(t, iterator, position=following)
            return fields["position"]
        case EnumerateVariable():
            return t.call(iterators.next_of_enumerate, iterator, fields["inner"])
        case ZipVariable():
            return t.call(iterators.next_of_zip, "zip", values[0], TupleVariable(values[1:]))
        case MapVariable():
            return t.call(iterators.next_of_map, values[0], values[1], TupleVariable(values[2:]))
        case FilterVariable():
            return t.call(iterators.next_of_filter, *values)
    return _resume(t, iterator, NONE)


def _has_more(t: Trace, cursor: CursorVariable) -> Variable:
    fields = heap.fields(t, cursor)
    items, position, length = (t.look(fields[key]) for key in ("items", "position", "length"))
    if t.constant(fields["spent"]):
        return Const(False)
    if isinstance(items, ListVariable):
        now = _length(t, items)
        if t.constant(fields["backwards"]) and t.compute(operator.lt, position, length).value is not False:  # type: ignore[attr-defined]
            inside = t.compute(operator.le, t.compute(operator.sub, length, position), now)
            return t.compute(operator.and_, inside, t.compute(operator.lt, position, length))
        length = length if t.constant(fields["backwards"]) else now  # type: ignore[assignment]
    elif isinstance(items, DictVariable | DictView) and t.constant(_length(t, items)) != t.constant(length):  # type: ignore[arg-type]
        raise throw(t, RuntimeError, "dictionary changed size during iteration")
    more = t.compute(operator.lt, position, length)
    if isinstance(position, GraphVariable) and t.constant(fields["unrolled"]):
        # The loop was resumed after a break. Each segment takes one item, so that one variant serves every lap.
        if position.value not in t.loader.inputs.values():
            raise Reveal("the position in a container")
        return Const(t.constant(more))
    return more


@models(iterators.finish)
def _finish(t: Trace, cursor: Variable) -> Variable:
    cursor = t.look(cursor)
    if isinstance(t.look(heap.fields(t, cursor)["items"]), ListVariable):  # type: ignore[arg-type]
        heap.edit_fields(t, cursor, spent=Const(True))  # type: ignore[arg-type]
    return FINISHED


@models(iterators.take)
def _take(t: Trace, cursor: Any) -> Any:
    fields = heap.fields(t, cursor := t.look(cursor))
    items, index = t.look(fields["items"]), fields["position"]
    if t.constant(fields["backwards"]):
        index = t.compute(operator.sub, t.compute(operator.sub, fields["length"], 1), index)
    if isinstance(items, RangeVariable):
        item = sequences.range_item(t, items, index)
    elif isinstance(items, GridVariable):
        item = _grid_item(t, items, index)
    elif isinstance(items, GraphVariable):
        item = result_of(t, Symbolic(stage(t), items.value)[stage(t).wrap(t.scalar(index))])  # type: ignore[arg-type,index]
    elif isinstance(items, DictVariable | DictView) and isinstance(index, Const):
        item = view_item(t, items, *list(entries_behind(t, items).items())[index.value])  # Not listed at every step.
    elif (found := known_items(t, items)) is not None:
        sequence, at = _sequence_source(t, items), t.source_of(t.number(index))
        is_moving = sequence and at and not isinstance(t.look(index), Const)
        item = Lazy(sources.item(sequence, at)) if is_moving else found[t.constant(index)]
    else:
        item = sequences.getitem(t, items, index)
    heap.edit_fields(t, cursor, position=t.compute(operator.add, fields["position"], 1))
    return item


def _sequence_source(t: Trace, items: Variable) -> Source | None:
    """Where a guard can find the items of a real container that the trace has not changed."""
    if isinstance(items, DictView):
        table = t.look(items.fields[0])
        is_unchanged = table.source is not None and table not in t.state.heap
        view = getattr(dict, t.constant(items.fields[1]))
        return computed(tuple, computed(view, table.source)) if is_unchanged else None
    if items.source is None or items in t.state.heap:
        return None
    return items.source if isinstance(items, TupleVariable | ListVariable) else computed(tuple, items.source)


def _grid_item(t: Trace, grid: GridVariable, index: Variable) -> Variable:
    coordinates = []
    for depth, numbers in reversed(list(enumerate(grid.fields))):
        extent = sequences.length_of(t, numbers)
        position = t.compute(operator.mod, index, extent) if depth else index
        if depth:
            index = t.compute(operator.floordiv, index, extent)
        if isinstance(position, GraphVariable) and sizes.example_of(position.value.size) is None:
            position = t.wrap(t.builder.emit(Within(), position.value, t.scalar(extent)))
        coordinates.append(sequences.range_item(t, t.look(numbers), position))
    return TupleVariable(reversed(coordinates))


@models(iterators.count_one)
def _count_one(t: Trace, iterator: Any) -> Variable:
    iterator = t.look(iterator)
    if not isinstance(iterator, EnumerateVariable) or iterator in t.state.handles:
        raise unsupported("an enumerate that other code can advance")
    position = heap.fields(t, iterator)["position"]
    heap.edit_fields(t, iterator, position=t.compute(operator.add, position, 1))
    return position


@models(iterators.make)
def _make(t: Trace, cls: Variable, *parts: Variable) -> Variable:
    """A map, zip, filter or enumerate over iterators."""
    kind, names = {
        map: (MapVariable, ("function", "strict")),
        zip: (ZipVariable, ("strict",)),
        filter: (FilterVariable, ("function", "inner")),
        enumerate: (EnumerateVariable, ("inner", "position")),
    }[t.constant(cls)]
    return _new(t, kind(), **dict(zip([*names, *(f"inner{at}" for at in range(len(parts)))], parts, strict=False)))


@models(itertools.count)
def _count(t: Trace, start: Variable = Const(0), step: Variable = Const(1)) -> Variable | None:  # noqa: B008
    is_plain = t.look(start).cls in (int, float) and t.look(step).cls in (int, float)
    return _new(t, CountVariable(), position=start, step=step) if is_plain else None


@models(itertools.product)
def _product(t: Trace, *factors: Variable) -> Any:
    if factors and all(t.look(factor).cls is range for factor in factors):
        return t.call(iter, GridVariable(factors, itertools.product))
    return None


def counted_parts(t: Trace, iterator: Variable) -> list[IteratorVariable] | None:
    """The cursors and counters that each move one place when `iterator` does, if it is made of nothing else."""
    iterator = t.look(iterator)
    if not isinstance(iterator, IteratorVariable) or iterator in t.state.handles:
        return None
    fields = heap.fields(t, iterator)
    if isinstance(iterator, CursorVariable):
        return None if t.constant(fields["spent"]) else [iterator]
    if isinstance(iterator, CountVariable):
        return [iterator] if all(t.look(field).cls is int for field in fields.values()) else None
    if isinstance(iterator, GeneratorVariable):
        return _counted_parts_of_generator(t, fields["frame"])
    if not isinstance(iterator, EnumerateVariable | ZipVariable | MapVariable):
        return None
    parts: list[IteratorVariable] = [iterator] if isinstance(iterator, EnumerateVariable) else []
    for inner in (field for key, field in fields.items() if key.startswith("inner")):
        if (found := counted_parts(t, inner)) is None:
            return None
        parts += found
    return parts if len(set(parts)) == len(parts) else None


def involves_generator(t: Trace, iterator: Variable) -> bool:
    iterator = t.look(iterator)
    fields = heap.fields(t, iterator) if isinstance(iterator, IteratorVariable) else {}
    inner = (field for key, field in fields.items() if key.startswith("inner"))
    return isinstance(iterator, GeneratorVariable) or any(involves_generator(t, x) for x in inner)


def _counted_parts_of_generator(t: Trace, frame: Variable) -> list[IteratorVariable] | None:
    """Those of the loop that a generator is suspended in. The caller finds out if it yields once on each lap."""
    if not isinstance(frame, Frame):
        return None
    innermost = next((x for x in reversed(frame.stack) if isinstance(x, IteratorVariable)), None)
    parts = counted_parts(t, innermost) if innermost else None
    return parts if parts and sum(isinstance(part, CursorVariable) for part in parts) == 1 else None


# Generators


@models(iterators.resume)
def _resume(t: Trace, generator: Any, value: Variable) -> Variable:
    """The generator's frame, ready to run; or DONE."""
    fields = heap.fields(t, generator := t.look(generator))
    status = t.constant(fields["status"])
    if status == "finished":
        heap.edit_fields(t, generator, result=NONE)
        return FINISHED
    if status == "running":
        raise throw(t, ValueError, "generator already executing")
    if status == "fresh" and not is_none(t, value):
        raise throw(t, TypeError, "can't send non-None value to a just-started generator")
    frame: Frame = fields["frame"].copy()  # type: ignore[attr-defined]
    frame.owner, frame.branchings = generator, t.branchings
    frame.stack.append(value)
    frame.pc += 1
    heap.edit_fields(t, generator, frame=NONE, status=Const("running"))
    t.state.scopes = tuple(scope for scope in t.state.scopes if scope is not generator)
    return frame


@models(iterators.resume_with_error)
def _resume_with_error(t: Trace, generator: Any, error: Variable) -> Variable:
    fields = heap.fields(t, generator := t.look(generator))
    if t.constant(fields["status"]) == "finished":
        raise Thrown(error)
    suspended = fields["frame"]
    if isinstance(suspended, Frame) and suspended.flow.delegates_at(suspended.pc):
        raise heap.make_natively(t, generator)
    frame: Any = _resume(t, generator, NONE)
    frame.pc -= 1
    frame.throwing = error
    return frame


models(iterators.returned_by)(lambda t, generator: heap.fields(t, t.look(generator))["result"])


def _generator_method(method: Any, polyfill: Any) -> None:
    models(method)(
        lambda t, generator, *args: (
            t.call(polyfill, generator, *args) if isinstance(t.look(generator), GeneratorVariable) else None
        )
    )


for _name in ("send", "throw", "close"):
    _generator_method(getattr(GeneratorVariable.cls, _name), getattr(iterators, _name))


@models(intrinsics.unpack)
def _unpack(t: Trace, iterable: Variable, count: Variable) -> Any:
    found = known_items(t, iterable)
    if found is not None:
        return TupleVariable(found) if len(found) == t.constant(count) else None
    iterable = t.look(iterable)
    if not hasattr(t.class_of(iterable), "__iter__") or (_length(t, iterable) is None and iterable.cls is np.ndarray):
        return None
    return t.call(iterators.unpack, iterable, count, tuple(range(t.constant(count))))
