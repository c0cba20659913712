"""Times one workload on one engine, in this process."""

from __future__ import annotations

import contextlib
import copy
import importlib
import re
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.engines import PORTS, SOT_OPTIONS, build
from benchmarks.workload import agree, load

Row = dict[str, Any]
TIMED_SECONDS = 0.6
SHORTEST_SAMPLE_SECONDS = 1e-3
LARGEST_BATCH = 256
BLAS_SPIN_SECONDS = 0.2


class Host:
    """Where an engine keeps its arrays."""

    largest_batch = LARGEST_BATCH

    def place(self, value: Any) -> Any:
        return value

    def finish(self, value: Any) -> Any:
        return value


class JaxDevice(Host):
    """JAX gets its inputs on its own device, outside the clock, and runs asynchronously."""

    largest_batch = 1

    def __init__(self) -> None:
        self.jax = importlib.import_module("jax")
        self.jax.config.update("jax_enable_x64", True)

    def place(self, value: Any) -> Any:
        placed = self.jax.tree.map(lambda x: self.jax.device_put(x) if isinstance(x, np.ndarray) else x, value)
        return self.finish(placed)

    def finish(self, value: Any) -> Any:
        return self.jax.block_until_ready(value)


def peak_megabytes(call: Callable[[], Any]) -> float:
    """How far resident memory rises during the call (Linux only; 0 elsewhere)."""

    def kilobytes(field: str) -> int:
        return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])

    with contextlib.suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")
        before = kilobytes("VmRSS")
        call()
        return (kilobytes("VmHWM") - before) / 1024
    return 0


def median_seconds(fn: Callable[..., Any], args: tuple[Any, ...], mutates: bool, host: Host) -> float:
    placed, samples, batch = host.place(args), [], 1
    deadline = time.perf_counter() + TIMED_SECONDS
    while len(samples) < 3 or time.perf_counter() < deadline:
        calls = [host.place(copy.deepcopy(args)) if mutates else placed for _ in range(batch)]
        start = time.perf_counter()
        for call in calls:
            result = fn(*call)
        host.finish(result)
        elapsed = time.perf_counter() - start
        del result
        if elapsed < SHORTEST_SAMPLE_SECONDS and batch < host.largest_batch and not samples:
            batch *= 4
        else:
            samples.append(elapsed / batch)
    return statistics.median(samples)


def measure(path: Path, engine: str, size: str, after: str | None = None, c_folder: Path | None = None) -> Row:
    module, plain = load(path), load(path)
    rtol, is_sot = getattr(module, "RTOL", None), engine in SOT_OPTIONS
    args = module.inputs(size, np.random.default_rng(1))
    host = JaxDevice() if engine.startswith("jax") else Host()
    sot = importlib.import_module("sot") if is_sot else None
    start = time.perf_counter()
    fn = build(engine, module, args, c_folder)
    setup = time.perf_counter() - start if is_sot else 0  # For the peers, that is their import.
    if after:
        fn(*host.place(plain.inputs(after, np.random.default_rng(3))))

    def checked_call(args: tuple[Any, ...]) -> tuple[float, bool, bool]:
        ours, theirs = host.place(copy.deepcopy(args)), copy.deepcopy(args)
        start = time.perf_counter()
        got = host.finish(fn(*ours))
        seconds = time.perf_counter() - start
        want = plain.run(*theirs)
        mutates = not agree(theirs, args, rtol=1e-300)
        if engine in PORTS:
            return seconds, agree(got, want, rtol, same_dtypes=False), mutates
        return seconds, agree((got, ours), (want, theirs), rtol, same_dtypes=is_sot), mutates

    first, is_right, mutates = checked_call(args)
    if not is_right:
        return {"fail": "wrong"}
    time.sleep(BLAS_SPIN_SECONDS)
    row = {"first": setup + first, "time": median_seconds(fn, args, mutates, host), "kind": module.KIND}
    if is_sot and not checked_call(plain.inputs(size, np.random.default_rng(2)))[1]:
        return {"fail": "wrong"}
    fresh = host.place(copy.deepcopy(args))
    row["peak_mb"] = peak_megabytes(lambda: host.finish(fn(*fresh)))
    if sot:
        stats = sot.stats(fn)
        row |= {"compiles": stats.compiles, "breaks": len(stats.breaks), "kernels": stats.kernels}
    return row
