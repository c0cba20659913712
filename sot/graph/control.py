"""The ops that give a graph its structure."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Iterator
from typing import NamedTuple

from sot.graph import sizes
from sot.graph.ir import Block, Constant, Effect, Node, Op, Value
from sot.graph.sizes import Symbol


class Yield(Op, name="yield"):
    """Ends a region with its results. In a loop, one more operand comes last: whether to stop."""


class Return(Op, name="return"):
    """Ends the whole graph, from any depth outside a loop, or from an error handler."""

    effects = Effect.PYTHON


class If(Op, name="if"):
    """Runs its first region if the bool operand is true, else its second."""


class Loop(Op):
    """Each carried value has a slot: an init arg, an iter arg, a yield and a result, at the same position."""


class For(Loop, name="for"):
    """Takes a trip count before the init args; its region takes the index, from 0, before the iter args."""


class While(Loop, name="while"):
    """Runs its region until that yields a true stop."""


@dataclasses.dataclass(frozen=True)
class Kernel(Op, name="kernel"):
    """Runs its region, which sees nothing but its parameters, as native code."""


class Slot(NamedTuple):
    init: Value
    param: Value
    next: Value
    result: Value


def _leading(loop: Node) -> int:
    """How many operands, and how many parameters, come before the slots."""
    return int(isinstance(loop.op, For))


def trip_count(loop: Node) -> Value | None:
    return loop.operands[0] if isinstance(loop.op, For) else None


def init_args(loop: Node) -> list[Value]:
    return loop.operands[_leading(loop) :]


def iter_args(loop: Node) -> list[Value]:
    return loop.regions[0].params[_leading(loop) :]


def slots(loop: Node) -> Iterator[Slot]:
    return map(Slot, init_args(loop), iter_args(loop), loop.regions[0].terminator.operands, loop.results)


def counter(loop: Node) -> Symbol:
    symbol = sizes.bare_symbol(loop.regions[0].params[0].size)
    assert symbol
    return symbol


def stop_flag(loop: Node) -> Value:
    return loop.regions[0].terminator.operands[-1]


def stops_early(loop: Node) -> bool:
    flag = stop_flag(loop)
    return not isinstance(flag, Constant) or bool(flag.value)


def yielding_regions(node: Node) -> list[Block]:
    return [block for block in node.regions if isinstance(block.terminator.op, Yield)]


def choices(node: Node, at: int) -> list[Value]:
    """What the arms of an `if` yield for one of its results."""
    return [arm.terminator.operands[at] for arm in yielding_regions(node)]


def drop_slots(node: Node, dropped: Collection[int]) -> None:
    """Remove results of a loop or an `if`, from every list that matches them by position."""

    def kept(values: list[Value], offset: int = 0) -> list[Value]:
        return [value for at, value in enumerate(values, -offset) if at not in dropped]

    if isinstance(node.op, Loop):
        node.operands = kept(node.operands, _leading(node))
        node.regions[0].params = kept(node.regions[0].params, _leading(node))
    for block in yielding_regions(node):
        block.terminator.operands = kept(block.terminator.operands)
    node.results = kept(node.results)
