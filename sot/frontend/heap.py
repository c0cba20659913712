"""Reads and changes mutable objects, and builds the real object when a virtual one escapes.

A change is always noted in the state. If the object is real it also becomes a node, so that the graph itself is the
log of side effects, in program order.
"""

from __future__ import annotations

import enum
import functools
import operator
import types
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from sot.frontend import intrinsics
from sot.frontend.guards import Test
from sot.frontend.intrinsics import MISSING
from sot.frontend.loader import LONGEST_TRACKED, constant, is_deeply_constant
from sot.frontend.signals import Abandon, Break, Reason, Restart, Reveal, unsupported
from sot.frontend.sources import Argument, Attribute, Fixed, Source, computed, item
from sot.frontend.trace import Trace
from sot.frontend.variables import (
    NULL,
    CellVariable,
    ClassTable,
    Const,
    DictVariable,
    ErrstateVariable,
    FunctionVariable,
    GeneratorVariable,
    GraphVariable,
    IteratorVariable,
    Lazy,
    ListVariable,
    Mutable,
    ObjectVariable,
    OpenList,
    Parked,
    PartialVariable,
    Record,
    SetVariable,
    SliceVariable,
    Table,
    TupleVariable,
    Variable,
)
from sot.frontend.variables.containers import COMPLETE, OWNER
from sot.graph.ir import Constant, Effect, Undefined, Value
from sot.graph.types import OBJECT, SCALAR_CLASSES, Object, Scalar, Type
from sot.ops.calls import Call, Pack, Publish

ABSENT = Const(MISSING)
CONTENTS = "cell_contents"
_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8


def emit(
    t: Trace,
    function: Callable[..., Any],
    *operands: Any,
    returns: Type | None = OBJECT,
    effects: Effect = Effect.PYTHON,
) -> Value:
    values = [force(t, x) if isinstance(x, Variable) else x for x in operands]
    return t.builder.emit(Call(function, (), effects, returns), *values)


def handle(t: Trace, variable: Mutable) -> Value | None:
    """The real object, if there is one."""
    if variable.source is None:
        return t.state.handles.get(variable)
    return Constant(variable.source.value) if isinstance(variable.source, Fixed) else t.loader.input(variable.source)


def is_real(t: Trace, variable: Mutable) -> bool:
    return variable.source is not None or variable in t.state.handles


def changing(t: Trace, variable: Mutable) -> Value | None:
    if variable.source is not None:
        t.changed_classes.add(variable.cls)
    return handle(t, variable)


# Tables


def namespace(t: Trace, scope: dict[str, Any]) -> DictVariable:
    table = t.loader.load(Fixed(scope))
    assert isinstance(table, DictVariable)
    return table


def is_mutable_class(cls: type) -> bool:
    return bool(cls.__flags__ & _HEAP_TYPE) and not cls.__flags__ & _IMMUTABLE_TYPE


def class_table(t: Trace, cls: type) -> ClassTable:
    if cls not in t.class_tables:
        t.class_tables[cls] = ClassTable(type(cls), Fixed(cls))
    return t.class_tables[cls]


def lookup(t: Trace, table: Table, key: Any) -> Variable | None:
    contents = t.state.heap.get(table, {})
    found = contents.get(key)
    if found is None and table.source is not None and COMPLETE not in contents:
        found = original(t, table, key)
    return None if found is ABSENT else found


def _has_attribute(owner: Any, name: str) -> bool:
    try:
        object.__getattribute__(owner, name)
    except (AttributeError, ValueError):
        return False
    return True


def original(t: Trace, table: Table, key: Any) -> Variable:
    """What a real object held under `key` as the trace began."""
    if key not in table.original:
        source: Any = table.source
        if isinstance(table, DictVariable | SetVariable | ClassTable):
            if isinstance(table, ClassTable):
                source = table.original.setdefault(OWNER, Fixed(vars(source.value)))
            present, found = key in t.examples[source], item(source, key)
            t.loader.guard(Test.CONTAINS if present else Test.LACKS, source, key)
            table.original[key] = (
                ABSENT if not present else constant(key) if isinstance(table, SetVariable) else Lazy(found)
            )
        else:
            present = _has_attribute(t.examples[source], key)
            custom = isinstance(table, ObjectVariable) and hasattr(table.cls, "__getattr__")
            if not present or custom:
                t.loader.guard(Test.IS, computed(_has_attribute, source, key), present)
            found = (
                computed(object.__getattribute__, source, key) if _overrides_lookup(table) else Attribute(source, key)
            )  # type: ignore[assignment]
            table.original[key] = Lazy(found) if present else ABSENT
    return table.original[key]


def _overrides_lookup(table: Table) -> bool:
    return isinstance(getattr(table.cls, "__getattribute__", None), types.FunctionType)


