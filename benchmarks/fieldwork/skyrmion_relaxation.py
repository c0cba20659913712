"""Damped Landau-Lifshitz relaxation of a skyrmion in a chiral magnetic film, tracking its topological charge."""

import numpy as np

KIND = "stencil"


def inputs(size, rng):
    n, steps = {"small": (10, 2), "medium": (64, 150), "large": (128, 480)}[size]
    y, x = np.mgrid[:n, :n] - (n - 1) / 2
    theta, phi = np.pi * np.exp(-np.hypot(x, y) / 5), np.arctan2(y, x) + np.pi / 2
    m = np.stack([np.sin(theta) * np.cos(phi), np.sin(theta) * np.sin(phi), np.cos(theta)], axis=-1)
    return normalise(m + rng.normal(0, 0.02, m.shape)), rng.normal(0.03, 0.003, (n, n)), steps


def normalise(m):
    return m / np.linalg.norm(m, axis=-1, keepdims=True)


def effective_field(m, anisotropy, dmi, applied):
    east, west = np.roll(m, -1, axis=1), np.roll(m, 1, axis=1)
    north, south = np.roll(m, -1, axis=0), np.roll(m, 1, axis=0)
    field = east + west + north + south - 4 * m
    ddx, ddy = east - west, north - south
    field[..., 0] -= dmi * ddy[..., 2]
    field[..., 1] += dmi * ddx[..., 2]
    field[..., 2] += applied + 2 * anisotropy * m[..., 2] - dmi * (ddx[..., 1] - ddy[..., 0])
    return field


def topological_charge(m):
    return np.sum(m * np.cross(np.gradient(m, axis=1), np.gradient(m, axis=0))) / (4 * np.pi)


def run(m, anisotropy, steps, dmi=0.3, applied=0.05, damping=0.8, dt=0.08):
    charge = []
    for step in range(steps):
        torque = np.cross(m, effective_field(m, anisotropy, dmi, applied))
        m = normalise(m - dt / (1 + damping**2) * (torque + damping * np.cross(m, torque)))
        if step % 10 == 0:
            charge.append(topological_charge(m))
    return m, np.array(charge)
