"""Two rank-one updates of a matrix, then a product with its transpose and one with itself."""

import numpy as np

KIND = "linalg"


def inputs(size, rng):
    n = {"small": 20, "medium": 2800, "large": 6000}[size]
    return 1.5, 1.2, rng.random((n, n)), *rng.random((6, n))


def run(alpha, beta, A, u1, v1, u2, v2, y, z):
    B = A + np.outer(u1, v1) + np.outer(u2, v2)
    x = beta * y @ B + z
    return B, x, alpha * B @ x


def numba_port():
    from numba import njit, prange

    @njit(fastmath=True, parallel=True)
    def update(alpha, beta, A, u1, v1, u2, v2, y, z):
        n, blocks = len(A), 8
        B, partial, w = np.empty_like(A), np.zeros((blocks, n)), np.empty(n)
        for block in prange(blocks):
            for i in range(block * n // blocks, (block + 1) * n // blocks):
                for j in range(n):
                    B[i, j] = entry = A[i, j] + u1[i] * v1[j] + u2[i] * v2[j]
                    partial[block, j] += y[i] * entry
        x = beta * partial.sum(axis=0) + z
        for i in prange(n):
            total = 0.0
            for j in range(n):
                total += B[i, j] * x[j]
            w[i] = alpha * total
        return B, x, w

    return update


def jax_port():
    import jax
    import jax.numpy as jnp

    @jax.jit
    def update(alpha, beta, A, u1, v1, u2, v2, y, z):
        B = A + jnp.outer(u1, v1) + jnp.outer(u2, v2)
        x = beta * (y @ B) + z
        return B, x, alpha * (B @ x)

    return update


def port(engine):
    return numba_port() if engine == "numba-port" else jax_port()
