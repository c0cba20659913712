"""`np.block`, as nested concatenations."""

from __future__ import annotations

from typing import Any

import numpy as np

from sot.ops.rules.arguments import need, numbers
from sot.ops.rules.joins import concatenate
from sot.ops.rules.views import with_rank
from sot.ops.symbolic import Stage, rule


def _depth(nest: Any) -> int:
    need(type(nest) is not tuple)
    if type(nest) is not list:
        return 0
    depths = set(map(_depth, nest))
    need(len(depths) == 1)
    return 1 + depths.pop()


def _as_arrays(g: Stage, nest: Any, found: list[Any]) -> Any:
    if type(nest) is list:
        return [_as_arrays(g, item, found) for item in nest]
    found.append(numbers(g, nest))
    return found[-1]


def _joined(g: Stage, nest: Any, depth: int, ndim: int) -> Any:
    if not depth:
        return with_rank(nest, ndim)
    pieces, axis = [_joined(g, item, depth - 1, ndim) for item in nest], ndim - depth
    need(all(g.equal(piece.shape[d], pieces[0].shape[d]) for piece in pieces for d in range(ndim) if d != axis))
    return concatenate(g, pieces, axis)


@rule(np.block)
def block(g: Stage, arrays: Any) -> Any:
    """NumPy builds a large result in another way. Only cases where both ways agree are taken, errors included."""
    depth = _depth(arrays)
    need(depth)
    pieces: list[Any] = []
    nest = _as_arrays(g, arrays, pieces)
    need(len({piece.dtype for piece in pieces}) <= 2)  # Promotion is not associative.
    need(all(piece.type.stepping_order == sorted(piece.type.stepping_order) for piece in pieces))
    return _joined(g, nest, depth, max(depth, *(piece.ndim for piece in pieces)))
