"""Multiplication factor and assembly powers of a quarter reactor core, from two-group neutron diffusion."""

import numpy as np

KIND = "stencil"

# D1, D2, absorption 1, absorption 2, down-scatter, nu-fission 2
MATERIALS = np.array(
    [
        [1.5, 0.4, 0.010, 0.080, 0.02, 0.135],  # fresh fuel
        [1.5, 0.4, 0.010, 0.085, 0.02, 0.135],  # burnt fuel
        [1.5, 0.4, 0.010, 0.130, 0.02, 0.135],  # rodded
        [2.0, 0.3, 0.000, 0.010, 0.04, 0.000],  # reflector
    ]
)


def inputs(size, rng):
    assemblies, mesh, outers = {"small": (4, 2, 2), "medium": (9, 6, 220), "large": (9, 16, 500)}[size]
    layout = rng.choice(3, (assemblies, assemblies), p=[0.4, 0.52, 0.08])
    i, j = np.indices(layout.shape)
    layout[np.hypot(i + 0.5, j + 0.5) > assemblies - 1] = 3
    return layout, mesh, 20.0, outers


class Group:
    def __init__(self, diffusion, removal, h):
        d = np.pad(diffusion, 1, mode="edge")
        mid = d[1:-1, 1:-1]
        self.north, self.south, self.west, self.east = (
            2 * mid * other / (mid + other) / h**2 for other in (d[:-2, 1:-1], d[2:, 1:-1], d[1:-1, :-2], d[1:-1, 2:])
        )
        self.diagonal = removal + self.north + self.south + self.west + self.east
        self.padded = np.zeros(d.shape)
        self.padded[1:-1, 1:-1] = 1.0

    @property
    def flux(self):
        return self.padded[1:-1, 1:-1]

    def relax(self, source, sweeps):
        f = self.padded
        for _ in range(sweeps):
            f[0, :] = f[1, :]  # symmetry planes; the outer edges stay at zero
            f[:, 0] = f[:, 1]
            inflow = self.north * f[:-2, 1:-1] + self.south * f[2:, 1:-1]
            inflow += self.west * f[1:-1, :-2] + self.east * f[1:-1, 2:]
            f[1:-1, 1:-1] = (source + inflow) / self.diagonal


def run(layout, mesh, pitch, outers):
    cells = layout.repeat(mesh, axis=0).repeat(mesh, axis=1)
    d1, d2, a1, a2, scatter, nu_fission = (MATERIALS[cells, c] for c in range(6))
    fast = Group(d1, a1 + scatter, pitch / mesh)
    thermal = Group(d2, a2, pitch / mesh)

    k = 1.0
    fission = nu_fission * thermal.flux
    history = np.zeros(outers)
    for it in range(outers):
        fast.relax(fission / k, 6)
        thermal.relax(scatter * fast.flux, 3)
        new = nu_fission * thermal.flux
        k *= new.sum() / fission.sum()
        fission = new
        history[it] = k

    n = len(layout)
    power = fission.reshape(n, mesh, n, mesh).mean(axis=(1, 3))
    power /= power[layout != 3].mean()
    return k, history, power, power.max()
