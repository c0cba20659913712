"""The tables of models and polyfills, and the helpers that every model uses."""

from __future__ import annotations

import enum
import functools
import inspect
import math
import re
import types
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from sot.frontend import heap
from sot.frontend.classinfo import is_mutable_class
from sot.frontend.guards import Test
from sot.frontend.intrinsics import DONE
from sot.frontend.loader import LONGEST_TRACKED, constant, is_deeply_constant
from sot.frontend.signals import TailCall, Thrown, unsupported
from sot.frontend.sources import Attribute, Fixed
from sot.frontend.trace import Trace
from sot.frontend.variables import (
    ABSENT,
    NONE,
    Const,
    DictVariable,
    DictView,
    FunctionVariable,
    GraphVariable,
    IteratorVariable,
    ListVariable,
    Origin,
    RangeVariable,
    SetVariable,
    SliceVariable,
    Table,
    TextVariable,
    TupleVariable,
    Variable,
)
from sot.graph.ir import Constant
from sot.graph.types import Scalar
from sot.ops.scalars import classes_of
from sot.ops.warning_filters import own_warnings

Body = TypeVar("Body", bound=Callable[..., Any])
Outcome: TypeAlias = Variable | TailCall | None
FINISHED = Const(DONE)
_MOST_SCANNED = 64
MOST_BRANCHES = 16  # To pick one of several variables that no single one can stand for.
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


def _variable(item: Any) -> Variable:
    return item if isinstance(item, Variable) else constant(item)


def throw(t: Trace, cls: type, /, *args: Any, **slots: Any) -> Thrown:
    slots = {key: _variable(item) for key, item in slots.items()}
    return Thrown(heap.new_object(t, cls, args=TupleVariable(map(_variable, args)), **slots))


def is_value(t: Trace, variable: Variable, known: bool = False) -> bool:
    """Whether a variable is an immutable builtin value: a constant, or with `known`, one that a guard can fix."""
    match variable := t.look(variable):
        case Const():
            return is_deeply_constant(variable.value) or isinstance(variable.value, _VALUE_CLASSES)
        case TextVariable():
            return all(is_value(t, field, known) for field in variable.fields[1:])
        case TupleVariable() if variable.cls is not tuple:  # A named tuple's class may have methods of its own.
            return False
        case TupleVariable() | SliceVariable() | RangeVariable():
            return all(is_value(t, field, known) for field in variable.fields)
        case GraphVariable():
            return known and isinstance(variable.value.type, Scalar) and t.source_of(variable.value) is not None
    return False


def comes_from_data(t: Trace, variable: Variable) -> bool:
    """Whether a scalar or a string is better left to run time than fixed by a guard."""
    if isinstance(variable := t.look(variable), TextVariable):
        return not is_value(t, variable, known=True) or any(comes_from_data(t, x) for x in variable.fields[1:])
    if not isinstance(variable, GraphVariable) or t.wants_unrolling(variable):
        return False
    return t.resumes_a_loop or not isinstance(t.fix(variable.value), Constant)


def lift(t: Trace, value: Any) -> Variable:
    """A Variable for what a folded call returned."""
    if type(value) is list:
        return heap.new_list(t, [lift(t, item) for item in value])
    if type(value) is set:
        members = heap.new_set(t, value)
        members.has_only_grown = False
        return members
    if type(value) is tuple:
        return TupleVariable([lift(t, item) for item in value])
    if is_deeply_constant(value) or isinstance(value, (*_VALUE_CLASSES, type)):
        return constant(value)
    raise unsupported(f"a {type(value).__name__}")


def fold(t: Trace, function: Any, /, *args: Any, **kwargs: Any) -> Variable | None:
    """Make a call that has no effects now. Gives None if it warns, as it must then do on every call."""
    try:
        with own_warnings("error"), np.errstate(all="raise"):
            result = function(*args, **kwargs)
    except (Warning, FloatingPointError):
        return None
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        is_plain = type(error).__module__ == "builtins" and not isinstance(error, UnicodeError)
        if not is_plain or not is_deeply_constant(error.args):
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
        case ListVariable() if isinstance(contents := heap.list_contents(t, variable), list):
            return list(contents)
        case DictVariable() | DictView():
            return [view_item(t, variable, *entry) for entry in entries_behind(t, variable).items()]
        case SetVariable():
            return _set_items(t, variable)
        case Const(value=str() | bytes() | frozenset()) if len(variable.value) <= LONGEST_TRACKED:
            return [constant(item) for item in variable.value]
        case Const() if variable.cls is enum.EnumType:
            return [Const(member) for member in variable.value]
    return None


def entries_behind(t: Trace, variable: DictVariable | DictView) -> dict[Any, Variable]:
    """The entries of a dict, or of the dict that a view shows."""
    return heap.entries(t, t.expect(variable.fields[0], DictVariable) if isinstance(variable, DictView) else variable)


