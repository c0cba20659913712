"""Power iteration for the largest singular value: two products with the same matrix in each step."""

import numpy as np

KIND = "linalg"


def inputs(size, rng):
    m, n = {"small": (24, 16), "medium": (4000, 2500), "large": (9000, 6000)}[size]
    return rng.random((m, n)), rng.random(n), 8


def run(A, x, steps):
    for _ in range(steps):
        y = A.T @ (A @ x)
        norm = np.linalg.norm(y)
        x = y / norm
    return np.sqrt(norm), x


def numba_port():
    from numba import njit, prange

    @njit(fastmath=True, parallel=True)
    def iterate(A, x, steps):
        m, n = A.shape
        norm, blocks = 0.0, 8
        for _ in range(steps):
            partial = np.zeros((blocks, n))
            for block in prange(blocks):
                for i in range(block * m // blocks, (block + 1) * m // blocks):
                    total = 0.0
                    for j in range(n):
                        total += A[i, j] * x[j]
                    for j in range(n):
                        partial[block, j] += total * A[i, j]
            y = partial.sum(axis=0)
            norm = np.sqrt(np.sum(y * y))
            x = y / norm
        return np.sqrt(norm), x

    return iterate


def jax_port():
    import jax
    import jax.numpy as jnp
    from jax import lax

    @jax.jit
    def iterate(A, x, steps):
        def step(_, state):
            y = (A @ state[1]) @ A
            norm = jnp.linalg.norm(y)
            return norm, y / norm

        norm, x = lax.fori_loop(0, steps, step, (0.0, x))
        return jnp.sqrt(norm), x

    return iterate


def port(engine):
    return numba_port() if engine == "numba-port" else jax_port()
