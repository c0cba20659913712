"""Derive the polynomials of sot's own maths functions, and write them to sot/codegen/maths/coefficients.py.

    python -m benchmarks.maths_fit

Each is the shortest polynomial that meets its tolerance, by weighted least squares at Chebyshev nodes.
"""

import itertools
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import mpmath as mp
import numpy as np

OUTPUT = Path(__file__).parent.parent / "sot/codegen/maths/coefficients.py"
FORMATS = {"F32": np.float32, "F64": np.float64}
NODES = 64
HEADER = '''"""Polynomials, lowest power first. `python -m benchmarks.maths_fit` writes this file."""

from sot.codegen.machine.llvm import F32, F64

# fmt: off
'''


class Fit(NamedTuple):
    meaning: str
    function: Callable
    low: float
    high: float
    weight: Callable  # What an error in the polynomial does to the relative error of the result.
    tolerance: float = 1 / 16  # In units of the format's epsilon.


def of_root(function):
    return lambda z: function(mp.sqrt(z))


def gaussian_tail(rate, pole, pivot, info):
    def function(v):
        t = v + 0.5
        a = pivot * t / (1 - t)
        return (mp.erfc(a * mp.sqrt(rate)) * mp.exp(rate * a * a) * (a + pole) / pole - 1) / t

    largest = mp.sqrt((info.nmant + 3 - info.minexp) * mp.ln2 / rate)
    meaning = (
        f"erfc(sqrt({rate} a^2)) = exp(-{rate} a^2) {pole} / (a + {pole}) (1 + t P(t - 0.5)), t = a / (a + {pivot})"
    )
    return Fit(meaning, function, -0.5, largest / (largest + pivot) - 0.5, lambda v: v + 0.5, 1 / 7)


def fits(info):
    angle, exponent, ratio = (1.01 * mp.pi / 4) ** 2, 1.001 * mp.ln2 / 2, (3 - mp.sqrt(8)) ** 2 * 1.001
    return {
        "SIN": Fit("sin r = r + r^3 P(r^2)", of_root(lambda r: (mp.sin(r) - r) / r**3), 0, angle, lambda z: z),
        "COS": Fit(
            "cos r = 1 - r^2 / 2 + r^4 P(r^2)",
            of_root(lambda r: (mp.cos(r) - 1 + r * r / 2) / r**4),
            0,
            angle,
            lambda z: z * z,
        ),
        "EXP": Fit(
            "exp r = 1 + r + r^2 P(r)", lambda r: (mp.expm1(r) - r) / r**2, -exponent, exponent, lambda r: r * r
        ),
        "TANH": Fit("tanh x = x + x^3 P(x^2)", of_root(lambda x: (mp.tanh(x) - x) / x**3), 0, 0.4, lambda z: z, 1 / 4),
        "LOG": Fit(
            "2 atanh s = 2 s + s^3 P(s^2)", of_root(lambda s: 2 * (mp.atanh(s) - s) / s**3), 0, ratio, lambda z: z / 2
        ),
        "LONG_LOG": Fit(
            "2 atanh s = 2 s + 2 s^3 / 3 + s^5 P(s^2), closely enough to be multiplied by any exponent",
            of_root(lambda s: 2 * (mp.atanh(s) - s - s**3 / 3) / s**5),
            0,
            ratio,
            lambda z: z * z / 2 * info.maxexp,
            1 / 8,
        ),
        "CBRT": Fit(
            "1 / cbrt(1 - e) = P(e), to half the digits",
            lambda e: 1 / mp.cbrt(1 - e),
            -0.115,
            0.115,
            lambda e: mp.sqrt(float(info.eps)),
            1 / 8,
        ),
        "ARCTAN": Fit("atan t = t + t^3 P(t^2)", of_root(lambda t: (mp.atan(t) - t) / t**3), 0, 0.25, lambda z: z),
        "ARCSIN": Fit("asin s = s + s^3 P(s^2)", of_root(lambda s: (mp.asin(s) - s) / s**3), 0, 0.25, lambda z: z),
        "ERF": Fit("erf x = x + x P(x^2)", of_root(lambda x: mp.erf(x) / x - 1), 0, 1, lambda z: 1, 1 / 8),
        "ERFC": gaussian_tail(1, 0.5, 3, info),
        "NDTR": gaussian_tail(0.5, 0.75, 4, info),
    }


def solve(fit, dtype):
    """Round one coefficient at a time, and let the later ones make up for it."""
    middle, radius = mp.mpf(fit.low + fit.high) / 2, mp.mpf(fit.high - fit.low) / 2
    points = [middle + radius * mp.cospi(mp.mpf(2 * at + 1) / (2 * NODES)) for at in range(NODES)]
    wanted = [fit.weight(x) * fit.function(x) for x in points]
    for length in itertools.count(2):
        columns = [[fit.weight(x) * x**power for x in points] for power in range(length)]
        left, coefficients = wanted, []
        for column, direction in zip(columns, orthogonal_to_later(columns), strict=True):
            coefficients.append(float(dtype(mp.fdot(left, direction) / mp.fdot(column, direction))))
            left = minus(left, coefficients[-1], column)
        if max(map(abs, left)) < fit.tolerance * float(np.finfo(dtype).eps):
            return coefficients
        assert length < NODES // 2, f"no polynomial for {fit.meaning}"


def orthogonal_to_later(columns):
    directions = []
    for column in reversed(columns):
        for other in directions:
            column = minus(column, mp.fdot(column, other) / mp.fdot(other, other), other)
        directions.append(column)
    return directions[::-1]


def minus(vector, factor, other):
    return [x - factor * y for x, y in zip(vector, other, strict=True)]


def main():
    mp.mp.dps = 60
    by_format = {kind: fits(np.finfo(dtype)) for kind, dtype in FORMATS.items()}
    text = HEADER
    for name, fit in by_format["F64"].items():
        text += f"\n# {fit.meaning}\n{name} = {{\n"
        for kind, dtype in FORMATS.items():
            numbers = ", ".join(str(dtype(x)) for x in solve(by_format[kind][name], dtype))
            text += textwrap.fill(f"    {kind}: ({numbers}),", 120, subsequent_indent=" " * 10) + "\n"
        text += "}\n"
    OUTPUT.write_text(text)


if __name__ == "__main__":
    main()
