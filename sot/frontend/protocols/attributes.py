"""Attribute access, following `object.__getattribute__`, `type.__getattribute__` and the descriptor protocol."""

from __future__ import annotations

import enum
import itertools
import types
import weakref
from typing import Any

import numpy as np

from sot.frontend import heap
from sot.frontend.classinfo import builtin_base, is_mutable_class, is_struct_sequence
from sot.frontend.loader import constant
from sot.frontend.polyfills import itertools_, objects
from sot.frontend.protocols import numeric
from sot.frontend.protocols.registry import (
    Outcome,
    call_special,
    find_in_class,
    is_value,
    lift,
    models,
    throw,
    user_method,
)
from sot.frontend.signals import TailCall, unsupported
from sot.frontend.sources import Attribute, Fixed
from sot.frontend.trace import Trace
from sot.frontend.variables import (
    ABSENT,
    NONE,
    Const,
    DictVariable,
    DictView,
    FunctionVariable,
    GeneratorVariable,
    GraphVariable,
    IteratorVariable,
    Lazy,
    MethodVariable,
    ObjectVariable,
    PartialVariable,
    RangeVariable,
    Record,
    SliceVariable,
    SuperVariable,
    Table,
    TupleVariable,
    Variable,
)
from sot.ops import dispatch

_GENERIC_LOOKUP = (object, types.SimpleNamespace, BaseException, tuple, list, dict, set, str, bytes, range, slice)
_PROXIES: tuple[Any, ...] = (super, types.GenericAlias, *weakref.ProxyTypes)
_BUILTIN_METHODS = (types.MethodDescriptorType, types.WrapperDescriptorType)
_BUILTIN_CLASS_METHODS: dict[tuple[type, str], Any] = {
    (dict, "fromkeys"): objects.dict_from_keys,
    (itertools.chain, "from_iterable"): itertools_.flatten,
}
# For each slot of an exception: its value until it is set, and the classes that it accepts.
_ERROR_SLOTS: dict[str, tuple[Variable, Any]] = {
    "args": (ABSENT, tuple),
    **dict.fromkeys(("value", "name", "obj"), (NONE, object)),
    "__traceback__": (NONE, types.TracebackType | None),
    "__cause__": (NONE, BaseException | None),
    "__context__": (NONE, BaseException | None),
    "__suppress_context__": (Const(False), bool),
}
_FUNCTION_LABELS = ("__name__", "__qualname__", "__doc__", "__module__")
_FUNCTION_SLOTS = (*_FUNCTION_LABELS, "__defaults__", "__kwdefaults__", "__code__")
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


# Reading


@models(getattr)
def _getattr(t: Trace, owner: Variable, name: Variable, default: Variable | None = None, /) -> Outcome:
    owner, text = t.look(owner), _name(t, name)
    hook = user_method(t, owner, "__getattribute__") if isinstance(owner, ObjectVariable) else None
    found = call_special(t, hook, owner, name) if hook else _find(t, owner, text)
    fallback = user_method(t, owner, "__getattr__") if found is ABSENT or isinstance(found, TailCall) else None
    if fallback and found is ABSENT:
        found, fallback = call_special(t, fallback, owner, name), NONE
    if isinstance(found, TailCall) and (fallback or default):
        attempt = heap.new_partial(t, found.function, *found.args)
        return t.call(objects.attribute_or, attempt, fallback or NONE, owner, name, *filter(None, [default]))
    if found is not ABSENT:
        return found
    if default is None and isinstance(owner, ObjectVariable) and is_mutable_class(owner.cls):
        message = f"{owner.cls.__name__!r} object has no attribute {text!r}"
        raise throw(t, AttributeError, message, name=text, obj=owner)
    return default


@models(object.__getattribute__)
def _object_getattribute(t: Trace, owner: Variable, name: Variable, /) -> Outcome:
    found = _find_on_instance(t, t.look(owner), _name(t, name))
    return None if found is ABSENT else found


@models(vars)
def _vars(t: Trace, owner: Variable, /) -> Outcome:
    instance = t.look_as(owner, ObjectVariable)
    return _instance_dict(t, instance) if instance and instance.cls.__dictoffset__ else None


def _find(t: Trace, owner: Variable, name: str) -> Variable | TailCall:
    """An attribute, or the call that gives it, or ABSENT."""
    match owner:
        case GraphVariable() if found := numeric.attribute(t, owner, name):
            return found
        case SuperVariable():
            return _find_for_super(t, owner, name)
        case Record() if name in _RECORD_FIELDS.get(type(owner), ()) and owner.cls is not types.BuiltinFunctionType:
            return owner.fields[_RECORD_FIELDS[type(owner)].index(name)]
        case FunctionVariable() if name in _FUNCTION_SLOTS:
            return heap.lookup(t, owner, name) or _find_on_new_function(t, owner, name)
        case GeneratorVariable(is_polyfill=True):
            raise heap.make_natively(t, owner)
        case Const():
            return _find_on_constant(t, owner, name)
    return _find_on_instance(t, owner, name)


