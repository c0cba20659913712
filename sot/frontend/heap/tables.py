"""Objects that map constant keys to values: dicts, sets, cells, classes, functions and instances."""

from __future__ import annotations

import enum
import operator
import types
from collections.abc import Iterable
from typing import Any

from sot.frontend.guards import Test
from sot.frontend.heap.escape import changing, emit, publish
from sot.frontend.loader import LONGEST_TRACKED, constant, is_deeply_constant
from sot.frontend.signals import Break, Reason, Reveal, unsupported
from sot.frontend.sources import Attribute, Fixed, Source, computed, item
from sot.frontend.trace import Trace
from sot.frontend.variables import (
    ABSENT,
    COMPLETE,
    CONTENTS,
    OWNER,
    CellVariable,
    ClassTable,
    DictVariable,
    Lazy,
    ObjectVariable,
    OpenTable,
    PartialVariable,
    SetVariable,
    Table,
    TupleVariable,
    Variable,
)
from sot.graph.ir import Constant

_FEW_KEYS = 32  # More than this, once they change, are taken to be data.
_MOST_KEYS = 16 * LONGEST_TRACKED
_LAZY_IMPORT = getattr(types, "LazyImportType", None)


def new_dict(t: Trace, contents: dict[Any, Variable]) -> DictVariable:
    return t.state.new(DictVariable(), contents)


def new_set(t: Trace, members: Iterable[Any]) -> SetVariable:
    return t.state.new(SetVariable(), {member: constant(member) for member in dict.fromkeys(members)})


def new_cell(t: Trace, value: Variable | None) -> CellVariable:
    return t.state.new(CellVariable(), {CONTENTS: value or ABSENT})


def new_partial(t: Trace, function: Variable, /, *args: Variable, **keywords: Variable) -> PartialVariable:
    return PartialVariable([function, TupleVariable(args), new_dict(t, keywords)])


def new_object(t: Trace, cls: type, /, **slots: Variable) -> ObjectVariable:
    instance = t.state.new(ObjectVariable(cls), slots)
    if cls.__dictoffset__:
        slots["__dict__"] = new_dict(t, {OWNER: instance})
    return instance


def namespace(t: Trace, scope: dict[str, Any]) -> DictVariable:
    return t.expect(Lazy(Fixed(scope)), DictVariable)


def binding(t: Trace, scope: dict[str, Any], name: str) -> Variable | None:
    """A global of a module. Reading a name that `lazy import` has bound runs the import."""
    found = lookup(t, namespace(t, scope), name)
    if found and type(scope.get(name)) is _LAZY_IMPORT and t.look(found).cls is _LAZY_IMPORT:
        raise Break(Reason.OPAQUE_CALL, f"the import of {name}")
    return found


def class_table(t: Trace, cls: type) -> ClassTable:
    if cls not in t.class_tables:
        t.class_tables[cls] = ClassTable(cls)
    return t.class_tables[cls]


def _tracked(t: Trace, table: Table) -> dict[Any, Variable]:
    contents = t.state.heap.get(table, {})
    if isinstance(contents, OpenTable):
        raise Reveal("the entries of a dict whose keys come from data")
    return contents


def lookup(t: Trace, table: Table, key: Any) -> Variable | None:
    contents = _tracked(t, table)
    found = contents.get(key)
    if found is None and table.source is not None and COMPLETE not in contents:
        found = original(t, table, key)
    return None if found is ABSENT else found


def original(t: Trace, table: Table, key: Any) -> Variable:
    """What a real object held under `key` as the trace began."""
    if key not in table.original:
        assert table.source
        if isinstance(table, DictVariable | SetVariable | ClassTable):
            source = table.members if isinstance(table, ClassTable) else table.source
            is_present = key in t.examples[source]
            t.loader.guard(Test.CONTAINS if is_present else Test.LACKS, source, key)
            table.original[key] = _entry(table, source, key) if is_present else ABSENT
        else:
            table.original[key] = _original_slot(t, table, table.source, key)
    return table.original[key]


def _entry(table: Table, source: Source, key: Any) -> Variable:
    return constant(key) if isinstance(table, SetVariable) else Lazy(item(source, key))


def _original_slot(t: Trace, table: Table, source: Source, name: str) -> Variable:
    is_present = _has_slot(t.examples[source], name)
    # Reading a slot that has gone fails the guards by itself, unless `__getattr__` steps in.
    if not is_present or hasattr(table.cls, "__getattr__"):
        t.loader.guard(Test.IS, computed(_has_slot, source, name), is_present)
    if not is_present:
        return ABSENT
    overrides_lookup = isinstance(table.cls.__getattribute__, types.FunctionType)
    return Lazy(computed(object.__getattribute__, source, name) if overrides_lookup else Attribute(source, name))


def _has_slot(owner: Any, name: str) -> bool:
    try:
        object.__getattribute__(owner, name)
    except (AttributeError, ValueError):
        return False
    return True


def entries(t: Trace, table: Table) -> dict[Any, Variable]:
    """Every key of a dict or a set, in order."""
    contents = _tracked(t, table)
    if table.source is not None and COMPLETE not in contents:
        keys = _guarded_keys(t, table.source)
        found = {key: _entry(table, table.source, key) for key in keys}
        table.original |= found  # A lookup of 1.0 may have stood for the member 1.
        contents = found | contents
    return {
        key: value
        for key, value in contents.items()
        if key is not COMPLETE and key is not OWNER and value is not ABSENT
    }


def _guarded_keys(t: Trace, source: Source) -> tuple[Any, ...]:
    keys = tuple(t.examples[source])
    if len(keys) > _MOST_KEYS or not all(is_deeply_constant(key) or isinstance(key, enum.Enum) for key in keys):
        raise unsupported("a very large container, or one whose keys are objects")
    if len(keys) > _FEW_KEYS and t.history.varies((source, dict.keys), keys):
        raise unsupported("a container whose keys keep changing")
    if not keys:
        t.loader.guard(Test.IS_EMPTY, source)
        return keys
    if len(keys) == 1 and type(keys[0]) is str:  # Such as one keyword argument. It is quicker than listing the keys.
        t.loader.guard(Test.EQUALS, computed(len, source), 1)
        t.loader.guard(Test.CONTAINS, source, keys[0])
        return keys
    t.loader.guard(Test.EQUALS, computed(tuple, source), keys)
    if any(type(key) is not str for key in keys):  # 1 == 1.0 == True
        t.loader.guard(Test.EQUALS, computed(repr, computed(tuple, source)), repr(keys))
    return keys


def store(t: Trace, table: Table, key: Any, value: Variable) -> None:
    _tracked(t, table)
    if target := changing(t, table):
        publish(t, table, target, key, value)
    t.state.edit(table)[key] = value


def delete(t: Trace, table: Table, key: Any) -> None:
    """Remove a key that is present."""
    remove: Any
    if isinstance(table, DictVariable | SetVariable):
        if table.source is not None:
            t.state.new(table, {COMPLETE: ABSENT} | entries(t, table))  # A key that comes back goes to the end.
        del t.state.edit(table)[key]
        remove = operator.delitem if isinstance(table, DictVariable) else set.remove
    else:
        t.state.edit(table)[key] = ABSENT
        remove = type.__delattr__ if isinstance(table, ClassTable) else object.__delattr__
    if target := changing(t, table):
        emit(t, remove, target, Constant(key), returns=None)
