"""Full-orbit ion tracing in a magnetic mirror, with the drift of the magnetic moment as a diagnostic."""

import numpy as np

KIND = "slice-loop"

Q_OVER_M = 4.79e7  # deuteron, C/kg


class Mirror:
    def __init__(self, b0, length):
        self.b0 = b0
        self.length = length

    def field(self, pos):
        x, y, z = pos.T
        radial = -self.b0 * z / self.length**2
        return np.column_stack([radial * x, radial * y, self.b0 * (1 + (z / self.length) ** 2)])


def magnetic_moment(vel, b):
    bmag = np.linalg.norm(b, axis=1)
    vpar = np.sum(vel * b, axis=1) / bmag
    return 0.5 * (np.sum(vel**2, axis=1) - vpar**2) / bmag


def inputs(size, rng):
    n, steps = {"small": (8, 3), "medium": (600, 520), "large": (5000, 1600)}[size]
    pos = rng.normal(0, [0.01, 0.01, 0.05], (n, 3))
    pitch = rng.uniform(0.6, 1.4, n)
    phase = rng.uniform(0, 2 * np.pi, n)
    direction = np.column_stack([np.sin(pitch) * np.cos(phase), np.sin(pitch) * np.sin(phase), np.cos(pitch)])
    return pos, rng.uniform(2e5, 5e5, (n, 1)) * direction, 0.8, 0.5, steps


def run(pos, vel, b0, length, steps):
    trap = Mirror(b0, length)
    dt = 0.25 / (Q_OVER_M * b0)
    pos = pos.copy()
    mu0 = magnetic_moment(vel, trap.field(pos))
    reach = np.abs(pos[:, 2])
    spread = []
    for step in range(steps):
        t = 0.5 * dt * Q_OVER_M * trap.field(pos)
        s = 2 * t / (1 + np.sum(t * t, axis=1, keepdims=True))
        half = vel + np.cross(vel, t)
        vel = vel + np.cross(half, s)
        pos += dt * vel
        reach = np.maximum(reach, np.abs(pos[:, 2]))
        if step % 10 == 0:
            spread.append(pos[:, 2].std())
    mu = magnetic_moment(vel, trap.field(pos))
    return {"position": pos, "reach": reach, "mu_ratio": mu / mu0, "axial_spread": np.array(spread)}
