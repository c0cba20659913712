"""Attribute access, following `object.__getattribute__`, `type.__getattribute__` and the descriptor protocol."""

from __future__ import annotations

import enum
import types
from typing import Any

import numpy as np

from sot.frontend import heap
from sot.frontend.heap import ABSENT
from sot.frontend.polyfills import objects
from sot.frontend.protocols import numeric
from sot.frontend.protocols.classes import call_special
from sot.frontend.protocols.registry import find_in_class, is_value, known_items, lift, models, throw, user_method
from sot.frontend.signals import TailCall, unsupported
from sot.frontend.sources import Attribute, Fixed
from sot.frontend.trace import Trace
from sot.frontend.variables import (
    NONE,
    Const,
    DictView,
    FunctionVariable,
    GraphVariable,
    IteratorVariable,
    Lazy,
    MethodVariable,
    ObjectVariable,
    PartialVariable,
    RangeVariable,
    SliceVariable,
    SuperVariable,
    Table,
    TupleVariable,
    Variable,
)
from sot.ops import dispatch

_GENERIC_LOOKUP = (object, types.SimpleNamespace, BaseException, tuple, list, dict, set, str, bytes, range, slice)
_BUILTIN_METHODS = (types.MethodDescriptorType, types.WrapperDescriptorType)
_ERROR_SLOTS = {
    "args": None,
    "__traceback__": NONE,
    "__cause__": NONE,
    "__context__": NONE,
    "__suppress_context__": Const(False),
}
_FUNCTION_SLOTS = ("__name__", "__qualname__", "__doc__", "__module__", "__defaults__", "__kwdefaults__", "__code__")
_CLASS_FACTS = ("__name__", "__qualname__", "__module__", "__mro__", "__flags__", "__bases__")
_RECORD_FIELDS: dict[type, tuple[str, ...]] = {
    SliceVariable: ("start", "stop", "step"),
    RangeVariable: ("start", "stop", "step"),
    PartialVariable: ("func", "args", "keywords"),
    MethodVariable: ("__func__", "__self__"),
}


def _name(t: Trace, name: Variable) -> str:
    if type(text := t.constant(name)) is not str:
        raise unsupported("an attribute name that is not a string")
    return text


@models(getattr)
def _getattr(t: Trace, owner: Variable, name: Variable, default: Variable | None = None) -> Any:
    owner, text = t.look(owner), _name(t, name)
    hook = user_method(t, owner, "__getattribute__") if isinstance(owner, ObjectVariable) else None
    found = call_special(t, hook, owner, name) if hook else _find(t, owner, text)
    fallback = user_method(t, owner, "__getattr__") if found is ABSENT or isinstance(found, TailCall) else None
    if fallback and found is ABSENT:
        found, fallback = call_special(t, fallback, owner, name), None
    if isinstance(found, TailCall) and (fallback or default):
        attempt = PartialVariable([found.function, TupleVariable(found.args), heap.new_dict(t, {})])
        return t.call(
            objects.attribute_or, attempt, fallback or NONE, owner, name, default is not None, default or NONE
        )
    if found is not ABSENT:
        return found
    if default is None and type(owner) is ObjectVariable:
        raise throw(t, AttributeError, f"{_type_name(t.class_of(owner))!r} object has no attribute {text!r}", name=text)
    return default


def _type_name(cls: type) -> str:
    return (
        cls.__name__
        if heap.is_mutable_class(cls) or cls.__module__ == "builtins"
        else f"{cls.__module__}.{cls.__name__}"
    )


