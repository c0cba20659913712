"""Maximum power of a tilted photovoltaic module from weather records, using the single-diode model."""

import numpy as np

KIND = "elementwise"
BOLTZMANN_EV = 8.617333e-5
T_REF = 298.15


def inputs(size, rng):
    n = {"small": 120, "medium": 300_000, "large": 2_200_000}[size]
    weather = {
        "zenith": rng.uniform(5, 85, n),
        "azimuth": rng.uniform(70, 290, n),
        "dni": rng.uniform(0, 900, n),
        "dhi": rng.uniform(40, 250, n),
        "air": rng.normal(17, 8, n),
        "wind": 4 * rng.weibull(2, n),
    }
    module = {"i_light": 9.7, "i_sat": 7e-11, "r_series": 0.3, "r_shunt": 450.0, "a": 1.55, "alpha": 0.004}
    return weather, module, 32.0


def plane_of_array(weather, tilt, albedo=0.2):
    zenith, beta = np.radians(weather["zenith"]), np.radians(tilt)
    facing = np.cos(np.radians(weather["azimuth"] - 180))
    cos_aoi = np.cos(zenith) * np.cos(beta) + np.sin(zenith) * np.sin(beta) * facing
    modifier = np.clip(1 - 0.05 * (1 / np.maximum(cos_aoi, 0.01) - 1), 0, 1)
    ghi = weather["dni"] * np.cos(zenith) + weather["dhi"]
    diffuse = weather["dhi"] * (1 + np.cos(beta)) / 2 + albedo * ghi * (1 - np.cos(beta)) / 2
    return weather["dni"] * np.maximum(cos_aoi, 0) * modifier + diffuse


def run(weather, module, tilt):
    poa = plane_of_array(weather, tilt)
    cell = weather["air"] + 273.15 + poa / (25 + 6.84 * weather["wind"])
    gap = 1.121 * (1 - 2.677e-4 * (cell - T_REF))
    light = poa / 1000 * (module["i_light"] + module["alpha"] * (cell - T_REF))
    sat = module["i_sat"] * (cell / T_REF) ** 3 * np.exp((1.121 / T_REF - gap / cell) / BOLTZMANN_EV)
    a, rs, shunt = module["a"] * cell / T_REF, module["r_series"], poa / 1000 / module["r_shunt"]
    v_open = a * np.log1p(light / sat)
    vd = v_open - a * np.log1p(v_open / a)
    for _ in range(5):  # Newton on dP/dVd = 0
        diode = sat * np.exp(vd / a)
        current = light - diode + sat - vd * shunt
        g = diode / a + shunt
        slope = current * (1 + 2 * rs * g) - vd * g
        curvature = -2 * g * (1 + rs * g) + diode / a**2 * (2 * rs * current - vd)
        vd -= slope / curvature
    current = light - sat * np.expm1(vd / a) - vd * shunt
    power = current * (vd - rs * current)
    return {"power": power, "cell_celsius": cell - 273.15, "kwh": np.minimum(power, 270.0).sum() / 1000}
