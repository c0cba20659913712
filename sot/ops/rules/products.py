"""Matrix products and their kin."""

from __future__ import annotations

import functools
import operator
import re
import string
from typing import Any

import numpy as np

from sot.ops.reductions import Contract
from sot.ops.rules.arguments import array, axes_of, integer, need
from sot.ops.symbolic import Stage, is_array, rule


def _product(g: Stage, a: Any, b: Any, *, function: Any) -> Any:
    a, b = array(g, a), array(g, b)
    need(a.ndim and b.ndim and (function is not np.dot or max(a.ndim, b.ndim) <= 2))
    batch = string.ascii_uppercase[: max(a.ndim, b.ndim, 2) - 2]
    rows, columns = "i" * (a.ndim > 1), "j" * (b.ndim > 1)
    left, right = (batch + rows + "k")[-a.ndim :], (batch + "k" + columns)[-b.ndim :]
    return g.emit(Contract(function, f"{left},{right}->{batch}{rows}{columns}"), a, b)


rule(operator.matmul, np.matmul, np.linalg.matmul)(functools.partial(_product, function=operator.matmul))
rule(np.dot, np.ndarray.dot)(functools.partial(_product, function=np.dot))


def _same_extents(g: Stage, subscripts: str, operands: Any) -> None:
    """Demand that equal labels have equal extents, since einsum would word an error differently, or broadcast."""
    extents: dict[str, Any] = {}
    for labels, x in zip(subscripts.split("->")[0].split(","), operands, strict=True):
        need(len(labels) == x.ndim)
        need(all(g.equal(extents.setdefault(label, n), n) for label, n in zip(labels, x.shape, strict=True)))


@rule(np.einsum)
def einsum(g: Stage, subscripts: Any, *operands: Any) -> Any:
    need(type(subscripts) is str and operands and all(map(is_array, operands)))
    subscripts = subscripts.replace(" ", "")
    need(re.fullmatch(r"[a-z]+(,[a-z]+)*(->[a-z]*)?", subscripts))
    inputs, arrow, output = subscripts.partition("->")
    labels = inputs.replace(",", "")
    output = output if arrow else "".join(sorted(label for label in labels if labels.count(label) == 1))
    need(len(set(output)) == len(output) and set(output) <= set(labels))
    need(len(operands) > 1 or set(labels) - set(output))  # With nothing to add or multiply, the result is a view.
    _same_extents(g, inputs, operands)
    return g.emit(Contract(np.einsum, f"{inputs}->{output}"), *operands)


@rule(np.inner)
def inner(g: Stage, a: Any, b: Any) -> Any:
    need(is_array(a) and is_array(b) and a.ndim == b.ndim == 1)
    return np.dot(a, b)


@rule(np.vdot)
def vdot(g: Stage, a: Any, b: Any) -> Any:
    need(is_array(a) and is_array(b) and a.ndim == b.ndim > 0)
    labels = string.ascii_lowercase[: a.ndim]
    return einsum(g, f"{labels},{labels}->", np.conjugate(a) if a.dtype.kind == "c" else a, b)


@rule(np.outer, np.linalg.outer)
def outer(g: Stage, a: Any, b: Any) -> Any:
    a, b = array(g, a), array(g, b)
    need(a.ndim == b.ndim == 1)
    return a[:, None] * b


@rule(np.tensordot)
def tensordot(g: Stage, a: Any, b: Any, axes: Any = 2) -> Any:
    need(is_array(a) and is_array(b))
    if type(axes) not in (tuple, list):
        axes = g.constant(integer(g, axes))
        axes = list(range(-axes, 0)), list(range(axes))
    mine, theirs = axes_of(g, axes[0], a.ndim), axes_of(g, axes[1], b.ndim)
    need(
        len(mine) == len(theirs) > 0 and all(g.equal(a.shape[i], b.shape[j]) for i, j in zip(mine, theirs, strict=True))
    )
    left, right = [d for d in range(a.ndim) if d not in mine], [d for d in range(b.ndim) if d not in theirs]
    need(left or right)
    terms = functools.reduce(operator.mul, [a.shape[d] for d in mine])
    product = np.dot(a.transpose([*left, *mine]).reshape(-1, terms), b.transpose([*theirs, *right]).reshape(terms, -1))
    return product.reshape([*(a.shape[d] for d in left), *(b.shape[d] for d in right)])


@rule(np.cross)
def cross(g: Stage, a: Any, b: Any) -> Any:
    a, b = array(g, a), array(g, b)
    need(a.ndim and b.ndim and g.equal(a.shape[-1], 3) and g.equal(b.shape[-1], 3))
    parts = [a[..., i] * b[..., j] - a[..., j] * b[..., i] for i, j in ((1, 2), (2, 0), (0, 1))]
    return np.stack(parts, axis=-1).copy()


def _slide(g: Stage, a: Any, v: Any, mode: str) -> Any:
    """Each window of `a` times `v`, summed."""
    need(a.ndim == v.ndim == 1 and mode in ("valid", "same", "full"))
    width = v.shape[0]
    need(g.proves(width - 1) and g.proves(a.shape[0] - width))
    if mode != "valid":
        a = np.pad(a, (width - 1, width - 1) if mode == "full" else (width // 2, width - 1 - width // 2))
    return np.einsum("ik,k->i", np.lib.stride_tricks.sliding_window_view(a, width), v)


@rule(np.convolve)
def convolve(g: Stage, a: Any, v: Any, mode: str = "full") -> Any:
    return _slide(g, array(g, a), array(g, v)[::-1], mode)


@rule(np.correlate)
def correlate(g: Stage, a: Any, v: Any, mode: str = "valid") -> Any:
    v = array(g, v)
    return _slide(g, array(g, a), np.conjugate(v) if v.dtype.kind == "c" else v, mode)
