"""Two-pool, variable-volume urea kinetics over a week of thrice-weekly haemodialysis."""

import math
from dataclasses import dataclass

import numpy as np

KIND = "scalar-loop"


@dataclass
class Patient:
    water_l: float
    generation: float  # mg/min
    blood_flow: float  # L/min
    residual_clearance: float
    session_min: int = 240


def inputs(size, rng):
    n, dt = {"small": (1, 15), "medium": (36, 3), "large": (80, 1)}[size]
    lo, hi = [30, 4.5, 0.25, 0.0], [48, 8.5, 0.42, 0.002]
    return [Patient(*row) for row in rng.uniform(lo, hi, (n, 4)).tolist()], dt


def dialyser_clearance(qb, qd=0.5, koa=0.9):
    z = math.exp(koa / qb * (1 - qb / qd))
    return qb * (z - 1) / (z - qb / qd)


def one_week(pt, dt, kc=0.5, intake=0.0007):
    vi, ve = 2 * pt.water_l / 3, pt.water_l / 3 + 2.0
    ci = ce = 700.0  # mg/L
    kd = dialyser_clearance(pt.blood_flow)
    trace, ktv = [], []
    for t in range(0, 7 * 1440, dt):
        day, minute = divmod(t, 1440)
        on_machine = day in (0, 2, 4) and minute < pt.session_min
        if on_machine and minute == 0:
            pre, excess = ce, ve - pt.water_l / 3
        if on_machine:
            k, dv = kd + pt.residual_clearance, -excess / pt.session_min
        else:
            k, dv = pt.residual_clearance, intake
        flux = kc * (ci - ce)
        mass = ce * ve + dt * (pt.generation + flux - k * ce)
        ci -= dt * flux / vi
        ve += dt * dv
        ce = mass / ve
        trace.append(ce)
        if on_machine and minute + dt >= pt.session_min:
            r = ce / pre  # Daugirdas second generation formula
            ktv.append(-math.log(r - 0.008 * pt.session_min / 60) + (4 - 3.5 * r) * excess * 0.58 / pt.water_l)
    return np.array(trace), ktv


def run(patients, dt):
    tac, ktv = np.zeros(len(patients)), np.zeros((len(patients), 3))
    for i, pt in enumerate(patients):
        urea, ktv[i] = one_week(pt, dt)
        tac[i] = np.trapezoid(urea, dx=dt) / (dt * (len(urea) - 1))
    return tac, ktv, int((ktv.min(axis=1) < 1.2).sum())
