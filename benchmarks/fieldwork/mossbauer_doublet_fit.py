"""Fit Fe(II) and Fe(III) quadrupole doublets to Mossbauer spectra of clays by damped least squares."""

import numpy as np

KIND = "linalg"
RTOL = 1e-6

# isomer shift, quadrupole splitting, FWHM (all mm/s), depth
GUESS = {"Fe2+": [1.12, 2.65, 0.36, 0.04], "Fe3+": [0.35, 0.72, 0.45, 0.05]}


def lorentz(v, v0, fwhm):
    return 1.0 / (1.0 + (2.0 * (v - v0) / fwhm) ** 2)


def transmission(v, p):
    y = np.ones_like(v)
    for shift, split, fwhm, depth in p[1:].reshape(-1, 4):
        y -= depth * (lorentz(v, shift - split / 2, fwhm) + lorentz(v, shift + split / 2, fwhm))
    return p[0] * y


def inputs(size, rng):
    nspec, nchan = {"small": (1, 96), "medium": (18, 512), "large": (160, 1024)}[size]
    v = np.linspace(-4, 4, nchan)
    p0 = np.r_[1.0, GUESS["Fe2+"], GUESS["Fe3+"]]
    counts = [rng.poisson(8e5 * transmission(v, p0 * rng.uniform(0.94, 1.06, 9))) for _ in range(nspec)]
    return v, np.array(counts), 3 if size == "small" else 7


def jacobian(f, p, h=1e-4):
    f0 = f(p)
    J = np.empty((f0.size, p.size))
    for k in range(p.size):
        q = p.copy()
        q[k] += h
        J[:, k] = (f(q) - f0) / h
    return f0, J


def fit(v, counts, niter):
    y = counts / counts[:8].mean()
    sigma = y / np.sqrt(counts)
    p = np.concatenate([[1.0], *GUESS.values()])
    lam = 0.05
    for _ in range(niter):
        r, J = jacobian(lambda q: (transmission(v, q) - y) / sigma, p)
        H = J.T @ J
        p = p - np.linalg.solve(H + lam * np.diag(np.diag(H)), J.T @ r)
        lam *= 0.3
    return p, np.sqrt(np.diag(np.linalg.inv(H))), r @ r / (len(v) - len(p))


def run(v, spectra, niter):
    pars, errs, chi2 = map(np.array, zip(*[fit(v, c, niter) for c in spectra]))
    area = pars[:, 3::4] * pars[:, 4::4]
    return {"parameters": pars, "errors": errs, "chi2": chi2, "ferric_fraction": area[:, 1] / area.sum(axis=1)}
