"""Spherical-harmonic synthesis of geoid heights with the Legendre recursion over degree."""

import numpy as np

KIND = "slice-loop"
R_EARTH = 6378136.3


def inputs(size, rng):
    lmax, npts = {"small": (6, 12), "medium": (100, 1600), "large": (220, 3000)}[size]
    kaula = 1e-5 / np.maximum(np.arange(lmax + 1), 1)[:, None] ** 2
    C, S = np.tril(rng.normal(size=(2, lmax + 1, lmax + 1)) * kaula)
    return C, S, rng.uniform(-1.2, 1.2, npts), rng.uniform(-np.pi, np.pi, npts)


def run(C, S, lat, lon):
    lmax = C.shape[0] - 1
    t, u = np.sin(lat), np.cos(lat)
    mlon = np.arange(lmax + 1)[:, None] * lon
    cosm, sinm = np.cos(mlon), np.sin(mlon)
    older, old = np.zeros_like(mlon), np.zeros_like(mlon)
    older[0], old[0], old[1] = 1, np.sqrt(3) * t, np.sqrt(3) * u
    N = np.zeros(lat.size)
    for n in range(2, lmax + 1):
        m = np.arange(n)[:, None]
        a = np.sqrt((4 * n * n - 1) / (n * n - m * m))
        b = np.sqrt((2 * n + 1) * ((n - 1) ** 2 - m * m) / ((2 * n - 3) * (n * n - m * m)))
        older[:n] = a * t * old[:n] - b * older[:n]
        older[n] = np.sqrt((2 * n + 1) / (2 * n)) * u * old[n - 1]
        old, older = older, old
        N += np.sum(old[: n + 1] * (C[n, : n + 1, None] * cosm[: n + 1] + S[n, : n + 1, None] * sinm[: n + 1]), 0)
    return R_EARTH * N
