"""Functions of segments, and scans by any ufunc. Each is a loop in a kernel, and NumPy's own call elsewhere."""

from __future__ import annotations

from typing import Any

import numpy as np

from sot.ops import inference
from sot.ops.elementwise import Fill
from sot.ops.reductions import Reduce
from sot.ops.rules.arguments import axis_of, is_small, need, numbers
from sot.ops.symbolic import Stage, is_array

_USUAL_REPEATS = 8
_MOST_REPEATS = 1 << 31  # Of one element. A sum of these does not wrap.


def _need_integers(vector: Any) -> None:
    need(is_array(vector) and vector.ndim == 1 and vector.dtype.kind in "iu" and np.can_cast(vector.dtype, np.intp))
    need(vector.dtype.isnative)


def reduce_at(ufunc: np.ufunc, g: Stage, array: Any, indices: Any, axis: Any = 0) -> Any:
    _need_integers(indices)
    a = numbers(g, array)
    need(axis_of(g, axis, a.ndim) == 0 and (a.ndim == 1 or a.type.is_c_contiguous) and a.dtype.kind != "c")
    need(ufunc in (np.add, np.maximum, np.minimum, np.logical_or, np.logical_and, np.bitwise_or))
    need(a.dtype.kind != "f" or ufunc is not np.bitwise_or)
    dtype, length, count = ufunc.reduce(np.ones(1, a.dtype)).dtype, a.shape[0], indices.size
    result = g.emit(Fill(dtype), None, count, *a.shape[1:])

    def reduce_segment(at: Any) -> list[Any]:
        start = g.call(int, indices[at])
        following = g.call(int, indices[g.call(min, at + 1, count - 1)])
        (stop,) = g.choose(at + 1 < count, [following], [length])
        segment = a[start : g.call(max, stop, start + 1)]
        total = g.emit(Reduce(ufunc, (0,), False, dtype, seeded=ufunc.identity is None), segment)
        if ufunc is np.add and dtype.kind == "f":  # Unlike a plain sum, this does not start from +0.0.
            total = np.where(np.signbit(segment).all(axis=0), -np.abs(total), total)[()]
        result[at] = total
        return []

    is_outside = ((indices < 0) | (indices.astype(np.intp, copy=False) >= length)).any()
    g.loop_natively(count, reduce_segment, [], is_outside, ufunc.reduceat, a, indices, into=result)
    return result


def repeat_each(g: Stage, a: Any, repeats: Any) -> Any:
    """`np.repeat(a, repeats, axis=0)`, with a count for each element."""
    _need_integers(repeats)
    need(g.equal(repeats.size, a.shape[0]))
    repeats = repeats.astype(np.intp, copy=False)
    g.refer(((repeats < 0) | (repeats > _MOST_REPEATS)).any(), np.repeat, a, repeats, 0)
    result = g.emit(Fill(a.dtype), None, g.call(max, g.call(int, repeats.sum()), 0), *a.shape[1:])

    def fill_segment(at: Any, start: Any) -> list[Any]:
        stop = start + g.call(int, repeats[at])
        # Later segments overwrite the excess. A length that seldom changes keeps the branches predictable.
        result[start : g.call(max, stop, start + _USUAL_REPEATS) if a.ndim == 1 else stop] = a[at]
        return [stop]

    g.loop_natively(a.shape[0], fill_segment, [0], False, np.repeat, a, repeats, 0, into=result)
    return result


def running_values(ufunc: np.ufunc, g: Stage, a: Any, is_seeded: bool) -> Any:
    """`ufunc.accumulate` of a short vector, for any ufunc. If `is_seeded`, its identity comes first, as in `reduce`."""
    need(a.ndim == 1 and ufunc.nin == 2 and ufunc.nout == 1 and a.dtype in (np.float32, np.float64, np.int64))
    need(set(inference.resolve_loop(ufunc, [a.dtype] * 2)) == {a.dtype} and is_small(g, a.size))
    if is_seeded:
        a = np.concatenate([g.call(np.full, 1, ufunc.identity, a.dtype), a])
    result = a.copy()

    def step(at: Any) -> list[Any]:
        result[at + 1] = ufunc(result[at], result[at + 1])
        return []

    g.loop_natively(g.call(max, a.size - 1, 0), step, [], False, ufunc.accumulate, a, into=result)
    return result
