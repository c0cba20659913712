"""The arithmetic that the functions are built from: bit fields, polynomials, and constants beyond one float."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from sot.codegen.arithmetic.formulas import bits_of
from sot.codegen.machine.llvm import BITS, F32, F64, Reg

PI = Fraction("3.14159265358979323846264338327950288419716939937510582097494459")
LN2 = Fraction("0.693147180559945309417232121458176568075500134360255254120680009")
LN10 = Fraction("2.30258509299404568401799145468436420760110148862877297603332790")

Polynomial = Mapping[str, Sequence[float]]  # For each kind of float, the coefficients from the lowest power up.


class Format(NamedTuple):
    scalar: type
    mantissa: int  # The number of bits that are stored.
    bias: int

    @property
    def rounder(self) -> float:
        """Adding this rounds a number to an integer, and leaves that integer in the low bits of the sum."""
        return 1.5 * 2.0**self.mantissa

    @property
    def smallest_normal(self) -> float:
        return 2.0 ** (1 - self.bias)

    def bits(self, value: float) -> int:
        number = self.scalar(value)
        return int(number.view(f"i{number.itemsize}"))

    def split(self, value: Fraction, count: int = 2) -> list[float]:
        """Floats of falling size that add up to a value."""
        terms = []
        for _ in range(count):
            terms.append(float(self.scalar(float(value))))
            value -= Fraction(terms[-1])
        return terms


_FORMATS = {F32: Format(np.float32, 23, 127), F64: Format(np.float64, 52, 1023)}


class Sum(NamedTuple):
    """A number that is kept as two terms, because adding them would lose digits."""

    high: Reg
    low: Reg

    def rounded(self) -> Reg:
        return self.high + self.low


def format_of(x: Reg) -> Format:
    return _FORMATS[x.kind]


def like(x: Reg, value: float) -> Reg:
    return x.b.const(value, x.kind)


def fma(x: Reg, y: Any, z: Any) -> Reg:
    return x.b.intrinsic("fma", x, y, z)


def copysign(x: Reg, sign: Reg) -> Reg:
    return x.b.intrinsic("copysign", x, sign)


def from_bits(bits: Reg) -> Reg:
    return bits.b.convert("bitcast", bits, F32 if BITS[bits.kind] == 32 else F64)


def flip_sign(x: Reg, bits: Reg) -> Reg:
    """Negate where the top one of `bits` is set."""
    return from_bits(bits_of(x) ^ (bits & 1 << BITS[x.kind] - 1))


def is_between(x: Reg, low: float, high: float) -> Reg:
    """The bounds are inclusive and not negative. LLVM may merge or hoist this, unlike a comparison of floats."""
    first, last = map(format_of(x).bits, (low, high))
    return x.b.compare("ule", bits_of(x) - first, last - first)


def replaced(x: Reg, where: Reg, harmless: float = 1.0) -> Reg:
    """The fence keeps LLVM from computing with the old value and selecting afterwards, which would raise flags."""
    return x.b.intrinsic("arithmetic.fence", x.b.select(where, harmless, x))


def evaluate(polynomial: Polynomial, x: Reg) -> Reg:
    *rest, last = polynomial[x.kind]
    total = like(x, last)
    for coefficient in reversed(rest):
        total = fma(total, x, coefficient)
    return total


def exact_product(x: Reg, y: Reg) -> Sum:
    high = x * y
    return Sum(high, fma(x, y, -high))


def exact_sum(larger: Reg, smaller: Reg) -> Sum:
    high = larger + smaller
    return Sum(high, (larger - high) + smaller)


def long_quotient(x: Reg, y: Sum) -> Sum:
    inverse = 1.0 / y.high
    high = x * inverse
    return Sum(high, fma(-high, y.low, fma(-high, y.high, x)) * inverse)
