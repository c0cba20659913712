"""Feed impedance, gain and front-to-back ratio of a Yagi-Uda array across a band, from Hallen's integral equation."""

import numpy as np

KIND = "linalg"
RTOL = 1e-6

ETA = 376.73


def inputs(size, rng):
    ndir, nseg, nf = {"small": (1, 7, 2), "medium": (6, 17, 31), "large": (12, 25, 30)}[size]
    lengths = np.r_[1.03, 0.98, 0.90 - 0.004 * np.arange(ndir)] + rng.normal(0, 0.002, ndir + 2)
    boom = np.r_[-0.4, 0.0, 0.5 * np.arange(1, ndir + 1)]
    return lengths, boom, 0.005, nseg, np.linspace(140e6, 148e6, nf)


def run(lengths, boom, radius, nseg, freqs):
    K = len(lengths)
    wire = np.repeat(np.arange(K), nseg)
    dz = (lengths / (nseg - 1))[wire]
    z = np.tile(np.arange(nseg) - nseg // 2, K) * dz
    x = boom[wire]
    rho = np.hypot(x[:, None] - x, radius)
    sep = z[:, None] - z
    dist = np.hypot(rho, sep)
    static = np.arcsinh((sep + dz / 2) / rho) - np.arcsinh((sep - dz / 2) / rho)
    N = K * nseg
    feed = nseg + nseg // 2
    phi = np.radians(np.arange(0, 181, 2))

    Zin = np.empty(len(freqs), dtype=complex)
    patterns = []
    for n, f in enumerate(freqs):
        k = 2 * np.pi * f / 2.998e8
        G = 1j * ETA / (2 * np.pi) * (static + dz * (np.exp(-1j * k * dist) - 1) / dist)
        # two homogeneous constants per wire, fixed by zero current at the tips
        H = np.zeros((N, 2 * K))
        tips = np.zeros((2 * K, N))
        for p in range(K):
            s = slice(p * nseg, (p + 1) * nseg)
            H[s, 2 * p] = np.cos(k * z[s])
            H[s, 2 * p + 1] = np.sin(k * z[s])
            tips[2 * p, s.start] = tips[2 * p + 1, s.stop - 1] = 1
        A = np.block([[G, -H], [tips, np.zeros((2 * K, 2 * K))]])
        b = np.concatenate([np.sin(k * abs(z)) * (wire == 1), np.zeros(2 * K)])
        cur = np.linalg.solve(A, b)[:N]
        Zin[n] = 1 / cur[feed]
        F = np.exp(1j * k * np.outer(np.cos(phi), x)) @ (cur * dz)
        patterns.append(ETA * k**2 * abs(F) ** 2 / (4 * np.pi * cur[feed].real))

    dbi = 10 * np.log10(np.vstack(patterns))
    refl = abs((Zin - 50) / (Zin + 50))
    return dict(Zin=Zin, vswr=(1 + refl) / (1 - refl), gain=dbi[:, 0], front_to_back=dbi[:, 0] - dbi[:, -1])
