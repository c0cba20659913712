"""Loads a workload, and judges its results.

A workload is a module with `inputs(size, rng) -> tuple`, `run(*inputs)` and `KIND`. It may also have `RTOL`, and
`port(engine)`, which returns `run` rewritten for a peer.
"""

from __future__ import annotations

import importlib.util
import inspect
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

SIZES = ("small", "medium", "large")


def load(path: Path) -> ModuleType:
    """A fresh copy of the module, which an engine may change."""
    spec = importlib.util.spec_from_file_location(f"workload_{path.stem}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _leaves(value: Any) -> Iterator[np.ndarray]:
    if isinstance(value, dict):
        value = [value[key] for key in sorted(value, key=str)]
    elif hasattr(value, "__dict__") and not (hasattr(value, "dtype") or inspect.isroutine(value)):
        value = list(vars(value).values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _leaves(item)
    elif hasattr(value, "dtype") or isinstance(value, int | float | complex):
        yield np.asarray(value)


def _arrays_agree(got: np.ndarray, want: np.ndarray, rtol: float | None, same_dtypes: bool) -> bool:
    if got.shape != want.shape or (same_dtypes and got.dtype != want.dtype):
        return False
    if want.dtype.kind not in "fc":
        return np.array_equal(got, want)
    tolerance = rtol or max(float(np.finfo(x.dtype).eps) for x in (got, want) if x.dtype.kind in "fc") ** 0.5
    scale = float(np.abs(want[np.isfinite(want)]).max(initial=0))
    return np.allclose(got, want, rtol=tolerance, atol=tolerance * scale, equal_nan=True)


def agree(got: Any, want: Any, rtol: float | None = None, same_dtypes: bool = True) -> bool:
    """Whether the numbers inside two values match. This catches gross errors; tests/cases tests exactness."""
    ours, theirs = list(_leaves(got)), list(_leaves(want))
    return len(ours) == len(theirs) and all(
        _arrays_agree(a, b, rtol, same_dtypes) for a, b in zip(ours, theirs, strict=True)
    )
