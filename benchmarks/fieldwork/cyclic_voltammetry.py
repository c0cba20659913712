"""Implicit finite-difference cyclic voltammograms of a quasi-reversible couple on an expanding grid."""

from math import exp, sqrt

import numpy as np

KIND = "scalar-loop"


def inputs(size, rng):
    nrates, dtheta = {"small": (1, 2.0), "medium": (3, 0.1), "large": (10, 0.025)}[size]
    return np.logspace(0, 3, nrates), rng.uniform(5, 10), 0.5, dtheta


def thomas(a, b, c, d):
    n = len(d)
    cp, x = np.zeros(n), np.zeros(n)
    cp[0] = c[0] / b[0]
    x[0] = d[0] / b[0]
    for i in range(1, n):
        m = b[i] - a[i] * cp[i - 1]
        cp[i] = c[i] / m
        x[i] = (d[i] - a[i] * x[i - 1]) / m
    for i in range(n - 2, -1, -1):
        x[i] -= cp[i] * x[i + 1]
    return x


def voltammogram(sigma, K0, alpha, dtheta, limit=16.0):
    dT = dtheta / sigma
    X, h = [0.0], 1e-3
    while X[-1] < 6 * sqrt(4 * limit / sigma):
        X.append(X[-1] + h)
        h *= 1.25
    n = len(X)
    a, b, c = np.zeros(n), np.ones(n), np.zeros(n)
    for i in range(1, n - 1):
        left, right = X[i] - X[i - 1], X[i + 1] - X[i]
        a[i] = -2 * dT / (left * (left + right))
        c[i] = -2 * dT / (right * (left + right))
        b[i] = 1 - a[i] - c[i]
    c[0] = -1.0

    forward = np.arange(limit, -limit, -dtheta)
    thetas = np.concatenate([forward, -forward])
    C, flux = np.ones(n), []
    for theta in thetas:
        k_red, k_ox = K0 * exp(-alpha * theta), K0 * exp((1 - alpha) * theta)
        b[0] = 1 + X[1] * (k_red + k_ox)
        C[0] = X[1] * k_ox
        C = thomas(a, b, c, C)
        flux.append(-(C[1] - C[0]) / X[1])
    return thetas, np.array(flux)


def run(scan_rates, K0, alpha, dtheta):
    curves, separation = [], []
    for sigma in scan_rates:
        theta, J = voltammogram(sigma, K0, alpha, dtheta)
        curves.append(J / sqrt(sigma))
        separation.append(25.69 * (theta[J.argmax()] - theta[J.argmin()]))  # mV
    return np.stack(curves), np.array(separation)
