"""Specific thrust and fuel consumption of a family of turbofan designs at each point of an airliner's mission."""

from collections import namedtuple

import numpy as np

KIND = "program"

Gas = namedtuple("Gas", "cp gamma")
AIR, EXHAUST = Gas(1005.0, 1.4), Gas(1148.0, 1.333)


class Stream:
    def __init__(self, T, p, gas=AIR):
        self.T, self.p, self.gas = T, p, gas
        self.exponent = (gas.gamma - 1) / gas.gamma

    def compress(self, ratio, efficiency):
        return Stream(self.T * ratio ** (self.exponent / efficiency), self.p * ratio, self.gas)

    def extract(self, work, efficiency):
        T = self.T - work / self.gas.cp
        return Stream(T, self.p * (T / self.T) ** (1 / (self.exponent * efficiency)), self.gas)

    def gross_thrust(self, ambient):
        critical = self.p * (2 / (self.gas.gamma + 1)) ** (1 / self.exponent)
        p_exit = np.maximum(critical, ambient)
        T_exit = self.T * (p_exit / self.p) ** self.exponent
        v = np.sqrt(2 * self.gas.cp * np.maximum(self.T - T_exit, 1.0))
        return v + 287.0 * T_exit / v * (1 - ambient / p_exit)


def inputs(size, rng):
    n, points = {"small": (20, 3), "medium": (24_000, 50), "large": (130_000, 80)}[size]
    design = {
        "bypass": rng.uniform(4, 8, n),
        "fan": rng.uniform(1.4, 1.6, n),
        "opr": rng.uniform(25, 40, n),
        "tit": rng.uniform(1600, 1850, n),
    }
    climb = np.minimum(np.linspace(0, 2, points), 1)
    return design, [{"altitude": 10_800 * float(f), "mach": 0.25 + 0.55 * float(f), "seconds": 150.0} for f in climb]


def performance(design, altitude, mach):
    T0 = 288.15 - 0.0065 * altitude
    p0, ram = 101_325 * (T0 / 288.15) ** 5.256, 1 + 0.2 * mach**2
    intake = Stream(T0 * ram, 0.99 * p0 * ram**3.5)
    fan = intake.compress(design["fan"], 0.91)
    core = fan.compress(design["opr"] / design["fan"], 0.9)
    fuel = (EXHAUST.cp * design["tit"] - AIR.cp * core.T) / (43.1e6 - EXHAUST.cp * design["tit"])
    hot = Stream(design["tit"], 0.96 * core.p, EXHAUST)
    for rise in (core.T - fan.T, (1 + design["bypass"]) * (fan.T - intake.T)):
        hot = hot.extract(AIR.cp * rise / (0.99 * (1 + fuel)), 0.89)
    gross = (1 + fuel) * hot.gross_thrust(p0) + design["bypass"] * fan.gross_thrust(p0)
    thrust = gross - (1 + design["bypass"]) * mach * np.sqrt(1.4 * 287.0 * T0)
    return thrust / (1 + design["bypass"]), fuel / thrust


def run(design, mission, takeoff_mass=70_000.0, lift_to_drag=17.0):
    mass, log = np.full_like(design["fan"], takeoff_mass), []
    for point in mission:
        specific_thrust, sfc = performance(design, point["altitude"], point["mach"])
        mass *= np.exp(-9.81 * sfc * point["seconds"] / lift_to_drag)
        log.append((specific_thrust.mean(), sfc.min()))
    burn = takeoff_mass - mass
    best = np.argmin(burn)
    return burn, np.array(log), {name: values[best] for name, values in design.items()}
