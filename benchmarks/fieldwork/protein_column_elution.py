"""Salt-gradient elution of three proteins from an ion-exchange column, and the product pool it gives."""

from dataclasses import dataclass

import numpy as np

KIND = "stencil"
RTOL = 1e-7


@dataclass(frozen=True)
class Column:
    length: float = 10.0  # cm
    velocity: float = 5.0  # cm/min
    porosity: float = 0.6
    dispersion: float = 0.004
    capacity: float = 60.0
    k_ldf: float = 25.0

    @property
    def phase_ratio(self):
        return (1 - self.porosity) / self.porosity


def inputs(size, rng):
    cells = {"small": 4, "medium": 80, "large": 600}[size]
    feed = np.array([1.0, 6.0, 0.8]) * rng.uniform(0.9, 1.1, 3)  # acidic variant, product, aggregate
    return feed, np.array([0.004, 0.006, 0.008]), np.array([3.6, 4.2, 5.0]), cells


def salt_programme(t):
    return np.interp(t, [0, 3, 15, 16], [0.05, 0.05, 0.5, 1.0])


def run(feed, keq, charge, cells):
    col = Column()
    dx = col.length / cells
    dt = 0.7 / (col.velocity / dx + 2 * col.dispersion / dx**2)
    times = np.arange(0, 18, dt)
    delay = (np.arange(cells) + 0.5) * dx / col.velocity
    c = np.zeros((3, cells + 2))
    q = np.zeros((3, cells))
    outlet = np.zeros((len(times), 3))
    relax = 1 - np.exp(-col.k_ldf * dt)

    for n, t in enumerate(times):
        c[:, 0] = feed if t < 1.5 else 0.0
        c[:, -1] = c[:, -2]
        flux = col.velocity * c[:, :-1] - col.dispersion * (c[:, 1:] - c[:, :-1]) / dx
        c[:, 1:-1] -= dt / dx * (flux[:, 1:] - flux[:, :-1])

        henry = keq[:, None] * salt_programme(t - delay) ** -charge[:, None]
        henry *= np.maximum(1 - q.sum(axis=0) / col.capacity, 0.01)
        total = c[:, 1:-1] + col.phase_ratio * q
        q += relax * (henry * total / (1 + col.phase_ratio * henry) - q)
        c[:, 1:-1] = total - col.phase_ratio * q
        outlet[n] = c[:, -2]

    eluted = outlet.sum(axis=0)
    retention = times @ outlet / eluted
    width = np.sqrt(np.einsum("ti,ti->i", (times[:, None] - retention) ** 2, outlet) / eluted)
    uv = outlet @ [1.4, 1.4, 1.6]
    start, stop = np.where(uv > 0.3 * uv.max())[0][[0, -1]]
    pool = outlet[start : stop + 1].sum(axis=0)
    resolution = np.diff(retention) / (2 * (width[1:] + width[:-1]))
    return {"uv": uv, "resolution": resolution, "yield": pool[1] / eluted[1], "purity": pool[1] / pool.sum()}
