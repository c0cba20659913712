"""Populations of a driven transmon qubit and its readout resonator during a DRAG pulse, from the Lindblad equation."""

import numpy as np

KIND = "linalg"


def inputs(size, rng):
    photons, steps = {"small": (2, 2), "medium": (5, 360), "large": (10, 1500)}[size]
    t = np.linspace(-2.5, 2.5, 2 * steps + 1)
    envelope = 0.3 * np.exp(-(t**2) / 2) * (1 + rng.normal(0, 0.005, t.size))
    return envelope * (1 - 0.1j * t), photons, 0.02


def annihilation(levels):
    return np.diag(np.sqrt(np.arange(1, levels)), k=1).astype(complex)


def dagger(op):
    return op.conj().T


def run(pulse, photons, dt, anharmonicity=-1.4, detuning=3.0, coupling=0.25):
    q, a = np.kron(annihilation(3), np.eye(photons)), np.kron(np.eye(3), annihilation(photons))
    nq, na = dagger(q) @ q, dagger(a) @ a
    static = anharmonicity / 2 * (nq @ nq - nq) + detuning * na + coupling * (dagger(a) @ q + dagger(q) @ a)
    collapse = [np.sqrt(1e-3) * q, np.sqrt(2e-3) * nq, np.sqrt(0.03) * a]
    decay = 0.5 * sum(dagger(c) @ c for c in collapse)

    def lindblad(rho, drive):
        H = static + 0.5 * (drive * dagger(q) + np.conj(drive) * q) - 1j * decay
        change = -1j * (H @ rho - rho @ dagger(H))
        for c in collapse:
            change += c @ rho @ dagger(c)
        return change

    rho = np.zeros_like(static)
    rho[0, 0] = 1
    occupation = []
    for i in range(0, len(pulse) - 1, 2):
        k1 = lindblad(rho, pulse[i])
        k2 = lindblad(rho + dt / 2 * k1, pulse[i + 1])
        k3 = lindblad(rho + dt / 2 * k2, pulse[i + 1])
        k4 = lindblad(rho + dt * k3, pulse[i + 2])
        rho = rho + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
        occupation.append([np.trace(nq @ rho).real, np.trace(na @ rho).real])
    qubit = np.einsum("injn->ij", rho.reshape(3, photons, 3, photons))
    return np.array(occupation), qubit, np.trace(qubit @ qubit).real
