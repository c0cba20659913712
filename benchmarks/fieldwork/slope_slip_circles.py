"""Factor of safety of a layered embankment by the simplified method of slices over trial toe circles."""

import numpy as np

KIND = "slice-loop"

GAMMA_W = 9.81


def inputs(size, rng):
    n, slices = {"small": (2, 10), "medium": (21, 40), "large": (66, 60)}[size]
    soils = {
        "top": np.array([10.0, 6.0, 1.0]),
        "base": np.array([6.0, 1.0, -40.0]),
        "gamma": rng.uniform(17, 21, 3),
        "cohesion": rng.uniform(8, 20, 3),
        "phi": rng.uniform(22, 32, 3),
    }
    return soils, 10.0, 20.0, np.linspace(2, 12, n), np.linspace(16, 32, n), slices


def safety_factor(xc, yc, soils, height, width, slices):
    radius = np.hypot(xc, yc)  # every circle passes through the toe at the origin
    x_exit = xc + np.sqrt(radius**2 - (yc - height) ** 2)
    edges = np.linspace(0, x_exit, slices + 1)
    x = 0.5 * (edges[1:] + edges[:-1])
    b = np.diff(edges)
    ground = np.interp(x, [0, width], [0, height])
    slip = yc - np.sqrt(radius**2 - (x - xc) ** 2)
    alpha = np.arcsin((x - xc) / radius)

    weight = np.zeros(slices)
    for top, base, gamma in zip(soils["top"], soils["base"], soils["gamma"]):
        weight += gamma * b * np.maximum(np.minimum(ground, top) - np.maximum(slip, base), 0)
    layer = np.digitize(slip, soils["base"])
    c = soils["cohesion"][layer]
    tan_phi = np.tan(np.radians(soils["phi"][layer]))
    pore = GAMMA_W * np.maximum(0.4 * ground - slip, 0)

    driving = np.sum(weight * np.sin(alpha))
    fs = 1.5
    for _ in range(8):
        m_alpha = np.maximum(np.cos(alpha) + np.sin(alpha) * tan_phi / fs, 0.2)
        fs = np.sum((c * b + (weight - pore * b) * tan_phi) / m_alpha) / driving
    return fs


def run(soils, height, width, centres_x, centres_y, slices):
    grid = np.empty((len(centres_y), len(centres_x)))
    for j, yc in enumerate(centres_y):
        for i, xc in enumerate(centres_x):
            grid[j, i] = safety_factor(xc, yc, soils, height, width, slices)
    j, i = np.unravel_index(grid.argmin(), grid.shape)
    return grid, {"fs": grid[j, i], "centre": (centres_x[i], centres_y[j])}
