"""Watch circle and line tensions of a spread-moored floater, intact and with one chain broken."""

from math import asinh, cos, hypot, radians, sin, sqrt
from typing import NamedTuple

import numpy as np

KIND = "program"
RTOL = 1e-6


class Line(NamedTuple):
    anchor: np.ndarray
    length: float
    weight: float  # submerged, kN/m


def inputs(size, rng):
    nlines, nheadings = {"small": (6, 1), "medium": (9, 30), "large": (16, 240)}[size]
    angles = np.linspace(0, 2 * np.pi, nlines, endpoint=False) + 0.2
    lines = [Line(770 * np.array([cos(a), sin(a)]), 800 + rng.uniform(-2, 2), 1.9) for a in angles]
    return lines, 120.0, np.linspace(0, 360, nheadings, endpoint=False), 900.0


def span(line, H, depth):
    a = H / line.weight
    hanging = sqrt(depth * (depth + 2 * a))
    return line.length - hanging + a * asinh(hanging / a)


def horizontal_tension(line, distance, depth):
    """Return the tension and its derivative with respect to the anchor distance."""
    H = 300.0
    for _ in range(40):
        x = span(line, H, depth)
        stiffness = 0.01 * H / (span(line, 1.01 * H, depth) - x)
        if abs(distance - x) < 1e-9:
            break
        H = max(H + stiffness * (distance - x), 0.3 * H)
    return H, stiffness


def equilibrium(lines, depth, load):
    pos = np.zeros(2)
    for _ in range(7):
        force, K, tensions = load.copy(), np.zeros((2, 2)), []
        for line in lines:
            r = line.anchor - pos
            distance = hypot(*r)
            e = r / distance
            H, k = horizontal_tension(line, distance, depth)
            force += H * e
            K += (k - H / distance) * np.outer(e, e) + H / distance * np.eye(2)
            tensions.append(H + line.weight * depth)
        pos += np.linalg.solve(K, force)
    return pos, tensions


def run(lines, depth, headings, mean_load):
    out = {"intact": [], "damaged": []}
    for heading in headings:
        load = mean_load * np.array([cos(radians(heading)), sin(radians(heading))])
        pos, tensions = equilibrium(lines, depth, load)
        out["intact"].append([*pos, max(tensions)])
        worst = tensions.index(max(tensions))
        pos, tensions = equilibrium(lines[:worst] + lines[worst + 1 :], depth, load)
        out["damaged"].append([*pos, max(tensions)])
    return {case: np.array(rows) for case, rows in out.items()}
