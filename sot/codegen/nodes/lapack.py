"""Runs the loop of one of NumPy's wrappers of LAPACK, which reports failure by a floating-point flag."""

from __future__ import annotations

from collections.abc import Sequence

from sot.codegen.arithmetic import inner_loops
from sot.codegen.machine import abi
from sot.codegen.machine.llvm import I32
from sot.codegen.values import boxing, flags
from sot.codegen.values.context import Context
from sot.codegen.values.memory import Block
from sot.graph.ir import Node
from sot.ops.lapack import Lapack

REMARK = "NumPy's call of LAPACK"
_WORK = 100  # For each element of the first operand, in simple operations.


def _loop(node: Node, op: Lapack) -> abi.InnerLoop | None:
    return abi.inner_loop(op.gufunc, op.dtypes(node.operands[1].array.dtype))


def is_supported(node: Node, op: Lapack) -> bool:
    return _loop(node, op) is not None


def write(b: Context, node: Node, op: Lapack, blocks: Sequence[Block], kept_flags: int) -> None:
    matrices, loop = node.operands[1].array, _loop(node, op)
    assert loop
    is_stack = matrices.ndim > 2
    steps = [[stride * block.unit.itemsize for stride in block.strides] for block in blocks]
    outer, inner = [own[0] if is_stack else 0 for own in steps], [step for own in steps for step in own[is_stack:]]
    extents = [matrices.shape[0] if is_stack else 1, *node.detail]
    vectors = [[block.data for block in blocks], list(map(b.size, extents)), list(map(b.size, outer + inner))]
    for block in (block for block in blocks if block.counts_bytes):  # The wrappers count strides in elements.
        for stride in block.strides:
            b.fail_if((b.size(stride) & block.dtype.itemsize - 1).ne(0))
    flags.secure(b, kept_flags)
    inner_loops.invoke(b, f"{op.routine}.{matrices.dtype.char}", loop, *(boxing.vector(b, x) for x in vectors))
    b.fail_if((abi.call(b, "PyUFunc_getfperr", I32) & ~abi.UNDERFLOW).ne(0))
    b.charge(b.size(matrices.size) * _WORK)
