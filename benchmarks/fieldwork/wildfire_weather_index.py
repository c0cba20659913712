"""Canadian fine-fuel and duff moisture codes and fire weather index, carried from day to day at each station."""

from math import exp, log, sqrt

import numpy as np

KIND = "scalar-loop"


def inputs(size, rng):
    shape = {"small": (1, 25), "medium": (65, 180), "large": (650, 180)}[size]
    rain = rng.exponential(6, shape) * (rng.random(shape) < 0.25)
    return rng.uniform(8, 32, shape), rng.uniform(18, 90, shape), rng.gamma(4, 3, shape), rain


def fine_fuel_moisture(m, t, rh, wind, rain):
    if rain > 0.5:
        net = rain - 0.5
        m = min(250.0, m + 42.5 * net * exp(-100 / (251 - m)) * (1 - exp(-6.93 / net)))
    warmth = 0.18 * (21.1 - t) * (1 - exp(-0.115 * rh))
    drying = 0.942 * rh**0.679 + 11 * exp((rh - 100) / 10) + warmth
    wetting = 0.618 * rh**0.753 + 10 * exp((rh - 100) / 10) + warmth
    if wetting <= m <= drying:
        return m
    target, h = (drying, rh / 100) if m > drying else (wetting, 1 - rh / 100)
    rate = (0.424 * (1 - h**1.7) + 0.0694 * sqrt(wind) * (1 - h**8)) * 0.581 * exp(0.0365 * t)
    return target + (m - target) * 10**-rate


def duff_code(dmc, t, rh, rain, day_length=12.8):
    if rain > 1.5:
        if dmc <= 33:
            b = 100 / (0.5 + 0.3 * dmc)
        elif dmc <= 65:
            b = 14 - 1.3 * log(dmc)
        else:
            b = 6.2 * log(dmc) - 17.2
        net = 0.92 * rain - 1.27
        dmc = max(0.0, 244.72 - 43.43 * log(exp(5.6348 - dmc / 43.43) + 1000 * net / (48.77 + b * net)))
    return dmc + 1.894e-4 * (t + 1.1) * (100 - rh) * day_length


def run(temperature, humidity, wind, rain, drought=300.0):
    fwi = np.empty(temperature.shape)
    for s in range(fwi.shape[0]):
        m, dmc = 16.3, 6.0
        for day, (t, rh, w, r) in enumerate(zip(temperature[s], humidity[s], wind[s], rain[s])):
            m, dmc = fine_fuel_moisture(m, t, rh, w, r), duff_code(dmc, t, rh, r)
            spread = 19.115 * exp(0.05039 * w - 0.1386 * m) * (1 + m**5.31 / 4.93e7)
            buildup = 0.8 * dmc * drought / (dmc + 0.4 * drought)
            b = 0.1 * spread * (0.626 * buildup**0.809 + 2)
            fwi[s, day] = exp(2.72 * (0.434 * log(b)) ** 0.647) if b > 1 else b
    return fwi, (0.0272 * fwi**1.77).mean(axis=1)
