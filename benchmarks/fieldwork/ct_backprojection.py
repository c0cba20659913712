"""Filtered back-projection of a parallel-beam sinogram with linear detector interpolation."""

import numpy as np

KIND = "indexing"


def ramp_filter(sino):
    n = sino.shape[1]
    f = np.fft.rfftfreq(2 * n)
    return np.fft.irfft(np.fft.rfft(sino, 2 * n) * 2 * f * np.sinc(f))[:, :n]


def inputs(size, rng):
    n, views = {"small": (16, 5), "medium": (220, 180), "large": (512, 330)}[size]
    theta = np.linspace(0, np.pi, views, endpoint=False)
    s = np.linspace(-1, 1, n) - 0.2 * np.cos(theta)[:, None]
    return 2 * np.sqrt(np.maximum(0.3 - s**2, 0)) + rng.normal(0, 0.01, s.shape), theta


def run(sino, theta):
    n = sino.shape[1]
    filtered = ramp_filter(sino)
    y, x = np.mgrid[:n, :n] - (n - 1) / 2
    inside = x**2 + y**2 < (n / 2 - 2) ** 2
    xs, ys = x[inside], y[inside]
    acc = np.zeros(xs.size)
    for i, angle in enumerate(theta):
        s = xs * np.cos(angle) + ys * np.sin(angle) + (n - 1) / 2
        lo = np.floor(s).astype(int)
        frac = s - lo
        acc += (1 - frac) * filtered[i, lo] + frac * filtered[i, lo + 1]
    image = np.zeros((n, n))
    image[inside] = acc * np.pi / (2 * len(theta))
    return image
