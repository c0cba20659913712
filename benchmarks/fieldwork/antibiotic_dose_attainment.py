"""Exposure of a virtual patient population under several infusion regimens, from a two-compartment model."""

import numpy as np

KIND = "elementwise"


def inputs(size, rng):
    n, nt, doses = {"small": (6, 12, 1), "medium": (3500, 72, 5), "large": (18000, 96, 6)}[size]
    patients = {
        "weight": rng.lognormal(np.log(75), 0.2, n),
        "crcl": rng.uniform(30, 140, n),
        "eta": rng.normal(0, 0.25, (n, 3)),
    }
    regimens = [(1000.0, 8.0, 0.5), (1000.0, 8.0, 3.0), (2000.0, 12.0, 1.0)]  # mg, interval h, infusion h
    return patients, regimens, doses, nt, 2.0


def disposition(patients):
    size = patients["weight"] / 70
    cl, v1, v2 = (np.array([9.5, 14.0, 11.0]) * np.exp(patients["eta"])).T
    cl = cl * size**0.75 * (patients["crcl"] / 90) ** 0.7
    v1, v2, q = v1 * size, v2 * size, 7.0 * size**0.75
    k10, k12, k21 = cl / v1, q / v1, q / v2
    total = k10 + k12 + k21
    root = np.sqrt(total**2 - 4 * k10 * k21)
    alpha, beta = (total + root) / 2, (total - root) / 2
    return [((alpha - k21) / (root * v1), alpha), ((k21 - beta) / (root * v1), beta)]


def infusion(t, rate, duration, phases):
    running = np.clip(t, 0, duration)
    since_stop = np.maximum(t - duration, 0)
    conc = 0.0
    for coef, k in phases:
        k = k[:, None]
        conc = conc + rate * coef[:, None] / k * (1 - np.exp(-k * running)) * np.exp(-k * since_stop)
    return conc


def run(patients, regimens, doses, nt, mic):
    phases = disposition(patients)
    table = []
    for dose, interval, duration in regimens:
        t = (doses - 1) * interval + np.linspace(0, interval, nt)
        free = 0.9 * sum(infusion(t - i * interval, dose / duration, duration, phases) for i in range(doses))
        kill = free**2 / (free**2 + mic**2)
        table.append(
            {
                "auc24": np.trapezoid(free, t, axis=1) * 24 / interval,
                "trough": np.percentile(free[:, -1], [5, 50, 95]),
                "attainment": np.mean(kill.mean(axis=1) > 0.7),
            }
        )
    return table
