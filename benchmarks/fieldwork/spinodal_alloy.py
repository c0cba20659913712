"""Cahn-Hilliard demixing of a binary alloy on a periodic grid, early stage."""

import numpy as np

KIND = "stencil"


def laplacian(f, h):
    return (np.roll(f, 1, 0) + np.roll(f, -1, 0) + np.roll(f, 1, 1) + np.roll(f, -1, 1) - 4 * f) / h**2


def free_energy(c, kappa, h):
    gx = (np.roll(c, -1, axis=0) - c) / h
    gy = (np.roll(c, -1, axis=1) - c) / h
    return np.sum(c**2 * (1 - c) ** 2 + 0.5 * kappa * (gx**2 + gy**2)) * h**2


def inputs(size, rng):
    n, steps = {"small": (16, 2), "medium": (192, 130), "large": (480, 200)}[size]
    return 0.45 + 0.04 * rng.standard_normal((n, n)), steps


def run(c0, steps, kappa=0.5, mobility=1.0, dt=0.01, h=1.0):
    c = c0.copy()
    history = []
    for step in range(steps):
        mu = 2 * c * (1 - c) * (1 - 2 * c) - kappa * laplacian(c, h)
        c += dt * mobility * laplacian(mu, h)
        if step % 10 == 0:
            history.append(free_energy(c, kappa, h))
    return c, np.array(history)
