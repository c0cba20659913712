"""How to draw one number, where that is not just a call of NumPy's C function on the parameters."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

from sot.codegen.draws.sources import Source
from sot.codegen.machine import abi
from sot.codegen.machine.llvm import F64, I32, I64, Reg, Variable

_BINOMIAL_CACHE = "[32 x i64]"  # Room for a `binomial_t`, which only saves time.


def bits(x: Reg) -> Reg:
    return x.b.convert("bitcast", x, I64)


def _has_width(low: Reg, high: Reg) -> Reg:
    """NumPy refuses a negative difference, and that from 0.0 to -0.0 is one."""
    return (low <= high) & ((bits(low) < 0) | (bits(high) >= 0))


# What NumPy demands of several parameters together, which are given by their places.
RELATIONS: dict[str, dict[tuple[int, ...], Callable[..., Reg]]] = {
    "uniform": {(0, 1): _has_width},
    "triangular": {(0, 1): operator.le, (1, 2): operator.le, (0, 2): operator.lt},
    "hypergeometric": {(0, 1, 2): lambda good, bad, sample: sample <= good + bad},
    "integers": {(0, 1): operator.lt},
    "masked_integers": {(0, 1): operator.lt},
    "closed_integers": {(0, 1): operator.le},
}
# For integers: whether the upper bound is left out, and whether words are masked, as RandomState does.
INTEGERS = {"integers": (True, False), "closed_integers": (False, False), "masked_integers": (True, True)}
# Within their domains, these raise no floating-point flag that a kernel would report.
_QUIET = """standard_uniform standard_uniform_f uniform standard_normal standard_normal_f normal standard_exponential
    exponential legacy_normal legacy_exponential weighted distinct"""
QUIET = {*INTEGERS, *_QUIET.split()}


def fill_integers(algorithm: str, source: Source, out: Reg, count: Any, low: Reg, high: Reg) -> None:
    is_open, is_masked = INTEGERS[algorithm]
    source.call("bounded_uint64_fill", "void", low, high - low - is_open, count, source.b.const(is_masked, I32), out)


def _integer(algorithm: str, source: Source, low: Reg, high: Reg) -> Reg:
    number = Variable(source.b, I64)
    fill_integers(algorithm, source, number.address, 1, low, high)
    return number.get()


def _uniform(source: Source, low: Reg, high: Reg) -> Reg:
    return source.call("uniform", F64, low, source.b.strict("fsub", high, low))


def _binomial(source: Source, n: Reg, p: Reg) -> Reg:
    cache = source.b.alloca(_BINOMIAL_CACHE)
    source.b.at_entry(f"store i64 0, ptr {cache.text}")  # Its first field says whether the others are set.
    return source.call("binomial", I64, p, n, cache)


# NumPy does not export the functions of RandomState, but it has promised never to change them.


def _legacy_normal(source: Source, loc: Reg | None = None, scale: Reg | None = None) -> Reg:
    """Marsaglia's polar method, which makes two numbers and keeps one for later."""
    b, (has_spare, spare) = source.b, source.spare_normal()
    result, had_spare = Variable(b, F64, initial=b.load(spare, F64)), b.load(has_spare, I32).ne(0)
    b.store(b.resize(~had_spare, I32), has_spare)
    b.store(b.const(0, F64), spare)
    with b.when(~had_spare), b.forever() as found:
        x, y = (2.0 * source.uniform() - 1.0 for _ in range(2))
        square = x * x + y * y
        with b.when((square < 1.0) & square.ne(0.0)):
            factor = b.strict("sqrt", b.strict("fdiv", -2.0 * abi.call(b, "log", F64, square), square))
            b.store(factor * x, spare)
            result.set(factor * y)
            b.leave_if(b.true(), found, rarely=False)
    return loc + b.strict("fmul", scale, result.get()) if loc and scale else result.get()


def _legacy_exponential(source: Source, scale: Reg | None = None) -> Reg:
    number = -abi.call(source.b, "log", F64, 1.0 - source.uniform())
    return scale * number if scale else number


_OWN: dict[str, Callable[..., Reg]] = {
    **{name: functools.partial(_integer, name) for name in INTEGERS},
    "standard_uniform": Source.uniform,
    "uniform": _uniform,
    "binomial": _binomial,
    "legacy_normal": _legacy_normal,
    "legacy_lognormal": lambda source, mean, sigma: abi.call(source.b, "exp", F64, _legacy_normal(source, mean, sigma)),
    "legacy_exponential": _legacy_exponential,
}


def one(algorithm: str, source: Source, kind: str, parameters: list[Reg]) -> Reg:
    own = _OWN.get(algorithm)
    return own(source, *parameters) if own else source.call(algorithm, kind, *parameters)
