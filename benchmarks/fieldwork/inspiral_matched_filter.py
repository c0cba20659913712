"""Search whitened interferometer strain for a compact binary chirp with a bank of post-Newtonian templates."""

import numpy as np
from numpy import pi
from numpy.fft import ifft, irfft, rfft, rfftfreq

KIND = "program"
RTOL = 1e-7

MSUN_S = 4.925491e-6
F_LOW = 30.0


def taylor_f2(f, mchirp, eta=0.25):
    mtot = mchirp * eta ** (-3 / 5) * MSUN_S
    v = np.cbrt(pi * mtot * f)
    psi = 3 / (128 * eta * v**5) * (1 + (3715 / 756 + 55 / 9 * eta) * v**2 - 16 * pi * v**3)
    h = f ** (-7 / 6) * np.exp(-1j * (psi - pi / 4))
    h[v > 6**-0.5] = 0  # beyond the last stable orbit
    return h


def inputs(size, rng):
    seconds, ntemplates = {"small": (2, 3), "medium": (16, 80), "large": (64, 170)}[size]
    fs = 1024
    f = rfftfreq(seconds * fs, 1 / fs)
    band = f >= F_LOW
    h = np.zeros(f.size, complex)
    h[band] = taylor_f2(f[band], 7.3) * np.exp(-2j * pi * f[band] * 0.7 * seconds)
    signal = irfft(h)
    return rng.normal(size=signal.size) + 20 * signal / np.linalg.norm(signal), fs, np.geomspace(6, 9, ntemplates)


def welch(x, fs, nseg=256):
    w = np.hanning(nseg)
    segs = np.array([x[i : i + nseg] * w for i in range(0, len(x) - nseg + 1, nseg // 2)])
    return rfftfreq(nseg, 1 / fs), 2 * np.mean(abs(rfft(segs)) ** 2, axis=0) / (fs * np.sum(w**2))


def run(strain, fs, bank):
    n = len(strain)
    f, df = rfftfreq(n, 1 / fs), fs / n
    keep = np.flatnonzero((f >= F_LOW) & (f < 0.45 * fs))
    psd = np.interp(f[keep], *welch(strain, fs))
    data = rfft(strain)[keep] / fs
    triggers = []
    for mc in bank:
        h = taylor_f2(f[keep], mc)
        sigma = np.sqrt(4 * df * np.vdot(h, h / psd).real)
        q = np.zeros(n, dtype=np.complex128)
        q[keep] = data * h.conj() / psd
        z = 4 * fs * ifft(q) / sigma
        k = np.argmax(np.abs(z))
        triggers.append((abs(z[k]), k / fs, np.angle(z[k]), mc))
    return max(triggers), np.array(triggers)
