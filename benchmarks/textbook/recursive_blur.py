"""An exponential blur: a first-order recursive filter, forwards and backwards along rows and then columns."""

import numpy as np

KIND = "slice-loop"


def inputs(size, rng):
    shape = {"small": (12, 15), "medium": (1400, 1700), "large": (3500, 4300)}[size]
    return rng.random(shape), 0.8


def run(image, keep):
    out = image.copy()
    rows, cols = out.shape
    for j in range(1, cols):
        out[:, j] = keep * out[:, j - 1] + (1 - keep) * out[:, j]
    for j in range(cols - 2, -1, -1):
        out[:, j] = keep * out[:, j + 1] + (1 - keep) * out[:, j]
    for i in range(1, rows):
        out[i, :] = keep * out[i - 1, :] + (1 - keep) * out[i, :]
    for i in range(rows - 2, -1, -1):
        out[i, :] = keep * out[i + 1, :] + (1 - keep) * out[i, :]
    return out


def numba_port():
    from numba import njit, prange

    @njit(fastmath=True, parallel=True)
    def blur(image, keep):
        rows, cols = image.shape
        out, blocks = np.empty_like(image), 2
        for i in prange(rows):
            out[i, 0] = level = image[i, 0]
            for j in range(1, cols):
                out[i, j] = level = keep * level + (1 - keep) * image[i, j]
            for j in range(cols - 2, -1, -1):
                out[i, j] = level = keep * level + (1 - keep) * out[i, j]
        for block in prange(blocks):
            first, last = block * cols // blocks, (block + 1) * cols // blocks
            for step in range(1, 2 * rows - 1):
                i, previous = (step, step - 1) if step < rows else (2 * rows - 2 - step, 2 * rows - 1 - step)
                row, before = out[i, first:last], out[previous, first:last]
                for j in range(len(row)):
                    row[j] = keep * before[j] + (1 - keep) * row[j]
        return out

    return blur


def jax_port():
    import jax
    from jax import lax

    @jax.jit
    def blur(image, keep):
        def step(level, row):
            level = keep * level + (1 - keep) * row
            return level, level

        def both_ways(x):
            _, x = lax.scan(step, x[0], x)
            return lax.scan(step, x[-1], x, reverse=True)[1]

        return both_ways(both_ways(image.T).T)

    return blur


def port(engine):
    return numba_port() if engine == "numba-port" else jax_port()
