"""Oil-film pressure, load and friction of a journal bearing from the Reynolds equation with cavitation."""

import numpy as np

KIND = "stencil"


def inputs(size, rng):
    around, across, sweeps = {"small": (16, 7, 5), "medium": (180, 61, 380), "large": (360, 101, 1250)}[size]
    waviness = 0.004 * rng.standard_normal((around, 1))
    return waviness, across, [0.35, 0.7], 0.08, sweeps


def solve_pressure(h, d_theta, d_z, sweeps):
    cube = h**3
    mid = cube[:, 1:-1]
    east = (mid + np.roll(mid, -1, axis=0)) / (2 * d_theta**2)
    west = np.roll(east, 1, axis=0)
    north, south = (mid + cube[:, 2:]) / (2 * d_z**2), (mid + cube[:, :-2]) / (2 * d_z**2)
    centre = east + west + north + south
    wedge = 3 * (np.roll(h, -1, axis=0) - np.roll(h, 1, axis=0))[:, 1:-1] / d_theta
    p = np.zeros_like(h)
    for _ in range(sweeps):
        inner = p[:, 1:-1]
        neighbours = east * np.roll(inner, -1, axis=0) + west * np.roll(inner, 1, axis=0)
        neighbours += north * p[:, 2:] + south * p[:, :-2]
        p[:, 1:-1] = np.maximum((neighbours - wedge) / centre, 0.0)
        p[0] = 0.0  # supply groove
    return p


def run(waviness, across, eccentricities, misalignment, sweeps):
    theta, d_theta = np.linspace(0, 2 * np.pi, len(waviness), endpoint=False, retstep=True)
    z, d_z = np.linspace(-1, 1, across, retstep=True)
    cos, sin = np.cos(theta)[:, None], np.sin(theta)[:, None]
    table = []
    for eccentricity in eccentricities:
        h = 1 + (eccentricity + misalignment * z) * cos + waviness
        p = solve_pressure(h, d_theta, d_z, sweeps)
        radial, tangential = -np.sum(p * cos) * d_theta * d_z, np.sum(p * sin) * d_theta * d_z
        shear = 1 / h + h / 2 * np.gradient(p, d_theta, axis=0)
        table.append(
            {
                "load": np.hypot(radial, tangential),
                "attitude": np.degrees(np.arctan2(tangential, radial)),
                "friction": shear.sum() * d_theta * d_z,
                "side_flow": np.sum(h[:, 0] ** 3 * p[:, 1] + h[:, -1] ** 3 * p[:, -2]) * d_theta / (12 * d_z),
                "peak": p.max(),
            }
        )
    return table, p
