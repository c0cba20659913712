"""Builds the real object behind a variable, at the point where other code may see it."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from sot.frontend import intrinsics
from sot.frontend.classinfo import builtin_base, is_mutable_class
from sot.frontend.guards import Test
from sot.frontend.signals import Abandon, Break, Reason, Restart
from sot.frontend.sources import Fixed, Source
from sot.frontend.trace import Trace
from sot.frontend.variables import (
    ABSENT,
    NULL,
    OWNER,
    ClassTable,
    Const,
    DictVariable,
    DictView,
    ErrstateVariable,
    FunctionVariable,
    GeneratorVariable,
    GraphVariable,
    IteratorVariable,
    Lazy,
    ListVariable,
    Mutable,
    ObjectVariable,
    Parked,
    Record,
    SetVariable,
    SliceVariable,
    StepwiseVariable,
    Table,
    TextVariable,
    TupleVariable,
    Variable,
)
from sot.graph.ir import Constant, Effect, Value
from sot.graph.types import OBJECT, Object, Type
from sot.ops.calls import Call, Pack, Publish

_MOST_KEYS_RESUMED = 64
_SET_AT_BIRTH = ("__dict__", "__code__", "__globals__", "__closure__")


def emit(
    t: Trace,
    function: Callable[..., Any],
    *operands: Any,
    returns: Type | None = OBJECT,
    effects: Effect = Effect.PYTHON,
) -> Value:
    """Put a call into the graph. Its operands escape."""
    values = [force(t, x) if isinstance(x, Variable) else x for x in operands]
    return t.builder.emit(Call(function, (), effects, returns), *values)


def is_real(t: Trace, variable: Variable) -> bool:
    return variable.source is not None or variable in t.state.handles


def changing(t: Trace, variable: Mutable) -> Value | None:
    """The real object, if there is one, for a change to be made to."""
    if variable.source is not None:
        t.changed_classes.add(variable.cls)
    return _existing(t, variable)


def _existing(t: Trace, variable: Variable) -> Value | None:
    if variable.source is None:
        return t.state.handles.get(variable)
    return Constant(variable.source.value) if isinstance(variable.source, Fixed) else t.loader.input(variable.source)


def publish(t: Trace, table: Table, target: Value, key: Any, value: Variable) -> None:
    """Store into `target`, the real object of a table."""
    if isinstance(table, SetVariable):
        emit(t, set.add, target, value, returns=None)
    elif isinstance(table, DictVariable):
        t.builder.emit(Publish(operator.setitem), target, key, force(t, value))
    else:
        setter = type.__setattr__ if isinstance(table, ClassTable) else set_slot
        t.builder.emit(Publish(setter), target, key, force(t, value))


def set_slot(owner: Any, name: str, value: Any) -> None:
    (BaseException if isinstance(owner, BaseException) else object).__setattr__(owner, name, value)


def force(t: Trace, variable: Variable) -> Value:
    """The graph value of the real object, which is built here if it does not exist yet."""
    match variable:
        case Lazy():
            return _force_lazy(t, variable.source)
        case Const():
            return Constant(variable.value)
        case GraphVariable():
            return variable.value
        case Record():
            return _existing(t, variable) or _build_record(t, variable)
        case Mutable():
            return _existing(t, variable) or _build(t, variable)
    assert variable is NULL
    return Constant(None)


def _force_lazy(t: Trace, source: Source) -> Value:
    if t.loader.is_loaded(source) or type(t.examples[source]) is Parked:
        return force(t, t.loader.load(source))
    if source in t.loader.parking:
        t.loader.guard(Test.LACKS_TYPE, source, Parked)
    return t.loader.input(source)


def _build_record(t: Trace, record: Record) -> Value:
    values = [force(t, field) for field in record.fields]
    if record in t.state.handles:  # One of its fields holds it in turn.
        return t.state.handles[record]
    if isinstance(record, TupleVariable | SliceVariable):
        real = _pack(t, slice if isinstance(record, SliceVariable) else tuple, values)
        if record.cls not in (tuple, slice):
            real = emit(t, tuple.__new__, record.cls, real, effects=Effect.NONE)
    elif isinstance(record, TextVariable):
        real = emit(t, t.constant(record.fields[0]), *values[1:], effects=Effect.NONE, returns=Object(str))
    else:
        real = emit(t, record.build, *values, effects=Effect.NONE)
    t.state.handles[record] = real
    return real


def _pack(t: Trace, cls: type, values: list[Value]) -> Value:
    parts = [value.value for value in values if type(value) is Constant]
    if len(parts) < len(values):
        return t.builder.emit(Pack(cls), *values)
    return Constant(slice(*parts) if cls is slice else tuple(parts))


def _build(t: Trace, variable: Mutable) -> Value:
    if isinstance(variable, IteratorVariable):
        return _build_iterator(t, variable, parked=False)
    contents, handles = t.state.heap[variable], t.state.handles
    if isinstance(variable, ErrstateVariable):
        handles[variable] = emit(t, _new_errstate, contents["settings"])
    elif isinstance(variable, DictVariable) and OWNER in contents:
        force(t, contents[OWNER])
    elif isinstance(variable, FunctionVariable):
        _build_function(t, variable)
    elif (parts := _display(variable, contents)) is not None and not any(_is_virtual(t, part) for part in parts):
        handles[variable] = t.builder.emit(Pack(variable.cls), *(force(t, part) for part in parts))
    else:  # It may be part of a cycle, so it is made empty and then filled.
        _allocate(t, variable)
        _fill(t, variable)
    return handles[variable]


def _new_errstate(settings: tuple[tuple[str, Any], ...]) -> np.errstate:
    return np.errstate(**dict(settings))


def _display(variable: Mutable, contents: Any) -> list[Variable] | None:
    """What a literal would list, for a container that has one."""
    if isinstance(variable, DictVariable):
        return [part for key, value in contents.items() for part in (Const(key), value)]
    if isinstance(variable, SetVariable):
        return list(contents.values())
    return contents if isinstance(variable, ListVariable) else None


def _is_virtual(t: Trace, variable: Variable) -> bool:
    if is_real(t, variable):
        return False
    if isinstance(variable, Record):
        return any(_is_virtual(t, field) for field in variable.fields)
    return isinstance(variable, Mutable)


def _build_function(t: Trace, function: FunctionVariable) -> None:
    contents = t.state.heap[function]
    closure = contents["__closure__"]
    cells = closure.fields if isinstance(closure, TupleVariable) else ()
    new_cells = [cell for cell in cells if isinstance(cell, Mutable) and not is_real(t, cell)]
    for cell in new_cells:  # One may hold the function itself.
        _allocate(t, cell)
    t.state.handles[function] = emit(
        t, intrinsics.make_function, contents["__code__"], contents["__globals__"], closure
    )
    for variable in (*new_cells, function):
        _fill(t, variable)


def _allocate(t: Trace, variable: Mutable) -> None:
    if not isinstance(variable, ObjectVariable):
        t.state.handles[variable] = emit(t, variable.cls, returns=Object(variable.cls))
        return
    real = t.state.handles[variable] = emit(t, builtin_base(variable.cls).__new__, variable.cls)
    if attributes := t.state.heap[variable].get("__dict__"):
        # Asking for the `__dict__` makes CPython build one, so that is dropped unless something needs it.
        t.state.handles[attributes] = emit(t, object.__getattribute__, real, "__dict__", effects=Effect.READS)
        entries = {key: value for key, value in t.state.heap[attributes].items() if key is not OWNER}
        if _are_set_plainly(t, variable.cls, list(entries)):
            for name, value in entries.items():
                emit(t, setattr, real, name, value, returns=None)
        else:
            _fill(t, attributes)


def _are_set_plainly(t: Trace, cls: type, names: list[Any]) -> bool:
    """Whether `setattr` does no more with these names than to store them in an instance's `__dict__`."""
    *bases, _ = cls.__mro__
    if not all(type(name) is str and name not in vars(object) for name in names):
        return False
    if any(not is_mutable_class(base) or t.class_tables.get(base) in t.state.heap for base in bases):
        return False
    if any(name in vars(base) for base in bases for name in ("__setattr__", *names)):
        return False
    for base in bases:
        members = t.class_tables.setdefault(base, ClassTable(base)).members
        for name in ("__setattr__", *names):
            t.loader.guard(Test.LACKS, members, name)
    return True


