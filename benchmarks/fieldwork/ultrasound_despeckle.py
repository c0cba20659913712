"""Perona-Malik anisotropic diffusion of a float32 ultrasound frame, then Sobel edges."""

import numpy as np

KIND = "stencil"


def conduction(grad, kappa):
    return np.exp(-((grad / kappa) ** 2))


def sobel(img):
    p = np.pad(img, 1, mode="reflect")
    gx = (p[:-2, 2:] + 2 * p[1:-1, 2:] + p[2:, 2:]) - (p[:-2, :-2] + 2 * p[1:-1, :-2] + p[2:, :-2])
    gy = (p[2:, :-2] + 2 * p[2:, 1:-1] + p[2:, 2:]) - (p[:-2, :-2] + 2 * p[:-2, 1:-1] + p[:-2, 2:])
    return np.hypot(gx, gy)


def inputs(size, rng):
    h, w, niter = {"small": (24, 32, 3), "medium": (480, 640, 36), "large": (1200, 1600, 45)}[size]
    yy, xx = np.ogrid[:h, :w]
    tissue = np.where((yy - h / 2) ** 2 + (xx - w / 2) ** 2 < (h / 4) ** 2, 40, 140)
    return np.clip(tissue * rng.gamma(60, 1 / 60, (h, w)), 0, 255).astype(np.uint8), niter


def run(frame, niter, kappa=45.0, gamma=0.15):
    img = frame.astype(np.float32)
    south, east = np.zeros_like(img), np.zeros_like(img)
    for _ in range(niter):
        south[:-1, :] = np.diff(img, axis=0)
        east[:, :-1] = np.diff(img, axis=1)
        ns, ew = conduction(south, kappa) * south, conduction(east, kappa) * east
        ns[1:, :] -= ns[:-1, :].copy()
        ew[:, 1:] -= ew[:, :-1].copy()
        img += gamma * (ns + ew)
    return img, sobel(img)
