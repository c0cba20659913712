"""Sine and cosine, and the inverse functions."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sot.codegen.arithmetic.formulas import bits_of
from sot.codegen.arithmetic.maths import coefficients
from sot.codegen.arithmetic.maths.floats import (
    PI,
    Sum,
    copysign,
    evaluate,
    flip_sign,
    fma,
    format_of,
    is_between,
    like,
    replaced,
)
from sot.codegen.arithmetic.maths.paths import Outcome, fast_path
from sot.codegen.machine.llvm import BITS, F32, F64, Reg
from sot.codegen.values.context import Context

# Below these, three floats hold enough of pi even for the angle that lies closest to a multiple of it.
_HUGE_ANGLE = {F32: 2.0**17, F64: 2.0**40}


class Angle(NamedTuple):
    """The magnitude of an angle, as whole quarter turns and the sine and cosine of what is left."""

    quarters: Reg  # Only the low two bits count.
    sine: Sum
    cosine: Sum
    is_huge: Reg


def reduce_angle(x: Reg) -> Angle:
    """Nothing here is strict, so LLVM computes it once for the sine and the cosine of one angle."""
    form = format_of(x)
    is_huge = is_between(abs(x), _HUGE_ANGLE[x.kind], np.inf)
    x = replaced(abs(x), is_huge)
    first, second, third = form.split(-PI / 2, 3)
    shifted = fma(x, float(2 / PI), form.rounder)
    quarters = shifted - form.rounder
    exact = fma(quarters, first, x)
    r = exact + quarters * second
    tail = fma(quarters, third, fma(quarters, second, exact - r))

    square, half = r * r, r * -0.5
    sine = Sum(r, fma(r * square, evaluate(coefficients.SIN, square), tail))
    parabola = fma(half, r, 1.0)
    lost = fma(-r, tail, fma(half, r, 1.0 - parabola))
    cosine = Sum(parabola, fma(square * square, evaluate(coefficients.COS, square), lost))
    return Angle(bits_of(shifted), sine, cosine, is_huge)


def turn(x: Reg, quarters: Reg, sine: Reg, cosine: Reg) -> tuple[Reg, Reg]:
    """The sine and the cosine of `x`, from those of its reduced angle."""
    is_odd, to_sign = (quarters & 1).ne(0), BITS[x.kind] - 2
    return (
        flip_sign(x.b.select(is_odd, cosine, sine), (quarters << to_sign) ^ bits_of(x)),
        flip_sign(x.b.select(is_odd, sine, cosine), (quarters + 1) << to_sign),
    )


def _circular(x: Reg, part: int) -> Outcome:
    angle = reduce_angle(x)
    return Outcome(turn(x, angle.quarters, angle.sine.rounded(), angle.cosine.rounded())[part], angle.is_huge)


fast_path(np.sin)(lambda b, x: _circular(x, 0))
fast_path(np.cos)(lambda b, x: _circular(x, 1))


def _from_eighths(eighths: Reg, t: Reg, excess: Reg) -> Reg:
    """Eighths of a turn, plus `t * (1 + excess)`."""
    high, low = format_of(t).split(PI / 4)
    line = fma(eighths, high, t)
    return line + fma(t, excess, fma(eighths, low, fma(eighths, high, -line) + t))


def _from_tangent(eighths: Reg, t: Reg) -> Reg:
    square = t * t
    return _from_eighths(eighths, t, square * evaluate(coefficients.ARCTAN, square))


@fast_path(np.arctan2)
def _arctan2(b: Context, y: Reg, x: Reg) -> Outcome:
    largest = 2.0 ** (format_of(x).bias - 1)
    huge = [is_between(abs(side), largest, np.inf) for side in (y, x)]
    rise, run = replaced(abs(y), huge[0]), replaced(abs(x), huge[1])
    is_steep, is_left = rise > run, bits_of(x) < 0
    short, long = b.select(is_steep, run, rise), b.select(is_steep, rise, run)
    is_diagonal = short + short > long  # Then the angle is measured from the diagonal, and the difference is exact.
    divisor = b.select(is_diagonal, short + long, long)
    t = b.select(is_diagonal, short - long, short) / replaced(divisor, divisor.eq(0))
    eighths = b.select(is_diagonal, 1, b.select(is_steep, like(x, 2), 0))
    angle = _from_tangent(b.select(is_left, 4.0 - eighths, eighths), b.select(is_steep ^ is_left, -t, t))
    return Outcome(copysign(angle, y), huge[0] | huge[1])


@fast_path(np.arctan)
def _arctan(b: Context, x: Reg) -> Outcome:
    a = abs(x)
    is_flat, is_steep = a < 0.5, a > 2
    rise = b.select(is_flat, a, b.select(is_steep, -1, a - 1.0))
    run = replaced(b.select(is_steep, a, a + 1.0), is_flat)
    eighths = b.select(is_flat, 0, b.select(is_steep, 2, like(x, 1)))
    return Outcome(copysign(_from_tangent(eighths, rise / run), x))


class _Arc(NamedTuple):
    """`t * (1 + excess)` is the arcsine of a magnitude, or where that is near one, its arccosine."""

    t: Reg
    excess: Reg
    is_near_one: Reg
    is_outside: Reg


def _arc(b: Context, x: Reg) -> _Arc:
    is_outside = abs(x) > 1
    x = replaced(abs(x), is_outside)
    is_near_one = x > 0.5
    square = b.select(is_near_one, fma(x, -0.5, 0.5), x * x)
    t = b.select(is_near_one, b.intrinsic("sqrt", square) * 2.0, x)
    return _Arc(t, square * evaluate(coefficients.ARCSIN, square), is_near_one, is_outside)


@fast_path(np.arcsin)
def _arcsin(b: Context, x: Reg) -> Outcome:
    t, excess, is_near_one, is_outside = _arc(b, x)
    angle = _from_eighths(b.select(is_near_one, like(x, 2), 0), b.select(is_near_one, -t, t), excess)
    return Outcome(copysign(angle, x), is_outside)


@fast_path(np.arccos)
def _arccos(b: Context, x: Reg) -> Outcome:
    t, excess, is_near_one, is_outside = _arc(b, x)
    eighths = b.select(is_near_one, b.select(bits_of(x) < 0, like(x, 4), 0), 2)
    return Outcome(_from_eighths(eighths, copysign(t, b.select(is_near_one, x, -x)), excess), is_outside)
