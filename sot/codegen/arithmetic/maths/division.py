"""Division of floats with a remainder, bit for bit as NumPy does it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sot.codegen.arithmetic.formulas import bits_of, is_finite, is_nan
from sot.codegen.arithmetic.maths.floats import copysign, flip_sign, fma, format_of, replaced
from sot.codegen.arithmetic.maths.logarithms import is_positive_normal
from sot.codegen.arithmetic.maths.paths import Outcome, fast_path
from sot.codegen.machine.llvm import Reg
from sot.codegen.values.context import Context


class _Division(NamedTuple):
    """Of the magnitudes, exactly."""

    quotient: Reg
    remainder: Reg
    divisor: Reg
    rounds_away: Reg  # Whether the floor of the signed quotient is further from zero.
    unusual: Reg


def _divide(b: Context, x: Reg, y: Reg) -> _Division:
    mantissa, is_odd_divisor = format_of(x).mantissa, ~is_positive_normal(abs(y))
    is_moderate = is_finite(x) & (bits_of(abs(x)) - bits_of(abs(y)) < (mantissa - 3) << mantissa)
    unusual = is_odd_divisor | ~(is_moderate | is_nan(x))
    dividend, divisor = replaced(abs(x), unusual, 0), replaced(abs(y), is_odd_divisor)
    quotient = b.intrinsic("trunc", dividend / divisor)
    # The division may have rounded up to a whole number.
    quotient = b.select(fma(-quotient, divisor, dividend) < 0, quotient - 1.0, quotient)
    remainder = fma(-quotient, divisor, dividend)
    return _Division(quotient, remainder, divisor, ((bits_of(x) ^ bits_of(y)) < 0) & remainder.ne(0), unusual)


@fast_path(np.fmod)
def _fmod(b: Context, x: Reg, y: Reg) -> Outcome:
    division = _divide(b, x, y)
    return Outcome(copysign(division.remainder, x), division.unusual)


@fast_path(np.remainder)
def _remainder(b: Context, x: Reg, y: Reg) -> Outcome:
    _, remainder, divisor, rounds_away, unusual = _divide(b, x, y)
    return Outcome(copysign(b.select(rounds_away, divisor - remainder, remainder), y), unusual)


@fast_path(np.floor_divide)
def _floor_divide(b: Context, x: Reg, y: Reg) -> Outcome:
    quotient, _, _, rounds_away, unusual = _divide(b, x, y)
    return Outcome(flip_sign(b.select(rounds_away, quotient + 1.0, quotient), bits_of(x) ^ bits_of(y)), unusual)
