"""Fisher statistics of palaeomagnetic sites and a progressive-unfolding test of the age of the remanence."""

import numpy as np

KIND = "reduction"
RTOL = 1e-7


def inputs(size, rng):
    sites, cores, stages = {"small": (8, 6, 3), "medium": (900, 12, 41), "large": (5000, 16, 61)}[size]
    strike, dip = np.radians(rng.uniform(0, 360, sites)), np.radians(rng.uniform(10, 55, sites))
    original = to_cartesian(rng.normal(20, 9, (sites, cores)), rng.normal(35, 6, (sites, cores)))
    x, y, z = np.moveaxis(untilt(original, strike, -dip), -1, 0)
    return np.degrees(np.arctan2(y, x)), np.degrees(np.arcsin(z)), strike, dip, np.linspace(0, 1.2, stages)


def to_cartesian(declination, inclination):
    d, i = np.radians(declination), np.radians(inclination)
    return np.stack([np.cos(i) * np.cos(d), np.cos(i) * np.sin(d), np.sin(i)], axis=-1)


def untilt(vectors, strike, angle):
    axis = np.column_stack([np.cos(strike), np.sin(strike), np.zeros_like(strike)])[:, None, :]
    c, s = np.cos(angle)[:, None, None], np.sin(angle)[:, None, None]
    along = np.sum(axis * vectors, axis=-1, keepdims=True)
    return vectors * c - np.cross(axis, vectors) * s + axis * along * (1 - c)


def fisher(vectors):
    n = vectors.shape[-2]
    total = vectors.sum(axis=-2)
    length = np.linalg.norm(total, axis=-1)
    alpha95 = np.degrees(np.arccos(1 - (n - length) / length * (20 ** (1 / (n - 1)) - 1)))
    return total / length[..., None], (n - 1) / (n - length), alpha95


def run(declination, inclination, strike, dip, unfolding):
    vectors = to_cartesian(declination, inclination)
    _, site_kappa, site_alpha = fisher(vectors)
    precision, scatter = [], []
    for fraction in unfolding:
        restored = untilt(vectors, strike, fraction * dip)
        mean, kappa, _ = fisher(fisher(restored)[0])
        precision.append(kappa)
        scatter.append(np.sqrt(np.mean(np.sum((restored - mean) ** 2, axis=-1))))
    best = unfolding[np.argmax(precision)]
    mean, _, _ = fisher(fisher(untilt(vectors, strike, best * dip))[0])
    latitude = np.degrees(np.arctan(0.5 * mean[2] / np.hypot(mean[0], mean[1])))
    return site_kappa, site_alpha, np.array(precision), np.array(scatter), best, latitude
