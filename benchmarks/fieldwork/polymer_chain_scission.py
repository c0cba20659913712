"""Chain-length distribution of a polyester in melt processing, with random scission and end-group recombination."""

import numpy as np

KIND = "slice-loop"


def inputs(size, rng):
    longest, steps = {"small": (24, 3), "medium": (400, 40), "large": (1000, 140)}[size]
    length = np.arange(1, longest + 1)
    chains = length * np.exp(-12 * length / longest) * rng.uniform(0.95, 1.05, longest)
    return chains / chains.sum(), 545 + rng.normal(0, 2, steps), 0.02


def rates(chains, length, k_scission, k_join):
    n = len(chains)
    longer = np.cumsum(chains[::-1])[::-1] - chains
    change = k_scission * (2 * longer - (length - 1) * chains)
    mobile = chains / length**0.25
    for i in range(n - 1):
        joined = k_join * mobile[i] * mobile[: n - i - 1]
        change[i + 1 :] += 0.5 * joined
        change[: n - i - 1] -= joined
    return change


def run(chains, temperature, dt, monomer_mass=192.2):
    length = np.arange(1, len(chains) + 1)
    averages = np.zeros((len(temperature), 2))
    for step, T in enumerate(temperature):
        k_scission = 2e-3 * np.exp(-22_000 * (1 / T - 1 / 545))
        k_join = 1.5 * np.exp(-9000 * (1 / T - 1 / 545))
        chains = chains + dt * rates(chains, length, k_scission, k_join)
        mass = chains * length
        averages[step] = mass.sum() / chains.sum(), mass @ length / mass.sum()
    return chains, monomer_mass * averages, averages[:, 1] / averages[:, 0]
