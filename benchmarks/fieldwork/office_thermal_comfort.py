"""Fanger's predicted mean vote and percentage dissatisfied (ISO 7730) for logged office conditions."""

import numpy as np

KIND = "elementwise"


def inputs(size, rng):
    hours, zones = {"small": (12, 4), "medium": (3600, 65), "large": (8760, 190)}[size]
    air = rng.normal(23, 2, (hours, zones))
    radiant = air + rng.normal(0.5, 1.2, air.shape)
    speed, humidity = rng.gamma(3, 0.04, air.shape), rng.uniform(25, 70, air.shape)
    clothing = 0.75 + 0.25 * np.cos(np.linspace(0, 2 * np.pi, hours))
    return air, radiant, speed, humidity, clothing, rng.uniform(0.9, 1.7, zones)


def vapour_pressure(t, rh):
    return rh * 10 * np.exp(16.6536 - 4030.183 / (t + 235))


def surface_loss(tcl, ta, tr, fcl, forced):
    hc = np.maximum(2.38 * np.abs(tcl - ta) ** 0.25, forced)
    loss = fcl * (3.96e-8 * ((tcl + 273) ** 4 - (tr + 273) ** 4) + hc * (tcl - ta))
    return loss, fcl * (4 * 3.96e-8 * (tcl + 273) ** 3 + hc)


def run(ta, tr, speed, rh, clo, met):
    m, icl = 58.15 * met, 0.155 * clo[:, None]
    fcl = np.where(icl <= 0.078, 1 + 1.29 * icl, 1.05 + 0.645 * icl)
    pa, forced = vapour_pressure(ta, rh), 12.1 * np.sqrt(speed)
    tcl = ta + (35.5 - ta) / (3.5 * (6.45 * icl + 0.1))
    for _ in range(6):
        dry, slope = surface_loss(tcl, ta, tr, fcl, forced)
        tcl -= (tcl - 35.7 + 0.028 * m + icl * dry) / (1 + icl * slope)
    skin = 3.05e-3 * (5733 - 6.99 * m - pa) + 0.42 * np.clip(m - 58.15, 0, None)
    breath = 1.7e-5 * m * (5867 - pa) + 0.0014 * m * (34 - ta)
    pmv = (0.303 * np.exp(-0.036 * m) + 0.028) * (m - skin - breath - dry)
    ppd = 100 - 95 * np.exp(-0.03353 * pmv**4 - 0.2179 * pmv**2)
    category = np.select([np.abs(pmv) < 0.2, np.abs(pmv) < 0.5, np.abs(pmv) < 0.7], [1, 2, 3], default=4)
    return pmv, ppd, category
