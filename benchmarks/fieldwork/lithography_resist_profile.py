"""Latent image in a chemically amplified photoresist through exposure and post-exposure bake, with line widths."""

import numpy as np

KIND = "stencil"


def inputs(size, rng):
    shape, steps = {"small": ((4, 6, 16), 3), "medium": ((16, 48, 64), 60), "large": ((24, 96, 96), 135)}[size]
    nz, ny, nx = shape
    mask = np.zeros((ny, nx))
    mask[:, nx // 4 : 3 * nx // 4] = 1
    shot_noise = rng.normal(1, 0.05, (nz, ny, nx))
    resist = {"dose": 1.1, "absorption": 0.25, "quencher": 0.15, "k_quench": 3.0, "k_amp": 4.0}
    return mask, shot_noise, resist, steps


def aerial_image(mask):
    ny, nx = mask.shape
    fy, fx = np.meshgrid(np.fft.fftfreq(ny), np.fft.fftfreq(nx), indexing="ij")
    pupil = np.hypot(fx, fy) < 2.7 / nx
    return np.abs(np.fft.ifft2(np.fft.fft2(mask) * pupil)) ** 2


def laplacian(c):
    lap = np.roll(c, 1, 1) + np.roll(c, -1, 1) + np.roll(c, 1, 2) + np.roll(c, -1, 2) - 4 * c
    vertical = c[1:] - c[:-1]
    lap[:-1] += vertical
    lap[1:] -= vertical
    return lap


def run(mask, shot_noise, resist, steps):
    depth = np.linspace(0, 1, len(shot_noise))[:, None, None]
    acid = 1 - np.exp(-resist["dose"] * aerial_image(mask) * np.exp(-resist["absorption"] * depth) * shot_noise)
    base = np.full_like(acid, resist["quencher"])
    protected = np.ones_like(acid)
    dt = 1 / steps
    for _ in range(steps):
        neutralised = dt * resist["k_quench"] * acid * base
        acid += 0.1 * laplacian(acid) - neutralised
        base += 0.03 * laplacian(base) - neutralised
        protected *= np.exp(-resist["k_amp"] * dt * acid)
    cleared = 1 / (1 + (protected / 0.45) ** 12)
    width = cleared.sum(axis=2)
    return {"protected": protected, "cd_by_depth": width.mean(axis=1), "roughness": 3 * width[-1].std()}
