"""Bus voltages and line losses of an AC network over a load profile, by a full-Jacobian load flow."""

import numpy as np

KIND = "linalg"


def inputs(size, rng):
    nbus, hours = {"small": (5, 1), "medium": (40, 84), "large": (72, 360)}[size]
    frm = np.concatenate([np.arange(nbus), np.arange(0, nbus, 3)])
    hop = np.concatenate([np.ones(nbus, dtype=int), rng.integers(2, nbus - 1, len(frm) - nbus)])
    x = rng.uniform(0.02, 0.06, len(frm))
    lines = {"from": frm, "to": (frm + hop) % nbus, "z": x * (0.25 + 1j), "b": 0.2 * x}
    demand = rng.uniform(0.05, 0.2, nbus) * (1 + 0.3j)
    generators = np.arange(0, nbus, 4)
    profile = 0.8 + 0.25 * np.sin(2 * np.pi * np.arange(hours) / 24) + rng.normal(0, 0.02, hours)
    return lines, demand, generators, profile


def admittance(lines, nbus):
    Y = np.zeros((nbus, nbus), dtype=complex)
    for f, t, z, b in zip(lines["from"], lines["to"], lines["z"], lines["b"]):
        y = 1 / z
        Y[f, f] += y + 0.5j * b
        Y[t, t] += y + 0.5j * b
        Y[f, t] -= y
        Y[t, f] -= y
    return Y


def solve_case(Y, S, vm, pq, iterations=4):
    va = np.zeros(len(S))
    vm = vm.copy()
    pvpq = np.arange(1, len(S))
    for _ in range(iterations):
        V = vm * np.exp(1j * va)
        current = Y @ V
        mismatch = V * np.conj(current) - S
        dS_dva = 1j * V[:, None] * np.conj(np.diag(current) - Y * V)
        dS_dvm = V[:, None] * np.conj(Y * (V / vm)) + np.diag(np.conj(current) * V / vm)
        J = np.block(
            [
                [dS_dva[np.ix_(pvpq, pvpq)].real, dS_dvm[np.ix_(pvpq, pq)].real],
                [dS_dva[np.ix_(pq, pvpq)].imag, dS_dvm[np.ix_(pq, pq)].imag],
            ]
        )
        step = np.linalg.solve(J, -np.r_[mismatch[pvpq].real, mismatch[pq].imag])
        va[pvpq] += step[: len(pvpq)]
        vm[pq] += step[len(pvpq) :]
    return vm * np.exp(1j * va)


def run(lines, demand, generators, profile):
    nbus = len(demand)
    Y = admittance(lines, nbus)
    pq = np.delete(np.arange(nbus), generators)
    flat = np.ones(nbus)
    flat[generators] = 1.02
    voltages, losses = [], []
    for level in profile:
        S = -level * demand
        S[generators] += level * demand.real.sum() / len(generators)
        V = solve_case(Y, S, flat, pq)
        flow = (V[lines["from"]] - V[lines["to"]]) / lines["z"]
        losses.append(100 * np.sum(np.abs(flow) ** 2 * lines["z"].real))
        voltages.append(V)
    voltages = np.array(voltages)
    return np.abs(voltages).min(axis=0), np.angle(voltages, deg=True), np.array(losses)
