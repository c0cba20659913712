"""Detrended tree-ring indices, a robust site chronology and a segment-wise crossdating check of each core."""

import numpy as np

KIND = "slice-loop"


def inputs(size, rng):
    cores, years = {"small": (2, 50), "medium": (60, 520), "large": (300, 1050)}[size]
    climate = rng.normal(0, 0.22, years)
    widths = np.full((years, cores), np.nan)
    for k in range(cores):
        pith = 0 if k < 3 else rng.integers(0, years // 2)
        age = np.arange(years - pith)
        trend = 0.5 + rng.uniform(1, 3) * np.exp(-age / rng.uniform(60, 150))
        widths[pith:, k] = trend * np.exp(climate[pith:] + rng.normal(0, 0.15, age.size))
    return widths, 40


def detrend(series):
    age = np.linspace(-1, 1, len(series))
    return series / np.exp(np.polyval(np.polyfit(age, np.log(series), 3), age))


def biweight_mean(index):
    centre = np.nanmean(index, axis=1, keepdims=True)
    for _ in range(3):
        spread = np.nanmean(np.abs(index - centre), axis=1, keepdims=True)
        u = (index - centre) / (6 * spread + 1e-6)
        w = np.clip(1 - u**2, 0, None) ** 2
        centre = np.nansum(w * index, axis=1, keepdims=True) / np.nansum(w, axis=1, keepdims=True)
    return centre.ravel()


def run(widths, segment):
    years, cores = widths.shape
    present = ~np.isnan(widths)
    index = np.full_like(widths, np.nan)
    for k in range(cores):
        index[present[:, k], k] = detrend(widths[present[:, k], k])
    chronology = biweight_mean(index)

    depth = present.sum(axis=1)
    total = np.nansum(index, axis=1)
    mean_r, flags = [], []
    for k in range(cores):
        master = (total - index[:, k]) / (depth - 1)
        fits = []
        for start in range(present[:, k].argmax() + 1, years - segment, segment):
            piece = index[start : start + segment, k]
            r = [np.corrcoef(piece, master[start + lag : start + lag + segment])[0, 1] for lag in (-1, 0, 1)]
            fits.append(r[1])
            if np.argmax(r) != 1 or r[1] < 0.6:
                flags.append((k, start))
        mean_r.append(np.mean(fits))
    return {"chronology": chronology, "depth": depth, "intercorrelation": np.array(mean_r), "flags": flags}
