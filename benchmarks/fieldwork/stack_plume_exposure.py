"""Mean and peak ground-level concentrations around industrial stacks from hourly Gaussian plumes."""

from dataclasses import dataclass

import numpy as np

KIND = "elementwise"

# open-country spread by stability class: lateral slope, vertical slope, vertical roll-off and its power
SPREAD = {
    "A": (0.22, 0.20, 0.0, 0.0),
    "B": (0.16, 0.12, 0.0, 0.0),
    "C": (0.11, 0.08, 2e-4, 0.5),
    "D": (0.08, 0.06, 1.5e-3, 0.5),
    "E": (0.06, 0.03, 3e-4, 1.0),
    "F": (0.04, 0.016, 3e-4, 1.0),
}


@dataclass
class Stack:
    x: float
    y: float
    height: float
    emission: float
    buoyancy: float

    def effective_height(self, wind):
        if self.buoyancy < 55:
            return self.height + 21.4 * self.buoyancy**0.75 / wind
        return self.height + 38.7 * self.buoyancy**0.6 / wind


def inputs(size, rng):
    n, hours, count = {"small": (8, 3, 2), "medium": (45, 240, 4), "large": (45, 2000, 5)}[size]
    sources = rng.uniform([-600, -600, 25, 5, 10], [600, 600, 80, 60, 90], (count, 5))
    stability = "".join(rng.choice(list(SPREAD), hours))
    return sources, rng.uniform(2, 9, hours), rng.vonmises(4.2, 1.0, hours), stability, np.linspace(-5000, 5000, n)


def plume(stack, east, north, wind, direction, stability):
    dx, dy = east - stack.x, north - stack.y
    along = -dx * np.sin(direction) - dy * np.cos(direction)
    across = dx * np.cos(direction) - dy * np.sin(direction)
    downwind = along > 10
    x, y = along[downwind], across[downwind]
    ay, az, bz, power = SPREAD[stability]
    sy = ay * x / np.sqrt(1 + 1e-4 * x)
    sz = az * x / (1 + bz * x) ** power
    exponent = 0.5 * ((y / sy) ** 2 + (stack.effective_height(wind) / sz) ** 2)
    conc = np.zeros_like(east)
    conc[downwind] = 1e6 * stack.emission / (np.pi * wind * sy * sz) * np.exp(-np.minimum(exponent, 60))
    return conc


def run(sources, wind, direction, stability, axis):
    stacks = [Stack(*row) for row in sources]
    east, north = np.meshgrid(axis, axis)
    mean, peak = np.zeros_like(east), np.zeros_like(east)
    exceedances = np.zeros(east.shape, dtype=int)
    for speed, bearing, category in zip(wind, direction, stability):
        hourly = sum(plume(stack, east, north, speed, bearing, category) for stack in stacks)
        mean += hourly / len(wind)
        np.maximum(peak, hourly, out=peak)
        exceedances += hourly > 50
    return mean, peak, exceedances
