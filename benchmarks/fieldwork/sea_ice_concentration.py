"""Sea-ice concentration and area from passive microwave brightness temperatures by tie-point unmixing."""

import numpy as np

KIND = "elementwise"
TIE_POINTS = {  # open water, first-year ice, multi-year ice, in kelvin
    "19h": (113.4, 232.0, 196.0),
    "19v": (184.9, 248.4, 220.7),
    "37v": (207.1, 242.3, 188.5),
}


def inputs(size, rng):
    days, ny, nx = {"small": (2, 14, 10), "medium": (6, 448, 304), "large": (25, 448, 304)}[size]
    shares = rng.dirichlet([0.7, 1.0, 0.6], (ny, nx))
    counts = {
        band: (10 * (shares @ ties + rng.normal(0, 1.5, (days, ny, nx)))).astype(np.int16)
        for band, ties in TIE_POINTS.items()
    }
    return counts, rng.random((ny, nx)) < 0.3, rng.uniform(400, 660, (ny, nx))


def ratio(a, b):
    return (a - b) / (a + b)


def constraint(observed, upper, lower):
    """Coefficients of the linear equation that one observed ratio puts on the two ice fractions."""
    water, first, multi = [(u - v) - observed * (u + v) for u, v in zip(TIE_POINTS[upper], TIE_POINTS[lower])]
    return first - water, multi - water, -water


def run(counts, land, cell_area):
    tb = {band: raw * 0.1 for band, raw in counts.items()}
    polarisation, gradient = ratio(tb["19v"], tb["19h"]), ratio(tb["37v"], tb["19v"])
    a1, b1, r1 = constraint(polarisation, "19v", "19h")
    a2, b2, r2 = constraint(gradient, "37v", "19v")
    determinant = a1 * b2 - a2 * b1
    first_year = (r1 * b2 - r2 * b1) / determinant
    multi_year = (a1 * r2 - a2 * r1) / determinant
    weather_filter = np.clip((0.06 - gradient) / 0.02, 0, 1)
    total = np.clip(first_year + multi_year, 0, 1) * weather_filter
    multi_year = np.clip(multi_year, 0, total)
    total[:, land] = np.nan
    area = np.nansum(total * cell_area, axis=(1, 2))
    old_area = np.where(land, 0, multi_year * cell_area).sum(axis=(1, 2))
    return total, area, old_area / area
