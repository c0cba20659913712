"""Half-hourly turbulent fluxes from a sonic anemometer and a gas analyser with dropouts."""

import numpy as np

KIND = "reduction"
RHO, CP = 1.2, 1005.0


def cov(a, b):
    return np.nanmean((a - np.nanmean(a, axis=1, keepdims=True)) * (b - np.nanmean(b, axis=1, keepdims=True)), axis=1)


def inputs(size, rng):
    shape = {"small": (3, 100), "medium": (40, 18_000), "large": (400, 18_000)}[size]
    w = rng.normal(0, 0.4, shape)
    co2 = 410 - 3 * w + rng.normal(0, 1, shape)
    co2[rng.random(shape) < 0.01] = np.nan
    return rng.normal(3, 1, shape) - w, rng.normal(1, 0.8, shape), w, rng.normal(291, 0.3, shape) + w, co2


def run(u, v, w, temp, co2):
    yaw = np.arctan2(v.mean(1), u.mean(1))[:, np.newaxis]
    along = u * np.cos(yaw) + v * np.sin(yaw)
    ustar = np.sqrt(np.abs(cov(along, w)))
    wt = cov(w, temp)
    tke = 0.5 * (u.var(1) + v.var(1) + w.var(1))
    obukhov = -(ustar**3) * temp.mean(1) / (0.4 * 9.81 * wt)
    return {"H": RHO * CP * wt, "Fc": cov(w, co2), "tke": tke, "L": obukhov, "gaps": np.isnan(co2).sum(1)}
