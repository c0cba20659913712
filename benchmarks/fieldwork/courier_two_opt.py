"""Nearest-neighbour delivery tour improved by 2-opt moves on integer street distances."""

import numpy as np

KIND = "indexing"


def nearest_neighbour(dist):
    todo = np.ones(len(dist), dtype=bool)
    todo[0] = False
    tour = [0]
    while todo.any():
        candidates = np.nonzero(todo)[0]
        nxt = candidates[np.argmin(dist[tour[-1], candidates])]
        todo[nxt] = False
        tour.append(nxt)
    return np.array(tour + [0])


def inputs(size, rng):
    n, sweeps = {"small": (10, 1), "medium": (900, 4), "large": (3000, 5)}[size]
    stops = rng.integers(0, 20_000, (n, 2))
    return np.abs(stops[:, None] - stops).sum(-1), sweeps


def run(dist, sweeps):
    tour = nearest_neighbour(dist)
    lengths = []
    for _ in range(sweeps):
        for i in range(1, len(tour) - 2):
            a, b = tour[i - 1], tour[i]
            c, d = tour[i + 1 : -1], tour[i + 2 :]
            gain = dist[a, b] + dist[c, d] - dist[a, c] - dist[b, d]
            k = int(gain.argmax())
            if gain[k] > 0:
                tour[i : i + k + 2] = tour[i : i + k + 2][::-1]
        lengths.append(dist[tour[:-1], tour[1:]].sum())
    return tour, np.array(lengths)
