"""Constant folding, and rewrites that change no bit of any result."""

from __future__ import annotations

import operator

import numpy as np

from sot.graph import control
from sot.graph.builder import Builder
from sot.graph.control import If
from sot.graph.ir import Block, Constant, Node, Value, identity
from sot.graph.types import BOOL, defined_symbols
from sot.ops.elementwise import Assign
from sot.ops.scalars import Apply, Extent
from sot.ops.selection import Compress
from sot.ops.views import Subscript, Transpose
from sot.ops.warning_filters import own_warnings
from sot.passes.rewriting import Results, Rules

_UPDATE_DISTANCE = 4  # The most nodes from an in-place update to the assignment that ends its statement.
rules = Rules()


def simplify(graph: Block) -> None:
    rules.apply(graph)


def _is_flag(value: Value, state: bool) -> bool:
    return type(value) is Constant and value.value is state


@rules.rewrite(Apply)
def fold_constants(node: Node, op: Apply, b: Builder) -> Results:
    """Only if it neither raises nor warns, as that must happen on every call."""
    arguments = [x.value for x in node.operands if type(x) is Constant]
    defines_sizes = any(defined_symbols(node.result.type))  # Which other types may mention.
    if len(arguments) < len(node.operands) or defines_sizes:
        return None
    try:
        with own_warnings("error"), np.errstate(all="raise"):
            return [Constant(op.function(*arguments))]
    except (ArithmeticError, TypeError, ValueError, Warning):
        return None


@rules.rewrite(Apply)
def cancel_double_negation(node: Node, op: Apply, b: Builder) -> Results:
    """Only for a bool: `not not 2` is True."""
    inner = node.operands[0].node
    if op.function is operator.not_ and inner and inner.op == op and inner.operands[0].type == BOOL:
        return inner.operands
    return None


@rules.rewrite(Transpose)
def merge_transposes(node: Node, op: Transpose, b: Builder) -> Results:
    """Same buffer, same strides. An identity result stays a view, because `x.T.T is not x`."""
    match node.operands[0].node:
        case Node(op=Transpose(inner), operands=[x]):
            return [b.emit(Transpose(tuple(inner[axis] for axis in op.axes)), x)]
    return None


@rules.rewrite(Extent)
def use_count_for_length(node: Node, op: Extent, b: Builder) -> Results:
    """`len(x[mask])` is the mask's count, so it is no reason to pick the elements out."""
    picked, axis = node.operands
    if isinstance(picked.op, Compress) and picked.node and identity(axis) == identity(Constant(0)):
        return [picked.node.operands[2]]
    return None


@rules.rewrite(Assign)
def drop_assignment_to_itself(node: Node, op: Assign, b: Builder) -> Results:
    """`a[i] += x` ends by storing the view back, after the update has shown that it is writeable."""
    target, value = (x.node for x in node.operands)
    if not target or not value or not isinstance(target.op, Subscript) or target.op != value.op:
        return None
    is_same = list(map(identity, target.operands)) == list(map(identity, value.operands))
    is_updated = any(value.result in earlier.op.written(earlier) for earlier in b.block.nodes[-_UPDATE_DISTANCE:])
    return [] if is_same and is_updated else None


@rules.rewrite(If)
def use_condition_for_flag(node: Node, op: If, b: Builder) -> Results:
    """An `if` that only yields True or False is its condition."""
    if any(len(arm.nodes) > 1 for arm in node.regions) or len(control.yielding_regions(node)) < 2:
        return None
    choices = [control.choices(node, at) for at in range(len(node.results))]
    if all(_is_flag(yes, True) and _is_flag(no, False) for yes, no in choices):
        return [node.operands[0]] * len(choices)
    return None