def needs_scan(t: Trace, table: Table, key: Variable) -> bool:
    """Whether a key that is known only at run time is best compared with each of a table's."""
    if t.look(key).cls is str and comes_from_data(t, key):
        return isinstance(table, DictVariable) and _is_scanned_for_text(t, table, key)
    scalar = t.scalar(key)
    if not scalar or isinstance(t.fix(scalar), Constant):
        return False
    found = heap.entries(t, table)
    return len(found) <= _MOST_SCANNED and (all(map(t.scalar, found.values())) or not t.wants_unrolling(t.look(key)))


def _is_scanned_for_text(t: Trace, table: DictVariable, key: Variable) -> bool:
    """Characters compare natively. For other strings it pays if an open dict would give objects of unknown class."""
    most = _MOST_SCANNED if code_of(t, key) else MOST_BRANCHES
    if table.source and len(t.examples[table.source]) > most:
        return False
    found = heap.entries(t, table)
    if not 0 < len(found) <= most or not all(type(each) is str for each in found):
        return False
    if code_of(t, key) and all(len(each) == 1 for each in found) and all(map(t.scalar, found.values())):
        return table.source is not None  # One that is made here is probably still growing.
    return len(found) <= MOST_BRANCHES and heap.item_type(t, found.values()) is ABSENT


def code_of(t: Trace, text: Variable) -> Variable | None:
    """The code point of a character that comes from data."""
    found = t.look_as(text, TextVariable)
    return found.fields[1] if found and t.constant(found.fields[0]) is chr else None


def view_item(t: Trace, variable: DictVariable | DictView, key: Any, value: Variable) -> Variable:
    """What iterating over a dict, or over a view of one, gives for an entry."""
    name = t.constant(variable.fields[1]) if isinstance(variable, DictView) else "keys"
    return TupleVariable([constant(key), value]) if name == "items" else value if name == "values" else constant(key)


def _set_items(t: Trace, members: SetVariable) -> list[Variable] | None:
    found = heap.entries(t, members)
    if len(found) <= 1 or (members.source and members not in t.state.heap):
        return list(found.values())
    is_replayable = members.source is None and members.has_only_grown
    return [found[key] for key in set(iter(found))] if is_replayable else None


def is_walked(t: Trace, variable: Variable) -> bool:
    """Whether the evaluator can step through an iterable. If not, CPython consumes it whole, at a single break."""
    variable, cls = t.look(variable), t.class_of(variable)
    if array := t.array(variable):
        return array.array.ndim > 0
    if isinstance(variable, IteratorVariable):
        return variable not in t.state.handles
    if isinstance(variable, RangeVariable | ListVariable) or cls is str or known_items(t, variable) is not None:
        return True
    return bool(user_method(t, variable, "__iter__" if hasattr(cls, "__iter__") else "__getitem__"))


def new_iterator(t: Trace, variable: IteratorVariable, /, **fields: Variable) -> IteratorVariable:
    variable.origin = Origin(t.state.outer_site, f"{variable.cls.__name__}()")
    return t.state.new(variable, fields)


def as_index(t: Trace, variable: Variable) -> Variable | None:
    """`operator.index` of a scalar, or None if it is not certain to be an integer."""
    value = t.scalar(variable)
    if value is None or not all(issubclass(cls, int | np.integer) for cls in classes_of(value)):
        return None
    return t.look(variable) if t.look(variable).cls is int else t.compute(int, variable)


def is_none(t: Trace, variable: Variable) -> bool:
    return t.look(variable).cls is NONE.cls


class Found(NamedTuple):
    variable: Variable
    owner: type


def find_in_class(
    t: Trace, cls: type, name: str, after: type | None = None, written_in_python: bool = False
) -> Found | None:
    """Look a name up along a class's MRO, guarding each class that could change."""
    order = cls.__mro__
    if is_mutable_class(cls) and len(order) > 2:
        t.loader.guard(Test.IS, Attribute(Fixed(cls), "__mro__"), order)
    for base in order[order.index(after) + 1 :] if after else order:
        if is_mutable_class(base):
            if found := heap.lookup(t, heap.class_table(t, base), name):
                return Found(found, base)
        elif name in vars(base):
            return None if written_in_python else Found(constant(vars(base)[name]), base)
    return None


def user_method(t: Trace, variable: Variable, name: str) -> Variable | None:
    """An attribute that a variable's class has from a class written in Python."""
    cls = t.class_of(variable)
    found = find_in_class(t, cls, name, written_in_python=True) if is_mutable_class(cls) else None
    return found.variable if found else None


def call_special(t: Trace, method: Variable, owner: Variable, /, *args: Any, **kwargs: Any) -> TailCall:
    """Call a special method that was found on the class of `owner`."""
    if not t.look_as(method, FunctionVariable):
        raise unsupported("a special method that is not a plain function")
    return t.call(method, owner, *args, **kwargs)


def special_method(t: Trace, owner: Variable, name: str) -> Variable | None:
    """As `user_method`, for one that is to be called with `owner` as its first argument."""
    method = user_method(t, owner, name)
    return call_special(t, method, owner).function if method else None
