"""Decompression stops for a table of nitrox dives from the Buhlmann 16-compartment model of tissue gas loading."""

import math

import numpy as np

KIND = "scalar-loop"

HALF_TIMES = [5.0, 8.0, 12.5, 18.5, 27.0, 38.3, 54.3, 77.0, 109.0, 146.0, 187.0, 239.0, 305.0, 390.0, 498.0, 635.0]
A = [2 / t ** (1 / 3) for t in HALF_TIMES]
B = [1.005 - 1 / math.sqrt(t) for t in HALF_TIMES]


def inputs(size, rng):
    n = {"small": 1, "medium": 90, "large": 900}[size]
    return rng.uniform(24, 42, n), rng.uniform(20, 40, n), rng.choice([0.21, 0.25, 0.28], n), 0.8


def breathe(tissues, start, end, minutes, nitrogen):
    inspired = (1.013 + start / 10 - 0.0627) * nitrogen
    rate = (end - start) / 10 / minutes * nitrogen
    for i, half_time in enumerate(HALF_TIMES):
        k = math.log(2) / half_time
        tissues[i] = inspired + rate * (minutes - 1 / k) - (inspired - tissues[i] - rate / k) * math.exp(-k * minutes)


def ceiling(tissues, gf):
    tolerated = max((p - a * gf) / (gf / b + 1 - gf) for p, a, b in zip(tissues, A, B))
    return 10 * (tolerated - 1.013)


def run(depths, bottom_times, oxygen, gradient_factor):
    stops, surfacing = np.zeros((len(depths), 15), dtype=int), []
    for dive, (depth, minutes, o2) in enumerate(zip(depths, bottom_times, oxygen)):
        tissues = [0.751] * 16
        breathe(tissues, 0.0, depth, depth / 18, 1 - o2)
        breathe(tissues, depth, depth, minutes, 1 - o2)
        for level in range(int(depth // 3) - 1, -1, -1):
            target = 3.0 * level
            while ceiling(tissues, gradient_factor) > target:
                breathe(tissues, depth, depth, 1.0, 1 - o2)
                stops[dive, level + 1] += 1
            breathe(tissues, depth, target, (depth - target) / 9, 1 - o2)
            depth = target
        surfacing.append(tissues)
    return stops, np.array(surfacing)
