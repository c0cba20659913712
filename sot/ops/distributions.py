"""The methods of NumPy's `Generator` and `RandomState` that native code can draw from, as a table."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np


class Domain(NamedTuple):
    """Values that NumPy is sure to accept, both ends included. It is left to judge any others.

    The ends are ints for a parameter that is an integer. A domain that starts at 0.0 has no -0.0.
    """

    low: float
    high: float

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(type(self.low))


_HUGE, _TINY = 1e300, math.ulp(0.0)  # Scaling and shifting a standard draw by so much cannot overflow.
_REAL, _SCALE, _POSITIVE = Domain(-_HUGE, _HUGE), Domain(0.0, _HUGE), Domain(_TINY, _HUGE)
_INT, _COUNT, _FEW = Domain(-(2**63), 2**63 - 1), Domain(0, 2**62), Domain(0, 10**9 - 1)
_POPULATION, _CHANCE = Domain(1, 2**62), Domain(0.0, 1.0)
MOST_DISTINCT = 200  # To choose up to so many without replacement, NumPy always uses Floyd's algorithm.


class Parameter(NamedTuple):
    name: str
    domain: Domain
    default: float | None = None


@dataclasses.dataclass(frozen=True, eq=False)
class Distribution:
    """One way to call a method: with these parameters, and with `options` for its other keywords."""

    owner: str
    method: str
    algorithm: str  # A function of NumPy's C interface, without its prefix; or else one of the code generator's.
    parameters: tuple[Parameter, ...] = ()
    options: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    @property
    def name(self) -> str:
        variants = [*self.options, *(x.name for x in self.parameters[1:] if self.method == "choice")]
        return "/".join([f"{self.owner}.{self.method}", *variants])

    @property
    def cls(self) -> type:
        return getattr(np.random, self.owner)

    @property
    def function(self) -> Any:
        return getattr(self.cls, self.method)

    @property
    def is_weighted(self) -> bool:
        """Whether the last parameter is a vector of probabilities, and not one value for each draw."""
        return self.algorithm == "weighted"

    def example(self) -> list[Any]:
        """Parameters that NumPy accepts. They increase, and their products show any use of FMA."""
        if self.method == "choice":
            return [300, np.arange(300) / (299 * 150)][: len(self.parameters)]
        values = [(x.domain, 5 + 3 * at, 1.3 + 0.4 * at) for at, x in enumerate(self.parameters)]
        return [whole if d.dtype.kind == "i" else real if real < d.high else 0.3 for d, whole, real in values]

    def call(self, source: Any, values: list[Any], size: Any) -> Any:
        keywords = {parameter.name: value for parameter, value in zip(self.parameters, values, strict=True)}
        return self.function(source, **keywords, size=size, **self.options)

    @functools.cached_property
    def results(self) -> tuple[type, np.dtype]:
        """The class of one number, and the dtype of several."""
        source = self.cls(np.random.PCG64(0))
        return type(self.call(source, self.example(), None)), self.call(source, self.example(), 1).dtype


def _required(**domains: Domain) -> tuple[Parameter, ...]:
    return tuple(Parameter(name, domain) for name, domain in domains.items())


_SCALED = (Parameter("scale", _SCALE, 1.0),)
_SHIFTED = (Parameter("loc", _REAL, 0.0), *_SCALED)
_LOGARITHMIC = (Parameter("mean", _REAL, 0.0), Parameter("sigma", _SCALE, 1.0))
_BOUNDS, _AMONG = _required(low=_INT, high=_INT), _required(a=_POPULATION)
_WEIGHTED = _required(a=Domain(1, 10**7), p=Domain(-0.0, 1.0))
_SINGLE = {"dtype": np.float32}

# The methods whose algorithms have their names.
_OF_BOTH = {
    "uniform": (Parameter("low", _REAL, 0.0), Parameter("high", _REAL, 1.0)),
    "laplace": _SHIFTED,
    "gumbel": _SHIFTED,
    "logistic": _SHIFTED,
    "triangular": _required(left=_REAL, mode=_REAL, right=_REAL),
}
_OF_GENERATOR = {
    "standard_normal": (),
    "standard_exponential": (),
    "standard_cauchy": (),
    "standard_gamma": _required(shape=_SCALE),
    "standard_t": _required(df=_POSITIVE),
    "normal": _SHIFTED,
    "lognormal": _LOGARITHMIC,
    "exponential": _SCALED,
    "rayleigh": _SCALED,
    "gamma": (*_required(shape=_SCALE), *_SCALED),
    "beta": _required(a=_POSITIVE, b=_POSITIVE),
    "chisquare": _required(df=_POSITIVE),
    "f": _required(dfnum=_POSITIVE, dfden=_POSITIVE),
    "noncentral_chisquare": _required(df=_POSITIVE, nonc=_SCALE),
    "noncentral_f": _required(dfnum=_POSITIVE, dfden=_POSITIVE, nonc=_SCALE),
    "vonmises": _required(mu=_REAL, kappa=_SCALE),
    "pareto": _required(a=_POSITIVE),
    "weibull": _required(a=_SCALE),
    "power": _required(a=_POSITIVE),
    "wald": _required(mean=_POSITIVE, scale=_POSITIVE),
    "poisson": (Parameter("lam", Domain(0.0, 1e18), 1.0),),
    "binomial": _required(n=_COUNT, p=_CHANCE),
    "negative_binomial": _required(n=Domain(_TINY, 1e9), p=Domain(1e-8, 1.0)),
    "geometric": _required(p=Domain(_TINY, 1.0)),
    "logseries": _required(p=Domain(0.0, math.nextafter(1, 0))),
    "zipf": _required(a=Domain(math.nextafter(1, 2), _HUGE)),
    "hypergeometric": _required(ngood=_FEW, nbad=_FEW, nsample=_COUNT),
}
_OTHERS: dict[str, list[tuple[Any, ...]]] = {
    "Generator": [
        ("random", "standard_uniform"),
        ("random", "standard_uniform_f", (), _SINGLE),
        ("standard_normal", "standard_normal_f", (), _SINGLE),
        ("integers", "integers", _BOUNDS),
        ("integers", "integers", _BOUNDS, {"dtype": np.int64}),
        ("integers", "closed_integers", _BOUNDS, {"endpoint": True}),
        ("choice", "integers", _AMONG),
        ("choice", "weighted", _WEIGHTED),
        ("choice", "distinct", _AMONG, {"replace": False}),
        ("shuffle", "interval"),
    ],
    "RandomState": [
        ("random", "standard_uniform"),
        ("random_sample", "standard_uniform"),
        ("randint", "masked_integers", _BOUNDS),
        ("standard_normal", "legacy_normal"),
        ("normal", "legacy_normal", _SHIFTED),
        ("lognormal", "legacy_lognormal", _LOGARITHMIC),
        ("standard_exponential", "legacy_exponential"),
        ("exponential", "legacy_exponential", _SCALED),
        ("choice", "masked_integers", _AMONG),
        ("choice", "weighted", _WEIGHTED),
        ("shuffle", "interval"),
    ],
}
_ROWS = [
    *(Distribution(owner, name, name, parameters) for owner in _OTHERS for name, parameters in _OF_BOTH.items()),
    *(Distribution("Generator", name, name, parameters) for name, parameters in _OF_GENERATOR.items()),
    *(Distribution(owner, *row) for owner, rows in _OTHERS.items() for row in rows),
]
DISTRIBUTIONS = {row.name: row for row in _ROWS}