def _find_on_new_function(t: Trace, function: FunctionVariable, name: str) -> Variable | TailCall:
    if name not in ("__name__", "__qualname__"):
        raise unsupported(f"{name} of a new function")
    if wrapped := heap.lookup(t, function, "__wrapped__"):
        return t.call(getattr, wrapped, name)
    return Const(getattr(t.constant(t.state.heap[function]["__code__"]), "co_" + name.strip("_")))


def _find_on_constant(t: Trace, owner: Const, name: str) -> Variable | TailCall:
    value = owner.value
    if type(value) is types.ModuleType:
        return _find_in_module(t, value, name)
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


def _find_in_module(t: Trace, module: types.ModuleType, name: str) -> Variable:
    if module.__name__.partition(".")[0] in ("numpy", "scipy", "sot"):
        getattr(module, name, None)  # They import submodules on first use.
    if t.state.frames[-1].is_library and name in vars(module):  # What a polyfill uses needs no guard.
        return constant(vars(module)[name])
    found = heap.binding(t, vars(module), name)
    if found is None and ("__getattr__" in vars(module) or hasattr(types.ModuleType, name)):
        raise unsupported(f"the attribute {name} of a module")
    return found or ABSENT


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


def _find_on_instance(t: Trace, owner: Variable, name: str) -> Variable | TailCall:
    cls = t.class_of(owner)
    if issubclass(cls, _PROXIES):
        raise unsupported(f"the attribute {name} of a {cls.__name__}")
    if name == "__class__" and not user_method(t, owner, name):
        return Const(cls)
    found = find_in_class(t, cls, name)
    if found and _is_data_descriptor(t, found.variable):
        return _bind(t, found.variable, owner, cls, name)
    if not _has_generic_lookup(owner, cls) and (not found or cls.__dictoffset__ or is_mutable_class(cls)):
        raise unsupported(f"the attribute {name} of a {cls.__name__}")
    if cls.__dictoffset__ and (own := heap.lookup(t, _instance_dict(t, owner), name)):
        return own
    return _bind(t, found.variable, owner, cls, name) if found else ABSENT


def _has_generic_lookup(owner: Variable, cls: type) -> bool:
    base = builtin_base(cls, "__getattribute__")
    return base in _GENERIC_LOOKUP or issubclass(base, BaseException) or isinstance(owner, IteratorVariable | DictView)


def _instance_dict(t: Trace, owner: Variable) -> DictVariable:
    if isinstance(owner, Const) and type(scope := vars(owner.value)) is dict:
        return heap.namespace(t, scope)
    found = heap.lookup(t, owner, "__dict__") if isinstance(owner, ObjectVariable | FunctionVariable) else None
    if table := t.look_as(found or NONE, DictVariable):
        return table
    raise unsupported(f"the attributes of a {t.class_of(owner).__name__}")


def _find_for_super(t: Trace, proxy: SuperVariable, name: str) -> Variable | TailCall:
    after, owner = t.constant(proxy.fields[0]), t.look(proxy.fields[1])
    is_class = isinstance(owner, Const) and isinstance(owner.value, type) and after in owner.value.__mro__
    cls = t.constant(owner) if is_class else t.class_of(owner)
    if name == "__class__" or not (found := find_in_class(t, cls, name, after)):
        raise unsupported(f"the attribute {name} of super()")
    return _bind(t, found.variable, None if is_class else owner, cls, name)


# Descriptors


def _is_data_descriptor(t: Trace, attribute: Variable) -> bool:
    if isinstance(attribute := t.look(attribute), GraphVariable | FunctionVariable):
        return False
    cls = t.class_of(attribute)
    return bool(find_in_class(t, cls, "__set__") or find_in_class(t, cls, "__delete__"))


def _part(descriptor: Any, name: str) -> Variable:
    return Lazy(Attribute(Fixed(descriptor), name))


def _bind(t: Trace, attribute: Variable, owner: Variable | None, cls: type, name: str) -> Variable | TailCall:
    """`attribute.__get__(owner, cls)`, or the attribute itself if it is no descriptor."""
    attribute = t.look(attribute)
    if isinstance(attribute, GraphVariable | MethodVariable) or not find_in_class(t, t.class_of(attribute), "__get__"):
        return attribute
    if isinstance(attribute, FunctionVariable):
        return MethodVariable([attribute, owner]) if owner else attribute
    if method := user_method(t, attribute, "__get__"):
        return call_special(t, method, attribute, owner or NONE, cls)
    if isinstance(attribute, Const) and (bound := _bind_builtin(t, attribute, owner, cls, name)):
        return bound
    raise unsupported(f"the attribute {name} of a {cls.__name__}")


