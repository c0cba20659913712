"""Generalised Procrustes alignment of fossil skull landmarks, with allometric regression and shape variance."""

import numpy as np

KIND = "linalg"
RTOL = 1e-7


def inputs(size, rng):
    specimens, landmarks = {"small": (4, 6), "medium": (600, 60), "large": (5000, 130)}[size]
    template = rng.normal(0, 1, (landmarks, 3)) * [3, 2, 1]
    growth = rng.normal(0, 0.3, (specimens, 1, 1))
    shapes = template + growth * rng.normal(0, 0.3, template.shape) + rng.normal(0, 0.08, (specimens, landmarks, 3))
    pose = np.linalg.qr(rng.normal(size=(specimens, 3, 3)))[0]
    pose *= np.sign(np.linalg.det(pose))[:, None, None]
    return (20 * np.exp(growth) * shapes @ pose + rng.normal(0, 50, (specimens, 1, 3)),)


def rotate_onto(shape, reference):
    u, _, vt = np.linalg.svd(shape.T @ reference)
    if np.linalg.det(u @ vt) < 0:
        u[:, -1] *= -1
    return shape @ u @ vt


def run(landmarks, passes=4):
    centred = landmarks - landmarks.mean(axis=1, keepdims=True)
    centroid_size = np.linalg.norm(centred, axis=(1, 2))
    shapes = centred / centroid_size[:, None, None]
    consensus = shapes[0]
    for _ in range(passes):
        shapes = np.array([rotate_onto(shape, consensus) for shape in shapes])
        consensus = shapes.mean(axis=0)
        consensus /= np.linalg.norm(consensus)
    tangent = (shapes - consensus).reshape(len(shapes), -1)
    design = np.column_stack([np.ones(len(shapes)), np.log(centroid_size)])
    coefficients = np.linalg.lstsq(design, tangent, rcond=None)[0]
    covariance = np.cov(tangent - design @ coefficients, rowvar=False)
    explained = np.linalg.eigvalsh(covariance)[::-1][:2] / np.trace(covariance)
    return consensus, coefficients[1].reshape(-1, 3), explained, np.linalg.norm(tangent, axis=1)
