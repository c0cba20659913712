"""Whether the iterations of a user's loop can run in any order, and which of its values differ between them."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from sot.graph import control
from sot.graph.alias import Aliases
from sot.graph.control import For, If, Loop
from sot.graph.ir import Effect, Node, Value
from sot.graph.sizes import Symbol
from sot.graph.types import Array, defined_symbols
from sot.ops import accesses
from sot.ops.accesses import Access, Elsewhere
from sot.ops.families import View
from sot.ops.views import Load, Store

_MOST_ACCESSES = 200


def defined_within(loop: Node) -> set[Value]:
    inner = list(loop.regions[0].walk(handlers=False))
    return {
        *loop.regions[0].params,
        *(x for node in inner for x in node.results),
        *(x for node in inner for block in node.regions for x in block.params),
    }


def memory_accesses(loop: Node) -> Iterator[Access]:
    for node in loop.regions[0].walk(handlers=False):
        if isinstance(node.op, Load | Store):
            yield Access(*accesses.resolve(node.operands[0], node.detail), isinstance(node.op, Store))
        elif node.effects & (Effect.READS | Effect.WRITES) and not isinstance(node.op, View):
            for operand in dict.fromkeys(x for x in node.operands if isinstance(x.type, Array)):
                yield Access(*accesses.resolve(operand, accesses.everywhere(operand)), operand in node.op.written(node))


def obstacle(loop: Node, aliases: Aliases) -> str | None:
    """Why the iterations must run in order, or None if they need not."""
    if not isinstance(loop.op, For) or control.stops_early(loop):
        return "it may end early"
    if loop.results:
        names = ", ".join(dict.fromkeys(param.name for param in control.iter_args(loop) if param.name))
        return f"each iteration needs {names or 'a value'} from the one before"
    if loop.all_effects() & Effect.PYTHON:
        return "it changes Python objects"
    first_new = Symbol().serial
    inner, symbol = defined_within(loop), control.counter(loop)
    own = {found for value in inner for found, _ in defined_symbols(value.type) if found.serial >= symbol.serial}
    own |= {
        found
        for node in loop.walk()
        for slot in node.results
        if node.regions
        for found, _ in defined_symbols(slot.type)
        if found.example is None
    } - _outside(loop)
    elsewhere = Elsewhere(lambda other: other in own or other.serial > first_new)
    found = [access for access in dict.fromkeys(memory_accesses(loop)) if not aliases.origins(access.root) <= inner]
    if len(found) > _MOST_ACCESSES:
        return "it has too many accesses to compare"
    for write, other in itertools.product([access for access in found if access.writes], found):
        if write.root is not other.root or write.root in inner:
            if aliases.may_alias(write.root, other.root):
                return "two of its arrays may overlap"
        elif not (
            elsewhere.meet_in_step(write.index, other.index, symbol) or elsewhere.never_meet(write.index, other.index)
        ):
            return "an iteration may touch an element that another writes"
    return None


def can_repeat(loop: Node, aliases: Aliases) -> bool:
    """Whether a loop reads nothing that it writes, so that running it again changes nothing."""
    found = {(access.root, access.writes) for access in memory_accesses(loop)}
    written, read = ([root for root, writes in found if writes is wanted] for wanted in (True, False))
    return not aliases.overlaps(read, written)


def _outside(loop: Node) -> set[Symbol]:
    return {symbol for value in loop.inputs(handlers=False) for symbol, _ in defined_symbols(value.type)}


def varying_values(loop: Node) -> frozenset[Value]:
    """The values that may differ between iterations that run side by side."""
    varying = {loop.regions[0].params[0]}
    while True:
        count = len(varying)
        for node in loop.regions[0].walk(handlers=False):
            if isinstance(node.op, Loop):
                diverges = control.stop_flag(node) in varying or (
                    isinstance(node.op, For) and node.operands[0] in varying
                )
                for slot in control.slots(node):
                    if diverges or slot.init in varying or slot.next in varying:
                        varying |= {slot.param, slot.result}
            elif isinstance(node.op, If):
                yields = zip(*(arm.terminator.operands for arm in node.regions), strict=True)
                varying |= {
                    result
                    for result, values in zip(node.results, yields, strict=True)
                    if not varying.isdisjoint([node.operands[0], *values])
                }
            elif not varying.isdisjoint(node.operands):
                varying.update(node.results)
        if len(varying) == count:
            return frozenset(varying)
