"""One-year rating migration losses on a corporate loan book under a sector factor copula."""

from statistics import NormalDist

import numpy as np

KIND = "reduction"

GRADES = ["A", "BBB", "BB", "B", "D"]
TRANSITIONS = {
    "A": [0.925, 0.062, 0.009, 0.003, 0.001],
    "BBB": [0.052, 0.878, 0.054, 0.012, 0.004],
    "BB": [0.007, 0.071, 0.821, 0.086, 0.015],
    "B": [0.003, 0.008, 0.074, 0.858, 0.057],
}
SPREAD_BP = {"A": 70, "BBB": 140, "BB": 290, "B": 520}


def inputs(size, rng):
    n, scenarios = {"small": (40, 300), "medium": (500, 3000), "large": (1500, 16000)}[size]
    book = {
        "exposure": rng.lognormal(1.0, 0.9, n),
        "grade": rng.choice(4, n, p=[0.2, 0.4, 0.28, 0.12]),
        "sector": rng.integers(0, 6, n),
        "maturity": rng.integers(2, 9, n),
        "lgd": rng.beta(4, 5, n),
    }
    return book, 0.45 + 0.55 * np.eye(6), scenarios, 20240


def revalue(book, rate=0.03):
    spreads = np.array([SPREAD_BP[g] for g in GRADES[:-1]]) * 1e-4
    coupon = rate + spreads[book["grade"]]
    y = rate + spreads[None, :]
    discount = (1 + y) ** -(book["maturity"][:, None] - 1)
    price = coupon[:, None] * (1 - discount) / y + discount
    return book["exposure"][:, None] * (1 - np.hstack([price, 1 - book["lgd"][:, None]]))


def run(book, sector_corr, scenarios, seed, level=0.99, chunk=1000):
    gen = np.random.default_rng(seed)
    probit = np.vectorize(NormalDist().inv_cdf)
    cum = np.cumsum([TRANSITIONS[g] for g in GRADES[:-1]], axis=1)[:, :-1]
    barriers = probit(1 - cum)[book["grade"]]
    w = np.expm1(-50 * (1 - cum[book["grade"], -1])) / np.expm1(-50)
    rho = 0.12 * w + 0.24 * (1 - w)
    loss_table, chol = revalue(book), np.linalg.cholesky(sector_corr)
    n = len(rho)
    membership = book["sector"][:, None] == np.arange(len(chol))

    blocks = []
    for done in range(0, scenarios, chunk):
        m = min(chunk, scenarios - done)
        factors = gen.standard_normal((m, len(chol))) @ chol.T
        assets = np.sqrt(rho) * factors[:, book["sector"]] + np.sqrt(1 - rho) * gen.standard_normal((m, n))
        new_grade = (assets[:, :, None] < barriers).sum(axis=2)
        blocks.append(loss_table[np.arange(n), new_grade] @ membership)
    by_sector = np.concatenate(blocks)
    total = by_sector.sum(axis=1)
    var = np.quantile(total, level)
    tail = total >= var
    return {"EL": total.mean(), "VaR": var, "ES": total[tail].mean(), "ES_by_sector": by_sector[tail].mean(axis=0)}
