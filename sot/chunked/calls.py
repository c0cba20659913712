"""Recognises a call on Dask arrays, without importing Dask unless the user has."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from sot.disabling import disabled
from sot.frontend.shelter import BUILTINS

globals()["__builtins__"] = BUILTINS
Compile = Callable[[Callable[..., Any]], Callable[..., Any]]
_DEEPEST_NESTING = 4  # Also ends the search in a container that holds itself.


def dask_arrays_in(value: Any, depth: int = _DEEPEST_NESTING) -> list[Any]:
    array_class = getattr(sys.modules.get("dask.array"), "Array", None)
    if array_class is None:
        return []
    cls = type(value)
    if issubclass(cls, array_class):
        return [value]
    if not depth or not (cls in (list, dict) or issubclass(cls, tuple)):
        return []
    return [array for item in (value.values() if cls is dict else value) for array in dask_arrays_in(item, depth - 1)]


def call_on_dask(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], jit: Compile) -> Any:
    """Run the function as written, which only builds a task graph, and fuse the layers that it added."""
    from sot.chunked import layers

    given = {name for array in dask_arrays_in((args, kwargs)) for name in layers.names_in(array)}
    with disabled():  # Traced callees then add layers that can still be fused with the caller's.
        result = function(*args, **kwargs)
    layers.fuse(dask_arrays_in(result), given, jit)
    return result
