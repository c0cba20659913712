"""Polynomials, with the highest power first."""

from __future__ import annotations

from typing import Any

import numpy as np

from sot.ops.elementwise import Iota
from sot.ops.rules.arguments import array, flag, is_small, known_integer, need, numbers
from sot.ops.symbolic import Stage, rule

_LONGEST_WRITTEN_OUT = 32


@rule(np.polyval)
def polyval(g: Stage, p: Any, x: Any) -> Any:
    p, x = numbers(g, p), array(g, x)
    need(p.ndim == 1)
    total = np.zeros_like(x)
    if isinstance(p.size, int) and p.size <= _LONGEST_WRITTEN_OUT:
        for power in range(p.size):
            total = total * x + p[power]
        return total
    # With no coefficients, the result has the class and the dtype of the zeros.
    need(np.result_type(x.dtype, p.dtype) == x.dtype and x.dtype.kind in "fc")
    if not x.ndim:
        g.ensure(p.size - 1)

    def step(power: Any) -> list[Any]:
        total[...] = total * x + p[power]
        return []

    g.loop_natively(p.size, step, [], False, np.polyval, p, x, into=total)
    return total if x.ndim else total[()]


@rule(np.polyder)
def polyder(g: Stage, p: Any, m: Any = 1) -> Any:
    p, m = numbers(g, p), known_integer(g, m)
    need(p.ndim == 1 and 0 < m <= _LONGEST_WRITTEN_OUT and p.dtype.kind in "if" and p.dtype.itemsize == 8)
    for _ in range(m):
        p = p[:-1]
        p = p * (p.size - g.emit(Iota(), p.size))
    p[:-1] * (p.size - 1 - g.emit(Iota(), p[:-1].size))  # NumPy takes one step too many, which may warn.
    return p


@rule(np.vander)
def vander(g: Stage, x: Any, N: Any = None, increasing: Any = False) -> Any:
    x = numbers(g, x)
    need(x.ndim == 1)
    columns = x.size if N is None else known_integer(g, N)
    need(g.proves(columns - 1) and is_small(g, columns))
    result = g.call(np.empty, (x.size, columns), np.promote_types(x.dtype, int))
    rising = result if flag(g, increasing) else result[:, ::-1]
    rising[:, 0] = 1
    if g.size(columns) != 1:
        rising[:, 1:] = np.cumprod(np.broadcast_to(x.astype(result.dtype)[:, None], (x.size, columns - 1)), axis=1)
    return result
