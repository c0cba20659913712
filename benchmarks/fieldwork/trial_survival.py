"""Kaplan-Meier curves and log-rank tests for a two-arm clinical trial, by stratum."""

import numpy as np

KIND = "indexing"


def risk_table(slot, event, nslots):
    deaths = np.bincount(slot[event], minlength=nslots)
    at_risk = np.bincount(slot, minlength=nslots)[::-1].cumsum()[::-1]
    return deaths, at_risk


def inputs(size, rng):
    n, strata = {"small": (200, 2), "medium": (500_000, 8), "large": (4_500_000, 8)}[size]
    arm = rng.integers(0, 2, n)
    death, dropout = rng.weibull(1.3, n) * 600 * (1 + 0.25 * arm), rng.uniform(100, 1800, n)
    return np.ceil(np.minimum(death, dropout)).astype(int), death < dropout, arm, rng.integers(0, strata, n)


def run(days, event, arm, stratum):
    chi2, curves = [], []
    for s in np.unique(stratum):
        rows = np.flatnonzero(stratum == s)
        times, slot = np.unique(days[rows], return_inverse=True)
        treated, died = arm[rows] == 1, event[rows]
        d, n = risk_table(slot, died, times.size)
        d1, n1 = risk_table(slot[treated], died[treated], times.size)
        share = n1 / n
        variance = d * share * (1 - share) * (n - d) / np.maximum(n - 1, 1)
        chi2.append((d1 - d * share).sum() ** 2 / variance.sum())
        km = np.r_[1.0, np.cumprod(1 - d / n)]
        curves.append(km[np.searchsorted(times, [90, 180, 365, 730], side="right")])
    return np.array(chi2), np.vstack(curves)
