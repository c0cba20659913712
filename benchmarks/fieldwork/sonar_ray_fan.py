"""Trace a fan of sound rays through a measured ocean profile and bin their energy into a transmission-loss section."""

import numpy as np

KIND = "indexing"
RTOL = 1e-6


def inputs(size, rng):
    rays, steps = {"small": (24, 16), "medium": (900, 500), "large": (5000, 2000)}[size]
    z = np.linspace(0, 3000, 121)
    temp = 2.5 + 17 * np.exp(-z / 450) + rng.normal(0, 0.005, z.size)
    salinity = 34.7 + 0.7 * np.exp(-z / 300)
    return z, temp, salinity, np.deg2rad(np.linspace(-22, 22, rays)), 310.0, steps, 30.0


def mackenzie(T, S, D):
    c = 1448.96 + 4.591 * T - 5.304e-2 * T**2 + 2.374e-4 * T**3 + 1.340 * (S - 35)
    return c + 1.630e-2 * D + 1.675e-7 * D**2 - 1.025e-2 * T * (S - 35) - 7.139e-13 * T * D**3


def thorp(khz):
    f2 = khz**2
    return 0.11 * f2 / (1 + f2) + 44 * f2 / (4100 + f2) + 2.75e-4 * f2 + 0.003


def bottom_reflection(grazing, density=1.7, index=0.95 + 0.008j):
    root = np.sqrt(index**2 - np.cos(grazing) ** 2)
    return np.abs((density * np.sin(grazing) - root) / (density * np.sin(grazing) + root)) ** 2


def run(zgrid, temp, salinity, launch, source_depth, steps, dr, khz=1.5, nbins=60):
    c = mackenzie(temp, salinity, zgrid)
    dcdz = np.gradient(c, zgrid)
    H, h = zgrid[-1], zgrid[1] - zgrid[0]

    def lookup(z):
        i = np.clip((z / h).astype(int), 0, len(c) - 2)
        w = z / h - i
        return (1 - w) * c[i] + w * c[i + 1], (1 - w) * dcdz[i] + w * dcdz[i + 1]

    theta = launch.copy()
    z = np.full(theta.shape, source_depth)
    power = np.cos(launch) * (launch[1] - launch[0])
    delay = np.zeros_like(z)
    bounces = np.zeros(z.shape, dtype=np.int32)
    field = np.zeros((nbins, steps))
    for n in range(steps):
        speed, grad = lookup(z + 0.5 * dr * np.tan(theta))
        mid = theta - 0.5 * dr * grad / speed
        theta -= dr * grad / speed
        z += dr * np.tan(mid)
        ds = dr / np.cos(mid)
        delay += ds / speed
        power *= 10 ** (-thorp(khz) * ds / 1e4)

        up, down = z < 0, z > H
        z[up] *= -1
        power[up] *= 0.9
        if down.any():
            z[down] = 2 * H - z[down]
            power[down] *= bottom_reflection(np.abs(theta[down]))
            bounces += down
        theta[up | down] *= -1
        cell = np.minimum((z / H * nbins).astype(int), nbins - 1)
        field[:, n] = np.bincount(cell, weights=power, minlength=nbins) / ((n + 1) * dr * H / nbins)
    return -10 * np.log10(field + 1e-13), delay, bounces
