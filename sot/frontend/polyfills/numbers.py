"""The methods of Python's numbers that are plain arithmetic."""

from __future__ import annotations

from typing import Any

from sot.frontend.intrinsics import natively
from sot.frontend.polyfills.registry import polyfill


@polyfill(complex.conjugate)
def conjugate(z: Any, /) -> complex:
    return complex(z.real, -z.imag) if type(z) is complex else natively(complex.conjugate, z)


@polyfill(float.conjugate)
def conjugate_of_float(x: Any, /) -> float:
    return x if type(x) is float else natively(float.conjugate, x)
