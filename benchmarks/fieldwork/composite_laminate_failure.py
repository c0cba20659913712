"""Stiffness and Tsai-Wu first-ply-failure margins of candidate carbon-epoxy layups by classical lamination theory."""

import numpy as np

KIND = "linalg"


def inputs(size, rng):
    layups, plies, cases = {"small": (3, 6, 3), "medium": (1000, 16, 12), "large": (4000, 24, 20)}[size]
    angles = rng.choice([0, 30, -30, 45, -45, 60, -60, 90], (layups, plies))
    return angles, rng.normal(0, 1, (6, cases)) * np.array([200, 120, 60, 40, 30, 10])[:, None], 0.125


def ply_stiffness(e1=181e3, e2=10.3e3, g12=7.17e3, nu12=0.28):
    return np.linalg.inv(np.array([[1 / e1, -nu12 / e1, 0], [-nu12 / e1, 1 / e2, 0], [0, 0, 1 / g12]]))


def strain_rotation(theta):
    c, s = np.cos(theta), np.sin(theta)
    T = np.array([[c**2, s**2, c * s], [s**2, c**2, -c * s], [-2 * c * s, 2 * c * s, c**2 - s**2]])
    return np.moveaxis(T, (0, 1), (-2, -1))


def strength_ratio(s1, s2, s12, xt=1500.0, xc=1500.0, yt=40.0, yc=246.0, shear=68.0):
    a = s1**2 / (xt * xc) + s2**2 / (yt * yc) + (s12 / shear) ** 2 - s1 * s2 / np.sqrt(xt * xc * yt * yc)
    b = s1 * (1 / xt - 1 / xc) + s2 * (1 / yt - 1 / yc)
    return (np.sqrt(b**2 + 4 * a) - b) / (2 * a)


def run(angles, loads, ply_thickness):
    plies = angles.shape[1]
    z = (np.arange(plies + 1) - plies / 2) * ply_thickness
    Q, T = ply_stiffness(), strain_rotation(np.deg2rad(angles))
    Qbar = T.swapaxes(-1, -2) @ Q @ T
    A, B, D = (np.einsum("lpij,p->lij", Qbar, np.diff(z**k) / k) for k in (1, 2, 3))
    compliance = np.linalg.inv(np.block([[A, B], [B, D]]))
    response = compliance @ loads
    middle = 0.5 * (z[1:] + z[:-1])
    strain = response[:, None, :3] + middle[:, None, None] * response[:, None, 3:]
    stress = Q @ T @ strain
    margin = strength_ratio(stress[:, :, 0], stress[:, :, 1], stress[:, :, 2]).min(axis=1)
    return 1 / (compliance[:, 0, 0] * plies * ply_thickness), margin
