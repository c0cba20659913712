"""Runs NumPy's own sort on each line of an array, so that ties fall as they do in NumPy."""

from __future__ import annotations

from collections.abc import Sequence

from sot.codegen.arithmetic import inner_loops
from sot.codegen.machine import abi
from sot.codegen.machine.llvm import I32, I64, Reg
from sot.codegen.routines import support
from sot.codegen.values import flags
from sot.codegen.values.context import Context
from sot.codegen.values.memory import Block
from sot.graph.ir import Node
from sot.ops.sorting import Sort

REMARK = "NumPy's sort"
_WORK = 16  # For each element, in simple operations.


def _function(node: Node, op: Sort) -> int | None:
    return abi.sorting_function(node.operands[0].array.dtype, op.gives_places, op.is_stable)


def is_supported(node: Node, op: Sort) -> bool:
    return _function(node, op) is not None


def write(b: Context, node: Node, op: Sort, blocks: Sequence[Block], kept_flags: int) -> None:
    (source, result), address = blocks, _function(node, op)
    assert address
    *stack, extent = node.result.array.shape
    length, name = b.size(extent), f"sort.{source.dtype.char}.{op.gives_places:d}{op.is_stable:d}"

    def step(block: Block, axis: int) -> Reg:
        return b.size(block.strides[axis] * block.unit.itemsize)

    def sort_line(values: Reg, line: Reg) -> None:
        kind = f"i{8 * result.dtype.itemsize}"
        with b.loop(b.const(0, I64), length) as at:
            item = at if op.gives_places else b.load(b.offset(values, at * step(source, -1)), kind)
            b.store(item, b.offset(line, at, kind))
        arguments = [values, line] if op.gives_places else [line]
        with b.when(length > 1):
            inner_loops.check_memory(b, b.extern(name, address, I32, *arguments, length, support.null(b)))

    def cover(axis: int, values: Reg, line: Reg) -> None:
        if axis == len(stack):
            return sort_line(values, line)
        with b.loop(b.const(0, I64), b.size(stack[axis])) as at:
            return cover(axis + 1, b.offset(values, at * step(source, axis)), b.offset(line, at * step(result, axis)))

    if op.gives_places:
        b.fail_if(step(source, -1).ne(source.dtype.itemsize) & (length > 1))
    flags.secure(b, kept_flags)
    cover(0, source.data, result.data)
    flags.drop(b)  # Comparing a NaN raises one, which NumPy does not look at.
    b.charge(b.size(node.result.array.size) * _WORK)
