"""Loads the elements that a stage reads near each other with as few instructions as will do for all of them."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable

from sot.codegen.machine.llvm import I16, Reg
from sot.codegen.plans.expressions import Expr
from sot.codegen.values import memory
from sot.codegen.values.context import Context, Lanes
from sot.codegen.values.memory import WIDEST_SHUFFLE, Block
from sot.graph import sizes
from sot.graph.ir import Value
from sot.graph.sizes import Derived, Dim, Symbol

_SHIFTS = range(1, 5)
_FEWEST_LANES = 8


class Neighbours:
    """For one stage in one vector step. Reads that differ by a constant form a row."""

    def __init__(self, b: Context, reads: Iterable[Expr], value: Callable[[Expr], Reg]) -> None:
        self.b, self._value = b, value
        self._rows: dict[Expr, dict[int, Expr]] = {}
        rows: dict[tuple[Value, Dim], dict[int, Expr]] = {}
        for x in reads if b.lanes.count >= _FEWEST_LANES and b.target.has_masks and not b.lanes.mask else ():
            if x.dtype.kind in "iuf" and not x.subscripts and b.known[x.subject].is_plain:
                offset = self._offset(x)
                row = self._rows[x] = rows.setdefault((x.subject, offset - _constant_of(offset)), {})
                row[_constant_of(offset)] = x

    def _offset(self, x: Expr) -> Dim:
        return self.b.straighten(self.b.known[x.subject].offset(x.index))

    def load(self, x: Expr) -> Reg | None:
        """None, for a read that gains nothing."""
        b, symbol = self.b, self.b.lanes.symbol
        if x not in self._rows or not symbol or b.lanes.mask:
            return None
        offset = self._offset(x)
        step, rest = sizes.split(offset, symbol)
        moving = [each for each in sizes.symbols_of(rest) if symbol in sizes.free_symbols(each.size)]
        if step == 0 and len(moving) == 1:
            return self._repeated(x, moving[0])
        if moving or not isinstance(step, int):
            return None
        return self._shifted(x) if step == 1 else self._spaced(x, step)

    def _shifted(self, x: Expr) -> Reg | None:
        """From the middle read, moved by a few lanes. A load that straddles two cache lines costs double."""
        b, row, offset = self.b, self._rows[x], self._offset(x)
        middle = sorted(row)[len(row) // 2]
        shift = _constant_of(offset) - middle
        if abs(shift) not in _SHIFTS or b.lanes.live or x.dtype.itemsize < 4:
            return None
        return memory.load_beside(b, b.known[x.subject], x.index, self._value(row[middle]), shift)

    def _spaced(self, x: Expr, step: int) -> Reg | None:
        """One of several fields, such as R, G and B, that are loaded together."""
        b, row, offset = self.b, self._rows[x], self._offset(x)
        if not 0 < step <= WIDEST_SHUFFLE:
            return None
        own = _constant_of(offset)
        fields = [at for at in sorted(row) if (at - min(row)) // step == (own - min(row)) // step]
        key = (b.lanes.symbol, *(row[at] for at in fields))
        if key not in b.known:
            block: Block = b.known[x.subject]
            b.known[key] = memory.load_span(b, block, offset - own + fields[0], step, fields[-1] - fields[0] + 1)
        picks = [lane * step + own - fields[0] for lane in range(b.lanes.count)]
        return self._repeating_lane_zero(b.shuffle(b.known[key], None, picks))

    def _repeated(self, x: Expr, quotient: Symbol) -> Reg | None:
        """As `np.repeat` reads: each element serves a few lanes in turn."""
        b, lanes = self.b, self.b.lanes
        if not isinstance(quotient, Derived) or quotient.function != "floordiv" or not lanes.starts_evenly:
            return None
        (index, times), step = quotient.operands, sizes.split(self._offset(x), quotient)[0]
        if not lanes.symbol or index != lanes.symbol.size or times not in (2, 4) or not isinstance(step, int):
            return None
        assert isinstance(times, int)
        count = lanes.count // times
        left = lanes.live_count and (lanes.live_count + (times - 1)) / times
        fewer = Lanes(count, quotient_symbol := b.known.setdefault(("lanes of", quotient), Symbol()), live_count=left)
        fewer = dataclasses.replace(fewer, live=left and b.vector(range(count), I16) < left)
        b.bind(quotient_symbol, b.binary("udiv", b.known[lanes.symbol], times))
        with b.changed(lanes=fewer, straightened=b.straightened | {quotient: quotient_symbol.size}):
            loaded = self._spaced(x, step)
        return loaded and self._repeating_lane_zero(b.shuffle(loaded, None, [at // times for at in range(lanes.count)]))

    def _repeating_lane_zero(self, x: Reg) -> Reg:
        live = self.b.lanes.live
        return self.b.select(live, x, self.b.shuffle(x, None, [0] * x.lanes)) if live else x


def _constant_of(offset: Dim) -> int:
    return sizes.terms_of(offset).get((), 0)
