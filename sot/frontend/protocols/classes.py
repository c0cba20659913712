"""Classes: making instances, and testing them."""

from __future__ import annotations

import abc
import enum
import functools
import operator
import types
from collections.abc import Iterator
from typing import Any

from sot.frontend import heap
from sot.frontend.classinfo import builtin_base, is_abstract, is_plain_tuple_class
from sot.frontend.guards import Test
from sot.frontend.loader import GETTERS
from sot.frontend.polyfills import objects
from sot.frontend.protocols.registry import (
    Outcome,
    call_special,
    find_in_class,
    is_value,
    known_items,
    models,
    user_method,
)
from sot.frontend.sources import Fixed, computed
from sot.frontend.trace import Trace
from sot.frontend.variables import (
    CONTENTS,
    NONE,
    CellVariable,
    Const,
    CursorVariable,
    GeneratorVariable,
    GetterVariable,
    GraphVariable,
    MethodVariable,
    ObjectVariable,
    SuperVariable,
    TupleVariable,
    Variable,
)
from sot.graph.types import Scalar
from sot.ops.scalars import HasClass, classes_of

# Exceptions whose builtin constructor does nothing but keep its positional arguments.
_PLAIN_ERRORS = (
    *(BaseException, Exception, ArithmeticError, AssertionError, FloatingPointError, GeneratorExit, IndexError),
    *(KeyError, LookupError, NotImplementedError, OverflowError, RuntimeError, StopIteration, TypeError, ValueError),
    *(ZeroDivisionError, KeyboardInterrupt, EOFError, RecursionError, Warning, UserWarning, RuntimeWarning),
    *(AttributeError, NameError, UnboundLocalError),
)
_PLAIN_METACLASSES = (type, abc.ABCMeta, enum.EnumType)


def instantiate(t: Trace, cls: Const, args: tuple[Variable, ...], kwargs: dict[str, Variable]) -> Outcome:
    if isinstance(cls.value, enum.EnumType) and len(args) == 1 and not kwargs and is_value(t, args[0], known=True):
        member = vars(cls.value)["_value2member_map_"].get(t.constant(args[0]))
        return None if member is None else Const(member)
    if method := user_method(t, cls, "__call__"):
        return call_special(t, method, cls, *args, **kwargs)
    return _construct(t, cls, *args, **kwargs)


def _class(t: Trace, variable: Variable) -> type | None:
    found = t.look_as(variable, Const)
    return found.value if found and isinstance(found.value, type) else None


def _can_be_virtual(t: Trace, cls: type) -> bool:
    return not is_abstract(cls) and not find_in_class(t, cls, "__del__")


@models(type.__call__)
def _construct(t: Trace, cls: Variable, /, *args: Variable, **kwargs: Variable) -> Outcome:
    real = _class(t, cls)
    base = real and builtin_base(real)
    if not real or base not in (object, tuple, types.SimpleNamespace, *_PLAIN_ERRORS) or not _can_be_virtual(t, real):
        return None
    if find_in_class(t, real, "__new__", written_in_python=True):
        return t.call(objects.construct, cls, TupleVariable(args), heap.new_dict(t, kwargs))
    init = find_in_class(t, real, "__init__", written_in_python=True)
    refused = args if base is types.SimpleNamespace else kwargs if base in _PLAIN_ERRORS else args or kwargs
    if base is tuple or (refused and not init):
        return None
    instance = heap.new_object(t, real, **({"args": TupleVariable(args)} if base in _PLAIN_ERRORS else {}))
    if init:
        return t.call(objects.initialise, call_special(t, init.variable, instance).function, instance, *args, **kwargs)
    if base is StopIteration:
        _init_error(t, instance, *args)
    if kwargs:
        t.state.edit(t.state.heap[instance]["__dict__"]).update(kwargs)
    return instance


@models(object.__new__)
def _new_object(t: Trace, cls: Variable, /) -> Outcome:
    real = _class(t, cls)
    return heap.new_object(t, real) if real and builtin_base(real) is object and _can_be_virtual(t, real) else None


@models(tuple.__new__)
def _new_tuple(t: Trace, cls: Variable, items: Variable, /) -> Outcome:
    real = _class(t, cls)
    if not real or not issubclass(real, tuple) or not is_plain_tuple_class(real):
        return None
    if (fields := known_items(t, items)) is not None:
        return TupleVariable(fields, real)
    return None if t.class_of(items) is tuple else t.call(objects.new_tuple, cls, items)


@models(object.__init__)
def _init_object(t: Trace, instance: Variable, /) -> Outcome:
    return NONE


@models(*(vars(cls)["__init__"] for cls in _PLAIN_ERRORS if "__init__" in vars(cls)))
def _init_error(t: Trace, variable: Variable, /, *args: Variable) -> Outcome:
    error = t.look_as(variable, ObjectVariable)
    if not error or not issubclass(error.cls, BaseException):
        return None
    heap.store(t, error, "args", TupleVariable(args))
    if issubclass(error.cls, StopIteration):
        heap.store(t, error, "value", args[0] if args else NONE)
    return NONE


