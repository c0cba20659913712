"""Clarity, centre time and decay rate of measured room impulse responses (ISO 3382)."""

import numpy as np

KIND = "reduction"


def db(x):
    return 10 * np.log10(x)


def inputs(size, rng):
    seats, n, fs = {"small": (4, 800, 1000), "medium": (80, 32_000, 32_000), "large": (800, 32_000, 32_000)}[size]
    rt = rng.uniform(0.8, 2.0, (seats, 1))
    return rng.standard_normal((seats, n)) * np.exp(-6.91 * np.arange(n) / fs / rt), fs


def run(ir, fs):
    energy = np.square(ir)
    t = np.arange(ir.shape[-1]) / fs
    total = energy.sum(-1)
    n50, n80 = int(0.05 * fs), int(0.08 * fs)
    c80 = db(energy[:, :n80].sum(-1) / energy[:, n80:].sum(-1))
    d50 = energy[:, :n50].sum(-1) / total
    centre = (energy * t).sum(-1) / total
    # Schroeder backward integration, then a straight line through the early decay
    edc = np.cumsum(energy[:, ::-1], axis=-1)[:, ::-1]
    fit = slice(n50, int(0.4 * fs))
    level, tc = db(edc[:, fit] / total[:, None]), t[fit] - t[fit].mean()
    slope = np.sum(level * tc, axis=-1) / np.sum(tc**2)
    crest = np.abs(ir).max(-1) / np.sqrt(energy.mean(-1))
    return c80, d50, centre, -60 / slope, crest
