"""Robust harmonic analysis of a gappy tide gauge record, with the form factor and the surge residual."""

import numpy as np

KIND = "linalg"
RTOL = 1e-7

# degrees per hour
SPEED = {"M2": 28.9841042, "S2": 30.0, "N2": 28.4397295, "K1": 15.0410686, "O1": 13.9430356, "M4": 57.9682084}


def inputs(size, rng):
    n = {"small": 720, "medium": 70_000, "large": 800_000}[size]
    hours = np.arange(n) * (1.0 if size == "small" else 0.25)
    level = 3.1 + 0.06 * rng.standard_t(4, n)
    for speed, amp in zip(SPEED.values(), (1.4, 0.45, 0.27, 0.12, 0.1, 0.06)):
        level += amp * np.cos(np.radians(speed * hours) - rng.uniform(0.3, 6.0))
    level[rng.random(n) < 0.03] = np.nan
    return hours, level


def design_matrix(t):
    cols = [np.ones_like(t), (t - t.mean()) / 8766.0]
    for speed in SPEED.values():
        arg = np.deg2rad(speed) * t
        cols += [np.cos(arg), np.sin(arg)]
    return np.column_stack(cols)


def run(hours, level):
    good = ~np.isnan(level)
    t, h = hours[good], level[good]
    A = design_matrix(t)
    w = np.ones(len(t))
    for _ in range(5):  # IRLS with Cauchy weights, as in UTide
        Aw = A * w[:, None]
        coef = np.linalg.solve(Aw.T @ A, Aw.T @ h)
        surge = h - A @ coef
        s = np.median(np.abs(surge - np.median(surge))) / 0.6745
        w = 1.0 / (1.0 + (surge / (2.385 * s)) ** 2)

    table = {}
    for k, name in enumerate(SPEED):
        a, b = coef[2 + 2 * k : 4 + 2 * k]
        table[name] = (np.hypot(a, b), np.degrees(np.arctan2(b, a)) % 360)
    form = (table["K1"][0] + table["O1"][0]) / (table["M2"][0] + table["S2"][0])
    return {"z0": coef[0], "constituents": table, "form_factor": form, "surge99": np.percentile(surge, 99)}
