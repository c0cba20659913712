"""What bytecode instructions do, as ordinary functions.

Each has a model in `protocols`, or else the evaluator inlines it. At a graph break it runs as written.
"""

from __future__ import annotations

import builtins
import sys
import types
from collections.abc import Callable, Mapping
from typing import Any

from sot.frontend.shelter import BUILTINS

globals()["__builtins__"] = BUILTINS


class Sentinel:
    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return self.name


DONE = Sentinel("DONE")  # An iterator has run out.
MISSING = Sentinel("MISSING")


def natively(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Makes a call in CPython, at the cost of a graph break."""
    return function(*args, **kwargs)


def is_simulated(iterable: Any) -> bool:
    """Whether the evaluator can step through an iterable. A polyfill leaves any other to the real builtin."""
    return True


def graph_break() -> None:
    """End the graph here, and start another. Does nothing in code that is not traced."""


def build_tuple(*items: Any) -> tuple[Any, ...]:
    return items


def build_list(*items: Any) -> list[Any]:
    return list(items)


def build_set(*items: Any) -> set[Any]:
    return set(items)


def build_dict(*items: Any) -> dict[Any, Any]:
    return dict(zip(items[::2], items[1::2], strict=True))


def build_dict_with_keys(*items: Any) -> dict[Any, Any]:
    return dict(zip(items[-1], items[:-1], strict=True))


def build_string(*parts: str) -> str:
    return "".join(parts)


def extend_list(items: list[Any], more: Any) -> None:
    if not is_iterable(more):
        raise TypeError(f"Value after * must be an iterable, not {type(more).__name__}")
    items.extend(more)


def update_dict(table: dict[Any, Any], more: Any) -> None:
    table.update(more if isinstance(more, Mapping) else natively(_unpacked_mapping, more))


def _unpacked_mapping(mapping: Any) -> dict[Any, Any]:
    return {**mapping}


def merge_keywords(first: Any, second: Any, table: dict[str, Any], more: Any) -> None:
    """`first` and `second` are the two slots of the callable, which an error names."""
    function = second if first is None else first

    def collect(**merged: Any) -> None:
        table.update(merged)

    collect.__qualname__ = getattr(function, "__qualname__", str(function))
    collect.__module__ = getattr(function, "__module__", "builtins")
    collect(**table, **more)


def is_iterable(value: Any) -> bool:
    return hasattr(type(value), "__iter__") or hasattr(type(value), "__getitem__")


def unpack(iterable: Any, count: int) -> tuple[Any, ...]:
    scope = {"iterable": iterable}
    names = "".join(f"item{at}, " for at in range(count))
    exec(f"[{names}] = iterable; items = ({names})", scope)  # Only CPython can word its errors.
    return scope["items"]


def unpack_starred(iterable: Any, before: int, after: int) -> tuple[Any, ...]:
    if not is_iterable(iterable):
        natively(unpack, iterable, before)
    items = list(iterable)
    if len(items) < before + after:
        raise ValueError(f"not enough values to unpack (expected at least {before + after}, got {len(items)})")
    return (*items[:before], items[before : len(items) - after], *items[len(items) - after :])


def load_global(scope: dict[str, Any], name: str) -> Any:
    return eval(name, scope)


def store_global(value: Any, scope: dict[str, Any], name: str) -> None:
    scope[name] = value


def delete_global(scope: dict[str, Any], name: str) -> None:
    if name not in scope:
        raise NameError(f"name {name!r} is not defined", name=name)
    del scope[name]


def store_cell(value: Any, cell: types.CellType) -> None:
    if value is MISSING:
        del cell.cell_contents
    else:
        cell.cell_contents = value


def make_function(code: types.CodeType, scope: dict[str, Any], closure: Any = None) -> types.FunctionType:
    return types.FunctionType(code, scope, closure=closure)


def set_function_attribute(value: Any, function: Any, name: str) -> Any:
    if name == "__annotations__":
        value = dict(zip(value[::2], value[1::2], strict=True))
    setattr(function, name, value)
    return function


def import_name(level: int, names: Any, name: str, scope: dict[str, Any]) -> Any:
    return builtins.__import__(name, scope, None, names, level)


def import_from(module: Any, name: str) -> Any:
    found = getattr(module, name, MISSING)
    return natively(_import_from, module, name) if found is MISSING else found


def _import_from(module: Any, name: str) -> Any:
    scope = {"__builtins__": {"__import__": lambda *_: module}}
    exec(f"from module import {name}", scope)
    return scope[name]


def special_method(owner: Any, name: str) -> Any:
    """A method of a context manager, looked up on its class."""
    for cls in type(owner).__mro__:
        if name in vars(cls):
            found = vars(cls)[name]
            return found.__get__(owner, type(owner)) if hasattr(type(found), "__get__") else found
    with owner:  # Fails, in CPython's words.
        raise AssertionError("unreachable")


def exit_with_error(leave: Callable[..., Any], error: BaseException) -> Any:
    return leave(type(error), error, error.__traceback__)


def matches_exception(error: BaseException, classes: Any) -> bool:
    for cls in classes if isinstance(classes, tuple) else (classes,):
        if not (isinstance(cls, type) and issubclass(cls, BaseException)):
            raise TypeError("catching classes that do not inherit from BaseException is not allowed")
    return any(cls in type(error).__mro__ for cls in (classes if isinstance(classes, tuple) else (classes,)))


def as_exception(error: Any, what: str = "exceptions") -> BaseException:
    if isinstance(error, type) and issubclass(error, BaseException):
        made = error()
        if not isinstance(made, BaseException):
            raise TypeError(f"calling {error!r} should have returned an instance of BaseException, not {type(made)!r}")
        return made
    if not isinstance(error, BaseException):
        raise TypeError(f"{what} must derive from BaseException")
    return error


def with_cause(error: Any, cause: Any) -> BaseException:
    error = as_exception(error)
    error.__cause__ = None if cause is None else as_exception(cause, "exception causes")
    return error


def active_exception(handled: BaseException | None) -> BaseException:
    if handled is None:
        handled = natively(sys.exception)
    return RuntimeError("No active exception to reraise") if handled is None else handled


def delegate(receiver: Any, value: Any) -> tuple[bool, Any]:
    """One step of `yield from`: whether the receiver has finished, and what it yielded or returned."""
    try:
        return False, next(receiver) if value is None else receiver.send(value)
    except StopIteration as stop:
        return True, stop.value


_SEQUENCE_FLAG, _MAPPING_FLAG, _MATCH_SELF_FLAG = 1 << 5, 1 << 6, 1 << 22


def is_sequence(subject: Any) -> bool:
    return bool(type(subject).__flags__ & _SEQUENCE_FLAG)


def is_mapping(subject: Any) -> bool:
    return bool(type(subject).__flags__ & _MAPPING_FLAG)


def match_keys(subject: Any, keys: tuple[Any, ...]) -> tuple[Any, ...] | None:
    values, seen = [], set()
    for key in keys:
        if key in seen:
            raise ValueError(f"mapping pattern checks duplicate key ({key!r})")
        seen.add(key)
        value = subject.get(key, MISSING)
        if value is MISSING:
            return None
        values.append(value)
    return tuple(values)


def match_class(subject: Any, cls: Any, keywords: tuple[str, ...], count: int) -> tuple[Any, ...] | None:
    if not isinstance(cls, type):
        natively(_match_natively, subject, cls, keywords, count)
    if not isinstance(subject, cls):
        return None
    names = getattr(cls, "__match_args__", MISSING) if count else ()
    values = []
    if names is MISSING and count == 1 and cls.__flags__ & _MATCH_SELF_FLAG:
        names, values = (), [subject]
    elif type(names) is not tuple or len(names) < count:
        return natively(_match_natively, subject, cls, keywords, count)
    names = (*names[:count], *keywords)
    if any(type(name) is not str for name in names) or len(set(names)) < len(names):
        return natively(_match_natively, subject, cls, keywords, count)
    for name in names:
        value = getattr(subject, name, MISSING)
        if value is MISSING:
            return None
        values.append(value)
    return tuple(values)


def _match_natively(subject: Any, cls: Any, keywords: tuple[str, ...], count: int) -> Any:
    names = [f"value{at}" for at in range(count + len(keywords))]
    patterns = [*names[:count], *map("{}={}".format, keywords, names[count:])]
    scope = {"subject": subject, "cls": cls, "values": None}
    exec(f"match subject:\n case cls({', '.join(patterns)}): values = tuple([{', '.join(names)}])", scope)
    return scope["values"]


def as_arguments(iterable: Any) -> Any:
    """The operand of a call's `*`, as a tuple. One that is not iterable is left for the call to refuse."""
    return tuple(iterable) if is_iterable(iterable) else iterable


def call_unpacked(function: Any, args: Any, kwargs: Any = None) -> Any:
    return function(*args) if kwargs is None else function(*args, **kwargs)


def range_length(numbers: range) -> int:
    """Unlike `len`, it has no upper limit, and may be negative for an empty range."""
    return -((numbers.start - numbers.stop) // numbers.step)
