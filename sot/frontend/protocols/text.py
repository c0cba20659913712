"""Strings. One made of run-time values is not built until something needs it."""

from __future__ import annotations

import operator
import types
from typing import Any

from sot.frontend import heap, intrinsics
from sot.frontend.polyfills import containers
from sot.frontend.protocols.registry import bound_to, fold_values, is_value, known_items, models
from sot.frontend.trace import Trace
from sot.frontend.variables import Const, GraphVariable, TextVariable, TupleVariable, Variable
from sot.graph.ir import Effect
from sot.graph.types import Array, Object, Scalar
from sot.ops.scalars import sample

_FORMATS = Effect.READS | Effect.RAISES | Effect.PYTHON


def _samples(t: Trace, variable: Variable) -> list[Any] | None:
    """Stand-ins for an immutable value, one for each class that it may have; None for anything else."""
    variable = t.look(variable)
    if is_value(t, variable):
        return [t.constant(variable)]
    if isinstance(variable, GraphVariable) and isinstance(variable.value.type, Scalar):
        return [sample(cls) for cls in variable.value.type.classes]
    if isinstance(variable, TupleVariable) and variable.cls is tuple:
        parts = [_samples(t, field) for field in variable.fields]
        return None if None in parts else [tuple(part[0] for part in parts), tuple(part[-1] for part in parts)]  # type: ignore[index]
    return [""] if variable.cls is str else None


def _text(t: Trace, function: Any, *args: Variable) -> Variable | None:
    if all(is_value(t, x) for x in args):
        return fold_values(t, function, *args)
    samples = [_samples(t, x) for x in args]
    if None not in samples:
        # What fails for one number fails for all, unless a template is itself made at run time, or takes integers.
        template = args[-1] if function is format else args[0]
        certain = function is intrinsics.build_string or len(args) == 1 or function is operator.add
        certain = certain or (function is format and is_value(t, template) and not t.constant(template).endswith("c"))
        if certain and all(_succeeds(function, [each[at] for each in samples]) for at in (0, -1)):  # type: ignore[index]
            return TextVariable([Const(function), *args])
        if all(is_value(t, x, known=True) for x in args) and not t.history.compiles:
            return fold_values(t, function, *args)
    arrays = [isinstance(x := t.look(arg), GraphVariable) and isinstance(x.value.type, Array) for arg in args]
    if all(each is not None or is_array for each, is_array in zip(samples, arrays, strict=True)):
        return GraphVariable(heap.emit(t, function, *args, returns=Object(str), effects=_FORMATS))
    return None


def _succeeds(function: Any, args: list[Any]) -> bool:
    try:
        return type(function(*args)) is str
    except (TypeError, ValueError):
        return False


def _on_text(t: Trace, function: Any, *args: Variable) -> Variable | None:
    is_text = len(args) == 2 and t.look(args[0]).cls is str and (function is operator.mod or t.look(args[1]).cls is str)
    return _text(t, operator.add if function is operator.iadd else function, *args) if is_text else None


bound_to(_text, format, str, repr, intrinsics.build_string, str.format)
bound_to(_on_text, operator.mod, operator.add, operator.iadd)


@models(str.join)
def _join(t: Trace, separator: Variable, parts: Variable) -> Any:
    found = known_items(t, parts)
    if found is None:
        return None if t.look(parts).cls in (list, str) else t.call(containers.join, separator, parts)
    if not all(t.look(x).cls is str for x in (separator, *found)):
        return None
    return _text(t, intrinsics.build_string, *[x for part in found for x in (separator, part)][1:])


bound_to(
    fold_values,
    *(
        method
        for cls in (str, bytes, int, float, complex, frozenset)
        for method in vars(cls).values()
        if isinstance(method, types.MethodDescriptorType)
        and method not in (int.bit_length, int.bit_count, float.is_integer)
    ),
)
