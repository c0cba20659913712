"""The intrinsics behind names, functions, calls and `with`, and `np.errstate`."""

from __future__ import annotations

import builtins
import dataclasses
import sys
import types
import typing
from typing import Any

import numpy as np

from sot.frontend import heap, intrinsics
from sot.frontend.guards import Test
from sot.frontend.loader import constant
from sot.frontend.polyfills import objects
from sot.frontend.protocols.registry import find_in_class, is_none, is_value, known_items, models, throw
from sot.frontend.signals import Break, Reason, TailCall
from sot.frontend.sources import Fixed, item
from sot.frontend.state import is_library
from sot.frontend.trace import Trace
from sot.frontend.variables import (
    NONE,
    Const,
    DictVariable,
    ErrstateVariable,
    FunctionVariable,
    MethodVariable,
    TupleVariable,
    Variable,
)
from sot.graph.printer import literal

_CONDITIONS = ("divide", "over", "under", "invalid")


@models(intrinsics.natively)
def _natively(t: Trace, function: Variable, /, *args: Variable, **kwargs: Variable) -> None:
    function = t.look(function)
    name = literal(function.value).lstrip("_") if isinstance(function, Const) else "this call"
    raise Break(Reason.UNSUPPORTED, f"{name} on these arguments")


@models(intrinsics.graph_break)
def _graph_break(t: Trace) -> None:
    raise Break(Reason.REQUESTED, "sot.graph_break()")


@models(intrinsics.load_global)
def _load_global(t: Trace, scope_variable: Variable, name_variable: Variable) -> Variable:
    scope, name = t.constant(scope_variable), t.constant(name_variable)
    fallback = scope.get("__builtins__", builtins)
    fallback = vars(fallback) if isinstance(fallback, types.ModuleType) else fallback
    if is_library(scope):
        return constant(scope[name] if name in scope else fallback[name])
    found = heap.lookup(t, heap.namespace(t, scope), name) or heap.lookup(t, heap.namespace(t, fallback), name)
    if found is None:
        raise throw(t, NameError, f"name {name!r} is not defined", name=name)
    return found


@models(intrinsics.store_global)
def _store_global(t: Trace, value: Variable, scope: Variable, name: Variable) -> Variable:
    heap.store(t, heap.namespace(t, t.constant(scope)), t.constant(name), value)
    return NONE


models(intrinsics.delete_global)(lambda t, *args: t.call(intrinsics.natively, intrinsics.delete_global, *args))


@models(intrinsics.store_cell)
def _store_cell(t: Trace, value: Variable, cell: Any) -> Variable:
    if isinstance(value, Const) and value.value is intrinsics.MISSING:
        heap.delete(t, t.look(cell), heap.CONTENTS)  # type: ignore[arg-type]
    else:
        heap.store(t, t.look(cell), heap.CONTENTS, value)  # type: ignore[arg-type]
    return NONE


@models(intrinsics.make_function)
def _make_function(t: Trace, code: Variable, scope: Variable, closure: Variable = NONE) -> Variable:
    return t.state.new(FunctionVariable(), {"__code__": code, "__globals__": scope, "__closure__": closure})


@models(intrinsics.set_function_attribute)
def _set_function_attribute(t: Trace, value: Variable, function: Any, name: Variable) -> Variable:
    if t.constant(name) == "__annotations__":
        parts = known_items(t, value) or []
        value = heap.new_dict(t, dict(zip(map(t.constant, parts[::2]), parts[1::2], strict=True)))
    heap.store(t, function, t.constant(name), value)
    return function


@models(intrinsics.is_iterable)
def _is_iterable(t: Trace, value: Variable) -> Variable:
    return Const(any(find_in_class(t, t.class_of(value), name) for name in ("__iter__", "__getitem__")))


models(intrinsics.as_arguments)(lambda t, value: value if t.look(value).cls is tuple else None)


@models(intrinsics.merge_keywords)
def _merge_keywords(t: Trace, first: Variable, second: Variable, table: Any, more: Any) -> Any:
    table, more = t.look(table), t.look(more)
    if isinstance(more, DictVariable) and heap.entries(t, table).keys().isdisjoint(heap.entries(t, more)):
        return t.call(dict.update, table, more)
    raise Break(Reason.UNSUPPORTED, "** on these keywords")


