"""Problem-table energy targets and grand composite curves of a process site over a range of approach temperatures."""

from collections import namedtuple

import numpy as np

KIND = "scalar-loop"

Stream = namedtuple("Stream", "supply target cp")


def inputs(size, rng):
    n, ndt = {"small": (16, 6), "medium": (200, 36), "large": (800, 80)}[size]
    streams = []
    for i in range(n):
        lo = int(rng.integers(20, 260))
        hi = lo + int(rng.integers(15, 160))
        cp = float(rng.lognormal(2.5, 0.6))
        streams.append(Stream(hi, lo, cp) if i % 2 else Stream(lo, hi, cp))
    return streams, [5.0 + 0.5 * k for k in range(ndt)]


def problem_table(streams, dtmin):
    shifted = []
    for s in streams:
        if s.supply > s.target:
            shifted.append((s.target - dtmin / 2, s.supply - dtmin / 2, s.cp))
        else:
            shifted.append((s.supply + dtmin / 2, s.target + dtmin / 2, -s.cp))
    temps = sorted({t for lo, hi, _ in shifted for t in (lo, hi)}, reverse=True)
    cascade = [0.0]
    for top, bottom in zip(temps, temps[1:]):
        net_cp = sum(cp for lo, hi, cp in shifted if lo <= bottom and hi >= top)
        cascade.append(cascade[-1] + net_cp * (top - bottom))
    cascade = np.array(cascade)
    return np.array(temps), cascade - cascade.min()


def run(streams, approaches):
    hot_duty = sum(s.cp * (s.supply - s.target) for s in streams if s.supply > s.target)
    rows = []
    for dtmin in approaches:
        temps, gcc = problem_table(streams, dtmin)
        q_hot, q_cold = gcc[0], gcc[-1]
        area = (hot_duty - q_cold) / (0.3 * (dtmin + 10))  # shortcut estimate, U = 0.3 kW/m2K
        cost = 120 * q_hot + 10 * q_cold + 0.2 * 2500 * area**0.83
        rows.append((dtmin, temps[gcc.argmin()], q_hot, q_cold, cost))
    best = min(rows, key=lambda row: row[-1])
    return np.array(rows), best[0], problem_table(streams, best[0])