def _bind_builtin(t: Trace, attribute: Const, owner: Variable | None, cls: type, name: str) -> Outcome:
    real = attribute.value
    if isinstance(real, _BUILTIN_METHODS) or dispatch.is_known(real):
        kind = types.BuiltinFunctionType if isinstance(real, _BUILTIN_METHODS) else types.MethodType
        return MethodVariable([attribute, owner], kind) if owner else attribute
    if type(real) is staticmethod:
        return _part(real, "__func__")
    if type(real) is classmethod and isinstance(real.__func__, types.FunctionType):
        return MethodVariable([_part(real, "__func__"), Const(cls)])
    if (cls, name) in _BUILTIN_CLASS_METHODS:
        return Const(_BUILTIN_CLASS_METHODS[cls, name])
    if owner is None:
        return attribute if type(real) in (property, types.MemberDescriptorType, types.GetSetDescriptorType) else None
    if type(real) is property and real.fget:
        return t.call(_part(real, "fget"), owner)
    if type(real).__name__ == "_tuplegetter" and isinstance(owner, TupleVariable):
        _, (index, _) = attribute.value.__reduce__()
        return owner.fields[index]
    if not isinstance(owner, ObjectVariable):
        return None
    if name == "__dict__":
        return _instance_dict(t, owner)
    if not _is_slot(real, name):
        return None
    return heap.lookup(t, owner, name) or (_ERROR_SLOTS[name][0] if _is_error_slot(real) else ABSENT)


def _is_error_slot(descriptor: Any) -> bool:
    return getattr(descriptor, "__objclass__", None) in (BaseException, StopIteration, AttributeError)


def _is_slot(descriptor: Any, name: str) -> bool:
    """Whether a descriptor merely keeps a value under this name."""
    if getattr(descriptor, "__name__", None) != name:
        return False
    if _is_error_slot(descriptor):
        return name in _ERROR_SLOTS
    home = descriptor.__objclass__ if type(descriptor) is types.MemberDescriptorType else object
    return is_mutable_class(home) and not is_struct_sequence(home)


# Setting and deleting. Where there is no `value`, the attribute is deleted.


@models(setattr, delattr, family=True)
def _change(t: Trace, function: Any, owner: Variable, name: Variable, /, *value: Variable) -> Outcome:
    if len(value) != (function is setattr):
        return None
    if hook := user_method(t, owner, f"__{function.__name__}__"):
        return call_special(t, hook, owner, name, *value)
    return _change_plainly(t, t.look(owner), _name(t, name), *value)


@models(object.__setattr__, object.__delattr__, family=True)
def _change_as_object(t: Trace, function: Any, owner: Variable, name: Variable, /, *value: Variable) -> Outcome:
    instance = t.look_as(owner, ObjectVariable)
    if instance is None or len(value) != (function is object.__setattr__):
        return None
    return _change_plainly(t, instance, _name(t, name), *value)


def _change_plainly(t: Trace, owner: Variable, name: str, *value: Variable) -> Outcome:
    found = find_in_class(t, t.class_of(owner), name)
    if not found or not _is_data_descriptor(t, found.variable):
        return _change_table(t, _attribute_table(t, owner, name), name, *value)
    descriptor = t.look(found.variable)
    if method := user_method(t, descriptor, "__set__" if value else "__delete__"):
        return call_special(t, method, descriptor, owner, *value)
    real = descriptor.value if isinstance(descriptor, Const) else None
    if type(real) is property:
        part = "fset" if value else "fdel"
        return t.call(_part(real, part), owner, *value) if getattr(real, part) else None
    if isinstance(owner, FunctionVariable):
        is_label = owner.source is None and name in _FUNCTION_LABELS and value and t.class_of(*value) is str
        return _change_table(t, owner, name, *value) if is_label else None
    if not isinstance(owner, ObjectVariable) or not _is_slot(real, name):
        return None
    if _is_error_slot(real):
        if not value or not issubclass(t.class_of(*value), _ERROR_SLOTS[name][1]):
            return None
        if name == "__cause__":
            heap.store(t, owner, "__suppress_context__", Const(True))
    return _change_table(t, owner, name, *value)


def _change_table(t: Trace, table: Table | None, name: str, *value: Variable) -> Outcome:
    if table and value:
        heap.store(t, table, name, *value)
    elif table and heap.lookup(t, table, name):
        heap.delete(t, table, name)
    else:
        return None
    return NONE


def _attribute_table(t: Trace, owner: Variable, name: str) -> Table | None:
    """Where an attribute that has no descriptor is kept."""
    if isinstance(owner, Const):
        if owner.cls is types.ModuleType:
            return heap.namespace(t, vars(owner.value))
        is_plain_class = isinstance(owner.value, type) and is_mutable_class(owner.value)
        return heap.class_table(t, owner.value) if is_plain_class and not name.startswith("__") else None
    if not isinstance(owner, ObjectVariable) or not owner.cls.__dictoffset__:
        return None
    return _instance_dict(t, owner) if builtin_base(owner.cls, "__setattr__") in _GENERIC_LOOKUP else None
