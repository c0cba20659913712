"""Canopy height, cover and stand biomass on a grid from an airborne lidar point cloud over a forest."""

import numpy as np

KIND = "indexing"


def inputs(size, rng):
    n, extent = {"small": (400, 30.0), "medium": (180_000, 500.0), "large": (1_300_000, 1400.0)}[size]
    x, y = rng.uniform(0, extent, (2, n))
    terrain = 300 + 0.04 * x + 3 * np.sin(y / 70)
    canopy = (22 + 8 * np.sin(x / 45) * np.cos(y / 60)) * rng.beta(4, 2, n)
    z = terrain + np.where(rng.random(n) < 0.3, rng.normal(0, 0.05, n), canopy)
    return x, y, z, extent, 10.0


def bilinear(grid, u, v):
    u, v = np.clip(u, 0, grid.shape[1] - 1), np.clip(v, 0, grid.shape[0] - 1)
    i, j = np.minimum(v.astype(int), grid.shape[0] - 2), np.minimum(u.astype(int), grid.shape[1] - 2)
    fu, fv = u - j, v - i
    south = (1 - fu) * grid[i, j] + fu * grid[i, j + 1]
    north = (1 - fu) * grid[i + 1, j] + fu * grid[i + 1, j + 1]
    return (1 - fv) * south + fv * north


def run(x, y, z, extent, cell_size):
    n = int(np.ceil(extent / cell_size))
    cell = (y // cell_size).astype(int) * n + (x // cell_size).astype(int)
    ground = np.full(n * n, np.inf)
    np.minimum.at(ground, cell, z)
    height = z - bilinear(ground.reshape(n, n), x / cell_size - 0.5, y / cell_size - 0.5)

    returns = np.bincount(cell, minlength=n * n)
    vegetation = height > 2.0
    cover = np.bincount(cell[vegetation], minlength=n * n) / returns
    ranked = height[np.lexsort((height, cell))]
    start = np.cumsum(returns) - returns
    p75, p95 = (ranked[start + (returns - 1) * percent // 100] for percent in (75, 95))
    layers = np.bincount(np.digitize(height[vegetation], [5, 10, 15, 20, 25]), minlength=6)
    biomass = 2.1 * np.maximum(p75, 0) ** 1.45 * cover**0.6
    return p95.reshape(n, n), cover.reshape(n, n), biomass.reshape(n, n), layers / layers.sum()
