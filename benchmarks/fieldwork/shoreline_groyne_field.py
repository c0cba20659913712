"""One-line model of a beach with groynes and periodic nourishment under a record of offshore waves."""

import numpy as np

KIND = "stencil"
RTOL = 1e-7


def inputs(size, rng):
    cells, steps = {"small": (40, 15), "medium": (400, 900), "large": (2000, 7000)}[size]
    waves = np.column_stack(
        [0.4 + rng.weibull(2.0, steps) * 0.7, rng.uniform(6, 11, steps), np.radians(rng.normal(8, 12, steps))]
    )
    y0 = 60 + 8 * np.sin(np.arange(cells) / 15.0)
    return y0, waves, np.arange(10, cells - 5, 24)


class Beach:
    dx = 50.0
    active_height = 9.0
    k_cerc = 0.12
    groyne_tip = 95.0

    def __init__(self, y, groynes):
        self.y = y.copy()
        self.groynes = groynes
        self.net_drift = np.zeros(y.size + 1)

    def transport(self, hs, period, direction):
        hb = 0.39 * 9.81**0.2 * (period * hs**2) ** 0.4
        refraction = np.sqrt(9.81 * hb / 0.78) / (1.56 * period)
        angle = np.arcsin(refraction * np.sin(direction)) - np.arctan(np.diff(self.y) / self.dx)
        q = np.pad(self.k_cerc * hb**2.5 * np.sin(2 * angle), 1, mode="edge")
        g = self.groynes
        updrift = np.where(q[g] > 0, self.y[g - 1], self.y[g])
        surf_width = (hb / 0.78 / 0.14) ** 1.5
        q[g] *= np.clip(1 - (self.groyne_tip - updrift) / surf_width, 0.0, 1.0)
        return q

    def advance(self, wave, dt):
        q = self.transport(*wave)
        self.y -= dt / (self.active_height * self.dx) * np.diff(q)
        self.net_drift += q * dt

    def nourish(self, design_width):
        deficit = (design_width - self.y).clip(min=0)
        self.y += np.convolve(deficit, [0.25, 0.5, 0.25], mode="same")
        return deficit.sum() * self.dx * self.active_height


def run(y0, waves, groynes, dt=1800.0):
    beach = Beach(y0, groynes)
    narrowest = y0.copy()
    fill = 0.0
    for step, wave in enumerate(waves, start=1):
        beach.advance(wave, dt)
        narrowest = np.minimum(narrowest, beach.y)
        if step % 400 == 0:
            fill += beach.nourish(52.0)
    return beach.y, narrowest, beach.net_drift, fill
