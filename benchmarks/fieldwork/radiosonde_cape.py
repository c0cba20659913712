"""Lift surface parcels through a batch of radiosonde ascents for CAPE, CIN and precipitable water."""

import numpy as np

KIND = "slice-loop"

Rd, CP, LV, EPS, G = 287.04, 1005.7, 2.501e6, 0.622, 9.81


def inputs(size, rng):
    n, nlev = {"small": (8, 16), "medium": (15000, 60), "large": (70000, 90)}[size]
    p = np.linspace(1000.0, 120.0, nlev)
    T = np.maximum(rng.normal(300, 3, (n, 1)) * (p / 1000) ** 0.195, 212.0) + rng.normal(0, 0.4, (n, nlev))
    return p, T, T - rng.uniform(2, 10, (n, 1)) - 18 * (1 - p / 1000)


def mixing_ratio(p, T):
    e = 6.112 * np.exp(17.67 * (T - 273.15) / (T - 29.65))
    return EPS * e / (p - e)


def virtual(T, r):
    return T * (1 + r / EPS) / (1 + r)


def moist_lapse(p, T):
    rs = mixing_ratio(p, T)
    return (Rd * T + LV * rs) / (CP + LV**2 * rs * EPS / (Rd * T**2)) / p


def run(p, T, Td):
    T0, r_env = T[:, 0], mixing_ratio(p, Td)
    T_lcl = 56 + 1 / (1 / (Td[:, 0] - 56) + np.log(T0 / Td[:, 0]) / 800)  # Bolton (1980) eq. 15
    p_lcl = p[0] * (T_lcl / T0) ** (CP / Rd)

    parcel = np.empty_like(T)
    parcel[:, 0] = T0
    for k in range(1, len(p)):
        p_sat = np.clip(p_lcl, p[k], p[k - 1])  # dry up to here, saturated above
        Tk = parcel[:, k - 1] * (p_sat / p[k - 1]) ** (Rd / CP)
        dp = p[k] - p_sat
        parcel[:, k] = Tk + dp * moist_lapse(p_sat + dp / 2, Tk + dp / 2 * moist_lapse(p_sat, Tk))

    r_parcel = np.minimum(r_env[:, :1], mixing_ratio(p, parcel))
    buoy = virtual(parcel, r_parcel) - virtual(T, r_env)
    free = np.logical_or.accumulate((buoy > 0) & (p < p_lcl[:, None]), axis=1)
    cape = -Rd * np.trapezoid(np.where(free, np.maximum(buoy, 0), 0), np.log(p), axis=1)
    cin = -Rd * np.trapezoid(np.where(free, 0, np.minimum(buoy, 0)), np.log(p), axis=1)
    cin[~free[:, -1]] = 0.0
    k500 = np.abs(p - 500).argmin()
    pwat = -np.trapezoid(r_env, 100 * p, axis=1) / G
    return dict(cape=cape, cin=cin, lcl=p_lcl, lifted_index=T[:, k500] - parcel[:, k500], pwat=pwat)
