"""T2 maps from multi-echo MRI: simulate echo trains with extended phase graphs and match voxels against them."""

import numpy as np

KIND = "slice-loop"


def inputs(size, rng):
    atoms, echoes, voxels = {"small": (12, 6, 5), "medium": (2600, 32, 200), "large": (11_000, 48, 500)}[size]
    t = 10.0 * np.arange(1, echoes + 1)
    myelin = rng.uniform(0.02, 0.25, (voxels, 1))
    measured = myelin * np.exp(-t / 20) + (1 - myelin) * np.exp(-t / 80) + rng.normal(0, 0.003, (voxels, echoes))
    return rng.uniform(600, 1800, atoms), np.geomspace(15, 300, atoms), rng.uniform(130, 180, atoms), measured


def relax_and_dephase(fp, fm, z, e1, e2):
    fp *= e2
    fm *= e2
    z *= e1
    fp[1:] = fp[:-1]
    fm[:-1] = fm[1:]
    fm[-1] = 0
    fp[0] = fm[0]


def echo_trains(t1, t2, flip, echoes, spacing):
    fp, fm, z = np.zeros((3, 2 * echoes + 1, len(t2)))
    fp[0] = fm[0] = np.sin(flip / 2)
    e1, e2 = np.exp(-spacing / 2 / t1), np.exp(-spacing / 2 / t2)
    keep, swap, sin, cos = np.cos(flip / 2) ** 2, np.sin(flip / 2) ** 2, np.sin(flip), np.cos(flip)
    signal = np.empty((echoes, len(t2)))
    for echo in range(echoes):
        relax_and_dephase(fp, fm, z, e1, e2)
        k = 2 * echo + 2
        p, m, s = fp[:k], fm[:k], z[:k]
        mixed = keep * p + swap * m + sin * s, swap * p + keep * m - sin * s, sin * (m - p) / 2 + cos * s
        fp[:k], fm[:k], z[:k] = mixed
        relax_and_dephase(fp, fm, z, e1, e2)
        signal[echo] = fp[0]
    return signal


def run(t1, t2, flip_deg, measured, spacing=10.0):
    atoms = echo_trains(t1, t2, np.radians(flip_deg), measured.shape[1], spacing)
    atoms /= np.linalg.norm(atoms, axis=0)
    similarity = measured @ atoms / np.linalg.norm(measured, axis=1, keepdims=True)
    weights = np.exp(200 * (similarity - similarity.max(axis=1, keepdims=True)))
    return atoms, weights @ t2 / weights.sum(axis=1)
