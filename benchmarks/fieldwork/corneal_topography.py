"""Zernike decomposition of corneal height maps, simulated keratometry and a keratoconus screening index."""

from math import factorial

import numpy as np

KIND = "linalg"
RTOL = 1e-6


def inputs(size, rng):
    eyes, rings, spokes, order = {"small": (2, 8, 16, 4), "medium": (22, 26, 128, 7), "large": (60, 36, 256, 9)}[size]
    r, theta = np.meshgrid(np.linspace(0.2, 4.0, rings), np.arange(spokes) * 2 * np.pi / spokes, indexing="ij")
    maps = []
    for _ in range(eyes):
        R = rng.normal(7.8, 0.2) + 0.1 * np.cos(2 * (theta - rng.uniform(0, np.pi)))
        sag = r**2 / (R + np.sqrt(R**2 - 0.75 * r**2))
        sag -= rng.exponential(0.008) * np.exp(-((r * np.cos(theta)) ** 2 + (r * np.sin(theta) + 1.1) ** 2))
        sag += rng.normal(0, 2e-4, r.shape)
        sag[r * np.sin(theta) > rng.uniform(3.0, 3.9)] = np.nan  # upper lid
        maps.append(sag)
    return np.array(maps), r, theta, order


def zernike(n, m, rho, theta):
    a = abs(m)
    radial = np.zeros_like(rho)
    for s in range((n - a) // 2 + 1):
        denom = factorial(s) * factorial((n + a) // 2 - s) * factorial((n - a) // 2 - s)
        radial += (-1) ** s * factorial(n - s) / denom * rho ** (n - 2 * s)
    if m == 0:
        return np.sqrt(n + 1) * radial
    return np.sqrt(2 * n + 2) * radial * (np.cos(a * theta) if m > 0 else np.sin(a * theta))


def run(maps, r, theta, order):
    terms = [(n, m) for n in range(order + 1) for m in range(-n, n + 1, 2)]
    basis = np.column_stack([zernike(n, m, r.ravel() / r.max(), theta.ravel()) for n, m in terms])
    higher = [j for j, (n, _) in enumerate(terms) if n >= 3]
    coma = [terms.index((3, -1)), terms.index((3, 1))]
    ring = np.argmin(np.abs(r[:, 0] - 1.5))

    rows, coefficients = [], []
    for sag in maps:
        seen = ~np.isnan(sag.ravel())
        c, *_ = np.linalg.lstsq(basis[seen], sag.ravel()[seen], rcond=None)
        smooth = (basis @ c).reshape(sag.shape)
        slope = np.gradient(smooth, r[:, 0], axis=0)
        power = 337.5 * slope / (r * np.sqrt(1 + slope**2))  # axial dioptres
        meridians = power[ring].reshape(2, -1).mean(axis=0)
        upper, lower = np.split(power[ring], 2)
        rows.append(
            {
                "k_steep": meridians.max(),
                "k_flat": meridians.min(),
                "inferior_superior": lower.mean() - upper.mean(),
                "hoa_um": 376 * np.linalg.norm(c[higher]),
                "coma_um": 376 * np.hypot(*c[coma]),
                "fit_um": 1e3 * np.sqrt(np.nanmean((sag - smooth) ** 2)),
            }
        )
        coefficients.append(c)
    return np.array(coefficients), {key: np.array([row[key] for row in rows]) for key in rows[0]}
