"""Joins a function's fast path, for ordinary operands, to NumPy's loop for the rest.

A fast path has no branch, and raises no flag but underflow whatever it is given, so it needs no mask. It marks as
unusual every lane that it cannot compute, or for which NumPy would raise a flag. A NaN mostly just flows through it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from sot.codegen.arithmetic import formulas, inner_loops
from sot.codegen.machine.llvm import F32, Reg, Variable
from sot.codegen.values import elements
from sot.codegen.values.context import Context
from sot.codegen.values.elements import Complex, Element


class Outcome(NamedTuple):
    value: Element
    unusual: Reg | None = None


_Path = TypeVar("_Path", bound=Callable[..., Outcome])


def fast_path(function: Any, kind: str = "f") -> Callable[[_Path], _Path]:
    """Register a function of the context and the operands as the formula for a ufunc."""

    def register(path: _Path) -> _Path:
        formulas.formula(kind, function)(lambda b, dtype, *operands: compute(b, function, path, dtype, operands))
        formulas.LONG.add((function, kind))
        return path

    return register


def compute(
    b: Context, function: Any, path: Callable[..., Outcome], dtype: np.dtype, operands: Sequence[Element]
) -> Element | None:
    # Two floats fill half a register, and whatever lies in the other half would raise flags.
    is_partial = elements.kind_of(dtype) == F32 and max(map(elements.lanes_of, operands)) == 2
    last, has_one_base = elements.parts(operands[-1])[0], elements.lanes_of(operands[0]) == 1
    if is_partial or not formulas.long_formula_pays(b.target, function, last.constant, has_one_base and last.lanes > 1):
        return None
    value, unusual = path(b, *operands)
    if unusual is None:
        return value
    lanes = max(elements.lanes_of(value), unusual.lanes, b.lanes.mask.lanes if b.lanes.mask else 1)
    variables = [Variable(b, part.kind, lanes, part) for part in elements.parts(value)]
    with b.when(b.anywhere(unusual), rarely=True):
        dtypes = [*[dtype] * len(operands), dtype if isinstance(value, Complex) else elements.part_dtype(dtype)]
        # Only the unusual lanes change, so that no result depends on its neighbours.
        blend = elements.select(b, unusual, inner_loops.call(b, function, dtypes, operands), value)
        for variable, part in zip(variables, elements.parts(blend), strict=True):
            variable.set(part)
    return elements.from_parts(variable.get() for variable in variables)
