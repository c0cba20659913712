"""Daily root-zone water balance, irrigation need and yield loss for a district of maize fields."""

import numpy as np

KIND = "slice-loop"


def inputs(size, rng):
    days, fields = {"small": (8, 6), "medium": (170, 7000), "large": (170, 48000)}[size]
    season = np.sin(np.pi * np.arange(days) / days)
    tmin = 8 + 8 * season + rng.normal(0, 2, days)
    weather = {
        "tmin": tmin,
        "tmax": tmin + rng.uniform(7, 15, days),
        "rn": 8 + 8 * season + rng.normal(0, 1.5, days),
        "wind": rng.gamma(4, 0.5, days),
        "rain": rng.exponential(8, days) * (rng.random(days) < 0.2),
    }
    soil = {"fc": rng.uniform(0.24, 0.36, fields), "wp": rng.uniform(0.08, 0.16, fields)}
    sowing = rng.integers(0, max(days // 8, 2), fields)
    allowance = rng.choice([0.0, 150.0, 400.0], fields)
    return weather, soil, sowing, allowance


def svp(t):
    return 0.6108 * np.exp(17.27 * t / (t + 237.3))


def reference_et(w):
    t = (w["tmin"] + w["tmax"]) / 2
    vpd = (svp(w["tmax"]) - svp(w["tmin"])) / 2
    delta = 4098 * svp(t) / (t + 237.3) ** 2
    psy = 0.066
    top = 0.408 * delta * w["rn"] + psy * 900 / (t + 273) * w["wind"] * vpd
    return top / (delta + psy * (1 + 0.34 * w["wind"]))


def run(weather, soil, sowing, allowance):
    et0 = reference_et(weather)
    ndays, nfields = len(et0), len(sowing)
    depletion = np.zeros((ndays + 1, nfields))
    eta = np.zeros((ndays, nfields))
    etc_total = np.zeros(nfields)
    drainage = np.zeros(nfields)
    left = allowance.copy()
    pumped = np.zeros(ndays)

    for d in range(ndays):
        age = d - sowing
        kc = np.interp(age, [0, 25, 65, 110, 145], [0.3, 0.3, 1.2, 1.2, 0.45])
        roots = np.clip(0.25 + 0.015 * age, 0.25, 1.2)
        taw = 1000 * (soil["fc"] - soil["wp"]) * roots
        raw = 0.55 * taw
        dr = depletion[d]
        ks = np.where(dr > raw, np.maximum(taw - dr, 0) / (taw - raw), 1.0)
        eta[d] = ks * kc * et0[d]
        etc_total += kc * et0[d]

        due = (dr > 0.9 * raw) & (age >= 0)
        water = np.zeros(nfields)
        water[due] = np.minimum(left[due], 30.0)
        left -= water
        pumped[d] = water.sum()

        balance = dr + eta[d] - 0.9 * weather["rain"][d] - 0.85 * water
        drainage += np.maximum(-balance, 0)
        depletion[d + 1] = np.clip(balance, 0, taw)

    relative_yield = 1 - 1.25 * (1 - eta.sum(axis=0) / etc_total)
    return relative_yield, pumped, drainage, depletion.mean(axis=1)
