"""Functions of complex numbers."""

from __future__ import annotations

import functools

import numpy as np

from sot.codegen.arithmetic import formulas
from sot.codegen.arithmetic.formulas import is_finite
from sot.codegen.arithmetic.maths import powers, trigonometry
from sot.codegen.arithmetic.maths.exponentials import exponent_range, reduce_exponent
from sot.codegen.arithmetic.maths.floats import fma, format_of, is_between, like, replaced
from sot.codegen.arithmetic.maths.paths import Outcome, fast_path
from sot.codegen.values.context import Context
from sot.codegen.values.elements import Complex

fast_path(np.absolute, "c")(lambda b, z: powers.hypot(b, *z))


@fast_path(np.exp, "c")
def _exp(b: Context, z: Complex) -> Outcome:
    form = format_of(z.real)
    is_extreme = ~is_between(abs(z.real), 0, exponent_range(z.real)[1])
    is_plain_angle = is_between(abs(z.imag), 2.0 ** (form.mantissa - form.bias), np.inf) | z.imag.eq(0)
    modulus, angle = reduce_exponent(replaced(z.real, is_extreme)), trigonometry.reduce_angle(z.imag)
    excess, scale = modulus.excess(), modulus.scale()
    # Neither factor is rounded before the product is taken.
    sine, cosine = ((x.high + fma(excess, x.rounded(), x.low)) * scale for x in (angle.sine, angle.cosine))
    imag, real = trigonometry.turn(z.imag, angle.quarters, sine, cosine)
    return Outcome(Complex(real, imag), is_extreme | angle.is_huge | ~is_plain_angle)


@fast_path(np.divide, "c")
def _divide(b: Context, x: Complex, y: Complex) -> Outcome:
    """Smith's method, as in NumPy. Its operations are strict, so they raise the flags that NumPy's do."""
    add, subtract, multiply, divide = (
        functools.partial(formulas.rounded, b, name) for name in ("fadd", "fsub", "fmul", "fdiv")
    )
    unusual = ~(is_finite(y.real) & is_finite(y.imag)) | (y.real.eq(0) & y.imag.eq(0))
    x, y = (Complex(replaced(z.real, unusual), replaced(z.imag, unusual)) for z in (x, y))
    is_flat = abs(y.real) >= abs(y.imag)
    long, short = b.select(is_flat, y.real, y.imag), b.select(is_flat, y.imag, y.real)
    first, second = b.select(is_flat, x.real, x.imag), b.select(is_flat, x.imag, x.real)
    ratio = divide(short, long)
    scale = divide(like(long, 1), add(long, multiply(short, ratio)))
    cross = multiply(first, ratio)
    imag = subtract(b.select(is_flat, second, cross), b.select(is_flat, cross, second))
    return Outcome(Complex(multiply(add(first, multiply(second, ratio)), scale), multiply(imag, scale)), unusual)
