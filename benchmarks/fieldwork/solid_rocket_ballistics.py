"""Chamber pressure and impulse scatter of a batch of BATES-grain solid rocket motors."""

import math
from dataclasses import dataclass

import numpy as np

KIND = "scalar-loop"

GAMMA, RT, P_AMB = 1.2, 8.6e5, 101325.0
VDK = math.sqrt(GAMMA) * (2 / (GAMMA + 1)) ** ((GAMMA + 1) / (2 * (GAMMA - 1)))


@dataclass
class Motor:
    burn_coeff: float
    throat: float
    core: float
    outer: float = 0.086
    length: float = 0.15
    segments: int = 4
    exponent: float = 0.35
    density: float = 1700.0

    def geometry(self, web):
        d, length = self.core + 2 * web, self.length - 2 * web
        case = self.segments * math.pi / 4 * self.outer**2 * self.length * 1.1
        if d >= self.outer:
            return 0.0, case
        face = math.pi / 4 * (self.outer**2 - d**2)
        return self.segments * (math.pi * d * length + 2 * face), case - self.segments * face * length


def inputs(size, rng):
    n, dt = {"small": (1, 4e-3), "medium": (8, 1e-3), "large": (70, 5e-4)}[size]
    return rng.normal(3.2e-5, 8e-7, n), rng.normal(0.021, 1e-4, n), rng.normal(0.032, 3e-4, n), dt


def fire(motor, dt):
    p, web, t, impulse, peak, throat = 6e5, 0.0, 0.0, 0.0, 0.0, motor.throat
    while p > 2 * P_AMB and t < 20:
        area, volume = motor.geometry(web)
        rate = motor.burn_coeff * p**motor.exponent
        at = math.pi * throat**2 / 4
        source = RT / volume * area * rate * (motor.density - p / RT)
        p = (p + dt * source) / (1 + dt * VDK * math.sqrt(RT) * at / volume)
        cf = VDK * math.sqrt(2 * GAMMA / (GAMMA - 1) * max(1 - (P_AMB / p) ** (1 - 1 / GAMMA), 0.0))
        impulse += 0.96 * cf * p * at * dt
        peak = max(peak, p)
        throat += 1e-4 * (p / 5e6) ** 0.8 * dt
        web += rate * dt
        t += dt
    return impulse, peak / 1e6, t


def run(burn_coeffs, throats, cores, dt):
    motors = [Motor(float(a), float(d), float(c)) for a, d, c in zip(burn_coeffs, throats, cores)]
    shots = np.array([fire(m, dt) for m in motors])
    impulse, peak, duration = shots.T
    return {"impulse": impulse, "burn_time": duration, "meop": peak.mean() + 3 * peak.std()}
