"""Sterilisation value and vitamin retention in a conduction-heated can through a retort cycle."""

import numpy as np

KIND = "stencil"


def inputs(size, rng):
    nr, nz, steps, dt = {"small": (5, 6, 8, 30.0), "medium": (20, 28, 900, 4.0), "large": (40, 56, 5200, 0.9)}[size]
    retort = np.interp(np.linspace(0, 1, steps), [0, 0.08, 0.75, 0.82, 1], [70, 123, 123, 30, 25])
    can = {"radius": 0.0365, "half_height": 0.053, "alpha": 1.55e-7, "fill_temp": 72.0}
    return can, retort + rng.normal(0, 0.15, steps), nr, nz, dt


def rate(temp, reference, z_value):
    return 10 ** ((temp - reference) / z_value)


def run(can, retort, nr, nz, dt):
    dr, dz = can["radius"] / nr, can["half_height"] / nz
    r = ((np.arange(nr) + 0.5) * dr)[:, None]
    temp = np.full((nr + 2, nz + 2), can["fill_temp"])
    f0 = np.zeros((nr, nz))
    cook = np.zeros((nr, nz))
    cold_spot = np.empty(len(retort))
    for n, medium in enumerate(retort):
        temp[0, :] = temp[1, :]  # axis
        temp[:, 0] = temp[:, 1]  # mid-plane
        temp[-1, :] = 2 * medium - temp[-2, :]
        temp[:, -1] = 2 * medium - temp[:, -2]
        inner = temp[1:-1, 1:-1]
        radial = (temp[2:, 1:-1] - 2 * inner + temp[:-2, 1:-1]) / dr**2 + (temp[2:, 1:-1] - temp[:-2, 1:-1]) / (
            2 * r * dr
        )
        axial = (temp[1:-1, 2:] - 2 * inner + temp[1:-1, :-2]) / dz**2
        inner += can["alpha"] * dt * (radial + axial)
        f0 += rate(inner, 121.1, 10.0) * dt / 60
        cook += rate(inner, 121.1, 27.0) * dt / 60
        cold_spot[n] = inner[0, 0]
    volume = np.broadcast_to(r, f0.shape)
    thiamine = np.average(10 ** (-cook / 160), weights=volume)
    return {"f0_min": f0.min(), "f0": f0, "thiamine_retained": thiamine, "cold_spot": cold_spot}
