"""Linear algebra on tiny matrices, written out in scalars so that it can run inside a native loop.

The scalars are Python floats: as in LAPACK under NumPy, the work is in double precision and never warns. A matrix that
is singular or nearly so, or not finite, is referred to NumPy, whose rounding decides whether that is an error.
"""

from __future__ import annotations

import functools
import math
import operator
from typing import Any, TypeAlias

import numpy as np

from sot.ops.rules.arguments import need
from sot.ops.symbolic import Stage, is_array, rule

Rows: TypeAlias = list[list[Any]]

_LARGEST = 4
_SAFE_RATIO = 2.0**-40  # Of a determinant to its bound. Rounding alone cannot raise a singular matrix to this.
_SAFE_SCALES = (1e-70, 1e70)  # No product of four such numbers leaves the range of a double.


def _rows(g: Stage, a: Any) -> Rows:
    need(is_array(a) and a.ndim == 2 and (a.dtype.kind in "biu" or a.dtype in (np.float32, np.float64)))
    need(all(isinstance(extent, int) and 0 < extent <= _LARGEST for extent in a.shape))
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


def _result(g: Stage, values: Any, trouble: Any, function: Any, *arrays: Any) -> Any:
    result = g.call(np.array, values, np.float64)
    g.refer(trouble, function, *arrays, into=result)
    return result.astype(_dtype(*arrays), copy=False)


@rule(np.linalg.inv)
def inv(g: Stage, a: Any) -> Any:
    matrix = _square(g, a)
    return _result(g, *_solve(g, matrix, np.eye(len(matrix)).tolist()), np.linalg.inv, a)


@rule(np.linalg.solve)
def solve(g: Stage, a: Any, b: Any) -> Any:
    need(is_array(b))
    matrix, right = _square(g, a), _rows(g, b[:, None] if b.ndim == 1 else b)
    need(len(right) == len(matrix))
    solution, trouble = _solve(g, matrix, right)
    return _result(g, [x for (x,) in solution] if b.ndim == 1 else solution, trouble, np.linalg.solve, a, b)


@rule(np.linalg.det)
def det(g: Stage, a: Any) -> Any:
    rows, (low, high) = _square(g, a), _SAFE_SCALES
    is_safe = functools.reduce(
        operator.and_, [(scale < high) & ((scale > low) | (scale == 0)) for scale in _scales(rows)]
    )
    determinant = _eliminate(g, rows) + 0.0  # NumPy gives no negative zero.
    return _result(g, determinant, g.call(operator.not_, is_safe), np.linalg.det, a)[()]


@rule(np.linalg.cholesky)
def cholesky(g: Stage, a: Any, /) -> Any:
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
    return _result(g, factor, g.call(operator.not_, is_definite), np.linalg.cholesky, a)
