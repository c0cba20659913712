"""Self-consistent pi-electron structure of a substituted polyene, with bond lengths relaxed to the bond orders."""

import numpy as np

KIND = "linalg"

HUBBARD_U = 11.13  # eV
E2 = 14.397  # eV angstrom


def inputs(size, rng):
    n, cycles = {"small": (6, 3), "medium": (124, 24), "large": (320, 30)}[size]
    site_energy = rng.normal(0, 0.05, n)
    site_energy[0] -= 1.0
    site_energy[-1] += 0.6
    return site_energy, cycles


def zigzag(bonds):
    angle = np.radians(30) * (-1) ** np.arange(len(bonds))
    xy = np.zeros((len(bonds) + 1, 2))
    xy[1:, 0] = np.cumsum(bonds * np.cos(angle))
    xy[1:, 1] = np.cumsum(bonds * np.sin(angle))
    return xy


def integrals(site_energy, bonds):
    xy = zigzag(bonds)
    r2 = ((xy[:, None] - xy[None, :]) ** 2).sum(axis=-1)
    gamma = E2 / np.sqrt(r2 + (E2 / HUBBARD_U) ** 2)
    core = np.diag(site_energy - (gamma.sum(axis=1) - HUBBARD_U))
    for i, length in enumerate(bonds):
        core[i, i + 1] = core[i + 1, i] = -2.4 + 3.2 * (length - 1.397)
    return xy, core, gamma


def run(site_energy, cycles):
    n = len(site_energy)
    nocc = n // 2
    bonds = np.where(np.arange(n - 1) % 2 == 0, 1.35, 1.45)
    density = np.eye(n)
    energies = []
    for cycle in range(cycles):
        xy, core, gamma = integrals(site_energy, bonds)
        fock = core + np.diag(gamma @ np.diag(density)) - 0.5 * density * gamma
        levels, orbitals = np.linalg.eigh(fock)
        new = 2 * orbitals[:, :nocc] @ orbitals[:, :nocc].T
        density = new if cycle == 0 else 0.5 * (density + new)
        energies.append(0.5 * np.einsum("ij,ij", density, core + fock))
        bonds = 1.517 - 0.18 * np.diag(density, 1)
    charge = 1 - np.diag(density)
    return {
        "energy": energies,
        "gap": levels[nocc] - levels[nocc - 1],
        "bonds": bonds,
        "population": np.diag(density).copy(),
        "dipole": 4.803 * charge @ xy,
    }
