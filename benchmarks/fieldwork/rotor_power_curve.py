"""Power curve, thrust and annual energy of a wind turbine rotor, by blade element momentum theory."""

import math

import numpy as np

KIND = "scalar-loop"

RHO = 1.225
BLADES = 3


def inputs(size, rng):
    stations, speeds = {"small": (2, 2), "medium": (20, 20), "large": (50, 80)}[size]
    r = np.linspace(10.0, 61.0, stations)
    chord = np.interp(r, [10, 16, 63], [4.2, 4.6, 1.6]) * rng.normal(1, 0.01, stations)
    twist = np.radians(15.0 * np.exp(-(r - 10) / 20.0) - 1.0)
    alpha = np.linspace(-20, 60, 81)
    cl = np.interp(alpha, [-20, -10, 10, 16, 30, 60], [-0.6, -0.7, 1.35, 1.45, 1.2, 0.8])
    cd = 0.007 + 1.6 * np.sin(np.radians(np.maximum(np.abs(alpha) - 8, 0))) ** 2
    return r, chord, twist, (np.radians(alpha), cl, cd), np.linspace(5.0, 13.0, speeds), 63.0


def element_loads(r, chord, twist, polar, wind, omega, tip):
    solidity = BLADES * chord / (2 * math.pi * r)
    a, ap = 0.25, 0.0
    for _ in range(20):
        phi = math.atan2(wind * (1 - a), omega * r * (1 + ap))
        sin, cos = math.sin(phi), math.cos(phi)
        cl = np.interp(phi - twist, polar[0], polar[1])
        cd = np.interp(phi - twist, polar[0], polar[2])
        cn, ct = cl * cos + cd * sin, cl * sin - cd * cos
        loss = 2 / math.pi * math.acos(math.exp(-BLADES * (tip - r) / (2 * r * abs(sin))))
        k = solidity * cn / (4 * loss * sin**2)
        if k <= 0.5:
            a_new = k / (1 + k)
        else:  # heavily loaded annulus, joined on at a = 1/3
            b = 1 / (3 * k)
            a_new = 0.5 * (2 + b - math.sqrt((b + 2) ** 2 + 4 * (1 / (9 * k) - 1)))
        kp = solidity * ct / (4 * loss * sin * cos)
        a += 0.5 * (a_new - a)
        ap += 0.5 * (kp / (1 - kp) - ap)
    q = 0.5 * RHO * chord * ((wind * (1 - a)) ** 2 + (omega * r * (1 + ap)) ** 2)
    return q * cn, q * ct


def integrate(y, x):
    return np.sum(0.5 * (y[1:] + y[:-1]) * np.diff(x))


def run(r, chord, twist, polar, winds, tip):
    power, thrust = np.zeros(len(winds)), np.zeros(len(winds))
    normal, tangential = np.zeros(len(r)), np.zeros(len(r))
    for w, wind in enumerate(winds):
        omega = min(7.5 * wind / tip, 1.27)
        for i in range(len(r)):
            normal[i], tangential[i] = element_loads(r[i], chord[i], twist[i], polar, wind, omega, tip)
        thrust[w] = BLADES * integrate(normal, r)
        power[w] = BLADES * omega * integrate(tangential * r, r)
    cp = power / (0.5 * RHO * np.pi * tip**2 * winds**3)
    pdf = 2 * winds / 9.0**2 * np.exp(-((winds / 9.0) ** 2))
    aep = 8766 * integrate(np.minimum(0.94 * power, 5e6) * pdf, winds) / 1e9
    return {"cp": cp, "thrust_kN": thrust / 1e3, "aep_GWh": aep}
