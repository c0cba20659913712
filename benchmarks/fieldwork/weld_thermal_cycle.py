"""Peak temperature and time spent between 800 and 500 C in a steel plate under a moving welding arc."""

import numpy as np

KIND = "stencil"

DENSITY, AMBIENT = 7850.0, 20.0


def inputs(size, rng):
    ny, nx, steps = {"small": (10, 16, 5), "medium": (50, 120, 280), "large": (100, 240, 900)}[size]
    return 100 + rng.normal(0, 1, (ny, nx)), rng.normal(2400, 50, steps), 0.005, 0.004


def conductivity(T):
    return np.maximum(54 - 0.0333 * T, 27.3)


def heat_capacity(T):
    return 470 + 0.2 * T + 700 * np.exp(-(((T - 735) / 60) ** 2))


def run(preheat, power, speed, thickness, dx=1e-3, dt=0.015, radius=0.004):
    T, peak, dwell = preheat.copy(), preheat.copy(), np.zeros_like(preheat)
    ny, nx = T.shape
    X, Y = np.meshgrid(np.arange(nx) * dx, (np.arange(ny) - ny / 2) * dx)
    for step, q in enumerate(power):
        r2 = (X - 0.008 - speed * step * dt) ** 2 + Y**2
        arc = 0.75 * q / (np.pi * radius**2) * np.exp(-r2 / radius**2)
        losses = 2 * (15 * (T - AMBIENT) + 0.7 * 5.67e-8 * ((T + 273) ** 4 - (AMBIENT + 273) ** 4))
        k = conductivity(T)
        flux_x = 0.5 * (k[:, 1:] + k[:, :-1]) * np.diff(T, axis=1) / dx**2
        flux_y = 0.5 * (k[1:] + k[:-1]) * np.diff(T, axis=0) / dx**2
        heating = (arc - losses) / thickness
        heating[:, :-1] += flux_x
        heating[:, 1:] -= flux_x
        heating[:-1] += flux_y
        heating[1:] -= flux_y
        T += dt * heating / (DENSITY * heat_capacity(T))
        np.maximum(peak, T, out=peak)
        dwell[(peak > 800) & (T < 800) & (T > 500)] += dt
    return T, peak, dwell
