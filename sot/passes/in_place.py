"""Lets a loop update one array in place, where it would make a new one from the last in every iteration.

That halves the memory that it walks, and leaves a loop that carries nothing, which can be tiled or turned inside out.
"""

from __future__ import annotations

from collections.abc import Callable

from sot.graph import control, sizes
from sot.graph.builder import Builder
from sot.graph.control import Loop, Slot, Yield
from sot.graph.ir import Block, Node, Value, replace_uses
from sot.graph.types import Array
from sot.ops import accesses
from sot.ops.calls import Call, Pack
from sot.ops.elementwise import Assign, Map
from sot.ops.families import Pointwise, Reduction, Support, View
from sot.ops.scalars import Extent, Same
from sot.ops.views import Load, Reinterpretation

_SMALLEST = 1 << 10  # In elements.
_KEEPS = Call | Pack | Same | Loop | Yield | Reinterpretation


def update_in_place(graph: Block, support: Callable[[Node], Support]) -> None:
    for block in graph.blocks():
        for loop in [node for node in block.nodes if isinstance(node.op, Loop) and node.results]:
            if any(node.on_error or support(node) is Support.NONE for node in loop.walk()):
                continue
            for slot in list(control.slots(loop)):
                if _is_replaced_whole(loop, slot) and _is_given_up(block, loop, slot.init):
                    _overwrite(block, loop, slot)


def _users(block: Block, array: Value) -> list[Node]:
    return [node for node in block.walk() if any(accesses.root_of(x) is array for x in node.operands)]


def _is_given_up(block: Block, loop: Node, array: Value) -> bool:
    """Whether an array is new, and nothing but the loop can see it from the loop on."""
    if not array.node or array.node not in block.nodes or not isinstance(array.node.op, Pointwise):
        return False
    earlier = set(block.nodes[: block.nodes.index(loop)])
    others = [node for node in _users(block, array) if node is not loop]
    is_once = sum(accesses.root_of(x) is array for x in loop.operands) == 1
    return is_once and all(node in earlier and not isinstance(node.op, _KEEPS) for node in others)


def _is_replaced_whole(loop: Node, slot: Slot) -> bool:
    """Whether each new element needs only the old one in its place, or a small part of the old array."""
    body, made, array = loop.regions[0], slot.next.node, slot.param.type
    if not isinstance(array, Array) or not array == slot.init.type == slot.next.type:
        return False
    if not made or made not in body.nodes or not isinstance(made.op, Map) or sizes.estimate_of(array.size) < _SMALLEST:
        return False
    keepers = [node for node in _users(body, slot.next) if isinstance(node.op, _KEEPS)]
    if keepers != [body.terminator] or sum(accesses.root_of(x) is slot.next for x in keepers[0].operands) > 1:
        return False
    if any(isinstance(node.op, View) or slot.next in node.op.written(node) for node in _early_users(body, slot)):
        return False
    for node in _users(body, slot.param):
        is_small_view = isinstance(node.op, View) and _is_small(node.result.array, array)
        if node not in body.nodes or not (is_small_view or isinstance(node.op, Map | Reduction | Load | Extent)):
            return False
    return True


def _is_small(view: Array, whole: Array) -> bool:
    return len(view.stepping_order) < len(whole.stepping_order)


def _last_need(body: Block, slot: Slot) -> int:
    """Where the new array is ready, and the old one is no longer needed."""
    return max(
        body.nodes.index(node) for node in body.nodes if node is slot.next.node or node in _users(body, slot.param)
    )


def _early_users(body: Block, slot: Slot) -> list[Node]:
    return _users(Block(nodes=body.nodes[: _last_need(body, slot) + 1]), slot.next)


def _overwrite(block: Block, loop: Node, slot: Slot) -> None:
    body, builder = loop.regions[0], Builder(Block())
    at = _last_need(body, slot) + 1
    assert slot.next.node
    builder.position = slot.next.node.position
    builder.emit(Assign(), slot.init, slot.next)
    replace_uses(body.nodes[at:], {slot.next: slot.init})
    body.nodes[at:at] = builder.block.nodes
    control.drop_slots(loop, {loop.results.index(slot.result)})
    replace_uses(block.nodes, {slot.param: slot.init, slot.result: slot.init})
