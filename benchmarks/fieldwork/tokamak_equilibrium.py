"""Fixed-boundary Grad-Shafranov equilibrium of a D-shaped tokamak plasma by Picard iteration."""

import numpy as np

KIND = "stencil"

mu0 = 4e-7 * np.pi


def inputs(size, rng):
    nr, outer, inner = {"small": (17, 3, 6), "medium": (97, 12, 35), "large": (193, 25, 70)}[size]
    machine = dict(R0=1.67, a=0.6, kappa=1.7, delta=0.35, Ip=1.2e6, beta0=rng.uniform(0.4, 0.6), alpha=1.4)
    return machine, nr, outer, inner


def run(m, nr, n_picard, n_jacobi):
    R0, a = m["R0"], m["a"]
    r, dR = np.linspace(R0 - 1.1 * a, R0 + 1.1 * a, nr, retstep=True)
    z, dZ = np.linspace(-1.1 * a * m["kappa"], 1.1 * a * m["kappa"], 2 * nr - 1, retstep=True)
    R, Z = np.meshgrid(r, z, indexing="ij")
    zn = Z / (m["kappa"] * a)
    rho2 = ((R - R0) / a + m["delta"] * zn**2) ** 2 + zn**2
    plasma = rho2 < 1.0
    psi = np.where(plasma, 0.25 * (1 - rho2), 0.0)

    # five-point Delta* operator
    c = np.s_[1:-1, 1:-1]
    aE = 1 / dR**2 - 1 / (2 * R[c] * dR)
    aW = 1 / dR**2 + 1 / (2 * R[c] * dR)
    aP = 2 / dR**2 + 2 / dZ**2
    history = np.empty(n_picard)
    for it in range(n_picard):
        old = psi.copy()
        Jphi = (m["beta0"] * R / R0 + (1 - m["beta0"]) * R0 / R) * (psi / psi.max()) ** m["alpha"]
        Jphi *= m["Ip"] / (Jphi.sum() * dR * dZ)
        rhs = mu0 * R * Jphi
        for _ in range(n_jacobi):
            psi[c] = (aE * psi[2:, 1:-1] + aW * psi[:-2, 1:-1] + (psi[1:-1, 2:] + psi[1:-1, :-2]) / dZ**2 + rhs[c]) / aP
            psi[~plasma] = 0.0
        history[it] = np.linalg.norm(psi - old) / np.linalg.norm(psi)

    dpsi_dR, dpsi_dZ = np.gradient(psi, dR, dZ)
    Bp2 = (dpsi_dR**2 + dpsi_dZ**2) / R**2
    dV = 2 * np.pi * R * dR * dZ
    li = 2 * np.sum((Bp2 * dV)[plasma]) / (mu0**2 * m["Ip"] ** 2 * R0)
    i_axis, _ = np.unravel_index(psi.argmax(), psi.shape)
    return {"psi": psi, "li": li, "shift": r[i_axis] - R0, "volume": dV[plasma].sum(), "history": history}
