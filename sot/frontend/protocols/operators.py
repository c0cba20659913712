"""Operators and truth on objects other than numbers and arrays, and identity on everything."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from sot.frontend import heap
from sot.frontend.guards import Test
from sot.frontend.polyfills import objects
from sot.frontend.protocols.classes import call_special, has_class
from sot.frontend.protocols.registry import bound_to, find_in_class, fold_values, models, user_method
from sot.frontend.signals import unsupported
from sot.frontend.sources import Fixed
from sot.frontend.trace import Trace
from sot.frontend.variables import (
    Const,
    GraphVariable,
    Record,
    TupleVariable,
    Variable,
)
from sot.graph.ir import Effect
from sot.graph.types import BOOL, Array, NoneType, Object, Scalar
from sot.ops.scalars import Same
from sot.ops.spelling import OPERATORS, PLAIN_OF_IN_PLACE

_SWAPPED = dict(zip("lt le gt ge eq ne".split(), "gt ge lt le eq ne".split(), strict=True))  # noqa: SIM905
_SYMBOLS = {operator.matmul: "@", operator.pow: "** or pow()", divmod: "divmod()"}
_UNCONCERNED = (int, float, bool, complex, NoneType)  # Their operators never accept a user's object.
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
    variable = t.look(variable)
    return variable.cls is not None and heap.is_mutable_class(variable.cls)


def _forward(t: Trace, function: Any, owner: Variable, *args: Variable) -> Any:
    method = _is_users(t, owner) and user_method(t, owner, _FORWARDED[function])
    return call_special(t, method, owner, *args) if method else None


def _convert(t: Trace, function: Any, *args: Variable) -> Any:
    name, cls = _CHECKED[function]
    method = len(args) == 1 and _is_users(t, args[0]) and user_method(t, args[0], name)
    return (
        t.call(objects.converted, function, name, cls, *call_special(t, method, args[0])[:1], args[0])
        if method
        else None
    )


bound_to(_forward, *_FORWARDED)
bound_to(_convert, *_CHECKED)


@models(bool)
def _truth(t: Trace, value: Variable) -> Any:
    value = t.look(value)
    if isinstance(value, GraphVariable) and not isinstance(value.value.type, Object):
        return t.compute(bool, value) if isinstance(value.value.type, Scalar) else None
    cls = t.class_of(value)
    if isinstance(value, Const) and not heap.is_mutable_class(cls):
        return Const(bool(value.value))
    if find_in_class(t, cls, "__bool__") and cls is not range:
        return None
    return t.call(objects.is_not_empty, value) if find_in_class(t, cls, "__len__") else Const(True)


@models(operator.not_)
def _not(t: Trace, value: Variable) -> Any:
    return t.compute(operator.not_, value) if t.scalar(value) else t.call(objects.negation, value)


models(operator.truth)(lambda t, value: t.call(bool, value))


@models(operator.contains)
def _contains(t: Trace, container: Variable, item: Variable) -> Any:
    method = _is_users(t, container) and user_method(t, container, "__contains__")
    return t.call(objects.truth_of_call, *call_special(t, method, container)[:1], container, item) if method else None


def _method(t: Trace, owner: Variable, name: str) -> Variable | None:
    """One side's say in a binary operator; None if that side always answers NotImplemented."""
    cls = t.class_of(owner)
    found = find_in_class(t, cls, name)
    if found is None or found.owner is object or cls in _UNCONCERNED:
        if name == "__ne__" and found and (equals := user_method(t, owner, "__eq__")):
            return heap.new_partial(t, objects.unequal, equals)
        return None
    if not heap.is_mutable_class(found.owner):
        if cls in (str, bytes, list, tuple, dict) and name[2:-2] in _SWAPPED:
            return None
        raise unsupported(f"{name} between a {cls.__name__} and an object")
    return call_special(t, found.variable, owner).function


def _binary(t: Trace, function: Any, *args: Variable) -> Any:
    if len(args) != 2:
        return None
    a, b = t.look(args[0]), t.look(args[1])
    plain = PLAIN_OF_IN_PLACE.get(function, function)
    name = plain.__name__.rstrip("_")
    reflected = f"__{_SWAPPED.get(name, 'r' + name)}__"
    if not any(
        _is_users(t, x)
        and (user_method(t, x, f"__{name}__") or user_method(t, x, reflected) or user_method(t, x, f"__i{name}__"))
        for x in (a, b)
    ):
        return _by_identity(t, function, a, b) if name in ("eq", "ne") else None
    if np.ndarray in (a.cls, b.cls) and not _is_users(t, a):
        return None
    first, second = t.class_of(a), t.class_of(b)
    attempts = [(_method(t, a, f"__{name}__"), a, b)]
    if name in _SWAPPED or first is not second:
        if second is np.ndarray or issubclass(second, np.generic):
            attempts.append((heap.new_partial(t, objects.natively_reflected, Const(reflected)), b, a))
        else:
            attempts.append((_method(t, b, reflected), b, a))
        mine, theirs = (find_in_class(t, cls, reflected) for cls in (first, second))
        overrides = name in _SWAPPED or (theirs and theirs.owner is not (mine and mine.owner))
        if first is not second and issubclass(second, first) and overrides:
            attempts.reverse()
    if plain is not function:
        attempts.insert(0, (_method(t, a, f"__i{name}__"), a, b))
    symbol = _SYMBOLS.get(plain) or OPERATORS[plain].template.split()[1]
    symbol = symbol if plain is function else symbol.split()[0] + "="
    tried = TupleVariable(TupleVariable(attempt) for attempt in attempts if attempt[0])  # type: ignore[arg-type]
    return t.call(objects.first_implemented, tried, symbol, a, b)


