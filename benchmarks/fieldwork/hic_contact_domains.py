"""Balance a Hi-C contact map, then call A/B compartments and domain boundaries."""

import numpy as np

KIND = "indexing"
RTOL = 1e-7


def inputs(size, rng):
    nbins, nreads = {"small": (50, 5000), "medium": (600, 700_000), "large": (2200, 7_000_000)}[size]
    res = 50_000
    state = np.repeat(np.arange(nbins) % 2, rng.integers(6, 18, nbins))[:nbins]
    a = rng.integers(0, nbins * res, nreads)
    b = a + (res * nbins ** rng.random(nreads)).astype(int) - res
    ok = b < nbins * res
    a, b = a[ok], b[ok]
    mappable = rng.uniform(0.5, 1, nbins)
    mappable[nbins // 3 : nbins // 3 + 2] = 0
    i, j = a // res, b // res
    ok = rng.random(a.size) < mappable[i] * mappable[j] * np.where(state[i] == state[j], 1, 0.35)
    return a[ok], b[ok], res, 0.41 + 0.02 * state + rng.normal(0, 0.01, nbins)


def ice(m, n_iter=20):
    bias = np.ones(len(m))
    for _ in range(n_iter):
        s = m.sum(axis=0)
        s /= s.mean()
        m /= np.outer(s, s)
        bias *= s
    return bias


def run(pos1, pos2, resolution, gc, window=5):
    n = len(gc)
    raw = np.zeros((n, n))
    np.add.at(raw, (pos1 // resolution, pos2 // resolution), 1)
    raw = np.triu(raw, 1) + np.triu(raw, 1).T
    cov = raw.sum(0)
    good = np.where(cov > 0.1 * np.median(cov))[0]
    m = raw[np.ix_(good, good)]
    bias = ice(m)

    sep = np.abs(good[:, None] - good)
    expected = np.bincount(sep.ravel(), m.ravel()) / np.maximum(np.bincount(sep.ravel()), 1)
    corr = np.corrcoef((m + 1) / (expected[sep] + 1))
    pc1 = gc[good] - gc[good].mean()  # starting from GC content fixes the sign
    for _ in range(30):
        pc1 = corr.dot(pc1)
        pc1 /= np.linalg.norm(pc1)

    ins = np.array([m[k - window : k, k + 1 : k + window + 1].mean() for k in range(window, len(m) - window)])
    ins = np.log2((ins + 0.01) / ins.mean())
    dips = (ins[1:-1] < ins[:-2]) & (ins[1:-1] < ins[2:]) & (ins[1:-1] < -0.2)
    return dict(bias=bias, pc1=pc1, insulation=ins, boundaries=good[np.nonzero(dips)[0] + window + 1] * resolution)
