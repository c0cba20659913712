"""Binomial-tree values of a strip of Bermudan puts with quarterly exercise windows."""

import math

import numpy as np

KIND = "slice-loop"


def inputs(size, rng):
    steps, k = {"small": (16, 4), "medium": (1200, 24), "large": (3000, 40)}[size]
    return {"spot": 100.0, "rate": 0.04, "vol": 0.27, "T": 2.0}, np.sort(rng.uniform(80, 125, k)), steps


def run(mkt, strikes, steps):
    dt = mkt["T"] / steps
    u = math.exp(mkt["vol"] * math.sqrt(dt))
    p = (math.exp(mkt["rate"] * dt) - 1 / u) / (u - 1 / u)
    disc = math.exp(-mkt["rate"] * dt)
    S = mkt["spot"] * u ** np.arange(-steps, steps + 1, 2.0)
    V = np.maximum(strikes - S[:, None], 0)
    quarter = steps // 8
    delta = None
    for n in range(steps - 1, -1, -1):
        V[: n + 1] = disc * (p * V[1 : n + 2] + (1 - p) * V[: n + 1])
        S = S[:-1] * u
        if n % quarter < quarter // 2:
            V[: n + 1] = np.maximum(V[: n + 1], strikes - S[:, None])
        if n == 1:
            delta = (V[1] - V[0]) / (S[1] - S[0])
    return V[0].copy(), delta
