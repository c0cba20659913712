"""Direct and inter-reflected illuminance in a picture gallery lit by downlights."""

import itertools

import numpy as np

KIND = "linalg"


def inputs(size, rng):
    n = {"small": 3, "medium": 11, "large": 21}[size]
    room = np.array([9.0, 6.0, 4.0])
    lamps = np.array([(x, y, 3.6) for x, y in itertools.product((1.5, 4.5, 7.5), (1.5, 4.5))])
    finishes = {"floor": (0.3, 0.22, 0.14), "wall": (0.55, 0.6, 0.62), "ceiling": (0.85, 0.85, 0.82)}
    return room, n, lamps, rng.uniform(2200, 2800, len(lamps)), finishes


class Surface:
    def __init__(self, room, axis, far, n):
        a, b = [k for k in range(3) if k != axis]
        s = (np.arange(n) + 0.5) / n
        u, v = np.meshgrid(s * room[a], s * room[b], indexing="ij")
        self.centres = np.zeros((n * n, 3))
        self.centres[:, a], self.centres[:, b], self.centres[:, axis] = u.ravel(), v.ravel(), far * room[axis]
        self.normal = np.eye(3)[axis] * (-1 if far else 1)
        self.patch_area = room[a] * room[b] / n**2
        self.kind = "wall" if axis < 2 else ("ceiling" if far else "floor")


def form_factors(c, nrm, area):
    r = c[None, :, :] - c[:, None, :]
    r2 = np.einsum("ijk,ijk->ij", r, r) + np.eye(len(c))
    facing = np.einsum("ijk,ik->ij", r, nrm).clip(min=0)
    F = facing * facing.T / r2 * area / (np.pi * r2 + area)
    return F / F.sum(axis=1, keepdims=True)


def run(room, n, lamps, lumens, finishes):
    surfaces = [Surface(room, axis, far, n) for axis in range(3) for far in (False, True)]
    c = np.vstack([s.centres for s in surfaces])
    nrm = np.repeat([s.normal for s in surfaces], n * n, axis=0)
    area = np.repeat([s.patch_area for s in surfaces], n * n)
    rho = np.repeat([finishes[s.kind] for s in surfaces], n * n, axis=0)

    direct = np.zeros(len(c))
    for pos, flux in zip(lamps, lumens):
        d = pos - c
        dist = np.linalg.norm(d, axis=1)
        candela = 2 * flux / np.pi * np.maximum(d[:, 2] / dist, 0) ** 3
        direct += candela * np.maximum((d * nrm).sum(1), 0) / dist**3

    F = form_factors(c, nrm, area)
    E = np.tile(direct[:, None], 3)
    for bounce in range(20):
        E = direct[:, None] + F @ (rho * E)
    lux = (E @ [0.2126, 0.7152, 0.0722]).reshape(6, n, n)
    return {"lux": lux, "uniformity": lux.min(axis=(1, 2)) / lux.mean(axis=(1, 2)), "over_limit": np.sum(lux[:4] > 200)}
