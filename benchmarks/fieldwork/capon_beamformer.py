"""Wideband MVDR bearing spectrum of a hydrophone line array."""

import numpy as np

KIND = "linalg"
C_WATER = 1500.0


def steering(freq, positions, bearings):
    return np.exp(-2j * np.pi * freq / C_WATER * np.outer(positions, np.sin(bearings)))


def inputs(size, rng):
    nf, m, snaps, nb = {"small": (2, 6, 20, 19), "medium": (120, 32, 200, 181), "large": (1200, 32, 200, 181)}[size]
    freqs, pos = np.linspace(200, 700, nf), np.arange(m) * 1.0
    data = rng.normal(size=(nf, m, snaps)) + 1j * rng.normal(size=(nf, m, snaps))
    for k, f in enumerate(freqs):
        data[k] += steering(f, pos, np.radians([-20, 35])) @ rng.normal(0, 2, (2, snaps))
    return data, freqs, pos, np.radians(np.linspace(-90, 90, nb))


def run(data, freqs, pos, bearings, loading=0.01):
    m = len(pos)
    capon, bartlett = np.zeros(len(bearings)), np.zeros(len(bearings))
    for X, f in zip(data, freqs, strict=True):
        R = X @ X.conj().T / X.shape[1]
        R += loading * np.trace(R).real / m * np.eye(m)
        A = steering(f, pos, bearings)
        capon += 1 / np.einsum("ib,ib->b", A.conj(), np.linalg.solve(R, A)).real
        bartlett += np.real(np.sum(A.conj() * (R @ A), axis=0)) / m**2
    return 10 * np.log10(capon), 10 * np.log10(bartlett)
