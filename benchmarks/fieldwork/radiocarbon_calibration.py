"""Calibrated age ranges of radiocarbon dates and their summed probability, binned by excavation site."""

import numpy as np

KIND = "reduction"


def inputs(size, rng):
    ndates, span = {"small": (3, 400), "medium": (450, 5000), "large": (2600, 9000)}[size]
    cal = np.arange(2000.0, 2000 + span + 1, 5)
    c14 = 0.9 * cal + 180 + 35 * np.sin(cal / 33) + 50 * np.sin(cal / 140) + rng.normal(0, 6, len(cal))
    curve = np.column_stack([cal, c14, 10 + cal / 600])
    true_age = 2000 + span * (0.1 + 0.8 * rng.beta(2, 3, ndates))
    error = rng.choice([25.0, 30.0, 40.0, 60.0, 90.0], ndates)
    age = np.round(np.interp(true_age, cal, c14) + error * rng.normal(size=ndates))
    sites = [f"site-{k:03d}" for k in rng.integers(0, ndates // 6 + 2, ndates)]
    return curve, age, error, sites


def calibrate(age, error, mu, sigma):
    var = error**2 + sigma**2
    # heavy-tailed likelihood, so that an odd date does not vanish
    density = (1 + (age - mu) ** 2 / (30 * var)) ** -15.5 / np.sqrt(var)
    return density / density.sum()


def run(curve, ages, errors, sites):
    years = np.arange(curve[0, 0], curve[-1, 0] + 1)
    mu = np.interp(years, curve[:, 0], curve[:, 1])
    sigma = np.interp(years, curve[:, 0], curve[:, 2])

    by_site = {}
    summary = []
    for age, error, site in zip(ages, errors, sites):
        p = calibrate(age, error, mu, sigma)
        young, median, old = np.interp([0.023, 0.5, 0.977], np.cumsum(p), years)
        mean = np.sum(p * years)
        summary.append((young, median, old, np.sqrt(np.sum(p * (years - mean) ** 2))))
        by_site.setdefault(site, []).append(p)

    spd = np.zeros_like(years)
    for densities in by_site.values():
        spd += np.mean(densities, axis=0)
    spd /= 5.726442e6 * (years + 2176.4) ** -1.3925309  # loss of older deposits
    smooth = np.convolve(spd / spd.sum(), np.ones(101) / 101, mode="same")
    return {"ranges": np.array(summary), "spd": smooth, "dates_per_site": {k: len(v) for k, v in by_site.items()}}
