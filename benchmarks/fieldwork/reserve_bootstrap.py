"""Chain-ladder claims reserves with an over-dispersed Poisson bootstrap of the run-off triangle."""

import numpy as np

KIND = "program"


class Triangle:
    def __init__(self, incremental):
        self.n = len(incremental)
        self.known = np.add.outer(np.arange(self.n), np.arange(self.n)) < self.n
        self.cum = np.cumsum(incremental * self.known, axis=1)

    def factors(self):
        n, c = self.n, self.cum
        return np.array([c[: n - j - 1, j + 1].sum() / c[: n - j - 1, j].sum() for j in range(n - 1)])

    def develop(self):
        to_ultimate = np.append(np.cumprod(self.factors()[::-1])[::-1], 1.0)
        latest = np.diag(np.fliplr(self.cum))
        return latest * to_ultimate[::-1], latest, 1 / to_ultimate


def inputs(size, rng):
    n, sims = {"small": (6, 2), "medium": (14, 800), "large": (14, 8000)}[size]
    paid = rng.gamma(30, 100, (n, n)) * np.exp(-0.3 * np.arange(n))
    return paid, rng.integers(0, n * (n + 1) // 2, (sims, n, n))


def run(paid, draws):
    base = Triangle(paid)
    ultimate, latest, pattern = base.develop()
    fitted = np.outer(ultimate, np.diff(pattern, prepend=0))
    resid = ((paid - fitted) / np.sqrt(fitted))[base.known]
    totals = []
    for pick in draws:
        ult, last, _ = Triangle(fitted + resid[pick] * np.sqrt(fitted)).develop()
        totals.append(np.sum(ult - last))
    return {"reserve": ultimate - latest, "se": np.std(totals, ddof=1), "tail": np.percentile(totals, [75, 99.5])}
