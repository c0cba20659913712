"""X-ray structure factors of a monoclinic crystal and the powder pattern they give."""

import numpy as np

KIND = "reduction"

# two-term approximations to the atomic form factors: amplitudes, widths, constant
FORM = {
    "C": ([3.2, 2.1], [18.0, 1.1], 0.7),
    "N": ([3.9, 2.3], [13.0, 0.9], 0.8),
    "O": ([4.6, 2.5], [10.0, 0.8], 0.9),
    "S": ([6.9, 7.2], [24.0, 1.5], 1.9),
}
SYMMETRY = [([1, 1, 1], [0, 0, 0]), ([-1, 1, -1], [0, 0.5, 0])]  # P21


def inputs(size, rng):
    atoms, hmax, points = {"small": (4, 2, 60), "medium": (150, 13, 1500), "large": (900, 20, 4000)}[size]
    elements = [str(e) for e in rng.choice(list(FORM), atoms, p=[0.6, 0.15, 0.2, 0.05])]
    cell = (14.31, 15.87, 17.23, 103.4)
    return cell, elements, rng.random((atoms, 3)), rng.uniform(1.5, 5, atoms), hmax, np.linspace(3, 50, points)


def form_factor(element, s2):
    a, b, c = FORM[element]
    return c + sum(ai * np.exp(-bi * s2) for ai, bi in zip(a, b))


def run(cell, elements, xyz, b_iso, hmax, two_theta):
    a, b, c, beta = cell
    ac = a * c * np.cos(np.radians(beta))
    reciprocal = np.linalg.inv(np.array([[a * a, 0, ac], [0, b * b, 0], [ac, 0, c * c]]))
    hkl = np.mgrid[-hmax : hmax + 1, 0 : hmax + 1, 0 : hmax + 1].reshape(3, -1).T
    hkl = hkl[hkl.any(axis=1)]
    s2 = np.einsum("ni,ij,nj->n", hkl, reciprocal, hkl) / 4
    keep = 1.5406 * np.sqrt(s2) < 0.9
    hkl, s2 = hkl[keep], s2[keep]

    scattering = {element: form_factor(element, s2) for element in FORM}
    f = np.zeros(len(hkl), dtype=complex)
    for element, site, b_atom in zip(elements, xyz, b_iso):
        phase = sum(np.exp(2j * np.pi * (hkl @ (site * sign + shift))) for sign, shift in SYMMETRY)
        f += scattering[element] * np.exp(-b_atom * s2) * phase

    theta = np.arcsin(1.5406 * np.sqrt(s2))
    multiplicity = np.where(hkl[:, 1] == 0, 1, 2) * np.where(hkl[:, 2] == 0, 1, 2)
    intensity = multiplicity * np.abs(f) ** 2 * (1 + np.cos(2 * theta) ** 2) / (np.sin(theta) ** 2 * np.cos(theta))
    centre = np.degrees(2 * theta)
    pattern = np.zeros_like(two_theta)
    for k in np.flatnonzero(centre < two_theta[-1]):
        lo, hi = np.searchsorted(two_theta, [centre[k] - 1, centre[k] + 1])
        u = (two_theta[lo:hi] - centre[k]) / 0.08
        pattern[lo:hi] += intensity[k] * (0.4 / (1 + u**2) + 0.6 * np.exp(-np.log(2) * u**2))
    return np.abs(f) ** 2, 100 * pattern / pattern.max()
