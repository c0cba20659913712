"""Hourly dynamic rating of an overhead power line: conductor heat balance span by span, then sag at the actual load."""

from types import SimpleNamespace

import numpy as np

KIND = "elementwise"
RTOL = 1e-7

DRAKE = SimpleNamespace(d=0.0281, r25=7.28e-5, r75=8.69e-5, weight=15.97, ea=3.46e7, alpha=1.89e-5, emiss=0.8)


def inputs(size, rng):
    hours, spans = {"small": (24, 4), "medium": (2000, 40), "large": (8760, 130)}[size]
    day = np.sin(2 * np.pi * (np.arange(hours) - 6) / 24)
    weather = {
        "air": (15 + 7 * day + rng.normal(0, 3, hours))[:, None] - rng.uniform(0, 3, spans),
        "wind": 4 * rng.weibull(2, (hours, 1)) * rng.uniform(0.4, 1.1, spans),
        "direction": rng.vonmises(1.0, 1.5, (hours, 1)),
        "sun": 950 * np.maximum(day, 0)[:, None],
    }
    return weather, rng.uniform(0, np.pi, spans), rng.uniform(220, 380, spans), 700 + 200 * day


def resistance(tc):
    return DRAKE.r25 + (DRAKE.r75 - DRAKE.r25) * (tc - 25) / 50


def net_cooling(tc, wx, k_angle):
    """IEEE 738 convection + radiation - solar gain, W/m."""
    film = (tc + wx["air"]) / 2
    rise = np.maximum(tc - wx["air"], 0)
    mu = 1.458e-6 * (film + 273) ** 1.5 / (film + 383.4)
    rho = 1.293 / (1 + 0.00367 * film)
    kf = 2.424e-2 + 7.477e-5 * film
    re = DRAKE.d * rho * wx["wind"] / mu
    forced = k_angle * kf * rise * np.maximum(1.01 + 1.35 * re**0.52, 0.754 * re**0.6)
    natural = 3.645 * np.sqrt(rho) * DRAKE.d**0.75 * rise**1.25
    radiated = 17.8 * DRAKE.d * DRAKE.emiss * (((tc + 273) / 100) ** 4 - ((wx["air"] + 273) / 100) ** 4)
    return np.maximum(forced, natural) + radiated - 0.8 * wx["sun"] * DRAKE.d


def tension(tc, span, h0=28e3, t0=15.0):
    b = DRAKE.ea * (DRAKE.weight * span) ** 2 / 24
    a = b / h0**2 - h0 + DRAKE.ea * DRAKE.alpha * (tc - t0)
    h = np.full_like(tc, 1.3 * h0)
    for _ in range(30):
        step = (h * h * (h + a) - b) / (h * (3 * h + 2 * a))
        h -= step
        if np.abs(step).max() < 1e-4:
            break
    return h


def run(weather, azimuth, span, amps, t_max=90.0):
    phi = np.arcsin(np.abs(np.sin(weather["direction"] - azimuth)))
    k_angle = 1.194 - np.cos(phi) + 0.194 * np.cos(2 * phi) + 0.368 * np.sin(2 * phi)
    ampacity = np.sqrt(net_cooling(t_max, weather, k_angle) / resistance(t_max))

    tc = weather["air"] + 25
    for _ in range(5):
        f0, f1 = (net_cooling(t, weather, k_angle) - amps[:, None] ** 2 * resistance(t) for t in (tc, tc + 0.5))
        tc = tc - 0.5 * f0 / (f1 - f0)
    catenary = tension(tc, span) / DRAKE.weight
    sag = catenary * (np.cosh(span / (2 * catenary)) - 1)
    rating = ampacity.min(axis=1)
    critical = np.bincount(ampacity.argmin(axis=1), minlength=len(span))
    return rating, np.quantile(rating, [0.02, 0.5]), critical, sag.max(axis=0)
