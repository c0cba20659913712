"""Sheet temperature and cross-machine moisture profile through the steam cylinders of a paper machine."""

import numpy as np

KIND = "slice-loop"

CP_FIBRE, CP_WATER = 1340.0, 4190.0
P_ATM = 101325.0


def inputs(size, rng):
    ncd, per_group, substeps = {"small": (16, 1, 3), "medium": (240, 11, 16), "large": (2400, 12, 48)}[size]
    cd = np.linspace(-1, 1, ncd)
    basis_weight = 0.075 * (1 + 0.01 * rng.standard_normal(ncd))
    moisture = 1.2 + 0.05 * np.cos(3 * np.pi * cd) + 0.01 * rng.standard_normal(ncd)
    groups = [(bar, per_group) for bar in (1.1, 2.4, 3.8, 4.2)]
    return basis_weight, moisture, groups, 14.0, substeps


def p_sat(T):
    return 133.322 * 10 ** (8.07131 - 1730.63 / (233.426 + T))


def t_sat(bar):
    return 1730.63 / (8.07131 - np.log10(bar * 750.06)) - 233.426


def passes(groups, speed):
    """Yield (seconds, steam temperature or None in an open draw) along the sheet run."""
    for bar, cylinders in groups:
        for _ in range(cylinders):
            yield 3.6 / speed, t_sat(bar)
            yield 1.1 / speed, None


def run(bw, u_in, groups, speed, substeps):
    u = u_in.copy()  # kg water per kg fibre
    T = np.full(u.shape, 45.0)
    pocket = 22e3 * (1 - 0.3 * np.linspace(-1, 1, u.size) ** 4)  # the edges are better ventilated
    steam = 0.0
    curve = []
    for seconds, T_steam in passes(groups, speed):
        dt = seconds / substeps
        for _ in range(substeps):
            activity = 1 - np.exp(-47.58 * u**1.877 - 0.10085 * T * u**1.0585)
            pv = np.minimum(activity * p_sat(T), 0.95 * P_ATM)
            km = 0.035 if T_steam is None else 0.012
            evap = km * P_ATM / (461.5 * (T + 273.15)) * np.log((P_ATM - pocket) / (P_ATM - pv))
            heat = 25.0 * (80.0 - T)
            if T_steam is not None:
                contact = (T_steam - T) / (1 / 1100 + 1 / (250 + 900 * u))
                steam += contact.mean() * dt / 2.15e6
                heat += contact
            T += dt * (heat - evap * (2.501e6 - 2370 * T)) / (bw * (CP_FIBRE + CP_WATER * u))
            u = np.maximum(u - dt * evap / bw, 1e-3)
        if T_steam is None:
            curve.append((u.mean(), T.mean()))
    reel = 100 * u / (1 + u)
    return reel, 2 * reel.std(), np.asarray(curve), steam * speed * 3.6
