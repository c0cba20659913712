"""Darcy-Weisbach head loss in water mains, blending laminar and Colebrook friction."""

import numpy as np

KIND = "elementwise"
G = 9.80665


def viscosity(temp_c):
    return 2.414e-8 * 10 ** (247.8 / (temp_c + 133.15))


def colebrook(re, rel_rough):
    x = -1.8 * np.log10((rel_rough / 3.7) ** 1.11 + 6.9 / re)
    for _ in range(4):
        x = -2 * np.log10(rel_rough / 3.7 + 2.51 * x / re)
    return x**-2


def inputs(size, rng):
    n = {"small": 600, "medium": 400_000, "large": 4_000_000}[size]
    pipes = {"d": rng.choice([0.1, 0.15, 0.2, 0.3], n), "L": rng.uniform(20, 400, n), "eps": rng.uniform(1e-5, 1e-3, n)}
    return pipes, rng.lognormal(-6, 1.4, n) * rng.choice([-1, 1], n), rng.uniform(5, 22, n)


def run(pipes, flow, temp):
    d = pipes["d"]
    v = flow / (np.pi * d**2 / 4)
    re = np.abs(v) * d / viscosity(temp)
    f = 64 / re
    turb = re > 2000
    blend = np.clip((re[turb] - 2000) / 2000, 0, 1)
    f[turb] = (1 - blend) * f[turb] + blend * colebrook(re[turb], (pipes["eps"] / d)[turb])
    head = np.sign(v) * f * pipes["L"] / d * v**2 / (2 * G)
    return head, 1000 * G * head * flow
