"""Age-structured fish stock projection with Beverton-Holt recruitment over fishing scenarios."""

import numpy as np

KIND = "slice-loop"


def inputs(size, rng):
    years, scenarios = {"small": (6, 8), "medium": (400, 400), "large": (1600, 1000)}[size]
    ages = np.arange(1, 21)
    bio = {
        "weight": 6 * (1 - np.exp(-0.22 * ages)) ** 3,
        "mature": 1 / (1 + np.exp(4.5 - ages)),
        "select": 1 / (1 + np.exp(-1.4 * (ages - 3.5))),
        "M": 0.2,
    }
    return bio, np.linspace(0.02, 0.45, scenarios), rng.normal(0, 0.4, (years, scenarios))


def run(bio, fishing, rec_dev):
    years, nscen = rec_dev.shape
    N = np.tile(1000 * np.exp(-bio["M"] * np.arange(len(bio["weight"]))), (nscen, 1))
    ssb, catch = np.empty((years, nscen)), np.empty((years, nscen))
    for y in range(years):
        ssb[y] = (N * bio["weight"] * bio["mature"]).sum(axis=1)
        # the control rule ramps effort down when the stock is low
        F = np.outer(fishing * np.clip(ssb[y] / 3000, 0.1, 1), bio["select"])
        Z = F + bio["M"]
        alive = N * np.exp(-Z)
        catch[y] = np.sum(F / Z * (N - alive) * bio["weight"], axis=1)
        N[:, 1:] = alive[:, :-1]
        N[:, -1] += alive[:, -1]
        N[:, 0] = 1200 * ssb[y] / (800 + ssb[y]) * np.exp(rec_dev[y] - 0.08)
    return ssb, catch[years // 2 :].mean(axis=0), N
