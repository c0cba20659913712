"""FAO-56 daily reference evapotranspiration on a grid of weather stations."""

import numpy as np

KIND = "elementwise"


def svp(t):
    return 0.6108 * np.exp(17.27 * t / (t + 237.3))


def extraterrestrial(lat, doy):
    dr = 1 + 0.033 * np.cos(2 * np.pi * doy / 365)
    dec = 0.409 * np.sin(2 * np.pi * doy / 365 - 1.39)
    ws = np.arccos(np.clip(-np.tan(lat) * np.tan(dec), -1, 1))
    return 37.586 * dr * (ws * np.sin(lat) * np.sin(dec) + np.cos(lat) * np.cos(dec) * np.sin(ws))


def inputs(size, rng):
    shape = {"small": (30, 20), "medium": (365, 1600), "large": (3650, 1600)}[size]
    tmin = rng.normal(9, 5, shape)
    met = {
        "tmin": tmin,
        "tmax": tmin + rng.uniform(4, 15, shape),
        "rh": rng.uniform(30, 95, shape),
        "wind": rng.gamma(3, 0.8, shape),
        "sun": rng.random(shape),
    }
    return met, rng.uniform(-50, 55, shape[1]), rng.uniform(0, 2000, shape[1])


def run(met, lat, elev):
    doy = np.arange(len(met["tmin"]))[:, None] % 365 + 1
    t = (met["tmin"] + met["tmax"]) / 2
    es = (svp(met["tmin"]) + svp(met["tmax"])) / 2
    ea = es * met["rh"] / 100
    delta = 4098 * svp(t) / (t + 237.3) ** 2
    gamma = 0.000665 * 101.3 * ((293 - 0.0065 * elev) / 293) ** 5.26
    ra = extraterrestrial(np.deg2rad(lat), doy)
    rs = (0.25 + 0.5 * met["sun"]) * ra
    cloud = 1.35 * np.minimum(rs / ((0.75 + 2e-5 * elev) * ra), 1.0) - 0.35
    rn = 0.77 * rs - 4.903e-9 * (t + 273.16) ** 4 * (0.34 - 0.14 * np.sqrt(ea)) * cloud
    et0 = 0.408 * delta * rn + gamma * 900 / (t + 273) * met["wind"] * (es - ea)
    et0 /= delta + gamma * (1 + 0.34 * met["wind"])
    et0[et0 < 0] = 0
    return et0
