"""Flow directions, upslope area, stream order and wetness index from a digital elevation model."""

import numpy as np

KIND = "indexing"

NEIGHBOURS = [(-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1)]


def inputs(size, rng):
    n = {"small": 10, "medium": 170, "large": 530}[size]
    y, x = np.mgrid[:n, :n] * 30.0
    dem = 200 + 0.06 * y + 14 * np.abs(np.sin(x / 420 + 0.6 * np.sin(y / 600))) + rng.normal(0, 0.35, (n, n))
    return dem, 30.0, 4 if size == "small" else 40


def steepest_descent(dem, cell):
    ny, nx = dem.shape
    padded = np.pad(dem, 1, constant_values=np.inf)
    drops = np.stack(
        [
            (dem - padded[1 + di : 1 + di + ny, 1 + dj : 1 + dj + nx]) / (cell * np.hypot(di, dj))
            for di, dj in NEIGHBOURS
        ]
    )
    slope = drops.max(axis=0)
    offsets = np.array([di * nx + dj for di, dj in NEIGHBOURS])
    own = np.arange(dem.size).reshape(dem.shape)
    receiver = np.where(slope > 0, own + offsets[drops.argmax(axis=0)], own)
    return receiver.ravel(), slope


def run(dem, cell, channel_cells):
    receiver, slope = steepest_descent(dem, cell)
    downhill = np.argsort(-dem, axis=None)

    area = np.ones(dem.size, dtype=np.int64)
    order = np.zeros(dem.size, dtype=np.int64)
    joins = np.zeros(dem.size, dtype=np.int64)
    for c in downhill:
        if area[c] >= channel_cells:
            order[c] = max(1, order[c] + (joins[c] > 1))
        r = receiver[c]
        if r == c:
            continue
        area[r] += area[c]
        if order[c] > order[r]:
            order[r] = order[c]
            joins[r] = 1
        elif order[c] > 0 and order[c] == order[r]:
            joins[r] += 1

    outlet = receiver
    while True:
        further = outlet[outlet]
        if np.array_equal(further, outlet):
            break
        outlet = further
    _, basin_cells = np.unique(outlet, return_counts=True)

    wetness = np.log(area.reshape(dem.shape) * cell / np.maximum(slope, 1e-3))
    return {
        "wetness": wetness,
        "stream_order": order.reshape(dem.shape),
        "largest_basins_km2": np.sort(basin_cells)[::-1][:5] * cell**2 / 1e6,
    }
