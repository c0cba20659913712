"""Forward substitution for many right-hand sides, a row update at a time."""

import numpy as np

KIND = "slice-loop"


def inputs(size, rng):
    n, m = {"small": (10, 6), "medium": (260, 300), "large": (700, 800)}[size]
    return np.tril(rng.random((n, n))) + n * np.eye(n), rng.normal(size=(n, m))


def run(L, B):
    X = B.copy()
    for i in range(L.shape[0]):
        for k in range(i):
            X[i, :] -= L[i, k] * X[k, :]
        X[i, :] /= L[i, i]
    return X


def numba_port():
    from numba import njit, prange

    @njit(fastmath=True, parallel=True)
    def solve(L, B):
        n, m = B.shape
        X, blocks = np.empty_like(B), 2
        for block in prange(blocks):
            first, last = block * m // blocks, (block + 1) * m // blocks
            row = np.empty(last - first)
            for i in range(n):
                for j in range(len(row)):
                    row[j] = B[i, first + j]
                for k in range(i):
                    scale, solved = L[i, k], X[k, first:last]
                    for j in range(len(row)):
                        row[j] -= scale * solved[j]
                for j in range(len(row)):
                    X[i, first + j] = row[j] / L[i, i]
        return X

    return solve


def jax_port():
    import jax
    import jax.numpy as jnp
    from jax import lax

    @jax.jit
    def solve(L, B):
        def substitute(i, X):
            return X.at[i].set((B[i] - L[i] @ X) / L[i, i])

        return lax.fori_loop(0, len(L), substitute, jnp.zeros_like(B))

    return solve


def port(engine):
    return numba_port() if engine == "numba-port" else jax_port()
