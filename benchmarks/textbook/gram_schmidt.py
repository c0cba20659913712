"""QR by the modified Gram-Schmidt process, column by column."""

import numpy as np

KIND = "slice-loop"


def inputs(size, rng):
    m, n = {"small": (16, 9), "medium": (260, 190), "large": (700, 480)}[size]
    return (rng.normal(size=(m, n)),)


def run(A):
    m, n = A.shape
    V = A.copy()
    Q, R = np.zeros((m, n)), np.zeros((n, n))
    for k in range(n):
        R[k, k] = np.sqrt(np.dot(V[:, k], V[:, k]))
        Q[:, k] = V[:, k] / R[k, k]
        for j in range(k + 1, n):
            R[k, j] = np.dot(Q[:, k], V[:, j])
            V[:, j] -= R[k, j] * Q[:, k]
    return Q, R


def numba_port():
    from numba import njit

    @njit(fastmath=True)
    def factor(A):
        m, n = A.shape
        V, R = A.T.copy(), np.zeros((n, n))
        for k in range(n):
            square = 0.0
            for i in range(m):
                square += V[k, i] * V[k, i]
            R[k, k] = norm = np.sqrt(square)
            for i in range(m):
                V[k, i] /= norm
            for j in range(k + 1, n):
                q, v, overlap = V[k], V[j], 0.0
                for i in range(m):
                    overlap += q[i] * v[i]
                R[k, j] = overlap
                for i in range(m):
                    v[i] -= overlap * q[i]
        return V.T, R

    return factor


def jax_port():
    import jax
    import jax.numpy as jnp
    from jax import lax

    @jax.jit
    def factor(A):
        index = jnp.arange(A.shape[1])

        def project_out(V, k):
            q = V[k] / jnp.linalg.norm(V[k])
            r = jnp.where(index >= k, V @ q, 0)
            return V - jnp.outer(r, q), (q, r)

        _, (Q, R) = lax.scan(project_out, A.T, index)
        return Q.T, R

    return factor


def port(engine):
    return numba_port() if engine == "numba-port" else jax_port()