def entries(t: Trace, table: Table) -> dict[Any, Variable]:
    """Every key of a dict or a set, in order."""
    contents = t.state.heap.get(table, {})
    if table.source is not None and COMPLETE not in contents:
        keys = tuple(t.examples[table.source])
        if len(keys) > 16 * LONGEST_TRACKED or not all(
            is_deeply_constant(key) or isinstance(key, enum.Enum) for key in keys
        ):
            raise unsupported("a very large container, or one whose keys are objects")
        t.loader.guard(Test.EQUALS, computed(tuple, table.source), keys)
        if any(type(key) is not str for key in keys):
            t.loader.guard(Test.EQUALS, computed(repr, computed(tuple, table.source)), repr(keys))  # 1 == 1.0 == True
        for key in keys:
            table.original.setdefault(
                key, constant(key) if isinstance(table, SetVariable) else Lazy(item(table.source, key))
            )
        contents = {key: table.original[key] for key in keys} | contents
    return {
        key: value
        for key, value in contents.items()
        if key is not COMPLETE and key is not OWNER and value is not ABSENT
    }


def _setter(table: Table) -> Callable[..., Any]:
    if isinstance(table, DictVariable):
        return operator.setitem
    return type.__setattr__ if isinstance(table, ClassTable) else set_slot


def set_slot(owner: Any, name: str, value: Any) -> None:
    (BaseException if isinstance(owner, BaseException) else object).__setattr__(owner, name, value)


def store(t: Trace, table: Table, key: Any, value: Variable) -> None:
    if target := changing(t, table):
        if isinstance(table, SetVariable):
            emit(t, set.add, target, value, returns=None)
        else:
            t.builder.emit(Publish(_setter(table)), target, key, force(t, value))
    t.state.edit(table)[key] = value


def delete(t: Trace, table: Table, key: Any) -> None:
    """Remove a key that is present."""
    if isinstance(table, DictVariable | SetVariable):
        if table.source is not None:
            t.state.new(table, {COMPLETE: ABSENT} | entries(t, table))  # A key that comes back goes to the end.
        del t.state.edit(table)[key]
        remove: Any = operator.delitem if isinstance(table, DictVariable) else set.remove
    else:
        t.state.edit(table)[key] = ABSENT
        remove = type.__delattr__ if isinstance(table, ClassTable) else object.__delattr__
    if target := changing(t, table):
        emit(t, remove, target, Constant(key), returns=None)


def new_dict(t: Trace, contents: dict[Any, Variable]) -> DictVariable:
    return t.state.new(DictVariable(), contents)


def new_partial(t: Trace, function: Any, *args: Variable) -> Variable:
    return PartialVariable([Const(function), TupleVariable(args), new_dict(t, {})])


def new_object(t: Trace, cls: type, **slots: Variable) -> ObjectVariable:
    instance = t.state.new(ObjectVariable(cls), slots)
    if cls.__dictoffset__:
        t.state.edit(instance)["__dict__"] = new_dict(t, {OWNER: instance})
    return instance


# Lists


def new_list(t: Trace, items: Iterable[Variable]) -> ListVariable:
    return t.state.new(ListVariable(), list(items))


def _item_classes(items: list[Any]) -> set[type]:
    return set(map(type, items))


def list_contents(t: Trace, variable: ListVariable) -> list[Variable] | OpenList:
    if variable in t.state.heap:
        return t.state.heap[variable]
    if type(variable.original) is dict:
        source: Any = variable.source
        length = len(t.examples[source])
        if length > LONGEST_TRACKED or t.history.keeps_changing((source, len), length):
            variable.original = OpenList(length=t.loader.load(computed(len, source)), item=ABSENT)
            classes = _item_classes(t.examples[source])
            if length > LONGEST_TRACKED and classes <= set(SCALAR_CLASSES):
                t.loader.guard(Test.EQUALS, computed(_item_classes, source), classes)
                variable.original["item"] = _placeholder(classes)
        else:
            t.loader.guard(Test.EQUALS, computed(len, source), length)
            variable.original = [Lazy(item(source, at)) for at in range(length)]
    return variable.original


def items(t: Trace, variable: ListVariable) -> list[Variable]:
    contents = list_contents(t, variable)
    if not isinstance(contents, OpenList):
        return contents
    if type(variable.original) is OpenList:
        raise unsupported("this use of a list that is very long, or whose length keeps changing")
    raise Reveal("the items of a list that grew in a loop")


def set_items(t: Trace, variable: ListVariable, contents: list[Variable], method: Any, *args: Variable) -> None:
    """Replace a list's items, as calling `method` with `args` does."""
    if target := changing(t, variable):
        emit(t, method, target, *args, returns=None)
    t.state.new(variable, contents)


