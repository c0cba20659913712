"""Elastic response spectrum and intensity measures of a strong-motion accelerogram."""

import math

import numpy as np

KIND = "scalar-loop"

G = 9.81


def inputs(size, rng):
    n, nper = {"small": (80, 3), "medium": (2000, 24), "large": (6000, 80)}[size]
    t = np.linspace(0, 1, n)
    noise = np.convolve(rng.normal(size=n), np.hanning(9) / 4, mode="same")
    return 3.0 * noise * (t / 0.2) ** 2 * np.exp(2 - 10 * t), 0.01, np.geomspace(0.08, 4.0, nper), 0.05


def peak_displacement(ag, dt, period, zeta):
    """Average-acceleration time stepping of a unit-mass oscillator."""
    w = 2 * math.pi / period
    c = 2 * zeta * w
    keff = w * w + 2 * c / dt + 4 / dt**2
    u, v, a = 0.0, 0.0, -ag[0]
    peak = 0.0
    for i in range(1, len(ag)):
        dp = -(ag[i] - ag[i - 1]) + (4 / dt + 2 * c) * v + 2 * a
        du = dp / keff
        dv = 2 * du / dt - 2 * v
        a += 4 * (du - dt * v) / dt**2 - 2 * a
        u += du
        v += dv
        peak = max(peak, abs(u))
    return peak


def run(accel, dt, periods, damping):
    t = np.arange(accel.size) * dt
    ag = accel - np.polyval(np.polyfit(t, accel, 1), t)
    sd = np.array([peak_displacement(ag, dt, p, damping) for p in periods])
    omega = 2 * np.pi / periods
    energy = np.pi / (2 * G) * np.cumsum(ag**2) * dt
    t5, t95 = np.interp([0.05, 0.95], energy / energy[-1], t)
    measures = {"pga": np.abs(ag).max() / G, "intensity": energy[-1], "duration": t95 - t5}
    return sd, omega * sd, omega**2 * sd / G, measures
