"""Fisher-Kolmogorov tumour invasion through 3-d brain tissue with radiotherapy fractions."""

import numpy as np

KIND = "stencil"


def flux_divergence(u, D):
    out = np.zeros_like(u)
    for axis in range(3):
        lo, hi = [slice(None)] * 3, [slice(None)] * 3
        lo[axis], hi[axis] = slice(None, -1), slice(1, None)
        lo, hi = tuple(lo), tuple(hi)
        flux = 0.5 * (D[lo] + D[hi]) * (u[hi] - u[lo])
        out[lo] += flux
        out[hi] -= flux
    return out


def inputs(size, rng):
    n, days = {"small": (8, 3), "medium": (48, 35), "large": (90, 49)}[size]
    r2 = ((np.indices((n, n, n)) - n / 2) ** 2).sum(0)
    return 0.8 * np.exp(-r2 / (2 * n)), rng.random((n, n, n)) < 0.4, 2.0 * np.exp(-r2 / n**2), days


def run(u, white_matter, dose, days, rho=0.03, alpha=0.035):
    D = np.where(white_matter, 0.13, 0.013)
    survival = np.exp(-alpha * dose * (1 + dose / 10))
    burden = np.zeros(days)
    for day in range(days):
        u = u + flux_divergence(u, D) + rho * u * (1 - u)
        if day % 7 < 5:
            u -= (1 - survival) * u * (1 - u)
        burden[day] = u.sum()
    return u, burden
