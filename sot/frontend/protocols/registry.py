"""The tables of models and polyfills, and the helpers that every model uses."""

from __future__ import annotations

import dataclasses
import functools
import inspect
import math
import re
import types
import warnings
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np

from sot.frontend import heap
from sot.frontend.guards import Test
from sot.frontend.loader import constant, is_deeply_constant
from sot.frontend.signals import TailCall, Thrown, unsupported
from sot.frontend.sources import Attribute, Fixed
from sot.frontend.trace import Trace
from sot.frontend.variables import (
    NONE,
    Const,
    DictView,
    GraphVariable,
    ListVariable,
    RangeVariable,
    SetVariable,
    SliceVariable,
    TextVariable,
    TupleVariable,
    Variable,
)
from sot.graph.types import Scalar

Body = TypeVar("Body", bound=Callable[..., Any])
Outcome: TypeAlias = Variable | TailCall | None
_VALUE_CLASSES = (
    *(np.dtype, np.finfo, np.iinfo, np.generic, range),
    *(re.Match, re.Pattern, re.RegexFlag, types.NotImplementedType, types.UnionType),
)


class Model:
    """What a call of one function does to the trace.

    Its body takes the trace and the call's arguments. It gives a Variable, a TailCall, or None to pass the call on to
    the next model, as happens when the arguments do not fit. It must not change the state before it raises.
    """

    def __init__(self, body: Callable[..., Outcome], leading: tuple[Any, ...]) -> None:
        self.body, self.leading = body, leading
        code, hidden = body.__code__, 1 + len(leading)
        self.least = code.co_argcount - len(body.__defaults__ or ()) - hidden
        self.most = math.inf if code.co_flags & inspect.CO_VARARGS else code.co_argcount - hidden

    def apply(self, t: Trace, args: tuple[Variable, ...], kwargs: dict[str, Variable]) -> Outcome:
        if kwargs:
            try:
                _signature(self.body).bind(t, *self.leading, *args, **kwargs)
            except TypeError:
                return None
        elif not self.least <= len(args) <= self.most:
            return None
        return self.body(t, *self.leading, *args, **kwargs)


MODELS: dict[int, list[Model]] = {}  # By the id of the function.
_signature = functools.cache(inspect.signature)


def models(*functions: Any, family: bool = False) -> Callable[[Body], Body]:
    """Register a model. That of a `family` takes the function itself after the trace."""

    def register(body: Body) -> Body:
        for function in functions:
            MODELS.setdefault(id(function), []).append(Model(body, (function,) if family else ()))
        return body

    return register


def bound_to(model: Callable[..., Any], *functions: Any) -> None:
    models(*functions, family=True)(model)


def throw(t: Trace, cls: type, *args: Any, **slots: Any) -> Thrown:
    arguments = TupleVariable(x if isinstance(x, Variable) else constant(x) for x in args)
    return Thrown(heap.new_object(t, cls, args=arguments, **{key: constant(x) for key, x in slots.items()}))


def is_value(t: Trace, variable: Variable, known: bool = False) -> bool:
    """Whether a variable is an immutable builtin value: a constant, or with `known`, one that a guard can fix."""
    match variable := t.look(variable):
        case Const():
            return is_deeply_constant(variable.value) or isinstance(variable.value, _VALUE_CLASSES)
        case TextVariable():
            return all(is_value(t, field, known) for field in variable.fields[1:])
        case TupleVariable() | SliceVariable() | RangeVariable():
            return all(is_value(t, field, known) for field in variable.fields)
        case GraphVariable():
            return known and isinstance(variable.value.type, Scalar) and t.source_of(variable.value) is not None
    return False


