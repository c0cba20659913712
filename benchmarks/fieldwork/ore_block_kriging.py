"""Experimental variogram, kriged block grades and a grade-tonnage table from copper drill samples."""

import numpy as np

KIND = "linalg"


def inputs(size, rng):
    samples, side = {"small": (20, 2), "medium": (560, 21), "large": (1500, 52)}[size]
    xyz = rng.uniform(0, 1, (samples, 3)) * [600, 600, 40]
    trend = 0.6 * np.sin(xyz[:, 0] / 70) * np.cos(xyz[:, 1] / 110)
    grade = np.exp(-0.6 + trend + rng.normal(0, 0.25, samples))
    axis = (np.arange(side) + 0.5) * 600 / side
    blocks = np.array([(x, y, 20.0) for x in axis for y in axis])
    return xyz, grade, blocks, {"nugget": 0.02, "sill": 0.04, "ranges": (140.0, 210.0, 60.0)}


def spherical(h, model):
    h = np.minimum(h, 1.0)
    return model["sill"] * (1 - 1.5 * h + 0.5 * h**3)


def variogram(xyz, grade, lag=25.0, nlags=10):
    i, j = np.triu_indices(len(grade), k=1)
    bins = (np.linalg.norm(xyz[i] - xyz[j], axis=1) // lag).astype(int)
    keep = bins < nlags
    pairs = np.bincount(bins[keep], minlength=nlags)
    total = np.bincount(bins[keep], weights=(grade[i] - grade[j])[keep] ** 2, minlength=nlags)
    return 0.5 * total / np.maximum(pairs, 1), pairs


def run(xyz, grade, blocks, model, neighbours=16):
    grade = np.minimum(grade, np.percentile(grade, 98))  # top cut
    pts = xyz / model["ranges"]
    estimate, variance = np.empty(len(blocks)), np.empty(len(blocks))
    for b, centre in enumerate(blocks / model["ranges"]):
        dist = np.sqrt(((pts - centre) ** 2).sum(axis=1))
        near = np.argsort(dist)[:neighbours]
        h = np.linalg.norm(pts[near, None, :] - pts[None, near, :], axis=-1)
        A = np.ones((neighbours + 1, neighbours + 1))
        A[:-1, :-1] = spherical(h, model) + model["nugget"] * np.eye(neighbours)
        A[-1, -1] = 0.0
        rhs = np.append(spherical(dist[near], model), 1.0)
        weights = np.linalg.solve(A, rhs)
        estimate[b] = weights[:-1] @ grade[near]
        variance[b] = model["sill"] + model["nugget"] - weights @ rhs

    table = []
    for cutoff in (0.3, 0.45, 0.6, 0.8):
        ore = estimate >= cutoff
        table.append((cutoff, ore.mean(), estimate[ore].mean() if ore.any() else 0.0))
    return variogram(xyz, grade), estimate, variance, table