def _by_identity(t: Trace, function: Any, a: Variable, b: Variable) -> Any:
    """`==` and `!=` where neither side has a comparison that applies."""

    def kind(x: Variable) -> Any:
        if isinstance(x, GraphVariable) and not isinstance(x.value.type, Object):
            return "number" if isinstance(x.value.type, Scalar) and x.cls in _UNCONCERNED else None
        found = find_in_class(t, t.class_of(x), "__eq__")
        owner = found and found.owner
        return (
            "number"
            if owner in (int, float, complex, bool)
            else "identity"
            if owner in (object, NoneType, type)
            else owner
            if owner in (str, bytes, tuple, list, dict)
            else None
        )

    kinds = kind(a), kind(b)
    if None in kinds or (kinds[0] == kinds[1] and kinds[0] != "identity"):
        return None
    if "identity" not in kinds or kinds[0] != kinds[1]:
        return Const(function is operator.ne)
    return t.call(operator.is_ if function is operator.eq else operator.is_not, a, b)


bound_to(
    _binary,
    *(f for f in OPERATORS if OPERATORS[f].template.count("{}") == 2),
    *PLAIN_OF_IN_PLACE,
    operator.matmul,
    divmod,
)


@models(operator.is_)
def same(t: Trace, a: Variable, b: Variable) -> Variable:
    a, b = t.look(a), t.look(b)
    if isinstance(b, GraphVariable):
        a, b = b, a
    if isinstance(a, GraphVariable):
        return _same_value(t, a, b)
    if isinstance(a, Const) and isinstance(b, Const):
        return Const(a.value is b.value)
    if a is b or a.cls is not b.cls:
        return Const(a is b)
    sources = [Fixed(x.value) if isinstance(x, Const) else x.source for x in (a, b)]
    if sources[0] and sources[1]:
        answer = t.examples[sources[0]] is t.examples[sources[1]]
        t.loader.guard(Test.IS if answer else Test.IS_NOT, *sources)
        return Const(answer)
    if isinstance(a, Record) and isinstance(b, Record) and len(a.fields) == len(b.fields):
        if all(x is y for x, y in zip(a.fields, b.fields, strict=True)):
            return Const(True)
    return Const(False)


def _same_value(t: Trace, a: GraphVariable, b: Variable) -> Variable:
    type_ = a.value.type
    if isinstance(b, GraphVariable) and a.value is b.value:
        return Const(True)
    if isinstance(type_, Scalar):
        if b.cls is NoneType and isinstance(b, Const):
            return has_class(t, a, [cls for cls in type_.classes if cls is NoneType])
        if b.cls is not None and b.cls not in type_.classes:
            return Const(False)
        if t.class_of(a) in (bool, np.bool_) and t.class_of(b) is a.cls:
            return t.compute(bool, t.compute(operator.eq, a, b))
    elif isinstance(type_, Array) and b.cls is not None:
        if b.cls is not np.ndarray:
            return Const(False)
        other = b.value  # type: ignore[attr-defined]
        if _is_new(a.value) + _is_new(other) + (a.value in t.loader.known) + (other in t.loader.known) == 2 and (
            _is_new(a.value) or _is_new(other)
        ):
            return Const(False)
        return t.wrap(t.builder.emit(Same(), a.value, other))
    elif isinstance(b, Const) and isinstance(type_, Object) and type(b.value).__module__.startswith("sot."):
        return Const(False)  # No result is one of the evaluator's own sentinels.
    if t.class_of(a) is not t.class_of(b):
        return Const(False)
    if _is_new_number(a) or _is_new_number(b):
        return Const(False)
    if isinstance(type_, Scalar) and not all(
        x.source or (isinstance(x, GraphVariable) and x.value in t.loader.inputs.values()) or isinstance(x, Const)
        for x in (a, b)
    ):
        raise unsupported("the identity of a computed number")
    return GraphVariable(heap.emit(t, operator.is_, a, b, returns=BOOL, effects=Effect.NONE))


def _is_new_number(variable: Variable) -> bool:
    """Whether this is the result of arithmetic, in a class that keeps no cache of its values."""
    function = getattr(variable.value.op, "function", None) if isinstance(variable, GraphVariable) else None
    is_arithmetic = function in (operator.add, operator.sub, operator.mul, operator.truediv)
    return is_arithmetic and variable.cls is not None and issubclass(variable.cls, float | complex | np.number)


def _is_new(value: Any) -> bool:
    return value.node is not None and not value.node.regions and not value.op.aliased(value.node)


models(operator.is_not)(lambda t, a, b: t.compute(operator.not_, same(t, a, b)))
bound_to(
    fold_values,
    hash,
    ord,
    chr,
    bin,
    hex,
    oct,
    ascii,
    pow,
    operator.contains,
    operator.concat,
    math.fsum,
    math.dist,
    math.modf,
    math.frexp,
)
