"""Ground-penetrating radar traces over a buried pipe by two-dimensional FDTD in lossy soil."""

import numpy as np

KIND = "stencil"
C0, EPS0, MU0 = 2.99792458e8, 8.8541878e-12, 4e-7 * np.pi


def inputs(size, rng):
    nx, nz, steps, shots = {"small": (20, 16, 10, 1), "medium": (140, 100, 320, 2), "large": (220, 150, 640, 4)}[size]
    x, z = np.ogrid[:nx, :nz]
    permittivity = np.where(z < nz // 5, 1.0, 5 + rng.uniform(0, 1, (nx, nz)))
    conductivity = np.where(permittivity > 1, 0.004, 0.0)
    pipe = (x - nx // 2) ** 2 + (z - nz // 2) ** 2 < (nz // 12) ** 2
    permittivity[pipe], conductivity[pipe] = 80.0, 0.05
    return permittivity, conductivity, [nx * (k + 1) // (shots + 2) for k in range(shots)], steps


class YeeGrid:
    def __init__(self, permittivity, conductivity, dx):
        nx, nz = permittivity.shape
        self.dt = 0.68 * dx / C0
        edge = np.minimum.outer(*(np.minimum(np.arange(n), np.arange(n)[::-1]) for n in (nx, nz)))
        sponge = 0.15 * np.clip(1 - edge / (nz / 8), 0, None) ** 2
        loss = conductivity * self.dt / (2 * EPS0 * permittivity) + sponge
        self.keep = ((1 - loss) / (1 + loss))[1:-1, 1:-1]
        self.gain = (self.dt / (EPS0 * permittivity * dx) / (1 + loss))[1:-1, 1:-1]
        self.magnetic = self.dt / (MU0 * dx)
        self.ey, self.hx, self.hz = np.zeros((nx, nz)), np.zeros((nx, nz - 1)), np.zeros((nx - 1, nz))

    def advance(self):
        self.hx += self.magnetic * (self.ey[:, 1:] - self.ey[:, :-1])
        self.hz -= self.magnetic * (self.ey[1:] - self.ey[:-1])
        curl = self.hx[1:-1, 1:] - self.hx[1:-1, :-1] - self.hz[1:, 1:-1] + self.hz[:-1, 1:-1]
        self.ey[1:-1, 1:-1] = self.keep * self.ey[1:-1, 1:-1] + self.gain * curl


def ricker(t, frequency):
    arg = (np.pi * (frequency * t - 1)) ** 2
    return (1 - 2 * arg) * np.exp(-arg)


def run(permittivity, conductivity, positions, steps):
    surface = permittivity.shape[1] // 5
    traces = np.zeros((len(positions), steps))
    for shot, x in enumerate(positions):
        grid = YeeGrid(permittivity, conductivity, dx=0.01)
        for n, source in enumerate(ricker(np.arange(steps) * grid.dt, 8e8)):
            grid.advance()
            grid.ey[x, surface] += source
            traces[shot, n] = grid.ey[x + 4, surface]
    return traces * np.linspace(1, 4, steps) ** 2, grid.ey
