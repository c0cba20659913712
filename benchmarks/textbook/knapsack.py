"""The 0/1 knapsack problem, with one shifted maximum for each item."""

import numpy as np

KIND = "slice-loop"


def inputs(size, rng):
    items, capacity = {"small": (10, 50), "medium": (3000, 30_000), "large": (8000, 100_000)}[size]
    return rng.integers(1, capacity // 10, items), rng.random(items), capacity


def run(weights, values, capacity):
    best = np.zeros(capacity + 1)
    for weight, value in zip(weights, values, strict=True):
        best[weight:] = np.maximum(best[weight:], best[:-weight] + value)
    return best


def numba_port():
    from numba import njit

    @njit(fastmath=True)
    def pack(weights, values, capacity):
        best, after = np.zeros(capacity + 1), np.empty(capacity + 1)
        for item in range(len(weights)):
            weight, value = weights[item], values[item]
            for at in range(weight):
                after[at] = best[at]
            without, target = best[weight:], after[weight:]
            for at in range(len(target)):
                target[at] = max(without[at], best[at] + value)
            best, after = after, best
        return best

    return pack


def jax_port():
    import jax
    import jax.numpy as jnp
    from jax import lax

    def pack(weights, values, capacity):
        def consider(best, item):
            weight, value = item
            padded = jnp.concatenate([jnp.full_like(best, -jnp.inf), best])
            return jnp.maximum(best, lax.dynamic_slice_in_dim(padded, len(best) - weight, len(best)) + value), None

        return lax.scan(consider, jnp.zeros(capacity + 1), (weights, values))[0]

    return jax.jit(pack, static_argnums=2)


def port(engine):
    return numba_port() if engine == "numba-port" else jax_port()
