"""C-V curve of a diffused silicon junction from the 1-D nonlinear Poisson equation."""

import numpy as np

KIND = "scalar-loop"
RTOL = 1e-6

q = 1.602e-19
eps = 11.7 * 8.854e-14  # F/cm
Vt = 0.02585
ni = 1.0e10


def inputs(size, rng):
    N, nV = {"small": (40, 3), "medium": (350, 14), "large": (1500, 45)}[size]
    x = np.linspace(0, 2.5e-4, N)
    doping = 1e16 * (1 + 0.02 * rng.standard_normal(N)) - 2e17 * np.exp(-((x / 0.45e-4) ** 2))
    return x, doping, np.arange(nV) * 0.08


def tridag(a, b, c, r):
    n = len(b)
    gam = np.zeros(n)
    u = np.zeros(n)
    bet = b[0]
    u[0] = r[0] / bet
    for j in range(1, n):
        gam[j] = c[j - 1] / bet
        bet = b[j] - a[j] * gam[j]
        u[j] = (r[j] - a[j] * u[j - 1]) / bet
    for j in range(n - 2, -1, -1):
        u[j] = u[j] - gam[j + 1] * u[j + 1]
    return u


def run(x, C, Vr):
    N = len(x)
    dx = x[1] - x[0]
    k = q * dx**2 / eps
    psi = Vt * np.arcsinh(C / (2 * ni))
    psi_n = psi[-1]
    off = np.ones(N - 2)
    Q = np.zeros(len(Vr))
    Emax = np.zeros(len(Vr))

    for iv, V in enumerate(Vr):
        psi[-1] = psi_n + V
        for it in range(200):
            n = ni * np.exp((psi - V) / Vt)
            p = ni * np.exp(-psi / Vt)
            res = np.diff(psi, 2) + k * (p - n + C)[1:-1]
            d = tridag(off, -2 - k * (n + p)[1:-1] / Vt, off, -res)
            psi[1:-1] += np.sign(d) * Vt * np.log1p(np.abs(d) / Vt)  # logarithmic damping
            if np.max(np.abs(d)) < 1e-9:
                break
        else:
            raise RuntimeError("Poisson solver failed at V = %g" % V)
        Q[iv] = q * dx * np.sum(p)
        Emax[iv] = np.max(np.abs(np.gradient(psi, dx)))

    Cj = -np.gradient(Q, Vr)
    slope = np.polyfit(Vr, 1 / Cj**2, 1)[0]
    return Cj * 1e9, Emax, 2 / (q * eps * slope), psi
