"""Linear algebra on small matrices, by NumPy's own calls of LAPACK. A large one gains nothing from a kernel."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from sot.ops.lapack import Lapack
from sot.ops.rules.arguments import class_of, flag, is_sequence, is_small, known_integer, need, numbers
from sot.ops.symbolic import Stage, is_array, rule, rule_for_each

_LARGEST = 1 << 13  # In elements. OpenBLAS starts its threads a little above this.
_ITERATIVE = ("eig", "svd", "lstsq")
_HIGHEST_POWER = 256
_EPSILON = float(np.finfo(float).eps)
_NAMED_RESULTS: dict[Any, Any] = {f: type(f(np.eye(1))) for f in (np.linalg.slogdet, np.linalg.eigh, np.linalg.svd)}


def factorise(g: Stage, op: Lapack, *operands: Any, tolerance: Any = None) -> Any:
    """As in NumPy, the work is in double precision, and results are single if all operands are."""
    arrays = [numbers(g, x) for x in operands]
    first = arrays[0]
    need(first.ndim in (2, 3) and all(x.dtype != np.float16 and is_small(g, x.size, _LARGEST) for x in arrays))
    need(first.ndim == 2 or all(x.type.is_c_contiguous for x in arrays))  # The results' layout follows.
    is_single = all(x.dtype.char in "fF" for x in arrays)
    arrays = [x.astype(complex if any(y.dtype.kind == "c" for y in arrays) else float, copy=False) for x in arrays]
    trouble = 0
    if op.routine.startswith(_ITERATIVE):  # LAPACK may print a complaint, which must come only once.
        trouble = g.call(int, ~functools.reduce(np.logical_and, [np.isfinite(x).all() for x in arrays]))
    results = g.emit_several(op, trouble, *arrays, *([] if tolerance is None else [g.call(np.array, tolerance, float)]))
    if is_single:
        results = [g.call(np.dtype({"d": "f", "D": "F"}.get(x.dtype.char, x.dtype)).type, x) for x in results]
    return _NAMED_RESULTS.get(op.function, lambda *parts: parts)(*results) if results[1:] else results[0]


@rule(np.linalg.slogdet)
def slogdet(g: Stage, a: Any) -> Any:
    return factorise(g, Lapack(np.linalg.slogdet, "slogdet"), a)


@rule_for_each({np.linalg.eigh: np.linalg.eigh, np.linalg.eigvalsh: np.linalg.eigvalsh})
def hermitian_spectrum(function: Any, g: Stage, a: Any, UPLO: Any = "L") -> Any:
    need(type(UPLO) is str and UPLO in ("L", "U"))
    return factorise(g, Lapack(function, f"{function.__name__}_{'lo' if UPLO == 'L' else 'up'}", (UPLO,)), a)


@rule(np.linalg.svd)
def svd(g: Stage, a: Any, full_matrices: Any = True, compute_uv: Any = True) -> Any:
    options = flag(g, full_matrices), flag(g, compute_uv)
    return factorise(g, Lapack(np.linalg.svd, "svd" + ("_f" if options[0] else "_s") * options[1], options), a)


@rule(np.linalg.svdvals)
def svdvals(g: Stage, x: Any, /) -> Any:
    return svd(g, x, compute_uv=False)


@rule(np.linalg.pinv)
def pinv(g: Stage, a: Any, rcond: Any = 1e-15) -> Any:
    need(is_array(a) and a.ndim == 2 and class_of(g, rcond) is float)
    u, s, vt = svd(g, np.conjugate(a) if a.dtype.kind == "c" else a, full_matrices=False)
    is_large = s > g.call(np.float64, rcond) * s.max()
    return vt.T @ (np.where(is_large, 1 / np.where(is_large, s, 1), 0)[:, None] * u.T)


def _least_squares(a: np.ndarray, b: np.ndarray, rcond: Any) -> tuple[Any, ...]:
    """As the routine gives them, there is a residual for each column even where it means nothing."""
    x, residuals, rank, s = np.linalg.lstsq(a, b, rcond[()])
    return x, residuals if residuals.size else np.zeros(b.shape[1]), rank, s


def _fit(g: Stage, a: Any, b: Any, rcond: Any) -> Any:
    need(is_array(a) and is_array(b) and a.ndim == 2 and b.ndim in (1, 2))
    columns = b if b.ndim == 2 else b[:, None]
    need(g.proves(columns.shape[1] - 1))
    x, *others = factorise(g, Lapack(_least_squares, "lstsq"), a, columns, tolerance=rcond)
    return x if b.ndim == 2 else x[:, 0].copy(), *others


@rule(np.linalg.lstsq)
def lstsq(g: Stage, a: Any, b: Any, rcond: Any = None) -> Any:
    need(is_array(a) and a.ndim == 2 and (rcond is None or class_of(g, rcond) in (int, float)))
    m, n = a.shape
    x, residuals, rank, s = _fit(g, a, b, _EPSILON * g.call(max, m, n) if rcond is None else rcond)
    (kept,) = g.choose(g.call(bool, (rank == n) & (m > n)), [residuals.size], [0])
    return x, residuals[:kept].copy(), rank, s


@rule(np.polyfit)
def polyfit(g: Stage, x: Any, y: Any, deg: Any, *, w: Any = None) -> Any:
    x, y, order = numbers(g, x), numbers(g, y), known_integer(g, deg) + 1
    given = [x, y, *([] if w is None else [w := numbers(g, w)])]
    need(all(v.ndim == 1 or (v is y and v.ndim == 2) for v in given) and order > 0)
    need(all((v.dtype == float or v.dtype.kind in "iu") for v in given))
    for v in given:
        g.ensure_equal(v.shape[0], x.size)
    g.refer(x.size == 0, np.polyfit, (), (), 0)
    powers, values = np.vander(x + 0.0, order), y + 0.0
    if w is not None:
        powers, values = powers * w[:, None], values * (w if y.ndim == 1 else w[:, None])
    scale, rcond = np.sqrt((powers * powers).sum(axis=0)), x.size * _EPSILON
    scaled, _, rank, s = _fit(g, powers / scale, values, rcond)
    result = (scaled.T / scale).T if y.ndim == 2 else scaled / scale
    is_doubtful = (rank != order) | (s.min() <= 16 * rcond * s.max())  # NumPy's rounding decides about a warning.
    g.refer(is_doubtful, np.polyfit, x, y, order - 1, None, False, w, into=result)
    return result


@rule(np.linalg.matrix_power)
def matrix_power(g: Stage, a: Any, n: Any) -> Any:
    a, n = numbers(g, a), known_integer(g, n)
    need(a.ndim == 2 and g.equal(*a.shape) and abs(n) <= _HIGHEST_POWER and is_small(g, a.size))
    if n == 0:
        result = np.empty_like(a)
        result[...] = g.call(np.eye, a.shape[0], dtype=a.dtype)
        return result
    square, factors = a if n > 0 else np.linalg.inv(a), []
    for at, bit in enumerate(reversed(f"{abs(n):b}")):
        square = square @ square if at else square
        factors += [square] * int(bit)
    return functools.reduce(np.matmul, factors[::-1] if abs(n) == 3 else factors)


@rule(np.linalg.multi_dot)
def multi_dot(g: Stage, arrays: Any) -> Any:
    need(is_sequence(arrays) and len(arrays) == 3 and all(is_array(x) and x.ndim in (1, 2) for x in arrays))
    a, b, c = arrays
    need(b.ndim == 2 and all(is_small(g, x.size) for x in arrays))
    (m, n), rows, columns = b.shape, a.shape[0] if a.ndim == 2 else 1, c.shape[1] if c.ndim == 2 else 1
    saving = m * columns * (rows + n) - rows * n * (m + columns)  # Of starting on the left, as NumPy reckons it.
    with g.certainly():
        if g.proves(saving - 1):
            return np.dot(np.dot(a, b), c)
        need(g.proves(-saving))
        return np.dot(a, np.dot(b, c))
