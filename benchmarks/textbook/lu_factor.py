"""Doolittle's LU factorisation in place, one short dot product for each entry."""

import numpy as np

KIND = "slice-loop"


def inputs(size, rng):
    n = {"small": 12, "medium": 220, "large": 600}[size]
    return (rng.random((n, n)) + n * np.eye(n),)


def run(matrix):
    A = matrix.copy()
    n = len(A)
    for i in range(n):
        for j in range(i):
            A[i, j] -= A[i, :j] @ A[:j, j]
            A[i, j] /= A[j, j]
        for j in range(i, n):
            A[i, j] -= A[i, :i] @ A[:i, j]
    return A


def numba_port():
    from numba import njit

    @njit(fastmath=True)
    def factor(matrix):
        A = matrix.copy()
        n = len(A)
        for i in range(n):
            for k in range(i):
                A[i, k] /= A[k, k]
                scale, row, pivot_row = A[i, k], A[i, k + 1 :], A[k, k + 1 :]
                for j in range(len(row)):
                    row[j] -= scale * pivot_row[j]
        return A

    return factor


def jax_port():
    import jax
    import jax.numpy as jnp
    from jax import lax

    @jax.jit
    def factor(matrix):
        index = jnp.arange(len(matrix))

        def eliminate(k, A):
            column = jnp.where(index > k, A[:, k] / A[k, k], 0)
            A = A - jnp.outer(column, jnp.where(index > k, A[k], 0))
            return A.at[:, k].set(jnp.where(index > k, column, A[:, k]))

        return lax.fori_loop(0, len(matrix), eliminate, matrix)

    return factor


def port(engine):
    return numba_port() if engine == "numba-port" else jax_port()
