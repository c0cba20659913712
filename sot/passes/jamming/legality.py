"""Whether the iterations of a loop may be interleaved without any visible difference."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Iterator
from typing import Protocol

import numpy as np

from sot.graph import control
from sot.graph.alias import Aliases
from sot.graph.builder import Inference
from sot.graph.control import For, If, Loop, Yield
from sot.graph.ir import Block, Constant, Effect, Node, Value
from sot.graph.types import Array, Scalar
from sot.ops import accesses, inference
from sot.ops.accesses import Elsewhere
from sot.ops.families import View
from sot.ops.scalars import Apply, Extent, classes_of
from sot.ops.views import Load, Store
from sot.passes.jamming.plan import Plan, holds_loop, symbols_made_in

MOST_COPIES = 256


def obstacle(plan: Plan, memory: Memory) -> str | None:
    """Why the plan cannot be carried out, in the user's terms."""
    if math.prod(plan.factors[level] for level in set(plan.expanded.values())) > MOST_COPIES:
        return f"the factors ask for over {MOST_COPIES} copies"
    return next((reason for loop in plan.expanded for reason in _obstacles(plan, loop, memory)), None)


def _obstacles(plan: Plan, loop: Node, memory: Memory) -> Iterator[str]:
    nodes = list(loop.walk(handlers=False))
    for node in nodes:
        if node.on_error:
            yield "an exception handler could see the iterations out of order"
        elif Effect.PYTHON in node.effects:
            yield f"a side effect{_at(node)} would be reordered"
        elif not _is_scalar_work(node):
            yield f"it has an operation on whole arrays{_at(node)}"
        elif _may_raise(node):
            yield f"an exception{_at(node)} would be reordered"
    if control.stops_early(loop):
        yield f"the loop{_at(loop)} may stop early"
    if loop.results:
        yield f"each iteration of the loop{_at(loop)} depends on a value from the one before"
    for node in nodes[1:]:
        if plan.expanded[loop] in plan.levels(*_steering(node)):
            yield f"the {'inner bounds' if isinstance(node.op, Loop) else 'inner loops'}{_at(node)} vary by copy"
    yield from memory.obstacles(loop)


def _at(node: Node) -> str:
    return f" at line {node.position.line}" if node.position else ""


def _is_scalar_work(node: Node) -> bool:
    if isinstance(node.op, Load | Store | View | Extent):
        return True
    values = node.results if isinstance(node.op, Loop | If) else (*node.operands, *node.results)
    return isinstance(node.op, Yield) or all(isinstance(value.type, Scalar) for value in values)


def _steering(node: Node) -> list[Value]:
    """The values that decide which inner iterations run."""
    if isinstance(node.op, Loop):
        return [control.stop_flag(node), *(node.operands[:1] if isinstance(node.op, For) else ())]
    return node.operands if holds_loop(node) else []


# Exceptions


def _may_raise(node: Node) -> bool:
    if isinstance(node.op, Store):
        return bool(node.checks) or not _always_converts(node.operands[1], node.operands[0].array.dtype)
    if node.op == Apply(math.sqrt) and _is_never_negative(node.operands[0], frozenset()):
        return False
    return Effect.RAISES in node.effects


def _always_converts(value: Value, dtype: np.dtype) -> bool:
    facts = Inference(None)
    inference.convert(facts, value, dtype)
    fits = dtype.kind not in "iu" or all(cls is int or np.can_cast(cls, dtype) for cls in classes_of(value))
    return fits and Effect.RAISES not in facts.effects


def _is_never_negative(value: Value, assumed: frozenset[Value]) -> bool:
    """Whether a value is a float that is not below 0, as a sum of squares is. A loop's is so by induction."""
    if value in assumed:
        return True
    if isinstance(value, Constant):
        return isinstance(value.value, int | float | np.floating) and bool(0 <= value.value < 2**63)
    node = value.node
    if node is None or not all(issubclass(cls, float | np.floating) for cls in classes_of(value)):
        return False
    if isinstance(node.op, Loop):
        slot = next(slot for slot in control.slots(node) if slot.result is value)
        return _is_never_negative(slot.init, assumed) and _is_never_negative(slot.next, assumed | {slot.param})
    match getattr(node.op, "function", None), node.operands:
        case operator.mul, [a, b] if a is b:
            return True
        case operator.pow, [_, Constant(value=2)]:
            return True
        case ((operator.add | operator.mul | operator.truediv), operands) if isinstance(node.op, Apply):
            # x / -0.0 is the one way to a negative quotient.
            is_quotient = node.op.function is operator.truediv
            signless = not is_quotient or (isinstance(operands[1], Constant) and operands[1].value > 0)
            return signless and all(_is_never_negative(operand, assumed) for operand in operands)
    return node.op == Apply(abs)


# Memory


class Arguments(Protocol):
    """Facts about the graph's array parameters. Whoever answers sees to it that they hold on every run."""

    def are_apart(self, a: Value, b: Value) -> bool: ...

    def is_plainly_writable(self, array: Value) -> bool:
        """Whether it can be written, and no two of its elements overlap."""


class Memory:
    def __init__(self, graph: Block, arguments: Arguments | None) -> None:
        self._aliases, self._params, self._arguments = Aliases(graph), set(graph.params), arguments

    def obstacles(self, loop: Node) -> Iterator[str]:
        elsewhere = Elsewhere(symbols_made_in(loop).__contains__)
        touched = {
            node: accesses.resolve(node.operands[0], node.detail)
            for node in loop.walk()
            if isinstance(node.op, Load | Store)
        }
        for store in (node for node in touched if isinstance(node.op, Store)):
            target, written = touched[store]
            if accesses.is_read_only(store.operands[0]) or not self._is_plainly_writable(target):
                yield f"the array written{_at(store)} may be read-only, or its elements may alias"
            for other, (array, index) in touched.items():
                if array is not target:
                    if not self._are_apart(target, array):
                        yield f"the array written{_at(store)} may alias one that is used{_at(other)}"
                elif not (
                    elsewhere.meet_in_step(written, index, control.counter(loop))
                    or elsewhere.never_meet(written, index)
                ):
                    yield f"an access{_at(other)} may depend on another iteration's store{_at(store)}"

    def _is_plainly_writable(self, array: Value) -> bool:
        origins = self._aliases.origins(array)
        external = [origin for origin in origins if self._aliases.is_external(origin)]
        return (array in origins or array.array.is_dense()) and all(
            self._arguments and self._is_argument(x) and self._arguments.is_plainly_writable(x) for x in external
        )

    def _are_apart(self, a: Value, b: Value) -> bool:
        ours, theirs = self._aliases.origins(a), self._aliases.origins(b)
        return ours.isdisjoint(theirs) and all(
            self._arguments and self._is_argument(x) and self._is_argument(y) and self._arguments.are_apart(x, y)
            for x, y in itertools.product(ours, theirs)
            if self._aliases.overlaps([x], [y])
        )

    def _is_argument(self, origin: Value) -> bool:
        return origin in self._params and isinstance(origin.type, Array)
