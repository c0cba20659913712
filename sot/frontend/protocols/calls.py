"""Resolves a call into a value, or into a frame for the evaluator to run."""

from __future__ import annotations

import functools
import inspect
import itertools
import operator
import sys
import types
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sot.frontend import heap, polyfills
from sot.frontend.flow import flow_of
from sot.frontend.guards import Test
from sot.frontend.loader import constant
from sot.frontend.polyfills import objects
from sot.frontend.protocols import classes, numeric
from sot.frontend.protocols.registry import MODELS, call_special, user_method
from sot.frontend.signals import Break, Reason, Restart, TailCall
from sot.frontend.sources import Attribute, Fixed, Source
from sot.frontend.state import Frame, is_library
from sot.frontend.trace import Trace
from sot.frontend.variables import (
    NONE,
    Const,
    DictVariable,
    EnumerateVariable,
    FunctionVariable,
    GeneratorVariable,
    GetterVariable,
    Lazy,
    MethodVariable,
    Origin,
    PartialVariable,
    TupleVariable,
    Variable,
)
from sot.graph.literals import literal

MAX_FRAMES = 150
_INLINED_STANDARD_MODULES = frozenset(["__main__", "abc", "contextlib", "dataclasses", "functools", "typing"])
_INLINED_DRAWS = """uniform gauss normalvariate lognormvariate expovariate triangular paretovariate weibullvariate
    randrange randint choice _randbelow_with_getrandbits"""
_FOREIGN_PACKAGES = frozenset([
    "IPython", "PIL", "_pytest", "astropy", "cupy", "cv2", "dask", "h5py", "hypothesis", "jax", "joblib", "matplotlib",
    "networkx", "numba", "numpy", "pandas", "polars", "pytest", "requests", "rich", "scipy", "skimage", "sklearn",
    "sympy", "tensorflow", "torch", "tqdm", "xarray",
])  # fmt: skip
_NOT_PLAIN = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR | inspect.CO_ITERABLE_COROUTINE
_GETTERS: dict[type, Any] = {
    operator.itemgetter: objects.get_items,
    operator.attrgetter: objects.get_attributes,
    operator.methodcaller: objects.call_method,
}


def resolve(t: Trace, call: TailCall) -> Variable:
    """The result of a call; or a Frame, whose return value will be."""
    result: Variable | TailCall = call
    while isinstance(result, TailCall):
        result = _step(t, result)
    return result


def _step(t: Trace, call: TailCall) -> Variable | TailCall:
    function, args, kwargs = t.look(call.function), call.args, call.kwargs
    match function:
        case MethodVariable():
            return TailCall(function.fields[0], (function.fields[1], *args), kwargs)
        case PartialVariable():
            inner, leading, keywords = function.fields
            given = t.expect(leading, TupleVariable).fields
            if not any(classes.is_placeholder(t, x) for x in given):
                return TailCall(inner, (*given, *args), heap.entries(t, t.expect(keywords, DictVariable)) | kwargs)
        case GetterVariable() if len(args) == 1 and not kwargs:
            return t.call(_GETTERS[function.cls], function.fields[1], *args)
        case FunctionVariable():
            return _call_function(t, function, call)
        case Const():
            return _call_constant(t, function, call)
    if method := user_method(t, function, "__call__"):
        return call_special(t, method, function, *args, **kwargs)
    raise Break(Reason.OPAQUE_CALL, _name(t, function))


def _name(t: Trace, function: Variable) -> str:
    real = function.value if isinstance(function, Const) else function.source and t.examples[function.source]
    if type(real) in (np.ufunc, type(np.sum)):
        return literal(real)
    if not isinstance(real, types.BuiltinFunctionType | types.FunctionType | type | types.MethodDescriptorType):
        return f"a {t.class_of(function).__name__} object"
    module = getattr(real, "__module__", None)
    if module in ("numpy", "_operator"):
        return literal(real)
    public = ".".join(itertools.takewhile(lambda part: not part.startswith("_"), (module or "").split("."))) or module
    name = real.__qualname__.removesuffix(".__init__")
    return name if module in ("builtins", None) else f"{public}.{name}"


