"""Effluent quality and aeration demand of a five-tank activated sludge plant with dissolved-oxygen control."""

from dataclasses import dataclass

import numpy as np

KIND = "program"

COMPONENTS = ("substrate", "heterotrophs", "nitrifiers", "oxygen", "nitrate", "ammonium")
STOICHIOMETRY = np.array(
    [
        [-1.49, 1, 0, -0.49, 0, -0.08],
        [-1.49, 1, 0, 0, -0.172, -0.08],
        [0, 0, 1, -18.0, 4.17, -4.25],
        [0.9, -1, 0, 0, 0, 0.07],
        [0.9, 0, -1, 0, 0, 0.07],
    ]
)


@dataclass
class Blower:
    setpoint: float
    integral: float = 120.0

    def kla(self, oxygen, dt):
        error = self.setpoint - oxygen
        self.integral = min(max(self.integral + 2000 * error * dt, 0.0), 360.0)
        return min(max(self.integral + 25 * error, 0.0), 360.0)


def inputs(size, rng):
    steps = {"small": 6, "medium": 1200, "large": 12_000}[size]
    diurnal = 1 + 0.3 * np.sin(2 * np.pi * np.arange(steps) / 5760)
    influent = np.array([200, 28, 0, 0, 0, 32]) * rng.uniform(0.9, 1.1, (steps, 6))
    return 18_000 * diurnal, influent, np.array([1000.0, 1000, 1333, 1333, 1333]), 1 / 5760


def monod(c, half):
    return c / (half + c)


def process_rates(state):
    s, xh, xa, o, no, nh = state.T
    growth = 4.0 * monod(s, 20.0) * monod(nh, 0.05) * xh
    return np.column_stack(
        [
            growth * monod(o, 0.4),
            0.8 * growth * (1 - monod(o, 0.4)) * monod(no, 0.5),
            0.5 * monod(nh, 1.0) * monod(o, 0.5) * xa,
            0.3 * xh,
            0.05 * xa,
        ]
    )


def run(flow, influent, volume, dt, recycle=55_000.0, sludge_return=18_000.0):
    state = np.tile([5.0, 2000, 140, 1.0, 6, 5], (len(volume), 1))
    blowers = {2: Blower(1.5), 3: Blower(2.0), 4: Blower(2.0)}
    effluent, energy = [], 0.0
    for q, feed in zip(flow, influent):
        underflow = state[-1].copy()
        underflow[1:3] *= 0.98 * (q + sludge_return) / sludge_return
        total = q + recycle + sludge_return
        inlet = (q * feed + recycle * state[-1] + sludge_return * underflow) / total
        change = total / volume[:, None] * (np.vstack([inlet, state[:-1]]) - state)
        change += process_rates(state) @ STOICHIOMETRY
        for tank, blower in blowers.items():
            kla = blower.kla(state[tank, 3], dt)
            change[tank, 3] += kla * (8.0 - state[tank, 3])
            energy += 8.0 * volume[tank] * kla * dt / 1800
        state = np.maximum(state + dt * change, 0.0)
        effluent.append(state[-1])
    return state, dict(zip(COMPONENTS, np.average(effluent, axis=0, weights=flow))), energy
