"""A change of basis along the last axis of a 3-d array, as a loop of vector-matrix products."""

import numpy as np

KIND = "slice-loop"


def inputs(size, rng):
    r, q, p = {"small": (4, 5, 9), "medium": (150, 140, 96), "large": (320, 300, 192)}[size]
    return rng.random((r, q, p)), rng.random((p, p))


def run(field, basis):
    out = np.empty_like(field)
    for r in range(field.shape[0]):
        for q in range(field.shape[1]):
            out[r, q, :] = field[r, q, :] @ basis
    return out


def numba_port():
    from numba import njit

    @njit
    def transform(field, basis):
        return (field.reshape(-1, len(basis)) @ basis).reshape(field.shape)

    return transform


def jax_port():
    import jax
    import jax.numpy as jnp

    return jax.jit(jnp.matmul)


def port(engine):
    return numba_port() if engine == "numba-port" else jax_port()
