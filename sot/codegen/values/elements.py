"""How one element of each dtype is held in registers, and casts between them.

A bool is an i1, a float16 is its 16 bits, and a complex number is a pair.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from sot.codegen.machine import choices
from sot.codegen.machine.llvm import BITS, F32, F64, I1, I8, I16, I32, I64, Reg
from sot.codegen.values.context import Context

FLOAT16, FLOAT32, FLOAT64 = np.dtype(np.float16), np.dtype(np.float32), np.dtype(np.float64)


class Complex(NamedTuple):
    real: Reg
    imag: Reg


Element: TypeAlias = Any  # A Reg or a Complex.


def kind_of(dtype: np.dtype) -> str:
    """The LLVM type of an element, or of each part of a complex one."""
    if dtype.kind == "b":
        return I1
    if dtype.kind in "iu" or dtype == FLOAT16:
        return f"i{dtype.itemsize * 8}"
    return F32 if dtype.itemsize == (8 if dtype.kind == "c" else 4) else F64


def memory_kind(dtype: np.dtype) -> str:
    return I8 if dtype.kind == "b" else kind_of(dtype)


def part_size(dtype: np.dtype) -> int:
    return BITS[memory_kind(dtype)] // 8


def part_dtype(dtype: np.dtype) -> np.dtype:
    return FLOAT32 if kind_of(dtype) == F32 else FLOAT64


def parts(x: Element) -> tuple[Reg, ...]:
    return x if isinstance(x, Complex) else (x,)


def from_parts(values: Iterable[Reg]) -> Element:
    first, *rest = values
    return Complex(first, *rest) if rest else first


def each(function: Callable[..., Reg], *operands: Element) -> Element:
    return from_parts(map(function, *map(parts, operands)))


def lanes_of(x: Element) -> int:
    return max(part.lanes for part in parts(x))


def constant(b: Context, value: Any, dtype: np.dtype) -> Element:
    with np.errstate(all="ignore"):
        number = np.array(value).astype(dtype) if isinstance(value, np.generic) else np.array(value, dtype)
    if dtype.kind == "c":
        return Complex(b.const(number.real, kind_of(dtype)), b.const(number.imag, kind_of(dtype)))
    return b.const(number.view(np.int16) if dtype == FLOAT16 else number, kind_of(dtype))


def select(b: Context, condition: Reg, yes: Element, no: Element) -> Element:
    return each(lambda x, y: choices.select(b, condition, x, y), yes, no)


def truth(x: Element, dtype: np.dtype) -> Reg:
    if dtype.kind == "c":
        return x.real.ne(0) | x.imag.ne(0)
    if dtype == FLOAT16:
        return (x & 0x7FFF).ne(0)  # All but the sign.
    return x if dtype.kind == "b" else x.ne(0)


def cast(b: Context, x: Element, source: np.dtype, target: np.dtype) -> Element:
    """As `astype` does it."""
    if source == target:
        return x
    if target.kind == "b":
        return truth(x, source)
    if target.kind == "c":
        if source.kind == "c":
            return each(lambda part: cast(b, part, part_dtype(source), part_dtype(target)), x)
        return Complex(cast(b, x, source, part_dtype(target)), b.const(0, kind_of(target)))
    if source == FLOAT16:
        # A plain cast also converts whatever else is in the register, and that may be a signalling NaN.
        return cast(b, b.strict_cast("fpext", b.convert("bitcast", x, "half"), F32), FLOAT32, target)
    if target == FLOAT16:
        single = _rounded_to_odd(b, x) if source == FLOAT64 else cast(b, x, source, FLOAT32)
        return b.convert("bitcast", b.strict_cast("fptrunc", b.harmless(single), "half"), I16)
    kind = kind_of(target)
    if source.kind != "f":
        if target.kind != "f":
            return b.resize(x, kind, signed=source.kind == "i")
        return b.convert("sitofp" if source.kind == "i" else "uitofp", x, kind)
    if target.kind == "f":
        return b.convert("fpext", x, kind) if kind == F64 else b.strict_cast("fptrunc", b.harmless(x), kind)
    return _truncate(b, b.harmless(x), target)


def _rounded_to_odd(b: Context, x: Reg) -> Reg:
    """A double as a float that rounds to the same half: what is cut off sticks to the last bit that is kept."""
    bits, last_kept = b.convert("bitcast", x, I64), 1 << (52 - 23)
    sticky = b.select((bits & (last_kept - 1)).ne(0), b.const(last_kept, I64), 0)
    return b.strict_cast("fptrunc", b.harmless(b.convert("bitcast", (bits & -last_kept) | sticky, F64)), F32)


def _truncate(b: Context, x: Reg, target: np.dtype) -> Reg:
    """Out of range, this gives what C gives on the same processor, and so what NumPy gives."""
    if target.kind == "u" and target.itemsize == 8:
        large = x >= 2.0**63
        low = b.strict_cast("fptosi", x - b.select(large, b.const(2.0**63, x.kind), 0.0), I64)
        return low ^ b.select(large, b.const(1 << 63, I64), 0)
    wide = I64 if BITS[kind_of(target)] + (target.kind == "u") > 32 else I32
    return b.resize(b.strict_cast("fptosi", x, wide), kind_of(target))
