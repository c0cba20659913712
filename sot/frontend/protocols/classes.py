"""Classes: making instances, testing them, and calling their special methods."""

from __future__ import annotations

import abc
import enum
import functools
import types
from typing import Any

from sot.frontend import heap
from sot.frontend.guards import Test
from sot.frontend.loader import is_plain_tuple_class
from sot.frontend.polyfills import objects
from sot.frontend.protocols.registry import find_in_class, is_value, known_items, models, user_method
from sot.frontend.signals import TailCall, unsupported
from sot.frontend.sources import Fixed, computed
from sot.frontend.trace import Trace
from sot.frontend.variables import (
    NONE,
    Const,
    FunctionVariable,
    GraphVariable,
    MethodVariable,
    ObjectVariable,
    PartialVariable,
    SuperVariable,
    TupleVariable,
    Variable,
)
from sot.graph.types import Scalar
from sot.ops.scalars import HasClass

# Exceptions whose builtin constructor does nothing but keep its arguments.
_PLAIN_ERRORS = (
    *(BaseException, Exception, ArithmeticError, AssertionError, FloatingPointError, GeneratorExit, IndexError),
    *(KeyError, LookupError, NotImplementedError, OverflowError, RuntimeError, StopIteration, TypeError, ValueError),
    *(ZeroDivisionError, KeyboardInterrupt, EOFError, RecursionError, Warning, UserWarning, RuntimeWarning),
    *(AttributeError, NameError, UnboundLocalError),
)
_ABSTRACT = 1 << 20


def call_special(t: Trace, method: Variable, owner: Variable, /, *args: Any, **kwargs: Any) -> TailCall:
    """Call a special method that was found on the class of `owner`."""
    if not isinstance(t.look(method), FunctionVariable):
        raise unsupported("a special method that is not a plain function")
    return t.call(method, owner, *args, **kwargs)


def _builtin_base(cls: type) -> type:
    return next(base for base in cls.__mro__ if not heap.is_mutable_class(base))


def instantiate(t: Trace, cls: Const, args: tuple[Variable, ...], kwargs: dict[str, Variable]) -> Any:
    if isinstance(cls.value, enum.EnumType) and len(args) == 1 and not kwargs and is_value(t, args[0], known=True):
        member = cls.value._value2member_map_.get(t.constant(args[0]))
        return None if member is None else Const(member)
    if method := user_method(t, cls, "__call__"):
        return call_special(t, method, cls, *args, **kwargs)
    return _construct(t, cls, *args, **kwargs)


@models(type.__call__)
def _construct(t: Trace, cls: Variable, /, *args: Variable, **kwargs: Variable) -> Any:
    real = t.constant(cls)
    base = _builtin_base(real)
    if (
        base not in (object, tuple, types.SimpleNamespace, *_PLAIN_ERRORS)
        or real is tuple
        or real.__flags__ & _ABSTRACT
    ):
        return None
    new, init = find_in_class(t, real, "__new__"), find_in_class(t, real, "__init__")
    if new is None or init is None or find_in_class(t, real, "__del__"):
        return None
    if heap.is_mutable_class(new.owner):
        return t.call(objects.construct, cls, TupleVariable(args), heap.new_dict(t, dict(kwargs)))
    if base is tuple:
        return None
    custom = heap.is_mutable_class(init.owner)
    if not custom and (
        (args and base in (object, types.SimpleNamespace)) or (kwargs and base is not types.SimpleNamespace)
    ):
        return None
    instance = heap.new_object(t, real, **({"args": TupleVariable(args)} if base in _PLAIN_ERRORS else {}))
    if custom:
        return t.call(objects.initialise, init.variable, instance, *args, **kwargs)
    if kwargs:
        t.state.edit(t.state.heap[instance]["__dict__"]).update(kwargs)
    return instance


@models(object.__new__)
def _new_object(t: Trace, cls: Variable) -> Variable | None:
    real = t.constant(cls)
    plain = isinstance(real, type) and _builtin_base(real) is object and not real.__flags__ & _ABSTRACT
    return heap.new_object(t, real) if plain and not find_in_class(t, real, "__del__") else None


@models(tuple.__new__)
def _new_tuple(t: Trace, cls: Variable, items: Variable) -> Variable | None:
    real = t.constant(cls)
    if not isinstance(real, type) or not issubclass(real, tuple) or not is_plain_tuple_class(real):
        return None
    fields = known_items(t, items)
    return t.call(objects.new_tuple, cls, items) if fields is None else TupleVariable(fields, real)  # type: ignore[return-value]


