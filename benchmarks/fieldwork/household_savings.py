"""Buffer-stock savings by the endogenous grid method and the implied wealth distribution."""

import numpy as np

KIND = "program"


def solve_policy(grid, income, P, par, iters):
    R, gamma = par["R"], par["gamma"]
    cash = R * grid + income[:, None]
    c = 0.1 * cash + 0.2
    for _ in range(iters):
        c_endo = (par["beta"] * R * P @ c**-gamma) ** (-1 / gamma)
        savings = np.array([np.interp(cash[s], c_endo[s] + grid, grid) for s in range(len(income))])
        c = cash - savings
    return savings, c


def inputs(size, rng):
    na, ns, iters = {"small": (30, 3, 3), "medium": (700, 7, 200), "large": (4000, 11, 260)}[size]
    P = 0.85 * np.eye(ns) + 0.15 * rng.dirichlet(np.ones(ns), ns)
    par = {"R": 1.02, "beta": 0.96, "gamma": 2.5}
    return 60 * np.linspace(0, 1, na) ** 2, np.exp(np.linspace(-0.8, 0.8, ns)), P, par, iters


def run(grid, income, P, par, iters):
    savings, c = solve_policy(grid, income, P, par, iters)
    lo = np.clip(np.searchsorted(grid, savings) - 1, 0, len(grid) - 2)
    w = (grid[lo + 1] - savings) / (grid[lo + 1] - grid[lo])
    state = np.arange(len(income))[:, None]
    dist = np.full(c.shape, 1 / c.size)
    for _ in range(iters):
        moved = np.zeros_like(dist)
        np.add.at(moved, (state, lo), w * dist)
        np.add.at(moved, (state, lo + 1), (1 - w) * dist)
        dist = P.T @ moved
    share = dist.sum(axis=0)
    lorenz = np.cumsum(share * grid) / (share @ grid)
    return c, lorenz, 1 - np.sum(share[1:] * (lorenz[1:] + lorenz[:-1]))
