"""Spot sizes of a cemented doublet across field and wavelength, by exact ray tracing."""

import numpy as np

KIND = "elementwise"

# n = A + B / wavelength^2, wavelength in microns
GLASS = {"air": (1.0, 0.0), "crown": (1.5046, 0.00420), "flint": (1.6357, 0.01280)}


class Surface:
    def __init__(self, radius, thickness, medium):
        self.c = 1.0 / radius
        self.thickness = thickness
        self.medium = medium

    def index(self, wavelength):
        a, b = GLASS[self.medium]
        return a + b / wavelength**2

    def refract(self, pos, direction, mu):
        x, y, z = pos
        L, M, N = direction
        f = self.c * (x * x + y * y + z * z) - 2 * z
        g = N - self.c * (L * x + M * y + N * z)
        cos_i = np.sqrt(g * g - self.c * f)
        t = f / (g + cos_i)
        x, y, z = x + t * L, y + t * M, z + t * N
        k = np.sqrt(1 - mu**2 * (1 - cos_i**2)) - mu * cos_i
        direction = (mu * L - k * self.c * x, mu * M - k * self.c * y, mu * N + k * (1 - self.c * z))
        return (x, y, z - self.thickness), direction


def inputs(size, rng):
    rays, nfield, nwave = {"small": (40, 1, 2), "medium": (20000, 6, 5), "large": (80000, 10, 7)}[size]
    prescription = [(62.8, 4.0, "crown"), (-45.7, 2.5, "flint"), (-128.2, 97.1, "air")]
    r = 10.0 * np.sqrt(rng.random(rays))
    phi = rng.uniform(0, 2 * np.pi, rays)
    return prescription, r * np.cos(phi), r * np.sin(phi), np.linspace(0, 3, nfield), np.linspace(0.486, 0.656, nwave)


def run(prescription, px, py, fields_deg, wavelengths):
    surfaces = [Surface(*row) for row in prescription]
    rms = np.zeros((len(fields_deg), len(wavelengths)))
    height = np.zeros_like(rms)
    coupling = np.zeros_like(rms)
    apodisation = np.exp(-(px**2 + py**2) / 150.0)

    for i, angle in enumerate(np.radians(fields_deg)):
        for j, wl in enumerate(wavelengths):
            pos = (px, py, np.zeros_like(px))
            direction = (np.zeros_like(px), np.full_like(px, np.sin(angle)), np.full_like(px, np.cos(angle)))
            n = 1.0
            for surf in surfaces:
                n_next = surf.index(wl)
                pos, direction = surf.refract(pos, direction, n / n_next)
                n = n_next
            t = -pos[2] / direction[2]
            xi, yi = pos[0] + t * direction[0], pos[1] + t * direction[1]
            height[i, j] = np.average(yi, weights=apodisation)
            r = 1e3 * np.hypot(xi - np.average(xi, weights=apodisation), yi - height[i, j])
            rms[i, j] = np.sqrt(np.average(r**2, weights=apodisation))
            coupling[i, j] = np.average(np.exp(-((r / 20.0) ** 2)), weights=apodisation)
    return {"rms_um": rms, "image_height": height, "fibre_coupling": coupling}