def _call_constant(t: Trace, function: Const, call: TailCall) -> Variable | TailCall:
    target, args, kwargs = function.value, call.args, call.kwargs
    for model in MODELS.get(id(target), ()):
        if (result := model.apply(t, args, kwargs)) is not None:
            return result
    if (result := numeric.call(t, target, args, kwargs)) is not None:
        return result
    body = polyfills.POLYFILLS.get(id(target), target)
    if isinstance(body, types.FunctionType) and is_library(body.__globals__) and body.__closure__ is None:
        defaults = [constant(value) for value in body.__defaults__ or ()]
        keywords = {key: constant(value) for key, value in (body.__kwdefaults__ or {}).items()}
        if (slots := _bind(t, body.__code__, call, lambda: defaults, keywords.get)) is not None:
            return _enter(t, Frame(flow_of(body.__code__), body.__globals__, slots))
    elif isinstance(target, type) and (result := classes.instantiate(t, function, args, kwargs)) is not None:
        return result
    raise Break(Reason.OPAQUE_CALL, _name(t, function))


def _is_foreign(t: Trace, code: types.CodeType, scope: dict[str, Any]) -> bool:
    """Library code gains nothing from tracing, and would break the graph many times where one call breaks it once."""
    package = str(scope.get("__name__")).partition(".")[0]
    if package in _INLINED_STANDARD_MODULES or (package == "collections" and "namedtuple." in code.co_qualname):
        return False
    if str(scope.get("__name__")).startswith("numpy.polynomial.") and code.co_qualname.endswith("val"):
        return False  # A series is summed by a plain loop, whose order of operations depends on NumPy's version.
    if package == "random" and code.co_qualname.removeprefix("Random.") in _INLINED_DRAWS.split():
        return False
    is_installed = str(scope.get("__file__", sys.base_prefix)).startswith(sys.base_prefix)
    is_foreign = package in _FOREIGN_PACKAGES or (package in sys.stdlib_module_names and is_installed)
    return is_foreign and any(not frame.is_library and frame.globals is not scope for frame in t.state.frames)


def _redirected(t: Trace, source: Source) -> Variable | None:
    """What to call in place of a real function that sot knows."""
    real = t.examples[source]
    if is_library(real.__globals__) and hasattr(real, "__wrapped__"):  # Another traced function.
        return Lazy(Attribute(source, "__wrapped__"))
    if id(real) in MODELS or id(real) in polyfills.POLYFILLS or is_library(real.__globals__):
        t.loader.guard(Test.IS, source, real)
        return Const(real)
    return None


def _globals_of(t: Trace, function: FunctionVariable) -> dict[str, Any]:
    if function.source is None:
        return t.constant(t.state.heap[function]["__globals__"])
    scope = t.examples[function.source].__globals__
    if not isinstance(function.source, Fixed):
        t.loader.guard(Test.IS, Attribute(function.source, "__globals__"), scope)
    return scope


