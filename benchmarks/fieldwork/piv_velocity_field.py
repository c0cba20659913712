"""Displacement and vorticity from a particle image pair by windowed cross-correlation with a median test."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

KIND = "program"


def inputs(size, rng):
    n, window = {"small": (32, 16), "medium": (576, 32), "large": (1472, 32)}[size]
    y, x = rng.uniform(0, n, (2, n * n // 20))
    u = 1.2 + 1.5 * np.sin(2 * np.pi * y / 400)
    v = 1.5 * np.cos(2 * np.pi * x / 400)
    frames = []
    for px, py in ((x, y), (x + u, y + v)):
        image = rng.uniform(5, 15, (n, n))
        for dy in range(-2, 4):
            for dx in range(-2, 4):
                row, col = np.floor(py).astype(int) + dy, np.floor(px).astype(int) + dx
                np.add.at(image, (row % n, col % n), 900 * np.exp(-((row - py) ** 2 + (col - px) ** 2) / 2))
        frames.append(image.astype(np.uint16))
    return frames[0], frames[1], window


def interrogation_windows(frame, window):
    tiles = sliding_window_view(frame, (window, window))[:: window // 2, :: window // 2].astype(float)
    return tiles - tiles.mean(axis=(2, 3), keepdims=True)


def subpixel(left, centre, right):
    return 0.5 * (left - right) / (left - 2 * centre + right)


def replace_outliers(field):
    around = sliding_window_view(np.pad(field, 1, mode="edge"), (3, 3)).reshape(*field.shape, 9)
    around = np.delete(around, 4, axis=2)
    median = np.median(around, axis=2)
    scatter = np.median(np.abs(around - median[..., None]), axis=2)
    bad = np.abs(field - median) > 2 * (scatter + 0.1)
    return np.where(bad, median, field), int(bad.sum())


def run(frame_a, frame_b, window):
    a = np.fft.rfft2(interrogation_windows(frame_a, window))
    b = np.fft.rfft2(interrogation_windows(frame_b, window))
    corr = np.fft.fftshift(np.fft.irfft2(a.conj() * b), axes=(2, 3))
    u, v = np.zeros(corr.shape[:2]), np.zeros(corr.shape[:2])
    for j, i in np.ndindex(u.shape):
        c = corr[j, i]
        row, col = divmod(c[1:-1, 1:-1].argmax(), window - 2)
        row, col = row + 1, col + 1
        u[j, i] = col - window // 2 + subpixel(*c[row, col - 1 : col + 2])
        v[j, i] = row - window // 2 + subpixel(*c[row - 1 : row + 2, col])
    u, bad_u = replace_outliers(u)
    v, bad_v = replace_outliers(v)
    vorticity = np.gradient(v, window / 2, axis=1) - np.gradient(u, window / 2, axis=0)
    return u, v, vorticity, bad_u + bad_v
