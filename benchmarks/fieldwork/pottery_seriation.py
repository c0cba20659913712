"""Seriate pottery assemblages by correspondence analysis, with bootstrap spreads and Brainerd-Robinson similarity."""

import numpy as np

KIND = "linalg"
RTOL = 1e-6


def inputs(size, rng):
    contexts, wares, nboot = {"small": (14, 8, 4), "medium": (160, 30, 100), "large": (500, 50, 120)}[size]
    date = rng.uniform(0, 1, contexts)
    popularity = np.exp(-0.5 * ((date[:, None] - np.linspace(0, 1, wares)) / 0.16) ** 2) + 0.004
    return rng.poisson(popularity * rng.uniform(15, 80, (contexts, 1))), nboot


class CorrespondenceAnalysis:
    def fit(self, counts):
        P = counts / counts.sum()
        r, c = P.sum(1), P.sum(0)
        expected = np.outer(r, c)
        _, s, Vt = np.linalg.svd((P - expected) / np.sqrt(expected), full_matrices=False)
        axes = Vt[:2].T / np.sqrt(c)[:, np.newaxis]
        self.axes_ = axes * np.sign(axes[-1])  # latest ware plots positive
        self.inertia_ = s[:2] ** 2 / np.sum(s**2)
        return self

    def transform(self, counts):
        return counts / counts.sum(1, keepdims=True) @ self.axes_


def brainerd_robinson(counts):
    pct = 100 * counts / counts.sum(1, keepdims=True)
    return 200 - np.abs(pct[:, None, :] - pct[None, :, :]).sum(-1)


def run(sherds, nboot):
    sherds = sherds[sherds.sum(1) >= 20]
    sherds = sherds[:, np.count_nonzero(sherds, axis=0) >= 2]
    ca = CorrespondenceAnalysis().fit(sherds)
    scores = ca.transform(sherds)
    order = np.argsort(scores[:, 0])

    gen = np.random.default_rng(1899)
    replicates = np.array(
        [CorrespondenceAnalysis().fit(s).transform(sherds)[:, 0] for s in (gen.poisson(sherds) for _ in range(nboot))]
    )
    similarity = brainerd_robinson(sherds)[np.ix_(order, order)]
    return order, scores, ca.inertia_, replicates.std(0, ddof=1), np.diagonal(similarity, 1).mean()
