"""Soft start of a fan-loaded induction motor, space-vector model integrated with Heun's method."""

import cmath
import math

import numpy as np

KIND = "scalar-loop"


def inputs(size, rng):
    steps, nramps = {"small": (200, 1), "medium": (6000, 3), "large": (15000, 16)}[size]
    motor = dict(Rs=1.405, Rr=1.395, Ls=0.178, Lr=0.178, Lm=0.1722, J=0.04, pole_pairs=2, fan=1.1e-3)
    return motor, np.sort(rng.uniform(0.05, 0.5, nramps)), steps, 1e-4


class Machine:
    def __init__(self, Rs, Rr, Ls, Lr, Lm, J, pole_pairs, fan):
        self.Rs, self.Rr, self.Ls, self.Lr, self.Lm = Rs, Rr, Ls, Lr, Lm
        self.J, self.p, self.fan = J, pole_pairs, fan
        self.det = Ls * Lr - Lm**2

    def currents(self, psi_s, psi_r):
        return (self.Lr * psi_s - self.Lm * psi_r) / self.det, (self.Ls * psi_r - self.Lm * psi_s) / self.det

    def torque(self, psi_s, i_s):
        return 1.5 * self.p * (psi_s.conjugate() * i_s).imag

    def rates(self, u, psi_s, psi_r, w):
        i_s, i_r = self.currents(psi_s, psi_r)
        accel = (self.torque(psi_s, i_s) - self.fan * w * abs(w)) / self.J
        return u - self.Rs * i_s, 1j * self.p * w * psi_r - self.Rr * i_r, accel


def supply(t, ramp, v_line=400.0, hz=50.0):
    return min(1.0, 0.4 + 0.6 * t / ramp) * v_line * math.sqrt(2 / 3) * cmath.exp(2j * math.pi * hz * t)


def run(motor, ramps, steps, h):
    m = Machine(**motor)
    phases = np.exp(-2j * np.pi / 3 * np.arange(3))
    report = []
    for ramp in ramps.tolist():
        x = (0j, 0j, 0.0)
        log = np.empty((steps, 3), dtype=complex)
        for n in range(steps):
            k1 = m.rates(supply(n * h, ramp), *x)
            k2 = m.rates(supply((n + 1) * h, ramp), *(xi + h * ki for xi, ki in zip(x, k1)))
            x = tuple(xi + 0.5 * h * (a + b) for xi, a, b in zip(x, k1, k2))
            log[n] = x
        i_s, i_r = m.currents(log[:, 0], log[:, 1])
        i_abc = np.real(i_s[:, None] * phases)
        speed = log[:, 2].real
        rotor_heat = 1.5 * m.Rr * h * np.sum(np.abs(i_r) ** 2)
        run_up = h * np.argmax(speed > 0.95 * speed[-1])
        report.append((np.abs(i_abc).max(), m.torque(log[:, 0], i_s).max(), rotor_heat, run_up, speed[-1] * 30 / np.pi))
    return np.array(report)
