"""Overlapping max pooling as a loop over output pixels."""

import numpy as np

KIND = "slice-loop"


def inputs(size, rng):
    batch, side, channels = {"small": (2, 9, 5), "medium": (8, 161, 16), "large": (16, 321, 32)}[size]
    return rng.random((batch, side, side, channels), dtype=np.float32), 3, 2


def run(x, window, stride):
    batch, height, width, channels = x.shape
    rows, cols = (height - window) // stride + 1, (width - window) // stride + 1
    out = np.empty((batch, rows, cols, channels), dtype=x.dtype)
    for i in range(rows):
        for j in range(cols):
            top, left = i * stride, j * stride
            out[:, i, j, :] = np.max(x[:, top : top + window, left : left + window, :], axis=(1, 2))
    return out


def numba_port():
    from numba import njit, prange

    @njit(fastmath=True, parallel=True)
    def pool(x, window, stride):
        batch, height, width, channels = x.shape
        rows, cols = (height - window) // stride + 1, (width - window) // stride + 1
        out = np.empty((batch, rows, cols, channels), dtype=x.dtype)
        for n in prange(batch):
            tallest = np.empty(width * channels, dtype=x.dtype)
            image = x[n].reshape(height, -1)
            for i in range(rows):
                for at in range(len(tallest)):
                    tallest[at] = image[i * stride, at]
                for di in range(1, window):
                    for at in range(len(tallest)):
                        tallest[at] = max(tallest[at], image[i * stride + di, at])
                pixels = tallest.reshape(width, channels)
                for j in range(cols):
                    for c in range(channels):
                        out[n, i, j, c] = pixels[j * stride, c]
                    for dj in range(1, window):
                        for c in range(channels):
                            out[n, i, j, c] = max(out[n, i, j, c], pixels[j * stride + dj, c])
        return out

    return pool


def jax_port():
    import jax
    import jax.numpy as jnp
    from jax import lax

    def pool(x, window, stride):
        return lax.reduce_window(x, -jnp.inf, lax.max, (1, window, window, 1), (1, stride, stride, 1), "VALID")

    return jax.jit(pool, static_argnums=(1, 2))


def port(engine):
    return numba_port() if engine == "numba-port" else jax_port()
