"""Gain tilt and OSNR of a WDM comb along a chain of erbium-doped fibre amplifiers (Giles model)."""

from dataclasses import dataclass, field

import numpy as np

KIND = "slice-loop"

H, C = 6.62607e-34, 2.99792e8


def gaussians(nm, *terms):
    return sum(a * np.exp(-(((nm - centre) / width) ** 2)) for a, centre, width in terms)


@dataclass
class DopedFibre:
    nm: np.ndarray  # pump first
    length: float = 9.0
    zeta: float = 4.2e15  # saturation parameter, 1/(m s)
    alpha: np.ndarray = field(init=False)
    gstar: np.ndarray = field(init=False)

    def __post_init__(self):
        self.alpha = gaussians(self.nm, (4.5, 980, 10), (3.0, 1530, 6), (3.6, 1522, 42)) / 4.343
        self.gstar = self.alpha * np.exp(H * C / (1.38e-23 * 295) * 1e9 * (1 / 1531 - 1 / self.nm))  # McCumber
        self.gstar[0] = 0.0

    @property
    def photon_energy(self):
        return H * C / (self.nm * 1e-9)

    def amplify(self, power, ase, nz, bandwidth=50e9):
        dz, hv = self.length / nz, self.photon_energy
        inversion = np.empty(nz)
        for k in range(nz):
            flux = (power + ase) / (hv * self.zeta)
            n2 = inversion[k] = flux.dot(self.alpha) / (1 + flux.dot(self.alpha + self.gstar))
            step = np.exp(((self.alpha + self.gstar) * n2 - self.alpha) * dz)
            power = power * step
            ase = ase * step + self.gstar * n2 * hv * bandwidth * dz * (1 + step)
        return power, ase, inversion.mean()


def inputs(size, rng):
    channels, spans, nz = {"small": (8, 2, 25), "medium": (80, 16, 250), "large": (96, 90, 700)}[size]
    return np.linspace(1530, 1562, channels), rng.normal(-19, 0.3, channels), rng.uniform(16, 19, spans), nz


def run(channels_nm, launch_dbm, span_loss_db, nz, pump_w=0.12):
    fibre = DopedFibre(np.insert(channels_nm, 0, 980.0))
    power = np.insert(1e-3 * 10 ** (launch_dbm / 10), 0, pump_w)
    ase = np.zeros_like(power)
    tilt, inversions = [], []
    for span, loss in enumerate(span_loss_db, start=1):
        power[0], ase[0] = pump_w, 0.0
        power, ase, n2 = fibre.amplify(power, ase, nz)
        dbm = 10 * np.log10(power[1:] * 1e3)
        tilt.append(np.ptp(dbm))
        inversions.append(n2)
        attenuation = loss + (dbm - dbm.mean() if span % 2 == 0 else 0.0)  # equaliser at every other site
        for spectrum in (power, ase):
            spectrum[1:] *= 10 ** (-attenuation / 10)
    return dbm, 10 * np.log10(4 * power[1:] / ase[1:]), np.array(tilt), np.array(inversions)