def item_type(t: Trace, samples: Iterable[Variable]) -> Variable:
    """A placeholder whose type covers all of `samples`, or ABSENT unless they are scalars."""
    values = [t.scalar(sample) for sample in samples]
    if any(value is None for value in values):
        return ABSENT
    return _placeholder(cls for value in values for cls in value.type.classes)  # type: ignore[union-attr]


def _placeholder(classes: Iterable[type]) -> Variable:
    return GraphVariable(Undefined(Scalar.of(*classes)))


def open_list(t: Trace, variable: ListVariable, newcomers: Iterable[Variable] = ()) -> OpenList:
    """Stop tracking the items of a list, so that a loop can grow it or index it."""
    contents = list_contents(t, variable)
    if not isinstance(contents, OpenList):
        force(t, variable)
        contents = OpenList(length=Const(len(contents)), item=item_type(t, [*contents, *newcomers]))
        t.state.new(variable, contents)
    return contents


def change_open_list(t: Trace, variable: ListVariable, growth: int, method: Any, *args: Variable) -> None:
    """Call a method that puts its last argument into the list."""
    contents = open_list(t, variable)
    length = t.compute(operator.add, contents["length"], growth) if growth else contents["length"]
    item = contents["item"] if contents["item"] is ABSENT else item_type(t, [contents["item"], args[-1]])
    emit(
        t,
        method,
        changing(t, variable),
        *args,
        returns=None,
        effects=Effect.PYTHON | (Effect.NONE if growth else Effect.RAISES),
    )
    t.state.new(variable, OpenList(length=length, item=item))


def append(t: Trace, variable: ListVariable, value: Variable) -> None:
    source = variable.source
    # A log that grows from call to call must not be guarded on its length.
    if source and type(variable.original) is dict and t.history.varies((source, list.append), len(t.examples[source])):
        variable.original = OpenList(length=t.loader.load(computed(len, source)), item=ABSENT)
    contents = list_contents(t, variable)
    if isinstance(contents, OpenList):
        return change_open_list(t, variable, 1, list.append, value)
    if target := changing(t, variable):
        emit(t, list.append, target, value, returns=None)
    if variable not in t.state.heap:
        t.state.new(variable, list(contents))
    t.state.edit(variable).append(value)


# Escaping


def fields(t: Trace, iterator: IteratorVariable) -> dict[Any, Variable]:
    if iterator not in t.state.heap:
        return t.loader.parked[iterator]
    return t.state.heap[iterator]


def edit_fields(t: Trace, iterator: IteratorVariable, **changes: Variable) -> None:
    t.state.new(iterator, fields(t, iterator) | changes)


def make_natively(t: Trace, iterator: IteratorVariable) -> Exception:
    """Trace again, with this iterator made by CPython."""
    if iterator.site is None or iterator.site[0] in t.lessons.native_calls:
        t.lessons.abandon = Abandon(Reason.GENERATOR_ESCAPES, "an earlier call")
    else:
        t.lessons.native_calls[iterator.site[0]] = Break(Reason.GENERATOR_ESCAPES, iterator.site[1])
    return Restart()


def force(t: Trace, variable: Variable) -> Value:
    """The graph value of the real object, which is built here if it does not exist yet."""
    match variable:
        case Lazy():
            return _force_lazy(t, variable)
        case Const():
            return Constant(variable.value)
        case GraphVariable():
            return variable.value
        case Record():
            return _force_record(t, variable)
        case Mutable():
            return handle(t, variable) or _build(t, variable)
    assert variable is NULL
    return Constant(None)


def _force_lazy(t: Trace, variable: Lazy) -> Value:
    source: Source = variable.source
    if t.loader.is_loaded(source) or type(t.examples[source]) is Parked:
        return force(t, t.look(variable))
    if isinstance(source, Argument) and source.on_stack:
        t.loader.guard(Test.LACKS_TYPE, source, Parked)
    return t.loader.input(source)


def _force_record(t: Trace, record: Record) -> Value:
    if record.source is not None:
        return t.loader.input(record.source)
    values = [force(t, field) for field in record.fields]
    if type(record) in (TupleVariable, SliceVariable):
        if all(type(value) is Constant for value in values):
            parts = [value.value for value in values]  # type: ignore[attr-defined]
            packed: Value = Constant(tuple(parts) if isinstance(record, TupleVariable) else slice(*parts))
        else:
            packed = t.builder.emit(Pack(slice if record.cls is slice else tuple), *values)
        return (
            packed if record.cls in (tuple, slice) else emit(t, tuple.__new__, record.cls, packed, effects=Effect.NONE)
        )
    return emit(t, record.build, *values, effects=Effect.NONE, returns=Object(str) if record.cls is str else OBJECT)


