"""Evacuate a concourse: shortest-path routing to the exits and density-limited flow between floor cells."""

import heapq

import numpy as np

KIND = "indexing"
RTOL = 1e-7

MOVES = [(-1, 0), (1, 0), (0, -1), (0, 1)]
JAM = 5.4  # persons per square metre


def inputs(size, rng):
    rows, cols, steps = {"small": (8, 14, 15), "medium": (45, 110, 300), "large": (110, 300, 900)}[size]
    wall = np.ones((rows, cols), dtype=bool)
    wall[1:-1, 1:-1] = False
    wall[3:-2:6, 4:-2:7] = True
    exits = [(0, c) for c in range(3, cols - 1, 22)] + [(rows - 1, cols // 2)]
    for door in exits:
        wall[door] = False
    return wall, exits, rng.uniform(1.0, 1.2, wall.shape), rng.uniform(0, 1.4, wall.shape) * ~wall, steps


def route(wall, exits, effort):
    rows, cols = wall.shape
    dist = np.full(wall.shape, np.inf)
    towards = np.arange(wall.size).reshape(wall.shape)
    queue = []
    for door in exits:
        dist[door] = 0.0
        heapq.heappush(queue, (0.0, door))
    while queue:
        d, (r, c) = heapq.heappop(queue)
        if d > dist[r, c]:
            continue
        for dr, dc in MOVES:
            rr, cc = r + dr, c + dc
            if not (0 <= rr < rows and 0 <= cc < cols) or wall[rr, cc]:
                continue
            if (new := d + effort[rr, cc]) < dist[rr, cc]:
                dist[rr, cc], towards[rr, cc] = new, r * cols + c
                heapq.heappush(queue, (new, (rr, cc)))
    return dist, towards.ravel()


def weidmann_flow(rho):
    return 1.34 * rho * (1 - np.exp(-1.913 * (1 / np.maximum(rho, 1e-6) - 1 / JAM)))


def run(wall, exits, effort, crowd, steps, dt=0.4):
    dist, nxt = route(wall, exits, effort)
    doors = np.ravel_multi_index(tuple(zip(*exits)), wall.shape)
    rho = crowd.flatten()
    crush = np.zeros(rho.size)
    escaped = np.zeros((steps, len(exits)))
    for step in range(steps):
        escaped[step], rho[doors] = rho[doors], 0.0
        demand = dt * weidmann_flow(np.minimum(rho, 1.75))
        room = dt * weidmann_flow(np.clip(rho, 1.75, JAM))
        wanted = np.bincount(nxt, demand, rho.size)
        moved = demand * np.minimum(1, room / (wanted + 1e-12))[nxt]
        rho += np.bincount(nxt, moved, rho.size) - moved
        crush[rho > 4] += dt
    return escaped.cumsum(axis=0), crush.reshape(wall.shape), dist[np.isfinite(dist)].max(), rho.sum()