def _find(t: Trace, owner: Variable, name: str) -> Variable | TailCall:
    """An attribute, or the call that gives it, or ABSENT."""
    if isinstance(owner, GraphVariable) and (found := numeric.attribute(t, owner, name)):
        return found
    if name in _RECORD_FIELDS.get(type(owner), ()):
        return owner.fields[_RECORD_FIELDS[type(owner)].index(name)]  # type: ignore[attr-defined]
    if isinstance(owner, SuperVariable):
        return _find_for_super(t, owner, name)
    if isinstance(owner, FunctionVariable) and name in _FUNCTION_SLOTS:
        return heap.lookup(t, owner, name) or _from_code(t, owner, name)
    if isinstance(owner, Const):
        return _find_on_constant(t, owner, name)
    return _find_on_instance(t, owner, name)


def _from_code(t: Trace, function: FunctionVariable, name: str) -> Variable:
    if name not in ("__name__", "__qualname__"):
        raise unsupported(f"{name} of a new function")
    return Const(getattr(t.constant(t.state.heap[function]["__code__"]), "co_" + name.strip("_")))


def _find_on_constant(t: Trace, owner: Const, name: str) -> Variable | TailCall:
    value = owner.value
    if type(value) is types.ModuleType:
        if value.__name__.partition(".")[0] in ("numpy", "scipy", "sot"):
            getattr(value, name, None)  # They import submodules on first use.
        found = heap.lookup(t, heap.namespace(t, vars(value)), name)
        if found is None and ("__getattr__" in vars(value) or hasattr(types.ModuleType, name)):
            raise unsupported(f"the attribute {name} of a module")
        return found or ABSENT
    if isinstance(value, enum.Enum) and name in ("name", "value", "_name_", "_value_"):
        return Lazy(Attribute(Fixed(value), name))
    if isinstance(value, type):
        return _find_on_class(t, owner, name)
    if is_value(t, owner) or isinstance(value, np.ufunc):
        if not hasattr(value, name):
            return ABSENT
        if not callable(found := getattr(value, name)) or isinstance(found, type):
            return lift(t, found)
        if isinstance(value, np.ufunc):
            return Const(found)
    return _find_on_instance(t, owner, name)


def _find_on_class(t: Trace, owner: Const, name: str) -> Variable | TailCall:
    cls = owner.value
    if name in _CLASS_FACTS or (isinstance(cls, enum.EnumType) and name in cls.__members__):
        return Lazy(Attribute(Fixed(cls), name))
    if user_method(t, owner, "__getattribute__"):
        raise unsupported("a metaclass with its own attribute lookup")
    inherited = find_in_class(t, type(cls), name)
    if inherited and _is_data_descriptor(t, inherited.variable):
        return _bind(t, inherited.variable, owner, type(cls), name)
    if found := find_in_class(t, cls, name):
        return _bind(t, found.variable, None, cls, name)
    return _bind(t, inherited.variable, owner, type(cls), name) if inherited else ABSENT


@models(object.__getattribute__)
def _object_getattribute(t: Trace, owner: Variable, name: Variable) -> Any:
    found = _find_on_instance(t, t.look(owner), _name(t, name))
    return None if found is ABSENT else found


def _find_on_instance(t: Trace, owner: Variable, name: str) -> Variable | TailCall:
    cls = t.class_of(owner)
    if name == "__class__" and not user_method(t, owner, name):
        return Const(cls)
    found = find_in_class(t, cls, name)
    if found and _is_data_descriptor(t, found.variable):
        return _bind(t, found.variable, owner, cls, name)
    looks_up = next(
        base for base in cls.__mro__ if "__getattribute__" in vars(base) and not heap.is_mutable_class(base)
    )
    is_generic = looks_up in _GENERIC_LOOKUP or issubclass(looks_up, BaseException)
    is_generic = is_generic or isinstance(owner, IteratorVariable | DictView)
    if not is_generic and (not found or cls.__dictoffset__ or heap.is_mutable_class(cls)):
        raise unsupported(f"the attribute {name} of a {cls.__name__}")
    if cls.__dictoffset__ and (own := heap.lookup(t, _instance_dict(t, owner), name)):
        return own
    return _bind(t, found.variable, owner, cls, name) if found else ABSENT


