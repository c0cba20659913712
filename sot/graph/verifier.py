"""Checks the structure of a graph."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from sot.graph import control
from sot.graph.control import For, If, Kernel, Loop, Return, Yield
from sot.graph.ir import Block, Constant, Node, Value
from sot.graph.printer import Printer
from sot.graph.types import BOOL, Scalar, accepts


class VerifyError(Exception):
    """A graph is malformed, which is a bug in sot."""


class _Fault(Exception):
    """Its arguments are a node, and what is wrong with it."""


def verify(graph: Block, after: str) -> None:
    """Raise VerifyError unless `graph`, as the pass named `after` left it, is well formed."""
    try:
        _verify_block(graph, set())
    except _Fault as fault:
        node, problem = fault.args
        printer = Printer()
        printer.graph(graph)  # So that values have the names that they have in the whole graph.
        raise VerifyError(f"after {after}: {problem}, in `{printer.head(node)}`") from None


def _verify_block(block: Block, visible: set[Value]) -> None:
    defined = list(block.params)
    visible.update(defined)
    for node in block.nodes:
        if isinstance(node.op, Yield | Return) != (node is block.terminator):
            raise _Fault(node, "a region must end in exactly one yield or return")
        for at, operand in enumerate(node.operands):
            if operand not in visible and not isinstance(operand, Constant):
                raise _Fault(node, f"operand {at} is not defined before its use")
        if not all(inner.nodes for inner in node.blocks):
            raise _Fault(node, "a region is empty")
        for region in node.regions:
            _verify_block(region, set() if isinstance(node.op, Kernel) else visible)
        if node.on_error:
            _verify_block(node.on_error, visible)
        if isinstance(node.op, Loop):
            _verify_loop(node)
        elif isinstance(node.op, If | Kernel):
            if isinstance(node.op, Kernel):
                _verify_match(node, "operands", node.operands, "parameters", node.regions[0].params)
            elif node.operands[0].type != BOOL:
                raise _Fault(node, "the condition is not a bool")
            for region in control.yielding_regions(node):
                _verify_match(node, "yields", region.terminator.operands, "results", node.results)
        for result in node.results:
            if result in visible or result.node is not node:
                raise _Fault(node, "a result belongs to another node")
        visible.update(node.results)
        defined += node.results
    visible.difference_update(defined)


def _verify_loop(loop: Node) -> None:
    end = loop.regions[0].terminator
    if not isinstance(end.op, Yield) or not end.operands or end.operands[-1].type != BOOL:
        raise _Fault(loop, "the body must yield whether to stop")
    if isinstance(loop.op, For) and getattr(loop.operands[0].type, "only", None) is not int:
        raise _Fault(loop, "the trip count is not an int")
    params = control.iter_args(loop)
    _verify_match(loop, "init args", control.init_args(loop), "iter args", params)
    _verify_match(loop, "yields", end.operands[:-1], "iter args", params)
    _verify_match(loop, "iter args", params, "results", loop.results)
    for at, (param, result) in enumerate(zip(params, loop.results, strict=True)):
        if isinstance(param.type, Scalar) and not accepts(param.type, result.type):
            raise _Fault(loop, f"iter args and results differ in type at position {at}")
    _verify_copy_order(loop, params)


def _verify_match(node: Node, name: str, values: Sequence[Value], slot_name: str, slots: Sequence[Value]) -> None:
    if len(values) != len(slots):
        raise _Fault(node, f"{len(values)} {name} for {len(slots)} {slot_name}")
    for at, (value, slot) in enumerate(zip(values, slots, strict=True)):
        if not accepts(slot.type, value.type):
            raise _Fault(node, f"{name} and {slot_name} differ in type at position {at}")
        if any(mine is not None and mine != theirs for mine, theirs in zip(value.copy, slot.copy, strict=False)):
            raise _Fault(node, f"{name} and {slot_name} are different copies at position {at}")


def _verify_copy_order(loop: Node, params: Sequence[Value]) -> None:
    """The copies of one carried value are adjacent, and in `itertools.product` order."""
    at = 0
    while at < len(params):
        end = at + 1
        while end < len(params) and any(params[end].copy):
            end += 1
        run = [param.copy for param in params[at:end]]
        indices = [[None] if last is None else range(last + 1) for last in run[-1]]
        for offset, (found, expected) in enumerate(itertools.zip_longest(run, itertools.product(*indices))):
            if found != expected:
                raise _Fault(loop, f"iter args are out of copy order at position {at + offset}")
        at = end
