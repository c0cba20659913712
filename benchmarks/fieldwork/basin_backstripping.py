"""Backstripping of wells, with decompaction, and a fit of the stretching factor to their tectonic subsidence."""

import numpy as np

KIND = "scalar-loop"
RTOL = 1e-7

# surface porosity, compaction coefficient (1/km), grain density: Sclater & Christie
LITHOLOGY = {
    "shale": (0.63, 0.51, 2720),
    "sand": (0.49, 0.27, 2650),
    "chalk": (0.70, 0.71, 2710),
    "shaly sand": (0.56, 0.39, 2680),
}
RHO_W, RHO_M = 1030, 3330


def inputs(size, rng):
    nwells, nunits = {"small": (2, 5), "medium": (50, 18), "large": (110, 32)}[size]
    ages = np.linspace(0, 140, nunits + 1)[:-1]
    wells = []
    for _ in range(nwells):
        thickness = rng.gamma(4, 1, nunits) * np.linspace(0.6, 1.6, nunits) / nunits
        rocks = [list(LITHOLOGY)[k] for k in rng.integers(0, 4, nunits)]
        wells.append((np.r_[0, thickness.cumsum()], rocks, rng.uniform(0.02, 0.25, nunits)))
    return wells, ages


def pore_space(top, base, phi0, c):
    return phi0 / c * (np.exp(-c * top) - np.exp(-c * base))


def decompact(solid, top, phi0, c):
    base = top + solid / (1 - phi0 * np.exp(-c * top))
    while True:
        misfit = base - top - pore_space(top, base, phi0, c) - solid
        base -= misfit / (1 - phi0 * np.exp(-c * base))
        if abs(misfit) < 1e-9:
            return base


def backstrip(tops, rocks, water_depth):
    n = len(rocks)
    solid = [tops[i + 1] - tops[i] - pore_space(tops[i], tops[i + 1], *LITHOLOGY[rocks[i]][:2]) for i in range(n)]
    burial = np.zeros((n, n))
    tectonic = np.zeros(n)
    for stage in range(n):
        z = weight = 0.0
        for unit in range(stage, n):
            phi0, c, rho_grain = LITHOLOGY[rocks[unit]]
            base = decompact(solid[unit], z, phi0, c)
            weight += rho_grain * solid[unit] + RHO_W * (base - z - solid[unit])
            burial[stage, unit] = z = base
        tectonic[stage] = z * (RHO_M - weight / z) / (RHO_M - RHO_W) + water_depth[stage]
    return burial, tectonic


def run(wells, ages):
    beta = np.linspace(1.05, 4, 120)[:, None]
    thermal = 3.2 * beta / np.pi * np.sin(np.pi / beta) * (1 - np.exp(-(140 - ages) / 62.8))
    model = thermal + 0.8 * (1 - 1 / beta)
    results = [backstrip(*well) for well in wells]
    curves = np.array([tectonic for _, tectonic in results])
    stretch = np.array([beta[((model - y) ** 2).sum(axis=1).argmin(), 0] for y in curves])
    return curves, stretch, np.array([burial[:, -1] for burial, _ in results])
