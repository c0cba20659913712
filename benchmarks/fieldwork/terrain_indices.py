"""Horn slope, multi-directional hillshade and ruggedness from a digital elevation model."""

import numpy as np

KIND = "stencil"


def window(dem):
    z = np.pad(dem, 1, mode="edge")
    rows, cols = dem.shape
    return [z[i : i + rows, j : j + cols] for i in range(3) for j in range(3)]


def inputs(size, rng):
    n = {"small": 24, "medium": 600, "large": 1800}[size]
    y, x = np.mgrid[0:n, 0:n]
    return 900 + 200 * np.sin(x / 31) * np.cos(y / 23) + rng.normal(0, 2, (n, n)), 30.0


def run(dem, cell):
    a, b, c, d, e, f, g, h, i = window(dem)
    dzdx = ((c + 2 * f + i) - (a + 2 * d + g)) / (8 * cell)
    dzdy = ((g + 2 * h + i) - (a + 2 * b + c)) / (8 * cell)
    slope = np.arctan(np.sqrt(dzdx**2 + dzdy**2))
    aspect = np.arctan2(dzdy, -dzdx)
    zenith = np.radians(45)
    shade = 0
    for azimuth in (225, 315):
        lit = np.cos(zenith) * np.cos(slope) + np.sin(zenith) * np.sin(slope) * np.cos(np.radians(azimuth) - aspect)
        shade = shade + 127.5 * lit.clip(min=0)
    rugged = np.sqrt(sum((nb - e) ** 2 for nb in (a, b, c, d, f, g, h, i)))
    curvature = -100 * (b + d + f + h - 4 * e) / cell**2
    return np.degrees(slope), shade, rugged, curvature
