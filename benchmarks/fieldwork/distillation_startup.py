"""Start-up of a multicomponent distillation column with constant relative volatility."""

from dataclasses import dataclass

import numpy as np

KIND = "program"


@dataclass(frozen=True)
class Column:
    trays: int
    feed_tray: int
    feed: float = 1.0
    reflux: float = 2.5
    boilup: float = 3.0

    def rates(self, x, alpha, z):
        y = alpha * x / np.dot(x, alpha)[:, None]
        liquid = np.where(np.arange(self.trays) < self.feed_tray, self.reflux, self.reflux + self.feed)
        down, up = liquid[:-1, None] * x[:-1], self.boilup * y[1:]
        dx = np.zeros_like(x)
        dx[1:] += down - up
        dx[:-1] += up - down
        dx[self.feed_tray] += self.feed * z
        distillate = self.boilup - self.reflux
        dx[0] -= distillate * x[0]
        dx[-1] -= (self.feed - distillate) * x[-1]
        return dx


def inputs(size, rng):
    trays, k, steps = {"small": (10, 3, 4), "medium": (40, 6, 900), "large": (60, 8, 8000)}[size]
    return Column(trays, trays // 2), np.geomspace(3, 1, k), rng.dirichlet(np.full(k, 8)), steps


def run(column, alpha, z, steps, dt=0.04):
    x = np.tile(z, (column.trays, 1))
    log = {"top": [], "bottom": []}
    for _ in range(steps):
        k1 = column.rates(x, alpha, z)
        x = x + dt / 2 * (k1 + column.rates(x + dt * k1, alpha, z))
        log["top"].append(x[0, 0])
        log["bottom"].append(x[-1, -1])
    return x, np.array(log["top"]), np.array(log["bottom"])
