"""Roller-follower disc cam: motion programme, pressure angle, curvature and Hertz stress for candidate base circles."""

import numpy as np
from numpy import cos, pi, sin

KIND = "elementwise"


def cycloidal(u):
    return u - sin(2 * pi * u) / (2 * pi), 1 - cos(2 * pi * u), 2 * pi * sin(2 * pi * u)


def poly345(u):
    s = np.array([6.0, -15.0, 10.0, 0.0, 0.0, 0.0])
    return tuple(np.polyval(np.polyder(s, k), u) for k in range(3))


LAWS = {"cycloidal": cycloidal, "345": poly345}


def inputs(size, rng):
    n, nbase = {"small": (360, 3), "medium": (72_000, 24), "large": (360_000, 36)}[size]
    programme = [("cycloidal", 110, 0.022), ("dwell", 50, 0.0), ("345", 130, -0.022), ("dwell", 70, 0.0)]
    train = dict(rpm=rng.uniform(500, 700), mass=0.9, k=22e3, preload=180.0, roller=0.012, width=0.014, offset=0.004)
    return np.linspace(0, 2 * pi, n, endpoint=False), programme, np.linspace(0.02, 0.06, nbase), train


def svaj(theta, programme):
    s, v, a = np.zeros((3, theta.size))
    start = height = 0.0
    for law, degrees, lift in programme:
        beta = np.radians(degrees)
        seg = (theta >= start) & (theta < start + beta)
        s[seg] = height
        if law != "dwell":
            f, df, ddf = LAWS[law]((theta[seg] - start) / beta)
            s[seg] += lift * f
            v[seg], a[seg] = lift * df / beta, lift * ddf / beta**2
        start += beta
        height += lift
    return s, v, a


def run(theta, programme, base_radii, train):
    s, v, a = svaj(theta, programme)
    e, rr = train["offset"], train["roller"]
    force = train["preload"] + train["k"] * s + train["mass"] * a * (train["rpm"] * pi / 30) ** 2
    table, chosen = np.zeros((len(base_radii), 3)), None
    for row, rb in zip(table, base_radii):
        y = np.sqrt((rb + rr) ** 2 - e**2) + s
        phi = np.arctan((v - e) / y)
        kappa = (y * (y - a) + (v - e) * (2 * v - e)) / (y**2 + (v - e) ** 2) ** 1.5
        hertz = np.sqrt(force.clip(0) / cos(phi) * 115e9 / (pi * train["width"]) / (rr * (1 - rr * kappa)))
        row[:] = np.degrees(np.abs(phi).max()), 1e3 / kappa.max(), hertz.max() / 1e6
        if chosen is None and row[0] <= 25:
            chosen = (e + rr * sin(phi) + 1j * (y - rr * cos(phi))) * np.exp(-1j * theta)
    return table, chosen.real, chosen.imag, (force * v).max()