def _instance_dict(t: Trace, owner: Variable) -> Table:
    if isinstance(owner, Const):
        return heap.namespace(t, vars(owner.value))
    table = heap.lookup(t, owner, "__dict__") if isinstance(owner, ObjectVariable | FunctionVariable) else None
    if table is None or t.look(table).cls is not dict:
        raise unsupported(f"the attributes of a {t.class_of(owner).__name__}")
    return t.look(table)  # type: ignore[return-value]


def _find_for_super(t: Trace, proxy: SuperVariable, name: str) -> Variable | TailCall:
    after, owner = t.constant(proxy.fields[0]), t.look(proxy.fields[1])
    is_class = isinstance(owner, Const) and isinstance(owner.value, type) and after in owner.value.__mro__
    cls = owner.value if is_class else t.class_of(owner)  # type: ignore[attr-defined]
    if name == "__class__" or not (found := find_in_class(t, cls, name, after)):
        raise unsupported(f"the attribute {name} of super()")
    return _bind(t, found.variable, None if is_class else owner, cls, name)


def _is_data_descriptor(t: Trace, attribute: Variable) -> bool:
    if isinstance(attribute := t.look(attribute), GraphVariable | FunctionVariable):
        return False
    cls = t.class_of(attribute)
    return bool(find_in_class(t, cls, "__set__") or find_in_class(t, cls, "__delete__"))


def _part(descriptor: Const, name: str) -> Variable:
    return Lazy(Attribute(Fixed(descriptor.value), name))


def _bind(t: Trace, attribute: Variable, owner: Variable | None, cls: type, name: str) -> Variable | TailCall:
    """`attribute.__get__(owner, cls)`, or the attribute itself if it is no descriptor."""
    attribute = t.look(attribute)
    if isinstance(attribute, GraphVariable) or not find_in_class(t, t.class_of(attribute), "__get__"):
        return attribute
    if isinstance(attribute, MethodVariable | PartialVariable) and attribute.cls is types.MethodType:
        return attribute
    real = attribute.value if isinstance(attribute, Const) else None
    if isinstance(attribute, FunctionVariable) or isinstance(real, _BUILTIN_METHODS) or dispatch.is_known(real):
        kind = types.BuiltinFunctionType if isinstance(real, _BUILTIN_METHODS) else types.MethodType
        return MethodVariable([attribute, owner], kind) if owner else attribute
    if method := user_method(t, attribute, "__get__"):
        return call_special(t, method, attribute, owner or NONE, cls)
    if isinstance(attribute, Const):
        if type(real) is staticmethod:
            return _part(attribute, "__func__")
        if type(real) is classmethod and isinstance(real.__func__, types.FunctionType):
            return MethodVariable([_part(attribute, "__func__"), Const(cls)])
        if real is vars(dict)["fromkeys"] and cls is dict:
            return Const(objects.dict_from_keys)
        if owner is None and type(real) in (property, types.MemberDescriptorType, types.GetSetDescriptorType):
            return attribute
        if type(real) is property and real.fget and owner:
            return t.call(_part(attribute, "fget"), owner)
        if type(real).__name__ == "_tuplegetter" and isinstance(owner, TupleVariable):
            return owner.fields[real.__reduce__()[1][0]]  # type: ignore[index,union-attr]
        if isinstance(owner, ObjectVariable) and (slot := _slot(t, owner, real, name)):
            return slot
    raise unsupported(f"the attribute {name} of a {cls.__name__}")


def _is_slot(owner: Variable, descriptor: Any) -> bool:
    home = getattr(descriptor, "__objclass__", object)
    if home is BaseException:
        return descriptor.__name__ in _ERROR_SLOTS
    return (
        type(descriptor) is types.MemberDescriptorType and heap.is_mutable_class(home) and not hasattr(home, "n_fields")
    )


