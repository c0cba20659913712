"""HBV-style daily catchment model with snow, soil moisture and two linear reservoirs."""

import numpy as np

KIND = "scalar-loop"


def inputs(size, rng):
    n = {"small": 70, "medium": 18_000, "large": 180_000}[size]
    season = np.sin(2 * np.pi * np.arange(n) / 365.25)
    rain = rng.exponential(6, n) * (rng.random(n) < 0.45)
    par = {"cfmax": 3.2, "fc": 220.0, "beta": 2.1, "lp": 0.7, "perc": 1.4, "k1": 0.18, "k2": 0.02}
    return rain, 4 + 11 * season + rng.normal(0, 3, n), 1.6 + 1.4 * season, par


def run(precip, temp, pet, par):
    snow, soil, upper, lower = 0.0, 120.0, 5.0, 30.0
    q, swe = np.zeros(len(precip)), np.zeros(len(precip))
    for day in range(len(precip)):
        if temp[day] < 0:
            snow += precip[day]
            water = 0.0
        else:
            melt = min(snow, par["cfmax"] * temp[day])
            snow -= melt
            water = precip[day] + melt
        recharge = water * min(soil / par["fc"], 1.0) ** par["beta"]
        soil += water - recharge
        soil -= pet[day] * min(1.0, soil / (par["lp"] * par["fc"]))
        perc = min(par["perc"], upper + recharge)
        upper += recharge - perc
        lower += perc
        q[day] = par["k1"] * upper + par["k2"] * lower
        upper *= 1 - par["k1"]
        lower *= 1 - par["k2"]
        swe[day] = snow
    return np.convolve(q, [0.25, 0.5, 0.25], mode="same"), swe
