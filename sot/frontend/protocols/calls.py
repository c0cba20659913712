"""Resolves a call into a value, or into a frame for the evaluator to run."""

from __future__ import annotations

import inspect
import sys
import types
from collections.abc import Callable
from typing import Any

from sot.frontend import heap, polyfills
from sot.frontend.flow import flow_of
from sot.frontend.guards import Test
from sot.frontend.loader import constant
from sot.frontend.protocols import classes, numeric
from sot.frontend.protocols.registry import MODELS, user_method
from sot.frontend.signals import Break, Reason, Restart, TailCall
from sot.frontend.sources import Attribute
from sot.frontend.state import Frame, is_library
from sot.frontend.trace import Trace
from sot.frontend.variables import (
    Const,
    FunctionVariable,
    GeneratorVariable,
    Lazy,
    MethodVariable,
    PartialVariable,
    TupleVariable,
    Variable,
)
from sot.graph.printer import literal

MAX_FRAMES = 150
_INLINED_STANDARD_MODULES = frozenset(["__main__", "abc", "contextlib", "dataclasses", "functools", "typing"])
_FOREIGN_PACKAGES = frozenset(
    """IPython PIL astropy cupy cv2 dask h5py hypothesis jax joblib matplotlib networkx numba numpy pandas polars pytest
    _pytest requests rich scipy skimage sklearn sympy tensorflow torch tqdm xarray""".split()  # noqa: SIM905
)
_NOT_PLAIN = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR | inspect.CO_ITERABLE_COROUTINE


def resolve(t: Trace, call: TailCall) -> Variable:
    """The result of a call; or a Frame, whose return value will be."""
    result: Any = call
    while isinstance(result, TailCall):
        result = _step(t, t.look(result.function), result.args, result.kwargs)
    return result


def _step(t: Trace, function: Variable, args: tuple[Variable, ...], kwargs: dict[str, Variable]) -> Any:
    match function:
        case MethodVariable():
            return TailCall(function.fields[0], (function.fields[1], *args), kwargs)
        case PartialVariable():
            inner, leading, keywords = map(t.look, function.fields)
            return TailCall(inner, (*leading.fields, *args), heap.entries(t, keywords) | kwargs)  # type: ignore[attr-defined,arg-type]
        case FunctionVariable():
            return _call_function(t, function, args, kwargs)
        case Const():
            return _call_constant(t, function, args, kwargs)
    if method := user_method(t, function, "__call__"):
        return classes.call_special(t, method, function, *args, **kwargs)
    raise Break(Reason.OPAQUE_CALL, _name(t, function))


def _name(t: Trace, function: Variable) -> str:
    real = function.value if isinstance(function, Const) else function.source and t.examples[function.source]
    if isinstance(real, types.BuiltinFunctionType | types.FunctionType | type | types.MethodDescriptorType):
        module = getattr(real, "__module__", None)
        return (
            literal(real)
            if module in ("numpy", "_operator")
            else f"{module}.{real.__qualname__}".removeprefix("builtins.").removeprefix("None.")
        )
    return f"a {t.class_of(function).__name__} object"


def _call_constant(t: Trace, function: Const, args: tuple[Variable, ...], kwargs: dict[str, Variable]) -> Any:
    target = function.value
    for model in MODELS.get(id(target), ()):
        if (result := model.apply(t, args, kwargs)) is not None:
            return result
    if (result := numeric.call(t, target, args, kwargs)) is not None:
        return result
    body = polyfills.POLYFILLS.get(id(target), target)
    if isinstance(body, types.FunctionType) and is_library(body.__globals__) and body.__closure__ is None:
        defaults = [constant(value) for value in body.__defaults__ or ()]
        keywords = {key: constant(value) for key, value in (body.__kwdefaults__ or {}).items()}
        slots = _bind(t, body.__code__, args, kwargs, lambda: defaults, keywords.get)
        if slots is not None:
            return _enter(t, Frame(flow_of(body.__code__), body.__globals__, slots), _name(t, function))
    elif isinstance(target, type) and (result := classes.instantiate(t, function, args, kwargs)) is not None:
        return result
    raise Break(Reason.OPAQUE_CALL, _name(t, function))


def _is_foreign(t: Trace, code: types.CodeType, scope: dict[str, Any]) -> bool:
    """Library code gains nothing from tracing, and would break the graph many times where one call breaks it once."""
    package = str(scope.get("__name__")).partition(".")[0]
    if package == "collections" and code.co_qualname.startswith("namedtuple."):
        return False
    standard = package in sys.stdlib_module_names and str(scope.get("__file__", sys.base_prefix)).startswith(
        sys.base_prefix
    )
    foreign = package in _FOREIGN_PACKAGES or (standard and package not in _INLINED_STANDARD_MODULES)
    return foreign and any(not frame.is_library and frame.globals is not scope for frame in t.state.frames)


