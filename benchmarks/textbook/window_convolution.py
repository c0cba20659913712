"""A convolution layer as a loop over output pixels, each a product of a window and the filters."""

import numpy as np

KIND = "slice-loop"


def inputs(size, rng):
    batch, side, channels, filters = {"small": (2, 7, 3, 5), "medium": (8, 44, 8, 32), "large": (16, 66, 12, 48)}[size]
    images = rng.random((batch, side, side, channels), dtype=np.float32)
    weights = rng.random((3, 3, channels, filters), dtype=np.float32)
    return images, weights, rng.random(filters, dtype=np.float32)


def run(images, weights, bias):
    k = weights.shape[0]
    batch, height, width, _ = images.shape
    out = np.empty((batch, height - k + 1, width - k + 1, weights.shape[3]), dtype=np.float32)
    for i in range(height - k + 1):
        for j in range(width - k + 1):
            window = images[:, i : i + k, j : j + k, :, np.newaxis]
            out[:, i, j, :] = np.sum(window * weights[np.newaxis], axis=(1, 2, 3))
    return np.maximum(out + bias, 0)


def numba_port():
    from numba import njit, prange

    @njit(fastmath=True, parallel=True)
    def convolve(images, weights, bias):
        k, _, channels, filters = weights.shape
        batch, height, width, _ = images.shape
        out = np.empty((batch, height - k + 1, width - k + 1, filters), dtype=np.float32)
        for n in prange(batch):
            total = np.empty(filters, dtype=np.float32)
            for i in range(height - k + 1):
                for j in range(width - k + 1):
                    for f in range(filters):
                        total[f] = bias[f]
                    for di in range(k):
                        for dj in range(k):
                            for c in range(channels):
                                pixel = images[n, i + di, j + dj, c]
                                for f in range(filters):
                                    total[f] += pixel * weights[di, dj, c, f]
                    for f in range(filters):
                        out[n, i, j, f] = max(total[f], np.float32(0))
        return out

    return convolve


def jax_port():
    import jax
    import jax.numpy as jnp
    from jax import lax

    @jax.jit
    def convolve(images, weights, bias):
        out = lax.conv_general_dilated(images, weights, (1, 1), "VALID", dimension_numbers=("NHWC", "HWIO", "NHWC"))
        return jnp.maximum(out + bias, 0)

    return convolve


def port(engine):
    return numba_port() if engine == "numba-port" else jax_port()
