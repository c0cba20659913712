"""Logarithms. Each writes its operand as `2**k * (1 + f)`, and ln(1 + f) as 2 atanh(s) with `s = f / (2 + f)`."""

from __future__ import annotations

import functools
import math
from fractions import Fraction

import numpy as np

from sot.codegen.arithmetic.formulas import bits_of, is_nan
from sot.codegen.arithmetic.maths import coefficients
from sot.codegen.arithmetic.maths.floats import (
    LN2,
    LN10,
    Sum,
    copysign,
    evaluate,
    exact_product,
    fma,
    format_of,
    from_bits,
    is_between,
    replaced,
)
from sot.codegen.arithmetic.maths.paths import Outcome, fast_path
from sot.codegen.machine.llvm import Reg
from sot.codegen.values.context import Context


def is_positive_normal(x: Reg) -> Reg:
    form = format_of(x)
    return is_between(x, form.smallest_normal, float(np.finfo(form.scalar).max))


def _decompose(x: Reg) -> tuple[Reg, Reg]:
    """`k` and `f`, with `1 + f` within a factor of sqrt(2) of one. Both are harmless for any `x`."""
    form = format_of(x)
    start, unit = form.bits(math.sqrt(0.5)), 2.0**form.mantissa
    bits = bits_of(x) + (form.bits(1) - start)
    k = from_bits(x.b.binary("lshr", bits, form.mantissa) | form.bits(unit)) - (unit + form.bias)
    return k, from_bits((bits & (1 << form.mantissa) - 1) + start) - 1.0


def _curve(f: Reg) -> Reg:
    """`ln(1 + f) - f`."""
    s = f / (f + 2.0)
    square = s * s
    return s * fma(square, evaluate(coefficients.LOG, square), -f)


def _assemble(k: Reg, f: Reg, curve: Reg, ln_base: Fraction = Fraction(1)) -> Reg:
    (per_k, per_k_low), (per_f, per_f_low) = (format_of(f).split(unit / ln_base) for unit in (LN2, 1))
    if ln_base == 1:
        return fma(k, per_k, f + fma(k, per_k_low, curve))
    return fma(k, per_k, fma(f, per_f, fma(curve, per_f, fma(f, per_f_low, k * per_k_low))))


def _log(b: Context, x: Reg, *, ln_base: Fraction) -> Outcome:
    k, f = _decompose(x)
    value = _assemble(k, f, _curve(f), ln_base)
    return Outcome(b.select(is_nan(x), x, value), ~(is_positive_normal(x) | is_nan(x)))


for _ufunc, _ln_base in ((np.log, Fraction(1)), (np.log2, LN2), (np.log10, LN10)):
    fast_path(_ufunc)(functools.partial(_log, ln_base=_ln_base))


@fast_path(np.log1p)
def _log1p(b: Context, x: Reg) -> Outcome:
    form = format_of(x)
    unusual = (x <= -1) | (x > 2.0 ** (form.bias - 2))
    x = replaced(x, unusual)
    k, _ = _decompose(x + 1.0)
    scale = from_bits(bits_of((form.rounder + form.bias) - k) << form.mantissa)
    f = fma(x, scale, scale - 1.0)
    lost = fma(x, scale, (scale - 1.0) - f)
    return Outcome(copysign(_assemble(k, f, _curve(f) + lost), x), unusual)


def long_log(x: Reg) -> Sum:
    """The logarithm of a positive normal number, with about a dozen bits more than a float holds."""
    form, (k, f) = format_of(x), _decompose(x)
    inverse = 1.0 / (f + 2.0)
    s = f * inverse
    twice = s + s
    s_low = fma(-s, f, f - twice) * inverse
    square = exact_product(s, s)
    cube = exact_product(s, square.high)

    # The series is 2 s + s^3 (2/3 + s^2 P), and its slope is 2 (1 + s^2 + s^4).
    leading, leading_low = form.split(Fraction(2, 3))
    rest = evaluate(coefficients.LONG_LOG, square.high)
    factor = fma(square.high, rest, leading)
    factor_low = fma(square.high, rest, leading - factor) + leading_low
    series = fma(cube.high, factor, twice)
    low = fma(cube.high, factor_low, fma(cube.high, factor, twice - series))
    low = fma(fma(s, square.low, cube.low), factor, low)
    low = fma(s_low + s_low, fma(square.high, square.high + 1.0, 1.0), low)

    ln2, ln2_low = form.split(LN2)
    high = fma(k, ln2, series)
    return Sum(high, fma(k, ln2_low, low) + (fma(k, ln2, -high) + series))
