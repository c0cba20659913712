"""The heat equation in a cube, by explicit steps between two buffers."""

KIND = "stencil"


def inputs(size, rng):
    n, steps = {"small": (8, 3), "medium": (56, 18), "large": (130, 14)}[size]
    return rng.random((n, n, n)), steps


def diffuse(u, out):
    centre = u[1:-1, 1:-1, 1:-1]
    out[1:-1, 1:-1, 1:-1] = (
        centre
        + 0.125 * (u[2:, 1:-1, 1:-1] - 2.0 * centre + u[:-2, 1:-1, 1:-1])
        + 0.125 * (u[1:-1, 2:, 1:-1] - 2.0 * centre + u[1:-1, :-2, 1:-1])
        + 0.125 * (u[1:-1, 1:-1, 2:] - 2.0 * centre + u[1:-1, 1:-1, :-2])
    )


def run(start, steps):
    a, b = start.copy(), start.copy()
    for _ in range(steps):
        diffuse(a, b)
        diffuse(b, a)
    return a


def numba_port():
    from numba import njit, prange

    @njit(fastmath=True, parallel=True)
    def sweep(u, out):
        nx, ny, nz = u.shape
        for i in prange(1, nx - 1):
            for j in range(1, ny - 1):
                for k in range(nz - 2):
                    around = u[i - 1, j, k + 1] + u[i + 1, j, k + 1] + u[i, j - 1, k + 1] + u[i, j + 1, k + 1]
                    out[i, j, k + 1] = 0.25 * u[i, j, k + 1] + 0.125 * (around + u[i, j, k] + u[i, j, k + 2])

    @njit
    def heat(start, steps):
        a, b = start.copy(), start.copy()
        for _ in range(steps):
            sweep(a, b)
            sweep(b, a)
        return a

    return heat


def jax_port():
    import jax
    from jax import lax

    def sweep(u, out):
        inner = slice(1, -1)
        around = u[2:, inner, inner] + u[:-2, inner, inner] + u[inner, 2:, inner] + u[inner, :-2, inner]
        around += u[inner, inner, 2:] + u[inner, inner, :-2]
        return out.at[inner, inner, inner].set(0.25 * u[inner, inner, inner] + 0.125 * around)

    def step(_, buffers):
        b = sweep(*buffers)
        return sweep(b, buffers[0]), b

    return jax.jit(lambda start, steps: lax.fori_loop(0, steps, step, (start, start))[0])


def port(engine):
    return numba_port() if engine == "numba-port" else jax_port()