@models(type)
def _type(t: Trace, value: Variable, /) -> Const:
    generator = t.look_as(value, GeneratorVariable)
    if generator and generator.is_polyfill:
        raise heap.make_natively(t, generator)
    cursor = t.look_as(value, CursorVariable)
    if cursor and (items := t.look(heap.fields(t, cursor)["items"])).cls is str and not isinstance(items, Const):
        raise heap.make_natively(t, cursor)  # Its class depends on whether the text is ASCII.
    return Const(t.class_of(value))


def _flatten_classes(t: Trace, classes: Variable) -> list[type] | None:
    classes = t.look(classes)
    if isinstance(classes, TupleVariable):
        parts = [_flatten_classes(t, field) for field in classes.fields]
        return None if None in parts else [cls for part in parts for cls in part or ()]
    if not isinstance(classes, Const):
        return None
    members = classes.value.__args__ if isinstance(classes.value, types.UnionType) else (classes.value,)
    return list(members) if all(type(cls) in _PLAIN_METACLASSES for cls in members) else None


def _is_subclass(t: Trace, cls: type, classes: list[type]) -> bool:
    answer = issubclass(cls, tuple(classes))
    if any(type(other) is abc.ABCMeta for other in classes):  # A class can be registered at any time.
        t.loader.guard(Test.IS, computed(issubclass, Fixed(cls), Fixed(tuple(classes))), answer)
    return answer


@models(isinstance)
def _isinstance(t: Trace, value: Variable, classinfo: Variable, /) -> Outcome:
    classes, value = _flatten_classes(t, classinfo), t.look(value)
    if classes is None:
        return None
    if isinstance(value, GraphVariable) and isinstance(value.value.type, Scalar):
        return has_class(t, value, [cls for cls in value.value.type.classes if _is_subclass(t, cls, classes)])
    is_iterator_test = any(hasattr(cls, "__next__") and cls is not Iterator for cls in classes)
    if _is_subclass(t, _type(t, value).value if is_iterator_test else t.class_of(value), classes):
        return Const(True)
    return None if user_method(t, value, "__class__") else Const(False)


def has_class(t: Trace, scalar: GraphVariable, classes: list[type]) -> Variable:
    if len(classes) in (0, len(classes_of(scalar.value))):
        return Const(bool(classes))
    return t.wrap(t.builder.emit(HasClass(tuple(classes)), scalar.value))


@models(issubclass)
def _issubclass(t: Trace, cls: Variable, classinfo: Variable, /) -> Outcome:
    classes, real = _flatten_classes(t, classinfo), _class(t, cls)
    return None if classes is None or real is None else Const(_is_subclass(t, real, classes))


@models(callable)
def _callable(t: Trace, value: Variable, /) -> Const:
    return Const(bool(t.look_as(value, MethodVariable) or find_in_class(t, t.class_of(value), "__call__")))


@models(super)
def _super(t: Trace, cls: Variable, owner: Variable, /) -> Outcome:
    real, owners = _class(t, cls), (t.class_of(owner), _class(t, owner))
    return SuperVariable([cls, owner]) if any(other and real in other.__mro__ for other in owners) else None


@models(super)
def _implicit_super(t: Trace) -> Outcome:
    explicit = implicit_super_arguments(t)
    return t.call(super, *explicit) if explicit else None


def implicit_super_arguments(t: Trace) -> list[Variable] | None:
    frame = t.state.frames[-1]
    code = frame.flow.code
    if "__class__" not in code.co_freevars or not code.co_argcount:
        return None

    def contents(cell: Variable | None) -> Variable | None:
        return heap.lookup(t, t.expect(cell or NONE, CellVariable), CONTENTS)

    cls = contents(frame.locals[code.co_freevars.index("__class__") - len(code.co_freevars)])
    first = contents(frame.locals[0]) if code.co_varnames[0] in code.co_cellvars else frame.locals[0]
    return [cls, first] if cls and first else None


def is_placeholder(t: Trace, argument: Variable) -> bool:
    return hasattr(functools, "Placeholder") and t.look(argument).cls is type(vars(functools)["Placeholder"])


@models(functools.partial)
def _partial(t: Trace, function: Variable, /, *args: Variable, **kwargs: Variable) -> Outcome:
    if not _callable(t, function).value or any(is_placeholder(t, x) for x in (*args, *kwargs.values())):
        return None
    return heap.new_partial(t, function, *args, **kwargs)


@models(*GETTERS, family=True)
def _getter(t: Trace, cls: Any, first: Variable, /, *others: Variable) -> Outcome:
    names = {operator.itemgetter: (), operator.methodcaller: (first,)}.get(cls, (first, *others))
    if not all(t.class_of(name) is str for name in names):
        return None
    return GetterVariable([Const(cls), TupleVariable([first, *others])], cls)


@models(operator.getitem)
def _enum_member(t: Trace, cls: Variable, name: Variable, /) -> Outcome:
    real = _class(t, cls)
    if type(real) is not enum.EnumType or t.class_of(name) is not str:
        return None
    members = vars(real)["_member_map_"]
    return Const(members[t.constant(name)]) if t.constant(name) in members else None
