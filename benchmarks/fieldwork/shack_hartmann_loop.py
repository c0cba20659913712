"""Shack-Hartmann centroiding and modal reconstruction of camera frames, feeding a leaky integrator."""

import numpy as np

KIND = "reduction"
RTOL = 1e-4

PIX = 8


def inputs(size, rng):
    nsub, nframes = {"small": (6, 5), "medium": (20, 180), "large": (32, 1200)}[size]
    p = np.arange(PIX) - (PIX - 1) / 2
    frames = np.empty((nframes, nsub * PIX, nsub * PIX), np.uint16)
    for k in range(nframes):
        sx, sy = rng.normal(0, 0.5, (2, nsub, 1, nsub, 1))
        spots = 400 * np.exp(-((p - sx) ** 2 + (p[:, None, None] - sy) ** 2) / 2.4)
        frames[k] = (100 + spots + rng.uniform(-6, 6, spots.shape)).reshape(frames.shape[1:])
    return frames, np.full(frames.shape[1:], 100.0, np.float32), {"gain": 0.4, "leak": 0.99, "order": 4}


def centroids(img, nsub, threshold=0.1):
    cells = img.reshape(nsub, PIX, nsub, PIX).swapaxes(1, 2)
    cells = (cells - threshold * cells.max(axis=(2, 3), keepdims=True)).clip(min=0)
    p = np.arange(PIX) - (PIX - 1) / 2
    flux = cells.sum(axis=(2, 3))
    return np.einsum("ijyx,x->ij", cells, p) / flux, np.einsum("ijyx,y->ij", cells, p) / flux


def run(frames, dark, ctrl):
    nsub = dark.shape[0] // PIX
    yy, xx = (np.indices((nsub, nsub)) + 0.5) * 2 / nsub - 1
    r = np.hypot(xx, yy)
    pupil = (r < 1) & (r > 0.2)
    x, y = xx[pupil], yy[pupil]
    modes = [(n - j, j) for n in range(1, ctrl["order"] + 1) for j in range(n + 1)]
    imat = np.array([np.hstack([i * x ** max(i - 1, 0) * y**j, j * x**i * y ** max(j - 1, 0)]) for i, j in modes]).T
    cmat = np.linalg.pinv(imat, rcond=1e-4)

    command = np.zeros(len(modes))
    telemetry, residual = [], []
    for frame in frames:
        cx, cy = centroids(frame - dark, nsub)
        slopes = np.concatenate((cx[pupil], cy[pupil])) + imat @ command
        command = ctrl["leak"] * command - ctrl["gain"] * (cmat @ slopes)
        telemetry.append(command)
        residual.append(slopes.std())
    return np.var(telemetry, axis=0), np.array(residual), command