def _fill(t: Trace, variable: Mutable) -> None:
    contents, real = t.state.heap[variable], t.state.handles[variable]
    if not isinstance(variable, Table):
        emit(t, list.extend, real, TupleVariable(contents), returns=None)
        return
    for key, value in list(contents.items()):
        if key is OWNER or value is ABSENT:
            continue
        if isinstance(variable, FunctionVariable) and key == "__wrapped__":
            emit(t, functools.update_wrapper, real, value, returns=None)
        elif isinstance(variable, DictVariable | SetVariable) or key not in _SET_AT_BIRTH:
            publish(t, variable, real, key, value)


# Iterators


def fields(t: Trace, iterator: IteratorVariable) -> dict[str, Variable]:
    return t.state.heap[iterator] if iterator in t.state.heap else t.loader.parked[iterator]


def edit_fields(t: Trace, iterator: IteratorVariable, /, **changes: Variable) -> None:
    t.state.new(iterator, fields(t, iterator) | changes)


def make_natively(t: Trace, iterator: IteratorVariable) -> Restart:
    """Trace again, with this iterator made by CPython."""
    origin = iterator.origin
    if origin is None or origin.site in t.lessons.native_calls:
        t.lessons.abandon = Abandon(Reason.GENERATOR_ESCAPES, "an earlier call")
    else:
        t.lessons.native_calls[origin.site] = Break(Reason.GENERATOR_ESCAPES, origin.name)
    return Restart()


