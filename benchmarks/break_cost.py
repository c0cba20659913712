"""Measure what a graph break costs on each iteration of a loop, and that many of them use no more memory or stack.

python benchmarks/break_cost.py [--iterations N] [--backend native|numpy]
"""

from __future__ import annotations

import argparse
import inspect
import time
import tracemalloc
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

import sot

Opaque = Callable[[bytes], int]


def over_a_range(a: np.ndarray, opaque: Opaque) -> int:
    total = 0
    for i in range(len(a)):
        total += opaque(b"") + i
    return total


def over_an_array(a: np.ndarray, opaque: Opaque) -> float:
    total = 0.0
    for value in a:
        total += value
        opaque(b"")
    return total


def in_a_while_loop(a: np.ndarray, opaque: Opaque) -> int:
    i, n = 0, len(a)
    while i < n:
        i += opaque(b"") + 1
    return i


def _helper(opaque: Opaque) -> int:
    return opaque(b"") + 1


def in_a_callee(a: np.ndarray, opaque: Opaque) -> int:
    total = 0
    for _ in range(len(a)):
        try:
            total += _helper(opaque)
        except ValueError:
            return -1
    return total


def seconds(function: Callable[..., Any], a: np.ndarray) -> float:
    timings = []
    for _ in range(3):
        start = time.process_time()
        function(a, zlib.crc32)
        timings.append(time.process_time() - start)
    return min(timings)


def peak_bytes(function: Callable[..., Any], a: np.ndarray) -> int:
    tracemalloc.start()
    function(a, zlib.crc32)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def stack_growth(function: Callable[..., Any]) -> int:
    """How much deeper the last of a thousand calls is made than the second."""
    depths = []

    def probe(_: bytes) -> int:
        depths.append(len(inspect.stack(0)))
        return 0

    function(np.ones(1000), staticmethod(probe))  # sot does not look inside a staticmethod object.
    return depths[-1] - depths[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--iterations", type=int, default=1_000_000)
    parser.add_argument("--backend", default="native")
    options = parser.parse_args()
    a = np.ones(options.iterations)
    print(f"{'break':<18}{'plain us':>10}{'traced us':>11}{'peak KiB':>10}{'stack growth':>14}")
    for function in (over_a_range, over_an_array, in_a_while_loop, in_a_callee):
        traced = sot.trace(function, backend=options.backend)
        assert traced(a, zlib.crc32) == function(a, zlib.crc32)
        plain, compiled = (seconds(each, a) / len(a) * 1e6 for each in (function, traced))
        peak = peak_bytes(traced, a) / 1024
        print(f"{function.__name__:<18}{plain:>10.2f}{compiled:>11.2f}{peak:>10.1f}{stack_growth(traced):>14}")


if __name__ == "__main__":
    main()
