"""Evenness-tester report for yarn bobbins: mass CV, variance-length curve, imperfections and spectrogram."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

KIND = "reduction"

DX = 0.01  # m between readings
CUT_LENGTHS = (1, 3, 10, 30, 100)
LIMITS = {"thin": (-1, 0.30), "thick": (1, 0.35), "neps": (1, 1.40)}


def inputs(size, rng):
    bobbins, n = {"small": (2, 1000), "medium": (16, 40_000), "large": (100, 100_000)}[size]
    mass = sliding_window_view(rng.normal(1, 0.26, (bobbins, n + 3)), 4, axis=1).mean(axis=-1)
    mass += rng.uniform(0, 0.05, (bobbins, 1)) * np.sin(2 * np.pi * DX * np.arange(n) / 0.085)  # eccentric roller
    mass[rng.random(mass.shape) < 1e-3] += 1.6
    return (20.0 * mass,)


def cv(x):
    return 100 * np.std(x, ddof=1) / np.mean(x)


def count_excursions(flag):
    return int(flag[0]) + np.count_nonzero(flag[1:] & ~flag[:-1])


def spectrogram(dev, channels=30):
    power = np.abs(np.fft.rfft(dev)[1:] / len(dev)) ** 2
    wavelength = 1 / np.fft.rfftfreq(len(dev), DX)[1:]
    channel = np.digitize(wavelength, 0.0213 * 2 ** (np.arange(channels + 1) / 5))
    return np.sqrt(2 * np.bincount(channel, weights=power, minlength=channels + 2)[1:-1])


def bobbin_report(tex):
    dev = tex / tex.mean() - 1
    km = len(tex) * DX / 1000
    report = {"U": 100 * np.abs(dev).mean(), "spectrogram": spectrogram(dev)}
    report["CV_L"] = [cv(tex[: len(tex) // m * m].reshape(-1, m).mean(axis=1)) for m in CUT_LENGTHS]
    for fault, (sign, limit) in LIMITS.items():
        report[fault] = count_excursions(sign * dev > limit) / km
    report["weakest"] = sliding_window_view(tex, 5).mean(axis=1).min()
    return report


def run(mass):
    reports = [bobbin_report(tex) for tex in mass]
    lot = {key: np.array([r[key] for r in reports]) for key in reports[0]}
    lot["between_bobbins"] = cv(mass.mean(axis=1))
    return lot
