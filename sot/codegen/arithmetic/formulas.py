"""Each ufunc on elements in registers. One with no formula here is computed by NumPy's own inner loop."""

from __future__ import annotations

import functools
import importlib
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from sot.codegen.arithmetic import inner_loops
from sot.codegen.machine import abi, choices, target
from sot.codegen.machine.llvm import BITS, F32, F64, Reg, Variable, all_of, any_of
from sot.codegen.values import elements
from sot.codegen.values.context import Context
from sot.codegen.values.elements import FLOAT16, FLOAT32, Complex, Element

_CLIP = importlib.import_module("numpy._core.umath").clip
_SIMPLE_EXPONENTS = (0, 1, 2, 3, 4, 0.5, -1)
# NumPy computes these for float16 by way of float32.
_WIDENED_FOR_HALF = (
    *(np.add, np.subtract, np.multiply, np.divide, np.sqrt),
    *(np.negative, np.absolute, np.less, np.greater),
)

# By ufunc and the dtype kind of its first input. A formula takes the context, that dtype and the elements.
# It may give None to leave these operands to NumPy's loop.
FORMULAS: dict[tuple[Any, str], Callable[..., Element]] = {}
LONG: set[tuple[Any, str]] = set()  # The formulas in `maths`, which take dozens of operations and need FMA.
INTEGERS, REALS = "iu", "biuf"


def formula(kinds: str, *ufuncs: Any) -> Callable[[Any], Any]:
    def register(body: Any) -> Any:
        FORMULAS.update({(ufunc, kind): body for ufunc in ufuncs for kind in kinds})
        return body

    return register


def _family(kinds: str, names: Mapping[Any, str], body: Callable[..., Element]) -> None:
    """Register one body for several ufuncs. It also takes `name`, which tells them apart."""
    for ufunc, name in names.items():
        formula(kinds, ufunc)(functools.partial(body, name=name))


def is_supported(function: Any, dtypes: Sequence[np.dtype]) -> bool:
    """`dtypes` lists the loop's inputs, then its output."""
    return (
        function is np.where
        or abi.inner_loop(function, tuple(dtypes)) is not None
        or _own(function, dtypes) is not None
    )


def _own(function: Any, dtypes: Sequence[np.dtype]) -> Callable[..., Element] | None:
    return FORMULAS.get(_key(function, dtypes)) if len(set(dtypes[:-1])) == 1 else None


def _key(function: Any, dtypes: Sequence[np.dtype]) -> tuple[Any, str]:
    """SciPy's ufuncs are registered by name, so that sot need not import it."""
    name = getattr(function, "__name__", "")
    is_special = isinstance(function, np.ufunc) and getattr(sys.modules.get("scipy.special"), name, None) is function
    return f"scipy.special.{name}" if is_special else function, dtypes[0].kind


def is_inline(function: Any, dtypes: Sequence[np.dtype], last: Any = None) -> bool:
    """Whether a formula here applies. `last` is the value of the last operand, if that is a constant."""
    if is_long(function, dtypes, last) and not long_formula_pays(target.host(), function, last):
        return False
    if function is np.power and dtypes[0].kind == "c":
        return last == 2
    return function is np.where or (_own(function, dtypes) is not None and dtypes[0] != FLOAT16)


def long_formula_pays(machine: target.Target, function: Any, last: Any, has_one_base: bool = False) -> bool:
    """With AVX-512, NumPy's power has tables in registers, and is the faster if both of its operands vary."""
    return machine.has_fma and not (function is np.power and last is None and machine.has_masks and not has_one_base)


def is_long(function: Any, dtypes: Sequence[np.dtype], last: Any = None) -> bool:
    return _key(function, dtypes) in LONG and not (function is np.power and last in _SIMPLE_EXPONENTS)


def compute(b: Context, function: Any, dtypes: Sequence[np.dtype], arguments: Sequence[Element]) -> Element:
    if function is np.where:
        return elements.select(b, *arguments)
    body = _own(function, dtypes)
    if body and dtypes[0] == FLOAT16:
        if function in _WIDENED_FOR_HALF:
            result = body(b, FLOAT32, *(elements.cast(b, x, FLOAT16, FLOAT32) for x in arguments))
            return result if dtypes[-1].kind == "b" else elements.cast(b, result, FLOAT32, FLOAT16)
        body = None
    result = body(b, dtypes[0], *arguments) if body else None
    return inner_loops.call(b, function, dtypes, arguments) if result is None else result


def rounded(b: Context, name: str, *operands: Reg) -> Reg:
    """One IEEE operation, with its flags, in the lanes that are on this branch."""
    return b.strict(name, *map(b.harmless, operands))


