"""The shapes of the results of NumPy calls.

Each function takes a Stage, then the arguments of the call, and may take for granted that the call succeeds. It gives
a shape, with None for an extent that depends on data, or a list with a shape for each part of a tuple.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, TypeAlias

from sot.graph import sizes
from sot.graph.sizes import Dim
from sot.graph.types import Object, Scalar, shape_of
from sot.ops.rules.arguments import axes_of, axis_of, flag, is_sequence, need
from sot.ops.symbolic import Stage, Symbolic

Shape: TypeAlias = "tuple[Dim | None, ...]"


def _shape(item: Any) -> Shape:
    if is_sequence(item):
        return (len(item), *_shape(item[0])) if item else (0,)
    type_ = item.value.type if isinstance(item, Symbolic) else None
    need(not isinstance(type_, Object) and not isinstance(item, range))
    return shape_of(type_) if type_ else ()


def _count(shape: Shape) -> Dim | None:
    known = [extent for extent in shape if extent is not None]
    return sizes.product(known) if len(known) == len(shape) else None


def _given(g: Stage, size: Any) -> Shape:
    types = [g.value(item).type for item in (size if is_sequence(size) else [size])]
    need(all(isinstance(type_, Scalar) for type_ in types))
    return tuple(getattr(type_, "size", None) for type_ in types)


def _broadcast(g: Stage, shapes: Sequence[Shape]) -> Shape:
    def extent(column: Sequence[Dim | None]) -> Dim | None:
        stretching = list(dict.fromkeys(n for n in column if n != 1))
        if len(stretching) <= 1:
            return stretching[0] if stretching else 1
        return next((n for n in stretching if n is not None and g.proves(n - 2)), None)

    return tuple(map(extent, itertools.zip_longest(*map(reversed, shapes), fillvalue=1)))[::-1]


def _replaced(shape: Shape, axis: int, *extents: Dim | None) -> Shape:
    return (*shape[:axis], *extents, *shape[axis + 1 :])


def unknown(g: Stage, *args: Any, **kwargs: Any) -> Shape:
    return ()


def like_first(g: Stage, a: Any, /, *args: Any, **kwargs: Any) -> Shape:
    return _shape(a)


def like_second(g: Stage, a: Any, v: Any, *args: Any, **kwargs: Any) -> Shape:
    return _shape(v)


def broadcast(g: Stage, *operands: Any, **kwargs: Any) -> Shape:
    need(not kwargs.keys() & {"out", "where"})
    return _broadcast(g, [_shape(operand) for operand in operands])


def sized(g: Stage, n: Any, *args: Any, **kwargs: Any) -> Shape:
    return (g.size(n),)


def window(g: Stage, M: Any, beta: Any = None) -> Shape:
    return (sizes.maximum(g.size(M), 0, g.builder.assume),)


def spaced(g: Stage, start: Any, stop: Any, num: Any = 50, *args: Any, **kwargs: Any) -> Shape:
    need(not _shape(start) and not _shape(stop))
    return (g.size(num),)


def resized(g: Stage, a: Any, new_shape: Any) -> Shape:
    return _given(g, new_shape)


# Sorting and statistics


def reordered(g: Stage, a: Any, axis: Any = -1, *args: Any, **kwargs: Any) -> Shape:
    return (_count(_shape(a)),) if axis is None else _shape(a)


def partitioned(g: Stage, a: Any, kth: Any, axis: Any = -1, *args: Any, **kwargs: Any) -> Shape:
    return reordered(g, a, axis)


def lexically_sorted(g: Stage, keys: Any, axis: Any = -1) -> Shape:
    return _shape(keys)[1:]


def reduced(g: Stage, a: Any, axis: Any = None, *, keepdims: Any = False, **kwargs: Any) -> Shape:
    shape = _shape(a)
    axes = axes_of(g, axis, len(shape))
    return tuple(1 if d in axes else n for d, n in enumerate(shape) if d not in axes or flag(g, keepdims))


def quantiles(g: Stage, a: Any, q: Any, axis: Any = None, **kwargs: Any) -> Shape:
    return (*_shape(q), *reduced(g, a, axis, **kwargs))


def reduced_at(g: Stage, array: Any, indices: Any, axis: Any = 0, *args: Any, **kwargs: Any) -> Shape:
    shape = _shape(array)
    return _replaced(shape, axis_of(g, axis, len(shape)), *_shape(indices))


def unique(
    g: Stage, ar: Any, return_index: Any = False, return_inverse: Any = False, return_counts: Any = False
) -> Shape | list[Shape]:
    total = _count(_shape(ar))
    need(total is not None)
    distinct = (sizes.new_extent(total or 0),)
    extras = [(return_index, distinct), (return_inverse, _shape(ar)), (return_counts, distinct)]
    parts = [distinct, *(shape for wanted, shape in extras if flag(g, wanted))]
    return parts if parts[1:] else distinct


def bin_edges(g: Stage, a: Any, bins: Any = 10, *args: Any, **kwargs: Any) -> Shape:
    return _shape(bins) or (g.size(bins) + 1,)


def histogram(g: Stage, *args: Any, **kwargs: Any) -> list[Shape]:
    edges = bin_edges(g, *args, **kwargs)
    need(edges[0] is not None and g.proves(edges[0] - 1))
    return [tuple(n - 1 for n in edges if n is not None), edges]


# Fourier transforms


def _transformed(g: Stage, a: Any, lengths: Any, axes: Any, halves: str) -> Shape:
    """`halves` says whether the last of `axes` holds half a spectrum in the "result", the "operand" or neither."""
    shape = list(_shape(a))
    if axes is None:
        axes = list(range(-len(shape if lengths is None else lengths), 0))
    axes = axes_of(g, axes, len(shape))
    need(axes and (lengths is None or (is_sequence(lengths) and len(lengths) == len(axes))))
    for axis, length in zip(axes, lengths or (), strict=False):
        shape[axis] = g.size(length)
        need(g.proves(length))  # In an n-dimensional transform, -1 means the whole axis.
    last = shape[axes[-1]]
    if last is not None and halves == "result":
        shape[axes[-1]] = sizes.floordiv(last, 2) + 1
    elif last is not None and halves == "operand" and lengths is None:
        shape[axes[-1]] = 2 * (last - 1)
    return tuple(shape)


def fourier(halves: str, g: Stage, a: Any, n: Any = None, axis: Any = -1, *args: Any, **kwargs: Any) -> Shape:
    return _transformed(g, a, None if n is None else [n], [axis], halves)


def fourier_2(halves: str, g: Stage, a: Any, s: Any = None, axes: Any = (-2, -1), *args: Any, **kwargs: Any) -> Shape:
    return _transformed(g, a, s, axes, halves)


def fourier_n(halves: str, g: Stage, a: Any, s: Any = None, axes: Any = None, *args: Any, **kwargs: Any) -> Shape:
    return _transformed(g, a, s, axes, halves)


def half_spectrum(g: Stage, n: Any, *args: Any, **kwargs: Any) -> Shape:
    need(g.proves(n))
    return (sizes.floordiv(g.size(n), 2) + 1,)


# Linear algebra


def _matrices(g: Stage, a: Any) -> tuple[Shape, Dim, Dim, Dim]:
    """The shape of a stack, then the rows, the columns, and the lesser of the two."""
    need(len(_shape(a)) >= 2)
    *stack, rows, columns = _shape(a)
    assert rows is not None and columns is not None
    return tuple(stack), rows, columns, sizes.minimum(rows, columns, g.builder.assume)


def per_matrix(g: Stage, a: Any, *args: Any, **kwargs: Any) -> Shape:
    return _matrices(g, a)[0]


def spectrum(g: Stage, a: Any, *args: Any, **kwargs: Any) -> Shape:
    stack, _, _, least = _matrices(g, a)
    return (*stack, least)


def eigensystem(g: Stage, a: Any, UPLO: Any = "L") -> list[Shape]:
    return [spectrum(g, a), _shape(a)]


def pseudo_inverse(g: Stage, a: Any, *args: Any, **kwargs: Any) -> Shape:
    stack, rows, columns, _ = _matrices(g, a)
    return (*stack, columns, rows)


def solution(g: Stage, a: Any, b: Any) -> Shape:
    stack, wanted = _matrices(g, a)[0], _shape(b)
    return (*stack, *wanted) if len(wanted) == 1 else (*_broadcast(g, [stack, wanted[:-2]]), *wanted[-2:])


def qr(g: Stage, a: Any, mode: Any = "reduced") -> Shape | list[Shape]:
    need(mode in ("reduced", "complete", "r"))
    stack, rows, columns, least = _matrices(g, a)
    inner = rows if mode == "complete" else least
    return (*stack, inner, columns) if mode == "r" else [(*stack, rows, inner), (*stack, inner, columns)]


def svd(g: Stage, a: Any, full_matrices: Any = True, compute_uv: Any = True) -> Shape | list[Shape]:
    stack, rows, columns, least = _matrices(g, a)
    if not flag(g, compute_uv):
        return (*stack, least)
    left, right = (rows, columns) if flag(g, full_matrices) else (least, least)
    return [(*stack, rows, left), (*stack, least), (*stack, right, columns)]


# Random draws. The first argument is the generator.


def drawn(arity: int, g: Stage, source: Any, *args: Any, size: Any = None, **kwargs: Any) -> Shape:
    """A distribution with `arity` parameters, which `size` follows."""
    size = args[arity] if len(args) > arity else size
    if size is not None:
        return _given(g, size)
    return _broadcast(g, [_shape(x) for x in (*args[:arity], *kwargs.values())])


def drawn_vectors(arity: int, g: Stage, source: Any, *args: Any, size: Any = None, **kwargs: Any) -> Shape:
    """A distribution of vectors, which are as long as its last parameter."""
    size = args[arity] if len(args) > arity else size
    need(len(args) >= arity and (size is not None or not _shape(args[0])[1:]))
    return (*(() if size is None else _given(g, size)), *_shape(args[arity - 1])[-1:])


def drawn_by_extents(g: Stage, source: Any, *extents: Any) -> Shape:
    return _given(g, extents)


def chosen(g: Stage, source: Any, a: Any, size: Any = None, replace: Any = True, p: Any = None) -> Shape:
    return (*(() if size is None else _given(g, size)), *_shape(a)[1:])


def permuted(g: Stage, source: Any, x: Any, *args: Any, **kwargs: Any) -> Shape:
    return _shape(x) or window(g, x)