def _slot(t: Trace, owner: ObjectVariable, descriptor: Any, name: str) -> Variable | None:
    if name == "__dict__":
        return _instance_dict(t, owner)
    if descriptor is vars(StopIteration)["value"] and owner.source is None:
        return next(iter(known_items(t, t.state.heap[owner]["args"]) or ()), NONE)
    if not _is_slot(owner, descriptor) or descriptor.__name__ != name:
        return None
    return heap.lookup(t, owner, name) or (descriptor.__objclass__ is BaseException and _ERROR_SLOTS[name]) or ABSENT


@models(vars)
def _vars(t: Trace, owner: Variable) -> Variable | None:
    owner = t.look(owner)
    return _instance_dict(t, owner) if isinstance(owner, ObjectVariable) and t.class_of(owner).__dictoffset__ else None


def _change(t: Trace, owner: Variable, name: Variable, value: Variable | None) -> Any:
    """Set an attribute, or delete it if `value` is None."""
    owner = t.look(owner)
    if hook := user_method(t, owner, "__setattr__" if value else "__delattr__"):
        return call_special(t, hook, owner, name, *filter(None, [value]))
    return _change_plainly(t, owner, name, value)


def _change_plainly(t: Trace, owner: Variable, name: Variable, value: Variable | None) -> Any:
    owner, text = t.look(owner), _name(t, name)
    cls = t.class_of(owner)
    found = find_in_class(t, cls, text)
    descriptor = t.look(found.variable) if found and _is_data_descriptor(t, found.variable) else None
    real = descriptor.value if isinstance(descriptor, Const) else None
    extra = [value] if value else []
    if descriptor and (method := user_method(t, descriptor, "__set__" if value else "__delete__")):
        return call_special(t, method, descriptor, owner, *extra)
    if type(real) is property and getattr(real, part := "fset" if value else "fdel"):
        return t.call(_part(descriptor, part), owner, *extra)  # type: ignore[arg-type]
    table = _table_for(t, owner, text, real, value) if real or not descriptor else None
    if table is None or (value is None and not heap.lookup(t, table, text)):
        return None
    heap.store(t, table, text, value) if value else heap.delete(t, table, text)
    return NONE


def _table_for(t: Trace, owner: Variable, name: str, descriptor: Any, value: Variable | None) -> Table | None:
    cls = t.class_of(owner)
    if descriptor is not None:
        if isinstance(owner, FunctionVariable) and owner.source is None and value:
            return owner if name in _FUNCTION_SLOTS[:4] and t.class_of(value) is str else None
        if not isinstance(owner, ObjectVariable) or not _is_slot(owner, descriptor) or descriptor.__name__ != name:
            return None
        if descriptor.__objclass__ is BaseException:  # These check what they are given.
            allowed = {"args": tuple, "__suppress_context__": bool, "__traceback__": types.TracebackType | None}
            return owner if value and issubclass(t.class_of(value), allowed.get(name, BaseException | None)) else None  # type: ignore[arg-type]
        return owner
    if isinstance(owner, Const):
        if cls is types.ModuleType:
            return heap.namespace(t, vars(owner.value))
        is_plain_class = isinstance(owner.value, type) and heap.is_mutable_class(owner.value)
        return heap.class_table(t, owner.value) if is_plain_class and not name.startswith("__") else None
    sets = next(base for base in cls.__mro__ if "__setattr__" in vars(base) and not heap.is_mutable_class(base))
    is_generic = sets in _GENERIC_LOOKUP and isinstance(owner, ObjectVariable)
    return _instance_dict(t, owner) if is_generic and cls.__dictoffset__ else None


models(setattr)(lambda t, owner, name, value: _change(t, owner, name, value))
models(delattr)(lambda t, owner, name: _change(t, owner, name, None))
models(object.__setattr__)(lambda t, owner, name, value: _change_plainly(t, owner, name, value))
models(object.__delattr__)(lambda t, owner, name: _change_plainly(t, owner, name, None))
