"""Occupancy-normalised firing maps and spatial information of hippocampal place cells."""

import numpy as np

KIND = "indexing"


def inputs(size, rng):
    frames, spikes, cells, bins = {
        "small": (300, 600, 4, 6),
        "medium": (60_000, 250_000, 80, 32),
        "large": (400_000, 2_000_000, 200, 40),
    }[size]
    t = np.arange(frames) / 30
    xy = 50 + 49 * np.sin(np.cumsum(rng.normal(0.03, 0.03, (frames, 2)), axis=0))
    return t, xy, rng.uniform(0, t[-1], spikes), rng.integers(0, cells, spikes), cells, bins


def run(t, xy, spike_times, unit, ncells, nbins):
    edges = np.linspace(0, 100, nbins + 1)
    ix, iy = np.digitize(xy[:, 0], edges) - 1, np.digitize(xy[:, 1], edges) - 1
    running = np.hypot(*np.gradient(xy, axis=0).T) * 30 > 5
    dwell = np.zeros((nbins, nbins))
    np.add.at(dwell, (ix[running], iy[running]), 1 / 30)
    frame = np.searchsorted(t, spike_times) - 1
    keep = running[frame]
    frame = frame[keep]
    flat = np.ravel_multi_index((unit[keep], ix[frame], iy[frame]), (ncells, nbins, nbins))
    counts = np.bincount(flat, minlength=ncells * nbins**2).reshape(ncells, nbins, nbins)
    visited = dwell > 0
    rate = np.zeros(counts.shape)
    rate[:, visited] = counts[:, visited] / dwell[visited]
    p = dwell[visited] / dwell.sum()
    rel = rate[:, visited] / (rate[:, visited] @ p)[:, None]
    return rate, np.sum(p * rel * np.log2(np.where(rel > 0, rel, 1)), axis=1)
