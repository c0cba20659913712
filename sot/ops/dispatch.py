"""Turns a call of a NumPy function into nodes: by its rule if that applies, or else as a call."""

from __future__ import annotations

import cmath
import dataclasses
import functools
import inspect
import math
import operator
import sys
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from sot.graph.ir import Effect, Unsupported
from sot.graph.types import OBJECT, Object, Scalar, Type
from sot.ops import catalogue, examples, rehearsal, scalars
from sot.ops.calls import Call
from sot.ops.catalogue import Entry
from sot.ops.rules import draws, indexing, reductions, segments, ufuncs
from sot.ops.scalars import Apply
from sot.ops.spelling import OPERATORS, PLAIN_OF_IN_PLACE
from sot.ops.symbolic import RULES, NotConstant, Stage, is_array, leaves

_MATH = """acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh degrees erf erfc exp exp2 expm1 fabs floor
    fmod gamma gcd hypot isfinite isinf isnan isqrt lgamma log log10 log1p log2 pow radians sin sinh sqrt tan tanh trunc
    comb factorial lcm ldexp perm remainder nextafter ulp isclose"""
_CMATH = """acos acosh asin asinh atan atanh cos cosh exp isclose isfinite isinf isnan log log10 phase rect sin sinh
    sqrt tan tanh"""
SCALAR_FUNCTIONS = frozenset(
    [
        *(getattr(cmath, name) for name in _CMATH.split()),
        *(getattr(math, name) for name in _MATH.split()),
        *(operator.index, operator.not_, complex, round, int.bit_length, int.bit_count, float.is_integer, scalars.item),
    ]
)


def _apply(function: Any, g: Stage, *args: Any) -> Any:
    return g.emit(Apply(function), *args)


_UFUNC_METHODS: dict[str, Callable[..., Any]] = {
    "reduce": reductions.reduce,
    "accumulate": reductions.accumulate,
    "outer": ufuncs.outer,
    "at": indexing.at,
    "reduceat": segments.reduce_at,
}


def _is_numpy_ufunc(function: Any) -> bool:
    """Ufuncs made by `frompyfunc` run Python code, and have only a loop over objects."""
    return isinstance(function, np.ufunc) and any(not types.startswith("O") for types in function.types)


def _rule(function: Any) -> Callable[..., Any] | None:
    if function in RULES:
        return RULES[function]
    if _is_numpy_ufunc(function):
        return functools.partial(ufuncs.call_ufunc, function)
    method = catalogue.ufunc_method(function)
    if method in _UFUNC_METHODS and _is_numpy_ufunc(function.__self__):
        return functools.partial(_UFUNC_METHODS[method], function.__self__)
    if function in SCALAR_FUNCTIONS or function in (min, max):
        return functools.partial(_apply, function)
    return draws.rules().get(function) if "numpy.random" in sys.modules else None


def _entry(function: Any) -> Entry | None:
    listed = catalogue.entries("numpy.random" in sys.modules)
    return listed.get(function) or (catalogue.entry_for_rule(function) if _rule(function) else None)


def is_known(function: Any) -> bool:
    """Whether calls of `function` can go into a graph. Hashing any other object might run the user's code."""
    plain = isinstance(function, type | np.ufunc) or inspect.isroutine(function) or type(function) is type(np.sum)
    plain = plain or type(function).__name__ == "cython_function_or_method"
    owner = getattr(function, "__self__", None) if plain else None
    return plain and isinstance(owner, Hashable) and not inspect.ismethod(function) and _entry(function) is not None


