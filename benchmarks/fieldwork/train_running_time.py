"""Minimum running time and traction energy of a regional train over a line with gradients, limits and stops."""

import math

import numpy as np

KIND = "scalar-loop"


def inputs(size, rng):
    sections = {"small": 2, "medium": 300, "large": 3000}[size]
    limit = np.repeat(rng.choice([60, 80, 100, 120, 160], sections), 40) / 3.6
    limit[::400] = 0.0
    limit[-1] = 0.0
    train = {"mass": 220e3, "power": 2.6e6, "max_effort": 200e3, "braking": 0.7, "davis": (2400.0, 35.0, 6.2)}
    return limit, np.repeat(rng.normal(0, 0.006, sections), 40), train, 10.0


def resistance(v, gradient, train):
    a, b, c = train["davis"]
    return a + b * v + c * v * v + train["mass"] * 9.81 * gradient


def run(limit, gradient, train, ds):
    n, inertia = len(limit), 1.08 * train["mass"]
    envelope = limit.copy()
    for i in range(n - 2, -1, -1):
        deceleration = train["braking"] + 9.81 * gradient[i]
        envelope[i] = min(limit[i], math.sqrt(envelope[i + 1] ** 2 + 2 * deceleration * ds))

    speed, clock = np.zeros(n), np.zeros(n)
    drawn = recovered = 0.0
    for i in range(n - 1):
        v = speed[i]
        effort = min(train["max_effort"], train["power"] / max(v, 0.1))
        drag = resistance(v, gradient[i], train)
        v_next = min(envelope[i + 1], math.sqrt(max(v * v + 2 * ds * (effort - drag) / inertia, 1.0)))
        work = 0.5 * inertia * (v_next**2 - v * v) + drag * ds
        if work > 0:
            drawn += work / 0.86
        else:
            recovered -= 0.6 * work
        speed[i + 1] = v_next
        clock[i + 1] = clock[i] + 2 * ds / (v + v_next)
        if limit[i + 1] == 0:
            clock[i + 1] += 45.0
    return speed, clock, drawn / 3.6e6, recovered / 3.6e6
