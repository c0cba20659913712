"""Dynamic population balance of a ball mill in closed circuit with a hydrocyclone, under varying ore hardness."""

import numpy as np

KIND = "slice-loop"


def inputs(size, rng):
    nsize, steps = {"small": (12, 20), "medium": (24, 2200), "large": (32, 30000)}[size]
    sizes = np.geomspace(9500.0, 20.0, nsize)
    hardness = 1 + np.convolve(rng.normal(0, 0.5, steps + 39), np.ones(40) / 40, mode="valid")
    feed = -np.diff(1 - np.exp(-((sizes / 2500) ** 0.8)), append=0.0)
    return sizes, feed / feed.sum(), hardness


def breakage_matrix(x, phi=0.6, gamma=0.75, beta=4.2):
    n = len(x)
    b = np.zeros((n, n))
    for j in range(n - 1):
        rel = x[j + 1 :] / x[j + 1]
        B = phi * rel**gamma + (1 - phi) * rel**beta
        b[j + 1 : -1, j] = B[:-1] - B[1:]
        b[-1, j] = B[-1]
    return b


def p80(x, mass):
    passing = np.cumsum(mass[::-1]) / mass.sum()
    return np.exp(np.interp(0.8, passing, np.log(x[::-1])))


def run(x, feed, hardness, rate=4.0, tau=1.2, dt=0.1, d50=130.0, bypass=0.25):
    b = breakage_matrix(x)
    S = 0.9 * (x / 1000) ** 0.7 / (1 + (x / 4000) ** 2.5)
    S[-1] = 0.0
    to_underflow = bypass + (1 - bypass) * (1 - np.exp(-0.693 * (x / d50) ** 1.8))
    holdup = np.tile(feed * rate * tau, (3, 1))  # three mixers in series
    grind, circulating = [], []
    for k, h in enumerate(hardness):
        out = holdup / tau
        underflow = to_underflow * out[-1]
        inflow = np.vstack((rate * feed + underflow, out[:-1]))
        broken = holdup * S / h
        holdup += dt * (inflow - out - broken + broken @ b.T)
        if k % 5 == 0:
            grind.append(p80(x, out[-1] - underflow))
            circulating.append(100 * underflow.sum() / rate)
    return np.array(grind), np.array(circulating), holdup
