"""Annual energy of a wind farm with Gaussian wakes, summed over a Weibull wind rose."""

import math

import numpy as np

KIND = "program"
TURBINE = {"D": 120.0, "ws": [3, 5, 7, 9, 11, 13, 25], "kw": [0, 380, 1150, 2400, 3400, 3600, 3600], "ct": 0.78}


def wake_loss(xy, direction, k=0.04):
    c, s = math.cos(direction), math.sin(direction)
    along, across = (xy @ np.array([[c, -s], [s, c]])).T / TURBINE["D"]
    dx, dy = along[:, None] - along, across[:, None] - across
    behind = dx > 0.5
    sigma = k * dx[behind] + 1 / math.sqrt(8)
    deficit = np.zeros_like(dx)
    shape = np.exp(-0.5 * np.minimum((dy[behind] / sigma) ** 2, 100))
    deficit[behind] = (1 - np.sqrt(1 - TURBINE["ct"] / (8 * sigma**2))) * shape
    return np.sqrt((deficit**2).sum(axis=1))


def inputs(size, rng):
    side, sectors = {"small": (3, 3), "medium": (13, 180), "large": (24, 180)}[size]
    xy = 700.0 * np.indices((side, side)).reshape(2, -1).T + rng.normal(0, 60, (side**2, 2))
    freq = rng.dirichlet(np.full(sectors, 5.0))
    return xy, [{"dir": 360 * i / sectors, "p": float(p), "A": rng.uniform(7, 11)} for i, p in enumerate(freq)]


def run(xy, rose, shape=2.1):
    speeds = np.arange(3.0, 25.5, 0.5)
    net, gross = np.zeros(len(xy)), 0.0
    for sector in rose:
        u = speeds / sector["A"]
        hours = 8760 * sector["p"] * shape / sector["A"] * u ** (shape - 1) * np.exp(-(u**shape))
        local = np.outer(1 - wake_loss(xy, math.radians(sector["dir"])), speeds)
        net += np.trapezoid(np.interp(local, TURBINE["ws"], TURBINE["kw"]) * hours, speeds, axis=1)
        gross += np.trapezoid(np.interp(speeds, TURBINE["ws"], TURBINE["kw"]) * hours, speeds)
    return net / 1e6, 1 - net.mean() / gross
