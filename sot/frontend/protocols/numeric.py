"""Hands calls on arrays and numbers to the op library."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from sot.frontend import heap
from sot.frontend.loader import constant
from sot.frontend.protocols.registry import Outcome, fold, fold_values, is_value, models
from sot.frontend.signals import Reveal, Split, Thrown, unsupported
from sot.frontend.sources import Fixed
from sot.frontend.trace import Trace
from sot.frontend.variables import (
    ABSENT,
    NONE,
    Const,
    GeneratorVariable,
    GraphVariable,
    Lazy,
    ListVariable,
    MethodVariable,
    ObjectVariable,
    OpenList,
    RangeVariable,
    SliceVariable,
    TextVariable,
    TupleVariable,
    Variable,
)
from sot.graph.ir import Effect, Unsupported, Value
from sot.graph.types import BOOL, OBJECT, Object, Scalar
from sot.ops import dispatch, scalars
from sot.ops.rehearsal import AlwaysFails
from sot.ops.rules.indexing import MAKERS, is_record
from sot.ops.scalars import Apply, Narrow, Surprise
from sot.ops.spelling import COMPARISONS
from sot.ops.symbolic import NotConstant, Stage, Symbolic, is_scalar, leaves

_ARRAY_FUNCTIONS: dict[str, Any] = {"T": np.transpose, "mT": np.matrix_transpose, "real": np.real, "imag": np.imag}
_FLAGS = ("c_contiguous", "f_contiguous", "writeable", "owndata", "contiguous", "aligned", "forc")
_FLAGS_CLASS = type(np.empty(0).flags)
_FOLDED_ON_SCALARS = (np.clip, np.real, np.imag, np.round, np.isclose, np.sum, np.max, np.min)


class _NotNumeric(Exception):
    pass


def stage(t: Trace) -> Stage:
    return Stage(
        t.builder, t.fix, dispatch.dispatch, t.strict, functools.partial(can_resume, t), t.history.is_exhaustive
    )


def can_resume(t: Trace) -> bool:
    statuses = (fields["status"] for x, fields in t.state.heap.items() if isinstance(x, GeneratorVariable))
    return all(t.equals(status, "finished") for status in statuses)


def _operand(t: Trace, g: Stage, variable: Variable) -> Any:
    match variable := t.look(variable):
        case GraphVariable():
            if variable.value.type == OBJECT:
                raise Reveal("the type of a result")
            return Symbolic(g, variable.value)
        case Const() if is_value(t, variable) or isinstance(variable.value, (type, np.ufunc, *MAKERS)):
            return variable.value
        case TupleVariable():
            return tuple(_operand(t, g, field) for field in variable.fields)
        case SliceVariable():
            return slice(*(_operand(t, g, field) for field in variable.fields))
        case RangeVariable() | TextVariable():
            return t.constant(variable)
        case ListVariable():
            heap.scan_items(t, variable)
            contents = heap.list_contents(t, variable)
            if not isinstance(contents, OpenList):
                return [_operand(t, g, item) for item in contents]
            if variable.source is None or contents["item"] is not ABSENT:
                return Symbolic(g, heap.force(t, variable))
        case ObjectVariable() if variable.source and variable.cls.__module__.startswith("numpy.random"):
            return Symbolic(g, t.loader.input(variable.source, Object(variable.cls)))
    raise _NotNumeric


def result_of(t: Trace, result: Any) -> Variable:
    if isinstance(result, Symbolic):
        return GraphVariable(_expected(t, t.follow(result.value)))
    if isinstance(result, tuple):
        return TupleVariable([result_of(t, part) for part in result], type(result))
    return heap.new_list(t, [result_of(t, part) for part in result]) if isinstance(result, list) else constant(result)


def _expected(t: Trace, value: Value) -> Value:
    """Bet that a power of Python numbers has its usual class. If not, CPython evaluates it again."""
    if value.op != Apply(operator.pow) or not isinstance(value.type, Scalar) or value.type.only or not value.node:
        return value
    operands = [scalars.classes_of(operand) for operand in value.node.operands]
    usual = {cls for classes in itertools.product(*operands) if (cls := scalars.result_class(operator.pow, classes))}
    if usual == set(value.type.classes) or not can_resume(t):
        return value
    return t.builder.emit(Narrow(Scalar.of(*usual).classes, (Surprise,)), value)


def call(t: Trace, function: Any, args: tuple[Variable, ...], kwargs: dict[str, Variable]) -> Variable | None:
    if not dispatch.is_known(function) or function in (min, max):
        return None
    g = stage(t)
    try:
        operands = [_operand(t, g, x) for x in args]
        keywords = {key: _operand(t, g, x) for key, x in kwargs.items()}
    except _NotNumeric:
        return None
    given = list(leaves((*operands, *keywords.values())))
    if operands and type(operands[0]) in MAKERS:
        return run(t, lambda: g.call(function, *operands, **keywords), given)
    if _handles_text(function, operands):
        return fold_values(t, function, *args, **kwargs)
    if not given and _is_folded(function, operands) and (folded := fold(t, function, *operands, **keywords)):
        return folded
    if function in COMPARISONS and given and all(t.look(x).cls is int for x in args):
        return t.compute(function, *args)
    result = run(t, lambda: g.call(function, *operands, **keywords), given)
    if function is bool and isinstance(result, GraphVariable) and result.cls is None:
        result.value.type = BOOL  # The call may well fail, but it can give nothing else.
        return GraphVariable(result.value)
    return result


def _is_folded(function: Any, operands: list[Any]) -> bool:
    """Whether a call on constants gives a constant, where most of NumPy would give a new array or a random draw."""
    if function is np.prod or function in dispatch.SCALAR_FUNCTIONS or _is_builtin(function):
        return function is not np.prod or len(operands) == 1
    is_conversion = isinstance(function, type) and issubclass(function, np.generic)
    return (is_conversion or isinstance(function, np.ufunc) or function in _FOLDED_ON_SCALARS) and all(
        map(is_scalar, operands)
    )


def _is_builtin(function: Any) -> bool:
    return getattr(function, "__module__", None) in ("_operator", "builtins", "math")


def _handles_text(function: Any, operands: list[Any]) -> bool:
    """Whether this is an operator or a conversion on something other than numbers and arrays."""
    has_array = any(isinstance(x, Symbolic) and x.is_array for x in operands)
    has_array |= function in (operator.getitem, operator.setitem) and is_record(operands[0])
    return _is_builtin(function) and not has_array and not all(is_scalar(x) or x is None for x in operands)


def run(t: Trace, action: Callable[[], Any], given: list[Symbolic]) -> Variable:
    try:
        return result_of(t, action())
    except NotConstant as needed:
        raise t.not_constant(needed.args[0]) from None
    except AlwaysFails as failure:
        raise Thrown(t.expect(Lazy(Fixed(failure.args[0])), ObjectVariable)) from None
    except Unsupported as error:
        for operand in given:
            if isinstance(operand.value.type, Scalar) and operand.value.type.only is None:
                raise Split(GraphVariable(operand.value)) from None
        raise unsupported(f"this call: {error}") from None


def attribute(t: Trace, owner: GraphVariable, name: str) -> Outcome:
    """An attribute of an array or a number, other than a method."""
    if isinstance(owner.value.type, Object):
        is_flag = owner.cls is _FLAGS_CLASS and name in _FLAGS
        return GraphVariable(heap.emit(t, getattr, owner, name, returns=BOOL)) if is_flag else None
    x = Symbolic(stage(t), owner.value)
    if name in ("real", "imag") and not x.is_array:
        return t.call(_ARRAY_FUNCTIONS[name], owner)
    cls = t.class_of(owner)
    if not issubclass(cls, np.ndarray | np.generic):
        return None
    if name in _ARRAY_FUNCTIONS and x.is_array:
        return t.call(_ARRAY_FUNCTIONS[name], owner)
    if name in ("shape", "size", "ndim", "dtype"):
        return result_of(t, getattr(x, name))
    if name in ("itemsize", "nbytes"):
        return result_of(t, x.dtype.itemsize * (x.size if name == "nbytes" else 1))
    if name in ("strides", "base") and x.is_array:
        return GraphVariable(heap.emit(t, getattr, owner, name, effects=Effect.NONE))
    if name == "flags" and x.is_array:
        return GraphVariable(heap.emit(t, getattr, owner, name, returns=Object(_FLAGS_CLASS)))
    if not x.is_array and name in _SCALAR_METHODS:
        return MethodVariable([Const(_SCALAR_METHODS[name]), owner])
    return None


def _scalar_astype(scalar: Any, dtype: Any) -> Any:
    return np.dtype(dtype).type(scalar)


_SCALAR_METHODS: dict[str, Any] = {
    "item": scalars.item,
    "astype": _scalar_astype,
    "conj": np.conjugate,
    "conjugate": np.conjugate,
    **{name: getattr(np, name) for name in ("sum", "mean", "min", "max", "any", "all", "clip", "round")},
}


def _array(t: Trace, variable: Variable) -> Symbolic | None:
    array = t.array(variable)
    return Symbolic(stage(t), array) if array else None


@models(len)
def _len(t: Trace, variable: Variable) -> Variable | None:
    x = _array(t, variable)
    return result_of(t, x.shape[0]) if x and x.ndim else None


@models(np.shape, np.ndim, np.size, family=True)
def _described(t: Trace, function: Any, variable: Variable) -> Outcome:
    if _array(t, variable):
        return t.call(getattr, variable, function.__name__)
    return constant(function(0)) if t.scalar(variable) else None


@models(np.isscalar)
def _isscalar(t: Trace, variable: Variable) -> Variable | None:
    if t.array(variable):
        return Const(False)
    return Const(t.class_of(variable) is not NONE.cls) if t.scalar(variable) else None


@models(np.iscomplexobj)
def _iscomplexobj(t: Trace, variable: Variable) -> Variable | None:
    x = _array(t, variable)
    return Const(x.dtype.kind == "c") if x else None


@models(np.dtype, np.finfo, np.iinfo, np.result_type, np.promote_types, np.can_cast, np.issubdtype, family=True)
def _about_dtypes(t: Trace, function: Any, /, *args: Variable, **kwargs: Variable) -> Variable | None:
    """A function of dtypes alone, which may be handed arrays."""
    arrays = [_array(t, x) if function is np.result_type else None for x in args]
    plain = [t.look(x) for x, array in zip(args, arrays, strict=True) if not array] + [*map(t.look, kwargs.values())]
    if not all(is_value(t, x) or (isinstance(x, Const) and isinstance(x.value, type)) for x in plain):
        return None
    values = [array.dtype if array else t.constant(x) for x, array in zip(args, arrays, strict=True)]
    return fold(t, function, *values, **{key: t.constant(x) for key, x in kwargs.items()})
