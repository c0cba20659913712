"""Compensate, transform and gate a flow cytometry tube into T and B cell subsets."""

import numpy as np

KIND = "indexing"
RTOL = 1e-4

MARKERS = ["CD3", "CD4", "CD8", "CD19", "dead"]
LYMPH_GATE = [(35e3, 5e3), (80e3, 8e3), (92e3, 35e3), (70e3, 48e3), (38e3, 32e3)]


def inputs(size, rng):
    n = {"small": 1500, "medium": 250_000, "large": 4_000_000}[size]
    profiles = np.array([[1, 1, 0, 0, 0], [1, 0, 1, 0, 0], [0, 0, 0, 1, 0], [0, 0, 0, 0, 0], [0, 0, 0, 0, 1]])
    kind = rng.choice(5, n, p=[0.35, 0.2, 0.12, 0.26, 0.07])
    spill = np.eye(5) + 0.12 * np.eye(5, k=1) + 0.03 * np.eye(5, k=-1)
    signal = profiles[kind] * rng.lognormal(8.5, 0.4, (n, 5)) + rng.normal(0, 90, (n, 5))
    scatter = rng.normal([60e3, 24e3], [13e3, 9e3], (n, 2))
    return scatter.astype(np.float32), (signal @ spill).astype(np.float32), spill


def in_polygon(x, y, vertices):
    inside = np.zeros(x.shape, dtype=bool)
    for (x0, y0), (x1, y1) in zip(vertices, vertices[1:] + vertices[:1]):
        straddles = (y0 > y) != (y1 > y)
        inside ^= straddles & (x < x0 + (x1 - x0) * (y - y0) / (y1 - y0))
    return inside


def run(scatter, fluor, spill, cofactor=150.0, cut=2.3):
    lymph = in_polygon(*scatter.T, LYMPH_GATE)
    data = np.arcsinh(fluor[lymph] @ np.linalg.inv(spill) / cofactor)
    pos = {m: data[:, i] > cut for i, m in enumerate(MARKERS)}
    live = ~pos["dead"]
    t_cells = live & pos["CD3"]
    gates = {
        "helper": t_cells & pos["CD4"] & ~pos["CD8"],
        "cytotoxic": t_cells & pos["CD8"] & ~pos["CD4"],
        "B": live & ~pos["CD3"] & pos["CD19"],
    }
    report = {}
    for name, gate in gates.items():
        report[name] = {"percent": 100 * gate.sum() / live.sum(), "mfi": np.median(data[gate], axis=0)}
    density, _, _ = np.histogram2d(data[t_cells, 1], data[t_cells, 2], bins=48, range=[[-2, 6], [-2, 6]])
    return report, density
