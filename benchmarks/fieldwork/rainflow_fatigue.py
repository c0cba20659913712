"""Rainflow cycle counting of a strain-gauge record and Miner damage with Goodman correction."""

import numpy as np

KIND = "scalar-loop"


def turning_points(x):
    points = [x[0]]
    for i in range(1, len(x) - 1):
        if (x[i] - x[i - 1]) * (x[i + 1] - x[i]) < 0:
            points.append(x[i])
    points.append(x[-1])
    return points


def inputs(size, rng):
    n = {"small": 150, "medium": 45_000, "large": 450_000}[size]
    return (np.round(400 * np.sin(np.arange(n) / 9) + rng.normal(200, 150, n)).astype(np.int64),)


def run(counts, mpa_per_count=0.21, ultimate=620.0):
    stack, cycles = [], []
    for point in turning_points(counts):
        stack.append(point)
        while len(stack) >= 4:
            inner = abs(stack[-2] - stack[-3])
            if inner > abs(stack[-1] - stack[-2]) or inner > abs(stack[-3] - stack[-4]):
                break
            cycles.append((inner / 2, (stack[-2] + stack[-3]) / 2))
            del stack[-3:-1]
    amp, mean = np.array(cycles).T * mpa_per_count
    equivalent = amp / (1 - mean / ultimate)
    return equivalent, np.sum((equivalent / 90) ** 3) / 2e6, np.array(stack)