@models(intrinsics.call_unpacked)
def call_unpacked(t: Trace, function: Variable, args: Variable, kwargs: Variable = NONE) -> TailCall:
    args, kwargs = t.look(args), t.look(kwargs)
    if isinstance(args, TupleVariable) and (isinstance(kwargs, DictVariable) or is_none(t, kwargs)):
        keywords = heap.entries(t, kwargs) if isinstance(kwargs, DictVariable) else {}
        if all(type(key) is str for key in keywords):
            return TailCall(function, args.fields, keywords)
    t.class_of(args)
    raise Break(Reason.UNSUPPORTED, "* or ** on these arguments")


@models(intrinsics.import_name)
def _import_name(t: Trace, level: Variable, names: Variable, name: Variable, scope: Variable) -> Variable:
    full, wanted = t.constant(name), t.constant(names)
    module = sys.modules.get(full)
    if t.constant(level) or type(module) is not types.ModuleType or not all(x in vars(module) for x in wanted or ()):
        raise Break(Reason.OPAQUE_CALL, f"the import of {full}")
    t.loader.guard(Test.IS, item(Fixed(sys.modules), full), module)
    return t.loader.load(item(Fixed(sys.modules), full if wanted else full.partition(".")[0]))


@models(intrinsics.special_method)
def _special_method(t: Trace, owner: Variable, name: Variable) -> Variable:
    cls = t.class_of(owner)
    found = {key: find_in_class(t, cls, key) for key in ("__enter__", "__exit__")}
    if isinstance(t.look(owner), ErrstateVariable):
        return MethodVariable([Const(getattr(np.errstate, t.constant(name))), owner])
    method = found[t.constant(name)]
    if None in found.values() or not method or not isinstance(t.look(method.variable), FunctionVariable):
        raise Break(Reason.OPAQUE_CALL, f"a {cls.__name__} as a context manager")
    return MethodVariable([method.variable, owner])


@models(intrinsics.matches_exception)
def _matches_exception(t: Trace, error: Variable, classes: Variable) -> Variable | None:
    listed = [t.look(x) for x in known_items(t, classes) or [classes]] if t.look(classes).cls is not list else []
    if not listed or not all(
        isinstance(x, Const) and isinstance(x.value, type) and issubclass(x.value, BaseException) for x in listed
    ):
        raise Break(Reason.UNSUPPORTED, "this except clause")
    return Const(any(x.value in t.class_of(error).__mro__ for x in listed))  # type: ignore[attr-defined]


models(sys.exception)(lambda t: None if is_none(t, t.state.handled) else t.state.handled)
models(sys.exc_info)(lambda t: None if is_none(t, t.state.handled) else t.call(objects.exception_info, t.state.handled))
models(typing.cast)(lambda t, cls, value: value)


@models(dataclasses.replace)
def _replace(t: Trace, instance: Variable, /, **changes: Variable) -> Any:
    fields = getattr(t.class_of(instance), "__dataclass_fields__", None)
    if fields is None or list(fields.values()) != list(dataclasses.fields(t.class_of(instance))):
        return None
    if not all(field.init for field in fields.values()):
        return None
    return t.call(objects.replace, instance, tuple(name for name in fields if name not in changes), **changes)


@models(np.errstate)
def _errstate(t: Trace, **settings: Variable) -> Variable | None:
    if not settings.keys() <= {"all", *_CONDITIONS} or not all(is_value(t, x) for x in settings.values()):
        return None
    if not all(t.constant(x) in ("ignore", "warn", "raise") for x in settings.values()):
        return None
    return t.state.new(
        ErrstateVariable(), {"settings": constant(tuple((k, t.constant(x)) for k, x in settings.items()))}
    )


@models(np.errstate.__enter__)
def _enter_errstate(t: Trace, scope: Variable) -> Variable | None:
    if (
        not isinstance(scope := t.look(scope), ErrstateVariable)
        or len(t.state.heap[scope]) > 1
        or scope in t.state.handles
    ):
        return None
    settings = dict(t.constant(t.state.heap[scope]["settings"]))
    modes = (
        dict(t.state.errstate)
        | (dict.fromkeys(_CONDITIONS, settings.pop("all")) if "all" in settings else {})
        | settings
    )
    t.state.edit(scope)["outer"] = constant(t.state.errstate)
    t.state.errstate, t.state.scopes = tuple(sorted(modes.items())), (*t.state.scopes, scope)
    return NONE


@models(np.errstate.__exit__)
def _exit_errstate(t: Trace, scope: Variable, *error: Variable) -> Variable | None:
    if (scope := t.look(scope)) not in t.state.scopes:
        return None
    t.state.errstate = t.constant(t.state.heap[scope]["outer"])  # type: ignore[index]
    t.state.scopes = tuple(other for other in t.state.scopes if other is not scope)
    return NONE
