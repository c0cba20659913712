"""The cheapest order for a chain of matrix products: a dynamic programme over intervals."""

import numpy as np

KIND = "slice-loop"


def inputs(size, rng):
    n = {"small": 10, "medium": 160, "large": 460}[size]
    return (rng.integers(2, 200, n + 1),)


def run(dims):
    n = len(dims) - 1
    cost = np.zeros((n, n), dtype=np.int64)
    for length in range(1, n):
        for i in range(n - length):
            j = i + length
            splits = cost[i, i:j] + cost[i + 1 : j + 1, j] + dims[i] * dims[j + 1] * dims[i + 1 : j + 1]
            cost[i, j] = splits.min()
    return cost


def numba_port():
    from numba import njit

    @njit
    def order(dims):
        n = len(dims) - 1
        cost, transposed = np.zeros((n, n), dtype=np.int64), np.zeros((n, n), dtype=np.int64)
        for length in range(1, n):
            for i in range(n - length):
                j = i + length
                left, right, inner = cost[i, i:j], transposed[j, i + 1 : j + 1], dims[i + 1 : j + 1]
                ends, best = dims[i] * dims[j + 1], np.iinfo(np.int64).max
                for k in range(length):
                    best = min(best, left[k] + right[k] + ends * inner[k])
                cost[i, j] = transposed[j, i] = best
        return cost

    return order


def jax_port():
    import jax
    import jax.numpy as jnp
    from jax import lax

    @jax.jit
    def order(dims):
        n = len(dims) - 1
        i = jnp.arange(n)

        def add_diagonal(length, cost):
            j = jnp.minimum(i + length, n - 1)
            splits = cost + jnp.roll(cost, -1, axis=0).T[j] + (dims[:-1] * dims[j + 1])[:, None] * dims[1:]
            inside = (i >= i[:, None]) & (i < j[:, None])
            best = jnp.min(splits, axis=1, where=inside, initial=jnp.iinfo(cost.dtype).max)
            return cost.at[i, i + length].set(best, mode="drop")

        return lax.fori_loop(1, n, add_diagonal, jnp.zeros((n, n), dtype=jnp.int64))

    return order


def port(engine):
    return numba_port() if engine == "numba-port" else jax_port()
