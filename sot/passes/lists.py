"""Does without a list of numbers that comes straight from an array, or that goes straight into one."""

from __future__ import annotations

import collections
import contextlib
import operator
from typing import Any

import numpy as np

from sot.graph import control
from sot.graph.builder import Builder
from sot.graph.control import For
from sot.graph.ir import Block, Effect, Node, Unsupported, Value, replace_uses
from sot.graph.types import Array
from sot.ops import scalars
from sot.ops.calls import Call, Pack
from sot.ops.elementwise import Copy, Fill
from sot.ops.scalars import Apply
from sot.ops.views import Load, Store

Edits = dict[Node, list[Node]]  # What takes the place of each node.


def keep_lists_as_arrays(graph: Block) -> None:
    users: dict[Value, list[Node]] = collections.defaultdict(list)
    for node in graph.walk():
        for operand in node.operands:
            users[operand].append(node)
    edits: Edits = {}
    renamed: dict[Value, Value] = {}
    for block in graph.blocks():
        for node in block.nodes:
            with contextlib.suppress(Unsupported):
                if _calls(node, np.ndarray.tolist) and node.operands[0].array.ndim == 1:
                    edits |= _read_from_a_copy(node, users[node.result])
                elif node.op == Pack(list):
                    edits |= _write_into_an_array(block, node, users[node.result], edits, renamed)
    for block in list(graph.blocks()):
        block.nodes = [new for node in block.nodes for new in edits.get(node, [node])]
    replace_uses(graph.nodes, renamed)


def _calls(node: Node, function: Any) -> bool:
    return isinstance(node.op, Call) and node.op.function is function and not node.on_error and not node.op.keywords


def _builder(at: Node) -> Builder:
    builder = Builder(Block())
    builder.position = at.position
    return builder


def _read_from_a_copy(listing: Node, users: list[Node]) -> Edits:
    """The list must only be indexed, and within its bounds, as its IndexError has other words."""
    b = _builder(listing)
    copy = b.emit(Copy(listing.operands[0].array.dtype, "C"), listing.operands[0])
    edits = {listing: b.block.nodes}
    for user in users:
        if not _calls(user, list.__getitem__) or user.operands[0] is not listing.result:
            raise Unsupported("it is used as a list")
        load = (b := _builder(user)).infer(Load(), [copy, user.operands[1]])
        if load.checks:
            raise Unsupported("an index may be out of range")
        edits[user] = [load, b.infer(Apply(scalars.item), [load.result])]
    for user in users:  # An int's symbol is in other types, so the old value stays.
        item = edits[user][-1]
        item.results, user.result.node = user.results, item
    return edits


def _write_into_an_array(
    block: Block, pack: Node, users: list[Node], others: Edits, renamed: dict[Value, Value]
) -> Edits:
    """The list must get one more item in each iteration of one loop, and then become an array that cannot refuse it."""
    if len(users) < 2 or not all(_calls(x, list.append) and x.operands[0] is pack.result for x in users[:-1]):
        raise Unsupported("it is used as a list")
    *earlier, append, end = users
    loop = next((x for x in block.nodes if isinstance(x.op, For) and append in x.regions[0].nodes), None)
    if not loop or loop in others or control.stops_early(loop) or not all(x in block.nodes for x in (*earlier, end)):
        raise Unsupported("its length is not known beforehand")
    if not _calls(end, np.array) or end.effects != Effect.PYTHON or not isinstance(end.result.type, Array):
        raise Unsupported("NumPy has to judge its items")
    items = [*pack.operands, *(x.operands[1] for x in earlier)]
    before, inside = _builder(pack), _builder(append)
    length = before.emit(Apply(operator.add), len(items), before.emit(Apply(max), loop.operands[0], 0))
    array = before.emit(Fill(end.result.array.dtype), None, length)
    if array.type != end.result.type:
        raise Unsupported("its length is known under another name")
    for at, item in enumerate(items):
        before.emit(Store(), array, item, at)
    position = inside.emit(Apply(operator.add), len(items), loop.regions[0].params[0])
    inside.emit(Store(), array, append.operands[1], position)
    renamed[end.result] = array
    return {x: [] for x in (pack, *earlier, end)} | {loop: [*before.block.nodes, loop], append: inside.block.nodes}
