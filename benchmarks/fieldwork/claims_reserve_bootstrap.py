"""Distribution of an insurer's outstanding claims, by bootstrapping the chain ladder on a run-off triangle."""

import numpy as np

KIND = "program"


def inputs(size, rng):
    years, sims = {"small": (5, 2), "medium": (14, 340), "large": (20, 2900)}[size]
    pattern = np.diff(1 - np.exp(-((np.arange(years + 1) / (0.35 * years)) ** 1.3)))
    paid = np.outer(rng.uniform(8e6, 12e6, years), pattern) * rng.gamma(60, 1 / 60, (years, years))
    for i in range(1, years):
        paid[i, years - i :] = np.nan
    return paid, sims, 0.03, int(rng.integers(2**31))


def development_factors(cumulative):
    n = len(cumulative)
    return np.array([cumulative[: n - j - 1, j + 1].sum() / cumulative[: n - j - 1, j].sum() for j in range(n - 1)])


def complete(cumulative, factors):
    full = cumulative.copy()
    n = len(full)
    for j in range(1, n):
        full[n - j :, j] = full[n - j :, j - 1] * factors[j - 1]
    return full


def run(paid, sims, interest, seed):
    rng = np.random.default_rng(seed)
    n = len(paid)
    known = ~np.isnan(paid)
    cumulative = np.nancumsum(paid, axis=1)
    factors = development_factors(cumulative)
    ultimate = complete(cumulative, factors)[:, -1]
    developed = np.append(1 / np.cumprod(factors[::-1])[::-1], 1.0)
    fitted = np.outer(ultimate, np.diff(developed, prepend=0))

    expected = fitted[known]
    residuals = (paid[known] - expected) / np.sqrt(expected)
    dof = known.sum() - (2 * n - 1)
    scale = np.sum(residuals**2) / dof
    residuals *= np.sqrt(known.sum() / dof)
    calendar = np.add.outer(np.arange(n), np.arange(n)) - (n - 1)
    discount = (1 + interest) ** -(calendar - 0.5)

    reserves = np.zeros((sims, n))
    for s in range(sims):
        pseudo = np.zeros((n, n))
        pseudo[known] = expected + rng.choice(residuals, len(residuals)) * np.sqrt(expected)
        cum = pseudo.cumsum(axis=1)
        future = np.diff(complete(cum, development_factors(cum)), axis=1, prepend=0)
        future += np.sqrt(scale * np.abs(future)) * rng.standard_normal((n, n))
        reserves[s] = np.sum(future * discount * ~known, axis=1)

    total = np.sort(reserves.sum(axis=1))
    return {
        "factors": factors,
        "best_estimate": ultimate - cumulative[:, -1],
        "error_by_year": reserves.std(axis=0, ddof=1),
        "quantiles": np.quantile(total, [0.5, 0.75, 0.995]),
        "tail_mean": total[int(0.95 * sims) :].mean(),
    }
