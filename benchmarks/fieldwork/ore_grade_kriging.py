"""Ordinary kriging of drill-hole assays onto mine blocks with a spherical variogram."""

from dataclasses import dataclass

import numpy as np

KIND = "linalg"


@dataclass
class Spherical:
    nugget: float
    sill: float
    reach: float

    def __call__(self, h):
        r = np.minimum(h / self.reach, 1.0)
        return np.where(h > 0, self.nugget + self.sill * (1.5 * r - 0.5 * r**3), 0.0)


def distances(p, q):
    return np.linalg.norm(p[:, None, :] - q[None, :, :], axis=-1)


def inputs(size, rng):
    n, m = {"small": (16, 40), "medium": (220, 1800), "large": (600, 6000)}[size]
    return rng.uniform(0, 500, (n, 3)), rng.lognormal(0, 0.6, n), rng.uniform(0, 500, (m, 3)), Spherical(0.1, 0.5, 260)


def run(holes, grade, blocks, model):
    n = len(holes)
    K = np.ones((n + 1, n + 1))
    K[:n, :n] = model(distances(holes, holes))
    K[n, n] = 0
    rhs = np.vstack((model(distances(holes, blocks)), np.ones(len(blocks))))
    weights = np.linalg.solve(K, rhs)
    return weights[:n].T.dot(grade), np.sqrt((weights * rhs).sum(0))
