"""Seat distribution and coalition majority odds under highest-averages apportionment with polling error."""

from itertools import combinations

import numpy as np

KIND = "indexing"


def inputs(size, rng):
    districts, draws = {"small": (3, 10), "medium": (40, 2200), "large": (52, 15000)}[size]
    national = np.array([0.29, 0.25, 0.15, 0.12, 0.09, 0.055, 0.045])
    return rng.dirichlet(80 * national, districts), rng.integers(3, 16, districts), 0.05, draws, 2024


def allocate(votes, magnitude):
    won = np.zeros(votes.shape, dtype=int)
    rows = np.arange(len(votes))
    for _ in range(magnitude):
        winner = np.argmax(votes / (won + 1), axis=1)
        won[rows, winner] += 1
    return won


def run(shares, magnitudes, threshold, draws, seed):
    rng = np.random.default_rng(seed)
    districts, parties = shares.shape
    swing = rng.normal(0, 0.12, (draws, 1, parties)) + rng.normal(0, 0.06, (draws, districts, parties))
    votes = shares * np.exp(swing)
    votes /= votes.sum(axis=2, keepdims=True)
    national = np.average(votes, axis=1, weights=magnitudes)
    qualified = national >= threshold

    seats = np.zeros((draws, parties), dtype=int)
    for d in range(districts):
        seats += allocate(np.where(qualified, votes[:, d], 0.0), magnitudes[d])

    house = magnitudes.sum()
    majority = {}
    for pair in combinations(range(4), 2):
        majority["+".join("ABCD"[p] for p in pair)] = np.mean(seats[:, list(pair)].sum(axis=1) > house // 2)
    disproportion = np.sqrt(0.5 * np.sum((100 * (seats / house - national)) ** 2, axis=1))
    return {
        "median_seats": np.median(seats, axis=0),
        "largest_party": np.bincount(seats.argmax(axis=1), minlength=parties) / draws,
        "majority": majority,
        "disproportionality": disproportion.mean(),
    }
