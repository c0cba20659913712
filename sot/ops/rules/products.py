"""Matrix products and their kin."""

from __future__ import annotations

import operator
import re
import string
from typing import Any

import numpy as np

from sot.ops.reductions import Contract
from sot.ops.rules.arguments import (
    WHOLE,
    array,
    as_copied,
    axes_of,
    deliver,
    fixed_integer,
    is_sequence,
    need,
    numbers,
    same_shape,
)
from sot.ops.rules.views import as_vector, with_rank
from sot.ops.symbolic import Stage, count, is_array, rule, rule_for_each

_TERM = r"[a-zA-Z]*(?:\.\.\.)?[a-zA-Z]*"
_SUBSCRIPTS = re.compile(rf"{_TERM}(,{_TERM})*(->{_TERM})?")


@rule_for_each(
    {
        **dict.fromkeys([operator.matmul, np.matmul, np.linalg.matmul], operator.matmul),
        **dict.fromkeys([np.dot, np.ndarray.dot], np.dot),
    }
)
def product(function: Any, g: Stage, a: Any, b: Any, /) -> Any:
    a, b = array(g, a), array(g, b)
    need(a.ndim and b.ndim and (function is not np.dot or max(a.ndim, b.ndim) <= 2))
    batch = string.ascii_uppercase[: max(a.ndim, b.ndim, 2) - 2]
    rows, columns = "i" * (a.ndim > 1), "j" * (b.ndim > 1)
    left, right = (batch + rows + "k")[-a.ndim :], (batch + "k" + columns)[-b.ndim :]
    return g.emit(Contract(function, f"{left},{right}->{batch}{rows}{columns}"), a, b)


@rule(operator.imatmul)
def product_in_place(g: Stage, a: Any, b: Any, /) -> Any:
    need(is_array(a) and is_array(b) and b.ndim >= 2)
    with g.certainly():
        return deliver(g, a @ b, a)


def _explicit(subscripts: str, ranks: list[int]) -> tuple[list[str], str]:
    """The labels of einsum's operands and result: capitals for the axes of an ellipsis, and small letters otherwise."""
    need(_SUBSCRIPTS.fullmatch(subscripts))
    letters = sorted(set(subscripts) & set(string.ascii_letters))
    need(len(letters) <= len(string.ascii_lowercase))
    renamed = subscripts.translate(dict(zip(map(ord, letters), string.ascii_lowercase, strict=False)))
    given, arrow, output = renamed.partition("->")
    terms = given.split(",")
    need(len(terms) == len(ranks))
    hidden = [rank - len(term.replace("...", "")) for term, rank in zip(terms, ranks, strict=True)]
    need(all(n == 0 or (n > 0 and "..." in term) for term, n in zip(terms, hidden, strict=True)))
    batch = string.ascii_uppercase[: max(hidden)]
    inputs = [term.replace("...", batch[len(batch) - n :]) for term, n in zip(terms, hidden, strict=True)]
    if not arrow:
        output = "..." + "".join(label for label in string.ascii_lowercase if given.count(label) == 1)
    need(not batch or "..." in output)
    return inputs, output.replace("...", batch)


@rule(np.einsum)
def einsum(g: Stage, subscripts: Any, /, *operands: Any) -> Any:
    need(type(subscripts) is str and operands and all(map(is_array, operands)))
    inputs, output = _explicit(subscripts.replace(" ", ""), [x.ndim for x in operands])
    labels = set("".join(inputs))
    need(len(set(output)) == len(output) and set(output) <= labels)
    if len(operands) == 1 and labels == set(output):  # With nothing to add or multiply, the result is a view.
        need(output and len(output) == len(inputs[0]))
        return operands[0].transpose([inputs[0].index(label) for label in output])
    with g.certainly():
        return g.emit(Contract(np.einsum, f"{','.join(inputs)}->{output}"), *operands)


@rule(np.inner)
def inner(g: Stage, a: Any, b: Any, /) -> Any:
    need(is_array(a) and is_array(b) and a.ndim == b.ndim == 1)
    return np.dot(a, b)


def _conjugate(a: Any) -> Any:
    return np.conjugate(a) if a.dtype.kind == "c" else a


@rule(np.vdot)
def vdot(g: Stage, a: Any, b: Any, /) -> Any:
    need(is_array(a) and is_array(b) and same_shape(g, a, b) and a.ndim)
    labels = string.ascii_lowercase[: a.ndim]
    if a.dtype.kind == "c":
        return np.einsum(f"{labels},{labels}", np.conjugate(a), b)
    return g.emit(Contract(np.vdot, f"{labels},{labels}->"), a, b)


