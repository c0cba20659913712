"""Fourier transforms, axis by axis in NumPy's order."""

from __future__ import annotations

from typing import Any

import numpy as np

from sot.ops.fourier import NORMS, Fourier
from sot.ops.rules.arguments import axes_of, integers, is_sequence, need
from sot.ops.symbolic import Stage, is_array, rule_for_each

_KINDS = ("fft", "ifft", "rfft", "irfft")


@rule_for_each({getattr(np.fft, kind + "n"): kind for kind in _KINDS})
def transform_n(kind: str, g: Stage, a: Any, s: Any = None, axes: Any = None, norm: Any = None) -> Any:
    need(is_array(a) and (a.dtype.kind in "biu" or a.dtype == float or (a.dtype == complex and kind != "rfft")))
    need((a.ndim == 1 or a.type.is_dense()) and (norm is None or (type(norm) is str and norm in NORMS)))
    need(is_sequence(axes) or (axes is None and s is None))
    axes = axes_of(g, axes, a.ndim)
    need(axes and (s is None or (is_sequence(s) and len(s) == len(axes))))
    points = [a.shape[axis] for axis in axes] if s is None else integers(g, s)
    if s is None and kind == "irfft":
        points[-1] = 2 * (points[-1] - 1)
    need(all(g.proves(n - 1) for n in (*points, *(a.shape[axis] for axis in axes))))
    *others, last = zip(axes, points, strict=True)
    steps = [(kind.replace("r", ""), *other) for other in others]
    steps = [*steps, (kind, *last)] if kind == "irfft" else [(kind, *last), *reversed(steps)]
    a = a.astype(float if kind == "rfft" else complex, copy=False)
    for step, axis, n in steps:
        a = g.emit(Fourier(step, axis, norm or NORMS[0]), a, n)
    return a


@rule_for_each({getattr(np.fft, kind + "2"): kind for kind in _KINDS})
def transform_2(kind: str, g: Stage, a: Any, s: Any = None, axes: Any = (-2, -1), norm: Any = None) -> Any:
    return transform_n(kind, g, a, s, axes, norm)


@rule_for_each({getattr(np.fft, kind): kind for kind in _KINDS})
def transform(kind: str, g: Stage, a: Any, n: Any = None, axis: Any = -1, norm: Any = None) -> Any:
    return transform_n(kind, g, a, None if n is None else [n], [axis], norm)
