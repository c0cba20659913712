"""Misorientation, grain reconstruction and Schmid factors for an EBSD map of an fcc metal."""

from itertools import combinations, product

import numpy as np

KIND = "program"
RTOL = 1e-6


def inputs(size, rng):
    n, ngrains = {"small": (12, 4), "medium": (190, 60), "large": (480, 120)}[size]
    seeds = rng.uniform(0, n, (ngrains, 2))
    yy, xx = np.indices((n, n))
    owner = np.argmin([np.hypot(yy - a, xx - b) for a, b in seeds], axis=0)
    return rng.uniform(0, [360, 180, 360], (ngrains, 3))[owner] + rng.normal(0, 0.3, (n, n, 3)), 0.5


def bunge_to_quat(euler):
    p1, P, p2 = np.moveaxis(np.deg2rad(euler) / 2, -1, 0)
    c, s = np.cos(P), np.sin(P)
    return np.stack([c * np.cos(p1 + p2), s * np.cos(p1 - p2), s * np.sin(p1 - p2), c * np.sin(p1 + p2)], axis=-1)


def disorientation(a, b):
    w = np.sum(a * b, axis=-1, keepdims=True)
    v = a[..., :1] * b[..., 1:] - b[..., :1] * a[..., 1:] - np.cross(a[..., 1:], b[..., 1:])
    d = np.sort(np.abs(np.concatenate([w, v], axis=-1)), axis=-1)
    best = np.maximum.reduce([d[..., 3], (d[..., 3] + d[..., 2]) / np.sqrt(2), d.sum(-1) / 2])
    return np.rad2deg(2 * np.arccos(np.clip(best, -1, 1)))


def run(euler, step_um, threshold=10.0):
    q = bunge_to_quat(euler)
    ny, nx = q.shape[:2]
    east, south = disorientation(q[:, :-1], q[:, 1:]), disorientation(q[:-1], q[1:])
    parent = list(range(ny * nx))

    def find(k):
        while parent[k] != k:
            parent[k] = parent[parent[k]]
            k = parent[k]
        return k

    for angles, offset in ((east, 1), (south, nx)):
        for r, c in np.argwhere(angles < threshold).tolist():
            parent[find(r * nx + c + offset)] = find(r * nx + c)
    roots, grain, npix = np.unique([find(k) for k in range(ny * nx)], return_inverse=True, return_counts=True)

    w, x, y, z = q.reshape(-1, 4)[roots].T
    load = np.column_stack([1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)])
    planes = [np.array([1, *signs]) for signs in product((1, -1), repeat=2)]
    burgers = [np.eye(3)[i] + s * np.eye(3)[j] for i, j in combinations(range(3), 2) for s in (1, -1)]
    schmid = np.max([abs((load @ n) * (load @ b)) for n in planes for b in burgers if n @ b == 0], axis=0) / 6**0.5
    angles = np.concatenate([east.ravel(), south.ravel()])
    mackenzie = np.histogram(angles[angles >= threshold], bins=11, range=(10, 65), density=True)[0]
    return grain.reshape(ny, nx), 2 * step_um * np.sqrt(npix / np.pi), schmid, mackenzie
