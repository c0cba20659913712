"""A covariance matrix, one row of its upper triangle at a time."""

import numpy as np

KIND = "linalg"


def inputs(size, rng):
    samples, n = {"small": (20, 9), "medium": (1200, 700), "large": (2600, 1500)}[size]
    return (rng.normal(size=(samples, n)),)


def run(data):
    samples, n = data.shape
    centred = data - data.mean(axis=0)
    cov = np.zeros((n, n))
    for i in range(n):
        cov[i, i:] = centred[:, i] @ centred[:, i:] / (samples - 1)
        cov[i:, i] = cov[i, i:]
    return cov


def numba_port():
    from numba import njit

    @njit(fastmath=True)
    def covariance(data):
        samples = len(data)
        centred = data - data.sum(axis=0) / samples
        return centred.T @ centred / (samples - 1)

    return covariance


def jax_port():
    import jax

    @jax.jit
    def covariance(data):
        centred = data - data.mean(axis=0)
        return centred.T @ centred / (len(data) - 1)

    return covariance


def port(engine):
    return numba_port() if engine == "numba-port" else jax_port()
