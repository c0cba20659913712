"""Inviscid lift and pressure distributions of four-digit airfoil sections by a source and vortex panel method."""

import numpy as np

KIND = "linalg"


def inputs(size, rng):
    count, half, angles = {"small": (1, 8, 2), "medium": (10, 90, 13), "large": (30, 170, 21)}[size]
    sections = [(rng.uniform(0.01, 0.05), rng.uniform(0.3, 0.5), rng.uniform(0.09, 0.16)) for _ in range(count)]
    return sections, half, np.linspace(-2, 10, angles)


def outline(m, p, t, half):
    x = 0.5 * (1 - np.cos(np.linspace(0, np.pi, half + 1)))
    thick = 5 * t * (0.2969 * np.sqrt(x) - 0.126 * x - 0.3516 * x**2 + 0.2843 * x**3 - 0.1036 * x**4)
    camber = np.where(x < p, m / p**2 * (2 * p * x - x**2), m / (1 - p) ** 2 * (1 - 2 * p + 2 * p * x - x**2))
    return np.r_[x[::-1], x[1:]], np.r_[(camber - thick)[::-1], (camber + thick)[1:]]


def solve_section(x, y, alpha):
    n = len(x) - 1
    length = np.hypot(np.diff(x), np.diff(y))
    theta = np.arctan2(np.diff(y), np.diff(x))
    dx = 0.5 * (x[1:] + x[:-1])[:, None] - x
    dy = 0.5 * (y[1:] + y[:-1])[:, None] - y
    r = np.hypot(dx, dy)
    log_r = np.log(r[:, 1:] / r[:, :-1])
    beta = np.arctan2(dy[:, 1:] * dx[:, :-1] - dx[:, 1:] * dy[:, :-1], dx[:, 1:] * dx[:, :-1] + dy[:, 1:] * dy[:, :-1])
    np.fill_diagonal(beta, np.pi)
    turn = np.subtract.outer(theta, theta)
    normal = (np.sin(turn) * log_r + np.cos(turn) * beta) / (2 * np.pi)
    tangent = (np.sin(turn) * beta - np.cos(turn) * log_r) / (2 * np.pi)

    a = np.zeros((n + 1, n + 1))
    a[:n, :n] = normal
    a[:n, n] = -tangent.sum(axis=1)
    a[n, :n] = tangent[0] + tangent[-1]
    a[n, n] = normal[[0, -1]].sum()
    incidence = theta[:, None] - alpha
    rhs = np.vstack([np.sin(incidence), -np.cos(incidence[0]) - np.cos(incidence[-1])])
    strength = np.linalg.solve(a, rhs)
    speed = np.cos(incidence) + tangent @ strength[:n] + np.outer(normal.sum(axis=1), strength[n])
    return 2 * strength[n] * length.sum(), 1 - speed**2


def run(sections, half, alpha_deg):
    polars = []
    for m, p, t in sections:
        cl, cp = solve_section(*outline(m, p, t, half), np.radians(alpha_deg))
        slope, offset = np.polyfit(alpha_deg, cl, 1)
        polars.append({"cl": cl, "cp_min": cp.min(axis=0), "zero_lift_angle": -offset / slope})
    return polars
