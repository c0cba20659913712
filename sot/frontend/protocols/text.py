"""Strings. One made of run-time values is not built until something needs it."""

from __future__ import annotations

import operator
import types
from typing import Any

from sot.frontend import heap, intrinsics
from sot.frontend.instructions import StoreLocal
from sot.frontend.polyfills import containers, objects
from sot.frontend.protocols import characters
from sot.frontend.protocols.registry import (
    Outcome,
    comes_from_data,
    find_in_class,
    fold_values,
    is_value,
    known_items,
    models,
)
from sot.frontend.signals import Reveal, unsupported
from sot.frontend.trace import Trace
from sot.frontend.variables import (
    Const,
    GraphVariable,
    ObjectVariable,
    SliceVariable,
    TextVariable,
    TupleVariable,
    Variable,
)
from sot.graph.ir import Effect
from sot.graph.types import BOOL, Object, Scalar, Type
from sot.ops.scalars import classes_of, sample
from sot.ops.spelling import COMPARISONS

_FORMATS = Effect.READS | Effect.RAISES | Effect.PYTHON
_STAGED_METHODS = (int.bit_length, int.bit_count, float.is_integer)


def _samples(t: Trace, variable: Variable) -> list[Any] | None:
    """Stand-ins for an immutable value, of each class that it may have; None for anything else."""
    variable = t.look(variable)
    if is_value(t, variable):
        return [t.constant(variable)]
    if isinstance(variable, GraphVariable) and isinstance(variable.value.type, Scalar):
        return [sample(cls) for cls in classes_of(variable.value)]
    if isinstance(variable, TupleVariable) and variable.cls is tuple:
        return _all_samples(t, variable.fields)
    return [""] if variable.cls is str else None


def _all_samples(t: Trace, variables: tuple[Variable, ...]) -> list[Any] | None:
    parts = [part for variable in variables if (part := _samples(t, variable))]
    if len(parts) < len(variables):
        return None
    return [tuple(part[at % len(part)] for part in parts) for at in range(max(map(len, parts), default=1))]


def _cannot_fail(t: Trace, function: Any, args: tuple[Variable, ...]) -> bool:
    """What fails for one number fails for all, unless a template is itself made at run time, or takes integers."""
    if function is format and len(args) == 2:
        is_uniform = is_value(t, args[1]) and not str(t.constant(args[1])).endswith("c")
    else:
        is_uniform = function in (intrinsics.build_string, operator.add) or (
            len(args) == 1 and function is not str.format
        )
    samples = _all_samples(t, args) if is_uniform else None
    try:
        return samples is not None and all(type(function(*each)) is str for each in samples)
    except (TypeError, ValueError):
        return False


@models(format, str, repr, intrinsics.build_string, str.format, family=True)
def _text(t: Trace, function: Any, /, *args: Variable) -> Outcome:
    if all(is_value(t, x) for x in args):
        return fold_values(t, function, *args)
    if _cannot_fail(t, function, args):
        return TextVariable([Const(function), *args])
    if not t.history.compiles and all(is_value(t, x, known=True) for x in args):
        return fold_values(t, function, *args)
    if all(_samples(t, x) or t.array(x) for x in args):
        return GraphVariable(heap.emit(t, function, *args, returns=Object(str), effects=_FORMATS))
    return None


@models(format, str, family=True)
def _text_of_object(t: Trace, function: Any, variable: Variable, /) -> Outcome:
    """`format` falls back on `str`, and that on `repr`."""
    instance = t.look_as(variable, ObjectVariable)
    found = instance and find_in_class(t, instance.cls, f"__{function.__name__}__")
    if not found:
        return None
    if found.owner is object:
        return t.call(str if function is format else repr, variable)
    return t.call(objects.error_text, variable) if found.owner is BaseException else None


