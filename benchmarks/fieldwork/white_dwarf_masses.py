"""Mass-radius relation of cold white dwarfs by integrating Chandrasekhar's structure equation outwards."""

import math

import numpy as np

KIND = "scalar-loop"
RTOL = 1e-7


def inputs(size, rng):
    stars, step = {"small": (2, 0.08), "medium": (34, 0.005), "large": (135, 0.002)}[size]
    return np.sort(10 ** rng.uniform(5.5, 9.5, stars)), rng.uniform(2.0, 2.15, stars), step


def derivatives(r, potential, mass, floor):
    density = max(potential * potential - floor, 0.0) ** 1.5
    return -mass / (r * r), r * r * density


def integrate(y_centre, h):
    floor = 1 / y_centre**2
    surface, core = 1 / y_centre, (1 - floor) ** 1.5
    r, phi, mass = h, 1 - core * h * h / 6, core * h**3 / 3
    inertia = 0.0
    while True:
        a1, b1 = derivatives(r, phi, mass, floor)
        a2, b2 = derivatives(r + h / 2, phi + h / 2 * a1, mass + h / 2 * b1, floor)
        a3, b3 = derivatives(r + h / 2, phi + h / 2 * a2, mass + h / 2 * b2, floor)
        a4, b4 = derivatives(r + h, phi + h * a3, mass + h * b3, floor)
        d_phi, d_mass = h / 6 * (a1 + 2 * a2 + 2 * a3 + a4), h / 6 * (b1 + 2 * b2 + 2 * b3 + b4)
        if phi + d_phi <= surface:
            part = (surface - phi) / d_phi
            return r + part * h, mass + part * d_mass, inertia + part * 2 / 3 * (r + h / 2) ** 2 * d_mass
        inertia += 2 / 3 * (r + h / 2) ** 2 * d_mass
        r, phi, mass = r + h, phi + d_phi, mass + d_mass


def run(central_density, mu_electron, step):
    table = np.zeros((len(central_density), 4))
    for i, (rho, mu) in enumerate(zip(central_density, mu_electron)):
        y_centre = math.sqrt(1 + (rho / (9.739e5 * mu)) ** (2 / 3))
        r, m, inertia = integrate(y_centre, step)
        radius_km, solar_masses = 7770 * r / (mu * y_centre), 2.887 * m / mu**2
        log_g = math.log10(1.327e26 * solar_masses / (1e5 * radius_km) ** 2)
        table[i] = solar_masses, radius_km, log_g, inertia / (m * r * r)
    return table, 2.998e5 * 1.477 * table[:, 0] / table[:, 1]
