"""Impulses, loading rates, centre-of-pressure paths and left-right symmetry from walking force-plate trials."""

import numpy as np

KIND = "reduction"
G = 9.81


def inputs(size, rng):
    subjects, steps, samples = {"small": (2, 4, 40), "medium": (24, 30, 600), "large": (70, 48, 600)}[size]
    phase = np.linspace(0, 1, samples)
    mass = rng.uniform(52, 98, subjects)
    shape = (subjects, 2, steps, samples)
    load = G * mass[:, None, None, None] * rng.normal(1, 0.04, shape[:3] + (1,))
    vertical = load * (0.06 + 1.05 * np.sin(np.pi * phase) + 0.35 * np.sin(3 * np.pi * phase))
    fore_aft = -0.2 * load * np.sin(2 * np.pi * phase)
    force = np.stack([fore_aft, 0.05 * vertical, vertical], axis=-1) + rng.normal(0, 1.5, shape + (3,))
    moment_x = vertical * 0.02 * np.sin(np.pi * phase) + rng.normal(0, 0.05, shape)
    moment_y = -vertical * 0.22 * phase + rng.normal(0, 0.05, shape)
    return force, moment_x, moment_y, mass, 0.65 / samples


def symmetry_index(values):
    left, right = values[:, 0].mean(axis=-1), values[:, 1].mean(axis=-1)
    return 200 * (left - right) / (np.abs(left) + np.abs(right))


def run(force, moment_x, moment_y, mass, dt):
    in_weights = force / (G * mass)[:, None, None, None, None]
    fore_aft, vertical = in_weights[..., 0], in_weights[..., 2]
    half = vertical.shape[-1] // 2
    cop_x, cop_y = -moment_y / force[..., 2], moment_x / force[..., 2]
    per_step = {
        "weight_acceptance": vertical[..., :half].max(axis=-1),
        "push_off": vertical[..., half:].max(axis=-1),
        "loading_rate": np.diff(vertical[..., : half // 2], axis=-1).max(axis=-1) / dt,
        "braking": np.trapezoid(np.minimum(fore_aft, 0), dx=dt, axis=-1),
        "propulsion": np.trapezoid(np.maximum(fore_aft, 0), dx=dt, axis=-1),
        "cop_path": np.hypot(np.diff(cop_x), np.diff(cop_y)).sum(axis=-1),
        "cop_width": np.ptp(cop_y, axis=-1),
    }
    ensemble = vertical.mean(axis=2)
    variability = np.sqrt(vertical.var(axis=2, ddof=1).mean(axis=-1)) / ensemble.mean(axis=-1)
    summary = {name: (values.mean(axis=(1, 2)), symmetry_index(values)) for name, values in per_step.items()}
    return summary, ensemble, variability
