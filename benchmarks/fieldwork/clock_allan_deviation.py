"""Frequency stability of three atomic clocks compared in pairs: Allan statistics and the three-cornered hat."""

import numpy as np

KIND = "reduction"
RTOL = 1e-6


def inputs(size, rng):
    n = {"small": 400, "medium": 90_000, "large": 900_000}[size]
    phase = {}
    for name, white, walk in [("Cs", 5.0, 0.002), ("Rb", 2.0, 0.02), ("HM", 1.0, 0.001)]:
        y = white * rng.standard_normal(n) + np.cumsum(walk * rng.standard_normal(n))
        y[rng.integers(0, n, 2)] += 400  # counter glitches
        phase[name] = np.cumsum(y)  # ps
    return {f"{a}-{b}": phase[a] - phase[b] for a, b in [("Cs", "Rb"), ("Rb", "HM"), ("HM", "Cs")]}, 1.0


def clean(x, tau0):
    y = np.diff(x) / tau0
    med = np.median(y)
    mad = np.median(np.abs(y - med)) / 0.6745
    bad = np.abs(y - med) > 6 * mad
    y[bad] = med
    t = np.arange(y.size) - (y.size - 1) / 2
    drift = np.dot(t, y) / np.dot(t, t)
    return np.concatenate(([0.0], np.cumsum(y - y.mean() - drift * t))) * tau0, int(bad.sum())


def avar(x, m, tau):
    d = x[2 * m :] - 2 * x[m:-m] + x[: -2 * m]
    return np.mean(d**2) / (2 * tau**2)


def mvar(x, m, tau):
    s = np.cumsum(x[2 * m :] - 2 * x[m:-m] + x[: -2 * m])
    return np.mean((s[m:] - s[:-m]) ** 2) / (2 * m**2 * tau**2)


def hvar(x, m, tau):
    d = x[3 * m :] - 3 * x[2 * m : -m] + 3 * x[m : -2 * m] - x[: -3 * m]
    return np.mean(d**2) / (6 * tau**2)


ESTIMATORS = {"adev": avar, "mdev": mvar, "hdev": hvar}


def run(links, tau0):
    cleaned, glitches = zip(*(clean(x, tau0) for x in links.values()))
    factors = [2**k for k in range(int(np.log2(len(cleaned[0]) / 5)))]
    out = {"tau": tau0 * np.array(factors), "glitches": sum(glitches)}
    for name, estimator in ESTIMATORS.items():
        ab, bc, ca = (np.array([estimator(x, m, m * tau0) for m in factors]) for x in cleaned)
        hat = 0.5 * np.array([ab + ca - bc, ab + bc - ca, bc + ca - ab])
        out[name] = np.sqrt(np.maximum(hat, 0))
    return out