def lift(t: Trace, value: Any) -> Variable:
    """A Variable for what a folded call returned."""
    if type(value) is list:
        return heap.new_list(t, [lift(t, item) for item in value])
    if type(value) is set:
        return t.state.new(SetVariable(), {item: constant(item) for item in value})
    if type(value) is tuple:
        return TupleVariable([lift(t, item) for item in value])
    if is_deeply_constant(value) or isinstance(value, (*_VALUE_CLASSES, type)):
        return constant(value)
    raise unsupported(f"a {type(value).__name__}")


def fold(t: Trace, function: Any, /, *args: Any, **kwargs: Any) -> Variable | None:
    """Make a call that has no effects now. Gives None if it warns, as it must then do on every call."""
    try:
        with warnings.catch_warnings(), np.errstate(all="raise"):
            warnings.simplefilter("error")
            result = function(*args, **kwargs)
    except (Warning, FloatingPointError):
        return None
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        if (
            type(error).__module__ != "builtins"
            or isinstance(error, UnicodeError)
            or not is_deeply_constant(error.args)
        ):
            return None
        raise throw(t, type(error), *error.args) from None
    return lift(t, result)


def fold_values(t: Trace, function: Any, /, *args: Variable, **kwargs: Variable) -> Variable | None:
    if not all(is_value(t, x, known=True) for x in (*args, *kwargs.values())):
        return None
    return fold(t, function, *map(t.constant, args), **{key: t.constant(x) for key, x in kwargs.items()})


def known_items(t: Trace, variable: Variable) -> list[Variable] | None:
    """The items of a container that can be listed without running any code."""
    match variable := t.look(variable):
        case TupleVariable():
            return list(variable.fields)
        case ListVariable() if type(contents := heap.list_contents(t, variable)) is list:
            return list(contents)
        case DictView():
            return [view_item(t, variable, *entry) for entry in entries_behind(t, variable).items()]
        case Const(value=str() | bytes() | frozenset()) if len(variable.value) <= heap.LONGEST_TRACKED:
            return [constant(item) for item in variable.value]
    if variable.cls is dict:
        return [constant(key) for key in heap.entries(t, variable)]  # type: ignore[arg-type]
    if isinstance(variable, SetVariable) and len(keys := heap.entries(t, variable)) <= 1:
        return list(keys.values())  # The order of a larger set depends on its history.
    return None


def entries_behind(t: Trace, variable: Variable) -> dict[Any, Variable]:
    """The entries of a dict, or of the dict that a view shows."""
    return heap.entries(t, t.look(variable.fields[0]) if isinstance(variable, DictView) else variable)  # type: ignore[arg-type]


def view_item(t: Trace, variable: Variable, key: Any, value: Variable) -> Variable:
    """What iterating over a dict, or over a view of one, gives for an entry."""
    name = t.constant(variable.fields[1]) if isinstance(variable, DictView) else "keys"
    return TupleVariable([constant(key), value]) if name == "items" else value if name == "values" else constant(key)


def is_none(t: Trace, variable: Variable | None) -> bool:
    return variable is None or t.look(variable).cls is NONE.cls


@dataclasses.dataclass
class Found:
    variable: Variable
    owner: type


def find_in_class(t: Trace, cls: type, name: str, after: type | None = None) -> Found | None:
    """Look a name up along a class's MRO, guarding each class that could change."""
    order = cls.__mro__
    if heap.is_mutable_class(cls) and len(order) > 2:
        t.loader.guard(Test.IS, Attribute(Fixed(cls), "__mro__"), order)
    for base in order[order.index(after) + 1 :] if after else order:
        if heap.is_mutable_class(base):
            if found := heap.lookup(t, heap.class_table(t, base), name):
                return Found(found, base)
        elif name in vars(base):
            return Found(constant(vars(base)[name]), base)
    return None


def user_method(t: Trace, variable: Variable, name: str) -> Variable | None:
    """A special method that a class written in Python defines."""
    cls = t.class_of(variable)
    found = find_in_class(t, cls, name) if heap.is_mutable_class(cls) else None
    return found.variable if found and heap.is_mutable_class(found.owner) else None
