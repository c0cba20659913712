"""The Mandelbrot set by masked iteration: only the points that have not escaped are updated."""

import numpy as np

KIND = "indexing"


def inputs(size, rng):
    n, limit = {"small": (14, 12), "medium": (380, 60), "large": (1000, 80)}[size]
    shift = rng.uniform(0, 0.01)
    return np.linspace(-2, 0.6, n) + shift, np.linspace(-1.2, 1.2, n) + shift, limit


def run(xs, ys, limit):
    c = xs[np.newaxis, :] + 1j * ys[:, np.newaxis]
    z = np.zeros_like(c)
    counts = np.zeros(c.shape, dtype=np.int64)
    for _ in range(limit):
        active = np.abs(z) < 2
        z[active] = z[active] ** 2 + c[active]
        counts[active] += 1
    return counts


def numba_port():
    from numba import njit, prange

    @njit(parallel=True)
    def escape(xs, ys, limit):
        counts = np.empty((len(ys), len(xs)), dtype=np.int64)
        for i in prange(len(ys)):
            for j in range(len(xs)):
                real, imag, count = 0.0, 0.0, 0
                while count < limit and real * real + imag * imag < 4:
                    real, imag = real * real - imag * imag + xs[j], 2 * real * imag + ys[i]
                    count += 1
                counts[i, j] = count
        return counts

    return escape


def jax_port():
    import jax
    import jax.numpy as jnp
    from jax import lax

    @jax.jit
    def escape(xs, ys, limit):
        c = xs + 1j * ys[:, None]

        def step(_, state):
            z, counts = state
            active = z.real**2 + z.imag**2 < 4
            return jnp.where(active, z * z + c, z), counts + active

        return lax.fori_loop(0, limit, step, (jnp.zeros_like(c), jnp.zeros(c.shape, dtype=jnp.int64)))[1]

    return escape


def port(engine):
    return numba_port() if engine == "numba-port" else jax_port()
