"""The methods of random generators. `numpy.random` is slow to import, so these rules wait until it is there."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from sot.graph.types import Object
from sot.ops import inference
from sot.ops.distributions import DISTRIBUTIONS, MOST_DISTINCT, Distribution, Domain
from sot.ops.draws import Draw, Shuffle
from sot.ops.rules.arguments import class_of, flag, integer, integers, is_sequence, need, numbers
from sot.ops.symbolic import Stage, count, is_array, is_scalar


def _row(name: str, g: Stage, source: Any) -> Distribution:
    need(name in DISTRIBUTIONS and g.value(source).type == Object(DISTRIBUTIONS[name].cls))
    return DISTRIBUTIONS[name]


def _array(g: Stage, item: Any) -> Any:
    need(is_array(item) or type(item) is range or (is_sequence(item) and all(map(is_scalar, item))))
    item = numbers(g, item)
    need(item.ndim)
    return item


def _parameter(g: Stage, item: Any, domain: Domain) -> Any:
    item = item if is_scalar(item) else _array(g, item)
    dtypes = map(np.dtype, inference.promotion_keys(g.value(item).type))
    need(all(np.can_cast(x, domain.dtype) and (x.kind != "b" or domain.dtype.kind == "f") for x in dtypes))
    return item


def _emit(g: Stage, row: Distribution, source: Any, values: list[Any], size: Any) -> Any:
    extents = [] if size is None else integers(g, size)
    need(size is None or extents)
    values = [_parameter(g, x, parameter.domain) for x, parameter in zip(values, row.parameters, strict=True)]
    return g.emit(Draw(row.name), source, *values, *extents)


def draw(name: str, g: Stage, source: Any, /, *args: Any, **kwargs: Any) -> Any:
    parameters = _row(name, g, source).parameters
    names = [*(parameter.name for parameter in parameters), "size"]
    need(len(args) <= len(names) and kwargs.keys().isdisjoint(names[: len(args)]))
    row = _row("/".join([name, *(key for key in kwargs if key not in names)]), g, source)
    need(all(kwargs[key] is value for key, value in row.options.items()))
    given = dict(zip(names, args, strict=False)) | kwargs
    values = [given.get(parameter.name, parameter.default) for parameter in parameters]
    if row.algorithm.endswith("integers") and values[1] is None:
        values = [0, values[0]]
    need(all(x is not None for x in values))
    return _emit(g, row, source, values, given.get("size"))


def draw_by_extents(name: str, g: Stage, source: Any, /, *extents: Any) -> Any:
    return draw(name, g, source, extents or None)


def choice(name: str, g: Stage, source: Any, /, a: Any, size: Any = None, replace: Any = True, p: Any = None) -> Any:
    """Positions are drawn, and then looked up like any others."""
    row = _row(name + "/replace" * (not flag(g, replace)) + "/p" * (p is not None), g, source)
    a = a if is_scalar(a) else _array(g, a)
    need(not is_array(a) or (g.proves(a.shape[0] - 1) and (a.ndim == 1 or row.owner == "Generator")))
    values = [a.shape[0] if is_array(a) else integer(g, a)]
    if p is not None:
        values.append(p := _array(g, p))
        need(p.ndim == 1 and p.dtype == np.float64)  # NumPy is more lenient with the sum of narrower floats.
    if row.options:
        need(size is not None and g.within(count(integers(g, size)), 0, MOST_DISTINCT))
    positions = _emit(g, row, source, values, size)
    if not is_array(a):
        return positions
    return a[positions] if a.ndim == 1 else a[positions].copy()


def shuffle(name: str, g: Stage, source: Any, /, x: Any) -> None:
    need(is_array(x) and _array(g, x).ndim == 1)
    g.emit(Shuffle(_row(name, g, source).name), x, source)


def permutation(name: str, g: Stage, source: Any, /, x: Any) -> Any:
    if is_scalar(x):
        need(class_of(g, x) in (int, np.int64))
        result = g.call(np.arange, integer(g, x))
    else:
        x = _array(g, x)
        need(g.proves(x.shape[0] - 1))  # An empty vector is not copied.
        if x.ndim > 1:
            return x[permutation(name, g, source, x.shape[0])]
        result = x.copy()
    shuffle(name, g, source, result)
    return result


@functools.cache
def rules() -> dict[Any, Callable[..., Any]]:
    found: dict[Any, Callable[..., Any]] = {}
    for row in DISTRIBUTIONS.values():
        body: Any = {"choice": choice, "shuffle": shuffle}.get(row.method, draw)
        found[row.function] = functools.partial(body, f"{row.owner}.{row.method}")
    for cls in (np.random.Generator, np.random.RandomState):
        found[cls.permutation] = functools.partial(permutation, f"{cls.__name__}.shuffle")
    found[np.random.RandomState.rand] = functools.partial(draw_by_extents, "RandomState.random_sample")
    found[np.random.RandomState.randn] = functools.partial(draw_by_extents, "RandomState.standard_normal")
    return found
