"""Waiting times and abandonment in a call centre, replayed call by call for several staffing levels."""

import heapq

import numpy as np

KIND = "scalar-loop"


def inputs(size, rng):
    calls = {"small": 60, "medium": 20_000, "large": 200_000}[size]
    gaps = rng.exponential(9.0, calls) / (1 + 0.25 * np.sin(np.arange(calls) / 400))
    return np.cumsum(gaps), rng.lognormal(5.2, 0.6, calls), rng.exponential(150, calls), [22, 25, 28, 31]


def replay(arrival, handle, patience, agents):
    free_at = [0.0] * agents
    wait = np.zeros(len(arrival))
    lost = np.zeros(len(arrival), dtype=bool)
    for i, t in enumerate(arrival):
        delay = max(free_at[0] - t, 0.0)
        if delay > patience[i]:
            lost[i] = True
            wait[i] = patience[i]
            continue
        wait[i] = delay
        heapq.heapreplace(free_at, t + delay + handle[i])
    return wait, lost


def delay_probability(load, agents):
    if load >= agents:
        return 1.0
    blocking = 1.0
    for k in range(1, agents + 1):
        blocking = load * blocking / (k + load * blocking)
    return agents * blocking / (agents - load * (1 - blocking))


def run(arrival, handle, patience, staffing):
    interval = (arrival // 1800).astype(int)
    offered = np.maximum(np.bincount(interval), 1)
    load = handle.sum() / arrival[-1]
    report = {}
    for agents in staffing:
        wait, lost = replay(arrival, handle, patience, agents)
        report[agents] = {
            "service_level": np.bincount(interval, weights=~lost & (wait <= 20)) / offered,
            "mean_wait": wait[~lost].mean(),
            "abandoned": lost.mean(),
            "occupancy": handle[~lost].sum() / (agents * arrival[-1]),
            "theory_delay": delay_probability(load, agents),
        }
    return report
