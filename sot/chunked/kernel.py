"""The task that runs a fused group of Dask's ops on one chunk."""

from __future__ import annotations

import functools
import pickle
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from dask.array import chunk, reductions

from sot.chunked.calls import Compile


def _astype(x: np.ndarray, astype_dtype: np.dtype, **options: Any) -> np.ndarray:
    return x.astype(astype_dtype, **options)


def _count_and_total(x: np.ndarray, dtype: np.dtype, **options: Any) -> dict[str, np.ndarray]:
    total = np.sum(x, dtype=dtype, **options)
    return {"n": np.full(total.shape, x.size // total.size, dtype), "total": total}


# Dask's own functions on chunks, as they act on a NumPy array that is not empty.
ELEMENTWISE_EQUIVALENTS = {chunk.astype: _astype}
REDUCTION_EQUIVALENTS = {
    reductions.chunk_max: np.max,
    reductions.chunk_min: np.min,
    reductions.mean_chunk: _count_and_total,
}
_EQUIVALENTS = {id(theirs): ours for theirs, ours in (ELEMENTWISE_EQUIVALENTS | REDUCTION_EQUIVALENTS).items()}


class Versions(NamedTuple):
    plain: Callable[..., Any]  # For an empty chunk, or one that is masked, sparse or on a GPU.
    compiled: Callable[..., Any]


class ChunkKernel:
    """Holds its recipe as bytes, so that a worker compiles once however many tasks bring it."""

    def __init__(self, source: str, objects: dict[str, Any], jit: Compile) -> None:
        self.recipe = pickle.dumps((source, objects, jit))

    def __call__(self, *operands: Any) -> Any:
        plain, compiled = build(self.recipe)
        is_ordinary = all(np.isscalar(x) or (type(x) is np.ndarray and x.size) for x in operands)
        return (compiled if is_ordinary else plain)(*operands)


def _define(source: str, objects: dict[str, Any]) -> Callable[..., Any]:
    scope = {"__name__": "fused_chunk", **objects}
    exec(compile(source, "<fused chunk>", "exec"), scope)
    return scope["fused"]


@functools.lru_cache(maxsize=256)
def build(recipe: bytes) -> Versions:
    source, objects, jit = pickle.loads(recipe)
    traceable = {name: _EQUIVALENTS.get(id(value), value) for name, value in objects.items()}
    return Versions(_define(source, objects), jit(_define(source, traceable)))
