"""Hands an element from one iteration to the next in a register: `x[i] = f(x[i - 1])` need not wait for memory."""

from __future__ import annotations

from sot.graph import control, sizes
from sot.graph.alias import Aliases
from sot.graph.builder import Builder
from sot.graph.control import For, Loop, Yield
from sot.graph.ir import Block, Constant, Node, Undefined, Value, clone, replace_uses
from sot.ops import accesses
from sot.ops.families import View
from sot.ops.scalars import Apply
from sot.ops.views import Load, Store


def carry_stored_elements(graph: Block) -> None:
    aliases = Aliases(graph)
    for block in list(graph.blocks()):
        block.nodes = [new for node in block.nodes for new in (*_carried_in(node, aliases), node)]


def _carried_in(loop: Node, aliases: Aliases) -> list[Node]:
    """Changes an innermost loop, and gives the nodes that must go before it."""
    if not isinstance(loop.op, For):
        return []
    body = loop.regions[0]
    if any(isinstance(node.op, Loop) or node.on_error for node in body.walk()):
        return []
    before = Block()
    for store in [node for node in body.nodes if isinstance(node.op, Store)]:
        others = aliases.written_in([node for node in body.nodes if node is not store])
        if aliases.overlaps(store.operands[:1], others):
            continue
        loads = [node for node in body.nodes[: body.nodes.index(store)] if _reads_the_last(loop, node, store)]
        if loads and (first := _first_read(loop, loads[0], before)):
            _carry(loop, loads, store, first)
    return before.nodes


def _reads_the_last(loop: Node, load: Node, store: Node) -> bool:
    if not isinstance(load.op, Load) or load.effects != Load.effects & load.effects or load.checks or store.checks:
        return False
    (root, read), (target, written) = (accesses.resolve(x.operands[0], x.detail) for x in (load, store))
    counter = control.counter(loop)
    is_steady = all(
        symbol is counter or symbol.serial < counter.serial for at in written for symbol in sizes.free_symbols(at)
    )
    later = tuple(sizes.substitute(at, {counter: counter.size + 1}) for at in read)
    return root is target and is_steady and later == tuple(written) != tuple(read)


def _first_read(loop: Node, load: Node, before: Block) -> Value | None:
    """What a load gives in the first iteration, if there is one."""
    body, needed = loop.regions[0], [load]
    for node in reversed(body.nodes[: body.nodes.index(load)]):
        if any(x in user.operands for user in needed for x in node.results):
            needed.insert(0, node)
    is_carried = any(x in control.iter_args(loop) for node in needed for x in node.operands)
    if is_carried or not all(
        node is load or (isinstance(node.op, Apply | View) and not node.effects) for node in needed
    ):
        return None
    # As a loop of one iteration at most, whose counter keeps the range from which the checks were proved.
    count = Builder(before).emit(Apply(min), loop.operands[0], Constant(1))
    mapping = {body.params[0]: Value(body.params[0].type)}
    nodes = [clone(node, mapping) for node in needed]
    type_ = load.result.type
    once = Block([mapping[body.params[0]], Value(type_)], [*nodes, Node(Yield(), [nodes[-1].result, Constant(False)])])
    before.nodes.append(Node(For(), [count, Undefined(type_)], [type_], [once], loop.position))
    return before.nodes[-1].result


def _carry(loop: Node, loads: list[Node], store: Node, first: Value) -> None:
    body, held = loop.regions[0], Value(first.type)
    stored = Builder(body).infer(Load(), [store.operands[0], *store.operands[2:]])  # As the store has converted it.
    body.nodes = [node for node in body.nodes if node not in loads]
    body.nodes.insert(body.nodes.index(store) + 1, stored)
    replace_uses(body.nodes, {load.result: held for load in loads})
    loop.operands.append(first)
    body.params.append(held)
    body.terminator.operands.insert(-1, stored.result)
    loop.results.append(Value(first.type, loop))
