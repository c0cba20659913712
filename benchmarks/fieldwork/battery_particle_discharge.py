"""Terminal voltage and temperature of a lithium-ion cell over a drive cycle, from a single-particle model."""

import numpy as np

KIND = "program"

F = 96485.0
R = 8.314


class Electrode:
    def __init__(self, radius, diffusivity, capacity, i0, stoich, shells):
        faces = np.linspace(0, radius, shells + 1)
        self.dr = radius / shells
        self.area = faces**2
        self.volume = np.diff(faces**3) / 3
        self.diffusivity = diffusivity
        self.capacity = capacity
        self.i0 = i0
        self.x = np.full(shells, stoich)

    def advance(self, current, temp, dt):
        d = self.diffusivity * np.exp(2.0e4 / R * (1 / 298.15 - 1 / temp))
        flux = np.zeros(len(self.area))
        flux[1:-1] = -d * np.diff(self.x) / self.dr
        flux[-1] = current / self.capacity * self.volume.sum() / self.area[-1]
        self.x -= dt * np.diff(flux * self.area) / self.volume

    @property
    def surface(self):
        return 1.5 * self.x[-1] - 0.5 * self.x[-2]

    def overpotential(self, current, temp):
        exchange = self.i0 * np.sqrt(self.surface * (1 - self.surface))
        return 2 * R * temp / F * np.arcsinh(current / (2 * exchange))


def graphite_ocv(x):
    return 0.2482 + 1.98 * np.exp(-39.4 * x) - 0.091 * np.tanh(29.9 * (x - 0.123)) - 0.045 * np.tanh(14.9 * (x - 0.277))


def nmc_ocv(y):
    return 4.55 - 1.35 * y + 0.35 * y**2 - 0.3 * np.exp(30 * (y - 1))


def inputs(size, rng):
    steps = {"small": 12, "medium": 2000, "large": 20000}[size]
    current = 2.5 + 3 * np.sin(np.arange(steps) / 60) + rng.normal(0, 0.5, steps)
    return current, 0.2, 16, 298.15


def run(current, dt, shells, ambient):
    anode = Electrode(5.9e-6, 3.3e-14, 5.8 * 3600, 6.0, 0.85, shells)
    cathode = Electrode(5.2e-6, 8.0e-15, 8.7 * 3600, 20.0, 0.28, shells)
    temp = ambient
    log = np.zeros((len(current), 2))
    for k, amps in enumerate(current):
        anode.advance(amps, temp, dt)
        cathode.advance(-amps, temp, dt)
        loss = anode.overpotential(amps, temp) + cathode.overpotential(amps, temp) + 0.012 * amps
        temp += dt * (amps * loss - 0.08 * (temp - ambient)) / 70.0
        log[k] = nmc_ocv(cathode.surface) - graphite_ocv(anode.surface) - loss, temp
    watt_hours = np.dot(log[:, 0], current) * dt / 3600
    return log, watt_hours, anode.x, cathode.x
