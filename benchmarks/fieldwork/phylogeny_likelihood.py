"""Felsenstein pruning on a fixed tree under HKY85 with four gamma rate classes, profiled over kappa."""

import numpy as np

KIND = "program"

RATES = (0.0334, 0.2519, 0.8203, 2.8944)  # discrete gamma, alpha = 0.5


def inputs(size, rng):
    taxa, sites = {"small": (5, 60), "medium": (40, 1800), "large": (120, 9000)}[size]
    ancestor = rng.integers(0, 4, sites)
    alignment = np.where(rng.random((taxa, sites)) < 0.1, rng.integers(0, 5, (taxa, sites)), ancestor)
    pool, children = list(range(taxa)), {}
    for node in range(taxa, 2 * taxa - 1):
        children[node] = tuple(pool.pop(rng.integers(len(pool))) for _ in range(2))
        pool.append(node)
    return alignment, children, 0.01 + rng.exponential(0.05, 2 * taxa - 1), [1.0, 2.0, 4.0]


class HKY:
    def __init__(self, kappa, pi):
        Q = np.tile(pi, (4, 1))
        Q[[0, 2, 1, 3], [2, 0, 3, 1]] *= kappa
        np.fill_diagonal(Q, 0.0)
        Q -= np.diag(Q.sum(axis=1))
        Q /= -pi @ np.diag(Q)
        root = np.sqrt(pi)
        self.lam, U = np.linalg.eigh(Q * root[:, None] / root)
        self.left, self.right = U / root[:, None], U.T * root

    def P(self, t):
        return (self.left * np.exp(self.lam * t)) @ self.right


def run(alignment, children, lengths, kappas):
    counts = np.bincount(alignment.ravel(), minlength=5)[:4]
    pi = counts / counts.sum()
    tip = np.vstack([np.eye(4), np.ones(4)])  # state 4 is a gap

    def partials(node, model):
        if node not in children:
            return tip[alignment[node]][None], 0.0
        L, log_scale = 1.0, 0.0
        for child in children[node]:
            below, s = partials(child, model)
            L = L * (below @ np.array([model.P(r * lengths[child]).T for r in RATES]))
            log_scale = log_scale + s
        top = L.max(axis=(0, 2))
        return L / top[:, None], log_scale + np.log(top)

    profile = []
    for kappa in kappas:
        L, log_scale = partials(max(children), HKY(kappa, pi))
        profile.append(np.sum(np.log((L @ pi).mean(axis=0)) + log_scale))
    return np.array(profile), kappas[int(np.argmax(profile))]
