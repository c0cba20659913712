"""Powers and roots."""

from __future__ import annotations

import numpy as np

from sot.codegen.arithmetic import formulas
from sot.codegen.arithmetic.formulas import bits_of, is_nan
from sot.codegen.arithmetic.maths import coefficients, paths
from sot.codegen.arithmetic.maths.exponentials import exponent_range, reduce_exponent
from sot.codegen.arithmetic.maths.floats import (
    Sum,
    copysign,
    evaluate,
    exact_product,
    flip_sign,
    fma,
    format_of,
    from_bits,
    is_between,
    like,
    long_quotient,
    replaced,
)
from sot.codegen.arithmetic.maths.logarithms import is_positive_normal, long_log
from sot.codegen.arithmetic.maths.paths import Outcome, fast_path
from sot.codegen.machine.llvm import BITS, Reg
from sot.codegen.values.context import Context

_MULTIPLIED_OUT = range(-64, 65)
_CBRT_SEED_OFFSET = 0.0662  # Centres the error of the first guess, which then stays within 3.6%.


@formulas.formula("f", np.power)
def _power(b: Context, dtype: np.dtype, x: Reg, y: Reg) -> Reg | None:
    path = _whole_power if y.constant in _MULTIPLIED_OUT else _any_power
    return formulas.simple_power(b, dtype, x, y) or paths.compute(b, np.power, path, dtype, [x, y])


formulas.LONG.add((np.power, "f"))


def _whole_power(b: Context, x: Reg, y: Reg) -> Outcome:
    form, count = format_of(x), abs(int(y.constant))
    unusual = abs(x) > 2.0 ** ((form.bias - 2) / count)
    if y.constant < 0:
        unusual |= abs(x) < 2.0 ** ((form.mantissa - form.bias) / count)

    def multiply(p: Sum, q: Sum) -> Sum:
        high, low = exact_product(p.high, q.high)
        for mine, other in ((p, q), (q, p)):
            low = low if mine is base else fma(mine.low, other.high, low)
        return Sum(high, low)

    base = Sum(replaced(x, unusual), like(x, 0))
    power = formulas.by_squaring(base, count, multiply)
    if y.constant < 0:
        return Outcome(long_quotient(like(x, 1), power).rounded(), unusual)
    return Outcome(copysign(power.rounded(), power.high), unusual)


def _any_power(b: Context, x: Reg, y: Reg) -> Outcome:
    form, (least, most) = format_of(x), exponent_range(x)
    is_wild = ~is_between(abs(y), 0, 2.0 ** (form.mantissa - 1))
    y = y if y.constant is not None and abs(y.constant) < form.bias else replaced(y, is_wild)
    shifted = y + form.rounder
    base = b.select((shifted - form.rounder).eq(y), abs(x), x)

    log = long_log(abs(x))  # Of one base for all lanes, this leaves the loop.
    high, low = exact_product(y, log.high)
    is_huge = high > most
    is_outside = is_huge | (high < least)
    value = reduce_exponent(replaced(high, is_outside, least), replaced(fma(y, log.low, low), is_outside, 0)).value()
    value = flip_sign(value, bits_of(x) & (bits_of(shifted) << BITS[x.kind] - 1))

    is_kept = (bits_of(x).eq(0) & (bits_of(y) > 0)) | (is_nan(x) & y.ne(0))
    return Outcome(b.select(is_kept, x, value), is_wild | ~(is_kept | (is_positive_normal(base) & ~is_huge)))


@fast_path(np.cbrt)
def _cbrt(b: Context, x: Reg) -> Outcome:
    form, half = format_of(x), BITS[x.kind] // 2
    unusual = ~(is_positive_normal(abs(x)) | b.compare("ueq", x, 0.0))
    a = replaced(abs(x), unusual)
    # The bits of a float are nearly its logarithm, so minus a third of them is nearly the inverse of the root.
    third = b.binary("lshr", bits_of(a), half) * ((1 << half) // 3)
    guess = from_bits(form.bits(1) * 4 // 3 - int(_CBRT_SEED_OFFSET * 2**form.mantissa) - third)
    inverse = guess * evaluate(coefficients.CBRT, fma(-(a * guess), guess * guess, 1.0))
    slope = inverse * inverse
    root = a * slope
    return Outcome(copysign(fma(fma(-(root * root), root, a), slope * (1 / 3), root), x), unusual)


@fast_path(np.hypot)
def hypot(b: Context, x: Reg, y: Reg) -> Outcome:
    form, sides = format_of(x), [bits_of(abs(side)) for side in (x, y)]
    long, short = (from_bits(b.intrinsic(name, *sides)) for name in ("smax", "smin"))
    is_mild = is_between(long, 2.0 ** ((form.mantissa - form.bias) // 2), 2.0 ** (form.bias // 2 - 1))
    unusual = ~(is_mild | long.eq(0))
    long, short = replaced(long, unusual), replaced(short, unusual)
    return Outcome(b.intrinsic("sqrt", fma(long, long, short * short)), unusual)
