"""Peng-Robinson compressibility, viscosity and formation volume factor of gas in reservoir cells."""

from collections import namedtuple

import numpy as np

KIND = "elementwise"
R = 8.314462
Component = namedtuple("Component", "tc pc omega molar_mass")
COMPONENTS = {
    "C1": Component(190.6, 4.599e6, 0.011, 16.04),
    "C2": Component(305.3, 4.872e6, 0.099, 30.07),
    "C3": Component(369.8, 4.248e6, 0.152, 44.10),
    "CO2": Component(304.1, 7.377e6, 0.224, 44.01),
}


def inputs(size, rng):
    n = {"small": 200, "medium": 170_000, "large": 1_300_000}[size]
    fractions = {"C1": 0.86, "C2": 0.07, "C3": 0.03, "CO2": 0.04}
    return rng.uniform(4e6, 35e6, n), rng.uniform(320, 420, n), fractions


def mixture_parameters(temperature, fractions):
    root_a, b, molar_mass = 0.0, 0.0, 0.0
    for name, y in fractions.items():
        c = COMPONENTS[name]
        kappa = 0.37464 + 1.54226 * c.omega - 0.26992 * c.omega**2
        root_a = root_a + y * R * c.tc * np.sqrt(0.45724 / c.pc) * (1 + kappa * (1 - np.sqrt(temperature / c.tc)))
        b += y * 0.0778 * R * c.tc / c.pc
        molar_mass += y * c.molar_mass
    return root_a**2, b, molar_mass


def gas_root(A, B):
    """Cardano's formula; well above the critical temperature there is a single real root."""
    c2, c1, c0 = B - 1, A - 3 * B**2 - 2 * B, B**3 + B**2 - A * B
    p = c1 - c2**2 / 3
    q = 2 * c2**3 / 27 - c2 * c1 / 3 + c0
    u = np.cbrt(-q / 2 - np.copysign(np.sqrt(q**2 / 4 + p**3 / 27), q))
    return u - p / (3 * u) - c2 / 3


def run(pressure, temperature, fractions):
    a, b, molar_mass = mixture_parameters(temperature, fractions)
    A, B = a * pressure / (R * temperature) ** 2, b * pressure / (R * temperature)
    z = gas_root(A, B)
    attraction = np.log((z + (1 + np.sqrt(2)) * B) / (z + (1 - np.sqrt(2)) * B))
    fugacity = pressure * np.exp(z - 1 - np.log(z - B) - A / (np.sqrt(8) * B) * attraction)
    density = pressure * molar_mass / (z * R * temperature) * 1e-6
    rankine = 1.8 * temperature
    k = (9.4 + 0.02 * molar_mass) * rankine**1.5 / (209 + 19 * molar_mass + rankine)
    x = 3.5 + 986 / rankine + 0.01 * molar_mass
    viscosity = 1e-4 * k * np.exp(x * density ** (2.4 - 0.2 * x))
    return z, fugacity, viscosity, 101325 / 288.15 * z * temperature / pressure
