"""Consumption-based carbon accounts and carbon-tax price effects from a multi-regional input-output table."""

import numpy as np

KIND = "linalg"


def inputs(size, rng):
    regions, sectors = {"small": (3, 5), "medium": (21, 35), "large": (35, 48)}[size]
    n = regions * sectors
    home = np.kron(np.eye(regions), np.ones((sectors, 1)))
    flows = rng.lognormal(0, 1, (n, n)) * (0.04 + home @ home.T)
    demand = rng.lognormal(0, 0.5, (n, regions)) * (0.04 + home) * 3 * sectors
    return flows, demand, rng.lognormal(3, 1, n), rng.uniform(0, 0.1, regions)


def run(flows, demand, emissions, tax):
    n, regions = demand.shape
    sectors = n // regions
    output = flows.sum(axis=1) + demand.sum(axis=1)
    technical = flows / output
    leontief = np.linalg.inv(np.eye(n) - technical)
    intensity = emissions / output
    multipliers = intensity @ leontief
    embodied = (intensity[:, None] * (leontief @ demand)).reshape(regions, sectors, regions).sum(axis=1)
    traded = embodied - np.diag(np.diag(embodied))

    tiers, upstream = [], demand
    for _ in range(6):
        tiers.append(intensity @ upstream)
        upstream = technical @ upstream

    extraction_loss = np.zeros(regions)
    for region in range(regions):
        own = slice(region * sectors, (region + 1) * sectors)
        extraction_loss[region] = multipliers[own] @ np.linalg.solve(leontief[own, own], output[own])

    price_rise = leontief.T @ (np.repeat(tax, sectors) * intensity)
    return {
        "footprint": embodied.sum(axis=0),
        "net_imports": traded.sum(axis=0) - traded.sum(axis=1),
        "tiers": np.vstack(tiers),
        "extraction_loss": extraction_loss,
        "backward_linkage": leontief.sum(axis=0) / leontief.mean() / n,
        "inflation": price_rise @ demand / demand.sum(axis=0),
    }
