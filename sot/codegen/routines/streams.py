"""Native routines that fill an array from NumPy's PCG64 generator, with the very numbers that NumPy would draw.

PCG64 steps a 128-bit state by a multiplication and an addition, so lanes can jump ahead and make a block of words at
once. Nearly every word becomes a number with a few operations. For the rest, NumPy's own function draws from the
generator, and the block is taken up again after the words which that used.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from sot.codegen.machine import abi
from sot.codegen.machine.llvm import F64, I1, I32, I64, PTR, Emitter, Reg, Variable, all_of
from sot.codegen.routines.support import Routine, word

_BLOCK = 512
_LOW_HALF = 2**32 - 1
HAS_SPARE_HALF = 8  # An offset in what a `bitgen_t` points to, after the pointer to the state and the increment.


class Layers(NamedTuple):
    """The fields of a word that a ziggurat reads. Its number is the magnitude times the width of the layer."""

    index_shift: int
    index_bits: int  # With the sign, if there is one.
    magnitude_bits: int

    @property
    def magnitude_shift(self) -> int:
        return self.index_shift + self.index_bits


class _Wide(NamedTuple):
    """A 128-bit integer."""

    low: Reg
    high: Reg

    def times(self, other: _Wide) -> _Wide:
        (a, b), (c, d) = _halves(self.low), _halves(other.low)
        lowest = a * c
        first = b * c + _shifted(lowest, 32)
        second = a * d + (first & _LOW_HALF)
        carried = b * d + _shifted(first, 32) + _shifted(second, 32)
        return _Wide((second << 32) | (lowest & _LOW_HALF), carried + self.low * other.high + self.high * other.low)

    def plus(self, other: _Wide) -> _Wide:
        b, low = self.low.b, self.low + other.low
        return _Wide(low, self.high + other.high + b.resize(b.compare("ult", low, other.low), I64))


def _shifted(x: Reg, bits: int) -> Reg:
    return x.b.binary("lshr", x, bits)


def _halves(x: Reg) -> tuple[Reg, Reg]:
    return x & _LOW_HALF, _shifted(x, 32)


def _load_wide(b: Emitter, address: Reg) -> _Wide:
    return _Wide(b.load(address, I64), b.load(word(b, address, 1), I64))


def _constants(b: Emitter, values: list[int]) -> _Wide:
    return _Wide(b.vector(values, I64), b.vector([value >> 64 for value in values], I64))


class _Block:
    """The next words of a generator. State `i` is the one that the generator has once it has given `i` of them."""

    def __init__(self, b: Emitter, generator: Reg, multiplier: int) -> None:
        self.b, self.state = b, b.load(b.load(generator, PTR), PTR)
        self.lanes = b.target.vector_bytes // 4  # Two registers, as a step has a long latency.
        self.length = Variable(b, I64, initial=0)
        self.words, *self._states = (b.alloca(f"[{_BLOCK + 8} x i64]", 64) for _ in range(3))
        self._states = [word(b, states, 7) for states in self._states]  # Aligns those after the first.
        powers = [pow(multiplier, steps, 2**128) for steps in range(self.lanes + 1)]
        sums = [sum(powers[:steps]) for steps in range(1, self.lanes + 1)]
        self._factors, self._stride_factor = _constants(b, powers[1:]), _constants(b, powers[-1:])
        self._terms = _constants(b, sums).times(_load_wide(b, word(b, self.state, 2)))
        self._stride_term = _Wide(*(b.shuffle(x, None, [self.lanes - 1]) for x in self._terms))

    def refill(self, wanted: Reg) -> None:
        b, start = self.b, _load_wide(self.b, self.state)
        self.length.set(b.intrinsic("smin", (wanted + (self.lanes - 1)) & -self.lanes, _BLOCK))
        self._record(start, 0)
        ahead = [Variable(b, I64, self.lanes, x) for x in self._factors.times(start).plus(self._terms)]
        with b.loop(0, self.length.get(), self.lanes) as at:
            state = _Wide(*(x.get() for x in ahead))
            self._record(state, at + 1)
            mixed = state.low ^ state.high
            b.store(b.intrinsic("fshr", mixed, mixed, _shifted(state.high, 58)), word(b, self.words, at))
            for variable, x in zip(ahead, state.times(self._stride_factor).plus(self._stride_term), strict=True):
                variable.set(x)

    def _record(self, state: _Wide, at: Any) -> None:
        for states, x in zip(self._states, state, strict=True):
            self.b.store(x, word(self.b, states, at))

    def _state_at(self, at: Reg) -> list[Reg]:
        return [self.b.load(word(self.b, states, at), I64) for states in self._states]

    def move_generator(self, to: Reg) -> None:
        for half, x in enumerate(self._state_at(to)):
            self.b.store(x, word(self.b, self.state, half))

    def follow_generator(self, used: Variable) -> None:
        """Advance to where the generator is now, or else to the end."""
        b, state = self.b, _load_wide(self.b, self.state)
        with b.forever() as found:
            is_here = all_of(map(Reg.eq, self._state_at(used.get()), state))
            b.leave_if(is_here | used.get().eq(self.length.get()), found, rarely=False)
            used.set(used.get() + 1)


def _fill(
    block: _Block,
    out: Reg,
    count: Reg,
    from_word: Callable[[Reg], tuple[list[Reg], Reg]],
    from_numpy: Callable[[], Reg],
    must_wait: Callable[[], Reg] | None = None,
) -> None:
    """`from_word` gives numbers, and whether they hold. With `must_wait`, there is one for each half of the word.

    NumPy then draws the last two numbers, so it leaves the generator's spare half as it always would.
    """
    b, (per_word, left_over) = block.b, (2, 2) if must_wait else (1, 0)
    done, used = Variable(b, I64, initial=0), Variable(b, I64, initial=0)
    with b.forever() as finished:
        b.leave_if(done.get() >= count, finished)
        with b.when(used.get().eq(block.length.get())):
            block.refill(count - done.get())
            used.set(0)
        stop = b.intrinsic("smin", used.get() + (count - done.get() - left_over) / per_word, block.length.get())
        stop = b.select(must_wait(), 0, stop) if must_wait else stop
        with b.forever() as interrupted:
            b.leave_if(used.get() >= stop, interrupted)
            numbers, holds = from_word(b.load(word(b, block.words, used.get()), I64))
            b.leave_if(~holds, interrupted)
            for at, number in enumerate(numbers):
                b.store(number, word(b, out, done.get() + at))
            used.set(used.get() + 1)
            done.set(done.get() + per_word)
        block.move_generator(used.get())
        with b.when((used.get() < block.length.get()) & (done.get() < count)):
            b.store(from_numpy(), word(b, out, done.get()))
            done.set(done.get() + 1)
            block.follow_generator(used)


@functools.cache
def reals(multiplier: int, layers: Layers | None) -> Routine:
    """`fill(generator, out, count, NumPy's function, offset, scale, table)`: a ziggurat, or else uniform numbers.

    The table has two words for each layer: its width, and a magnitude below which no second word is needed.
    """

    def fill(b: Emitter, generator: Reg, out: Reg, count: Reg, draw: Reg, offset: Reg, scale: Reg, table: Reg) -> None:
        def from_word(bits: Reg) -> tuple[list[Reg], Reg]:
            if layers is None:
                magnitude, width, holds = _shifted(bits, 11), b.const(2.0**-53, F64), b.const(True, I1)
            else:
                magnitude = _shifted(bits, layers.magnitude_shift) & (1 << layers.magnitude_bits) - 1
                row = word(b, table, (_shifted(bits, layers.index_shift) & (1 << layers.index_bits) - 1) * 2)
                width, holds = b.load(row, F64), magnitude < b.load(word(b, row, 1), I64)
            return [offset + scale * (b.convert("sitofp", magnitude, F64) * width)], holds

        block = _Block(b, generator, multiplier)
        _fill(block, out, count, from_word, lambda: offset + scale * b.call(draw, F64, generator))

    return Routine("void", [PTR, PTR, I64, PTR, F64, F64, PTR], fill, "streams." + "_".join(map(str, layers or "u")))


@functools.cache
def integers(multiplier: int) -> Routine:
    """`fill(generator, out, count, NumPy's function, low, span)`, by Lemire's method on each half of a word."""

    def fill(b: Emitter, generator: Reg, out: Reg, count: Reg, draw: Reg, low: Reg, span: Reg) -> None:
        def from_word(bits: Reg) -> tuple[list[Reg], Reg]:
            products = [_halves(half * span) for half in _halves(bits)]
            return [low + whole for _, whole in products], all_of(rest >= span for rest, _ in products)

        def from_numpy() -> Reg:
            return b.call(draw, I64, generator, low, span - 1, b.const(0, I64), b.const(0, I32))  # With no mask.

        def has_spare_half() -> Reg:
            return abi.field(b, b.load(generator, PTR), HAS_SPARE_HALF, I32).ne(0)

        _fill(_Block(b, generator, multiplier), out, count, from_word, from_numpy, has_spare_half)

    return Routine("void", [PTR, PTR, I64, PTR, I64, I64], fill, "streams.integers")
