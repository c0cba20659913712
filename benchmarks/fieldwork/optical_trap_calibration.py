"""Calibrate optical tweezers from bead position traces: blocked power spectra and a closed-form Lorentzian fit."""

import numpy as np

KIND = "reduction"
RTOL = 1e-7

kT = 4.11e-21


def inputs(size, rng):
    beads, n = {"small": (2, 2048), "medium": (24, 131072), "large": (40, 524288)}[size]
    fs = 20000.0
    f = np.fft.rfftfreq(n, 1 / fs)
    corner = rng.uniform(300, 900, (beads, 1, 1))
    volts = np.fft.irfft(np.fft.rfft(rng.standard_normal((beads, 2, n))) / (1 + 1j * f / corner))
    volts[:, 1] += 0.1 * volts[:, 0]
    volts += np.linspace(0, 0.05, n)
    return volts, fs, rng.normal(0.5e-6, 1e-8, beads), 5e-6


def faxen_drag(radius, height, eta=0.93e-3):
    x = radius / height
    return 6 * np.pi * eta * radius / (1 - 9 / 16 * x + x**3 / 8 - 45 / 256 * x**4 - x**5 / 16)


def welch(x, fs, nseg=512):
    segs = x[: len(x) // nseg * nseg].reshape(-1, nseg)
    segs = segs - segs.mean(axis=1, keepdims=True)
    win = np.hanning(nseg)
    power = np.abs(np.fft.rfft(segs * win, axis=1)) ** 2
    return np.fft.rfftfreq(nseg, 1 / fs), 2 * power.mean(axis=0) / (fs * (win**2).sum())


def lorentzian_fit(f, P):
    """Berg-Sorensen & Flyvbjerg (2004), eqs 13-14."""
    S = {(p, q): np.sum(f ** (2 * p) * P**q) for p in range(3) for q in (1, 2)}
    det = S[0, 2] * S[2, 2] - S[1, 2] ** 2
    a = (S[0, 1] * S[2, 2] - S[1, 1] * S[1, 2]) / det
    b = (S[1, 1] * S[0, 2] - S[0, 1] * S[1, 2]) / det
    misfit = np.std(P * (a + b * f**2))
    return np.sqrt(a / b), np.pi**2 / b, misfit


def run(volts, fs, radii, height):
    stiffness, sensitivity, misfit = (np.zeros((len(volts), 2)) for _ in range(3))
    for i, (x, y) in enumerate(volts):
        c = np.cov(x, y)
        y = y - c[0, 1] / c[0, 0] * x  # photodiode cross-talk
        gamma = faxen_drag(radii[i], height)
        for j, trace in enumerate((x, y)):
            f, P = welch(trace, fs)
            band = (f > 100) & (f < 6000)
            fc, D, misfit[i, j] = lorentzian_fit(f[band], P[band])
            stiffness[i, j] = 2 * np.pi * gamma * fc * 1e3  # pN/nm
            sensitivity[i, j] = np.sqrt(kT / gamma / D) * 1e9
    return stiffness, sensitivity, misfit
