"""Relative gene expression from qPCR plates: baselines, threshold cycles, efficiencies and delta-delta-Cq."""

import statistics
from collections import defaultdict

import numpy as np

KIND = "program"
RTOL = 1e-7
CYCLES = np.arange(1, 41)
THRESHOLD = 0.2


def inputs(size, rng):
    samples, targets, replicates = {"small": (2, 1, 2), "medium": (48, 11, 3), "large": (220, 23, 3)}[size]
    wells, curves = [], []
    for sample in range(samples):
        for gene in ["GAPDH"] + [f"gene{g}" for g in range(targets)]:
            midpoint = rng.uniform(21, 31)
            for _ in range(replicates):
                wells.append(f"S{sample:03d}:{gene}")
                growth = 3 / (1 + 1.92 ** (midpoint + rng.normal(0, 0.1) - CYCLES))
                curves.append(growth + rng.uniform(0.4, 0.6) + 0.002 * CYCLES + rng.normal(0, 0.001, 40))
    return wells, np.array(curves), "GAPDH", "S000"


def analyse_well(raw):
    slope, intercept = np.polyfit(CYCLES[2:12], raw[2:12], 1)
    signal = raw - (intercept + slope * CYCLES)
    above = np.flatnonzero(signal > THRESHOLD)
    if above.size == 0:
        return None
    k = above[0]
    gain = np.log(signal[k] / signal[k - 1])
    return CYCLES[k] - np.log(signal[k] / THRESHOLD) / gain, np.exp(gain)


def run(wells, fluorescence, reference, calibrator):
    cq, efficiencies = defaultdict(list), defaultdict(list)
    for label, raw in zip(wells, fluorescence):
        result = analyse_well(raw)
        if result is not None:
            sample, gene = label.split(":")
            cq[sample, gene].append(float(result[0]))
            efficiencies[gene].append(float(result[1]))
    efficiency = {gene: statistics.median(values) for gene, values in efficiencies.items()}
    samples, genes = sorted({sample for sample, _ in cq}), sorted(efficiency)
    mean_cq = np.array([[np.mean(cq[s, g]) for g in genes] for s in samples])
    spread = np.array([[max(cq[s, g]) - min(cq[s, g]) for g in genes] for s in samples])
    log_quantity = (mean_cq[samples.index(calibrator)] - mean_cq) * np.log2([efficiency[g] for g in genes])
    fold_change = log_quantity - log_quantity[:, [genes.index(reference)]]
    repeat = [f"{samples[i]}:{genes[j]}" for i, j in np.argwhere(spread > 0.5)]
    return fold_change, efficiency, repeat
