"""Jacobi smoothing on a line, between two buffers."""

KIND = "stencil"


def inputs(size, rng):
    n, steps = {"small": (40, 6), "medium": (8000, 2500), "large": (40_000, 6000)}[size]
    return rng.random(n), steps


def run(start, steps):
    a, b = start.copy(), start.copy()
    for _ in range(steps):
        b[1:-1] = 0.33333 * (a[:-2] + a[1:-1] + a[2:])
        a[1:-1] = 0.33333 * (b[:-2] + b[1:-1] + b[2:])
    return a


def numba_port():
    from numba import njit

    @njit(fastmath=True)
    def smooth(start, steps):
        a, b = start.copy(), start.copy()
        for _ in range(2 * steps):
            for i in range(len(a) - 2):
                b[i + 1] = 0.33333 * (a[i] + a[i + 1] + a[i + 2])
            a, b = b, a
        return a

    return smooth


def jax_port():
    import jax
    from jax import lax

    def sweep(source, target):
        return target.at[1:-1].set(0.33333 * (source[:-2] + source[1:-1] + source[2:]))

    def step(_, buffers):
        b = sweep(*buffers)
        return sweep(b, buffers[0]), b

    return jax.jit(lambda start, steps: lax.fori_loop(0, steps, step, (start, start))[0])


def port(engine):
    return numba_port() if engine == "numba-port" else jax_port()
