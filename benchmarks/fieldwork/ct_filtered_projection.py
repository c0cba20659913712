"""A CT slice in CT numbers from parallel-beam photon counts, by filtered backprojection."""

import numpy as np

KIND = "indexing"

MU_WATER = 0.019  # per mm
FOV = 256.0  # mm


def inputs(size, rng):
    ndet, nviews = {"small": (16, 8), "medium": (192, 180), "large": (400, 360)}[size]
    theta = np.linspace(0, np.pi, nviews, endpoint=False)
    s = (np.arange(ndet) - (ndet - 1) / 2) * FOV / ndet
    discs = [(0, 0, 100, MU_WATER), (45, 10, 18, 0.015), (-40, 30, 22, -0.012), (0, -50, 14, 0.002)]
    path = np.zeros((nviews, ndet))
    for cx, cy, radius, mu in discs:
        offset = s[None, :] - (cx * np.cos(theta) + cy * np.sin(theta))[:, None]
        path += 2 * mu * np.sqrt(np.maximum(radius**2 - offset**2, 0))
    flat = rng.normal(50000, 400, ndet)
    return rng.poisson(flat * np.exp(-path)).astype(np.uint16), flat, theta


def ramp_filter(sino, pitch):
    ndet = sino.shape[1]
    nfft = 2 ** int(np.ceil(np.log2(2 * ndet)))
    freq = np.fft.rfftfreq(nfft, pitch)
    response = freq * np.sinc(freq * pitch)
    return np.fft.irfft(np.fft.rfft(sino, nfft, axis=1) * response, nfft, axis=1)[:, :ndet]


def run(counts, flat, theta):
    n = counts.shape[1]
    pitch = FOV / n
    sino = -np.log(np.maximum(counts, 1) / flat)
    filtered = np.pad(ramp_filter(sino, pitch), ((0, 0), (1, 2)))

    centre = (n - 1) / 2
    yy, xx = np.mgrid[:n, :n] - centre
    image = np.zeros((n, n))
    for view, angle in zip(filtered, theta):
        u = np.clip(xx * np.cos(angle) + yy * np.sin(angle) + centre + 1, 0, n + 1)
        i0 = u.astype(int)
        frac = u - i0
        image += (1 - frac) * view[i0] + frac * view[i0 + 1]
    image *= np.pi / len(theta)

    hu = 1000 * (image - MU_WATER) / MU_WATER
    r2 = xx**2 + yy**2
    hu[r2 > (n / 2) ** 2] = -1000
    roi = hu[r2 < (n / 14) ** 2]
    return hu, roi.mean(), roi.std()
