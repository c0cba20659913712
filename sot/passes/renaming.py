"""Replaces size symbols throughout a graph, when the values that defined them are merged."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

from sot.graph import sizes
from sot.graph.ir import Block
from sot.graph.sizes import Dim, Size
from sot.graph.types import Array, Scalar


def rename_sizes(graph: Block, renamed: Mapping[Any, Dim]) -> None:
    def rename(item: Any) -> Any:
        if isinstance(item, Size):
            while not renamed.keys().isdisjoint(sizes.free_symbols(item)):
                item = sizes.substitute(item, renamed)
            return item
        if isinstance(item, tuple):
            return item._make(map(rename, item)) if hasattr(item, "_make") else tuple(map(rename, item))
        if isinstance(item, Array):
            return dataclasses.replace(item, shape=rename(item.shape), strides=rename(item.strides))
        return dataclasses.replace(item, size=rename(item.size)) if isinstance(item, Scalar) else item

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
