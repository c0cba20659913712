"""Track a mismatched bunch through a storage ring, element by element, and record its emittance on each turn."""

import numpy as np

KIND = "slice-loop"
RTOL = 1e-7


def inputs(size, rng):
    particles, cells, turns = {"small": (30, 2, 2), "medium": (3000, 12, 75), "large": (12_000, 16, 230)}[size]
    lattice = []
    for _ in range(cells):
        for sign in (1, -1):
            lattice.append(("quadrupole", sign * 0.31 * rng.normal(1, 0.002)))
            lattice.append(("sextupole", sign * 0.05))
            lattice.append(("drift", 4.0))
            lattice.append(("bend", np.pi / 32))
    spread = np.array([4e-4, 5e-5, 2e-4, 4e-5, 5e-3, 3e-4])
    return spread[:, None] * rng.standard_normal((6, particles)), lattice, turns


def emittance(plane):
    u, v = plane - plane.mean(axis=1, keepdims=True)
    return np.sqrt(np.mean(u * u) * np.mean(v * v) - np.mean(u * v) ** 2)


def run(bunch, lattice, turns):
    beam = bunch.copy()
    x, px, y, py, z, delta = beam
    history = np.zeros((turns, 3))
    for turn in range(turns):
        rigidity = 1 / (1 + delta)
        for element, strength in lattice:
            if element == "drift":
                beam[0:4:2] += strength * rigidity * beam[1:4:2]
            elif element == "quadrupole":
                px -= strength * x
                py += strength * y
            elif element == "sextupole":
                px -= 0.5 * strength * (x**2 - y**2)
                py += strength * x * y
            else:
                px += strength * delta
                z -= strength * x
        delta += 4e-4 * np.sin(10.5 * z)
        for plane in range(3):
            history[turn, plane] = emittance(beam[2 * plane : 2 * plane + 2])
    return beam, history
