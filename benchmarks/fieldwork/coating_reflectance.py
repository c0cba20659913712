"""Angle- and wavelength-resolved reflectance of a thin-film stack by Airy recursion."""

import numpy as np

KIND = "elementwise"


def cauchy(wl, a, b, k=0.0):
    return a + b / (wl * 1e-3) ** 2 + 1j * k


def fresnel(n1, c1, n2, c2, pol):
    if pol == "s":
        return (n1 * c1 - n2 * c2) / (n1 * c1 + n2 * c2)
    return (n2 * c1 - n1 * c2) / (n2 * c1 + n1 * c2)


def inputs(size, rng):
    nwl, nang = {"small": (30, 5), "medium": (1200, 70), "large": (4000, 200)}[size]
    media = [(1.0, 0.0), (1.38, 0.002), (2.2, 0.04, 0.01), (1.63, 0.006), (1.5, 0.004)]
    return np.linspace(380, 900, nwl), np.linspace(0, 75, nang), media, rng.uniform(60, 140, 3)


def run(wl, angles, media, thickness):
    n = [cauchy(wl, *m) for m in media]
    sin0 = np.sin(np.deg2rad(angles)).reshape(-1, 1)
    cos = [np.sqrt(1 - (sin0 / ni) ** 2) for ni in n]
    R = {}
    for pol in "sp":
        r = fresnel(n[-2], cos[-2], n[-1], cos[-1], pol)
        for j in range(len(thickness), 0, -1):
            phase = np.exp(4j * np.pi * n[j] * cos[j] * thickness[j - 1] / wl)
            top = fresnel(n[j - 1], cos[j - 1], n[j], cos[j], pol)
            r = (top + r * phase) / (1 + top * r * phase)
        R[pol] = abs(r) ** 2
    return R["s"], (R["s"] + R["p"]) / 2
