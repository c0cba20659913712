"""Constant folding, and rewrites that change no bit of any result."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from sot.graph import control
from sot.graph.builder import Builder
from sot.graph.control import If
from sot.graph.ir import Block, Constant, Node, Value, identity
from sot.graph.types import BOOL, defined_symbols
from sot.ops.elementwise import Assign
from sot.ops.scalars import Apply
from sot.ops.views import Subscript, Transpose
from sot.ops.warning_filters import own_warnings
from sot.passes.rewriting import Rules

rules = Rules()
Results = Sequence[Value] | None


def simplify(graph: Block) -> None:
    rules.apply(graph)


def _is_fixed(value: Value) -> bool:
    return type(value) is Constant


def _defines_sizes(value: Value) -> bool:
    """Other types may mention a symbol that this value alone gives a meaning to."""
    return any(defined_symbols(value.type))


@rules.rewrite(Apply)
def fold_constants(node: Node, b: Builder) -> Results:
    """Only if it neither raises nor warns, as that must happen on every call."""
    if not all(map(_is_fixed, node.operands)) or _defines_sizes(node.result):
        return None
    try:
        with own_warnings("error"), np.errstate(all="raise"):
            return [Constant(node.op.function(*(x.value for x in node.operands)))]  # type: ignore[attr-defined]
    except (ArithmeticError, TypeError, ValueError, Warning):
        return None


@rules.rewrite(Apply)
def cancel_double_negation(node: Node, b: Builder) -> Results:
    inner = node.operands[0].node
    if node.op == Apply(operator.not_) and inner and inner.op == node.op and inner.operands[0].type == BOOL:
        return inner.operands
    return None


@rules.rewrite(Transpose)
def merge_transposes(node: Node, b: Builder) -> Results:
    """Same buffer, same strides. An identity result stays a view, because `x.T.T is not x`."""
    inner: Any = node.operands[0].node
    if not inner or not isinstance(inner.op, Transpose):
        return None
    return [b.emit(Transpose(tuple(inner.op.axes[axis] for axis in node.op.axes)), inner.operands[0])]  # type: ignore[attr-defined]


@rules.rewrite(Assign)
def drop_assignment_to_itself(node: Node, b: Builder) -> Results:
    """`a[i] += x` ends by storing the view back, after the update has shown that it is writeable."""
    target, value = (x.node for x in node.operands)
    if not target or not value or not isinstance(target.op, Subscript) or target.op != value.op:
        return None
    is_same = list(map(identity, target.operands)) == list(map(identity, value.operands))
    is_updated = any(value.result in earlier.op.written(earlier) for earlier in b.block.nodes[-4:])
    return [] if is_same and is_updated else None


@rules.rewrite(If)
def use_condition_for_flag(node: Node, b: Builder) -> Results:
    """An `if` that only yields True or False is its condition."""
    if any(len(arm.nodes) > 1 for arm in node.regions) or len(control.yielding_regions(node)) < 2:
        return None
    pairs = list(zip(*(arm.terminator.operands for arm in node.regions), strict=True))
    if not all(
        _is_fixed(x) and _is_fixed(y) and (x.value, y.value) == (True, False) and x.type == y.type == BOOL
        for x, y in pairs
    ):  # type: ignore[attr-defined]
        return None
    return [node.operands[0]] * len(pairs)
