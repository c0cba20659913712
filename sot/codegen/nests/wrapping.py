"""Cuts a loop where an index wraps around, as in `np.roll`, so that each segment reads neighbouring elements."""

from __future__ import annotations

from collections.abc import Callable

from sot.codegen.machine.llvm import I64, Reg, Variable
from sot.codegen.plans.fusion import Loop
from sot.codegen.values.context import Context
from sot.graph import sizes
from sot.graph.sizes import Derived, Dim, Symbol


def _wraps_in(dim: Dim) -> set[Derived]:
    own = {x for x in sizes.symbols_of(dim) if isinstance(x, Derived) and x.function == "wrap"}
    return own.union(*(_wraps_in(x.operands[0]) for x in own))


def unwrapped(dim: Dim) -> Dim:
    """A size that takes the same steps as `dim` does within a segment."""
    wraps = _wraps_in(dim)
    return sizes.evaluate(dim, lambda x: unwrapped(x.operands[0]) if x in wraps else x.size) if wraps else dim


def wraps_of(loop: Loop) -> set[Derived]:
    return {x for stage in loop.stages for access in stage.accesses for at in access.index for x in _wraps_in(at)}


def in_segments(b: Context, loop: Loop, start: Reg, stop: Reg, run: Callable[[Reg, Reg], None]) -> None:
    symbol = loop.axis.symbol
    wraps = [x for x in sorted(wraps_of(loop), key=lambda x: x.serial) if _follows(b, x, symbol)]
    if not wraps or loop.direction:
        return run(start, stop)
    position = Variable(b, I64, initial=start)
    with b.forever() as done:
        first, end = position.get(), stop
        b.leave_if(first >= stop, done, rarely=False)
        with b.changed(straightened=dict(b.straightened)):
            for wrap in wraps:
                index, extent = b.straighten(wrap.operands[0]), wrap.operands[1]
                at = first + b.size(index - symbol.size)
                end = b.select(at < 0, b.intrinsic("smin", end, first - at), end)
                b.bind(turn := Symbol(), b.select(at < 0, b.size(extent), 0))
                b.straightened[wrap] = index + turn.size
            run(first, end)
        position.set(end)
    return None


def _follows(b: Context, wrap: Derived, symbol: Symbol) -> bool:
    """Whether an index goes up by one with the loop, and is otherwise fixed by now."""
    index, extent = wrap.operands
    inner = (x for x in _wraps_in(index) if symbol in sizes.free_symbols(x.size))
    step, rest = sizes.split(unwrapped(index), symbol)
    return step == 1 and b.is_bound(rest) and b.is_bound(extent) and all(_follows(b, x, symbol) for x in inner)
