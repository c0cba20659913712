"""Chooses between floats by a quiet comparison, in x86's vector unit.

For one lane, LLVM would go by way of the processor's flags, which takes three times as long, or even by a branch.
"""

from __future__ import annotations

from sot.codegen.machine.llvm import BITS, F32, I1, I8, Emitter, Reg

_QUIET_PREDICATES = {"olt": 0x11, "ole": 0x12, "oge": 0x1D, "ogt": 0x1E}
_NO_FLAGS = "i32 8"


def select(b: Emitter, condition: Reg, yes: Reg, no: Reg) -> Reg:
    is_scalar = condition.lanes == yes.lanes == no.lanes == 1
    if not (is_scalar and yes.is_float and condition.comparison and b.target.has("avx2")) or yes is no:
        return b.select(condition, yes, no)
    predicate, x, y = condition.comparison
    if x.kind != yes.kind or predicate not in _QUIET_PREDICATES:
        return b.select(condition, yes, no)
    if b.target.has_masks and predicate in ("olt", "ogt") and {yes.text, no.text} == {x.text, y.text}:
        return extreme(b, "max" if (predicate == "ogt") == (yes.text == x.text) else "min", yes, no)
    compared = [*map(b.typed, (_in_lane_zero(b, x), _in_lane_zero(b, y)))]
    letter, lanes, code = _letter(x), 128 // BITS[x.kind], _QUIET_PREDICATES[predicate]
    if b.target.has_masks:
        bit = b.raw_intrinsic(f"x86.avx512.mask.cmp.s{letter}", I8, 1, [*compared, f"i32 {code}", "i8 -1", _NO_FLAGS])
        return b.select(b.resize(bit, I1), yes, no)
    mask = b.raw_intrinsic(f"x86.sse{'2' * (letter == 'd')}.cmp.s{letter}", x.kind, lanes, [*compared, f"i8 {code}"])
    arguments = [*map(b.typed, (_in_lane_zero(b, no), _in_lane_zero(b, yes), mask))]
    return b.shuffle(b.raw_intrinsic(f"x86.sse41.blendvp{letter}", x.kind, lanes, arguments), None, [0])


def has_extreme(b: Emitter, x: Reg, y: Reg) -> bool:
    """Only for one lane, or at 512 bits, can the instruction be told to raise no flag."""
    lanes = max(x.lanes, y.lanes)
    return x.is_float and b.target.has_masks and (lanes == 1 or lanes * BITS[x.kind] >= 512)


def extreme(b: Emitter, name: str, x: Reg, y: Reg) -> Reg:
    """`x if x > y else y` for "max", and likewise for "min", as one instruction."""
    x, y = b.matched(x, y)
    lanes = 512 // BITS[x.kind]
    if x.lanes == 1:
        x, y = _in_lane_zero(b, x), _in_lane_zero(b, y)
        arguments = [*map(b.typed, (x, y, x)), "i8 -1", _NO_FLAGS]
        result = b.raw_intrinsic(f"x86.avx512.mask.{name}.s{_letter(x)}.round", x.kind, x.lanes, arguments)
        return b.shuffle(result, None, [0])
    if x.lanes > lanes:
        halves = (range(x.lanes // 2), range(x.lanes // 2, x.lanes))
        low, high = (extreme(b, name, b.shuffle(x, None, at), b.shuffle(y, None, at)) for at in halves)
        return b.shuffle(low, high, range(x.lanes))
    return b.raw_intrinsic(f"x86.avx512.{name}.p{_letter(x)}.512", x.kind, lanes, [b.typed(x), b.typed(y), _NO_FLAGS])


def _letter(x: Reg) -> str:
    return "s" if x.kind == F32 else "d"


def _in_lane_zero(b: Emitter, x: Reg) -> Reg:
    lanes = 128 // BITS[x.kind]
    return b.emit(f"insertelement <{lanes} x {x.kind}> poison, {b.typed(x)}, i64 0", x.kind, lanes)
