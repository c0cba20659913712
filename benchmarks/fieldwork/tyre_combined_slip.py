"""Pacejka magic-formula tyre forces under combined slip for the four wheels of a car over a logged test drive."""

import numpy as np

KIND = "elementwise"


def inputs(size, rng):
    n = {"small": 40, "medium": 70_000, "large": 500_000}[size]
    tyre = {
        "Fz0": 4000.0,
        "mu_x": 1.15,
        "mu_y": 1.02,
        "load_sensitivity": -0.09,
        "Cx": 1.65,
        "Cy": 1.3,
        "Ex": 0.4,
        "Ey": -0.8,
        "Kx": 21.0,
        "Ky": 17.0,
        "trail": 0.035,
    }
    return rng.normal(0, 0.05, (n, 4)), rng.normal(0, 4, (n, 4)), rng.normal(0, 2.5, n), rng.normal(0, 3, n), tyre


def magic(x, B, C, D, E):
    return D * np.sin(C * np.arctan(B * x - E * (B * x - np.arctan(B * x))))


def wheel_loads(ax, ay, mass=1500.0, height=0.52, wheelbase=2.7, track=1.55):
    pitch, roll = mass * ax * height / (2 * wheelbase), mass * ay * height / (2 * track)
    loads = mass * 9.81 / 4 + np.column_stack([-pitch - roll, -pitch + roll, pitch - roll, pitch + roll])
    return np.maximum(loads, 50.0)


def run(kappa, slip_angle_deg, ax, ay, tyre):
    alpha, fz = np.radians(slip_angle_deg), wheel_loads(ax, ay)
    grip = fz * (1 + tyre["load_sensitivity"] * (fz / tyre["Fz0"] - 1))
    dx, dy = tyre["mu_x"] * grip, tyre["mu_y"] * grip
    cornering = tyre["Ky"] * tyre["Fz0"] * np.sin(2 * np.arctan(fz / (1.8 * tyre["Fz0"])))
    fx = magic(kappa, tyre["Kx"] * fz / (tyre["Cx"] * dx), tyre["Cx"], dx, tyre["Ex"])
    fy = magic(np.tan(alpha), cornering / (tyre["Cy"] * dy), tyre["Cy"], dy, tyre["Ey"])
    fx *= np.cos(np.arctan(12 * np.cos(np.arctan(10 * kappa)) * alpha))
    fy *= np.cos(np.arctan(7 * np.cos(np.arctan(9 * alpha)) * kappa))
    aligning = -tyre["trail"] * np.cos(1.1 * np.arctan(9 * alpha)) * fy
    return fx, fy, aligning, np.hypot(fx / dx, fy / dy)
