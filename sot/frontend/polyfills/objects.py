"""The parts of the object protocol that call back into the user's code."""

from __future__ import annotations

import copy
import functools
import operator
import sys
from collections.abc import Callable
from typing import Any

from sot.frontend.intrinsics import MISSING, natively
from sot.frontend.polyfills.registry import polyfill


def construct(cls: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    instance = cls.__new__(cls, *args, **kwargs)
    actual: Any = type(instance)
    if not issubclass(actual, cls) or actual.__init__ is object.__init__:
        return instance
    return initialise(actual.__init__, instance, *args, **kwargs)


def initialise(init: Callable[..., Any], instance: Any, /, *args: Any, **kwargs: Any) -> Any:
    result = init(instance, *args, **kwargs)
    if result is not None:
        raise TypeError(f"__init__() should return None, not {type(result).__name__!r}")
    return instance


def new_tuple(cls: Any, items: Any) -> Any:
    return tuple.__new__(cls, tuple(items))


def attribute_or(attempt: Any, fallback: Any, owner: Any, name: str, *default: Any) -> Any:
    try:
        try:
            return attempt()
        except AttributeError:
            if fallback is None:
                raise
        return fallback(owner, name)
    except AttributeError as error:
        if default:
            return default[0]
        if error.name is None and error.obj is None:
            error.name, error.obj = name, owner
        raise


@polyfill(hasattr)
def hasattr_(owner: Any, name: str, /) -> bool:
    return getattr(owner, name, MISSING) is not MISSING


def converted(builtin: Any, name: str, cls: type, method: Any, owner: Any) -> Any:
    result = method(owner)
    is_usual = type(result) is cls
    if is_usual and (builtin is not len or 0 <= result <= sys.maxsize):
        return result
    return natively(_convert_result, builtin, name, type(owner).__name__, result)


def _convert_result(builtin: Any, name: str, class_name: str, result: Any) -> Any:
    """What a builtin makes of an unusual result from a special method, without calling that a second time."""
    return builtin(type(class_name, (), {name: lambda _: result})())


def is_not_empty(container: Any) -> bool:
    return len(container) > 0


def negation(value: Any) -> bool:
    return not value


def truth_of_call(function: Any, *args: Any) -> bool:
    return bool(function(*args))


def unequal(equals: Any, a: Any, b: Any) -> Any:
    result = equals(a, b)
    return result if result is NotImplemented else not result


def builtin_operator(name: str, a: Any, b: Any) -> Any:
    return natively(getattr(type(a), name), a, b)


def first_implemented(attempts: Any, symbol: str, a: Any, b: Any) -> Any:
    for method, left, right in attempts:
        result = method(left, right)
        if result is not NotImplemented:
            return result
    if symbol in ("==", "!="):
        return (a is b) == (symbol == "==")
    names = f"{type(a).__name__!r} and {type(b).__name__!r}"
    if symbol in ("<", "<=", ">", ">="):
        raise TypeError(f"{symbol!r} not supported between instances of {names}")
    raise TypeError(f"unsupported operand type(s) for {symbol}: {names}")


def exception_info(error: BaseException) -> tuple[Any, ...]:
    return type(error), error, error.__traceback__


def error_text(error: BaseException) -> str:
    return str(error.args[0] if len(error.args) == 1 else error.args or "")


@polyfill(BaseException.with_traceback)
def with_traceback(error: BaseException, traceback: Any, /) -> BaseException:
    error.__traceback__ = traceback
    return error


def get_items(keys: tuple[Any, ...], owner: Any) -> Any:
    items = tuple([owner[key] for key in keys])
    return items[0] if len(keys) == 1 else items


def get_attributes(paths: tuple[str, ...], owner: Any) -> Any:
    found = tuple([functools.reduce(getattr, path.split("."), owner) for path in paths])
    return found[0] if len(paths) == 1 else found


def call_method(call: tuple[Any, ...], owner: Any) -> Any:
    return getattr(owner, call[0])(*call[1:])


def replace(instance: Any, kept: tuple[str, ...], /, **changes: Any) -> Any:
    for name in kept:
        changes[name] = getattr(instance, name)
    return instance.__class__(**changes)


def dict_from_keys(keys: Any, value: Any = None, /) -> dict[Any, Any]:
    return {key: value for key in keys}


@polyfill(operator.call)
def call(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    return function(*args, **kwargs)


@polyfill(pow)
def pow_(base: Any, exp: Any) -> Any:
    return base**exp


@polyfill(copy.copy)
def copy_(x: Any) -> Any:
    if type(x) in (list, dict, set):
        return x.copy()
    return x if type(x) in (int, float, bool, str, tuple) else natively(copy.copy, x)
