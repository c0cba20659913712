"""Plant biomass, soil water and overland flow on a grazed semi-arid hillslope under seasonal rainfall."""

from dataclasses import dataclass

import numpy as np

KIND = "stencil"


@dataclass
class Hillslope:
    uptake: float = 0.05
    efficiency: float = 10.0
    infiltration: float = 0.2
    evaporation: float = 0.2
    runoff_speed: float = 4.0
    dx: float = 2.0


def inputs(size, rng):
    n, days = {"small": (12, 3), "medium": (96, 130), "large": (200, 360)}[size]
    plants = np.where(rng.random((n, n)) < 0.2, 25.0, 2.0)
    rain = 1.1 * (1 + 0.6 * np.sin(2 * np.pi * np.arange(days) / 365)) * rng.gamma(4, 0.25, days)
    return plants, rng.uniform(0.22, 0.28, (n, n)), rain, Hillslope()


def laplacian(field, dx):
    padded = np.pad(field, 1, mode="wrap")
    return (padded[2:, 1:-1] + padded[:-2, 1:-1] + padded[1:-1, 2:] + padded[1:-1, :-2] - 4 * field) / dx**2


def run(plants, mortality, rain, slope):
    dt = 0.5 * slope.dx / slope.runoff_speed
    soil, surface = np.full_like(plants, 4.0), np.full_like(plants, 8.0)
    biomass = []
    for today in rain:
        soaking = slope.infiltration * (plants + 1.0) / (plants + 5.0)
        for _ in range(round(1 / dt)):
            drawn = slope.uptake * soil / (soil + 5.0) * plants
            soaked = soaking * surface
            downhill = slope.runoff_speed * (np.roll(surface, 1, axis=0) - surface) / slope.dx
            surface = surface + dt * (today - soaked + downhill)
            soil = soil + dt * (soaked - drawn - slope.evaporation * soil)
            plants = plants + dt * (slope.efficiency * drawn - mortality * plants)
        plants = plants + 0.1 * laplacian(plants, slope.dx)
        soil = soil + 0.1 * laplacian(soil, slope.dx)
        biomass.append(plants.mean())
    return plants, soil, np.array(biomass), np.mean(1 - np.exp(-plants / 10), axis=1)
