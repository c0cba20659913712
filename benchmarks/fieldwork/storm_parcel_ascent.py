"""Convective available energy, cloud base and precipitable water on a weather model grid."""

import numpy as np

KIND = "elementwise"

RD, CP, LV, EPS, G = 287.04, 1005.7, 2.501e6, 0.622, 9.81


def inputs(size, rng):
    nz, ny, nx = {"small": (6, 3, 4), "medium": (36, 130, 170), "large": (45, 300, 380)}[size]
    p = np.linspace(1000.0, 150.0, nz)
    z = 7.6 * np.log(1000.0 / p)[:, None, None]
    surface = 296 + 7 * np.linspace(0, 1, ny)[:, None] + rng.normal(0, 1, (ny, nx))
    temperature = np.maximum(surface - 6.8 * z, 212.0) + rng.normal(0, 0.3, (nz, ny, nx))
    humidity = np.clip(0.75 - 0.045 * z + rng.normal(0, 0.06, (nz, ny, nx)), 0.05, 0.98)
    return p, temperature, humidity


def saturation_ratio(t, p):
    e = 6.112 * np.exp(17.67 * (t - 273.15) / (t - 29.65))
    return EPS * e / (p - e)


def virtual(t, r):
    return t * (1 + r / EPS) / (1 + r)


def moist_lapse(t, p):
    """dT / dlnp along a pseudoadiabat."""
    rs = saturation_ratio(t, p)
    return (RD * t + LV * rs) / (CP + LV**2 * rs * EPS / (RD * t**2))


def run(p, temperature, humidity):
    mixing = humidity * saturation_ratio(temperature, p[:, None, None])
    t0, r0 = temperature[0], mixing[0]
    t_lcl = 1 / (1 / (t0 - 55) - np.log(humidity[0]) / 2840) + 55
    p_lcl = p[0] * (t_lcl / t0) ** (CP / RD)

    parcel = t0.copy()
    buoyancy = np.zeros_like(temperature)
    for k in range(1, len(p)):
        # dry as far as cloud base, saturated for the rest of the layer
        p_switch = np.clip(p_lcl, p[k], p[k - 1])
        parcel = parcel * (p_switch / p[k - 1]) ** (RD / CP)
        dlnp = np.log(p[k] / p_switch)
        half = parcel + 0.5 * dlnp * moist_lapse(parcel, p_switch)
        parcel = parcel + dlnp * moist_lapse(half, np.sqrt(p[k] * p_switch))
        r = np.minimum(r0, saturation_ratio(parcel, p[k]))
        buoyancy[k] = virtual(parcel, r) - virtual(temperature[k], mixing[k])

    energy = -RD * 0.5 * (buoyancy[1:] + buoyancy[:-1]) * np.diff(np.log(p))[:, None, None]
    cape = np.where(energy > 0, energy, 0).sum(axis=0)
    inhibition = np.minimum(energy[p[1:] > 600], 0).sum(axis=0)
    water = -100 / G * np.tensordot(np.diff(p), 0.5 * (mixing[1:] + mixing[:-1]), axes=1)
    return {"cape": cape, "cin": inhibition, "lcl_hPa": p_lcl, "pw_mm": water, "severe": np.mean(cape > 2000)}
