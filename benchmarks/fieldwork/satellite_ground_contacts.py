"""Passes of a low-orbit constellation over ground stations and the data volume each station can receive."""

from dataclasses import dataclass

import numpy as np

KIND = "program"
MU, EARTH_RADIUS, J2, SPIN = 398600.44, 6378.137, 1.08263e-3, 7.292115e-5


@dataclass
class Orbit:
    a: float
    e: float
    inclination: float
    node: float
    anomaly: float

    def earth_fixed(self, t):
        motion = np.sqrt(MU / self.a**3)
        drift = -1.5 * J2 * motion * (EARTH_RADIUS / (self.a * (1 - self.e**2))) ** 2 * np.cos(self.inclination)
        eccentric = mean = self.anomaly + motion * t
        for _ in range(3):
            eccentric = mean + self.e * np.sin(eccentric)
        p, q = self.a * (np.cos(eccentric) - self.e), self.a * np.sqrt(1 - self.e**2) * np.sin(eccentric)
        node = self.node + (drift - SPIN) * t
        c, s, level = np.cos(node), np.sin(node), q * np.cos(self.inclination)
        return np.column_stack([p * c - level * s, p * s + level * c, q * np.sin(self.inclination)])


def inputs(size, rng):
    count, samples = {"small": (1, 200), "medium": (22, 5760), "large": (72, 17_280)}[size]
    orbits = [Orbit(*rng.uniform([6900, 0.001, 1.5, 0, 0], [7200, 0.01, 1.72, 6.28, 6.28])) for _ in range(count)]
    stations = {"Svalbard": (78.2, 15.4), "Troll": (-72.0, 2.5), "Fairbanks": (64.8, -147.7), "Matera": (40.6, 16.7)}
    return orbits, stations, 30.0 * np.arange(samples), 8.0


def zenith_vector(latitude, longitude):
    lat, lon = np.radians([latitude, longitude])
    return np.array([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


def run(orbits, stations, t, mask_angle):
    passes, gigabits = [], dict.fromkeys(stations, 0.0)
    for number, orbit in enumerate(orbits):
        position = orbit.earth_fixed(t)
        for name, site in stations.items():
            up = zenith_vector(*site)
            sight = position - EARTH_RADIUS * up
            distance = np.linalg.norm(sight, axis=1)
            elevation = np.degrees(np.arcsin(sight @ up / distance))
            edges = np.diff((elevation > mask_angle).astype(int), prepend=0, append=0)
            for rise, end in zip(np.flatnonzero(edges == 1), np.flatnonzero(edges == -1)):
                snr_db = 78 - 20 * np.log10(distance[rise:end]) - 0.3 / np.sin(np.radians(elevation[rise:end]))
                gigabits[name] += 0.1 * np.log2(1 + 10 ** (snr_db / 10)).sum() * (t[1] - t[0])
                passes.append((t[rise], number, t[end - 1] - t[rise], elevation[rise:end].max()))
    return np.array(sorted(passes)), gigabits
