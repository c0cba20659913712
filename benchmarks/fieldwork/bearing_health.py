"""Per-window vibration condition indicators for machine bearings, scored against a baseline."""

import numpy as np

KIND = "reduction"


def moment(x, k):
    return np.mean(x**k, axis=-1)


FEATURES = {
    "rms": lambda x: np.sqrt(moment(x, 2)),
    "p2p": lambda x: np.ptp(x, axis=-1),
    "kurtosis": lambda x: moment(x * x, 2) / moment(x, 2) ** 2,
    "clearance": lambda x: np.abs(x).max(-1) / np.mean(np.sqrt(np.abs(x)), -1) ** 2,
    "mobility": lambda x: np.std(np.diff(x), axis=-1) / np.std(x, axis=-1),
}


def inputs(size, rng):
    windows, width = {"small": (8, 64), "medium": (600, 2048), "large": (6000, 2048)}[size]
    wear = np.linspace(1, 2, windows * width)
    return (wear * rng.laplace(0.1, 0.4, (3, windows * width))).astype(np.float32), width


def run(accel, width):
    frames = accel.reshape(len(accel), -1, width)
    frames = frames - frames.mean(axis=2, keepdims=True)
    table = np.stack([fn(frames) for fn in FEATURES.values()], axis=-1)
    baseline = np.median(table[:, : table.shape[1] // 2], axis=1, keepdims=True)
    return table, (table / baseline).max(axis=(0, 2))
