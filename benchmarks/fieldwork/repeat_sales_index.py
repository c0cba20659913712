"""Case-Shiller weighted repeat-sales house price index for each region of a land registry extract."""

import numpy as np

KIND = "indexing"
RTOL = 1e-7


def inputs(size, rng):
    n, periods, regions = {"small": (900, 10, 2), "medium": (200_000, 80, 8), "large": (2_000_000, 160, 20)}[size]
    house = rng.integers(0, n // 3, n)
    quarter = rng.integers(0, periods, n)
    region = house % regions
    market = np.cumsum(rng.normal(0.01, 0.02, (regions, periods)), axis=1)
    quality = rng.normal(12.3, 0.5, n // 3)
    price = np.round(np.exp(quality[house] + market[region, quarter] + rng.normal(0, 0.07, n)), -2)
    return {"house": house, "quarter": quarter, "region": region, "price": price}, periods


def make_pairs(sales):
    order = np.lexsort((sales["quarter"], sales["house"]))
    s = {col: values[order] for col, values in sales.items()}
    first = np.flatnonzero((np.diff(s["house"]) == 0) & (np.diff(s["quarter"]) >= 2))  # no flips
    t0, t1 = s["quarter"][first], s["quarter"][first + 1]
    growth = np.log(s["price"][first + 1] / s["price"][first])
    lo, hi = np.percentile(growth / (t1 - t0), [0.5, 99.5])
    growth = np.clip(growth, lo * (t1 - t0), hi * (t1 - t0))
    return t0, t1, growth, s["region"][first]


def fit(t0, t1, y, w, periods):
    xtx = np.zeros((periods, periods))
    np.add.at(xtx, (t0, t1), -w)
    xtx = xtx + xtx.T
    np.fill_diagonal(xtx, -xtx.sum(axis=1))
    xty = np.bincount(t1, w * y, periods) - np.bincount(t0, w * y, periods)
    cov = np.linalg.inv(xtx[1:, 1:])
    return np.append(0.0, cov @ xty[1:]), np.append(0.0, np.sqrt(np.diag(cov)))


def run(sales, periods):
    t0, t1, growth, region = make_pairs(sales)
    codes, counts = np.unique(region, return_counts=True)
    index, stderr = [], []
    for code in codes:
        here = region == code
        a, b, y = t0[here], t1[here], growth[here]
        beta, _ = fit(a, b, y, np.ones_like(y), periods)
        resid = y - (beta[b] - beta[a])
        variance = np.polyval(np.polyfit(b - a, resid**2, 1), b - a)
        beta, se = fit(a, b, y, 1 / np.maximum(variance, 1e-4), periods)
        index.append(100 * np.exp(beta))
        stderr.append(se)
    index = np.stack(index)
    national = np.average(index, axis=0, weights=counts)
    return index, np.stack(stderr), national, national[4:] / national[:-4] - 1
