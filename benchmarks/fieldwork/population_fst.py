"""Allele frequencies, heterozygosity and pairwise Hudson Fst from genotypes with missing calls."""

from itertools import combinations

import numpy as np

KIND = "reduction"


def inputs(size, rng):
    snps, n = {"small": (50, 36), "medium": (45_000, 240), "large": (450_000, 240)}[size]
    pops = np.arange(n) % 3
    freq = rng.uniform(0.15, 0.85, (snps, 1)) + rng.uniform(-0.14, 0.14, (snps, 3))
    gt = rng.binomial(2, freq[:, pops]).astype(np.int8)
    gt[rng.random(gt.shape) < 0.03] = -1
    return gt, pops


def run(gt, pops):
    stats = {}
    for k, name in enumerate(["north", "south", "island"]):
        g = gt[:, pops == k]
        called = g >= 0
        an = 2 * called.sum(axis=1)
        p = np.where(called, g, 0).sum(axis=1) / an
        stats[name] = {"p": p, "n": an, "het": np.count_nonzero(g == 1) / called.sum()}
    fst = []
    for a, b in combinations(stats.values(), 2):
        p1, p2 = a["p"], b["p"]
        num = (p1 - p2) ** 2 - p1 * (1 - p1) / (a["n"] - 1) - p2 * (1 - p2) / (b["n"] - 1)
        fst.append(num.sum() / np.sum(p1 * (1 - p2) + p2 * (1 - p1)))
    return np.array(fst), np.array([s["het"] for s in stats.values()]), (gt < 0).mean(axis=0)
