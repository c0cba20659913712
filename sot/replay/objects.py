"""The objects whose state can be read and put back, without running any of the user's code."""

from __future__ import annotations

import collections
import contextlib
import enum
import functools
import numbers
import random
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from sot.compiler import Compiler

Undo = Callable[[], Any]
ATOMS = (numbers.Number, np.generic, str, bytes, types.NoneType, np.dtype, range, frozenset, enum.Enum)
_INERT = (
    *(*ATOMS, type, slice, types.EllipsisType, types.ModuleType, types.CodeType, types.FunctionType, np.ufunc),
    *(types.BuiltinFunctionType, types.MethodDescriptorType, types.WrapperDescriptorType, type(np.sum)),
    Compiler,
)
_SEQUENCES = (list, collections.deque, bytearray)
_CONTAINERS = (*_SEQUENCES, tuple, dict, set, np.ndarray, types.CellType, types.MethodType, functools.partial)
_IMMUTABLE_TYPE_FLAG, _HEAP_TYPE_FLAG = 1 << 8, 1 << 9


def is_namespace(value: Any) -> bool:
    return type(value) is dict and "__builtins__" in value


def _is_record(value: Any) -> bool:
    """An instance whose whole state is in its attributes. The standard library's often stand for the world outside."""
    cls = type(value)
    is_python = all(
        base.__flags__ & (_IMMUTABLE_TYPE_FLAG | _HEAP_TYPE_FLAG) == _HEAP_TYPE_FLAG for base in cls.__mro__[:-1]
    )
    package = str(cls.__module__).partition(".")[0]
    is_standard = package != "__main__" and package in sys.stdlib_module_names
    return cls is types.SimpleNamespace or (is_python and not is_standard and not isinstance(value, ATOMS))


def _stream_of(value: Any) -> tuple[Callable[[], Any], Callable[[Any], Any]] | None:
    """How to get and set the state of a source of random numbers."""
    if isinstance(value, random.Random) and not isinstance(value, random.SystemRandom):
        return value.getstate, value.setstate
    if isinstance(value, np.random.RandomState):
        return functools.partial(value.get_state, legacy=False), value.set_state
    if isinstance(value, np.random.Generator):
        bits = value.bit_generator
        return lambda: bits.state, functools.partial(setattr, bits, "state")
    return None


def _slots(value: Any) -> Iterator[tuple[str, Any]]:
    for cls in type(value).__mro__:
        if "__slots__" in vars(cls):
            yield from ((name, x) for name, x in vars(cls).items() if isinstance(x, types.MemberDescriptorType))


def _attributes(value: Any) -> dict[str, Any]:
    found = dict(vars(value)) if type(value).__dictoffset__ else {}
    for name, slot in _slots(value):
        with contextlib.suppress(AttributeError):
            found[name] = slot.__get__(value)
    return found


def _has_attributes(value: Any) -> bool:
    return _is_record(value) or (isinstance(value, _CONTAINERS) and bool(type(value).__dictoffset__))


def _contents(cell: types.CellType) -> tuple[Any, ...]:
    try:
        return (cell.cell_contents,)
    except ValueError:
        return ()


def is_understood(value: Any) -> bool:
    return isinstance(value, (*_INERT, *_CONTAINERS)) or _is_record(value) or _stream_of(value) is not None


def parts(value: Any) -> Iterator[tuple[str, Any]]:
    """What an object holds, each with the suffix that reaches it."""
    if stream := _stream_of(value):
        yield ".state", stream[0]()
    elif isinstance(value, dict):
        yield from ((f"[{key!r}]", item) for key, item in value.items())
    elif isinstance(value, (*_SEQUENCES, tuple)):
        yield from ((f"[{at}]", item) for at, item in enumerate(value))
    elif isinstance(value, np.ndarray) and value.dtype == object:
        yield from ((f".flat[{at}]", item) for at, item in enumerate(value.flat))
    elif isinstance(value, types.CellType):
        yield from (("", item) for item in _contents(value))
    elif isinstance(value, types.MethodType):
        yield ".__self__", value.__self__
    elif isinstance(value, functools.partial):
        yield from ((".args", value.args), (".keywords", value.keywords))
    if _has_attributes(value):
        yield from ((f".{name}", item) for name, item in _attributes(value).items())


def _put_items(table: dict[Any, Any], saved: dict[Any, Any]) -> None:
    if not is_namespace(table):  # Other threads may be reading a module's globals.
        table.clear()
    for key in table.keys() - saved.keys():
        del table[key]
    for key, item in saved.items():
        table[key] = item


def _refill(container: Any, saved: list[Any]) -> None:
    container.clear()
    (container.update if isinstance(container, set) else container.extend)(saved)


def _put_contents(cell: types.CellType, saved: tuple[Any, ...]) -> None:
    if saved:
        (cell.cell_contents,) = saved
    else:
        del cell.cell_contents


def _put_slot(value: Any, slot: Any, saved: tuple[Any, ...]) -> None:
    with contextlib.suppress(AttributeError):
        slot.__set__(value, *saved) if saved else slot.__delete__(value)


def _put_class(cls: type, saved: dict[str, Any]) -> None:
    for name in vars(cls).keys() - saved.keys():
        type.__delattr__(cls, name)
    for name, item in saved.items():
        if name not in vars(cls) or vars(cls)[name] is not item:
            type.__setattr__(cls, name, item)


def undos(value: Any) -> Iterator[Undo]:
    """The actions that bring an object itself, though not what it holds, back to its present state."""
    if stream := _stream_of(value):
        yield functools.partial(stream[1], stream[0]())
    elif isinstance(value, np.ndarray) and value.flags.writeable:
        memory = np.ndarray.view(value, np.ndarray)
        yield functools.partial(np.copyto, memory, memory.copy(order="K"))
    elif isinstance(value, dict):
        yield functools.partial(_put_items, value, dict(value))
    elif isinstance(value, (*_SEQUENCES, set)):
        yield functools.partial(_refill, value, list(value))
    elif isinstance(value, type):
        yield functools.partial(_put_class, value, dict(vars(value)))
    elif isinstance(value, types.CellType):
        yield functools.partial(_put_contents, value, _contents(value))
    if _has_attributes(value):
        if type(value).__dictoffset__:
            yield from undos(vars(value))
        saved = _attributes(value)
        for name, slot in _slots(value):
            yield functools.partial(_put_slot, value, slot, (saved[name],) if name in saved else ())


def reachable(root: Any, seen: dict[int, Any]) -> Iterator[Any]:
    """Each object that `root` leads to and `seen` lacks. A module's globals lead to everything, so they end a path."""
    pending = [root]
    while pending:
        value = pending.pop()
        if not isinstance(value, _INERT) and id(value) not in seen:
            seen[id(value)] = value
            yield value
            if not is_namespace(value):
                pending.extend(item for _, item in parts(value))