def is_nan(x: Reg) -> Reg:
    return x.b.compare("uno", x, 0.0)


def bits_of(x: Reg) -> Reg:
    return x.b.convert("bitcast", x, f"i{BITS[x.kind]}")


def is_finite(x: Reg) -> Reg:
    return bits_of(abs(x)) < bits_of(x.b.const(np.inf, x.kind))


# Arithmetic


def _instruction(b: Context, dtype: np.dtype, x: Reg, y: Reg, *, name: str) -> Reg:
    return b.binary(name, x, y)


def _part_by_part(b: Context, dtype: np.dtype, x: Element, y: Element, *, name: str) -> Element:
    return elements.each(functools.partial(rounded, b, name), x, y)


_family("b", {np.add: "or", np.subtract: "xor", np.multiply: "and"}, _instruction)
_family(INTEGERS, {np.add: "add", np.subtract: "sub", np.multiply: "mul"}, _instruction)
_family("fc", {np.add: "fadd", np.subtract: "fsub"}, _part_by_part)
formula("f", np.multiply)(lambda b, dtype, x, y: rounded(b, "fmul", x, y))
formula("f", np.reciprocal)(lambda b, dtype, x: rounded(b, "fdiv", b.const(1, x.kind), x))
formula("f", np.sqrt)(lambda b, dtype, x: rounded(b, "sqrt", x))
formula("iufc", np.square)(lambda b, dtype, x: FORMULAS[np.multiply, dtype.kind](b, dtype, x, x))
formula("iufc", np.negative)(lambda b, dtype, x: elements.each(lambda part: -part, x))
formula("iufc", np.positive)(lambda b, dtype, x: x)
formula("iuf", np.conjugate)(lambda b, dtype, x: x)
formula("c", np.conjugate)(lambda b, dtype, x: Complex(x.real, -x.imag))
formula(REALS, np.absolute, np.fabs)(lambda b, dtype, x: x if dtype.kind in "bu" else abs(x))
formula("f", np.copysign)(lambda b, dtype, x, y: b.intrinsic("copysign", x, y))


@formula("f", np.deg2rad, np.radians)
def _radians(b: Context, dtype: np.dtype, x: Reg) -> Reg:
    return rounded(b, "fmul", x, b.const(dtype.type(np.pi) / dtype.type(180), x.kind))


@formula("f", np.rad2deg, np.degrees)
def _degrees(b: Context, dtype: np.dtype, x: Reg) -> Reg:
    return rounded(b, "fmul", x, b.const(dtype.type(180) / dtype.type(np.pi), x.kind))


@formula("f", np.divide)
def _divide(b: Context, dtype: np.dtype, x: Reg, y: Reg) -> Reg:
    if y.constant and abs(np.frexp(y.constant)[0]) == 0.5 and 2.0**-100 < abs(y.constant) < 2.0**100:
        return rounded(b, "fmul", x, b.const(1 / y.constant, y.kind))  # Exact, for a power of two.
    return rounded(b, "fdiv", x, y)


@formula("c", np.multiply)
def _multiply_complex(b: Context, dtype: np.dtype, x: Complex, y: Complex) -> Complex:
    def product(p: Reg, q: Reg) -> Reg:
        return rounded(b, "fmul", p, q)

    real = rounded(b, "fsub", product(x.real, y.real), product(x.imag, y.imag))
    return Complex(real, rounded(b, "fadd", product(x.real, y.imag), product(x.imag, y.real)))


@formula("iuf", np.sign)
def _sign(b: Context, dtype: np.dtype, x: Reg) -> Reg:
    if dtype.kind == "u":
        return b.resize(x.ne(0), x.kind)
    signed = b.select(x > 0, b.const(1, x.kind), b.select(x < 0, b.const(-1, x.kind), 0))
    return b.select(is_nan(x), x, signed) if x.is_float else signed


def _whole(b: Context, dtype: np.dtype, x: Reg, *, name: str) -> Reg | None:
    if not x.is_float:
        return x
    return b.intrinsic(name, x) if b.target.has("sse4.1") or not b.target.is_x86 else None


_family(REALS, {np.floor: "floor", np.ceil: "ceil", np.trunc: "trunc", np.rint: "roundeven"}, _whole)


