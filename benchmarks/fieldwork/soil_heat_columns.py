"""Implicit heat conduction in many soil columns, with the Thomas algorithm swept over depth."""

import numpy as np

KIND = "slice-loop"


def thomas(a, b, c, d):
    n = len(d)
    cp, x = np.empty_like(d), np.empty_like(d)
    cp[0], x[0] = c[0] / b[0], d[0] / b[0]
    for k in range(1, n):
        m = b[k] - a[k] * cp[k - 1]
        cp[k] = c[k] / m
        x[k] = (d[k] - a[k] * x[k - 1]) / m
    for k in reversed(range(n - 1)):
        x[k] -= cp[k] * x[k + 1]
    return x


def inputs(size, rng):
    nz, ncol, hours = {"small": (8, 10, 3), "medium": (40, 500, 192), "large": (40, 2000, 900)}[size]
    air = 283 + 8 * np.sin(np.arange(hours) * np.pi / 12)[:, None] + rng.normal(0, 1, (hours, ncol))
    return rng.uniform(2e-7, 9e-7, (nz, ncol)), air


def run(diffusivity, air, dz=0.05, dt=3600.0):
    r = diffusivity * dt / dz**2
    lower, upper = -r, np.vstack([-r[1:], np.zeros(r.shape[1])])
    diag = 1 - lower - upper
    T = np.full(r.shape, 281.0)
    probe = np.zeros_like(air)
    for hour, surface in enumerate(air):
        T[0] += r[0] * surface
        T = thomas(lower, diag, upper, T)
        probe[hour] = T[3]
    return T, probe
