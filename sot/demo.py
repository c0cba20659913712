"""A few ordinary NumPy programs, timed as they are and under `sot.trace`."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from rich.console import Console
from rich.table import Table

from sot.tracing import trace

_TIMED_SECONDS = 0.3
_TOLERANCE = 1e-9


def smooth_heat(plate: np.ndarray, steps: int) -> np.ndarray:
    plate = plate.copy()
    for _ in range(steps):
        plate[1:-1, 1:-1] = 0.25 * (plate[:-2, 1:-1] + plate[2:, 1:-1] + plate[1:-1, :-2] + plate[1:-1, 2:])
    return plate


def kernel_density(samples: np.ndarray, grid: np.ndarray, width: float) -> np.ndarray:
    distance = (grid[:, None] - samples[None, :]) / width
    return np.exp(-0.5 * distance**2).mean(axis=1) / (width * np.sqrt(2 * np.pi))


def warping_distance(a: np.ndarray, b: np.ndarray) -> float:
    cost = np.full((len(a) + 1, len(b) + 1), np.inf)
    cost[0, 0] = 0.0
    for i in range(len(a)):
        for j in range(len(b)):
            cost[i + 1, j + 1] = abs(a[i] - b[j]) + min(cost[i, j], cost[i, j + 1], cost[i + 1, j])
    return cost[-1, -1]


def orbit(position: np.ndarray, velocity: np.ndarray, dt: float, steps: int) -> np.ndarray:
    path = np.empty((steps, 3))
    for step in range(steps):
        velocity = velocity - dt * position / np.sqrt(np.sum(position * position)) ** 3
        position = position + dt * velocity
        path[step] = position
    return path


class Program(NamedTuple):
    title: str
    function: Callable[..., Any]
    args: tuple[Any, ...]


def _programs(n: int) -> Iterator[Program]:
    rng = np.random.default_rng(0)
    yield Program("heat on a plate", smooth_heat, (rng.random((n, n)), 100))
    yield Program("kernel density", kernel_density, (rng.normal(size=40 * n), np.linspace(-4, 4, n), 0.2))
    yield Program("time warping", warping_distance, (rng.random(n), rng.random(n)))
    yield Program("a planet's orbit", orbit, (np.array([1.0, 0, 0]), np.array([0, 1.1, 0.1]), 1e-3, 40 * n))


def _timed(function: Callable[..., Any], args: tuple[Any, ...]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = function(*args)
    return time.perf_counter() - start, result


def _best_time(function: Callable[..., Any], args: tuple[Any, ...], seconds: float) -> float:
    deadline = time.perf_counter() + seconds
    best, _ = _timed(function, args)
    while time.perf_counter() < deadline:
        best = min(best, _timed(function, args)[0])
    return best


def main(quick: bool = False) -> int:
    """Print the table. The exit status is 1 if any result differs."""
    console, table = Console(), Table("program", box=None)
    for heading in ("NumPy", "sot", "speed-up", "first call", "results"):
        table.add_column(heading, justify="right")
    size, seconds = (24, 0.0) if quick else (400, _TIMED_SECONDS)
    all_agree = True
    for title, function, args in _programs(size):
        with console.status(title):
            traced = trace(function)
            first, result = _timed(traced, args)
            agrees = np.allclose(result, function(*args), rtol=_TOLERANCE, atol=_TOLERANCE)
            plain, fast = _best_time(function, args, seconds), _best_time(traced, args, seconds)
        all_agree &= agrees
        times = f"{plain * 1e3:.2f} ms", f"{fast * 1e3:.2f} ms", f"[bold]{plain / fast:.1f}x", f"{first:.2f} s"
        table.add_row(title, *times, "[green]agree" if agrees else "[red]DIFFER")
    console.print(table)
    console.print(f"\nThe first call compiles. The programs are in {__file__}", markup=False, soft_wrap=True)
    return int(not all_agree)
