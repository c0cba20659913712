"""Engbert-Kliegl saccade detection in eye-tracker trials and a fit of the main sequence."""

import numpy as np

KIND = "program"


def inputs(size, rng):
    ntrials = {"small": 2, "medium": 130, "large": 2000}[size]
    trials = []
    for _ in range(ntrials):
        t = np.arange(rng.integers(1200, 2000))
        xy = np.cumsum(rng.normal(0, 0.002, (t.size, 2)), axis=0) + rng.normal(0, 0.005, (t.size, 2))
        for onset in range(100, t.size - 100, 190):
            xy += np.outer(np.tanh((t - onset - rng.uniform(-40, 40)) / 4), rng.normal(0, 0.3, 2))
        trials.append(xy)
    return trials, 500.0


def vecvel(xy, fs):
    v = np.zeros_like(xy)
    v[2:-2] = fs / 6 * (xy[4:] + xy[3:-1] - xy[1:-3] - xy[:-4])
    return v


def microsacc(xy, fs, vfac=6, mindur=3):
    v = vecvel(xy, fs)
    radius = vfac * np.sqrt(np.median((v - np.median(v, axis=0)) ** 2, axis=0))
    fast = ((v / radius) ** 2).sum(axis=1) > 1
    edges = np.diff(np.r_[0, fast.astype(int), 0])
    events = []
    for a, b in zip(np.where(edges == 1)[0], np.where(edges == -1)[0]):
        if b - a < mindur:
            continue
        dx, dy = xy[b - 1] - xy[a]
        events.append(
            dict(
                onset=a / fs, amp=np.hypot(dx, dy), angle=np.arctan2(dy, dx), vpeak=np.linalg.norm(v[a:b], axis=1).max()
            )
        )
    return events


def run(trials, fs):
    per_trial = [microsacc(xy, fs) for xy in trials]
    rate = np.array([len(ev) * fs / len(xy) for ev, xy in zip(per_trial, trials)])
    pooled = [e for ev in per_trial for e in ev]
    slope, intercept = np.polyfit(np.log10([e["amp"] for e in pooled]), np.log10([e["vpeak"] for e in pooled]), 1)
    rose, _ = np.histogram([e["angle"] for e in pooled], bins=12, range=(-np.pi, np.pi))
    intervals = np.concatenate([np.diff([e["onset"] for e in ev]) for ev in per_trial])
    return rate, (slope, intercept), rose, intervals.mean()
