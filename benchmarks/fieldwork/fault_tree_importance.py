"""Minimal cut sets of a fault tree, lognormal uncertainty on the top event and Fussell-Vesely importances."""

from functools import reduce

import numpy as np

KIND = "program"


def inputs(size, rng):
    systems, samples = {"small": (1, 200), "medium": (12, 12000), "large": (24, 40000)}[size]
    gates = {"TOP": ("or", [f"SYS{s}" for s in range(systems)])}
    events = {"GRID": (2e-2, 3.0), "DG_A": (3e-2, 3.0), "DG_B": (3e-2, 3.0)}
    for t in "AB":
        gates[f"BUS_{t}"] = ("and", ["GRID", f"DG_{t}"])
    for s in range(systems):
        gates[f"SYS{s}"] = ("and", [f"TRAIN{s}A", f"TRAIN{s}B"])
        events[f"CCF{s}"] = (2e-5, 10.0)
        for t in "AB":
            parts = [f"{part}{s}{t}" for part in ("PUMP", "MOV", "CHECK", "HX", "RELAY", "MAINT")]
            events.update({name: (10 ** rng.uniform(-4, -2), 5.0) for name in parts})
            gates[f"TRAIN{s}{t}"] = ("or", parts + [f"BUS_{t}", f"CCF{s}"])
    return gates, events, rng.standard_normal((len(events), samples))


def cut_sets(name, gates):
    if name not in gates:
        return [frozenset([name])]
    op, branches = gates[name]
    below = [cut_sets(b, gates) for b in branches]
    if op == "or":
        found = [cs for sets in below for cs in sets]
    else:
        found = reduce(lambda left, right: [a | b for a in left for b in right], below)
    minimal = []
    for cs in sorted(found, key=len):
        if not any(kept <= cs for kept in minimal):
            minimal.append(cs)
    return minimal


def run(gates, events, z):
    index = {name: i for i, name in enumerate(events)}
    median, error_factor = np.array(list(events.values())).T
    q = np.minimum(median[:, None] * np.exp(np.log(error_factor)[:, None] / 1.645 * z), 0.5)
    log_success = np.zeros(z.shape[1])
    share = np.zeros(len(events))
    mcs = cut_sets("TOP", gates)
    for cs in mcs:
        members = sorted(index[name] for name in cs)
        p = q[members].prod(axis=0)
        log_success += np.log1p(-p)
        share[members] += p.mean()
    top = -np.expm1(log_success)  # min-cut upper bound
    return top.mean(), np.quantile(top, [0.05, 0.5, 0.95]), share / top.mean(), np.bincount([len(cs) for cs in mcs])
