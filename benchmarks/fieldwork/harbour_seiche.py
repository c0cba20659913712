"""Linear shallow-water waves on a staggered grid with a breakwater and bottom friction."""

import numpy as np

KIND = "stencil"


class Basin:
    g = 9.81

    def __init__(self, depth, eta, dx):
        self.eta, self.dx = eta.copy(), dx
        self.hu = np.minimum(depth[:, 1:], depth[:, :-1])
        self.hv = np.minimum(depth[1:], depth[:-1])
        ny, nx = depth.shape
        self.qx, self.qy = np.zeros((ny, nx + 1)), np.zeros((ny + 1, nx))

    def step(self, dt, drag=1e-3):
        eta, qx, qy, r = self.eta, self.qx, self.qy, dt / self.dx
        qx[:, 1:-1] = (1 - drag * dt) * qx[:, 1:-1] - self.g * r * self.hu * (eta[:, 1:] - eta[:, :-1])
        qy[1:-1] = (1 - drag * dt) * qy[1:-1] - self.g * r * self.hv * (eta[1:] - eta[:-1])
        eta -= r * (qx[:, 1:] - qx[:, :-1] + qy[1:] - qy[:-1])


def inputs(size, rng):
    ny, nx, steps = {"small": (12, 18, 5), "medium": (150, 220, 240), "large": (360, 500, 400)}[size]
    depth = np.linspace(20, 4, nx) + rng.uniform(0, 1, (ny, nx))
    depth[: ny // 2, nx // 2] = 0
    return depth, np.outer(np.ones(ny), 0.4 * np.cos(np.linspace(0, np.pi, nx))), steps


def run(depth, eta0, steps):
    basin = Basin(depth, eta0, dx=10.0)
    highest, gauge = eta0.copy(), []
    for _ in range(steps):
        basin.step(0.4)
        np.maximum(highest, basin.eta, out=highest)
        gauge.append(basin.eta[3, -2])
    return highest, np.array(gauge)
