"""Familial search of a DNA database: parent-child and sibling likelihood ratios against a crime-scene STR profile."""

import numpy as np

KIND = "indexing"


def inputs(size, rng):
    people, loci, alleles = {"small": 40, "medium": 22_000, "large": 180_000}[size], 20, 14
    frequencies = rng.dirichlet(np.full(alleles, 2.0), loci)
    database = np.stack([rng.choice(alleles, (people, 2), p=p) for p in frequencies], axis=1).astype(np.int8)
    scene = np.array([rng.choice(alleles, 2, p=p) for p in frequencies])
    database[::37, :, 0] = scene[:, 1]
    database[rng.random((people, loci)) < 0.03] = -1
    return database, scene, alleles


def allele_frequencies(database, alleles):
    table = np.empty((database.shape[1], alleles))
    for locus in range(len(table)):
        calls = database[:, locus].ravel()
        counts = np.maximum(np.bincount(calls[calls >= 0], minlength=alleles), 5)
        table[locus] = counts / counts.sum()
    return table


def run(database, scene, alleles, mutation=0.002):
    frequencies = allele_frequencies(database, alleles)
    loci = np.arange(len(scene))
    first, second = database[..., 0], database[..., 1]
    p, q = frequencies[loci, first], frequencies[loci, second]
    copies = np.zeros_like(frequencies)
    np.add.at(copies, (loci[:, None], scene), 1)
    one_shared = (copies[loci, first] / p + copies[loci, second] / q) / 4
    identical = (np.sort(database, axis=2) == np.sort(scene, axis=1)).all(axis=2)
    two_shared = identical / np.where(first == second, p * q, 2 * p * q)
    scores = {}
    for relation, (k0, k1, k2) in {"parent": (mutation, 1 - mutation, 0), "sibling": (0.25, 0.5, 0.25)}.items():
        ratio = k0 + k1 * one_shared + k2 * two_shared
        ratio[first < 0] = 1.0
        scores[relation] = np.log10(ratio).sum(axis=1)
    leads = np.flatnonzero(np.maximum(scores["parent"], scores["sibling"]) > 3)
    return scores, leads, identical[leads].sum(axis=1)
