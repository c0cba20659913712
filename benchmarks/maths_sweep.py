"""Print the worst error of each of sot's own maths functions, in ULP of the true value as mpmath gives it.

    python -m benchmarks.maths_sweep [--count 20000] [NAME ...]

Each range of each function gets `count` operands. The exit status is 1 if any error is above 2 ULP.
"""

import argparse
import importlib.util
import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple

import mpmath as mp
import numpy as np

import sot

PROMISE = 2
DTYPES = (np.float32, np.float64)


class Case(NamedTuple):
    function: Callable
    truth: Callable
    ranges: Sequence[Callable]  # Each takes a generator, a count and a dtype's finfo, and gives the operands.


def uniform(*bounds):
    """Takes the two ends for each operand in turn."""
    return lambda rng, count, info: [rng.uniform(*ends, count) for ends in zip(bounds[::2], bounds[1::2], strict=True)]


def any_size(operands=1):
    """Every binade is as likely as any other, the subnormal ones included."""

    def draw(rng, count, info):
        exponents = rng.uniform(info.minexp - info.nmant, info.maxexp - 0.001, (operands, count))
        return list(rng.choice([-1, 1], exponents.shape) * np.exp2(exponents))

    return draw


def near_quarter_turns(rng, count, info):
    return [np.rint(np.exp2(rng.uniform(0, info.nmant, count))) * (np.pi / 2)]


def exponents(transform):
    """Powers of two from underflow to overflow, which `transform` turns into operands that have such results."""
    return lambda rng, count, info: [transform(rng.uniform(info.minexp - info.nmant - 4, info.maxexp, count))]


def extreme_powers(rng, count, info):
    x = rng.uniform(0.5, 2, count)
    return [x, rng.uniform(info.minexp - info.nmant, info.maxexp, count) / np.log2(x)]


def whole_exponents(rng, count, info):
    return [rng.uniform(-9, 9, count), rng.integers(-30, 30, count)]


def constant_power(exponent):
    return Case(lambda x: x**exponent, lambda x: x**exponent, [uniform(-3, 3), any_size()])


def power_of(base):
    return Case(lambda x: base**x, lambda x: base**x, [uniform(-9, 9), exponents(lambda n: n / np.log2(base))])


def erfc(x):
    return mp.erfc(min(max(x, -99), 99))  # mpmath cannot take huge operands, and no float tells the difference.


def bounded(function):
    return lambda x: function(min(max(x, -9999), 9999))


def cases():
    angles = [uniform(-7, 7), uniform(-2e5, 2e5), near_quarter_turns, any_size()]
    growth = [uniform(-2, 2), uniform(-40, 40), exponents(lambda n: n * np.log(2)), any_size()]
    logarithms = [uniform(0.5, 2), uniform(0, 100), any_size()]
    planar = [uniform(-2, 2, -2, 2), any_size(2)]
    found = {
        "sin": Case(np.sin, mp.sin, angles),
        "cos": Case(np.cos, mp.cos, angles),
        "exp": Case(np.exp, bounded(mp.exp), growth),
        "exp2": Case(np.exp2, bounded(lambda x: 2**x), [*growth, exponents(lambda n: n)]),
        "expm1": Case(np.expm1, bounded(mp.expm1), growth),
        "tanh": Case(np.tanh, bounded(mp.tanh), [uniform(-1, 1), *growth]),
        "log": Case(np.log, mp.log, logarithms),
        "log2": Case(np.log2, lambda x: mp.log(x, 2), logarithms),
        "log10": Case(np.log10, mp.log10, logarithms),
        "log1p": Case(np.log1p, mp.log1p, [uniform(-1, 1), *logarithms]),
        "cbrt": Case(np.cbrt, lambda x: mp.sign(x) * mp.cbrt(abs(x)), [uniform(-9, 9), any_size()]),
        "power": Case(np.power, mp.power, [uniform(0, 9, -9, 9), extreme_powers, whole_exponents]),
        **{f"{base} to a power": power_of(base) for base in (10, 0.75, 1 + 2**-20)},
        **{f"power {exponent}": constant_power(exponent) for exponent in (3, 4, 5, 11, 64, 99, -2, -9, 2.375, -1.5)},
        "hypot": Case(np.hypot, mp.hypot, planar),
        "arctan": Case(np.arctan, mp.atan, [uniform(-3, 3), any_size()]),
        "arctan2": Case(np.arctan2, mp.atan2, planar),
        "arcsin": Case(np.arcsin, mp.asin, [uniform(-1, 1), any_size()]),
        "arccos": Case(np.arccos, mp.acos, [uniform(-1, 1), any_size()]),
    }
    spirals = [uniform(-3, 3, -7, 7), uniform(-60, 60, -1e4, 1e4)]
    found["complex exp, real"] = Case(lambda x, y: np.exp(x + 1j * y).real, lambda x, y: mp.exp(x) * mp.cos(y), spirals)
    found["complex exp, imag"] = Case(lambda x, y: np.exp(x + 1j * y).imag, lambda x, y: mp.exp(x) * mp.sin(y), spirals)
    if importlib.util.find_spec("scipy"):
        from scipy import special

        tails = [uniform(-1.5, 1.5), uniform(-6, 6), uniform(-40, 40), any_size()]
        found["erf"] = Case(special.erf, bounded(mp.erf), tails)
        found["erfc"] = Case(special.erfc, erfc, tails)
        found["ndtr"] = Case(special.ndtr, lambda x: erfc(-x / mp.sqrt(2)) / 2, tails)
        found["expit"] = Case(special.expit, bounded(lambda x: 1 / (1 + mp.exp(-x))), growth)
    return found


def natively(function, *operands):
    """The unary plus is there because one operation alone is left to NumPy."""
    traced = sot.trace(lambda *operands: +function(*operands), fullgraph=True)
    result = traced(*operands)
    assert sot.stats(traced).kernels, "NumPy would be compared with itself"
    return result


def error_in_ulp(value, truth, info):
    exponent = max(mp.frexp(truth)[1] - 1, info.minexp) if truth else info.minexp
    return float(mp.ldexp(abs(value - truth), info.nmant - exponent)) if np.isfinite(value) else np.inf


def worst_error(case, dtype, count):
    """The error and its operands. A result that is NumPy's own, bit for bit, keeps the promise whatever its error."""
    rng, info, worst = np.random.default_rng(0), np.finfo(dtype), (0.0, ())
    with np.errstate(all="ignore"):
        operands = np.concatenate([draw(rng, count, info) for draw in case.ranges], axis=1).astype(dtype)
        values, numpy_values = natively(case.function, *operands), case.function(*operands)
    differs = (values != numpy_values) & ~(np.isnan(values) & np.isnan(numpy_values))
    with mp.workprec(120):
        for value, point in zip(values[differs].tolist(), operands.T[differs].tolist(), strict=True):
            worst = max(worst, (error_in_ulp(value, case.truth(*map(mp.mpf, point)), info), tuple(point)))
    return worst


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--count", type=int, default=20_000)
    options, largest = parser.parse_args(), 0.0
    for name, case in cases().items():
        if name in options.names or not options.names:
            for dtype in DTYPES:
                error, point = worst_error(case, dtype, options.count)
                print(f"{name:20}{dtype.__name__:9}{error:6.2f}  at {', '.join(map(repr, point))}", flush=True)
                largest = max(largest, error)
    return int(largest > PROMISE)


if __name__ == "__main__":
    sys.exit(main())
