"""Nestedness, specialisation and co-extinction robustness of a plant-pollinator web against shuffled null webs."""

import numpy as np

KIND = "program"


def inputs(size, rng):
    plants, insects, nulls = {"small": (8, 14, 3), "medium": (50, 130, 70), "large": (130, 400, 100)}[size]
    abundance = np.outer(rng.lognormal(0, 1, plants), rng.lognormal(0, 1, insects))
    match = np.exp(-(np.subtract.outer(rng.random(plants), rng.random(insects)) ** 2) / 0.1)
    visits = rng.poisson(0.8 * abundance * match)
    return visits[visits.any(axis=1)][:, visits.any(axis=0)], nulls


def nodf(web):
    total, pairs = 0.0, 0
    for m in (web, web.T):
        m = (m > 0).astype(float)
        degree = m.sum(axis=1)
        i, j = np.triu_indices(len(m), k=1)
        overlap = (m @ m.T)[i, j] / np.minimum(degree[i], degree[j])
        total += overlap[degree[i] != degree[j]].sum()
        pairs += len(i)
    return 100 * total / pairs


def shannon(counts):
    p = counts[counts > 0] / counts.sum()
    return -(p * np.log(p)).sum()


def specialisation(web):
    return shannon(web.sum(axis=0)) + shannon(web.sum(axis=1)) - shannon(web)


def robustness(web):
    """Area under the survival curve when plants are lost rarest first."""
    need = 0.25 * web.sum(axis=0)
    left = web.sum(axis=0)
    alive = [1.0]
    for plant in sorted(range(len(web)), key=lambda p: web[p].sum()):
        left = left - web[plant]
        alive.append(np.count_nonzero(left > need) / web.shape[1])
    return np.trapezoid(alive, dx=1 / len(web))


def null_webs(web, n, seed=42):
    rng = np.random.default_rng(seed)
    rows, cols = np.nonzero(web)
    plant, insect = np.repeat(rows, web[rows, cols]), np.repeat(cols, web[rows, cols])
    for _ in range(n):
        yield np.bincount(plant * web.shape[1] + rng.permutation(insect), minlength=web.size).reshape(web.shape)


def run(visits, nulls):
    metrics = (nodf, specialisation, robustness)
    observed = np.array([f(visits) for f in metrics])
    expected = np.array([[f(w) for f in metrics] for w in null_webs(visits, nulls)])
    effect = (observed - expected.mean(axis=0)) / (expected.std(axis=0, ddof=1) + 1e-9)
    return observed, effect, np.count_nonzero(visits) / visits.size
