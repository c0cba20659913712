"""Linear algebra on tiny matrices, written out in scalars so that it can run inside a native loop.

The scalars are Python floats: as in LAPACK under NumPy, the work is in double precision and never warns. A matrix that
is singular or nearly so, or not finite, is referred to NumPy, whose rounding decides whether that is an error.
Other matrices go to `factorisations.py`.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from sot.ops.lapack import Lapack
from sot.ops.rules.arguments import need, numbers
from sot.ops.rules.factorisations import factorise
from sot.ops.symbolic import Stage, count, is_array, rule

Rows: TypeAlias = list[list[Any]]
Formula: TypeAlias = Callable[..., tuple[Any, Any]]  # Gives the values, and whether they cannot be trusted.

_LARGEST = 4
_SAFE_RATIO = 2.0**-40  # Of a determinant to its bound. Rounding alone cannot raise a singular matrix to this.
_SAFE_SCALES = (1e-70, 1e70)  # No product of four such numbers leaves the range of a double.


def _is_tiny(a: Any) -> bool:
    is_real = a.dtype.kind in "biu" or a.dtype in (np.float32, np.float64)
    return is_real and all(isinstance(extent, int) and 0 < extent <= _LARGEST for extent in a.shape[-2:])


def _rows(g: Stage, a: Any) -> Rows:
    need(a.ndim == 2)
    return [[g.call(float, a[i, j]) for j in range(a.shape[1])] for i in range(a.shape[0])]


def _square(g: Stage, a: Any) -> Rows:
    rows = _rows(g, a)
    need(len(rows) == len(rows[0]))
    return rows


def _dtype(*arrays: Any) -> type:
    return np.float32 if all(a.dtype == np.float32 for a in arrays) else np.float64


def _scales(rows: Rows) -> list[Any]:
    """The size of each column. Their product bounds the determinant."""
    return [functools.reduce(operator.add, map(abs, column)) for column in zip(*rows, strict=True)]


def _divisor(pivot: Any) -> Any:
    return pivot + (pivot == 0)  # Python would raise, where the result is not going to be used.


def _eliminate(g: Stage, rows: Rows) -> Any:
    """Make the leading square of `rows` upper triangular, with partial pivoting. Gives its determinant."""
    determinant: Any = 1.0
    for k in range(len(rows)):
        for i in range(k + 1, len(rows)):
            upper, lower = rows[k][k:], rows[i][k:]
            swapped, kept = [*lower, *upper, -determinant], [*upper, *lower, determinant]
            *both, determinant = g.choose(abs(lower[0]) > abs(upper[0]), swapped, kept)
            rows[k][k:], rows[i][k:] = both[: len(upper)], both[len(upper) :]
        for row in rows[k + 1 :]:
            factor = row[k] / _divisor(rows[k][k])
            row[k + 1 :] = [x - factor * y for x, y in zip(row[k + 1 :], rows[k][k + 1 :], strict=True)]
        determinant = determinant * rows[k][k]
    return determinant


def _solve(g: Stage, matrix: Rows, right: Rows) -> tuple[Rows, Any]:
    """The solution, and whether it cannot be trusted."""
    n, rows = len(matrix), [[*a, *b] for a, b in zip(matrix, right, strict=True)]
    determinant = _eliminate(g, rows)
    solution: Rows = [row[n:] for row in rows]
    for k in reversed(range(n)):
        for j in range(k + 1, n):
            solution[k] = [x - rows[k][j] * y for x, y in zip(solution[k], solution[j], strict=True)]
        solution[k] = [x / _divisor(rows[k][k]) for x in solution[k]]
    is_regular = abs(determinant) > _SAFE_RATIO * functools.reduce(operator.mul, _scales(matrix))
    is_finite = g.call(math.isfinite, functools.reduce(operator.add, _scales(solution)))
    return solution, g.call(operator.not_, is_regular & is_finite)


def _apply(g: Stage, formula: Formula, function: Any, *arrays: Any) -> Any:
    """`function(*arrays)`, for one matrix or a stack of them."""
    arrays = tuple(numbers(g, x) for x in arrays)
    if not all(map(_is_tiny, arrays)):
        need(arrays[-1].ndim == arrays[0].ndim or (arrays[0].ndim, arrays[-1].ndim) == (2, 1))
        need(all(g.equal(x.shape[0], arrays[0].shape[0]) for x in arrays if x.ndim == 3))
        routine = function.__name__.replace("cholesky", "cholesky_lo") + "1" * (arrays[-1].ndim == 1)
        return factorise(g, Lapack(function, routine), *arrays)
    if arrays[0].ndim > 2:
        result = _for_each(g, formula, function, arrays)
    else:
        values, trouble = formula(g, *arrays)
        result = g.call(np.array, values, np.float64)
        g.refer(trouble, function, *arrays, into=result)
    return result.astype(_dtype(*arrays), copy=False)


def _for_each(g: Stage, formula: Formula, function: Any, arrays: Sequence[Any]) -> Any:
    stack, last = arrays[0].shape[:-2], arrays[-1]
    need(all(x.ndim == arrays[0].ndim and all(map(g.equal, x.shape, stack)) for x in arrays))
    need(all(x.type.is_c_contiguous or (x.ndim == 3 and x.type.order[0] == 0) for x in arrays))
    total, core = count(stack), () if function is np.linalg.det else g.constant(last.shape[-2:])
    flat = [x if x.ndim == 3 else x.reshape(total, *x.shape[-2:]) for x in arrays]
    result = g.call(np.empty, (*stack, *core))
    places, troubles = result.reshape(total, *core), g.call(np.zeros, total, bool)

    def apply_once(at: Any) -> list[Any]:
        values, troubles[at] = formula(g, *(x[at] for x in flat))
        for index in np.ndindex(core):
            places[(at, *index)] = functools.reduce(operator.getitem, index, values)
        return []

    g.loop_natively(total, apply_once, [], False, function, *arrays, into=result)
    g.refer(troubles.any(), function, *arrays, into=result)
    return result


def _inverse(g: Stage, a: Any) -> tuple[Any, Any]:
    matrix = _square(g, a)
    return _solve(g, matrix, np.eye(len(matrix)).tolist())


def _solution(g: Stage, a: Any, b: Any) -> tuple[Any, Any]:
    matrix, right = _square(g, a), _rows(g, b[:, None] if b.ndim == 1 else b)
    need(len(right) == len(matrix))
    solution, trouble = _solve(g, matrix, right)
    return [x for (x,) in solution] if b.ndim == 1 else solution, trouble


def _determinant(g: Stage, a: Any) -> tuple[Any, Any]:
    rows, (low, high) = _square(g, a), _SAFE_SCALES
    is_safe = functools.reduce(
        operator.and_, [(scale < high) & ((scale > low) | (scale == 0)) for scale in _scales(rows)]
    )
    return _eliminate(g, rows) + 0.0, g.call(operator.not_, is_safe)  # NumPy gives no negative zero.


def _factor(g: Stage, a: Any) -> tuple[Any, Any]:
    matrix = _square(g, a)
    factor: Rows = [[0.0] * len(matrix) for _ in matrix]
    is_definite: Any = True
    for i, row in enumerate(matrix):
        for j in range(i + 1):
            rest = row[j]
            for k in range(j):
                rest = rest - factor[i][k] * factor[j][k]
            factor[i][j] = g.call(math.sqrt, abs(rest)) if i == j else rest / _divisor(factor[j][j])
        is_definite = is_definite & (rest > _SAFE_RATIO * abs(row[i]))
    return factor, g.call(operator.not_, is_definite)


@rule(np.linalg.inv)
def inv(g: Stage, a: Any) -> Any:
    return _apply(g, _inverse, np.linalg.inv, a)


@rule(np.linalg.solve)
def solve(g: Stage, a: Any, b: Any) -> Any:
    return _apply(g, _solution, np.linalg.solve, a, b)


@rule(np.linalg.det)
def det(g: Stage, a: Any) -> Any:
    result = _apply(g, _determinant, np.linalg.det, a)
    return result[()] if is_array(result) and not result.ndim else result


@rule(np.linalg.cholesky)
def cholesky(g: Stage, a: Any, /) -> Any:
    return _apply(g, _factor, np.linalg.cholesky, a)
