"""Replaces size symbols throughout a graph, when the values that defined them are merged."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

from sot.graph import sizes
from sot.graph.ir import Block
from sot.graph.sizes import Dim, Size, Symbol
from sot.graph.types import Array, Scalar


def map_sizes(item: Any, function: Callable[[Size], Dim]) -> Any:
    """A type, a check or a detail, with `function` applied to each size in it."""
    if isinstance(item, tuple):
        parts = [map_sizes(part, function) for part in item]
        return item._make(parts) if hasattr(item, "_make") else tuple(parts)
    if isinstance(item, Array):
        shape, strides = map_sizes((item.shape, item.strides), function)
        return dataclasses.replace(item, shape=shape, strides=strides)
    if isinstance(item, Scalar):
        return dataclasses.replace(item, size=map_sizes(item.size, function))
    return function(item) if isinstance(item, Size) else item


def renamed_size(dim: Dim, renamed: Mapping[Symbol, Dim]) -> Dim:
    while not renamed.keys().isdisjoint(sizes.free_symbols(dim)):
        dim = sizes.substitute(dim, renamed)
    return dim


def rename_sizes(graph: Block, renamed: Mapping[Symbol, Dim]) -> None:
    """Also drops the checks that the new names settle."""

    def rename(item: Any) -> Any:
        return map_sizes(item, lambda size: renamed_size(size, renamed))

    if not renamed:
        return
    for block in graph.blocks():
        for value in (*block.params, *(result for node in block.nodes for result in node.results)):
            value.type = rename(value.type)
        for node in block.nodes:
            node.detail = rename(node.detail)
            node.checks = tuple(
                check for check in rename(node.checks) if not sizes.within(check.value, 0, check.limit - 1)
            )
