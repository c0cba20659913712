"""Compares the native code for each kind of random draw with NumPy's own method, before any kernel uses it."""

from __future__ import annotations

import functools
import logging
from collections.abc import Callable
from typing import Any

import numpy as np

from sot.codegen.draws import long_draws, writing
from sot.graph.builder import Builder
from sot.graph.control import Kernel, Yield
from sot.graph.ir import Block, Constant, Node, Unsupported, Value
from sot.graph.types import Array, Object
from sot.ops.distributions import DISTRIBUTIONS, Distribution
from sot.ops.draws import Draw, Random, Shuffle

_SHORT, _USUAL, _LONG = long_draws.LEAST_DRAWS - 1, 199, 2**15 + 1
logger = logging.getLogger("sot")
Load = Callable[[Node, None], Any]


def is_faithful(node: Node, load: Load) -> bool:
    assert isinstance(node.op, Random)
    count = _LONG if writing.is_long(node) else _SHORT if node.op.row.algorithm in long_draws.ALGORITHMS else _USUAL
    return _is_faithful(node.op.distribution, count, load)


@functools.cache
def _is_faithful(name: str, count: int, load: Load) -> bool:
    try:
        if _agrees(DISTRIBUTIONS[name], count, load):
            return True
        reason = "it draws in a way that sot does not know"
    except Unsupported as error:
        reason = str(error)
    logger.info("%s is left to NumPy: %s", name, reason)
    return False


def _agrees(row: Distribution, count: int, load: Load) -> bool:
    """The last draws show that the generators are left alike, with their spare halves of words and spare normals."""
    ours, theirs = (row.cls(np.random.PCG64(0)) for _ in range(2))
    if row.method == "shuffle":
        got, wanted = np.arange(count), np.arange(count)
        _run(Shuffle(row.name), [got, ours], load)
        row.function(theirs, wanted)
    else:
        got, wanted = _run(Draw(row.name), [ours, *row.example(), count], load), row.call(theirs, row.example(), count)
    after = [(source.bytes(12), source.standard_normal()) for source in (ours, theirs)]
    return got.tobytes() == wanted.tobytes() and after[0] == after[1]


def _run(op: Random, operands: list[Any], load: Load) -> Any:
    """Run a kernel of one node, in which numbers are constants."""
    inputs = {
        Value(Array.dense(x.dtype, x.shape) if isinstance(x, np.ndarray) else Object(type(x))): x
        for x in operands
        if not np.isscalar(x)
    }
    block, params = Block(inputs), iter(inputs)
    node = Builder(block).infer(op, [Constant(x) if np.isscalar(x) else next(params) for x in operands])
    block.nodes += [node, Node(Yield(), node.results)]
    return load(Node(Kernel(), regions=[block]), None).function(*inputs.values())
