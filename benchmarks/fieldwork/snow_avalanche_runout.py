"""Depth-averaged dense snow avalanche with Voellmy friction running down a gully onto a fan."""

from types import SimpleNamespace

import numpy as np

KIND = "stencil"
RTOL = 1e-6

G = 9.81
H_DRY = 1e-3


def inputs(size, rng):
    ny, nx, steps = {"small": (10, 20, 5), "medium": (60, 130, 90), "large": (130, 280, 300)}[size]
    dx = 1200 / nx
    y, x = np.mgrid[0:ny, 0:nx] * dx
    y -= y.mean()
    dem = 450 * np.exp(-x / 480) * (1 - 0.06 * np.exp(-((y / 90) ** 2))) + rng.normal(0, 0.05, x.shape)
    slab = 1.6 * np.maximum(0, 1 - ((x - 160) / 90) ** 2 - (y / 120) ** 2)
    return dem, slab, dx, steps, {"mu": 0.2, "xi": 1800.0, "rho": 300.0}


def velocity(U):
    return U[1:] * U[0] / (U[0] ** 2 + H_DRY**2)


def rusanov(U, normal):
    """Flux difference along the last axis; `normal` is the momentum component across the faces."""
    U = np.pad(U, ((0, 0), (0, 0), (1, 1)), mode="edge")
    un = velocity(U)[normal - 1]
    F = U * un
    F[normal] += 0.5 * G * U[0] ** 2
    c = np.abs(un) + np.sqrt(G * U[0])
    face = 0.5 * (F[..., 1:] + F[..., :-1] - np.maximum(c[:, 1:], c[:, :-1]) * np.diff(U))
    return np.diff(face)


def run(dem, slab, dx, steps, snow):
    snow = SimpleNamespace(**snow)
    zy, zx = np.gradient(dem, dx)
    cos_slope = 1 / np.sqrt(1 + zx**2 + zy**2)
    downhill = -G * np.array([zx, zy]) * cos_slope**2
    U = np.zeros((3,) + dem.shape)
    U[0] = slab
    peak = np.zeros_like(dem)
    t, speed = 0.0, np.zeros_like(dem)
    for _ in range(steps):
        dt = 0.35 * dx / (np.max(speed + np.sqrt(G * U[0])) + 10)
        U -= dt / dx * (rusanov(U, 1) + rusanov(U.swapaxes(1, 2), 2).swapaxes(1, 2))
        np.maximum(U[0], 0, out=U[0])
        U[1:] += dt * U[0] * downhill
        speed = np.hypot(*velocity(U))
        drag = snow.mu * G * cos_slope / (speed + 0.01) + G * speed / (snow.xi * (U[0] + H_DRY))
        U[1:] /= 1 + dt * drag
        np.maximum(peak, snow.rho * speed**2 * np.tanh(U[0] / 0.1) / 1000, out=peak)
        t += dt
    zones = np.select([peak > 30, peak > 3], [2, 1], default=0)
    return U[0], peak, zones, dx * np.nonzero(zones.any(axis=0))[0].max(initial=0), t
