"""Cross curves of stability of a ship hull, balancing the heeled waterline against each displacement."""

import numpy as np

KIND = "reduction"

RHO = 1.025  # t/m3


def inputs(size, rng):
    stations, levels, heels, loads = {"small": (7, 6, 3, 1), "medium": (41, 50, 16, 10), "large": (81, 100, 31, 28)}[
        size
    ]
    x = np.linspace(-45, 45, stations)
    z = (np.arange(levels) + 0.5) * 9.0 / levels
    fullness = rng.uniform(2.5, 3.5)
    half_breadth = 7.5 * (1 - np.abs(x[:, None] / 47) ** fullness) * (1 - (1 - z / 9.0) ** 5)
    return x, z, half_breadth, np.linspace(5, 70, heels), np.linspace(2200, 4600, loads), 4.9


def parabolic_weights(x):
    w = np.ones(len(x))
    w[1:-1:2] = 4
    w[2:-1:2] = 2
    return w * (x[1] - x[0]) / 3


def immersed(level, heel, z, half_breadth):
    """Wet width of each horizontal strip, and the position of its inner edge."""
    edge = np.clip((z * np.cos(heel) - level) / np.sin(heel), -half_breadth, half_breadth)
    return half_breadth - edge, edge


def run(x, z, half_breadth, heels_deg, displacements, kg):
    cell = parabolic_weights(x)[:, None] * (z[1] - z[0])
    heels = np.radians(heels_deg)
    kn = np.zeros((len(displacements), len(heels)))
    for i, tonnes in enumerate(displacements):
        for j, heel in enumerate(heels):
            lo, hi = -half_breadth.max(), z[-1] + half_breadth.max()
            for _ in range(18):
                level = 0.5 * (lo + hi)
                width, edge = immersed(level, heel, z, half_breadth)
                volume = np.sum(width * cell)
                if RHO * volume > tonnes:
                    hi = level
                else:
                    lo = level
            tcb = np.sum(width * cell * 0.5 * (half_breadth + edge)) / volume
            vcb = np.sum(width * cell * z) / volume
            kn[i, j] = tcb * np.cos(heel) + vcb * np.sin(heel)
    gz = kn - kg * np.sin(heels)
    return {"kn": kn, "gz": gz, "area": np.trapezoid(gz, heels, axis=1), "angle_of_max": heels_deg[gz.argmax(axis=1)]}
