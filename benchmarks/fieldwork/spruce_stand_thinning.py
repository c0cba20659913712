"""Grow a stem-mapped spruce stand with Hegyi competition and periodic thinning from below."""

import numpy as np

KIND = "program"


def inputs(size, rng):
    n, years = {"small": (50, 15), "medium": (600, 50), "large": (1900, 70)}[size]
    side = np.sqrt(n / 0.18)
    trees = {"x": rng.uniform(0, side, n), "y": rng.uniform(0, side, n), "dbh": 4 + 11 * rng.weibull(3.0, n)}
    return trees, side, years


def height(dbh):
    """Naslund curve, cm -> m."""
    return 1.3 + (dbh / (1.6 + 0.3 * dbh)) ** 3


def volume(dbh):
    return 0.48 * np.pi * (dbh / 200) ** 2 * height(dbh)


def hegyi(trees, side, radius=6.0):
    dx = np.abs(np.subtract.outer(trees["x"], trees["x"]))
    dy = np.abs(np.subtract.outer(trees["y"], trees["y"]))
    dist = np.hypot(np.minimum(dx, side - dx), np.minimum(dy, side - dy))  # torus edge correction
    np.fill_diagonal(dist, np.inf)
    weight = np.where(dist < radius, 1 / (dist + 0.5), 0.0)
    return weight @ trees["dbh"] / trees["dbh"]


def run(trees, side, years):
    trees = {k: v.copy() for k, v in trees.items()}
    ha = side**2 / 1e4
    table, harvested = [], 0.0
    for year in range(5, years + 1, 5):
        ci = hegyi(trees, side)
        d = trees["dbh"]
        d += 5 * 0.19 * d**0.6 * np.exp(-0.028 * d - 0.11 * ci)
        g = np.pi * (d / 200) ** 2
        top = np.sort(d)[-max(1, round(100 * ha)) :]
        table.append([year, len(d) / ha, g.sum() / ha, np.sqrt(np.mean(d**2)), height(top).mean()])
        if year % 15 == 0 and g.sum() / ha > 28:
            order = np.argsort(-ci)
            cut = order[np.cumsum(g[order]) < 0.22 * g.sum()]
            harvested += volume(d[cut]).sum()
            trees = {k: np.delete(v, cut) for k, v in trees.items()}
    classes, _ = np.histogram(trees["dbh"], bins=np.arange(0, 64, 4))
    return np.array(table), classes, harvested / ha, volume(trees["dbh"]).sum() / ha
