"""Delay on a motorway with and without feedback ramp metering, from a cell transmission model."""

import numpy as np

KIND = "slice-loop"

FREE_SPEED = 105.0  # km/h
WAVE_SPEED = 20.0
LANE_CAPACITY = 2050.0  # veh/h
JAM = 125.0  # veh/km/lane
DX = 0.4
DT = 10 / 3600


def inputs(size, rng):
    cells, steps = {"small": (12, 6), "medium": (80, 960), "large": (320, 8280)}[size]
    lanes = np.full(cells, 3.0)
    lanes[: cells // 4] = 4.0
    ramps = np.arange(5, cells - 2, 8)
    peak = 0.6 + 0.4 * np.sin(np.pi * np.arange(steps) / steps) ** 2
    mainline = 5600 * peak * rng.normal(1, 0.04, steps)
    ramp_demand = peak[:, None] * rng.uniform(700, 1200, len(ramps)) * rng.normal(1, 0.08, (steps, len(ramps)))
    exits = np.zeros(cells)
    exits[ramps - 2] = rng.uniform(0.08, 0.13, len(ramps))
    return lanes, ramps, exits, mainline, ramp_demand


def simulate(lanes, ramps, exits, mainline, ramp_demand, gain):
    steps = len(mainline)
    capacity = LANE_CAPACITY * lanes
    rho = np.zeros((steps + 1, len(lanes)))
    rho[0] = 12.0 * lanes
    queue = np.zeros(len(ramps))
    rate = np.full(len(ramps), 1800.0)
    entry_queue = waiting = distance = 0.0

    for t in range(steps):
        k = rho[t]
        send = np.minimum(FREE_SPEED * k, capacity)
        room = np.minimum(WAVE_SPEED * (JAM * lanes - k), capacity)
        if gain and t % 6 == 0:
            rate = np.clip(rate + gain * (18.5 - k[ramps] / lanes[ramps]), 240, 1800)
        merging = np.minimum(np.minimum(ramp_demand[t] + queue / DT, rate), 0.4 * room[ramps])
        room[ramps] -= merging

        out = send.copy()
        out[:-1] = np.minimum(send[:-1], room[1:] / (1 - exits[:-1]))
        entering = min(mainline[t] + entry_queue / DT, room[0])
        inflow = np.concatenate(([entering], out[:-1] * (1 - exits[:-1])))
        inflow[ramps] += merging
        rho[t + 1] = k + DT / DX * (inflow - out)

        queue += DT * (ramp_demand[t] - merging)
        entry_queue += DT * (mainline[t] - entering)
        waiting += DT * (queue.sum() + entry_queue)
        distance += DT * DX * out.sum()

    on_road = rho[:-1].sum() * DX * DT
    return {"vehicle_hours": on_road + waiting, "mean_speed": distance / on_road, "peak_density": rho.max(0) / lanes}


def run(lanes, ramps, exits, mainline, ramp_demand):
    scenarios = {"open": 0.0, "metered": 40.0}
    return {name: simulate(lanes, ramps, exits, mainline, ramp_demand, gain) for name, gain in scenarios.items()}
