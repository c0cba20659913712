"""Operators, conversions and truth on objects other than numbers and arrays."""

from __future__ import annotations

import enum
import math
import operator
from typing import Any

import numpy as np

from sot.frontend import heap
from sot.frontend.classinfo import is_mutable_class
from sot.frontend.polyfills import objects
from sot.frontend.protocols.identity import equal_by_identity
from sot.frontend.protocols.registry import (
    Outcome,
    call_special,
    find_in_class,
    fold_values,
    models,
    special_method,
    user_method,
)
from sot.frontend.signals import unsupported
from sot.frontend.trace import Trace
from sot.frontend.variables import Const, GraphVariable, TupleVariable, Variable
from sot.graph.types import PYTHON_NUMBERS, NoneType, Object, Scalar
from sot.ops.rules.indexing import MAKERS
from sot.ops.spelling import OPERATORS, PLAIN_OF_IN_PLACE

_BINARY = [function for function, known in OPERATORS.items() if known.template.count("{}") == 2]
_SWAPPED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}
_SYMBOLS: dict[Any, str] = {operator.matmul: "@", operator.pow: "** or pow()", divmod: "divmod()"}
_UNCONCERNED = (*PYTHON_NUMBERS, NoneType)  # Their operators never accept a user's object.
_FORWARDED: dict[Any, str] = {
    abs: "__abs__", operator.neg: "__neg__", operator.pos: "__pos__", operator.invert: "__invert__",
    operator.getitem: "__getitem__", operator.setitem: "__setitem__", operator.delitem: "__delitem__",
    round: "__round__", reversed: "__reversed__", math.floor: "__floor__", math.ceil: "__ceil__",
}  # fmt: skip
_CHECKED: dict[Any, tuple[str, type]] = {
    bool: ("__bool__", bool), len: ("__len__", int), int: ("__int__", int), float: ("__float__", float),
    operator.index: ("__index__", int), repr: ("__repr__", str), str: ("__str__", str),
}  # fmt: skip


def _is_users(t: Trace, variable: Variable) -> bool:
    cls = t.look(variable).cls
    return cls is not None and is_mutable_class(cls) and cls not in MAKERS


def _users_method(t: Trace, owner: Variable, name: str) -> Variable | None:
    """As `special_method`, but without needing to know the class of a graph value."""
    return special_method(t, owner, name) if _is_users(t, owner) else None


@models(*_FORWARDED, family=True)
def _forward(t: Trace, function: Any, owner: Variable, /, *args: Variable) -> Outcome:
    if function is round and args and t.look(args[0]).cls is NoneType:
        args = ()
    method = _users_method(t, owner, _FORWARDED[function])
    return t.call(method, owner, *args) if method else None


@models(*_CHECKED, family=True)
def _convert(t: Trace, function: Any, owner: Variable, /) -> Outcome:
    name, cls = _CHECKED[function]
    method = _users_method(t, owner, name)
    return t.call(objects.converted, function, name, cls, method, owner) if method else None


@models(operator.contains)
def _contains(t: Trace, container: Variable, item: Variable, /) -> Outcome:
    method = _users_method(t, container, "__contains__")
    return t.call(objects.truth_of_call, method, container, item) if method else None


@models(bool)
def _truth(t: Trace, value: Variable, /) -> Outcome:
    value = t.look(value)
    if isinstance(value, GraphVariable) and not isinstance(value.value.type, Object):
        return t.compute(bool, value) if isinstance(value.value.type, Scalar) else None
    cls = t.class_of(value)
    if isinstance(value, Const) and not is_mutable_class(cls) and value.value is not NotImplemented:
        return Const(bool(value.value))
    if find_in_class(t, cls, "__bool__") and cls is not range:
        return None
    return t.call(objects.is_not_empty, value) if find_in_class(t, cls, "__len__") else Const(True)


@models(operator.truth)
def _operator_truth(t: Trace, value: Variable, /) -> Outcome:
    return t.call(bool, value)


