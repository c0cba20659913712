"""Fibre-section moment-curvature curves of a reinforced concrete column at several axial loads (N, mm, MPa)."""

from dataclasses import dataclass

import numpy as np

KIND = "slice-loop"
RTOL = 1e-6


@dataclass(frozen=True)
class Section:
    b: float = 400.0
    h: float = 600.0
    fc: float = 35.0
    fy: float = 500.0
    Es: float = 200e3

    def concrete(self, eps):
        """Popovics curve, compression positive, no tension."""
        x = np.maximum(eps, 0.0) / 0.0022
        n = 0.8 + self.fc / 17
        return self.fc * n * x / (n - 1 + x**n)

    def steel(self, eps):
        elastic = self.Es * eps
        return 0.01 * elastic + 0.99 * np.clip(elastic, -self.fy, self.fy)


def inputs(size, rng):
    fibres, steps, loads = {"small": (30, 4, 1), "medium": (120, 30, 6), "large": (400, 100, 22)}[size]
    bars = np.array([[-245.0, 1963.0], [-80.0, 982.0], [80.0, 982.0], [245.0, 1963.0]])
    return Section(fc=rng.uniform(32, 40)), bars, np.linspace(2e5, 2e6, loads), np.linspace(1e-6, 1.4e-5, steps), fibres


def run(sec, bars, axial_loads, curvatures, nfib):
    dy = sec.h / nfib
    y = -sec.h / 2 + dy * (np.arange(nfib) + 0.5)
    ys, As = bars.T

    def resultants(eps0, phi):
        Fc = sec.concrete(eps0 + phi * y) * sec.b * dy
        Fs = sec.steel(eps0 + phi * ys) * As
        return Fc.sum() + Fs.sum(), Fc @ y + Fs @ ys

    M = np.zeros((axial_loads.size, curvatures.size))
    depth = np.zeros_like(M)
    for i, P in enumerate(axial_loads):
        eps0 = 0.0
        for j, phi in enumerate(curvatures):
            for _ in range(40):
                N, moment = resultants(eps0, phi)
                if abs(N - P) < 1e-3:
                    break
                stiffness = (resultants(eps0 + 1e-8, phi)[0] - N) / 1e-8
                eps0 -= (N - P) / stiffness
            else:
                raise RuntimeError("axial equilibrium not found")
            M[i, j] = moment / 1e6
            depth[i, j] = sec.h / 2 + eps0 / phi
    return M, depth, M.max(axis=1)
