"""The Cholesky-Banachiewicz factorisation, row by row."""

import numpy as np

KIND = "slice-loop"


def inputs(size, rng):
    n = {"small": 12, "medium": 320, "large": 900}[size]
    root = rng.normal(size=(n, n))
    return (root @ root.T + n * np.eye(n),)


def run(A):
    n = A.shape[0]
    L = np.zeros_like(A)
    for i in range(n):
        for j in range(i):
            L[i, j] = (A[i, j] - np.dot(L[i, :j], L[j, :j])) / L[j, j]
        L[i, i] = np.sqrt(A[i, i] - np.dot(L[i, :i], L[i, :i]))
    return L


def numba_port():
    from numba import njit

    @njit(fastmath=True)
    def factor(A):
        n = A.shape[0]
        L = np.zeros_like(A)
        for i in range(n):
            for j in range(i + 1):
                total = 0.0
                for k in range(j):
                    total += L[i, k] * L[j, k]
                L[i, j] = np.sqrt(A[i, i] - total) if i == j else (A[i, j] - total) / L[j, j]
        return L

    return factor


def jax_port():
    import jax
    import jax.numpy as jnp
    from jax import lax

    @jax.jit
    def factor(A):
        index = jnp.arange(len(A))

        def add_column(j, L):
            rest = A[j] - L @ L[j]
            return L.at[:, j].set(jnp.where(index >= j, rest / jnp.sqrt(rest[j]), 0))

        return lax.fori_loop(0, len(A), add_column, jnp.zeros_like(A))

    return factor


def port(engine):
    return numba_port() if engine == "numba-port" else jax_port()
