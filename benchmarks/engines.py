"""The ways to run a workload. Each imports its tool only when it is chosen."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from benchmarks.workload import load

SOT_OPTIONS = {"sot": {}, "sot-whole": {"fullgraph": True}, "sot-numpy": {"backend": "numpy"}}
PORTS = ("numba-port", "jax-port")
ENGINES = ("numpy", *SOT_OPTIONS, *PORTS, "numba", "numba-par", "jax", "torch", "c")


def _with_numba(run: Callable[..., Any], parallel: bool) -> Callable[..., Any]:
    import numba

    scope = run.__globals__
    for name, value in list(scope.items()):
        if inspect.isfunction(value) and value.__globals__ is scope and name not in ("inputs", "port"):
            scope[name] = numba.njit(value, parallel=parallel)
    return numba.njit(run, parallel=parallel)


def _with_jax(run: Callable[..., Any], args: tuple[Any, ...]) -> Callable[..., Any]:
    import jax

    run.__globals__["np"] = jax.numpy
    static = [at for at, arg in enumerate(args) if isinstance(arg, int | str) or callable(arg)]
    return jax.jit(run, static_argnums=static)


def build(engine: str, module: ModuleType, args: tuple[Any, ...], c_folder: Path | None) -> Callable[..., Any]:
    if engine in PORTS:
        return module.port(engine)
    if engine in SOT_OPTIONS:
        import sot

        return sot.trace(module.run, **SOT_OPTIONS[engine])
    if engine in ("numba", "numba-par"):
        return _with_numba(module.run, parallel=engine == "numba-par")
    if engine == "jax":
        return _with_jax(module.run, args)
    if engine == "torch":
        import torch

        return torch.compile(module.run)
    if engine == "c":
        return load(c_folder / Path(module.__file__).name).run
    return module.run
