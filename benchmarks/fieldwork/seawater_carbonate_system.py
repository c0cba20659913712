"""pH, pCO2 and aragonite saturation of surface seawater samples from alkalinity and dissolved inorganic carbon."""

import numpy as np

KIND = "elementwise"


def inputs(size, rng):
    n = {"small": 100, "medium": 360_000, "large": 1_400_000}[size]
    salinity = rng.uniform(31, 37, n)
    alkalinity = 66.0 * salinity + rng.normal(0, 15, n)
    return rng.uniform(0, 30, n), salinity, alkalinity, alkalinity * rng.uniform(0.84, 0.93, n)


def constants(T, S):
    lnT, rootS = np.log(T), np.sqrt(S)
    k0 = np.exp(
        9345.17 / T - 60.2409 + 23.3585 * np.log(T / 100) + S * (0.023517 - 0.00023656 * T + 0.0047036 * (T / 100) ** 2)
    )
    k1 = 10 ** -(3633.86 / T - 61.2172 + 9.6777 * lnT - 0.011555 * S + 0.0001152 * S**2)
    k2 = 10 ** -(471.78 / T + 25.929 - 3.16967 * lnT - 0.01781 * S + 0.0001122 * S**2)
    kb = np.exp(
        (-8966.9 - 2890.53 * rootS - 77.942 * S + 1.728 * S**1.5 - 0.0996 * S**2) / T
        + 148.0248
        + 137.1942 * rootS
        + 1.62142 * S
        - (24.4344 + 25.085 * rootS + 0.2474 * S) * lnT
        + 0.053105 * rootS * T
    )
    ksp = 10 ** (
        -171.945
        - 0.077993 * T
        + 2903.293 / T
        + 71.595 * np.log10(T)
        + (-0.068393 + 0.0017276 * T + 88.135 / T) * rootS
        - 0.10018 * S
        + 0.0059415 * S**1.5
    )
    return k0, k1, k2, kb, ksp


def run(temperature, salinity, alkalinity, dic):
    k0, k1, k2, kb, ksp = constants(temperature + 273.15, salinity)
    ta, tc = alkalinity * 1e-6, dic * 1e-6
    boron, calcium = 0.000416 * salinity / 35, 0.01028 * salinity / 35
    h = np.full_like(ta, 1e-8)
    for _ in range(8):  # Follows et al. (2006)
        gamma = tc / (ta - boron * kb / (kb + h))
        h = 0.5 * ((gamma - 1) * k1 + np.sqrt((1 - gamma) ** 2 * k1**2 - 4 * k1 * k2 * (1 - 2 * gamma)))
    denominator = h**2 + k1 * h + k1 * k2
    co2, carbonate = tc * h**2 / denominator, tc * k1 * k2 / denominator
    return {"pH": -np.log10(h), "pCO2": 1e6 * co2 / k0, "omega_aragonite": calcium * carbonate / ksp}
