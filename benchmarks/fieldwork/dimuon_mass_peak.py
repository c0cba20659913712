"""Weighted dimuon invariant-mass spectrum from collider events, with a cut flow and sideband subtraction."""

import numpy as np

KIND = "indexing"

MUON_MASS = 0.10566


def inputs(size, rng):
    events = {"small": 150, "medium": 300_000, "large": 2_400_000}[size]
    counts = rng.choice([1, 2, 3, 4], events, p=[0.15, 0.65, 0.15, 0.05])
    n = counts.sum()
    muons = {
        "pt": rng.gamma(9, 4.5, n),
        "eta": rng.normal(0, 1.2, n),
        "phi": rng.uniform(-np.pi, np.pi, n),
        "charge": rng.choice([-1, 1], n).astype(np.int8),
        "iso": rng.exponential(0.06, n).astype(np.float32),
    }
    a = (np.cumsum(counts) - counts)[(counts >= 2) & (rng.random(events) < 0.6)]
    muons["charge"][a + 1] = -muons["charge"][a]
    muons["eta"][a + 1] = muons["eta"][a] + rng.normal(0, 0.7, a.size)
    muons["phi"][a + 1] = muons["phi"][a] - np.copysign(np.pi, muons["phi"][a])
    opening = 2 * (np.cosh(muons["eta"][a] - muons["eta"][a + 1]) + 1)
    muons["pt"][a + 1] = rng.normal(91.2, 2.8, a.size) ** 2 / (opening * muons["pt"][a])
    return muons, counts, rng.normal(1, 0.1, events)


def four_vector(muons, idx):
    pt, eta, phi = (muons[key][idx] for key in ("pt", "eta", "phi"))
    pz = pt * np.sinh(eta)
    return np.array([np.sqrt(pt**2 + pz**2 + MUON_MASS**2), pt * np.cos(phi), pt * np.sin(phi), pz])


def run(muons, counts, weights):
    event = np.repeat(np.arange(len(counts)), counts)
    good = np.flatnonzero((muons["pt"] > 20) & (np.abs(muons["eta"]) < 2.4) & (muons["iso"] < 0.15))
    ngood = np.bincount(event[good], minlength=len(counts))
    cutflow = {"all": len(counts), "two_muons": int((ngood >= 2).sum())}

    start = (np.cumsum(ngood) - ngood)[ngood >= 2]
    first, second = good[start], good[start + 1]
    opposite = muons["charge"][first] != muons["charge"][second]
    first, second = first[opposite], second[opposite]
    cutflow["opposite_sign"] = len(first)

    e, px, py, pz = four_vector(muons, first) + four_vector(muons, second)
    mass = np.sqrt(np.maximum(e**2 - px**2 - py**2 - pz**2, 0))
    efficiency = np.array([0.96, 0.99, 0.98, 0.94])
    w = weights[event[first]]
    for leg in (first, second):
        w = w * efficiency[np.searchsorted([0.9, 1.2, 2.1], np.abs(muons["eta"][leg]))]

    spectrum, edges = np.histogram(mass, bins=60, range=(60, 120), weights=w)
    sumw2, _ = np.histogram(mass, bins=60, range=(60, 120), weights=w**2)
    centres = 0.5 * (edges[1:] + edges[:-1])
    window = np.abs(centres - 91) < 10
    background = np.polyval(np.polyfit(centres[~window], spectrum[~window], 1), centres)
    return spectrum, np.sqrt(sumw2), (spectrum - background)[window].sum(), cutflow
