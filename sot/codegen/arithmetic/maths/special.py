"""The error function and its kin, from `scipy.special`. None of them raises a flag, so every operand is ordinary."""

from __future__ import annotations

import math
from typing import NamedTuple

from sot.codegen.arithmetic.formulas import bits_of
from sot.codegen.arithmetic.maths import coefficients
from sot.codegen.arithmetic.maths.exponentials import exponent_range, headroom_of, reduce_exponent
from sot.codegen.arithmetic.maths.floats import (
    Polynomial,
    copysign,
    evaluate,
    exact_product,
    exact_sum,
    fma,
    like,
    long_quotient,
    replaced,
)
from sot.codegen.arithmetic.maths.paths import Outcome, fast_path
from sot.codegen.machine.llvm import Reg
from sot.codegen.values.context import Context


class _Tail(NamedTuple):
    """`height * erfc(sqrt(rate) * a)`, in the form that its polynomial was fitted to."""

    height: float
    rate: float
    pole: float
    pivot: float
    polynomial: Polynomial


_ERFC = _Tail(height=1, rate=1, pole=0.5, pivot=3, polynomial=coefficients.ERFC)
_NDTR = _Tail(height=0.5, rate=0.5, pole=0.75, pivot=4, polynomial=coefficients.NDTR)


def _magnitude(x: Reg, most: float) -> Reg:
    return replaced(abs(x), abs(x) > most, most)


def _tail(b: Context, x: Reg, tail: _Tail) -> Reg:
    """At the magnitude of `x`. Each factor is kept as one plus a small excess, so that few digits are lost."""
    a, headroom = _magnitude(x, math.sqrt(-exponent_range(x)[0] / tail.rate)), headroom_of(x)
    gaussian = reduce_exponent(*exact_product(a * -tail.rate, a))
    t = a / (a + tail.pivot)
    shape, growth = t * evaluate(tail.polynomial, t - 0.5), gaussian.excess()
    excess = growth + fma(growth, shape, shape)
    is_far = a > tail.pole
    distance = exact_sum(b.select(is_far, a, tail.pole), b.select(is_far, tail.pole, a))
    high, low = long_quotient(like(x, math.ldexp(tail.height * tail.pole, -headroom)), distance)
    return (high + fma(high, excess, fma(low, excess, low))) * gaussian.scale(headroom)


@fast_path("scipy.special.erf")
def erf(b: Context, x: Reg) -> Outcome:
    a = _magnitude(x, 1)
    small = fma(a, evaluate(coefficients.ERF, a * a), a)
    return Outcome(copysign(b.select(a < 1, small, 1.0 - _tail(b, x, _ERFC)), x))


@fast_path("scipy.special.erfc")
def erfc(b: Context, x: Reg) -> Outcome:
    tail = _tail(b, x, _ERFC)
    return Outcome(b.select(bits_of(x) < 0, 2.0 - tail, tail))


@fast_path("scipy.special.ndtr")
def _ndtr(b: Context, x: Reg) -> Outcome:
    tail = _tail(b, x, _NDTR)
    return Outcome(b.select(bits_of(x) < 0, tail, 1.0 - tail))


@fast_path("scipy.special.expit")
def _expit(b: Context, x: Reg) -> Outcome:
    small = reduce_exponent(-_magnitude(x, -exponent_range(x)[0])).value()
    return Outcome(long_quotient(b.select(bits_of(x) < 0, small, 1), exact_sum(like(x, 1), small)).rounded())
