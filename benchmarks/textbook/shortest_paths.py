"""All shortest paths by Floyd and Warshall: a min-plus update for each intermediate node."""

import numpy as np

KIND = "slice-loop"


def inputs(size, rng):
    n = {"small": 12, "medium": 480, "large": 1100}[size]
    lengths = rng.integers(1, 1000, (n, n), dtype=np.int32)
    np.fill_diagonal(lengths, 0)
    return (lengths,)


def run(lengths):
    dist = lengths.copy()
    for k in range(len(dist)):
        dist = np.minimum(dist, dist[:, k, None] + dist[None, k, :])
    return dist


def numba_port():
    from numba import njit, prange

    @njit(parallel=True)
    def relax(lengths):
        dist, n = lengths.copy(), len(lengths)
        via = np.empty(n, dist.dtype)
        for k in range(n):
            for j in range(n):
                via[j] = dist[k, j]
            for i in prange(n):
                first_leg = dist[i, k]
                for j in range(n):
                    dist[i, j] = min(dist[i, j], np.int32(first_leg + via[j]))
        return dist

    return relax


def jax_port():
    import jax
    import jax.numpy as jnp
    from jax import lax

    def through(k, dist):
        return jnp.minimum(dist, dist[:, k, None] + dist[k])

    return jax.jit(lambda lengths: lax.fori_loop(0, len(lengths), through, lengths))


def port(engine):
    return numba_port() if engine == "numba-port" else jax_port()
