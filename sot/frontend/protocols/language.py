"""The intrinsics behind names, functions, calls and `with`, and `np.errstate`."""

from __future__ import annotations

import builtins
import dataclasses
import functools
import inspect
import sys
import types
import typing
from typing import Any

import numpy as np

from sot.frontend import heap, intrinsics
from sot.frontend.guards import Test
from sot.frontend.loader import constant
from sot.frontend.polyfills import containers, objects
from sot.frontend.protocols.registry import (
    Outcome,
    find_in_class,
    is_none,
    is_value,
    is_walked,
    known_items,
    models,
    throw,
    user_method,
)
from sot.frontend.signals import Break, Reason, TailCall, Thrown
from sot.frontend.sources import Fixed, item
from sot.frontend.state import is_library
from sot.frontend.trace import Trace
from sot.frontend.variables import (
    CONTENTS,
    NONE,
    CellVariable,
    Const,
    DictVariable,
    ErrstateVariable,
    FunctionVariable,
    MethodVariable,
    TupleVariable,
    Variable,
)
from sot.graph.literals import literal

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
    found = heap.binding(t, scope, name) or heap.binding(t, fallback, name)
    if found is None:
        raise _undefined(t, name)
    return found


def _undefined(t: Trace, name: str) -> Thrown:
    return throw(t, NameError, f"name {name!r} is not defined", name=name)


@models(intrinsics.store_global)
def _store_global(t: Trace, value: Variable, scope: Variable, name: Variable) -> Variable:
    heap.store(t, heap.namespace(t, t.constant(scope)), t.constant(name), value)
    return NONE


@models(intrinsics.delete_global)
def _delete_global(t: Trace, scope: Variable, name: Variable) -> Outcome:
    table = heap.namespace(t, t.constant(scope))
    if not heap.lookup(t, table, t.constant(name)):
        raise _undefined(t, t.constant(name))
    heap.delete(t, table, t.constant(name))
    return NONE


@models(intrinsics.store_cell)
def _store_cell(t: Trace, value: Variable, cell: Variable) -> Variable:
    if isinstance(value, Const) and value.value is intrinsics.MISSING:
        heap.delete(t, t.expect(cell, CellVariable), CONTENTS)
    else:
        heap.store(t, t.expect(cell, CellVariable), CONTENTS, value)
    return NONE


@models(intrinsics.make_function)
def _make_function(t: Trace, code: Variable, scope: Variable, closure: Variable = NONE) -> Variable:
    return t.state.new(FunctionVariable(), {"__code__": code, "__globals__": scope, "__closure__": closure})


@models(intrinsics.set_function_attribute)
def _set_function_attribute(t: Trace, value: Variable, function: Variable, name: Variable) -> Variable:
    if t.constant(name) == "__annotations__":
        parts = known_items(t, value) or []
        value = heap.new_dict(t, dict(zip(map(t.constant, parts[::2]), parts[1::2], strict=True)))
    heap.store(t, t.expect(function, FunctionVariable), t.constant(name), value)
    return function


@models(functools.wraps)
def _wraps(t: Trace, wrapped: Variable) -> Outcome:
    return heap.new_partial(t, Const(functools.update_wrapper), wrapped=wrapped)


@models(functools.update_wrapper)
def _update_wrapper(t: Trace, wrapper: Variable, wrapped: Variable) -> Outcome:
    """The copying is put off until the wrapper escapes."""
    function = t.look_as(wrapper, FunctionVariable)
    if not function or heap.is_real(t, function) or not {"__wrapped__", "__name__"}.isdisjoint(t.state.heap[function]):
        return None
    heap.store(t, function, "__wrapped__", wrapped)
    return function


@models(intrinsics.is_simulated)
def _is_simulated(t: Trace, iterable: Variable) -> Outcome:
    return Const(is_walked(t, iterable))


@models(intrinsics.is_iterable)
def _is_iterable(t: Trace, value: Variable) -> Variable:
    return Const(any(find_in_class(t, t.class_of(value), name) for name in ("__iter__", "__getitem__")))


