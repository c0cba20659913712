"""Lets a NumPy call write into a temporary that dies there, as NumPy does itself for nested expressions."""

from __future__ import annotations

import operator

import numpy as np

from sot.graph import sizes
from sot.graph.control import Kernel
from sot.graph.ir import Block, Node, Value
from sot.graph.types import Array
from sot.ops.elementwise import Map, MapOver
from sot.ops.spelling import ufunc_of

_SMALLEST = 1 << 14  # In elements. Below it, naming the output costs more than allocating.


def reuse_buffers(graph: Block) -> None:
    last_use: dict[Value, Node] = {}
    only_mapped: dict[Value, bool] = {}
    for node in graph.nodes:
        for value in node.inputs() if node.blocks else node.operands:
            last_use[value] = node
            only_mapped[value] = only_mapped.get(value, True) and isinstance(node.op, Map) and not node.on_error
        if not isinstance(node.op, Kernel):
            for region in node.regions:
                reuse_buffers(region)
    made_here = {result for node in graph.nodes if isinstance(node.op, Map) for result in node.results}
    for node in graph.nodes:
        if type(node.op) is not Map or not isinstance(node.result.type, Array) or node.checks:
            continue
        ufunc = ufunc_of(node.op.function)
        if (
            isinstance(ufunc, np.ufunc)
            and node.op.function is not operator.pow
            and sizes.estimate_of(node.result.type.size) >= _SMALLEST
        ):
            for at, value in enumerate(node.operands):
                if (
                    value in made_here
                    and only_mapped[value]
                    and last_use[value] is node
                    and value.type == node.result.type
                ):
                    node.op = MapOver(ufunc, at)
                    break
