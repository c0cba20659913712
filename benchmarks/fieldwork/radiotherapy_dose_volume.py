"""Accumulate radiotherapy dose over shifted fractions and report dose-volume histograms for each organ."""

import itertools

import numpy as np

KIND = "indexing"
ORGANS = {"target": (1, 10.0, -10), "rectum": (2, 3.0, 8), "bladder": (3, 3.0, 4)}  # label, alpha/beta, EUD power


def inputs(size, rng):
    n, fractions = {"small": (10, 1), "medium": (80, 15), "large": (136, 30)}[size]
    z, y, x = np.meshgrid(*[np.linspace(-1, 1, n)] * 3, indexing="ij")
    dose = 60 / (1 + ((x**2 + y**2 + z**2) / 0.2) ** 2) * rng.normal(1, 0.01, x.shape)
    labels = np.zeros(x.shape, dtype=np.uint8)
    labels[(x**2 + (y - 0.45) ** 2 < 0.05) & (np.abs(z) < 0.7)] = 2
    labels[x**2 + (y + 0.4) ** 2 + (z - 0.2) ** 2 < 0.16] = 3
    labels[x**2 + y**2 + z**2 < 0.12] = 1
    return dose, labels, rng.normal(0, n / 60, (fractions, 3))


def trilinear(volume, points):
    points = np.clip(points, 0, np.array(volume.shape) - 1.001)
    corner = points.astype(int)
    weights = (1 - (points - corner), points - corner)
    i, j, k = corner.T
    value = np.zeros(len(points))
    for a, b, c in itertools.product((0, 1), repeat=3):
        value += volume[i + a, j + b, k + c] * weights[a][:, 0] * weights[b][:, 1] * weights[c][:, 2]
    return value


def run(planned, labels, shifts):
    delivered, report = np.zeros_like(planned), {}
    for organ, (label, alpha_beta, power) in ORGANS.items():
        inside = labels == label
        voxels = np.argwhere(inside)
        total = np.zeros(len(voxels))
        for shift in shifts:
            dose = trilinear(planned, voxels + shift) / len(shifts)
            total += dose * (dose + alpha_beta) / (2 + alpha_beta)
        delivered[inside] = total
        counts = np.bincount(np.minimum(total / 0.5, 399).astype(int), minlength=400)
        report[organ] = {
            "dvh": counts[::-1].cumsum()[::-1] / len(total),
            "d98_d50_d2": np.percentile(total, [2, 50, 98]),
            "eud": np.mean(total**power) ** (1 / power),
            "hottest": np.sort(total)[-max(len(total) // 50, 1) :].mean(),
        }
    return delivered, report
