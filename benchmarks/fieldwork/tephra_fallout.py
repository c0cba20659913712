"""Ash load around a volcano from a Suzuki eruption column in layered winds, and the odds of roof collapse."""

import math

import numpy as np

KIND = "elementwise"


def inputs(size, rng):
    n, levels, winds = {"small": (12, 4, 1), "medium": (90, 14, 9), "large": (200, 24, 12)}[size]
    east, north = np.meshgrid(np.linspace(-20e3, 80e3, n), np.linspace(-50e3, 50e3, n))
    speed = rng.uniform(6, 18, (winds, 1)) * np.sin(np.linspace(0.3, 2.2, levels))
    bearing = np.radians(rng.normal(90, 25, (winds, 1)) + np.cumsum(rng.normal(0, 4, (winds, levels)), axis=1))
    eruption = dict(mass=4e11, top=16e3, median_phi=0.5, sigma_phi=1.8, shape=4.0, diffusion=2500.0)
    return east, north, speed, bearing, eruption


def settling_velocity(d, z, rho_p=1100.0, visc=1.8e-5):
    rho_a = 1.225 * math.exp(-z / 8200)
    stokes = 9.81 * d**2 * rho_p / (18 * visc)
    if stokes * d * rho_a / visc < 6:
        return stokes
    v = d * (4 * 9.81**2 * rho_p**2 / (225 * visc * rho_a)) ** (1 / 3)
    if v * d * rho_a / visc < 500:
        return v
    return math.sqrt(3.1 * 9.81 * d * rho_p / rho_a)


def deposit(east, north, u, v, eruption):
    dz = eruption["top"] / len(u)
    z = (np.arange(len(u)) + 0.5) * dz
    s = 1 - z / eruption["top"]
    release = s * np.exp(-eruption["shape"] * s)
    release /= release.sum()

    def finer(phi):
        return 0.5 * math.erfc((eruption["median_phi"] - phi) / (eruption["sigma_phi"] * math.sqrt(2)))

    load = np.zeros_like(east)
    for phi in range(-4, 5):
        mass = eruption["mass"] * (finer(phi + 0.5) - finer(phi - 0.5))
        dwell = np.array([dz / settling_velocity(1e-3 * 2.0**-phi, h) for h in z])
        for frac, t, x0, y0, h in zip(release, dwell.cumsum(), (u * dwell).cumsum(), (v * dwell).cumsum(), z):
            var = 2 * eruption["diffusion"] * t + (0.12 * h) ** 2
            load += mass * frac / (2 * np.pi * var) * np.exp(-((east - x0) ** 2 + (north - y0) ** 2) / (2 * var))
    return load


def run(east, north, speed, bearing, eruption):
    loads = np.stack([deposit(east, north, s * np.sin(b), s * np.cos(b), eruption) for s, b in zip(speed, bearing)])
    cell_km2 = (east[0, 1] - east[0, 0]) * (north[1, 0] - north[0, 0]) / 1e6
    isomass = np.array([(loads > level).sum(axis=(1, 2)) * cell_km2 for level in (1, 10, 100)])
    collapse = loads**4 / (loads**4 + 300.0**4)
    return loads.mean(axis=0), collapse.mean(axis=0), isomass