def _build(t: Trace, variable: Mutable) -> Value:
    if isinstance(variable, IteratorVariable):
        return _build_iterator(t, variable, parked=False)
    contents = t.state.heap[variable]
    if isinstance(variable, ErrstateVariable):
        t.state.handles[variable] = emit(t, _new_errstate, contents["settings"])
        return t.state.handles[variable]
    if isinstance(variable, DictVariable) and OWNER in contents:
        force(t, contents[OWNER])
        return t.state.handles[variable]
    if isinstance(variable, ListVariable | DictVariable | SetVariable) and not _holds_mutables(t, contents):
        parts = (
            contents
            if isinstance(contents, list)
            else [x for key, value in contents.items() for x in (Const(key), value)]
        )
        parts = list(contents.values()) if isinstance(variable, SetVariable) else parts
        real = t.state.handles[variable] = t.builder.emit(Pack(variable.cls), *(force(t, x) for x in parts))  # type: ignore[arg-type]
        return real
    # It may be part of a cycle, so it is made empty and then filled.
    if isinstance(variable, FunctionVariable):
        cells = contents["__closure__"]
        closure = [
            t.state.handles.get(cell) or _allocate(t, cell)
            for cell in getattr(cells, "fields", ())
            if not is_real(t, t.look(cell))
        ]  # type: ignore[arg-type]
        unfilled = [cell for cell in getattr(cells, "fields", ()) if t.state.handles.get(cell) in closure]
        real = t.state.handles[variable] = emit(
            t, intrinsics.make_function, contents["__code__"], contents["__globals__"], cells
        )
        for cell in unfilled:
            _fill(t, cell)
    else:
        real = _allocate(t, variable)
    _fill(t, variable)
    return real


def _new_errstate(settings: tuple[tuple[str, Any], ...]) -> np.errstate:
    return np.errstate(**dict(settings))


def _holds_mutables(t: Trace, contents: Any) -> bool:
    def is_virtual(x: Variable) -> bool:
        return any(map(is_virtual, x.fields)) if isinstance(x, Record) else isinstance(x, Mutable) and not is_real(t, x)

    return any(map(is_virtual, contents if isinstance(contents, list) else contents.values()))


def allocator(cls: type) -> Any:
    """The `__new__` of the builtin class that gives instances of `cls` their layout."""
    return next(base for base in cls.__mro__ if not is_mutable_class(base)).__new__


def _allocate(t: Trace, variable: Any) -> Value:
    if isinstance(variable, ObjectVariable):
        real = t.state.handles[variable] = emit(t, allocator(variable.cls), variable.cls)  # type: ignore[arg-type]
        if attributes := t.state.heap[variable].get("__dict__"):
            t.state.handles[attributes] = emit(t, object.__getattribute__, real, "__dict__")
            _fill(t, attributes)
        return real
    t.state.handles[variable] = emit(t, variable.cls)
    return t.state.handles[variable]


def _fill(t: Trace, variable: Any) -> None:
    contents = t.state.heap[variable]
    if isinstance(variable, ListVariable):
        emit(t, list.extend, t.state.handles[variable], TupleVariable(contents), returns=None)
        return
    skipped = (OWNER, "__dict__", "__code__", "__globals__", "__closure__")
    for key, value in list(contents.items()):
        if key is not OWNER and value is not ABSENT and (isinstance(variable, DictVariable) or key not in skipped):
            store(t, variable, key, value)


def park(t: Trace, variable: Variable) -> Value:
    """As `force`, for a value that only the next segment will see."""
    if type(variable) is Lazy:
        loaded = t.loader.is_loaded(variable.source) or id(t.examples[variable.source]) in t.loader.objects
        if not loaded:
            return t.loader.input(variable.source)
        variable = t.look(variable)
    if isinstance(variable, IteratorVariable) and variable not in t.state.handles:
        return _build_iterator(t, variable, parked=True)
    return force(t, variable)


def _build_iterator(t: Trace, iterator: IteratorVariable, parked: bool) -> Value:
    running = any(frame.owner is iterator for frame in t.state.frames)
    if isinstance(iterator, GeneratorVariable) or (running and not parked):
        raise make_natively(t, iterator)
    contents = fields(t, iterator)
    if parked:
        layout = _layout(type(iterator), iterator.cls, tuple(contents))
        real = emit(t, Parked, layout, *(park(t, field) for field in contents.values()), effects=Effect.NONE)
    else:
        real = emit(t, iterator.build, iterator.cls, *contents.values())
    t.state.handles[iterator] = real
    return real


@functools.cache
def _layout(*parts: Any) -> tuple[Any, ...]:
    return parts


def new_cell(t: Trace, value: Variable | None) -> CellVariable:
    return t.state.new(CellVariable(), {CONTENTS: value or ABSENT})
