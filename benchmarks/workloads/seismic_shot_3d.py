"""3-d acoustic wave from a Ricker source, with a sponge layer, rotating buffers and a receiver line."""

import math

import numpy as np

KIND = "stencil"


def inputs(size, rng):
    shape, steps = {"small": ((9, 10, 11), 5), "medium": ((60, 70, 80), 50), "large": ((110, 120, 130), 100)}[size]
    depth = np.linspace(1500, 3200, shape[0])[:, None, None]
    velocity = (depth + rng.uniform(-80, 80, shape)).astype(np.float32)
    sponge = np.pad(np.ones([n - 6 for n in shape], np.float32), 3, constant_values=0.92)
    return velocity, sponge, steps, {"dt": 1.5e-3, "dx": 10.0, "frequency": 35.0}


def ricker(t, frequency):
    a = (math.pi * (frequency * t - 1)) ** 2
    return (1 - 2 * a) * math.exp(-a)


def laplacian(p):
    return (
        p[2:, 1:-1, 1:-1]
        + p[:-2, 1:-1, 1:-1]
        + p[1:-1, 2:, 1:-1]
        + p[1:-1, :-2, 1:-1]
        + p[1:-1, 1:-1, 2:]
        + p[1:-1, 1:-1, :-2]
        - 6 * p[1:-1, 1:-1, 1:-1]
    )


def run(velocity, sponge, steps, survey):
    _, ny, nx = velocity.shape
    core = np.s_[1:-1, 1:-1, 1:-1]
    courant2 = (velocity[core] * survey["dt"] / survey["dx"]) ** 2
    old, now, new = (np.zeros_like(velocity) for _ in range(3))
    gather = np.empty((steps, nx), dtype=velocity.dtype)
    for n in range(steps):
        new[core] = 2 * now[core] - old[core] + courant2 * laplacian(now)
        new[4, ny // 2, nx // 2] += ricker(n * survey["dt"], survey["frequency"])
        new *= sponge
        gather[n] = new[3, ny // 2]
        old, now, new = now, new, old
    return now, gather
