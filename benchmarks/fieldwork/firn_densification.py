"""Lagrangian firn column at an ice-core site: Herron-Langway compaction, close-off depth and gas-ice age offset."""

import numpy as np

KIND = "slice-loop"

R = 8.314
RHO_ICE = 917.0
RHO_SNOW = 350.0


def inputs(size, rng):
    nlayers, nyears = {"small": (120, 12), "medium": (1500, 700), "large": (4000, 6000)}[size]
    warming = 6.0 / (1 + np.exp(-np.linspace(-6, 6, nyears)))
    temp = 238.0 + warming + rng.normal(0, 0.7, nyears)
    accum = 0.2 * np.exp(0.05 * warming) * rng.lognormal(0, 0.1, nyears)  # m w.e. / yr
    return temp, accum, nlayers


def rate_constant(rho, T, acc):
    k0 = 11.0 * np.exp(-10160.0 / (R * T))
    k1 = 575.0 * np.exp(-21400.0 / (R * T))
    return np.where(rho < 550.0, k0 * acc, k1 * np.sqrt(acc))


def run(temp, accum, nlayers):
    age = np.arange(nlayers) * 1.0
    mass = np.full(nlayers, 1000 * accum[0])
    rho = RHO_ICE - (RHO_ICE - RHO_SNOW) * np.exp(-age / 130.0)
    T = np.full(nlayers, temp[0])

    close_off, delta_age, air_content = [], [], []
    for yr in range(len(temp)):
        # bury everything by one annual layer
        for field, top in ((mass, 1000 * accum[yr]), (rho, RHO_SNOW), (T, temp[yr])):
            field[1:] = field[:-1]
            field[0] = top
        T[1:-1] += 0.4 * (rho[1:-1] / RHO_ICE) ** 2 * (T[2:] - 2 * T[1:-1] + T[:-2])
        T[-1] = T[-2]

        mean_acc = accum[max(0, yr - 30) : yr + 1].mean()
        rho += (RHO_ICE - rho) * (1 - np.exp(-rate_constant(rho, T, mean_acc)))
        dz = mass / rho
        depth = np.cumsum(dz) - dz / 2

        rho_co = 1 / (1 / RHO_ICE + 6.95e-7 * T.mean() - 4.3e-5)  # Martinerie
        envelope = np.maximum.accumulate(rho)
        close_off.append(np.interp(rho_co, envelope, depth))
        delta_age.append(np.interp(rho_co, envelope, age))
        air_content.append(np.sum(dz * (1 - rho / RHO_ICE)))

    close_off = np.array(close_off)
    d15n = 1000 * np.expm1(1e-3 * 9.81 * close_off / (R * temp))
    return rho, close_off, np.array(delta_age), np.array(air_content), d15n
