"""Track the key through a piece from its note list (Krumhansl-Schmuckler) and count scale-degree bigrams."""

from collections import Counter

import numpy as np

KIND = "program"

PROFILES = {
    "major": [6.35, 2.23, 3.48, 2.33, 4.38, 4.09, 2.52, 5.19, 2.39, 3.66, 2.29, 2.88],
    "minor": [6.33, 2.68, 3.52, 5.38, 2.60, 3.53, 2.54, 4.75, 3.98, 2.69, 3.34, 3.17],
}


def inputs(size, rng):
    n = {"small": 80, "medium": 10_000, "large": 150_000}[size]
    weights = np.array(PROFILES["major"]) ** 3
    tonic = np.repeat(np.cumsum(rng.choice([0, 5, 7], n // 40)), 40)
    pitch = 12 * rng.integers(4, 7, n) + (tonic + rng.choice(12, n, p=weights / weights.sum())) % 12
    dur = rng.choice([0.25, 0.5, 1.0, 2.0], n, p=[0.25, 0.45, 0.25, 0.05])
    return pitch, np.cumsum(dur) - dur, dur * rng.uniform(0.7, 1.0, n)


def zscore(a):
    return (a - a.mean(axis=-1, keepdims=True)) / a.std(axis=-1, keepdims=True)


def run(pitch, onset, duration, beats_per_bar=4, window=4, margin=0.08):
    bar = (onset // beats_per_bar).astype(int)
    chroma = np.zeros((bar[-1] + 1, 12))
    np.add.at(chroma, (bar, pitch % 12), (1 - np.exp(-duration / 0.5)) ** 2)  # Parncutt's durational accent
    templates = zscore(np.array([np.roll(profile, t) for profile in PROFILES.values() for t in range(12)]))

    keys, clarity = [], []
    for b in range(len(chroma)):
        r = templates @ zscore(chroma[max(0, b - window // 2) : b + window // 2 + 1].sum(axis=0)) / 12
        key = int(r.argmax())
        if keys and r[key] - r[keys[-1]] < margin:
            key = keys[-1]
        keys.append(key)
        clarity.append(r[key])

    degrees = [(int(p) - keys[b]) % 12 for p, b in zip(pitch, bar)]
    bigrams = Counter(zip(degrees, degrees[1:]))
    first = Counter(degrees[:-1])
    entropy = -sum(c * np.log2(c / first[a]) for (a, _), c in bigrams.items()) / (len(degrees) - 1)
    modulations = sum(a != b for a, b in zip(keys, keys[1:]))
    return np.array(keys), np.array(clarity), modulations, entropy
