"""Peak deceleration, heat load and range of a returning capsule across its entry corridor."""

import numpy as np

KIND = "scalar-loop"

R_EARTH = 6.371e6
MU = 3.986004e14


def inputs(size, rng):
    cases, dt = {"small": (1, 20.0), "medium": (3, 1.1), "large": (12, 0.32)}[size]
    vehicle = {"mass": 5500.0, "area": 12.0, "cd": 1.3, "lift_to_drag": 0.3, "nose_radius": 4.7}
    angles = np.linspace(-2.0, -5.0, cases) + rng.normal(0, 0.05, cases)
    return vehicle, angles, 7650.0, dt, 300.0 if size == "small" else 520.0


def density(h):
    return 1.225 * np.exp(-h / 7200.0)


def dynamics(t, state, vehicle):
    h, v, gamma, _ = state
    r = R_EARTH + h
    g = MU / r**2
    drag = 0.5 * density(h) * v**2 * vehicle["cd"] * vehicle["area"] / vehicle["mass"]
    bank = np.radians(45.0 + 20.0 * np.tanh((t - 150.0) / 60.0))
    lift = vehicle["lift_to_drag"] * drag * np.cos(bank)
    return np.array(
        [
            v * np.sin(gamma),
            -drag - g * np.sin(gamma),
            lift / v + (v / r - g / v) * np.cos(gamma),
            v * np.cos(gamma) * R_EARTH / r,
        ]
    )


def rk4(f, t, y, dt, *args):
    k1 = f(t, y, *args)
    k2 = f(t + dt / 2, y + dt / 2 * k1, *args)
    k3 = f(t + dt / 2, y + dt / 2 * k2, *args)
    k4 = f(t + dt, y + dt * k3, *args)
    return y + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


def run(vehicle, entry_angles, speed, dt, t_max):
    corridor = []
    for angle in entry_angles:
        state = np.array([120e3, speed, np.radians(angle), 0.0])
        track = [state]
        for step in range(int(t_max / dt)):
            state = rk4(dynamics, step * dt, state, dt, vehicle)
            track.append(state)
            if state[0] < 10e3:  # drogue deployment
                break
        h, v, _, downrange = np.array(track).T
        flux = 1.7415e-4 * np.sqrt(density(h) / vehicle["nose_radius"]) * v**3
        corridor.append(
            {
                "peak_g": np.max(-np.gradient(v, dt)) / 9.81,
                "peak_flux_W_cm2": flux.max() / 1e4,
                "heat_load_MJ_m2": flux.sum() * dt / 1e6,
                "range_km": downrange[-1] / 1e3,
            }
        )
    return corridor