@models(operator.not_)
def _not(t: Trace, value: Variable, /) -> Outcome:
    return t.compute(operator.not_, value) if t.scalar(value) else t.call(objects.negation, value)


@models(*_BINARY, *PLAIN_OF_IN_PLACE, operator.matmul, divmod, family=True)
def _binary(t: Trace, function: Any, a: Variable, b: Variable, /) -> Outcome:
    a, b = t.look(a), t.look(b)
    plain = PLAIN_OF_IN_PLACE.get(function, function)
    name = plain.__name__.rstrip("_")
    forward, reflected, in_place = f"__{name}__", f"__{_SWAPPED.get(name, 'r' + name)}__", f"__i{name}__"
    involved = (forward, reflected, in_place, *(["__eq__"] if name == "ne" else []))
    if not any(user_method(t, x, method) for x in (a, b) if _is_users(t, x) for method in involved):
        plainly = _on_enum_values(t, function, a, b)
        return equal_by_identity(t, function, a, b) if name in ("eq", "ne") and not plainly else plainly
    if a.cls is np.ndarray:
        return None
    attempts = [(_operator_method(t, a, forward), a, b)]
    if name in _SWAPPED or t.class_of(a) is not t.class_of(b):
        other_way = (_operator_method(t, b, reflected), b, a)
        attempts.insert(0 if _subclass_goes_first(t, a, b, reflected, name in _SWAPPED) else 1, other_way)
    if plain is not function:
        attempts.insert(0, (_operator_method(t, a, in_place), a, b))
    symbol = _SYMBOLS.get(plain) or OPERATORS[plain].template.split()[1]
    tried = TupleVariable(TupleVariable((method, left, right)) for method, left, right in attempts if method)
    return t.call(objects.first_implemented, tried, symbol if plain is function else symbol.split()[0] + "=", a, b)


def _subclass_goes_first(t: Trace, a: Variable, b: Variable, reflected: str, is_comparison: bool) -> bool:
    first, second = t.class_of(a), t.class_of(b)
    if first is second or first not in second.__mro__:
        return False
    mine, theirs = find_in_class(t, first, reflected), find_in_class(t, second, reflected)
    return is_comparison or (theirs is not None and (mine is None or mine.owner is not theirs.owner))


def _operator_method(t: Trace, owner: Variable, name: str) -> Variable | None:
    """One side's say in a binary operator; None if that side always answers NotImplemented."""
    cls = t.class_of(owner)
    found = find_in_class(t, cls, name)
    if found is None or found.owner is object or cls in _UNCONCERNED:
        equals = special_method(t, owner, "__eq__") if name == "__ne__" else None
        return heap.new_partial(t, Const(objects.unequal), equals) if equals else None
    if is_mutable_class(found.owner):
        return call_special(t, found.variable, owner).function
    if cls in (str, bytes, list, tuple, dict) and name.strip("_") in _SWAPPED:
        return None
    if issubclass(cls, np.ndarray | np.generic):
        return heap.new_partial(t, Const(objects.builtin_operator), Const(name))
    raise unsupported(f"{name} between a {cls.__name__} and an object")


def _on_enum_values(t: Trace, function: Any, a: Variable, b: Variable) -> Outcome:
    """Among Python's own numbers and strings, a member of an IntEnum or a StrEnum acts as its value."""
    operands = [
        Const(x.value.value) if isinstance(x, Const) and isinstance(x.value, enum.IntEnum | enum.StrEnum) else x
        for x in (a, b)
    ]
    applies = operands != [a, b] and all(x.cls in (*PYTHON_NUMBERS, str) for x in operands)
    return t.call(function, *operands) if applies and function is not operator.mod else None


models(
    *(hash, ord, chr, bin, hex, oct, ascii, pow, operator.contains, operator.concat, math.modf, math.frexp),
    family=True,
)(fold_values)
