"""Daily age-structured honeybee colony model with honey stores and varroa, run for every hive in an apiary."""

import math
from dataclasses import dataclass

import numpy as np

KIND = "program"


@dataclass
class Colony:
    brood: np.ndarray  # by age in days
    nurses: float
    foragers: float
    honey: float  # grams
    mites: float

    def step(self, day, max_eggs, flight_hours):
        season = math.exp(-(((day % 365 - 165) / 70) ** 2))
        adults = self.nurses + self.foragers
        fed = self.honey**2 / (self.honey**2 + 500.0**2)
        infestation = 1 - math.exp(-self.mites / (self.brood[9:].sum() + 500))
        emerging = self.brood[-1] * (1 - 0.6 * infestation)
        self.brood[1:] = self.brood[:-1] * 0.995
        self.brood[0] = max_eggs * season * fed * self.nurses / (self.nurses + 4000)
        recruits = max(0.0, 0.1 * season - 0.2 * self.foragers / adults) * self.nurses
        self.nurses += emerging - recruits - 0.003 * self.nurses
        self.foragers += recruits - (0.01 + 0.012 * flight_hours) * self.foragers
        self.honey += 0.022 * flight_hours * season * self.foragers - 0.004 * adults - 0.012 * self.brood[3:9].sum()
        self.honey = max(self.honey, 0.0)
        self.mites *= 1 + 0.03 * season * (1 - infestation) - 0.004


def inputs(size, rng):
    hives, days = {"small": (1, 150), "medium": (12, 730), "large": (120, 1095)}[size]
    sun = 5 - 4 * np.cos(2 * np.pi * np.arange(days) / 365)
    return rng.uniform(1300, 2000, hives), rng.uniform(10, 120, hives), sun * rng.beta(4, 2, days)


def run(queens, mites, flight_hours):
    strength = np.zeros((len(queens), len(flight_hours)))
    harvest = np.zeros(len(queens))
    for i, (eggs, m0) in enumerate(zip(queens, mites)):
        hive = Colony(np.zeros(21), nurses=11000.0, foragers=500.0, honey=15000.0, mites=m0)
        for day, hours in enumerate(flight_hours):
            hive.step(day, eggs, hours)
            if day % 365 == 225:  # supers off, formic acid on
                taken = max(hive.honey - 18000.0, 0.0)
                harvest[i] += taken / 1000
                hive.honey -= taken
                hive.mites *= 0.1
            strength[i, day] = hive.nurses + hive.foragers
    return strength, harvest
