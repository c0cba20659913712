"""Inbreeding coefficients and milk-yield breeding values in a closed dairy herd, from its pedigree."""

import numpy as np

KIND = "slice-loop"


def inputs(size, rng):
    per_gen, generations = {"small": (8, 3), "medium": (190, 8), "large": (330, 10)}[size]
    n = per_gen * generations
    sire, dam = np.full(n, -1), np.full(n, -1)
    merit = rng.normal(0, 450, n)
    bulls = max(2, per_gen // 15)
    for g in range(1, generations):
        calves = slice(g * per_gen, (g + 1) * per_gen)
        sire[calves] = (g - 1) * per_gen + rng.integers(0, bulls, per_gen)
        dam[calves] = (g - 1) * per_gen + rng.integers(bulls, per_gen, per_gen)
        merit[calves] = 0.5 * (merit[sire[calves]] + merit[dam[calves]]) + 0.7 * merit[calves]
    cows = np.flatnonzero(np.arange(n) % per_gen >= bulls)
    year = np.arange(n) // per_gen
    milk = 8000 + 60 * year[cows] + merit[cows] + rng.normal(0, 700, len(cows))
    return sire, dam, year, cows, milk, 0.3


def relationship_matrix(sire, dam):
    n = len(sire)
    A = np.zeros((n, n))
    for i in range(n):
        s, d = sire[i], dam[i]
        if s >= 0:
            A[i, :i] += 0.5 * A[s, :i]
        if d >= 0:
            A[i, :i] += 0.5 * A[d, :i]
        A[:i, i] = A[i, :i]
        A[i, i] = 1 + 0.5 * A[s, d] if s >= 0 and d >= 0 else 1.0
    return A


def run(sire, dam, year, cows, milk, heritability):
    A = relationship_matrix(sire, dam)
    inbreeding = np.diag(A) - 1

    y = milk.copy()
    for g in np.unique(year):
        group = year[cows] == g
        y[group] -= milk[group].mean()

    # (G + ratio I) x = y by conjugate gradients
    ratio = (1 - heritability) / heritability
    G = A[np.ix_(cows, cows)]
    x = np.zeros(len(y))
    resid, direction = y.copy(), y.copy()
    rr = resid @ resid
    target = 1e-28 * rr
    for _ in range(200):
        Gd = G @ direction + ratio * direction
        step = rr / (direction @ Gd)
        x += step * direction
        resid -= step * Gd
        rr, previous = resid @ resid, rr
        if rr < target:
            break
        direction = resid + rr / previous * direction

    padded = np.zeros(len(sire))
    padded[cows] = x
    ebv = A @ padded
    by_year = np.bincount(year, weights=inbreeding) / np.bincount(year)
    return inbreeding, by_year, ebv
