"""Stability lobes of an end mill from its tap-test modes, by the zero-order frequency-domain method."""

from collections import namedtuple

import numpy as np

KIND = "program"
RTOL = 1e-6

Mode = namedtuple("Mode", "fn zeta k")


def inputs(size, rng):
    nfreq, nrpm, ncuts = {"small": (150, 40, 1), "medium": (12000, 3000, 10), "large": (60000, 12000, 30)}[size]
    modes = {
        axis: [Mode(f * rng.uniform(0.95, 1.05), rng.uniform(0.02, 0.05), rng.uniform(1e7, 4e7)) for f in (620, 1450)]
        for axis in "xy"
    }
    return modes, np.linspace(300, 2200, nfreq), np.linspace(4000, 18000, nrpm), np.linspace(0.3, 0.9, ncuts)


def frf(modes, f):
    return sum(1 / (m.k * (1 - (f / m.fn) ** 2 + 2j * m.zeta * f / m.fn)) for m in modes)


def directional_factors(start, stop, kr):
    def primitive(p):
        c, s = np.cos(2 * p), np.sin(2 * p)
        return 0.5 * np.array(
            [[c - 2 * kr * p + kr * s, -s - 2 * p + kr * c], [-s + 2 * p + kr * c, -c - 2 * kr * p - kr * s]]
        )

    return primitive(stop) - primitive(start)


def run(modes, freq, rpm, immersions, teeth=4, kt=8e8, kr=0.3):
    gx, gy = frf(modes["x"], freq), frf(modes["y"], freq)
    limit = np.full((len(immersions), rpm.size), 0.05)
    for row, ae in zip(limit, immersions):
        (axx, axy), (ayx, ayy) = directional_factors(np.arccos(2 * ae - 1), np.pi, kr)  # down milling
        a0 = gx * gy * (axx * ayy - axy * ayx)
        a1 = axx * gx + ayy * gy
        for sign in (1, -1):
            lam = -(a1 + sign * np.sqrt(a1**2 - 4 * a0)) / (2 * a0)
            ok = lam.real < 0
            if not ok.any():
                continue
            kappa = lam.imag[ok] / lam.real[ok]
            depth = -2 * np.pi * lam.real[ok] * (1 + kappa**2) / (teeth * kt)
            phase = np.pi - 2 * np.arctan(kappa)
            for lobe in range(9):
                speed = 60 * 2 * np.pi * freq[ok] / (teeth * (phase + 2 * np.pi * lobe))
                order = np.argsort(speed)
                np.minimum(row, np.interp(rpm, speed[order], depth[order], left=np.inf, right=np.inf), out=row)
    removal = limit * rpm * immersions[:, None]
    return {"depth_mm": 1e3 * limit, "best_removal": removal.max(axis=1), "always_safe_mm": 1e3 * limit.min(axis=1)}
