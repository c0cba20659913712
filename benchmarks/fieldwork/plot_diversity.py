"""Alpha diversity indices and Bray-Curtis turnover from a site-by-species count table."""

import numpy as np

KIND = "reduction"


def shannon(p):
    logp = np.log(p, out=np.zeros_like(p), where=p > 0)
    return -(p * logp).sum(axis=-1)


def chao1(counts):
    f1, f2 = (counts == 1).sum(axis=1), (counts == 2).sum(axis=1)
    return (counts > 0).sum(axis=1) + f1 * (f1 - 1) / (2 * (f2 + 1))


def inputs(size, rng):
    sites, species = {"small": (12, 80), "medium": (1500, 900), "large": (9000, 1500)}[size]
    return (rng.poisson(rng.lognormal(0, 1.3, species) * rng.uniform(0.3, 2, (sites, 1))),)


def run(counts):
    counts = counts[:, counts.any(axis=0)]
    total = counts.sum(axis=1)
    p = counts / total[:, None]
    H = shannon(p)
    bray = np.abs(np.diff(counts, axis=0)).sum(axis=1) / (total[1:] + total[:-1])
    return {
        "shannon": H,
        "simpson": 1 / np.sum(p**2, axis=1),
        "dominance": p.max(axis=1),
        "chao1": chao1(counts),
        "turnover": bray,
        "beta": np.exp(shannon(p.mean(axis=0)) - H.mean()),
    }
