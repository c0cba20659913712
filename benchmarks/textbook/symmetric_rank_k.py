"""The lower triangle of `beta * C + alpha * A @ A.T`, by updates of row slices."""

import numpy as np

KIND = "slice-loop"


def inputs(size, rng):
    n, m = {"small": (11, 7), "medium": (200, 160), "large": (560, 440)}[size]
    return 1.5, 1.2, rng.random((n, n)), rng.random((n, m))


def run(alpha, beta, C, A):
    C = C.copy()
    for i in range(A.shape[0]):
        C[i, : i + 1] *= beta
        for k in range(A.shape[1]):
            C[i, : i + 1] += alpha * A[i, k] * A[: i + 1, k]
    return C


def numba_port():
    from numba import njit, prange

    @njit(fastmath=True, parallel=True)
    def update(alpha, beta, C, A):
        n, m = A.shape
        out = C.copy()
        for at in prange(n):
            half = np.int64(at) // 2
            i = n - 1 - half if at % 2 else half  # Long and short rows in turn, to balance the threads.
            for j in range(i + 1):
                total = 0.0
                for k in range(m):
                    total += A[i, k] * A[j, k]
                out[i, j] = beta * C[i, j] + alpha * total
        return out

    return update


def jax_port():
    import jax
    import jax.numpy as jnp

    @jax.jit
    def update(alpha, beta, C, A):
        return jnp.where(jnp.tri(len(C), dtype=bool), beta * C + alpha * (A @ A.T), C)

    return update


def port(engine):
    return numba_port() if engine == "numba-port" else jax_port()
