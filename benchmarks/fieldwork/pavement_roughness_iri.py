"""International Roughness Index per 100 m of road from laser profiles, with the golden quarter-car."""

import numpy as np

KIND = "scalar-loop"


def inputs(size, rng):
    n = {"small": 120, "medium": 8000, "large": 120_000}[size]
    dx = 0.125
    common = np.cumsum(rng.normal(0, 0.5, n))
    left, right = (common + np.cumsum(rng.normal(0, 0.4, n)) + rng.normal(0, 0.2, n) for _ in range(2))
    return left, right, dx, min(800, n // 3)


def transition(dt, k1=653.0, k2=63.3, c=6.0, mu=0.15):
    A = np.array([[0, 1, 0, 0], [-k2, -c, k2, c], [0, 0, 0, 1], [k2 / mu, c / mu, -(k1 + k2) / mu, -c / mu]])
    B = np.array([0, 0, 0, k1 / mu])
    ST, term = np.eye(4), np.eye(4)
    for n in range(1, 25):
        term = term @ A * dt / n
        ST += term
    PR = np.linalg.solve(A, (ST - np.eye(4)) @ B)
    return ST, PR


def rectified_slope(elev, dx, ST, PR):
    base = max(1, round(0.25 / dx))  # tyre enveloping length
    slope = (elev[base:] - elev[:-base]) / (base * dx)
    lead = min(int(11 / dx), len(elev) - 1)
    start = (elev[lead] - elev[0]) / (lead * dx)
    z = np.array([start, 0.0, start, 0.0])
    rs = np.empty(len(slope))
    for i, s in enumerate(slope):
        z = ST.dot(z) + PR * s
        rs[i] = abs(z[0] - z[2])
    return rs


def run(left, right, dx, per_segment):
    ST, PR = transition(dx / (80 / 3.6))
    tracks = [rectified_slope(p, dx, ST, PR) for p in (left, right)]
    edges = np.arange(0, len(tracks[0]), per_segment)
    counts = np.diff(edges, append=len(tracks[0]))
    iri = np.array([np.add.reduceat(rs, edges) / counts for rs in tracks])
    mri = iri.mean(axis=0)
    condition = np.digitize(mri, [1.5, 2.7, 3.5])
    serviceability = 5 * np.exp(-0.26 * mri)
    return iri, serviceability, np.bincount(condition, minlength=4), int(mri.argmax())
