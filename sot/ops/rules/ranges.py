"""Evenly spaced numbers, and the windows and frequencies that are made of them."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from sot.ops.elementwise import Iota
from sot.ops.rules.arguments import class_of, dtype_of, flag, integer, integers, natural, need, promoted
from sot.ops.symbolic import Stage, Symbolic, is_scalar, rule, rule_for_each

EXACT_IN_FLOAT64 = 2**53
_FLOAT64 = np.dtype(np.float64)
_DOUBLES = (int, float, np.int64, np.float64)
_LONGEST = 2.0**40
# NumPy's compiler may contract the product and the sum.
_FILLS_PLAINLY = np.array_equal(np.arange(0.3, 9, 0.1), 0.3 + np.arange(87) * (0.3 + 0.1 - 0.3))
with np.errstate(invalid="ignore"):
    _SPANS_INFINITIES = np.linspace(np.inf, np.inf, 3)[1] == np.inf


def _float(g: Stage, x: Any) -> Any:
    need(isinstance(x, Symbolic) or type(x) is not int or abs(x) < 2**1000)
    return g.call(float, x) if isinstance(x, Symbolic) else float(x)


@rule(np.arange)
def arange(g: Stage, *bounds: Any, dtype: Any = None, **named: Any) -> Any:
    if named:
        need(named.keys() == {"step"} and len(bounds) == 2)
        bounds += (named["step"],)
    need(1 <= len(bounds) <= 3 and all(class_of(g, bound) in _DOUBLES for bound in bounds))
    is_whole = all(class_of(g, bound) in (int, np.int64) for bound in bounds)
    given = integers(g, bounds) if is_whole else bounds
    start, stop, step = (0, *given, 1) if len(given) == 1 else (*given, 1)[:3]
    if not is_whole:
        need(dtype_of(dtype, _FLOAT64) == _FLOAT64 and _FILLS_PLAINLY)
        return _real_range(g, *(_float(g, x) for x in (start, stop, step)))
    step = g.constant_if_known(step)
    if type(step) is int:
        need(0 < abs(step) < EXACT_IN_FLOAT64)
    else:
        g.expect((step > 0) & (step < EXACT_IN_FLOAT64))
    # NumPy finds the length in floating point. With a lone bound, it runs out of memory long before that matters.
    for bound in (start, stop) if len(bounds) > 1 else ():
        if not g.within(bound, -EXACT_IN_FLOAT64 // 2, EXACT_IN_FLOAT64 // 2):
            g.expect(abs(bound) <= EXACT_IN_FLOAT64 // 2)
    span, stride = (start - stop, -step) if type(step) is int and step < 0 else (stop - start, step)
    values = g.emit(Iota(), g.call(max, (span + (stride - 1)) // stride, 0))
    values = values if g.size(step) == 1 else values * step
    values = values if g.size(start) == 0 else values + start
    dtype = dtype_of(dtype, values.dtype)
    if dtype in (values.dtype, _FLOAT64):
        return values.astype(dtype, copy=False)
    # NumPy counts in the dtype itself, which gives the same as a cast while every value is exact.
    need(dtype.kind in "iuf" and type(step) is int)
    high = 2 ** (np.finfo(dtype).nmant + 1) if dtype.kind == "f" else int(np.iinfo(dtype).max)
    low = 0 if dtype.kind == "u" else -high // 2 + abs(step)
    need(all(g.within(bound, low, high // 2 - abs(step)) for bound in (start, stop)) and (step > 0 or low < 0))
    return values.astype(dtype)


def _real_range(g: Stage, start: Any, stop: Any, step: Any) -> Any:
    """NumPy sets two elements, and goes on by their difference."""
    span = stop - start
    is_ordinary = (abs(start) + abs(stop) + abs(step) < EXACT_IN_FLOAT64 / 2) & (abs(span) < _LONGEST * abs(step))
    g.expect(is_ordinary & ((span == 0) | (abs(span) > 1e-200)))
    ratio, second = span / step, start + step
    length = g.call(math.ceil, ratio) if isinstance(ratio, Symbolic) else math.ceil(ratio)
    places = g.emit(Iota(), g.call(max, length, 0))
    if type(start) is float and start == 0 and math.copysign(1, start) > 0:
        return start + places * second
    return np.where(places == 0, start, np.where(places == 1, second, start + places * (second - start)))


@rule(np.linspace)
def linspace(
    g: Stage, start: Any, stop: Any, num: Any = 50, endpoint: Any = True, retstep: Any = False, dtype: Any = None
) -> Any:
    need(is_scalar(start) and is_scalar(stop) and promoted(g, [start, stop, 1.0]) == _FLOAT64)
    need(dtype_of(dtype, _FLOAT64).kind == "f")
    num, endpoint = integer(g, num), int(flag(g, endpoint))
    num = natural(g, num, np.linspace, 0, 1, num)
    if flag(g, retstep):
        g.ensure(num - 1 - endpoint)  # Or the step is a Python float.
    steps = g.call(max, num - endpoint, 1)
    start, stop, intervals = (g.call(np.float64, x) for x in (start, stop, steps))
    ends = g.choose(g.call(bool, start == stop), [np.float64(0)] * 2, [stop, start]) if _SPANS_INFINITIES else None
    span = g.call(np.subtract, *(ends or (stop, start)))
    step = span / intervals
    # If the step underflows, NumPy scales each position instead.
    divisor, factor = g.choose(g.call(bool, step == 0), [intervals, span], [np.float64(1), step])
    places = g.emit(Iota(), num)
    values = places / divisor * factor + start
    values = np.where(places == steps, stop, values) if endpoint else values
    values = values.astype(dtype_of(dtype, _FLOAT64), copy=False)
    return (values, step) if flag(g, retstep) else values


@rule(np.logspace)
def logspace(g: Stage, start: Any, stop: Any, num: Any = 50, endpoint: Any = True, base: Any = 10.0) -> Any:
    need(class_of(g, base) in _DOUBLES and g.may_repeat)  # Made once, it may as well have NumPy's last digits.
    return np.power(base, linspace(g, start, stop, num, endpoint))


@rule(np.geomspace)
def geomspace(g: Stage, start: Any, stop: Any, num: Any = 50, endpoint: Any = True) -> Any:
    need(class_of(g, start) in _DOUBLES and class_of(g, stop) in _DOUBLES)
    first, last = (g.call(np.array, x)[()] for x in (start, stop))
    g.refer((first == 0) | (last == 0), np.geomspace, 0, 1)
    sign = np.sign(g.call(np.float64, first))
    first, last = first / sign, last / sign
    values = logspace(g, np.log10(first), np.log10(last), num, endpoint)
    places = g.emit(Iota(), values.size)
    values = np.where(places == values.size - 1, last, values) if flag(g, endpoint) else values
    return np.where(places == 0, first, values) * sign


_WINDOWS = {
    np.hanning: lambda n, last: 0.5 + 0.5 * np.cos(np.pi * n / last),
    np.hamming: lambda n, last: 0.54 + 0.46 * np.cos(np.pi * n / last),
    np.blackman: lambda n, last: 0.42 + 0.5 * np.cos(np.pi * n / last) + 0.08 * np.cos(2.0 * np.pi * n / last),
    np.bartlett: lambda n, last: 1 - np.abs(n) / last,
}


@rule_for_each(_WINDOWS)
def window(formula: Any, g: Stage, M: Any) -> Any:
    length = g.call(max, integer(g, M), 0)
    values = formula(2.0 * g.emit(Iota(), length) + (1 - length), g.call(max, length - 1, 1))
    return values if g.proves(length - 2) else np.where(length == 1, 1.0, values)


@rule_for_each({np.fft.fftfreq: False, np.fft.rfftfreq: True})
def frequencies(is_half: bool, g: Stage, n: Any, d: Any = 1.0) -> Any:
    need(class_of(g, n) is int and class_of(g, d) in (int, float, np.float64))
    g.ensure(n - 1)
    need(isinstance(d, Symbolic) or d)
    unit, places = 1.0 / (n * d), g.emit(Iota(), n // 2 + 1 if is_half else n)
    return (places if is_half else np.where(places <= (n - 1) // 2, places, places - n)) * unit
