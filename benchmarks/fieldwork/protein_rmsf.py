"""Kabsch superposition of trajectory frames, then per-atom fluctuations and principal modes."""

import numpy as np

KIND = "linalg"


def kabsch(mobile, ref):
    U, _, Vt = np.linalg.svd(mobile.T @ ref)
    if np.linalg.det(U @ Vt) < 0:
        U[:, -1] *= -1
    return U @ Vt


def inputs(size, rng):
    frames, atoms = {"small": (4, 15), "medium": (600, 120), "large": (5000, 240)}[size]
    native = np.cumsum(rng.normal(0, 2.2, (atoms, 3)), axis=0)
    Q = np.linalg.qr(rng.normal(size=(frames, 3, 3)))[0]
    Q *= np.sign(np.linalg.det(Q))[:, None, None]
    return (native + rng.normal(0, 0.6, (frames, atoms, 3))) @ Q + 30, native, rng.uniform(12, 16, atoms)


def run(traj, native, mass):
    ref = native - np.average(native, axis=0, weights=mass)
    aligned, rmsd = np.empty_like(traj), np.empty(len(traj))
    for i, xyz in enumerate(traj):
        xyz = xyz - mass @ xyz / mass.sum()
        aligned[i] = xyz @ kabsch(xyz * mass[:, None], ref)
        rmsd[i] = np.sqrt(((aligned[i] - ref) ** 2).sum(axis=1).mean())
    rmsf = np.sqrt(aligned.var(axis=0).sum(axis=1))
    modes = np.linalg.eigvalsh(np.cov(aligned.reshape(len(traj), -1), rowvar=False))
    return rmsd, rmsf, modes[::-1][:3]
