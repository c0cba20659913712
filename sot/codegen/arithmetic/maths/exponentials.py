"""Exponentials, and the functions that are quotients of them."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from sot.codegen.arithmetic.formulas import bits_of
from sot.codegen.arithmetic.maths import coefficients
from sot.codegen.arithmetic.maths.floats import LN2, copysign, evaluate, fma, format_of, from_bits, replaced
from sot.codegen.arithmetic.maths.paths import Outcome, fast_path
from sot.codegen.machine.llvm import Reg
from sot.codegen.values.context import Context

_SMALL_TANH = 0.625


class Reduced(NamedTuple):
    """An exponential as `2**n * exp(r)`, with `r` within half of ln 2."""

    shifted: Reg  # Holds n in its low bits.
    r: Reg

    def scale(self, extra: int = 0) -> Reg:
        """`2**(n + extra)`, or zero just below the normal range."""
        form = format_of(self.r)
        return from_bits((bits_of(self.shifted) + (form.bias + extra)) << form.mantissa)

    def excess(self) -> Reg:
        """`exp(r) - 1`."""
        return fma(self.r * self.r, evaluate(coefficients.EXP, self.r), self.r)

    def value(self) -> Reg:
        """The polynomial comes out too small by the headroom, so one product rounds even a subnormal result."""
        headroom, kind = headroom_of(self.r), self.r.kind
        lowered = [math.ldexp(coefficient, -headroom) for coefficient in (1, 1, *coefficients.EXP[kind])]
        return evaluate({kind: lowered}, self.r) * self.scale(headroom)


def headroom_of(x: Reg) -> int:
    return format_of(x).mantissa + 2


def exponent_range(x: Reg, unit: float = math.log(2)) -> tuple[float, float]:
    """What `Reduced.value` covers, where adding `unit` doubles the result. At the low end it gives zero."""
    bias, headroom = format_of(x).bias, headroom_of(x)
    return -(bias + headroom) * unit, (bias - headroom) * unit


def _doublings(x: Reg) -> tuple[Reg, Reg, Reg]:
    """The nearest count of ln 2, shifted and plain, and exactly what is left by the leading float of ln 2."""
    rounder = format_of(x).rounder
    shifted = fma(x, float(1 / LN2), rounder)
    n = shifted - rounder
    return shifted, n, fma(n, float(-LN2), x)


def reduce_exponent(x: Reg, low: Reg | None = None) -> Reduced:
    """`low` holds further digits of `x`."""
    shifted, n, exact = _doublings(x)
    _, rest = format_of(x).split(-LN2)
    return Reduced(shifted, fma(n, rest, exact) if low is None else exact + fma(n, rest, low))


@fast_path(np.exp)
def _exp(b: Context, x: Reg) -> Outcome:
    least, most = exponent_range(x)
    is_huge = x > most
    return Outcome(reduce_exponent(replaced(x, is_huge | (x < least), least)).value(), is_huge)


@fast_path(np.exp2)
def _exp2(b: Context, x: Reg) -> Outcome:
    form, (least, most) = format_of(x), exponent_range(x, 1)
    is_huge = x > most
    x = replaced(x, is_huge | (x < least), least)
    shifted = x + form.rounder
    fraction, (high, low) = x - (shifted - form.rounder), form.split(LN2)
    return Outcome(Reduced(shifted, fma(fraction, high, fraction * low)).value(), is_huge)


def _saturation(x: Reg) -> float:
    """The exponential of minus this is lost beside one."""
    return (format_of(x).mantissa + 3) * math.log(2)


@fast_path(np.expm1)
def _expm1(b: Context, x: Reg) -> Outcome:
    least, is_huge = -_saturation(x), x > exponent_range(x)[1]
    shifted, n, exact = _doublings(replaced(x, is_huge | (x < least), least))
    low = n * format_of(x).split(-LN2)[1]
    r = exact + low
    scale, curve = Reduced(shifted, r).scale(), fma(r * r, evaluate(coefficients.EXP, r), low)
    line = fma(scale, exact, scale - 1.0)
    lost = fma(scale, exact, (scale - 1.0) - line)
    return Outcome(copysign(line + fma(scale, curve, lost), x), is_huge)


@fast_path(np.tanh)
def _tanh(b: Context, x: Reg) -> Outcome:
    most = _saturation(x) / 2 + 1
    a = replaced(abs(x), abs(x) > most, most)
    square = a * a
    small = fma(a * square, evaluate(coefficients.TANH, square), a)
    large = 1.0 - 2.0 / (reduce_exponent(a + a).value() + 1.0)
    return Outcome(copysign(b.select(a < _SMALL_TANH, small, large), x))
