"""Cheap tests that a function of doubles will neither overflow nor leave its domain. They may err towards no."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sot.codegen.arithmetic.maths.floats import is_between
from sot.codegen.machine.llvm import I1, Reg, all_of
from sot.codegen.values import elements
from sot.codegen.values.context import Context
from sot.codegen.values.elements import Element

_LARGEST, _SMALLEST = sys.float_info.max, 5e-324
_BELOW_ONE = 1 - sys.float_info.epsilon
_MODERATE = 2.0**500  # Two such products can be added.
_NEGLIGIBLE = 2.0**969  # Beside the largest double.
_MOST_BITS = 1000  # In a result's exponent.
_USUAL_EXPONENT = 16


def _has_size(x: Reg, low: float, high: float) -> Reg:
    return x.b.const(low <= abs(x.constant) <= high, I1) if x.constant is not None else is_between(abs(x), low, high)


def are_moderate(*numbers: Reg) -> Reg:
    return all_of(_has_size(x, 0, _MODERATE) for x in numbers)


def _sum(x: Reg, y: Reg) -> Reg:
    if x.constant is not None or y.constant is not None:
        return _has_size(x, 0, _NEGLIGIBLE) | _has_size(y, 0, _NEGLIGIBLE)
    return _has_size(y, 0, _NEGLIGIBLE)  # Of `total + term`, only the total is often infinite.


def _product(x: Reg, y: Reg) -> Reg:
    if any(factor.constant is not None and 0 < abs(factor.constant) <= 1 for factor in (x, y)):
        return x.b.const(True, I1)
    return are_moderate(x, y)


def _remainder(x: Reg, y: Reg) -> Reg:
    return _has_size(x, 0, _MODERATE) & _has_size(y, 1 / _MODERATE, _MODERATE)


def _quotient(x: Reg, y: Reg) -> Reg:
    return x.b.const(True, I1) if y.constant is not None and 1 <= abs(y.constant) <= _LARGEST else _remainder(x, y)


def _power(x: Reg, y: Reg) -> Reg:
    if y.constant is None or not np.isfinite(y.constant):
        limit = 2.0 ** (_MOST_BITS / _USUAL_EXPONENT)
        return is_between(x, 1 / limit, limit) & _has_size(y, 0, _USUAL_EXPONENT)
    limit = 2.0 ** (_MOST_BITS / max(abs(y.constant), 1))
    return is_between(abs(x) if y.constant.is_integer() else x, 0 if y.constant > 0 else 1 / limit, limit)


def _up_to(limit: float) -> Callable[[Reg], Reg]:
    return lambda x: _has_size(x, 0, limit)


def _from(limit: float) -> Callable[[Reg], Reg]:
    return lambda x: is_between(x, limit, np.inf)


_TESTS: dict[Any, Callable[..., Reg]] = {
    **dict.fromkeys([np.add, np.subtract], _sum),
    **dict.fromkeys([np.floor_divide, np.remainder, np.fmod], _remainder),
    **dict.fromkeys([np.sin, np.cos, np.tan], _up_to(_LARGEST)),
    **dict.fromkeys([np.sinh, np.cosh], _up_to(700)),
    **dict.fromkeys([np.exp, np.exp2, np.expm1], lambda x: ~is_between(x, 700, np.inf)),
    **dict.fromkeys([np.log, np.log2, np.log10], _from(_SMALLEST)),
    **dict.fromkeys([np.arcsin, np.arccos], _up_to(1)),
    np.multiply: _product,
    np.hypot: are_moderate,
    np.divide: _quotient,
    np.power: _power,
    np.sqrt: _from(0),
    np.log1p: lambda x: ~is_between(-x, 1, np.inf),
    np.arccosh: _from(1),
    np.arctanh: _up_to(_BELOW_ONE),
    np.degrees: are_moderate,
}


def is_uneventful(b: Context, ufunc: np.ufunc | None, arguments: Sequence[Element]) -> Reg:
    """For the ufuncs that Python's floats and `math` have. Those with no test here can never go wrong."""
    parts = [part for x in arguments for part in elements.parts(x)]
    if len(parts) > len(arguments):
        return are_moderate(*parts)
    return _TESTS[ufunc](*parts) if ufunc in _TESTS else b.true()
