"""Fourth-order horizontal diffusion with a flux limiter: a Laplacian, two fluxes and a divergence."""

import numpy as np

KIND = "stencil"


def inputs(size, rng):
    n, levels = {"small": (6, 5), "medium": (180, 80), "large": (400, 160)}[size]
    return rng.random((n + 4, n + 4, levels)), rng.random((n, n, levels))


def run(field, coefficient):
    lap = 4.0 * field[1:-1, 1:-1] - (field[2:, 1:-1] + field[:-2, 1:-1] + field[1:-1, 2:] + field[1:-1, :-2])
    flux_x = lap[1:, 1:-1] - lap[:-1, 1:-1]
    flux_x = np.where(flux_x * (field[2:-1, 2:-2] - field[1:-2, 2:-2]) > 0, 0, flux_x)
    flux_y = lap[1:-1, 1:] - lap[1:-1, :-1]
    flux_y = np.where(flux_y * (field[2:-2, 2:-1] - field[2:-2, 1:-2]) > 0, 0, flux_y)
    return field[2:-2, 2:-2] - coefficient * (flux_x[1:] - flux_x[:-1] + flux_y[:, 1:] - flux_y[:, :-1])


def numba_port():
    from numba import njit, prange

    @njit(inline="always")
    def laplacian(f, i, j, k):
        return 4.0 * f[i, j, k] - (f[i + 1, j, k] + f[i - 1, j, k] + f[i, j + 1, k] + f[i, j - 1, k])

    @njit(inline="always")
    def limited(flux, slope):
        return 0.0 if flux * slope > 0 else flux

    @njit(fastmath=True, parallel=True)
    def diffuse(f, coefficient):
        rows, cols, levels = coefficient.shape
        out = np.empty_like(coefficient)
        for row in prange(rows):
            i = np.int64(row) + 2
            for j in range(2, cols + 2):
                for k in range(levels):
                    here, lap = f[i, j, k], laplacian(f, i, j, k)
                    south = limited(laplacian(f, i + 1, j, k) - lap, f[i + 1, j, k] - here)
                    north = limited(lap - laplacian(f, i - 1, j, k), here - f[i - 1, j, k])
                    east = limited(laplacian(f, i, j + 1, k) - lap, f[i, j + 1, k] - here)
                    west = limited(lap - laplacian(f, i, j - 1, k), here - f[i, j - 1, k])
                    out[row, j - 2, k] = here - coefficient[row, j - 2, k] * (south - north + east - west)
        return out

    return diffuse


def jax_port():
    import jax
    import jax.numpy as jnp

    def limited(flux, slope):
        return jnp.where(flux * slope > 0, 0, flux)

    @jax.jit
    def diffuse(f, coefficient):
        lap = 4.0 * f[1:-1, 1:-1] - (f[2:, 1:-1] + f[:-2, 1:-1] + f[1:-1, 2:] + f[1:-1, :-2])
        flux_x = limited(jnp.diff(lap[:, 1:-1], axis=0), jnp.diff(f[1:-1, 2:-2], axis=0))
        flux_y = limited(jnp.diff(lap[1:-1], axis=1), jnp.diff(f[2:-2, 1:-1], axis=1))
        return f[2:-2, 2:-2] - coefficient * (jnp.diff(flux_x, axis=0) + jnp.diff(flux_y, axis=1))

    return diffuse


def port(engine):
    return numba_port() if engine == "numba-port" else jax_port()
