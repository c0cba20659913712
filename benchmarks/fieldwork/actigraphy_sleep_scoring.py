"""Score sleep from wrist actigraphy (Cole-Kripke with rescoring) and summarise the rest-activity rhythm."""

import statistics
from collections import defaultdict
from itertools import groupby

import numpy as np

KIND = "program"

WEIGHTS = np.array([106, 54, 58, 76, 230, 74, 67]) / 1000
RESCORE = [(15, 4), (10, 3), (4, 1)]  # minutes awake, following minutes rescored as wake


def inputs(size, rng):
    people, days = {"small": (1, 2), "medium": (42, 7), "large": (190, 14)}[size]
    hour = (12 + np.arange(days * 1440) / 60) % 24
    records = []
    for k in range(people):
        in_bed = (hour - rng.normal(23, 0.8)) % 24 < rng.normal(7.7, 0.6)
        moving = rng.random(hour.size) < np.where(in_bed, 0.04, 0.85)
        records.append({"group": ("control", "shift", "insomnia")[k % 3], "counts": moving * rng.poisson(9, hour.size)})
    return (records,)


def score(counts):
    asleep = np.correlate(np.pad(counts, (4, 2)), WEIGHTS, "valid") < 1.0005
    pos = awake_for = 0
    for state, bout in groupby(asleep.tolist()):
        length = len(list(bout))
        if state:
            lost = next((n for needed, n in RESCORE if awake_for >= needed), 0)
            asleep[pos : pos + min(lost, length)] = False
        else:
            awake_for = length
        pos += length
    return asleep


def rhythm(counts):
    hourly = counts.reshape(-1, 60).sum(axis=1)
    profile = hourly.reshape(-1, 24).mean(axis=0)
    l5 = min(np.roll(profile, -h)[:5].mean() for h in range(24))
    m10 = max(np.roll(profile, -h)[:10].mean() for h in range(24))
    wt = 2 * np.pi * np.arange(hourly.size) / 24
    _, b, c = np.linalg.lstsq(np.c_[np.ones_like(wt), np.cos(wt), np.sin(wt)], hourly, rcond=None)[0]
    return {
        "IS": profile.var() / hourly.var(),
        "IV": np.mean(np.diff(hourly) ** 2) / hourly.var(),
        "RA": (m10 - l5) / (m10 + l5),
        "acrophase": (12 + np.arctan2(c, b) * 12 / np.pi) % 24,
    }


def run(records):
    pooled = defaultdict(list)
    for rec in records:
        nights = score(rec["counts"]).reshape(-1, 1440)
        row = rhythm(rec["counts"])
        row["TST"] = nights.sum(axis=1).mean()
        row["SRI"] = 200 * np.mean(nights[1:] == nights[:-1]) - 100
        for name, value in row.items():
            pooled[f"{rec['group']}.{name}"].append(float(value))
    return {key: statistics.fmean(values) for key, values in sorted(pooled.items())}
