"""Cohort-component projection of regional populations by age and sex, with internal migration."""

import numpy as np

KIND = "program"

AGES = 101
FEMALE, MALE = 0, 1
SEX_RATIO = 1.05


def inputs(size, rng):
    regions, years = {"small": (3, 2), "medium": (200, 60), "large": (650, 100)}[size]
    age = np.arange(AGES)
    pop = (
        rng.uniform(500, 5000, (regions, 1, 1)) * np.exp(-((age / 75) ** 4)) * rng.uniform(0.9, 1.1, (regions, 2, AGES))
    )
    mx = (3e-4 + 2.5e-5 * np.exp(0.097 * age)) * np.array([[0.8], [1.2]]) * rng.uniform(0.85, 1.15, (regions, 1, 1))
    destinations = rng.random((regions, regions))
    np.fill_diagonal(destinations, 0)
    return pop, mx, rng.uniform(1.3, 2.2, regions), destinations / destinations.sum(axis=1, keepdims=True), years


def life_table(mx):
    qx = mx / (1 + 0.5 * mx)
    lx = np.ones_like(mx)
    lx[..., 1:] = np.cumprod(1 - qx[..., :-1], axis=-1)
    person_years = lx * (1 - 0.5 * qx)
    person_years[..., -1] = lx[..., -1] / mx[..., -1]
    return 1 - qx, person_years.sum(axis=-1)


def run(pop, mx, tfr, destinations, years):
    age = np.arange(AGES)
    leaving = 0.008 + 0.05 * np.exp(-(((age - 24) / 7) ** 2))
    out = {"total": [], "e0": [], "old_age_ratio": []}
    for year in range(years):
        px, e0 = life_table(mx * 0.99**year)
        schedule = np.exp(-0.5 * ((age[15:50] - 29 - 0.03 * year) / 5.5) ** 2)
        births = tfr * (pop[:, FEMALE, 15:50] @ (schedule / schedule.sum()))

        survivors = pop * px
        pop = np.zeros_like(pop)
        pop[:, :, 1:] = survivors[:, :, :-1]
        pop[:, :, -1] += survivors[:, :, -1]
        pop[:, FEMALE, 0] = births / (1 + SEX_RATIO)
        pop[:, MALE, 0] = births * SEX_RATIO / (1 + SEX_RATIO)

        movers = pop * leaving
        pop += np.tensordot(destinations, movers, axes=(0, 0)) - movers

        out["total"].append(pop.sum())
        out["e0"].append(e0.mean(axis=0))
        out["old_age_ratio"].append(pop[..., 65:].sum(axis=(1, 2)) / pop[..., 20:65].sum(axis=(1, 2)))
    return pop, {key: np.array(series) for key, series in out.items()}
