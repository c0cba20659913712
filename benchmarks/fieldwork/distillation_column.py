"""Stage temperatures and product purities of a multicomponent column at several reflux ratios."""

import numpy as np

KIND = "program"

# ln(P / kPa) = A - B / (T / degC + C)
VAPOUR_PRESSURE = {
    "pentane": (13.7667, 2451.88, 232.014),
    "hexane": (13.8193, 2696.04, 224.317),
    "heptane": (13.8622, 2910.26, 216.432),
    "octane": (13.9346, 3123.13, 209.635),
}


def inputs(size, rng):
    stages, cases, sweeps = {"small": (5, 1, 3), "medium": (22, 6, 35), "large": (40, 24, 55)}[size]
    z = rng.dirichlet([40, 40, 40, 40])
    return list(VAPOUR_PRESSURE), z, stages, np.linspace(1.2, 4.0, cases), 120.0, sweeps


def tridiagonal(lower, diag, upper, rhs):
    n = len(diag)
    p, q = np.zeros_like(diag), np.zeros_like(diag)
    p[0], q[0] = upper[0] / diag[0], rhs[0] / diag[0]
    for j in range(1, n):
        m = diag[j] - lower[j] * p[j - 1]
        p[j] = upper[j] / m
        q[j] = (rhs[j] - lower[j] * q[j - 1]) / m
    for j in range(n - 2, -1, -1):
        q[j] -= p[j] * q[j + 1]
    return q


class Column:
    def __init__(self, names, z, stages, reflux, pressure, feed=100.0):
        self.A, self.B, self.C = np.array([VAPOUR_PRESSURE[name] for name in names]).T
        self.P = pressure
        tray = stages // 2
        distillate = 0.95 * feed * z[:2].sum()
        self.L = np.full(stages, reflux * distillate)
        self.L[tray:] += feed
        self.L[-1] = feed - distillate
        self.V = np.full(stages, (reflux + 1) * distillate)
        self.V[0] = 0.0  # total condenser
        self.draw = np.zeros(stages)
        self.draw[0] = distillate
        self.F = np.zeros((stages, len(z)))
        self.F[tray] = feed * z
        self.T = np.linspace(50.0, 110.0, stages)
        self.x = np.tile(z, (stages, 1))

    def k_values(self, T):
        return np.exp(self.A - self.B / (T[:, None] + self.C)) / self.P

    def component_balances(self):
        stripping = self.V[:, None] * self.k_values(self.T)
        diag = -(self.L + self.draw)[:, None] - stripping
        x = tridiagonal(np.roll(self.L, 1), diag, np.roll(stripping, -1, axis=0), -self.F)
        self.x = x / x.sum(axis=1, keepdims=True)

    def bubble_points(self, damping=0.6):
        T = self.T.copy()
        for _ in range(3):
            y = self.k_values(T) * self.x
            total = y.sum(axis=1)
            T -= np.log(total) * total / (y * self.B / (T[:, None] + self.C) ** 2).sum(axis=1)
        self.T += damping * (T - self.T)


def run(names, z, stages, refluxes, pressure, sweeps):
    results = []
    for reflux in refluxes:
        col = Column(names, z, stages, reflux, pressure)
        for _ in range(sweeps):
            col.component_balances()
            col.bubble_points()
        results.append({"T": col.T, "top": dict(zip(names, col.x[0])), "bottom": dict(zip(names, col.x[-1]))})
    return results