def dispatch(g: Stage, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    if function in (min, max) and not any(leaves(tuple(args))):
        return function(*args)
    try:
        return _decompose(g, function, args, kwargs)
    except NotConstant:
        raise
    except Unsupported:
        entry = _entry(function)
        if entry is None or g.in_rule:
            raise
    with g.builder.all_or_nothing():
        return _keep_call(g, function, entry, args, kwargs)


def _decompose(g: Stage, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    body = _rule(function)
    if body is None:
        raise Unsupported("no rule")
    position, start = g.builder.position, len(g.builder.block.nodes)
    is_strict = g.is_strict or (position is not None and "raise" in dict(position.errstate).values())
    must_not_warn = is_strict and not g.in_rule and not _is_primitive(function)
    with g.running_rule(True):
        result = _attempt(body, g, args, kwargs)
        if must_not_warn and any(Effect.WARNS in node.all_effects() for node in g.builder.block.nodes[start:]):
            raise Unsupported("a FloatingPointError would name the wrong ufunc")
    return result


def _is_primitive(function: Any) -> bool:
    """Whether the nodes that a function becomes make the same call, and so report in the same words."""
    is_operator = function in (*OPERATORS, *PLAIN_OF_IN_PLACE, operator.matmul, operator.setitem, min, max)
    is_ufunc = isinstance(function, np.ufunc) and function.nout == 1
    return is_operator or is_ufunc or isinstance(function, type) or function in SCALAR_FUNCTIONS


def _attempt(body: Callable[..., Any], g: Stage, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Run a rule or a shape function. Arguments that it has no parameters for are a case that it does not cover."""
    try:
        return body(g, *args, **kwargs)
    except TypeError as error:
        if error.__traceback__ and error.__traceback__.tb_next:
            raise  # From inside the body, which is a bug.
        raise Unsupported(str(error)) from None


@functools.cache
def _parameters(function: Any) -> tuple[str, ...]:
    """The names under which a function takes its positional arguments, as far as they matter for writes."""
    if isinstance(function, np.ufunc):
        return ("",) * function.nin + ("out",) * function.nout
    if function in (np.ndarray.conj, np.ndarray.conjugate):
        return "", "out"
    try:
        return tuple(inspect.signature(function).parameters)
    except (ValueError, TypeError):
        # Older NumPy gives no signatures for C functions, which take `out` third, fourth or sixth.
        return "", "", "out", "out", "", "out"


def _outputs(function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> list[Any]:
    """The arrays that a call may write because its arguments ask for that."""
    named = [*zip(_parameters(function), args, strict=False), *kwargs.items()]
    found = [x for name, value in named if name == "out" for x in leaves(value) if is_array(x)]
    for name, value in named:
        overwrites = name == "overwrite_input" and value is not False
        if overwrites or (function is np.nan_to_num and name == "copy" and value is not True):
            found.append(named[0][1])
    return found


def _keep_call(g: Stage, function: Any, entry: Entry, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    types = [x.value.type for x in leaves((*args, *kwargs.values()))]
    if any(isinstance(type_, Scalar) and type_.only is None for type_ in types):
        raise Unsupported("an operand may be of several classes")
    is_in_place = function in PLAIN_OF_IN_PLACE
    if is_in_place and not is_array(args[0]) and any(map(is_array, args)):
        return dispatch(g, PLAIN_OF_IN_PLACE[function], args, kwargs)
    if outputs := _outputs(function, args, kwargs):
        entry = dataclasses.replace(entry, fresh=False, effects=entry.effects | Effect.WRITES)
    if any(isinstance(type_, Object) for type_ in types):
        entry = dataclasses.replace(entry, effects=entry.effects | Effect.PYTHON)  # It reads a list, say.

    def emit(returns: Type) -> Any:
        call = Call(function, tuple(kwargs), entry.effects, returns, entry.fresh)
        return g.emit(call, *args, *kwargs.values())

    example = examples.find(g, function, args, kwargs) if entry.typed and not is_in_place else None
    shape = _result_shape(g, entry, args, kwargs) if example else ()
    if g.rehearses and entry.typed:
        shape = rehearsal.exact_shape(g, function, args, kwargs, shape, works=example is not None)
    if example is None:
        result = emit(OBJECT)
        return args[0] if is_in_place else result
    if examples.has_parts(example.result):
        return _unpack(g, emit(OBJECT), shape, example)
    returned = [x for x in outputs if is_array(x) and example.stand_ins[x] is example.result]
    if example.result is None or returned:
        emit(OBJECT)
        return returned[0] if returned else None
    return emit(examples.type_of(example.result, shape, example))


def _result_shape(g: Stage, entry: Entry, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    try:
        return _attempt(entry.shape, g, args, kwargs)
    except Unsupported:
        return ()


def _unpack(g: Stage, result: Any, shape: Any, example: examples.Example) -> Any:
    """A result that is a sequence of arrays, as such a sequence."""
    shapes = shape if isinstance(shape, list) else [shape] * len(example.result)
    parts = [
        g.emit(Call(operator.getitem, (), Effect.READS, examples.type_of(part, extents, example)), result, at)
        for at, (part, extents) in enumerate(zip(example.result, shapes, strict=True))
    ]
    cls = type(example.result)
    return cls._make(parts) if hasattr(cls, "_make") else cls(parts)
