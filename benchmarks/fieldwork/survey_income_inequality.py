"""Poverty and inequality indices from a household survey, with standard errors from replicate weights."""

import numpy as np

KIND = "reduction"


def inputs(size, rng):
    n, replicates = {"small": (80, 3), "medium": (25_000, 60), "large": (120_000, 120)}[size]
    adults, children = rng.integers(1, 4, n), rng.poisson(0.8, n)
    income = rng.lognormal(10.2, 0.7, n) * adults**0.7
    weight = rng.uniform(200, 1500, n)
    return income, adults, children, weight, weight * rng.choice([0.5, 1.5], (replicates, n))


def indices(y, w, line):
    """Incomes must be in ascending order."""
    mean = np.average(y, weights=w)
    lorenz = np.cumsum(w * y) / np.sum(w * y)
    gap = np.clip(1 - y / line, 0, None)
    return {
        "mean": mean,
        "gini": 1 - np.sum(w * (2 * lorenz - w * y / np.sum(w * y))) / w.sum(),
        "theil": np.average(y / mean * np.log(y / mean), weights=w),
        "atkinson": 1 - np.average(np.sqrt(y), weights=w) ** 2 / mean,
        "headcount": w[y < line].sum() / w.sum(),
        "severity": np.average(gap**2, weights=w),
    }


def run(income, adults, children, weight, replicate_weights, line=14_000.0, fay=0.5):
    equivalised = income / (1 + 0.5 * (adults - 1) + 0.3 * children)
    order = np.argsort(equivalised)
    y, persons = equivalised[order], (adults + children)[order]
    estimate = indices(y, weight[order] * persons, line)
    replicates = [indices(y, w[order] * persons, line) for w in replicate_weights]
    errors = {}
    for name, value in estimate.items():
        values = np.array([r[name] for r in replicates])
        errors[name] = np.sqrt(np.mean((values - value) ** 2)) / (1 - fay)
    return estimate, errors
