"""How constants, dtypes and classes are spelled in a printed graph, and how they and types are read back."""

from __future__ import annotations

import ast
import builtins
import contextlib
import dataclasses
import functools
import operator
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from sot.graph import sizes
from sot.graph.ir import Effect
from sot.graph.sizes import Dim
from sot.graph.types import NUMPY_NUMBERS, OBJECT, SCALAR_CLASSES, UNBOUND, Array, NoneType, Scalar, Type, Unbound

_LONGEST_CONSTANT = 60
_MODULE_NAMES = {"numpy": "np", "_operator": "operator", "operator": "operator", "math": "math"}
_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_ARITHMETIC: dict[type, Callable[..., Dim]] = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul}


def dtype_name(dtype: np.dtype) -> str:
    if dtype.kind == "b":
        return "b8"
    return f"{dtype.kind}{dtype.itemsize * 8}" if dtype.kind in "iufc" else str(dtype)


def class_name(cls: type) -> str:
    if issubclass(cls, np.generic):
        return dtype_name(np.dtype(cls))
    return "None" if cls is NoneType else cls.__name__


def literal(value: object) -> str:
    """An object that has no short spelling shows only its class, as in `<dict>`."""
    if isinstance(value, np.dtype):
        return dtype_name(value)
    if isinstance(value, np.number | np.bool_):
        return f"{class_name(type(value))}({value.item()!r})"
    if isinstance(value, Effect):
        return value.name or "NONE"
    if type(value) is tuple:
        return "(" + ", ".join(map(literal, value)) + ("," if len(value) == 1 else "") + ")"
    if callable(value) and isinstance(name := getattr(value, "__name__", None), str):
        module = "np" if isinstance(value, np.ufunc) else _MODULE_NAMES.get(getattr(value, "__module__", ""))
        return f"{module}.{name}" if module else name
    if type(value).__module__ == "builtins" and not isinstance(value, dict | list | set):
        text = repr(value)
        if len(text) <= _LONGEST_CONSTANT and " at 0x" not in text:
            return text
    return f"<{type(value).__name__}>"


def split(text: str, separator: str = ",", limit: int | None = None) -> list[str]:
    """The items of a list, in which a separator inside brackets or quotes does not count."""
    items: list[str] = []
    depth = start = 0
    for token in re.finditer(rf"{_QUOTED}|[][(){{}}]|{re.escape(separator)}", text):
        depth += (token[0] in ("(", "[", "{")) - (token[0] in (")", "]", "}"))
        if token[0] == separator and depth == 0 and len(items) != limit:
            items.append(text[start : token.start()])
            start = token.end()
    return [item.strip() for item in (*items, text[start:]) if item.strip()]


class LiteralReader:
    """Within one reader, a name in a shape always stands for the same extent."""

    def __init__(self, names: Mapping[str, Any]) -> None:
        # Where two classes print alike, as `long` and `long long` may, the first is the usual one.
        self._classes = {class_name(cls): cls for cls in SCALAR_CLASSES[::-1]}
        self._dtypes: dict[str, np.dtype] = {class_name(cls): np.dtype(cls) for cls in reversed(NUMPY_NUMBERS)}
        own = {"NoneType": NoneType, "Unbound": Unbound, literal(UNBOUND): UNBOUND, **Effect.__members__}
        self._names = {**vars(builtins), **own, **self._dtypes, **names}
        self._extents: dict[str, Dim] = {}

    def value(self, text: str) -> Any:
        for read in (ast.literal_eval, float, complex):  # The last two know `inf` and `nan`.
            with contextlib.suppress(SyntaxError, ValueError):
                return read(text)
        if call := re.fullmatch(r"(\w*)\((.*)\)", text):
            arguments = tuple(map(self.value, split(call[2])))
            if call[1] in self._dtypes:
                return self._dtypes[call[1]].type(*arguments)
            if call[1] not in ("", "slice", "range", "frozenset"):
                raise ValueError(f"{text} is not a literal")
            return self._names[call[1]](*arguments) if call[1] else arguments
        return functools.reduce(operator.or_, map(self._named, text.split("|")))

    def _named(self, text: str) -> Any:
        first, *attributes = text.split(".")
        try:
            return functools.reduce(getattr, attributes, self._names[first])
        except (AttributeError, KeyError):
            raise ValueError(f"unknown name {text}") from None

    def type(self, text: str) -> Type:
        if text == "object":
            return OBJECT
        array = re.fullmatch(r"(\w+)\[(.*)\]([FS]?)", text)
        if array and array[1] in self._dtypes:
            shape = [self._size(ast.parse(extent, mode="eval").body) for extent in split(array[2])]
            axes = range(len(shape))
            dense = Array.dense(self._dtypes[array[1]], shape, reversed(axes) if array[3] == "F" else axes)
            return dataclasses.replace(dense, strides=(None,) * len(shape)) if array[3] == "S" else dense
        if not all(name in self._classes for name in text.split("|")):
            raise ValueError(f"unknown type {text}")
        return Scalar.of(*(self._classes[name] for name in text.split("|")))

    def _size(self, tree: ast.expr) -> Dim:
        match tree:
            case ast.Constant(int(number)):
                return number
            case ast.Name(name):
                return self._extents.setdefault(name, sizes.Symbol(0, sizes.MAX_EXTENT, name=name).size)
            case ast.UnaryOp(ast.USub(), operand):
                return -self._size(operand)
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                return _ARITHMETIC[type(op)](self._size(left), self._size(right))
            case ast.Call(ast.Name(function), [a, b]) if function in sizes.FUNCTIONS:
                return sizes.Derived.of(function, self._size(a), self._size(b))
        raise ValueError(f"{ast.unparse(tree)} is not a size")
