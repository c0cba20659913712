"""Near-repeat burglary: Knox test and an EM fit of a self-exciting point process."""

import numpy as np

KIND = "reduction"

CITY_M = 5000.0
DAYS = 365.0


def inputs(size, rng):
    n, nperm = {"small": (40, 9), "medium": (750, 149), "large": (3000, 399)}[size]
    t, xy = rng.uniform(0, DAYS, n), rng.uniform(0, CITY_M, (n, 2))
    parent = rng.integers(0, n, n // 2)
    t = np.append(t, t[parent] + rng.exponential(6, parent.size))
    xy = np.vstack((xy, xy[parent] + rng.normal(0, 70, (parent.size, 2))))
    order = t.argsort()
    return t[order], xy[order], nperm


def close_pairs(xy, cutoff):
    later, earlier, dist2 = [], [], []
    for i in range(1, len(xy)):
        d2 = ((xy[:i] - xy[i]) ** 2).sum(axis=1)
        (j,) = np.where(d2 < cutoff**2)
        later.extend([i] * len(j))
        earlier.append(j)
        dist2.append(d2[j])
    return np.array(later), np.concatenate(earlier), np.concatenate(dist2)


def knox_table(t, i, j, band):
    week = np.digitize(np.abs(t[i] - t[j]), [7, 14, 28])
    return np.bincount(band * 4 + week, minlength=16).reshape(4, 4)


def run(t, xy, nperm):
    i, j, d2 = close_pairs(xy, 400.0)
    band = (np.sqrt(d2) // 100).astype(int)
    observed = knox_table(t, i, j, band)
    shuffler = np.random.default_rng(1964)
    null = np.stack([knox_table(shuffler.permutation(t), i, j, band) for _ in range(nperm)])
    pvalue = (1 + (null >= observed).sum(axis=0)) / (nperm + 1)

    lag = t[i] - t[j]
    mu, theta, omega, s2 = 0.5 * len(t) / (DAYS * CITY_M**2), 0.5, 0.1, 150.0**2
    for _ in range(25):
        g = theta * omega * np.exp(-omega * lag - d2 / (2 * s2)) / (2 * np.pi * s2)
        rate = mu + np.bincount(i, weights=g, minlength=len(t))
        p = g / rate[i]
        theta = p.sum() / len(t)
        omega = 1 / np.average(lag, weights=p)
        s2 = np.average(d2, weights=p) / 2
        mu = np.sum(mu / rate) / (DAYS * CITY_M**2)
    return observed / (null.mean(axis=0) + 0.5), pvalue, (theta, 1 / omega, s2**0.5)