def _call_function(t: Trace, function: FunctionVariable, call: TailCall) -> Variable | TailCall:
    def part(name: str) -> Variable:
        return heap.lookup(t, function, name) or NONE

    def items_of(name: str) -> Sequence[Variable]:
        items = t.look_as(part(name), TupleVariable)
        return items.fields if items else ()

    def keyword_default(name: str) -> Variable | None:
        table = t.look_as(part("__kwdefaults__"), DictVariable)
        return heap.lookup(t, table, name) if table else None

    if function.source and (other := _redirected(t, function.source)):
        return call._replace(function=other)
    code, scope = t.constant(part("__code__")), _globals_of(t, function)
    is_plain = code.co_flags & inspect.CO_OPTIMIZED and not code.co_flags & _NOT_PLAIN and type(scope) is dict
    if not is_plain or _is_foreign(t, code, scope):
        raise Break(Reason.OPAQUE_CALL, _name(t, function))
    if t.lessons.stepwise and t.state.site in t.lessons.stepwise:
        return t.call(polyfills.iterators.stepwise, function, *call.args)
    slots = _bind(t, code, call, functools.partial(items_of, "__defaults__"), keyword_default)
    if slots is None:
        raise Break(Reason.OPAQUE_CALL, f"a call of {code.co_qualname} with the wrong arguments")
    if code.co_freevars:
        slots[-len(code.co_freevars) :] = items_of("__closure__")
    _limit_recursion(t, code)
    return _enter(t, Frame(flow_of(code), scope, slots))


def _limit_recursion(t: Trace, code: types.CodeType) -> None:
    callers = [frame for frame in t.state.frames if frame.flow.code is code]
    # A function that breaks the graph would need segments of its own at each place in the tree of its calls.
    keeps_breaking = any(frame.has_broken for frame in callers)
    if len(t.state.frames) > MAX_FRAMES or keeps_breaking or (callers and t.lessons.no_recursion):
        raise Break(Reason.RECURSION, code.co_qualname)
    if callers and t.branchings > callers[0].branchings:
        if t.lessons.always_guard_branches:
            raise Break(Reason.RECURSION, code.co_qualname)
        t.lessons.always_guard_branches = True
        raise Restart


def _enter(t: Trace, frame: Frame) -> Frame:
    code, frame.branchings = frame.flow.code, t.branchings
    if code.co_flags & inspect.CO_GENERATOR:
        generator = t.state.new(GeneratorVariable(), {"frame": NONE, "result": NONE, "status": Const("new")})
        name = code.co_qualname.partition(".")[0].strip("_") if frame.is_library else code.co_qualname
        generator.origin, generator.is_polyfill = Origin(t.state.outer_site, name), frame.is_library
        generator.is_stateless = code.co_name == "<genexpr>" and len(frame.flow.loops) == 1 and not code.co_cellvars
        frame.owner = generator
    elif code is polyfills.iterators.next_of_enumerate.__code__:
        # Only its model can count, so it must not become real in the middle of a step.
        frame.owner = t.expect(frame.locals[0] or NONE, EnumerateVariable)
    return frame


def _bind(
    t: Trace,
    code: types.CodeType,
    call: TailCall,
    defaults: Callable[[], Sequence[Variable]],
    keyword_default: Callable[[str], Variable | None],
) -> list[Variable | None] | None:
    """A new frame's slots, or None if the arguments do not fit. Defaults are read only if they are needed."""
    count, named, args = code.co_argcount, code.co_argcount + code.co_kwonlyargcount, call.args
    slots: list[Variable | None] = [None] * len(flow_of(code).names)
    slots[: min(count, len(args))] = args[:count]
    extra: dict[str, Variable] = {}
    for name, value in call.kwargs.items():
        if name not in code.co_varnames[code.co_posonlyargcount : named]:
            extra[name] = value
        elif slots[code.co_varnames.index(name)] is None:
            slots[code.co_varnames.index(name)] = value
        else:
            return None
    for at in range(named):
        if slots[at] is None and at >= count:
            slots[at] = keyword_default(code.co_varnames[at])
        elif slots[at] is None and count - at <= len(defaults()):
            slots[at] = defaults()[at - count]
    takes_args, takes_keywords = code.co_flags & inspect.CO_VARARGS, code.co_flags & inspect.CO_VARKEYWORDS
    if None in slots[:named] or (args[count:] and not takes_args) or (extra and not takes_keywords):
        return None
    if takes_args:
        slots[named] = TupleVariable(args[count:])
    if takes_keywords:
        slots[named + bool(takes_args)] = heap.new_dict(t, extra)
    return slots
