"""A complex matrix product as two real ones: `a @ b` is `a.real @ b + a.imag @ (1j * b)`, with `b` seen as reals."""

from __future__ import annotations

import functools

from sot.codegen.machine.llvm import I64, Emitter, Reg
from sot.codegen.routines import matrices
from sot.codegen.routines.matrices import Matrix
from sot.codegen.routines.support import Routine

_MOST_TERMS, _MOST_COLUMNS = 64, 64  # Of a block of the right factor. Both forms of it fit any panel.


@functools.cache
def multiply(kind: str) -> Routine:
    """As `matrices.multiply`, with strides that count complex numbers, and a panel that is twice as long."""

    def multiply_complex(b: Emitter, rows: Reg, columns: Reg, terms: Reg, *arguments: Reg) -> None:
        left, right = (Matrix(data, down * 2, across * 2) for data, down, across in (arguments[:3], arguments[3:6]))
        result, (adds, panel) = Matrix(arguments[6], arguments[7] * 2, b.const(2, I64)), arguments[8:]
        plain = b.offset(panel, matrices.panel_size(b.target, kind), kind)
        forms = [plain, b.offset(plain, 2 * _MOST_TERMS * _MOST_COLUMNS, kind)]
        with b.loop(0, columns, _MOST_COLUMNS) as first, b.loop(0, b.intrinsic("smax", terms, 1), _MOST_TERMS) as start:
            span, depth = (
                b.intrinsic("smin", columns - first, _MOST_COLUMNS),
                b.intrinsic("smin", terms - start, _MOST_TERMS),
            )
            _copy_and_turn(b, kind, depth, span, right.after(kind, start, first), forms)
            with b.loop(0, 2) as part:
                factor = b.offset(left.at(kind, 0, start), part, kind), left.down, left.across
                block = b.select(part.eq(0), *forms), span * 2, 1
                target = result.at(kind, 0, first), result.down
                matrices.multiply(kind)(
                    b, rows, span * 2, depth, *factor, *block, *target, adds | (start + part > 0), panel
                )

    real = matrices.multiply(kind)
    return Routine("void", real.kinds, multiply_complex, library=f"multiply_complex.{kind}")


def _copy_and_turn(b: Emitter, kind: str, depth: Reg, span: Reg, block: Matrix, forms: list[Reg]) -> None:
    with b.loop(0, depth) as term, b.loop(0, span) as column:
        number, place = b.load(block.at(kind, term, column), kind, 2), (term * span + column) * 2
        b.store(number, b.offset(forms[0], place, kind))
        b.store(b.shuffle(number, -number, [3, 0]), b.offset(forms[1], place, kind))