def divide_integers(b: Context, x: Reg, y: Reg, signed: bool, floor: bool = True) -> tuple[Reg, Reg]:
    """The quotient and the remainder. Dividing by zero gives zeros, and the one overflow wraps."""
    if y.constant is not None and y.constant > 0 and y.constant & (y.constant - 1) == 0 and floor:
        return b.binary("ashr" if signed else "lshr", x, y.constant.bit_length() - 1), x & (y.constant - 1)
    is_plain = y.constant is not None and y.constant not in (0, -1)
    zero, minus_one = (b.false(), b.false()) if is_plain else (y.eq(0), y.eq(-1) if signed else b.false())
    divisor = b.select(zero | minus_one, 1, y)
    if BITS[x.kind] <= 32 and max(x.lanes, y.lanes) > 1 and not is_plain:
        # Doubles divide such integers exactly, and unlike integers they do it in vectors.
        p, q = (b.convert("sitofp" if signed else "uitofp", value, F64) for value in (x, divisor))
        quotient = b.resize(b.convert("fptosi", p / q, "i64"), x.kind)
    elif BITS[x.kind] == 64 and x.lanes >= 4 and y.lanes == 1 and b.target.has("avx2"):
        quotient = _by_reciprocal(b, abs(x), abs(divisor)) if signed else _by_reciprocal(b, x, divisor)
        quotient = b.select((x ^ divisor) < 0, -quotient, quotient) if signed else quotient
    else:
        quotient = b.binary("sdiv" if signed else "udiv", x, divisor)
    remainder = x - quotient * divisor
    if signed and floor:
        adjust = remainder.ne(0) & ((remainder ^ divisor) < 0)
        quotient, remainder = quotient - b.resize(adjust, x.kind), b.select(adjust, remainder + divisor, remainder)
    return b.select(zero, 0, b.select(minus_one, -x, quotient) if signed and not is_plain else quotient), remainder


def _by_reciprocal(b: Context, x: Reg, divisor: Reg) -> Reg:
    """An unsigned 64-bit quotient, for one division in all the lanes. The product falls short by one at most."""

    def halves(value: Reg) -> tuple[Reg, Reg]:
        return b.binary("lshr", value, 32), value & 0xFFFFFFFF

    (x_high, x_low), (high, low) = halves(x), halves(b.splat(b.binary("udiv", -1, divisor), x.lanes))
    carry, middle = halves(x_high * low + halves(x_low * low)[0])
    estimate = x_high * high + carry + halves(x_low * high + middle)[0]
    return b.select(b.compare("uge", x - estimate * divisor, divisor), estimate + 1, estimate)


def _integer_division(b: Context, dtype: np.dtype, x: Reg, y: Reg, *, part: int, floor: bool = True) -> Reg:
    if y.constant is None or y.constant in (0, -1):
        b.raise_flag(y.eq(0), abi.DIVIDE)
        if dtype.kind == "i" and part == 0:
            b.raise_flag(y.eq(-1) & x.eq(np.iinfo(dtype).min), abi.OVERFLOW)
    return divide_integers(b, x, y, dtype.kind == "i", floor)[part]


formula(INTEGERS, np.floor_divide)(functools.partial(_integer_division, part=0))
formula(INTEGERS, np.remainder)(functools.partial(_integer_division, part=1))
formula(INTEGERS, np.fmod)(functools.partial(_integer_division, part=1, floor=False))


def by_squaring(x: Any, exponent: int, multiply: Callable[[Any, Any], Any]) -> Any:
    """`x` to a positive constant power."""
    result = x
    for bit in bin(exponent)[3:]:
        result = multiply(result, result)
        result = multiply(result, x) if bit == "1" else result
    return result


@formula(INTEGERS, np.power)
def _integer_power(b: Context, dtype: np.dtype, x: Reg, y: Reg) -> Reg:
    """The exponent is not negative: that is checked beforehand."""
    if y.constant is not None and y.constant >= 0:
        return by_squaring(x, y.constant, lambda p, q: p * q) if y.constant else b.const(1, x.kind)
    x, y = b.matched(x, y)
    result, base, left = (Variable(b, x.kind, x.lanes, value) for value in (1, x, y))
    with b.forever() as done:
        b.leave_if(~b.any(left.get().ne(0)), done, rarely=False)
        result.set(b.select((left.get() & 1).ne(0), result.get() * base.get(), result.get()))
        base.set(base.get() * base.get())
        left.set(b.binary("lshr", left.get(), 1))
    return result.get()


