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
    shown: set[Value] = set()  # To a node that may keep it, or a view of it.
    for node in graph.nodes:
        inputs = node.inputs()
        last_use.update(dict.fromkeys(inputs, node))
        if not isinstance(node.op, Map) or node.on_error:
            shown.update(inputs)
        if not isinstance(node.op, Kernel):
            for region in node.regions:
                reuse_buffers(region)
    temporaries = {node.result for node in graph.nodes if isinstance(node.op, Map)} - shown
    for node in graph.nodes:
        if ufunc := _ufunc_with_output(node):
            for at, value in enumerate(node.operands):
                if value in temporaries and last_use[value] is node and value.type == node.result.type:
                    node.op = MapOver(ufunc, at)
                    break


def _ufunc_with_output(node: Node) -> np.ufunc | None:
    """The ufunc of a plain map, if it is right and worthwhile to call that with `out`."""
    if type(node.op) is not Map or not isinstance(node.result.type, Array) or node.checks:
        return None
    if node.op.function is operator.pow:  # For some exponents, `**` does not call `np.power`.
        return None
    ufunc = ufunc_of(node.op.function)
    return ufunc if isinstance(ufunc, np.ufunc) and sizes.estimate_of(node.result.type.size) >= _SMALLEST else None
