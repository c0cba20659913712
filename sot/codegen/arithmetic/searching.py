"""Searches a sorted table for the keys in all lanes at once.

Gathering an entry for each lane is the dearest step, so the range is first narrowed by entries that all lanes share.
"""

from __future__ import annotations

from collections.abc import Callable

from sot.codegen.machine.llvm import I64, Reg, Variable
from sot.codegen.values.context import Context

_SPLITTERS = 32  # Comparing every lane with this many entries costs about as much as one gather.


def rank(b: Context, length: Reg, lanes: int, passes: Callable[[Reg], Reg]) -> Reg:
    """How many of a table's entries each key passes. `passes(n)` says whether it passes the first `n`."""
    least, choices = Variable(b, I64, initial=0), Variable(b, I64, initial=length + 1)
    if lanes > 1:
        _halve_together(b, least, choices, passes)
        least = _split(b, least.get(), choices, lanes, passes)
    with b.forever() as done:
        b.leave_if(choices.get() <= 1, done, rarely=False)
        half = choices.get() >> 1
        least.set(b.select(passes(least.get() + half), least.get() + half, least.get()))
        choices.set(choices.get() - half)
    return least.get()


def _halve_together(b: Context, least: Variable, choices: Variable, passes: Callable[[Reg], Reg]) -> None:
    """For as long as all keys go the same way, as sorted keys do until near the end."""
    with b.forever() as done:
        b.leave_if(choices.get() <= _SPLITTERS // 2, done, rarely=False)
        half = choices.get() >> 1
        is_past = passes(least.get() + half)
        is_any_past = b.any(is_past)
        b.leave_if(is_any_past & b.any(~is_past), done, rarely=False)
        least.set(b.select(is_any_past, least.get() + half, least.get()))
        choices.set(choices.get() - half)


def _split(b: Context, start: Reg, choices: Variable, lanes: int, passes: Callable[[Reg], Reg]) -> Variable:
    """Cut the range into equal parts, of which the last two may overlap, and give where each key's part starts."""
    least, at = Variable(b, I64, lanes, initial=start), Variable(b, I64, initial=start)
    width = (choices.get() + (_SPLITTERS - 1)) / _SPLITTERS
    last = start + choices.get() - width
    with b.forever() as done:
        b.leave_if(at.get() >= last, done, rarely=False)
        at.set(b.intrinsic("smin", at.get() + width, last))
        least.set(b.select(passes(at.get()), at.get(), least.get()))
    choices.set(width)
    return least
