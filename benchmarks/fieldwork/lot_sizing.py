"""Wagner-Whitin dynamic lot sizing with a shelf-life limit, and recovery of the order plan."""

import numpy as np

KIND = "scalar-loop"


def inputs(size, rng):
    n = {"small": 24, "medium": 8000, "large": 80_000}[size]
    return rng.poisson(40, n), rng.integers(200, 500, n), rng.integers(8, 13, n), 2, 12


def run(demand, setup, unit_cost, holding, shelf_life):
    T = len(demand)
    best = np.zeros(T + 1, dtype=np.int64)
    last_order = np.zeros(T + 1, dtype=int)
    for t in range(1, T + 1):
        qty = carry = 0
        cheapest = None
        for j in range(t - 1, max(t - shelf_life, 0) - 1, -1):
            carry += holding * qty
            qty += demand[j]
            cost = best[j] + setup[j] + unit_cost[j] * qty + carry
            if cheapest is None or cost < cheapest:
                cheapest = cost
                last_order[t] = j
        best[t] = cheapest
    orders = np.zeros_like(demand)
    t = T
    while t > 0:
        j = last_order[t]
        orders[j] = demand[j:t].sum()
        t = j
    return best[-1], orders, np.cumsum(orders - demand)
