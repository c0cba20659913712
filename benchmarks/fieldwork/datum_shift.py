"""Move geodetic coordinates between datums with a Helmert transform and Bowring's inverse."""

from collections import namedtuple

import numpy as np

KIND = "elementwise"
Ellipsoid = namedtuple("Ellipsoid", "a b")
WGS84 = Ellipsoid(6378137.0, 6356752.3142)
AIRY = Ellipsoid(6377563.396, 6356256.909)


def to_ecef(lat, lon, h, ell):
    e2 = 1 - (ell.b / ell.a) ** 2
    nu = ell.a / np.sqrt(1 - e2 * np.sin(lat) ** 2)
    return (nu + h) * np.cos(lat) * np.cos(lon), (nu + h) * np.cos(lat) * np.sin(lon), (nu * (1 - e2) + h) * np.sin(lat)


def to_geodetic(x, y, z, ell):
    a, b = ell
    e2, ep2 = 1 - b**2 / a**2, a**2 / b**2 - 1
    p = np.hypot(x, y)
    th = np.arctan2(z * a, p * b)
    lat = np.arctan2(z + ep2 * b * np.sin(th) ** 3, p - e2 * a * np.cos(th) ** 3)
    return lat, np.arctan2(y, x), p / np.cos(lat) - a / np.sqrt(1 - e2 * np.sin(lat) ** 2)


def inputs(size, rng):
    n = {"small": 400, "medium": 250_000, "large": 2_500_000}[size]
    return (np.column_stack([rng.uniform(50, 58, n), rng.uniform(-6, -1, n), rng.uniform(300, 1300, n)]),)


def run(points):
    x, y, z = to_ecef(np.radians(points[:, 0]), np.radians(points[:, 1]), points[:, 2], WGS84)
    rx, ry, rz = np.radians(np.array([-0.1502, -0.2470, -0.8421]) / 3600)
    s = 1 + 20.4894e-6
    x, y, z = -446.448 + s * x - rz * y + ry * z, 125.157 + rz * x + s * y - rx * z, -542.06 - ry * x + rx * y + s * z
    lat, lon, h = to_geodetic(x, y, z, AIRY)
    return np.degrees(lat), np.degrees(lon), h
