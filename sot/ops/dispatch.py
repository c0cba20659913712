"""Turns a call of a NumPy function into nodes: by its rule if that applies, or else as a call."""

from __future__ import annotations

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
from sot.ops import catalogue, examples, scalars
from sot.ops.calls import Call
from sot.ops.catalogue import Entry, Result
from sot.ops.rules import indexing, statistics, ufuncs
from sot.ops.scalars import Apply
from sot.ops.spelling import PLAIN_OF_IN_PLACE
from sot.ops.symbolic import RULES, NotConstant, Stage, Symbolic, is_array, is_scalar, leaves

_UFUNC_METHODS: dict[str, Callable[..., Any] | None] = {
    "reduce": statistics.reduce,
    "accumulate": statistics.accumulate,
    "outer": ufuncs.outer,
    "at": indexing.at,
    "reduceat": None,
}
_MATH = """acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh degrees erf erfc exp exp2 expm1 fabs floor
    fmod gamma gcd hypot isfinite isinf isnan isqrt lgamma log log10 log1p log2 pow radians sin sinh sqrt tan tanh trunc
    comb factorial lcm ldexp perm remainder nextafter ulp isclose"""
SCALAR_FUNCTIONS = frozenset(
    [
        *(getattr(math, name) for name in _MATH.split()),
        *(operator.index, operator.not_, complex, round, int.bit_length, int.bit_count, float.is_integer, scalars.item),
    ]
)


def _is_numpy_ufunc(function: Any) -> bool:
    """Ufuncs made by `frompyfunc` run Python code, and have only a loop over objects."""
    return isinstance(function, np.ufunc) and any(not types.startswith("O") for types in function.types)


def _rule(function: Any) -> Callable[..., Any] | None:
    if function in RULES:
        return RULES[function]
    if _is_numpy_ufunc(function):
        return lambda g, *args, **kwargs: ufuncs.call_ufunc(g, function, *args, **kwargs)
    owner = getattr(function, "__self__", None)
    if _is_numpy_ufunc(owner) and function.__name__ in _UFUNC_METHODS:
        method = _UFUNC_METHODS[function.__name__]
        return (lambda g, *args, **kwargs: method(g, owner, *args, **kwargs)) if method else _decline
    if function in SCALAR_FUNCTIONS or function in (min, max):
        return lambda g, *args: g.emit(Apply(function), *args)
    return None


def _decline(g: Stage, *args: Any, **kwargs: Any) -> None:
    raise Unsupported("left to NumPy")


def _entry(function: Any) -> Entry | None:
    named = catalogue.named_entries("numpy.random" in sys.modules)
    return named.get(function) or (catalogue.entry_for_rule(function) if _rule(function) else None)


def is_known(function: Any) -> bool:
    """Whether calls of `function` can go into a graph. Hashing any other object might run the user's code."""
    plain = isinstance(function, type | np.ufunc) or inspect.isroutine(function) or type(function) is type(np.sum)
    plain = plain or type(function).__name__ == "cython_function_or_method"
    owner = getattr(function, "__self__", None) if plain else None
    return plain and isinstance(owner, Hashable) and not inspect.ismethod(function) and _entry(function) is not None


def dispatch(g: Stage, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    if function in (min, max) and not any(leaves(tuple(args))):
        return function(*args)
    if body := _rule(function):
        try:
            with g.builder.all_or_nothing():
                return body(g, *args, **kwargs)
        except NotConstant:
            raise
        except (Unsupported, TypeError, ValueError, AttributeError):
            pass  # NumPy itself gives the result, or words the error.
    entry = _entry(function)
    if entry is None:
        raise Unsupported("not in the table")
    with g.builder.all_or_nothing():
        return _call(g, function, entry, args, kwargs)


@functools.cache
def _out_position(function: Any) -> int | None:
    if isinstance(function, np.ufunc):
        return function.nin
    try:
        return list(inspect.signature(function).parameters).index("out")
    except (ValueError, TypeError):
        # Older NumPy gives no signatures for C functions, none of which takes `out` before its third argument.
        return None if function in (operator.getitem, operator.setitem) else 2


def _may_write(function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> bool:
    position = _out_position(function)
    late = args[position:] if position is not None else ()
    return any(map(is_array, leaves((*late, kwargs.get("out"))))) or bool({"overwrite_input", "copy"} & kwargs.keys())


def _call(g: Stage, function: Any, entry: Entry, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    given = list(leaves((*args, *kwargs.values())))
    if any(isinstance(x.value.type, Scalar) and x.value.type.only is None for x in given):
        raise Unsupported("an operand may be of several classes")
    if function in PLAIN_OF_IN_PLACE and not is_array(args[0]):
        return dispatch(g, PLAIN_OF_IN_PLACE[function], args, kwargs)
    if _may_write(function, args, kwargs) or function is np.nan_to_num:
        entry = dataclasses.replace(entry, fresh=False, effects=entry.effects | Effect.WRITES)
    if any(isinstance(x.value.type, Object) for x in given):
        entry = dataclasses.replace(entry, effects=entry.effects | Effect.PYTHON)  # It reads a list, say.
    unknown = entry.result in (Result.UNKNOWN, Result.FIRST) or (
        len(args) > 1 and function is round and is_scalar(args[0])
    )
    shape = OBJECT if unknown else examples.infer(g, function, entry, args, kwargs)
    operands = [g.value(item) for item in (*args, *kwargs.values())]
    returns = shape if isinstance(shape, Type) else OBJECT
    result = g.wrap(g.builder.emit(Call(function, tuple(kwargs), entry.effects, returns, entry.fresh), *operands))
    return args[0] if entry.result is Result.FIRST else _unpack(g, result, shape)


def _unpack(g: Stage, result: Symbolic, shape: Any) -> Any:
    """A result that is a sequence of arrays, as such a sequence."""
    if shape is None or isinstance(shape, Type):
        return None if shape is None else result
    parts = [
        _unpack(
            g,
            g.emit(Call(operator.getitem, (), Effect.READS, part if isinstance(part, Type) else OBJECT), result, at),
            part,
        )
        for at, part in enumerate(shape)
    ]
    return shape._make(parts) if hasattr(shape, "_make") else type(shape)(parts)