def simple_power(b: Context, dtype: np.dtype, x: Reg, y: Reg) -> Reg | None:
    """A power whose constant exponent allows a few plain operations that stay within 2 ULP."""
    exponent, multiply = y.constant, functools.partial(rounded, b, "fmul")
    if exponent in (0.5, -1):
        return FORMULAS[np.sqrt if exponent == 0.5 else np.reciprocal, "f"](b, dtype, x)
    if exponent in (0, 1, 2, 3, 4):
        return by_squaring(x, int(exponent), multiply) if exponent else b.const(1, x.kind)
    if x.kind == F32 and exponent in range(-7, 8):  # Doubles have the range and digits to spare.
        wide = by_squaring(b.convert("fpext", x, F64), abs(int(exponent)), multiply)
        return b.strict_cast("fptrunc", wide if exponent > 0 else rounded(b, "fdiv", b.const(1, F64), wide), F32)
    return None


@formula("c", np.power)
def _complex_power(b: Context, dtype: np.dtype, x: Complex, y: Complex) -> Complex | None:
    return _multiply_complex(b, dtype, x, x) if (y.real.constant, y.imag.constant) == (2, 0) else None


# Bits and logic


def _logical(b: Context, dtype: np.dtype, x: Element, y: Element, *, name: str) -> Reg:
    return b.binary(name, elements.truth(x, dtype), elements.truth(y, dtype))


_family("biu", {np.bitwise_and: "and", np.bitwise_or: "or", np.bitwise_xor: "xor"}, _instruction)
_family("biufc", {np.logical_and: "and", np.logical_or: "or", np.logical_xor: "xor"}, _logical)
formula("biu", np.invert)(lambda b, dtype, x: ~x)
formula("biufc", np.logical_not)(lambda b, dtype, x: ~elements.truth(x, dtype))


@formula(INTEGERS, np.left_shift)
def _left_shift(b: Context, dtype: np.dtype, x: Reg, y: Reg) -> Reg:
    return b.select(b.compare("ult", y, BITS[x.kind]), x << y, 0)


@formula(INTEGERS, np.right_shift)
def _right_shift(b: Context, dtype: np.dtype, x: Reg, y: Reg) -> Reg:
    if dtype.kind == "i":
        return x >> b.intrinsic("umin", y, BITS[x.kind] - 1)
    return b.select(b.compare("ult", y, BITS[x.kind]), b.binary("lshr", x, y), 0)


# Order


def _ordering(b: Context, dtype: np.dtype, x: Reg, y: Reg, *, name: str) -> Reg:
    return b.compare({"f": "o", "i": "s"}.get(dtype.kind, "u") + name, x, y)


_family(REALS, {np.less: "lt", np.less_equal: "le", np.greater: "gt", np.greater_equal: "ge"}, _ordering)
formula("biufc", np.equal)(lambda b, dtype, x, y: all_of(map(Reg.eq, elements.parts(x), elements.parts(y))))
formula("biufc", np.not_equal)(lambda b, dtype, x, y: any_of(map(Reg.ne, elements.parts(x), elements.parts(y))))


def _extreme(b: Context, dtype: np.dtype, x: Reg, y: Reg, *, name: str, skips_nan: bool) -> Reg:
    """Of two zeros this gives the second, as NumPy's vector loops on x86 do."""
    if choices.has_extreme(b, x, y):
        return b.select(is_nan(y if skips_nan else x), x, choices.extreme(b, "max" if name == "gt" else "min", x, y))
    wins = _ordering(b, dtype, x, y, name=name)
    if x.is_float:
        wins |= is_nan(y if skips_nan else x)
    return b.select(wins, x, y)


_family(REALS, {np.maximum: "gt", np.minimum: "lt"}, functools.partial(_extreme, skips_nan=False))
_family(REALS, {np.fmax: "gt", np.fmin: "lt"}, functools.partial(_extreme, skips_nan=True))


@formula(REALS, _CLIP)
def _clip(b: Context, dtype: np.dtype, x: Reg, low: Reg, high: Reg) -> Reg:
    if x.is_float and low.lanes == high.lanes == 1:  # With scalar bounds, NumPy keeps a zero that equals a bound.
        raised = b.select((x < low) | is_nan(low), low, x)
        return b.select((raised > high) | is_nan(high), high, raised)
    return FORMULAS[np.minimum, dtype.kind](b, dtype, FORMULAS[np.maximum, dtype.kind](b, dtype, x, low), high)


formula("biu", np.isnan, np.isinf)(lambda b, dtype, x: b.false())
formula("biu", np.isfinite)(lambda b, dtype, x: b.true())
formula("fc", np.isnan)(lambda b, dtype, x: any_of(map(is_nan, elements.parts(x))))
formula("f", np.isinf)(lambda b, dtype, x: abs(x).eq(np.inf))
formula("fc", np.isfinite)(lambda b, dtype, x: all_of(map(is_finite, elements.parts(x))))
formula("f", np.signbit)(lambda b, dtype, x: bits_of(x) < 0)