@models(operator.mod, operator.add, operator.iadd, family=True)
def _operator(t: Trace, function: Any, a: Variable, b: Variable, /) -> Outcome:
    is_text = t.look(a).cls is str and (function is operator.mod or t.look(b).cls is str)
    if is_text and function is not operator.mod and _grows_in_a_loop(t, a):
        if t.unrollable:
            raise Reveal("a string that grows", max(t.unrollable, key=lambda symbol: symbol.serial).size)
        raise unsupported("building a string in a loop")  # Only CPython can extend one in place.
    return _text(t, operator.add if function is operator.iadd else function, a, b) if is_text else None


def _grows_in_a_loop(t: Trace, text: Variable) -> bool:
    """Whether this instruction's result goes back into the variable that holds `text`, in a loop of unknown length."""
    frame = t.state.frames[-1]
    following = frame.flow.instructions[frame.pc + 1]
    is_rebound = isinstance(following, StoreLocal) and frame.locals[following.slot] is text
    return is_rebound and (t.forks > t.branchings or t.resumes_a_loop) and not t.history.is_exhaustive


def _on_strings(t: Trace, function: Any, returns: Type, *texts: Variable, effects: Effect = Effect.PYTHON) -> Outcome:
    """A call on strings of which some are known only at run time."""
    found = [t.look(text) for text in texts]
    if not all(text.cls is str for text in found) or not any(comes_from_data(t, text) for text in found):
        return None
    return GraphVariable(heap.emit(t, function, *found, returns=returns, effects=effects))


@models(*COMPARISONS, operator.contains, str.startswith, str.endswith, family=True)
def _test_of_strings(t: Trace, function: Any, a: Variable, b: Variable, /) -> Outcome:
    return _on_strings(t, function, BOOL, a, b)


@models(str.isupper, str.islower, str.isdigit, str.isalpha, str.isalnum, str.isspace, family=True)
def _test_of_string(t: Trace, method: Any, text: Variable, /) -> Outcome:
    return _on_strings(t, method, BOOL, text)


@models(str.count, str.find, str.rfind, str.index, str.rindex, family=True)
def _search(t: Trace, method: Any, text: Variable, part: Variable, /) -> Outcome:
    return _on_strings(t, method, Scalar.of(int), text, part, effects=Effect.PYTHON | Effect.RAISES)


@models(operator.getitem)
def _substring(t: Trace, text: Variable, key: Variable, /) -> Outcome:
    bounds = t.look_as(key, SliceVariable)
    if t.look(text).cls is not str or not bounds or not all(t.scalar(bound) for bound in bounds.fields):
        return None
    if not any(comes_from_data(t, x) for x in (text, *bounds.fields)):
        return None
    return GraphVariable(heap.emit(t, operator.getitem, text, key, returns=Object(str), effects=_FORMATS))


@models(str.lower, str.upper, str.strip, str.lstrip, str.rstrip, family=True)
def _tidied(t: Trace, method: Any, text: Variable, /) -> Outcome:
    return _on_strings(t, method, Object(str), text)


@models(len)
def _length(t: Trace, text: Variable, /) -> Outcome:
    return characters.length_of(t, text) if t.look(text).cls is str and comes_from_data(t, text) else None


@models(str.join)
def _join(t: Trace, separator: Variable, parts: Variable, /) -> Outcome:
    found = known_items(t, parts)
    if found is None:
        is_lazy = t.look(parts).cls not in (list, str) and hasattr(t.class_of(parts), "__iter__")
        return t.call(containers.join, separator, parts) if is_lazy else None
    if not all(t.look(x).cls is str for x in (separator, *found)):
        return None
    return _text(t, intrinsics.build_string, *[x for part in found for x in (separator, part)][1:])


models(
    *(
        method
        for cls in (str, bytes, int, float, complex, frozenset)
        for method in vars(cls).values()
        if isinstance(method, types.MethodDescriptorType) and method not in _STAGED_METHODS
    ),
    family=True,
)(fold_values)
