"""`is`, and `==` between objects that have no comparison in common."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from sot.frontend import heap
from sot.frontend.guards import Test
from sot.frontend.intrinsics import Sentinel
from sot.frontend.polyfills import containers
from sot.frontend.protocols.classes import has_class
from sot.frontend.protocols.registry import Outcome, find_in_class, models
from sot.frontend.signals import Restart, unsupported
from sot.frontend.sources import Fixed, Source, computed
from sot.frontend.trace import Trace
from sot.frontend.variables import Const, GraphVariable, TupleVariable, Variable
from sot.graph.ir import Constant, Effect, Value
from sot.graph.types import BOOL, PYTHON_NUMBERS, Array, NoneType, Object, Scalar
from sot.ops.scalars import Same

_ARITHMETIC = (operator.add, operator.sub, operator.mul, operator.truediv)
# Objects can be equal only within one family. The key is the class that defines `__eq__`.
_FAMILIES: dict[type, type] = {
    **dict.fromkeys(PYTHON_NUMBERS, complex),
    **dict.fromkeys((object, NoneType, type), object),
    **{cls: cls for cls in (str, bytes, tuple, list, dict)},
}


def _source(variable: Variable) -> Source | None:
    return Fixed(variable.value) if isinstance(variable, Const) else variable.source


@models(operator.is_)
def same(t: Trace, a: Variable, b: Variable, /) -> Variable:
    a, b = t.look(a), t.look(b)
    are_tuples = all(issubclass(x.cls or object, tuple) for x in (a, b))
    if are_tuples and None in (a.source, b.source) and not t.lessons.tells_tuples_apart:
        t.lessons.tells_tuples_apart = True
        raise Restart
    return _same(t, a, b)


def _same(t: Trace, a: Variable, b: Variable) -> Variable:
    if isinstance(a, GraphVariable):
        return _same_value(t, a, b)
    if isinstance(b, GraphVariable):
        return _same_value(t, b, a)
    if isinstance(a, Const) and isinstance(b, Const):
        return Const(a.value is b.value)
    first, second = _source(a), _source(b)
    are_real_tuples = all(isinstance(x, TupleVariable) and heap.is_real(t, x) for x in (a, b))
    if are_real_tuples and a is not b and None in (first, second):  # One may have been read from a container.
        return _ask_at_run_time(t, a, b)
    if a is b or a.cls is not b.cls or first is None or second is None:
        return Const(a is b)
    answer = t.examples[first] is t.examples[second]
    t.loader.guard(Test.IS if answer else Test.IS_NOT, first, second)
    return Const(answer)


@models(operator.is_not)
def _is_not(t: Trace, a: Variable, b: Variable, /) -> Outcome:
    return t.compute(operator.not_, same(t, a, b))


@models(containers.is_same_object)
def _is_same_object(t: Trace, a: Variable, b: Variable) -> Outcome:
    """Identity as a shortcut for equality, which it can only change for NaN."""
    a, b = t.look(a), t.look(b)
    if (x := t.scalar(a)) and (y := t.scalar(b)) and not _may_be_one_nan(t, x, y):
        return Const(x is y)
    return Const(False) if a.cls in (str, bytes) else _same(t, a, b)


def _may_be_one_nan(t: Trace, x: Value, y: Value) -> bool:
    """Only a constant or an input is taken to have an identity."""
    if x is y or not all(float in value.classes for value in (x, y)):
        return False
    if constants := [value.value for value in (x, y) if isinstance(value, Constant)]:
        return all(map(math.isnan, constants))
    source = next((t.loader.known[value] for value in (y, x) if value in t.graph.params), None)
    if source is None:
        return False
    is_nan = computed(math.isnan, source)
    t.loader.guard(Test.IS, is_nan, t.examples[is_nan])
    return t.examples[is_nan]


def _same_value(t: Trace, a: GraphVariable, b: Variable) -> Variable:
    if isinstance(b, GraphVariable) and a.value is b.value:
        return Const(True)
    if b.cls is Sentinel:  # No node gives one of the evaluator's own markers.
        return Const(False)
    if isinstance(a.value.type, Scalar):
        return _same_scalar(t, a, a.value.type, b)
    if t.class_of(a) is not t.class_of(b):
        return Const(False)
    if isinstance(a.value.type, Array) and (other := t.array(b)):
        origins = sorted(_origin(t, value) for value in (a.value, other))
        is_distinct = origins in (["input", "new"], ["new", "new"])
        return Const(False) if is_distinct else t.wrap(t.builder.emit(Same(), a.value, other))
    return _ask_at_run_time(t, a, b)


def _origin(t: Trace, array: Value) -> str:
    node = array.node
    if node and not node.regions and not node.op.aliased(node):
        return "new"
    return "input" if array in t.loader.known else "unknown"


def _same_scalar(t: Trace, a: GraphVariable, type_: Scalar, b: Variable) -> Variable:
    if b.cls is NoneType:
        return has_class(t, a, [cls for cls in type_.classes if cls is NoneType])
    if (b.cls is not None and b.cls not in type_.classes) or t.class_of(a) is not t.class_of(b):
        return Const(False)
    if a.cls in (bool, np.bool_):
        return t.compute(bool, t.compute(operator.eq, a, b))
    if _is_new_number(a) or _is_new_number(b):
        return Const(False)
    if any(isinstance(x, GraphVariable) and x.value not in t.graph.params for x in (a, b)):
        raise unsupported("the identity of a computed number")
    return _ask_at_run_time(t, a, b)


def _is_new_number(variable: Variable) -> bool:
    """Whether this is the result of arithmetic, in a class that keeps no cache of its values."""
    function = getattr(variable.value.op, "function", None) if isinstance(variable, GraphVariable) else None
    return function in _ARITHMETIC and issubclass(variable.cls or object, float | complex | np.number)


def _ask_at_run_time(t: Trace, a: Variable, b: Variable) -> Variable:
    return GraphVariable(heap.emit(t, operator.is_, a, b, returns=BOOL, effects=Effect.NONE))


def _family(t: Trace, variable: Variable) -> type | None:
    if isinstance(variable, GraphVariable) and not isinstance(variable.value.type, Object):
        return complex if variable.cls in PYTHON_NUMBERS else None
    found = find_in_class(t, t.class_of(variable), "__eq__")
    return _FAMILIES.get(found.owner) if found else None


def equal_by_identity(t: Trace, function: Any, a: Variable, b: Variable) -> Outcome:
    """`==` or `!=`, if neither side has a comparison that applies to the other."""
    first, second = _family(t, a), _family(t, b)
    if first is None or second is None:
        return None
    if first is not second:
        return Const(function is operator.ne)
    return t.call(operator.is_ if function is operator.eq else operator.is_not, a, b) if first is object else None
