"""Banded dynamic time warping of a heartbeat against a template."""

import math

import numpy as np

KIND = "scalar-loop"


def znorm(x):
    return (x - x.mean()) / x.std()


def inputs(size, rng):
    n, band = {"small": (20, 4), "medium": (600, 35), "large": (2000, 110)}[size]
    t = np.linspace(0, 1, n)
    template = np.exp(-(((t - 0.35) / 0.04) ** 2)) + 0.3 * np.exp(-(((t - 0.7) / 0.09) ** 2))
    return np.interp(t**1.1, t, template) + rng.normal(0, 0.02, n), template, band


def run(beat, template, band):
    a, b = znorm(beat), znorm(template)
    n, m = len(a), len(b)
    D = np.full((n + 1, m + 1), np.inf)
    D[0, 0] = 0
    for i in range(1, n + 1):
        for j in range(max(1, i - band), min(m, i + band) + 1):
            cost = (a[i - 1] - b[j - 1]) ** 2
            D[i, j] = cost + min(D[i - 1, j], D[i, j - 1], D[i - 1, j - 1])
    return math.sqrt(D[n, m] / n), D[1:].min(axis=1)
