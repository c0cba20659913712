"""Operators, ufuncs and the elementwise functions built on them."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from sot.graph.types import NUMPY_NUMBERS
from sot.ops import inference, scalars
from sot.ops.elementwise import Copy, Map, MapInto
from sot.ops.rules.arguments import array, dtype_of, flag, need, operand
from sot.ops.scalars import Apply
from sot.ops.spelling import OPERATORS, PLAIN_OF_IN_PLACE
from sot.ops.symbolic import RULES, Stage, Symbolic, is_array, is_scalar, rule
from sot.ops.views import Part

_CLIP = np._core.umath.clip  # type: ignore[attr-defined]


def _map(g: Stage, function: Any, inputs: Any) -> Any:
    inputs = [operand(g, x) for x in inputs]
    return g.emit((Map if any(map(is_array, inputs)) else Apply)(function), *inputs)


def call_operator(g: Stage, function: Any, *inputs: Any) -> Any:
    plain = PLAIN_OF_IN_PLACE.get(function, function)
    need(any(map(is_array, inputs)) or all(map(is_scalar, inputs)))
    if plain is operator.pow and is_array(inputs[0]):
        inputs = inputs[0], g.constant_if_known(inputs[1])  # NumPy has exact shortcuts for some exponents.
    if plain is not function and is_array(inputs[0]):
        g.emit(MapInto(function), inputs[0], inputs[0], operand(g, inputs[1]))
        return inputs[0]
    return _map(g, plain, inputs)


for _function in (*OPERATORS, *PLAIN_OF_IN_PLACE.keys() - {operator.imatmul}):
    RULES[_function] = lambda g, *inputs, function=_function: call_operator(g, function, *inputs)


def call_ufunc(g: Stage, ufunc: np.ufunc, *args: Any, out: Any = None, where: Any = True, dtype: Any = None) -> Any:
    need(ufunc.nout == 1 and ufunc.signature is None and len(args) - ufunc.nin in ((0, 1) if out is None else (0,)))
    inputs = [operand(g, x) for x in args[: ufunc.nin]]
    (out,) = args[ufunc.nin :] or (out if type(out) is tuple else (out,))
    if dtype is not None:
        dtype = dtype_of(dtype)
        need(all(np.can_cast(inference.dtype_of(g.value(x).type), dtype, "same_kind") for x in inputs))
        need(set(inference.resolve_loop(ufunc, [dtype] * ufunc.nin)) == {dtype})
        inputs = [x.astype(dtype, copy=False) if is_array(x) else g.call(dtype.type, x) for x in inputs]
    if out is None:
        need(where is True)
        return _map(g, ufunc, inputs)
    mask = [] if where is True else [operand(g, where)]
    g.emit(MapInto(ufunc, masked=bool(mask)), out, *inputs, *mask)
    return out


def outer(g: Stage, ufunc: np.ufunc, a: Any, b: Any) -> Any:
    a, b = array(g, a), array(g, b)
    return g.call(ufunc, a[(..., *[None] * b.ndim)], b)


@rule(divmod, np.divmod)
def divide_with_remainder(g: Stage, a: Any, b: Any) -> Any:
    return g.call(operator.floordiv, a, b), g.call(operator.mod, a, b)


@rule(np.where)
def where(g: Stage, condition: Any, *choices: Any) -> Any:
    if not choices:
        return g.call(np.nonzero, condition)
    need(len(choices) == 2)
    return g.emit(Map(np.where), *(operand(g, x) for x in (condition, *choices)))


@rule(np.select)
def select(g: Stage, condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    need(type(condlist) in (list, tuple) and type(choicelist) in (list, tuple) and len(condlist) == len(choicelist) > 0)
    need(all(is_array(condition) and condition.dtype == bool for condition in condlist))
    keys = [inference.promotion_keys(g.value(x).type) for x in (*choicelist, default)]
    need(all(len(choices) == 1 for choices in keys))
    dtype = np.result_type(*(key if isinstance(key, np.dtype) else key() for (key,) in keys))
    result = g.emit(Copy(dtype), default)
    for condition, choice in zip(reversed(condlist), reversed(choicelist), strict=True):
        result = g.call(np.where, condition, choice, result)
    return g.emit(Copy(dtype, "C"), result)


@rule(np.clip, np.ndarray.clip)
def clip(
    g: Stage, a: Any, a_min: Any = None, a_max: Any = None, out: Any = None, *, min: Any = None, max: Any = None
) -> Any:
    need((min is None and max is None) or (a_min is None and a_max is None))
    low, high = (min if a_min is None else a_min), (max if a_max is None else a_max)
    if not is_array(a):
        need(is_scalar(a))
        a = g.call(inference.dtype_of(g.value(a).type).type, a)
    need(low is not None or high is not None)
    if low is None or high is None:
        return call_ufunc(g, np.minimum if low is None else np.maximum, a, high if low is None else low, out=out)
    return call_ufunc(g, _CLIP, a, low, high, out=out)


@rule(np.ndarray.astype, np.astype)
def astype(g: Stage, a: Any, dtype: Any, order: str = "K", *, copy: Any = True) -> Any:
    need(is_array(a) and dtype is not None and order in ("C", "F", "K"))
    if not flag(g, copy) and a.dtype == dtype_of(dtype):
        need(order == "K")
        return a
    return g.emit(Copy(dtype_of(dtype), order), a)


def _convert(g: Stage, cls: type, x: Any) -> Any:
    if is_array(x):
        need(x.ndim == 0 or cls in NUMPY_NUMBERS)
        if x.ndim:
            return x.astype(cls, copy=False)
        x = x[()]
    need(is_scalar(x))
    return x if getattr(g.value(x).type, "only", None) is cls else g.emit(Apply(cls), x)


for _cls in (bool, int, float, *NUMPY_NUMBERS):
    RULES[_cls] = lambda g, x, cls=_cls: _convert(g, cls, x)


@rule(np.ndarray.item)
def item(g: Stage, a: Any) -> Any:
    need(all(extent == 1 for extent in a.type.shape))
    return g.emit(Apply(scalars.item), a[(0,) * a.ndim])


def _part(g: Stage, val: Any, function: Any) -> Any:
    if not is_array(val):
        return g.emit(Apply(function), val)
    return val if function is scalars.real and val.dtype.kind in "biuf" else g.emit(Part(function.__name__), val)


@rule(np.real)
def real(g: Stage, val: Any) -> Any:
    return _part(g, val, scalars.real)


@rule(np.imag)
def imag(g: Stage, val: Any) -> Any:
    return _part(g, val, scalars.imag)


@rule(np.ndarray.conj, np.ndarray.conjugate)
def conjugate(g: Stage, a: Any) -> Any:
    need(a.dtype.kind == "c")
    return np.conjugate(a)


@rule(np.angle)
def angle(g: Stage, z: Symbolic) -> Any:
    need(isinstance(z, Symbolic) and z.dtype.kind == "c")
    return np.arctan2(np.imag(z), np.real(z))


@rule(np.round, np.around, np.ndarray.round)
def round_(g: Stage, a: Any, decimals: Any = 0) -> Any:
    need(isinstance(a, Symbolic) and a.dtype in (np.float32, np.float64))
    decimals = g.constant(decimals)
    need(type(decimals) is int and 0 <= decimals <= 22)
    if decimals == 0:
        return np.rint(a)
    need(not a.is_array or a.type.is_c_contiguous)
    return np.rint(np.multiply(a, 10.0**decimals)) / 10.0**decimals


@rule(np.nan_to_num)
def nan_to_num(g: Stage, x: Any, copy: Any = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    need(copy is True and is_array(x) and x.ndim and x.dtype.kind == "f")
    limits = np.finfo(x.dtype)
    result = x
    for found, fill in (
        (np.isnan(x), nan),
        (x == np.inf, limits.max if posinf is None else posinf),
        (x == -np.inf, limits.min if neginf is None else neginf),
    ):
        need(is_scalar(fill))
        result = np.where(found, g.call(x.dtype.type, fill), result)
    return result


@rule(np.isposinf)
def isposinf(g: Stage, x: Any) -> Any:
    need(x.dtype.kind == "f")
    return np.equal(x, np.inf)


@rule(np.isneginf)
def isneginf(g: Stage, x: Any) -> Any:
    need(x.dtype.kind == "f")
    return np.equal(x, -np.inf)


@rule(np.sinc)
def sinc(g: Stage, x: Any) -> Any:
    need(is_array(x) and x.ndim and x.dtype == np.float64)
    scaled = np.pi * np.where(x == 0, 1e-20, x)
    return np.sin(scaled) / scaled


@rule(np.polyval)
def polyval(g: Stage, p: Any, x: Any) -> Any:
    p, x = array(g, p), array(g, x)
    need(p.ndim == 1 and isinstance(p.shape[0], int))
    total = np.zeros_like(x)
    for power in range(p.shape[0]):
        total = total * x + p[power]
    return total