@rule(np.outer)
def outer(g: Stage, a: Any, b: Any) -> Any:
    return as_vector(array(g, a))[:, None] * as_vector(array(g, b))


@rule(np.linalg.outer)
def outer_of_vectors(g: Stage, a: Any, b: Any, /) -> Any:
    need(is_array(a) and is_array(b) and a.ndim == b.ndim == 1)
    return outer(g, a, b)


@rule(np.kron)
def kron(g: Stage, a: Any, b: Any) -> Any:
    a, b = numbers(g, a), numbers(g, b)
    need(a.ndim and b.ndim and all(x.type.stepping_order == sorted(x.type.stepping_order) for x in (a, b)))
    a, b = with_rank(a, b.ndim), with_rank(b, a.ndim)
    products = a[(WHOLE, None) * a.ndim] * b[(None, WHOLE) * b.ndim]
    return products.reshape([m * n for m, n in zip(a.shape, b.shape, strict=True)])


@rule(np.vecdot, np.linalg.vecdot)
def vecdot(g: Stage, a: Any, b: Any, /) -> Any:
    need(is_array(a) and is_array(b) and a.ndim == b.ndim == 1 and g.equal(a.size, b.size))
    return _conjugate(a) @ b


@rule(np.tensordot)
def tensordot(g: Stage, a: Any, b: Any, axes: Any = 2) -> Any:
    need(is_array(a) and is_array(b))
    if not is_sequence(axes):
        shared = fixed_integer(g, axes)
        axes = list(range(-shared, 0)), list(range(shared))
    need(len(axes) == 2 and axes[0] is not None and axes[1] is not None)
    mine, theirs = axes_of(g, axes[0], a.ndim), axes_of(g, axes[1], b.ndim)
    need(len(mine) == len(theirs) and all(g.equal(a.shape[i], b.shape[j]) for i, j in zip(mine, theirs, strict=True)))
    left, right = [d for d in range(a.ndim) if d not in mine], [d for d in range(b.ndim) if d not in theirs]
    rows, columns = [a.shape[d] for d in left], [b.shape[d] for d in right]
    terms = count([a.shape[d] for d in mine])
    first = a.transpose([*left, *mine]).reshape(count(rows), terms)
    second = b.transpose([*theirs, *right]).reshape(terms, count(columns))
    return np.dot(first, second).reshape([*rows, *columns])


@rule(np.cross, np.linalg.cross)
def cross(g: Stage, a: Any, b: Any, /) -> Any:
    a, b = numbers(g, a), numbers(g, b)
    need(a.ndim and b.ndim and g.equal(a.shape[-1], 3) and g.equal(b.shape[-1], 3))
    with g.certainly():
        parts = [np.subtract(a[..., i] * b[..., j], a[..., j] * b[..., i]) for i, j in ((1, 2), (2, 0), (0, 1))]
    result = g.call(np.stack, parts, axis=-1)
    return result if result.type.is_c_contiguous else result.copy()


def _slide(g: Stage, function: Any, a: Any, v: Any, mode: Any) -> Any:
    """The sum of each window of `a` times the weights that `function` makes of `v`."""
    a, v = as_copied(numbers(g, a)), as_copied(numbers(g, v))  # Or `einsum` takes a repeated factor out of the sum.
    need(a.ndim == v.ndim == 1 and mode in ("valid", "same", "full"))
    if function is np.convolve and not g.proves(a.size - v.size) and g.proves(v.size - a.size - 1):
        a, v = v, a
    width = v.shape[0]
    need(g.proves(width - 1) and g.proves(a.shape[0] - width))
    margins = (width - 1, width - 1) if mode == "full" else (width // 2, width - 1 - width // 2)
    windows = np.lib.stride_tricks.sliding_window_view(a if mode == "valid" else np.pad(a, margins), width)
    result = np.einsum("ik,k->i", windows, v[::-1] if function is np.convolve else _conjugate(v))
    if mode != "valid" and v.dtype.kind in "fc":
        # The zeros in the margins stand for no terms at all, which differs for a weight that is not finite.
        g.refer(~np.isfinite(v).all(), function, a, v, mode, into=result)
    return result


@rule(np.convolve)
def convolve(g: Stage, a: Any, v: Any, mode: Any = "full") -> Any:
    return _slide(g, np.convolve, a, v, mode)


@rule(np.correlate)
def correlate(g: Stage, a: Any, v: Any, mode: Any = "valid") -> Any:
    return _slide(g, np.correlate, a, v, mode)
