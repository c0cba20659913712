"""Virtual trial of a PID insulin pump on patients described by the Bergman minimal model."""

import math

import numpy as np

KIND = "scalar-loop"


def inputs(size, rng):
    patients, minutes = {"small": (1, 180), "medium": (10, 2880), "large": (40, 7200)}[size]
    cohort = [
        {"sensitivity": float(rng.uniform(4e-4, 9e-4)), "volume": float(rng.uniform(100, 150))} for _ in range(patients)
    ]
    meals = {t: float(rng.uniform(30, 80)) for t in range(minutes) if t % 1440 in (60, 360, 720)}
    return cohort, meals, rng.normal(0, 4, (patients, minutes))


class Pump:
    def __init__(self, target):
        self.target, self.filtered, self.integral = target, target, 0.0

    def dose(self, reading):
        trend = 0.3 * (reading - self.filtered)
        self.filtered += trend
        error = self.filtered - self.target
        self.integral = min(max(self.integral + error, -2000.0), 2000.0)
        return min(max(10.0 + 0.12 * error + 0.001 * self.integral + 0.8 * trend, 0.0), 60.0)


def simulate(patient, meals, noise):
    glucose, action, insulin, depot, stomach, gut = 120.0, 0.0, 10.0, 500.0, 0.0, 0.0
    pump, trace = Pump(115.0), np.empty(len(noise))
    rate = low_risk = high_risk = 0.0
    for minute in range(len(noise)):
        if minute in meals:
            stomach += 800 * meals[minute]
            depot += 30 * meals[minute]
        if minute % 5 == 0:
            rate = pump.dose(glucose + noise[minute])
        emptying, absorbed, released = stomach / 40, gut / 40, depot / 50
        stomach, gut, depot = stomach - emptying, gut + emptying - absorbed, depot + rate - released
        insulin += 0.14 * (released - insulin)
        action += 0.025 * (patient["sensitivity"] * (insulin - 10) - action)
        glucose += -0.012 * (glucose - 120) - action * glucose + absorbed / patient["volume"]
        score = 1.509 * (math.log(glucose) ** 1.084 - 5.381)
        if score < 0:
            low_risk += 10 * score**2
        else:
            high_risk += 10 * score**2
        trace[minute] = glucose
    return trace, low_risk / len(noise), high_risk / len(noise)


def run(cohort, meals, noise):
    traces, low, high = zip(*(simulate(patient, meals, row) for patient, row in zip(cohort, noise)))
    traces = np.array(traces)
    return traces, np.array(low), np.array(high), 3.31 + 0.02392 * traces.mean(axis=1)
