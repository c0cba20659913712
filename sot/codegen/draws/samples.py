"""Draws in which the numbers are not independent of each other or of a table: shuffles and choices."""

from __future__ import annotations

from collections.abc import Callable

from sot.codegen.draws import algorithms
from sot.codegen.draws.sources import Source
from sot.codegen.machine.llvm import F64, I1, I64, Reg, Variable
from sot.codegen.routines.support import word
from sot.codegen.values import memory
from sot.codegen.values.context import Context
from sot.graph.sizes import Dim, Symbol

_TOLERANCE = 1e-8  # NumPy's is 1.49e-8, for a sum that is more exact by up to 1.2e-9.


def as_size(b: Context, x: Reg) -> Dim:
    b.bind(symbol := Symbol(), x)
    return symbol.size


def shuffle(b: Context, vector: memory.Block, length: Reg, up_to: Callable[[Reg], Reg]) -> None:
    """Fisher and Yates's method, from the end. `up_to` draws a position that is at most the one given."""
    with b.loop(1, length) as step:
        places = [(as_size(b, at),) for at in (length - step, up_to(length - step))]
        for place, x in zip(places, [memory.load(b, vector, place) for place in reversed(places)], strict=True):
            memory.store(b, vector, place, x)


def distinct(source: Source, out: memory.Block, count: Reg, population: Reg) -> None:
    """Floyd's algorithm, and then a shuffle."""
    b = source.b

    def up_to(last: Reg) -> Reg:
        return algorithms.one("closed_integers", source, I64, [b.const(0, I64), last])

    with b.loop(0, count) as at:
        last = population - count + at
        number, is_taken = up_to(last), Variable(b, I1, initial=False)
        with b.loop(0, at) as earlier:
            is_taken.set(is_taken.get() | b.load(word(b, out.data, earlier), I64).eq(number))
        b.store(b.select(is_taken.get(), last, number), word(b, out.data, at))
    shuffle(b, out, count, up_to)


class Weights:
    """The running sums of some probabilities. Making one fails unless they add up to 1."""

    def __init__(self, b: Context, p: memory.Block, length: Reg, sums: Reg) -> None:
        self.b, self._length, self._sums = b, length, sums
        total = Variable(b, F64, initial=0.0)
        with b.loop(0, length) as at:
            total.set(b.strict("fadd", total.get(), memory.load(b, p, (as_size(b, at),))))
            b.store(total.get(), word(b, sums, at))
        self._total = total.get()
        b.fail_if(abs(self._total - 1.0) > _TOLERANCE)

    def choose(self, source: Source) -> Reg:
        """How many of the sums, as shares of the total, are at most a uniform number. The last one never is."""
        b, number = self.b, source.uniform()
        first, left = Variable(b, I64, initial=0), Variable(b, I64, initial=self._length)
        with b.forever() as found:
            b.leave_if(left.get() <= 1, found, rarely=False)
            half = left.get() >> 1
            share = b.strict("fdiv", b.load(word(b, self._sums, first.get() + half - 1), F64), self._total)
            first.set(first.get() + b.select(share <= number, half, 0))
            left.set(left.get() - half)
        return first.get()
