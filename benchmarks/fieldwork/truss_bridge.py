"""Member force envelopes and deflection of a plane truss bridge under a moving lorry, by direct stiffness."""

import numpy as np

KIND = "linalg"

E_STEEL = 210e9
DENSITY = 7850.0


def inputs(size, rng):
    panels, designs = {"small": (3, 1), "medium": (24, 14), "large": (48, 64)}[size]
    nodes, members = [], []
    for i in range(panels + 1):
        depth = 4.0 + 0.35 * panels * np.sin(np.pi * i / panels)
        nodes += [(4.0 * i, 0.0), (4.0 * i, depth)]
        members.append((2 * i, 2 * i + 1))
    for i in range(panels):
        members += [(2 * i, 2 * i + 2), (2 * i + 1, 2 * i + 3)]
        members.append((2 * i + 1, 2 * i + 2) if i < panels // 2 else (2 * i, 2 * i + 3))
    areas = rng.uniform(0.01, 0.03, (designs, len(members)))
    return np.array(nodes), np.array(members), areas, np.array([70e3, 115e3, 115e3])


def geometry(nodes, i, j):
    d = nodes[j] - nodes[i]
    length = np.linalg.norm(d)
    c, s = d / length
    return length, np.array([-c, -s, c, s]), [2 * i, 2 * i + 1, 2 * j, 2 * j + 1]


def analyse(nodes, members, area, axles):
    ndof = 2 * len(nodes)
    K = np.zeros((ndof, ndof))
    dead = np.zeros(ndof)
    for m, (i, j) in enumerate(members):
        length, t, dofs = geometry(nodes, i, j)
        K[np.ix_(dofs, dofs)] += E_STEEL * area[m] / length * np.outer(t, t)
        dead[[2 * i + 1, 2 * j + 1]] -= 0.5 * 9.81 * DENSITY * area[m] * length

    deck = np.arange(0, len(nodes), 2)
    positions = len(deck) - len(axles) + 1
    F = np.tile(dead[:, None], (1, positions))
    for p in range(positions):
        F[2 * deck[p : p + len(axles)] + 1, p] -= axles

    free = np.ones(ndof, dtype=bool)
    free[[0, 1, 2 * deck[-1] + 1]] = False  # pin and roller
    U = np.zeros_like(F)
    U[free] = np.linalg.solve(K[free][:, free], F[free])

    envelope = np.empty((len(members), 2))
    for m, (i, j) in enumerate(members):
        length, t, dofs = geometry(nodes, i, j)
        force = E_STEEL * area[m] / length * (t @ U[dofs])
        envelope[m] = force.min(), force.max()
    return {
        "envelope_kN": envelope / 1e3,
        "sag_mm": -1e3 * U[1::2].min(),
        "utilisation": np.max(np.abs(envelope).max(axis=1) / area) / 355e6,
    }


def run(nodes, members, areas, axles):
    return [analyse(nodes, members, area, axles) for area in areas]
