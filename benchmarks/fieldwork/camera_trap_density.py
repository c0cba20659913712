"""Spatial capture-recapture likelihood surface and activity-centre map for a leopard camera-trap survey."""

import itertools

import numpy as np

KIND = "reduction"


def pairdist(a, b):
    return np.sqrt(((a[:, None] - b[None]) ** 2).sum(axis=2))


def inputs(size, rng):
    side, nmask, ngrid = {"small": (4, 12, 3), "medium": (8, 50, 5), "large": (12, 90, 8)}[size]
    traps = 2.0 * np.array(list(itertools.product(range(side), repeat=2)))
    g = np.linspace(-6, 2 * side + 4, nmask)
    mask = np.array(list(itertools.product(g, g)))
    centres = rng.uniform(g[0], g[-1], (12 * side, 2))
    nights = rng.integers(30, 61, len(traps))
    y = rng.poisson(nights * 0.04 * np.exp(-(pairdist(centres, traps) ** 2) / (2 * 1.8**2)))
    grid = {"lam0": np.linspace(0.02, 0.07, ngrid), "sigma": np.linspace(1.3, 2.4, ngrid)}
    return y[y.any(axis=1)], nights, traps, mask, (g[1] - g[0]) ** 2, grid


def logsumexp(a, axis):
    peak = np.max(a, axis=axis, keepdims=True)
    return np.squeeze(peak, axis) + np.log(np.exp(a - peak).sum(axis=axis))


def run(y, nights, traps, mask, cell_area, grid):
    d2 = pairdist(traps, mask) ** 2
    n = y.shape[0]
    surface, best = [], None
    for lam0, sigma in itertools.product(grid["lam0"], grid["sigma"]):
        log_rate = np.log(lam0 * nights)[:, None] - d2 / (2 * sigma**2)
        hazard = np.exp(log_rate).sum(axis=0)
        esa = cell_area * np.sum(-np.expm1(-hazard))  # effective sampling area
        log_history = y @ log_rate - hazard
        marginal = logsumexp(log_history, axis=1)
        ll = marginal.sum() + n * np.log(cell_area / esa)
        surface.append(ll)
        if best is None or ll > best["loglik"]:
            centres = np.exp(log_history - marginal[:, None]).sum(axis=0)
            best = dict(loglik=ll, lam0=lam0, sigma=sigma, per_100km2=100 * n / esa, centres=centres)
    return np.reshape(surface, (len(grid["lam0"]), -1)), best
