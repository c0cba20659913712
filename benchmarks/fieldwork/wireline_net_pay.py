"""Quick-look petrophysics on wireline logs: shale volume, porosity, Simandoux saturation and net pay."""

import numpy as np

KIND = "elementwise"

NULL = -999.25
PARAMS = {"rho_ma": 2.65, "rho_fl": 1.0, "rho_sh": 2.45, "nphi_sh": 0.33, "r_sh": 2.5, "rw25": 0.11, "m": 2.0, "n": 2.1}
CUTOFFS = {"vsh": 0.4, "phie": 0.08, "sw": 0.6}


def inputs(size, rng):
    nwells, n = {"small": (1, 500), "medium": (20, 18000), "large": (90, 24000)}[size]
    wells = {}
    for w in range(nwells):
        shale = np.repeat(rng.beta(0.7, 0.9, n // 20), 20)
        phi = (1 - shale) * rng.normal(0.22, 0.015, n)
        logs = {
            "DEPT": 900 + 0.1524 * np.arange(n),
            "GR": 25 + 110 * shale + rng.normal(0, 4, n),
            "RHOB": 2.65 - 1.65 * phi - 0.2 * shale,
            "NPHI": phi + 0.33 * shale + rng.normal(0, 0.01, n),
            "RT": np.exp(0.8 + (1 - shale) * np.repeat(rng.uniform(-1, 4, n // 100), 100)),
        }
        for curve in ("GR", "RHOB"):
            logs[curve][rng.random(n) < 0.01] = NULL
        wells[f"15/9-{w + 1}"] = logs
    return wells, PARAMS


def patch_nulls(depth, curve):
    bad = curve == NULL
    out = curve.copy()
    out[bad] = np.interp(depth[bad], depth[~bad], curve[~bad])
    return out


def evaluate(logs, p):
    z = logs["DEPT"]
    gr, rhob, nphi, rt = (patch_nulls(z, logs[c]) for c in ("GR", "RHOB", "NPHI", "RT"))
    clean, shale = np.percentile(gr, (5, 95))
    vsh = 0.33 * (2 ** (2 * np.clip((gr - clean) / (shale - clean), 0, 1)) - 1)  # Larionov
    phid = (p["rho_ma"] - rhob - vsh * (p["rho_ma"] - p["rho_sh"])) / (p["rho_ma"] - p["rho_fl"])
    phin = nphi - vsh * p["nphi_sh"]
    phie = np.where(phin < phid, np.sqrt((phin**2 + phid**2) / 2), (phin + phid) / 2).clip(0.005, 0.4)
    rw = p["rw25"] * (25 + 21.5) / (8 + 0.031 * z + 21.5)  # Arps
    a, b = phie ** p["m"] / rw, vsh / p["r_sh"]
    sw = np.ones_like(z)
    for _ in range(8):
        sw -= (a * sw ** p["n"] + b * sw - 1 / rt) / (p["n"] * a * sw ** (p["n"] - 1) + b)
    sw = np.minimum(sw, 1.0)
    perm = 8581 * phie**4.4 / sw**2
    pay = (vsh < CUTOFFS["vsh"]) & (phie > CUTOFFS["phie"]) & (sw < CUTOFFS["sw"])
    edges = np.diff(pay.astype(np.int8), prepend=0, append=0)
    beds = (np.flatnonzero(edges == -1) - np.flatnonzero(edges == 1)) * (z[1] - z[0])
    return {
        "net_pay": beds[beds > 0.5].sum(),
        "thickest_bed": beds.max(initial=0.0),
        "hc_column": np.sum(phie * (1 - sw), where=pay) * (z[1] - z[0]),
        "k_geomean": np.exp(np.log(perm[pay]).mean()),
    }


def run(wells, params):
    return {name: evaluate(logs, params) for name, logs in wells.items()}