@models(object.__init__)
def _init_object(t: Trace, instance: Variable) -> Variable:
    return NONE


@models(*(cls.__init__ for cls in _PLAIN_ERRORS if cls is not StopIteration))  # type: ignore[misc]
def _init_error(t: Trace, error: Variable, *args: Variable) -> Variable | None:
    if not isinstance(error := t.look(error), ObjectVariable):
        return None
    heap.store(t, error, "args", TupleVariable(args))
    return NONE


@models(type)
def _type(t: Trace, value: Variable) -> Variable:
    return Const(t.class_of(value))


def _flatten_classes(t: Trace, classes: Variable) -> list[type] | None:
    classes = t.look(classes)
    if isinstance(classes, TupleVariable):
        parts = [_flatten_classes(t, field) for field in classes.fields]
        return None if None in parts else [cls for part in parts for cls in part or ()]
    if not isinstance(classes, Const):
        return None
    members = classes.value.__args__ if isinstance(classes.value, types.UnionType) else (classes.value,)
    return list(members) if all(type(cls) in (type, abc.ABCMeta, enum.EnumType) for cls in members) else None


def _is_subclass(t: Trace, cls: type, classes: list[type]) -> bool:
    answer = issubclass(cls, tuple(classes))
    if any(type(other) is abc.ABCMeta for other in classes):  # A class can be registered at any time.
        t.loader.guard(Test.IS, computed(issubclass, Fixed(cls), Fixed(tuple(classes))), answer)
    return answer


@models(isinstance)
def _isinstance(t: Trace, value: Variable, classinfo: Variable) -> Variable | None:
    classes, value = _flatten_classes(t, classinfo), t.look(value)
    if classes is None:
        return None
    if isinstance(value, GraphVariable) and isinstance(value.value.type, Scalar):
        return has_class(t, value, [cls for cls in value.value.type.classes if _is_subclass(t, cls, classes)])
    if _is_subclass(t, t.class_of(value), classes):
        return Const(True)
    return None if user_method(t, value, "__class__") else Const(False)


def has_class(t: Trace, scalar: GraphVariable, classes: list[type]) -> Variable:
    if len(classes) in (0, len(scalar.value.type.classes)):  # type: ignore[union-attr]
        return Const(bool(classes))
    return t.wrap(t.builder.emit(HasClass(tuple(classes)), scalar.value))


@models(issubclass)
def _issubclass(t: Trace, cls: Variable, classinfo: Variable) -> Variable | None:
    classes, cls = _flatten_classes(t, classinfo), t.look(cls)
    if classes is None or not isinstance(cls, Const) or not isinstance(cls.value, type):
        return None
    return Const(_is_subclass(t, cls.value, classes))


@models(callable)
def _callable(t: Trace, value: Variable) -> Variable:
    return Const(
        isinstance(t.look(value), MethodVariable) or find_in_class(t, t.class_of(value), "__call__") is not None
    )


@models(super)
def _super(t: Trace, *args: Variable) -> Any:
    if len(args) == 2:
        cls, owner = t.constant(args[0]), t.look(args[1])
        is_class = isinstance(owner, Const) and isinstance(owner.value, type)
        fits = isinstance(cls, type) and (cls in t.class_of(owner).__mro__ or (is_class and cls in owner.value.__mro__))  # type: ignore[attr-defined]
        return SuperVariable(args) if fits else None
    explicit = None if args else implicit_super_arguments(t)
    return explicit and t.call(super, *explicit)


def implicit_super_arguments(t: Trace) -> list[Variable] | None:
    frame = t.state.frames[-1]
    code, first = frame.flow.code, frame.locals[0] if frame.locals else None
    if "__class__" not in code.co_freevars or not code.co_argcount or first is None:
        return None
    cell = frame.locals[len(frame.locals) - len(code.co_freevars) + code.co_freevars.index("__class__")]
    if code.co_varnames[0] in code.co_cellvars:
        first = heap.lookup(t, t.look(first), heap.CONTENTS)  # type: ignore[arg-type]
    cls = heap.lookup(t, t.look(cell), heap.CONTENTS)  # type: ignore[arg-type]
    return [cls, first] if cls and first else None


@models(functools.partial)
def _partial(t: Trace, function: Variable, /, *args: Variable, **kwargs: Variable) -> Variable | None:
    if not _callable(t, function).value or any(
        t.look(x).cls is type(getattr(functools, "Placeholder", t)) for x in args
    ):  # type: ignore[attr-defined]
        return None
    return PartialVariable([function, TupleVariable(args), heap.new_dict(t, dict(kwargs))])