def do_without_frame(t: Trace, generator: GeneratorVariable) -> Restart:
    """Trace again, as a pause cannot keep a generator's frame."""
    if not generator.is_stateless or generator.origin is None or generator.origin.site in t.lessons.stepwise:
        return make_natively(t, generator)
    t.lessons.stepwise.add(generator.origin.site)
    return Restart()


def park(t: Trace, variables: list[Variable]) -> list[Value]:
    """As `force`, for values that only the next segment will see."""
    for variable in variables:
        _force_around_iterators(t, variable)  # That makes real any iterator that a container holds too.
    return [_park(t, variable) for variable in variables]


def _if_read(t: Trace, variable: Variable) -> Variable:
    """A variable as the trace knows it, without loading one that it has not read under any name."""
    if type(variable) is not Lazy:
        return variable
    is_read = t.loader.is_loaded(variable.source) or id(t.examples[variable.source]) in t.loader.objects
    return t.look(variable) if is_read else variable


def _force_around_iterators(t: Trace, variable: Variable) -> None:
    variable = _if_read(t, variable)
    if isinstance(variable, GeneratorVariable):
        raise do_without_frame(t, variable)
    if isinstance(variable, IteratorVariable) and variable not in t.state.handles and _is_cheap_to_resume(t, variable):
        for field in fields(t, variable).values():
            _force_around_iterators(t, field)
    elif type(variable) is not Lazy:
        force(t, variable)


def _is_cheap_to_resume(t: Trace, iterator: IteratorVariable) -> bool:
    """To find its place in a dict or a set, a guard has to list the keys."""
    held = fields(t, iterator)
    is_keyed = isinstance(held.get("items"), DictVariable | DictView | SetVariable)
    length = held.get("length")
    return not (is_keyed and isinstance(length, Const) and length.value > _MOST_KEYS_RESUMED)


def _park(t: Trace, variable: Variable) -> Value:
    variable = _if_read(t, variable)
    if type(variable) is Lazy:
        return t.loader.input(variable.source)
    if isinstance(variable, IteratorVariable) and variable not in t.state.handles:
        return _build_iterator(t, variable, parked=True)
    return force(t, variable)


def _build_iterator(t: Trace, iterator: IteratorVariable, parked: bool) -> Value:
    is_running = any(frame.owner is iterator for frame in t.state.frames)
    can_be_native = isinstance(iterator, StepwiseVariable) and iterator.origin is not None
    if isinstance(iterator, GeneratorVariable) or ((is_running or can_be_native) and not parked):
        raise make_natively(t, iterator)
    contents = fields(t, iterator)
    if parked:
        flags = {key: x.value for key, x in contents.items() if isinstance(x, Const) and x.cls is bool}
        layout = Parked.layout_of(type(iterator), iterator.cls, tuple(contents), tuple(flags.items()))
        values = [_park(t, field) for key, field in contents.items() if key not in flags]
        real = emit(t, Parked, layout, *values, effects=Effect.NONE)
    else:
        real = emit(t, iterator.build, iterator.cls, *contents.values())
    t.state.handles[iterator] = real
    return real
