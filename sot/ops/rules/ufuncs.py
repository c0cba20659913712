"""Operators and ufuncs."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from sot.graph.types import PYTHON_NUMBERS
from sot.ops import inference
from sot.ops.elementwise import Map, MapInto
from sot.ops.rules.arguments import array, class_of, dtype_of, need, operand
from sot.ops.scalars import Apply, Augment, may_be_refused
from sot.ops.spelling import OPERATORS, PLAIN_OF_IN_PLACE, ufunc_of
from sot.ops.symbolic import Stage, Symbolic, is_array, is_scalar, rule, rule_for_each


def _map(g: Stage, function: Any, inputs: Any) -> Any:
    inputs = [operand(g, x) for x in inputs]
    if not any(map(is_array, inputs)):
        return g.emit(Apply(function), *inputs)
    if ufunc_of(function) is np.power and class_of(g, inputs[1]) not in PYTHON_NUMBERS:
        dtype = inference.loop_for(np.power, list(map(g.value, inputs)))[-1]
        if dtype.kind == "i":
            return _signed_power(g, dtype, *inputs)
    return g.emit(Map(function), *inputs)


def _signed_power(g: Stage, dtype: np.dtype, base: Any, exponent: Any) -> Any:
    """Unsigned integers wrap alike, and have no exponent to refuse."""
    need(not any(is_array(x) and (x.dtype == bool or inference.is_broadcast(x.type)) for x in (base, exponent)))
    need(not is_array(base) or g.proves(base.size - 1))
    need(class_of(g, base) is not int or g.within(base, int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)))
    with g.certainly():
        base, exponent = (g.call(np.asarray, x, dtype) for x in (base, exponent))
        wrapped = np.power(*(x.astype(f"u{dtype.itemsize}") for x in (base, exponent)))
    g.refer((exponent < 0).any(), np.power, 1, -1)
    return wrapped.astype(dtype) if is_array(wrapped) else g.call(np.asarray, wrapped).astype(dtype)[()]


@rule_for_each(
    {function: function for function in (*OPERATORS, *PLAIN_OF_IN_PLACE) if function is not operator.imatmul}
)
def call_operator(function: Any, g: Stage, *inputs: Any) -> Any:
    plain = PLAIN_OF_IN_PLACE.get(function, function)
    need(len(inputs) == ufunc_of(plain).nin and (any(map(is_array, inputs)) or all(map(is_scalar, inputs))))
    if plain is operator.pow and is_array(inputs[0]):
        inputs = inputs[0], g.constant_if_known(inputs[1])  # NumPy has exact shortcuts for some exponents.
    if plain is not function and is_array(inputs[0]):
        g.emit(MapInto(function), inputs[0], inputs[0], operand(g, inputs[1]))
        return inputs[0]
    if plain is not function and all(map(is_scalar, inputs)) and may_be_refused(plain, list(map(g.value, inputs))):
        return g.emit(Augment(plain), *inputs)
    return _map(g, plain, inputs)


def call_ufunc(ufunc: np.ufunc, g: Stage, *args: Any, out: Any = None, where: Any = True, dtype: Any = None) -> Any:
    outputs = [*args[ufunc.nin :], *(() if out is None else out if type(out) is tuple else [out])]
    need(ufunc.nout == 1 and ufunc.signature is None and len(args) >= ufunc.nin and len(outputs) <= 1)
    inputs = [operand(g, x) for x in args[: ufunc.nin]]
    if dtype is not None:
        inputs = _cast_inputs(g, ufunc, inputs, dtype_of(dtype))
    if not outputs or outputs[0] is None:
        need(where is True)
        return _map(g, ufunc, inputs)
    mask = [] if where is True else [operand(g, where)]
    g.emit(MapInto(ufunc, masked=bool(mask)), outputs[0], *inputs, *mask)
    return outputs[0]


def _cast_inputs(g: Stage, ufunc: np.ufunc, inputs: list[Any], dtype: np.dtype) -> list[Any]:
    need(all(np.can_cast(inference.dtype_of(g.value(x).type), dtype, "same_kind") for x in inputs))
    need(set(inference.resolve_loop(ufunc, [dtype] * ufunc.nin)) == {dtype})
    need(not any(is_array(x) and inference.is_broadcast(x.type) for x in inputs))  # Its copy would sway the order.
    return [g.call(np.asarray, x if class_of(g, x) in PYTHON_NUMBERS else array(g, x), dtype) for x in inputs]


def outer(ufunc: np.ufunc, g: Stage, a: Any, b: Any, /) -> Any:
    need(ufunc.nin == 2)
    a, b = array(g, a), array(g, b)
    return g.call(ufunc, a[(..., *[None] * b.ndim)], b)


@rule(np.divmod)
def ufunc_divmod(g: Stage, a: Any, b: Any, /) -> Any:
    return g.call(np.floor_divide, a, b), g.call(np.remainder, a, b)


@rule(divmod)
def builtin_divmod(g: Stage, a: Any, b: Any, /) -> Any:
    classes = {class_of(g, a), class_of(g, b)}
    if float in classes and classes <= {bool, int, float}:
        g.refer(b == 0, divmod, a, b)  # Python has other words for this than for `//`.
    return g.call(operator.floordiv, a, b), g.call(operator.mod, a, b)


@rule(np.modf)
def modf(g: Stage, x: Any, /) -> Any:
    need(isinstance(x, Symbolic) and x.dtype.kind == "f")
    finite = np.where(np.isinf(x), 0, array(g, x))
    return np.copysign(finite - np.trunc(finite), array(g, x)), np.trunc(x)


@rule(math.log)
def logarithm(g: Stage, x: Any, /, *base: Any) -> Any:
    need(len(base) <= 1)
    logs = [g.emit(Apply(math.log), number) for number in (x, *base)]
    return logs[0] / logs[1] if base else logs[0]
