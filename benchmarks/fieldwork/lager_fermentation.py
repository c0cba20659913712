"""Compare cellar temperature programmes for a lager: sugar uptake, yeast growth, diacetyl and ester formation."""

import numpy as np

KIND = "elementwise"

KINETICS = {  # value at 12 C, activation energy / R
    "glucose": (0.012, 11300.0),
    "maltose": (0.016, 5700.0),
    "triose": (0.004, 3600.0),
    "vdk_uptake": (2.5e-4, 9000.0),
    "ester": (0.05, 7500.0),
}


def inputs(size, rng):
    tanks, steps = {"small": (5, 6), "medium": (500, 160), "large": (4000, 700)}[size]
    programme = (rng.uniform(8, 13, tanks), rng.uniform(14, 18, tanks), rng.uniform(90, 170, tanks))
    return programme, rng.uniform(60, 120, tanks), min(300.0 / steps, 2.0), steps


def derivs(t, state, programme):
    X, G, M, N, vdk, ester, T = state
    k = {name: k0 * np.exp(-e * (1 / (T + 273.15) - 1 / 285.15)) for name, (k0, e) in KINETICS.items()}
    mu1 = k["glucose"] * G / (25 + G)
    mu2 = k["maltose"] * M / (90 + M) * 30 / (30 + G)
    mu3 = k["triose"] * N / (40 + N) * 30 / (30 + G) * 150 / (150 + M)
    uptake = (mu1 + mu2 + mu3) * X
    growth = (0.134 * mu1 + 0.268 * mu2 + 0.402 * mu3) * X * 2 / (1 + (X / 150) ** 2)

    primary, rest, rest_start = programme
    setpoint = primary + (rest - primary) * np.clip((t - rest_start) / 24, 0, 1)
    jacket = np.clip(0.25 * (T - setpoint), -0.1, 0.6)
    return np.array(
        [
            growth,
            -mu1 * X,
            -mu2 * X,
            -mu3 * X,
            0.02 * growth - k["vdk_uptake"] * vdk * X,
            k["ester"] * uptake,
            0.05 * uptake - jacket,
        ]
    )


def rk4(f, t, y, h, *args):
    k1 = f(t, y, *args)
    k2 = f(t + h / 2, y + h / 2 * k1, *args)
    k3 = f(t + h / 2, y + h / 2 * k2, *args)
    k4 = f(t + h, y + h * k3, *args)
    return y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


def run(programme, pitch, dt, steps):
    wort = np.array([70.0, 220.0, 40.0])  # mol/m3
    state = np.zeros((7, pitch.size))
    state[0], state[1:4], state[6] = pitch, wort[:, None], programme[0]
    vdk_peak = np.zeros_like(pitch)
    for i in range(steps):
        state = rk4(derivs, i * dt, state, dt, programme)
        vdk_peak = np.maximum(vdk_peak, state[4])
    ethanol = np.array([1.92, 3.84, 5.76]) @ (wort[:, None] - state[1:4])
    return {"abv": ethanol * 46.07 / 7890, "diacetyl": state[4], "diacetyl_peak": vdk_peak, "esters": state[5]}
