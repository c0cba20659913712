"""Yee's scheme for a transverse electric wave in two dimensions: three coupled stencils and a source."""

import numpy as np

KIND = "stencil"


def inputs(size, rng):
    shape, steps = {"small": ((10, 13), 5), "medium": ((240, 300), 120), "large": ((800, 1000), 150)}[size]
    return rng.random(shape), rng.random(shape), rng.random(shape), np.sin(0.1 * np.arange(steps))


def run(ex, ey, hz, source):
    ex, ey, hz = ex.copy(), ey.copy(), hz.copy()
    for t in range(len(source)):
        ey[0, :] = source[t]
        ey[1:, :] -= 0.5 * (hz[1:, :] - hz[:-1, :])
        ex[:, 1:] -= 0.5 * (hz[:, 1:] - hz[:, :-1])
        hz[:-1, :-1] -= 0.7 * (ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1])
    return ex, ey, hz


def numba_port():
    from numba import njit, prange

    @njit(fastmath=True, parallel=True)
    def propagate(ex, ey, hz, source):
        ex, ey, hz = ex.copy(), ey.copy(), hz.copy()
        rows, cols = hz.shape
        for t in range(len(source)):
            for i in prange(rows):
                if i == 0:
                    for j in range(cols):
                        ey[0, j] = source[t]
                else:
                    for j in range(cols):
                        ey[i, j] -= 0.5 * (hz[i, j] - hz[i - 1, j])
                for j in range(cols - 1):
                    ex[i, j + 1] -= 0.5 * (hz[i, j + 1] - hz[i, j])
            for i in prange(rows - 1):
                for j in range(cols - 1):
                    hz[i, j] -= 0.7 * (ex[i, j + 1] - ex[i, j] + ey[i + 1, j] - ey[i, j])
        return ex, ey, hz

    return propagate


def jax_port():
    import jax
    import jax.numpy as jnp
    from jax import lax

    def step(fields, drive):
        ex, ey, hz = fields
        ey = (ey - 0.5 * jnp.pad(hz[1:] - hz[:-1], ((1, 0), (0, 0)))).at[0].set(drive)
        ex = ex - 0.5 * jnp.pad(hz[:, 1:] - hz[:, :-1], ((0, 0), (1, 0)))
        curl = ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1]
        return (ex, ey, hz - 0.7 * jnp.pad(curl, ((0, 1), (0, 1)))), None

    return jax.jit(lambda ex, ey, hz, source: lax.scan(step, (ex, ey, hz), source)[0])


def port(engine):
    return numba_port() if engine == "numba-port" else jax_port()
