"""Day-evening-night noise level around a runway from segmented departure tracks, and the people annoyed by it."""

from typing import NamedTuple

import numpy as np

KIND = "program"

LOG_DISTANCE = np.log10([61, 122, 192, 305, 610, 1219, 1920, 3048, 4877, 7620, 30000])
NPD_SEL = np.array([106.0, 102.0, 99.0, 95.7, 90.2, 83.8, 79.1, 73.8, 67.9, 61.6, 38.0])
PERIOD_WEIGHT = 10 ** (np.array([0, 5, 10]) / 10)


class Flight(NamedTuple):
    path: np.ndarray
    speed: np.ndarray
    offset_db: float
    movements: np.ndarray


def inputs(size, rng):
    n, routes, points = {"small": (10, 2, 4), "medium": (80, 8, 12), "large": (180, 16, 20)}[size]
    flights = []
    for _ in range(routes):
        s = np.linspace(0, 16e3, points)
        heading = rng.normal(0, 0.6) * np.clip((s - 4e3) / 6e3, 0, 1)
        xy = np.cumsum(np.diff(s, prepend=0) * np.array([np.cos(heading), np.sin(heading)]), axis=1)
        height = 5 + rng.uniform(0.07, 0.12) * np.maximum(s - 1800, 0)
        flights.append(Flight(np.vstack([xy, height]).T, 70 + s / 300, rng.normal(0, 3), rng.poisson([25, 7, 2])))
    return flights, np.linspace(-3e3, 15e3, n), np.linspace(-7e3, 7e3, n), rng.lognormal(2, 1, (n, n))


def lateral_attenuation(ground, height):
    beta = np.degrees(np.arctan2(height, ground))
    by_angle = np.where(beta < 50, 1.137 - 0.0229 * beta + 9.72 * np.exp(-0.142 * beta), 0.0)
    return by_angle * np.minimum(1.089 * (1 - np.exp(-0.00274 * ground)), 1.0)


def event_energy(flight, receivers):
    energy = 0.0
    for a, b, speed in zip(flight.path[:-1], flight.path[1:], flight.speed):
        length = np.linalg.norm(b - a)
        axis = (b - a) / length
        along = (receivers - a) @ axis
        slant = np.maximum(np.linalg.norm(np.cross(receivers - a, axis), axis=-1), 30.0)
        nearest = a + np.clip(along, 0, length)[..., None] * axis
        ground = np.linalg.norm((receivers - nearest)[..., :2], axis=-1)
        sel = np.interp(np.log10(slant), LOG_DISTANCE, NPD_SEL) + flight.offset_db + 10 * np.log10(82.3 / speed)
        sel -= lateral_attenuation(ground, nearest[..., 2])
        a1, a2 = -along / (1.3 * slant), (length - along) / (1.3 * slant)
        fraction = (a2 / (1 + a2**2) + np.arctan(a2) - a1 / (1 + a1**2) - np.arctan(a1)) / np.pi
        energy = energy + fraction * 10 ** (sel / 10)
    return energy


def run(flights, x, y, population):
    X, Y = np.meshgrid(x, y)
    receivers = np.dstack([X, Y, np.full_like(X, 1.2)])
    total = sum(f.movements @ PERIOD_WEIGHT * event_energy(f, receivers) for f in flights)
    lden = 10 * np.log10(total / 86400 + 1e3)  # 30 dB background
    exposed, _ = np.histogram(lden, bins=[45, 50, 55, 60, 65, 70, 120], weights=population)
    loud = lden > 45
    annoyed = (-50.9693 + 1.0168 * lden[loud] + 0.0072 * lden[loud] ** 2) / 100
    return lden, exposed, float(np.minimum(annoyed, 1) @ population[loud])
