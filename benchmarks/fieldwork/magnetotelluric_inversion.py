"""Smooth 1-D Gauss-Newton inversion of magnetotelluric soundings along a profile."""

import numpy as np

KIND = "program"
RTOL = 1e-5

MU = 4 * np.pi * 1e-7


def forward(log_rho, thick, freq):
    """Wait's recursion from the basement up; returns log apparent resistivity and phase, stacked."""
    omega = 2 * np.pi * freq
    rho = 10.0**log_rho
    Z = np.sqrt(1j * omega * MU * rho[-1])
    for j in reversed(range(len(thick))):
        k = np.sqrt(1j * omega * MU / rho[j])
        Zj = k * rho[j]
        refl = (Zj - Z) / (Zj + Z) * np.exp(-2 * k * thick[j])
        Z = Zj * (1 - refl) / (1 + refl)
    return np.hstack([np.log10(abs(Z) ** 2 / (omega * MU)), np.angle(Z)])


def inputs(size, rng):
    sites, layers, nfreq, iters = {"small": (1, 5, 10, 2), "medium": (2, 16, 30, 5), "large": (8, 28, 48, 7)}[size]
    freq, thick = np.logspace(2.5, -2, nfreq), np.geomspace(60, 2500, layers - 1)
    u = np.linspace(0, 1, layers)
    models = [2.4 - 1.5 * np.exp(-(((u - rng.uniform(0.4, 0.7)) / 0.15) ** 2)) for _ in range(sites)]
    return np.array([forward(m, thick, freq) + rng.normal(0, 0.02, 2 * nfreq) for m in models]), thick, freq, iters


def jacobian(f, m, f0, step=1e-4):
    J = np.empty((f0.size, m.size))
    for j in range(m.size):
        trial = m.copy()
        trial[j] += step
        J[:, j] = (f(trial) - f0) / step
    return J


def run(soundings, thick, freq, iters, sigma=0.02):
    n = len(thick) + 1
    D = np.diff(np.eye(n), axis=0)
    section, rms = [], []
    for d in soundings:
        m, lam = np.full(n, d[: freq.size].mean()), 20.0
        for _ in range(iters):
            pred = forward(m, thick, freq)
            J = jacobian(lambda x: forward(x, thick, freq), m, pred) / sigma
            A = np.vstack([J, lam * D])
            rhs = np.concatenate([(d - pred) / sigma, -lam * D @ m])
            m = m + np.linalg.lstsq(A, rhs, rcond=None)[0]
            lam = max(0.6 * lam, 3.0)
        section.append(m)
        rms.append(np.sqrt(np.mean(((d - forward(m, thick, freq)) / sigma) ** 2)))
    return np.array(section), np.array(rms)
