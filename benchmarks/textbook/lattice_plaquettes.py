"""Products of 3 x 3 complex matrices round each square of a periodic lattice, as in lattice gauge theory."""

import numpy as np

KIND = "slice-loop"


def inputs(size, rng):
    n = {"small": 4, "medium": 90, "large": 280}[size]
    return (rng.normal(size=(2, n, n, 3, 3)) + 1j * rng.normal(size=(2, n, n, 3, 3)),)


def run(links):
    n = links.shape[1]
    loops = np.zeros((n, n, 3, 3), dtype=np.complex128)
    for x in range(n):
        for y in range(n):
            out = links[0, x, y] @ links[1, (x + 1) % n, y]
            back = links[1, x, y] @ links[0, x, (y + 1) % n]
            loops[x, y] = out @ back.conj().T
    return loops


def numba_port():
    from numba import njit, prange

    @njit(fastmath=True, inline="always")
    def multiply(a, b, out):
        for i in range(3):
            for j in range(3):
                out[i, j] = a[i, 0] * b[0, j] + a[i, 1] * b[1, j] + a[i, 2] * b[2, j]

    @njit(fastmath=True, parallel=True)
    def plaquettes(links):
        n = links.shape[1]
        loops = np.empty((n, n, 3, 3), dtype=np.complex128)
        for x in prange(n):
            out, back = np.empty((3, 3), dtype=np.complex128), np.empty((3, 3), dtype=np.complex128)
            for y in range(n):
                multiply(links[0, x, y], links[1, (np.int64(x) + 1) % n, y], out)
                multiply(links[1, x, y], links[0, x, (y + 1) % n], back)
                for i in range(3):
                    for j in range(3):
                        total = 0j
                        for k in range(3):
                            total += out[i, k] * back[j, k].conjugate()
                        loops[x, y, i, j] = total
        return loops

    return plaquettes


def jax_port():
    import jax
    import jax.numpy as jnp

    def multiply(a, b):
        return sum(a[..., :, k, None] * b[..., None, k, :] for k in range(3))  # Fuses, where a batched `@` does not.

    @jax.jit
    def plaquettes(links):
        out = multiply(links[0], jnp.roll(links[1], -1, axis=0))
        back = multiply(links[1], jnp.roll(links[0], -1, axis=1))
        return multiply(out, back.conj().mT)

    return plaquettes


def port(engine):
    return numba_port() if engine == "numba-port" else jax_port()
