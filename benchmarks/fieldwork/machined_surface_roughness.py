"""ISO 25178 areal roughness parameters of interferometer scans of ground parts, after levelling each scan."""

import numpy as np

KIND = "reduction"


def inputs(size, rng):
    parts, n = {"small": (2, 16), "medium": (6, 240), "large": (12, 540)}[size]
    x = np.linspace(-1, 1, n)
    tilt = rng.normal(0, 3, (2, parts, 1, 1))
    grooves = rng.normal(0, 0.4, (parts, 1, n)) - rng.exponential(0.15, (parts, n, n))
    return 10 + tilt[0] * x + tilt[1] * x[:, None] + grooves, 1.6


def level(z):
    y, x = np.ogrid[: z.shape[1], : z.shape[2]]
    x, y = x - x.mean(), y - y.mean()
    z = z - z.mean(axis=(1, 2), keepdims=True)
    slope_x = (z * x).mean(axis=(1, 2), keepdims=True) / x.var()
    slope_y = (z * y).mean(axis=(1, 2), keepdims=True) / y.var()
    return z - slope_x * x - slope_y * y


def run(scans, pitch):
    z, area = level(scans), (1, 2)
    sq = z.std(axis=area)
    dzdy, dzdx = np.gradient(z, pitch, axis=area)
    steepness = dzdx**2 + dzdy**2
    return {
        "Sa": np.abs(z).mean(axis=area),
        "Sq": sq,
        "Ssk": (z**3).mean(axis=area) / sq**3,
        "Sku": (z**4).mean(axis=area) / sq**4,
        "Sz": z.max(axis=area) - z.min(axis=area),
        "Sdq": np.sqrt(steepness.mean(axis=area)),
        "Sdr": 100 * (np.sqrt(1 + steepness) - 1).mean(axis=area),
        "Rt_across_lay": np.ptp(z, axis=2).mean(axis=1),
    }