def _call_function(
    t: Trace, function: FunctionVariable, args: tuple[Variable, ...], kwargs: dict[str, Variable]
) -> Any:
    def part(name: str) -> Any:
        return t.look(heap.lookup(t, function, name) or Const(None))

    code = part("__code__").value
    if function.source is None:
        scope = part("__globals__").value
    else:
        real = t.examples[function.source]
        if is_library(real.__globals__) and hasattr(real, "__wrapped__"):  # Another traced function.
            return TailCall(Lazy(Attribute(function.source, "__wrapped__")), args, kwargs)
        if id(real) in MODELS or id(real) in polyfills.POLYFILLS or is_library(real.__globals__):
            t.loader.guard(Test.IS, function.source, real)
            return TailCall(Const(real), args, kwargs)
        scope, where = real.__globals__, heap.original(t, function, "__globals__")
        t.loader.guard(Test.IS, where.source, scope)
    if code.co_flags & _NOT_PLAIN or not code.co_flags & inspect.CO_OPTIMIZED or _is_foreign(t, code, scope):
        raise Break(Reason.OPAQUE_CALL, _name(t, function))

    def keyword_default(name: str) -> Variable | None:
        table = part("__kwdefaults__")
        return None if isinstance(table, Const) else heap.lookup(t, table, name)

    slots = _bind(t, code, args, kwargs, lambda: getattr(part("__defaults__"), "fields", ()), keyword_default)
    if slots is None:
        raise Break(Reason.OPAQUE_CALL, f"a call of {code.co_qualname} with the wrong arguments")
    if code.co_freevars:
        slots[-len(code.co_freevars) :] = part("__closure__").fields
    _limit_recursion(t, code)
    return _enter(t, Frame(flow_of(code), scope, slots), code.co_qualname)


def _limit_recursion(t: Trace, code: types.CodeType) -> None:
    callers = [frame for frame in t.state.frames if frame.flow.code is code]
    if len(t.state.frames) > MAX_FRAMES or (callers and t.lessons.no_recursion):
        raise Break(Reason.RECURSION, code.co_qualname)
    if callers and t.branchings > callers[0].branchings:
        if t.lessons.always_guard_branches:
            raise Break(Reason.RECURSION, code.co_qualname)
        t.lessons.always_guard_branches = True
        raise Restart


def _enter(t: Trace, frame: Frame, name: str) -> Frame:
    frame.branchings = t.branchings
    if frame.flow.code.co_flags & inspect.CO_GENERATOR:
        frame.owner = t.state.new(
            GeneratorVariable(), {"frame": Const(None), "result": Const(None), "status": Const("new")}
        )
        frame.owner.site = t.state.outer_site, name  # type: ignore[union-attr]
    elif frame.flow.code is polyfills.iterators.next_of_enumerate.__code__:
        frame.owner = t.look(frame.locals[0])  # type: ignore[assignment,arg-type]
    return frame


def _bind(
    t: Trace,
    code: types.CodeType,
    args: tuple[Variable, ...],
    kwargs: dict[str, Variable],
    defaults: Callable[[], Any],
    keyword_default: Callable[[str], Variable | None],
) -> list[Variable | None] | None:
    """A new frame's slots, or None if the arguments do not fit. Defaults are read only if they are needed."""
    count, named = code.co_argcount, code.co_argcount + code.co_kwonlyargcount
    slots: list[Variable | None] = [None] * len(flow_of(code).names)
    slots[: min(count, len(args))] = args[:count]
    extra: dict[Any, Variable] = {}
    for name, value in kwargs.items():
        if name in code.co_varnames[code.co_posonlyargcount : named]:
            if slots[code.co_varnames.index(name)] is not None:
                return None
            slots[code.co_varnames.index(name)] = value
        else:
            extra[name] = value
    for at in range(named):
        if slots[at] is None and at >= count:
            slots[at] = keyword_default(code.co_varnames[at])
        elif slots[at] is None and count - at <= len(defaults()):
            slots[at] = defaults()[at - count]
    takes_args, takes_keywords = code.co_flags & inspect.CO_VARARGS, code.co_flags & inspect.CO_VARKEYWORDS
    if None in slots[:named] or (args[count:] and not takes_args) or (extra and not takes_keywords):
        return None
    rest = [
        *([TupleVariable(args[count:])] if takes_args else []),
        *([heap.new_dict(t, extra)] if takes_keywords else []),
    ]
    slots[named : named + len(rest)] = rest
    return slots
