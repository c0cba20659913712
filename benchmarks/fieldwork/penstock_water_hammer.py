"""Pressure surges in a hydropower penstock for several valve closure times, by the method of characteristics."""

import numpy as np

KIND = "slice-loop"
G = 9.81


def inputs(size, rng):
    reaches, steps, cases = {"small": (12, 14, 1), "medium": (160, 1300, 3), "large": (400, 5500, 6)}[size]
    diameter = np.linspace(2.4, 1.9, reaches) + rng.normal(0, 0.003, reaches)
    plant = {"length": 1200.0, "wave_speed": 1100.0, "head": 240.0, "flow": 12.0, "friction": 0.014}
    return plant, diameter, np.linspace(3.0, 6.0, cases), steps


def transient(plant, diameter, closure, steps):
    dx = plant["length"] / len(diameter)
    dt = dx / plant["wave_speed"]
    area = np.pi * diameter**2 / 4
    b = plant["wave_speed"] / (G * area)
    resistance = plant["friction"] * dx / (2 * G * diameter * area**2)
    q = np.full(len(diameter) + 1, plant["flow"])
    h = plant["head"] - np.concatenate(([0.0], np.cumsum(resistance))) * plant["flow"] ** 2
    valve = q[-1] ** 2 / (2 * h[-1])
    highest, lowest, at_valve = h.copy(), h.copy(), np.empty(steps)
    for n in range(steps):
        cp, bp = h[:-1] + b * q[:-1], b + resistance * np.abs(q[:-1])
        cm, bm = h[1:] - b * q[1:], b + resistance * np.abs(q[1:])
        q[1:-1] = (cp[:-1] - cm[1:]) / (bp[:-1] + bm[1:])
        h[1:-1] = cp[:-1] - bp[:-1] * q[1:-1]
        q[0] = (plant["head"] - cm[0]) / bm[0]
        cv = valve * max(1 - (n + 1) * dt / closure, 0.0) ** 3
        q[-1] = -bp[-1] * cv + np.sqrt((bp[-1] * cv) ** 2 + 2 * cv * cp[-1])
        h[-1] = cp[-1] - bp[-1] * q[-1]
        np.maximum(highest, h, out=highest)
        np.minimum(lowest, h, out=lowest)
        at_valve[n] = h[-1]
    return highest, lowest, at_valve


def run(plant, diameter, closure_times, steps):
    elevation = np.linspace(plant["head"] - 25, 0, len(diameter) + 1)
    results = []
    for closure in closure_times:
        highest, lowest, at_valve = transient(plant, diameter, closure, steps)
        wall = 1000 * G * (highest - elevation)[1:] * diameter / (2 * 160e6)
        results.append({"valve_head": at_valve, "wall_thickness": wall, "least_head": (lowest - elevation).min()})
    return results
