"""Isotope envelopes of peptides by the power-sum recurrence, scored against measured mass spectra."""

import numpy as np

KIND = "slice-loop"
ISOTOPES = {  # monoisotopic mass, abundance by number of extra neutrons
    "C": (12.0, [0.9893, 0.0107]),
    "H": (1.007825, [0.999885, 0.000115]),
    "N": (14.003074, [0.99636, 0.00364]),
    "O": (15.994915, [0.99757, 0.00038, 0.00205]),
    "S": (31.972071, [0.9499, 0.0075, 0.0425, 0.0, 0.0001]),
}
AVERAGINE = np.array([4.9384, 7.7583, 1.3577, 1.4773, 0.0417])


def inputs(size, rng):
    n, peaks = {"small": (10, 6), "medium": (42_000, 16), "large": (220_000, 20)}[size]
    residues = rng.integers(7, 45, n)
    atoms = rng.poisson(residues[:, None] * AVERAGINE)
    ratios = 0.062 * residues[:, None] / np.arange(1, peaks)
    spectra = np.cumprod(np.column_stack([np.ones(n), ratios]), axis=1) * rng.lognormal(0, 0.1, (n, peaks))
    return atoms, rng.integers(1, 5, n), spectra


def log_series(abundance, peaks):
    """k times the k-th Taylor coefficient of the logarithm of an element's isotope polynomial."""
    a = np.zeros(peaks)
    a[: len(abundance)] = np.array(abundance) / abundance[0]
    sums = np.zeros(peaks)
    for k in range(1, peaks):
        sums[k] = k * a[k] - np.dot(sums[1:k], a[k - 1 : 0 : -1])
    return sums


def run(atoms, charge, spectra):
    peaks = spectra.shape[1]
    masses, abundances = zip(*ISOTOPES.values())
    sums = atoms @ np.array([log_series(a, peaks) for a in abundances])
    envelope = np.zeros_like(spectra)
    envelope[:, 0] = np.exp(atoms @ np.log([a[0] for a in abundances]))
    for k in range(1, peaks):
        envelope[:, k] = np.sum(sums[:, 1 : k + 1] * envelope[:, k - 1 :: -1], axis=1) / k
    cosine = np.empty((len(atoms), 3))
    for offset in range(3):  # the instrument may have picked the wrong monoisotopic peak
        model, seen = envelope[:, offset:], spectra[:, : peaks - offset]
        cosine[:, offset] = (model * seen).sum(axis=1) / np.sqrt((model**2).sum(axis=1) * (seen**2).sum(axis=1))
    mass_to_charge = atoms @ np.array(masses) / charge + 1.007276
    return mass_to_charge, envelope, cosine, np.bincount(cosine.argmax(axis=1), minlength=3)
