"""Ground coordinates and error ellipsoids of tie points from overlapping aerial photographs, by Gauss-Newton."""

import numpy as np

KIND = "linalg"
RTOL = 1e-6
FOCAL = 100.0


def inputs(size, rng):
    points, photos = {"small": (6, 3), "medium": (7000, 6), "large": (52_000, 8)}[size]
    stations = np.column_stack([np.linspace(-400, 400, photos), rng.normal(0, 120, photos), np.full(photos, 1200.0)])
    angles = rng.normal(0, 0.03, (photos, 3))
    ground = rng.uniform([-300, -300, 20], [300, 300, 140], (points, 3))
    image, _ = project(ground, stations, np.array([rotation(*a) for a in angles]))
    return image + rng.normal(0, 0.004, image.shape), stations, angles


def rotation(omega, phi, kappa):
    (so, sp, sk), (co, cp, ck) = np.sin([omega, phi, kappa]), np.cos([omega, phi, kappa])
    about_x = np.array([[1, 0, 0], [0, co, so], [0, -so, co]])
    about_y = np.array([[cp, 0, -sp], [0, 1, 0], [sp, 0, cp]])
    about_z = np.array([[ck, sk, 0], [-sk, ck, 0], [0, 0, 1]])
    return about_z @ about_y @ about_x


def project(ground, stations, rotations):
    camera = np.einsum("cij,pcj->pci", rotations, ground[:, None] - stations)
    return -FOCAL * camera[..., :2] / camera[..., 2:], camera[..., 2]


def run(image, stations, angles):
    points, photos, _ = image.shape
    rotations = np.array([rotation(*a) for a in angles])
    ground = np.zeros((points, 3))
    for _ in range(4):
        predicted, depth = project(ground, stations, rotations)
        design = -(FOCAL * rotations[:, :2] + predicted[..., None] * rotations[:, 2:]) / depth[..., None, None]
        design = design.reshape(points, 2 * photos, 3)
        misclosure = (image - predicted).reshape(points, 2 * photos, 1)
        normal = design.transpose(0, 2, 1) @ design
        ground += np.linalg.solve(normal, design.transpose(0, 2, 1) @ misclosure)[..., 0]
    residual = image - project(ground, stations, rotations)[0]
    variance = np.sum(residual**2) / (points * (2 * photos - 3))
    semi_axes = np.sqrt(variance / np.linalg.eigvalsh(normal))
    return ground, semi_axes, np.sqrt(np.mean(residual**2, axis=(0, 2)))