@models(intrinsics.as_arguments)
def _as_arguments(t: Trace, value: Variable) -> Outcome:
    if (row := t.array(value)) and row.array.ndim and not isinstance(row.array.shape[0], int):
        # The length that the callee needs is the one that it will have.
        callee = next(
            (x for x in map(t.look, t.state.frames[-1].stack[-4:-1][::-1]) if x.cls is types.FunctionType), None
        )
        code = isinstance(callee, FunctionVariable) and t.constant(heap.lookup(t, callee, "__code__") or NONE)
        if code and code.co_argcount and not code.co_flags & inspect.CO_VARARGS:
            return t.call(containers.items_of_row, value, tuple(range(code.co_argcount)))
    return value if t.look(value).cls is tuple else None


@models(intrinsics.merge_keywords)
def _merge_keywords(t: Trace, first: Variable, second: Variable, table: Variable, more: Variable) -> Outcome:
    table, more = t.expect(table, DictVariable), t.look(more)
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
    t.class_of(args)  # If that is not known, it can be revealed without a break.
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
    if isinstance(t.look(owner), ErrstateVariable):
        return MethodVariable([Const(getattr(np.errstate, t.constant(name))), owner])
    methods = {key: user_method(t, owner, key) or NONE for key in ("__enter__", "__exit__")}
    if not all(t.look_as(method, FunctionVariable) for method in methods.values()):
        raise Break(Reason.OPAQUE_CALL, f"a {cls.__name__} as a context manager")
    return MethodVariable([methods[t.constant(name)], owner])


@models(intrinsics.matches_exception)
def _matches_exception(t: Trace, error: Variable, classes: Variable) -> Variable | None:
    several = t.look_as(classes, TupleVariable)
    listed = [x.value if isinstance(x, Const) else None for x in map(t.look, several.fields if several else [classes])]
    if not all(isinstance(cls, type) and issubclass(cls, BaseException) for cls in listed):
        raise Break(Reason.UNSUPPORTED, "this except clause")
    return Const(any(base is cls for base in t.class_of(error).__mro__ for cls in listed))


@models(sys.exception, sys.exc_info, family=True)
def _current_exception(t: Trace, function: Any) -> Outcome:
    if is_none(t, t.state.handled):  # The caller may be handling one.
        return None
    return t.state.handled if function is sys.exception else t.call(objects.exception_info, t.state.handled)


@models(typing.cast)
def _cast(t: Trace, typ: Variable, val: Variable) -> Outcome:
    return val


@models(dataclasses.replace)
def _replace(t: Trace, instance: Variable, /, **changes: Variable) -> Outcome:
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
    chosen = tuple((condition, t.constant(mode)) for condition, mode in settings.items())
    return t.state.new(ErrstateVariable(), {"settings": constant(chosen)})


@models(np.errstate.__enter__)
def _enter_errstate(t: Trace, variable: Variable) -> Variable | None:
    scope = t.look_as(variable, ErrstateVariable)
    if not scope or "outer" in t.state.heap[scope] or heap.is_real(t, scope):
        return None
    settings = dict(t.constant(t.state.heap[scope]["settings"]))
    general = dict.fromkeys(_CONDITIONS, settings.pop("all")) if "all" in settings else {}
    modes = dict(t.state.errstate) | general | settings
    t.state.edit(scope)["outer"] = constant(t.state.errstate)
    t.state.errstate, t.state.scopes = tuple(sorted(modes.items())), (*t.state.scopes, scope)
    return NONE


@models(np.errstate.__exit__)
def _exit_errstate(t: Trace, scope: Variable, *error: Variable) -> Variable | None:
    if not isinstance(scope := t.look(scope), ErrstateVariable) or scope not in t.state.scopes:
        return None
    t.state.errstate = t.constant(t.state.heap[scope]["outer"])
    t.state.scopes = tuple(other for other in t.state.scopes if other is not scope)
    return NONE
