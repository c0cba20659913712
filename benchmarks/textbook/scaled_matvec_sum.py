"""The sum of two scaled matrix-vector products, written so that NumPy scales the matrices."""

import numpy as np

KIND = "linalg"


def inputs(size, rng):
    n = {"small": 20, "medium": 3800, "large": 8000}[size]
    return 1.5, 1.2, rng.random((n, n)), rng.random((n, n)), rng.random(n)


def run(alpha, beta, A, B, x):
    return alpha * A @ x + beta * B @ x


def numba_port():
    from numba import njit, prange

    @njit(fastmath=True, parallel=True)
    def combine(alpha, beta, A, B, x):
        y = np.empty(len(A))
        for i in prange(len(A)):
            a = b = 0.0
            for j in range(len(x)):
                a += A[i, j] * x[j]
                b += B[i, j] * x[j]
            y[i] = alpha * a + beta * b
        return y

    return combine


def jax_port():
    import jax

    @jax.jit
    def combine(alpha, beta, A, B, x):
        return alpha * (A @ x) + beta * (B @ x)

    return combine


def port(engine):
    return numba_port() if engine == "numba-port" else jax_port()
