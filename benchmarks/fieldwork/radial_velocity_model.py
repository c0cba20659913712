"""Radial-velocity curve of a multi-planet system, solving Kepler's equation by Newton steps."""

import numpy as np

KIND = "elementwise"


class Planet:
    def __init__(self, period, k, ecc, omega, tp):
        self.period, self.k, self.ecc, self.omega, self.tp = period, k, ecc, omega, tp

    def true_anomaly(self, t):
        M = np.mod(2 * np.pi * (t - self.tp) / self.period, 2 * np.pi)
        e = self.ecc
        E = M + e * np.sin(M)
        for _ in range(4):
            E -= (E - e * np.sin(E) - M) / (1 - e * np.cos(E))
        return 2 * np.arctan2(np.sqrt(1 + e) * np.sin(E / 2), np.sqrt(1 - e) * np.cos(E / 2))

    def rv(self, t):
        return self.k * (np.cos(self.true_anomaly(t) + self.omega) + self.ecc * np.cos(self.omega))


def inputs(size, rng):
    n = {"small": 150, "medium": 100_000, "large": 1_000_000}[size]
    planets = [Planet(14.65, 71.4, 0.05, 1.9, 3.0), Planet(44.4, 10.2, 0.21, 0.4, 11.0), Planet(261, 5.1, 0.4, 2.6, 80)]
    return np.sort(rng.uniform(0, 2000, n)), rng.normal(0, 50, n), rng.uniform(1, 4, n), planets


def run(t, vel, err, planets, jitter=2.5):
    resid = vel - sum(p.rv(t) for p in planets)
    var = err**2 + jitter**2
    return resid, -0.5 * (resid**2 / var + np.log(2 * np.pi * var))
