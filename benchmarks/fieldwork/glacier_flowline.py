"""Length and volume of a valley glacier under a rising snowline, from the shallow-ice flowline equation."""

import numpy as np

KIND = "stencil"

RHO_ICE = 910.0
G = 9.81
GLEN_A = 7.6e-17  # Pa^-3 yr^-1
STEPS_PER_YEAR = 40


def inputs(size, rng):
    nx, years = {"small": (30, 0.25), "medium": (300, 50), "large": (1800, 250)}[size]
    dx = 150.0
    x = np.arange(nx) * dx
    bed = 1500.0 + 1800.0 * np.exp(-x / (0.6 * x[-1] + 15000.0)) + 12.0 * np.sin(x / 700.0)
    width = 600.0 + 900.0 * np.exp(-((x / (0.25 * x[-1])) ** 2))
    thickness = 130.0 * np.sqrt(np.clip(1.0 - (x / (0.7 * x[-1])) ** 2, 0.0, None))
    nyears = int(np.ceil(years))
    ela = bed[nx // 3] + 100.0 + 2.0 * np.arange(nyears) + rng.normal(0, 50, nyears)
    return bed, width, thickness, ela, dx, int(years * STEPS_PER_YEAR)


def mass_balance(surface, ela, gradient=0.006, cap=1.2):
    return np.minimum(gradient * (surface - ela), cap)


def run(bed, width, thickness, ela, dx, nsteps):
    dt = 1.0 / STEPS_PER_YEAR
    gamma = 2.0 * GLEN_A * (RHO_ICE * G) ** 3 / 5.0
    h = thickness.copy()
    w_mid = 0.5 * (width[1:] + width[:-1])
    flux = np.zeros(len(h) + 1)
    volume, length = [], []

    for step in range(nsteps):
        year, sub = divmod(step, STEPS_PER_YEAR)
        s = bed + h
        slope = np.diff(s) / dx
        h_mid = 0.5 * (h[1:] + h[:-1])
        diffusivity = gamma * h_mid**5 * slope**2
        diffusivity = np.minimum(diffusivity, 0.12 * dx**2 / dt)  # keeps the icefalls stable
        flux[1:-1] = -diffusivity * slope * w_mid
        h += dt * (mass_balance(s, ela[year]) - (flux[1:] - flux[:-1]) / (dx * width))
        h[h < 0] = 0.0
        if sub == 0:
            volume.append(np.sum(h * width) * dx / 1e9)
            length.append(np.count_nonzero(h > 1.0) * dx / 1e3)

    return {"thickness": h, "volume_km3": np.array(volume), "length_km": np.array(length)}
