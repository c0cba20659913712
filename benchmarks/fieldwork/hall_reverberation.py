"""Early decay time and clarity at seats in a shoebox concert hall, by the image-source method."""

import itertools

import numpy as np

KIND = "indexing"

SPEED = 343.0
RATE = 1000  # echogram bins per second
AIR = {250: 0.0003, 1000: 0.0011, 4000: 0.0068}


def inputs(size, rng):
    order, nseats = {"small": (1, 1), "medium": (9, 16), "large": (14, 50)}[size]
    room = np.array([32.0, 19.0, 13.0])
    seats = rng.uniform([10, 2, 1.1], [30, 17, 1.3], (nseats, 3))
    absorption = {band: rng.uniform(0.12, 0.3, (3, 2)) for band in AIR}
    for alpha in absorption.values():
        alpha[2, 0] = 0.7  # audience
    return room, np.array([4.1, 8.7, 1.6]), seats, absorption, order


def image_sources(room, source, absorption, order):
    n = np.arange(-order, order + 1)
    cells = np.stack(np.meshgrid(n, n, n, indexing="ij"), axis=-1).reshape(-1, 3)
    mirrors = np.array(list(itertools.product((0, 1), repeat=3)))[:, None, :]
    positions = ((1 - 2 * mirrors) * source + 2 * cells * room).reshape(-1, 3)
    near_hits = np.abs(cells - mirrors).reshape(-1, 3)
    far_hits = np.tile(np.abs(cells), (8, 1))
    strength = {}
    for band, alpha in absorption.items():
        strength[band] = np.exp(near_hits @ np.log(1 - alpha[:, 0]) + far_hits @ np.log(1 - alpha[:, 1]))
    return positions, strength


def decay_time(echogram):
    remaining = np.cumsum(echogram[::-1])[::-1]
    level = 10 * np.log10(remaining / remaining[0] + 1e-12)
    stop = max(int(np.argmax(level < -10)), 3)
    slope = np.polyfit(np.arange(stop) / RATE, level[:stop], 1)[0]
    return -60 / slope


def run(room, source, seats, absorption, order):
    positions, strength = image_sources(room, source, absorption, order)
    nbins = 2 * RATE
    edt = np.zeros((len(seats), len(absorption)))
    c80 = np.zeros_like(edt)
    for s, seat in enumerate(seats):
        dist = np.linalg.norm(positions - seat, axis=1)
        arrival = np.rint((dist - dist.min()) / SPEED * RATE).astype(int)
        heard = arrival < nbins
        d = dist[heard]
        for b, band in enumerate(absorption):
            echogram = np.zeros(nbins)
            np.add.at(echogram, arrival[heard], strength[band][heard] * np.exp(-AIR[band] * d) / d**2)
            edt[s, b] = decay_time(echogram)
            split = int(0.08 * RATE)
            c80[s, b] = 10 * np.log10(echogram[:split].sum() / echogram[split:].sum())
    return edt, c80
