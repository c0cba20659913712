"""The Thomas algorithm on every column of a 3-d grid at once, as in implicit vertical diffusion."""

import numpy as np

KIND = "slice-loop"


def inputs(size, rng):
    shape = {"small": (4, 5, 9), "medium": (150, 150, 80), "large": (320, 320, 120)}[size]
    return -rng.random(shape), 3 + rng.random(shape), -rng.random(shape), rng.normal(size=shape)


def run(lower, diagonal, upper, rhs):
    levels = rhs.shape[2]
    c, x = np.empty_like(rhs), np.empty_like(rhs)
    c[:, :, 0] = upper[:, :, 0] / diagonal[:, :, 0]
    x[:, :, 0] = rhs[:, :, 0] / diagonal[:, :, 0]
    for k in range(1, levels):
        scale = 1.0 / (diagonal[:, :, k] - lower[:, :, k] * c[:, :, k - 1])
        c[:, :, k] = upper[:, :, k] * scale
        x[:, :, k] = (rhs[:, :, k] - lower[:, :, k] * x[:, :, k - 1]) * scale
    for k in range(levels - 2, -1, -1):
        x[:, :, k] -= c[:, :, k] * x[:, :, k + 1]
    return x


def numba_port():
    from numba import njit, prange

    @njit(fastmath=True, parallel=True)
    def solve(lower, diagonal, upper, rhs):
        rows, cols, levels = rhs.shape
        x = np.empty_like(rhs)
        for i in prange(rows):
            c = np.empty(levels)
            for j in range(cols):
                ratio = value = 0.0
                for k in range(levels):
                    scale = 1.0 / (diagonal[i, j, k] - lower[i, j, k] * ratio)
                    c[k] = ratio = upper[i, j, k] * scale
                    x[i, j, k] = value = (rhs[i, j, k] - lower[i, j, k] * value) * scale
                for k in range(levels - 2, -1, -1):
                    x[i, j, k] = value = x[i, j, k] - c[k] * value
        return x

    return solve


def jax_port():
    import jax
    import jax.numpy as jnp
    from jax import lax

    def eliminate(previous, level):
        lower, diagonal, upper, rhs = level
        scale = 1.0 / (diagonal - lower * previous[0])
        current = upper * scale, (rhs - lower * previous[1]) * scale
        return current, current

    def substitute(above, level):
        x = level[1] - level[0] * above
        return x, x

    @jax.jit
    def solve(*bands):
        zero = jnp.zeros(bands[0].shape[:2])
        _, swept = lax.scan(eliminate, (zero, zero), [jnp.moveaxis(band, 2, 0) for band in bands])
        return jnp.moveaxis(lax.scan(substitute, zero, swept, reverse=True)[1], 0, 2)

    return solve


def port(engine):
    return numba_port() if engine == "numba-port" else jax_port()
