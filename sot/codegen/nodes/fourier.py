"""Runs NumPy's own loop for a Fourier transform, with the lines of an array shared out among threads."""

from __future__ import annotations

import importlib
from collections.abc import Sequence

import numpy as np

from sot.codegen.arithmetic import inner_loops
from sot.codegen.machine import abi, target
from sot.codegen.machine.llvm import F64, I64, Reg
from sot.codegen.nests import chunks
from sot.codegen.values import boxing
from sot.codegen.values.context import Context
from sot.codegen.values.memory import Block
from sot.graph.ir import Node
from sot.ops.fourier import Fourier

REMARK = "NumPy's Fourier transform, threaded when large"
_WORK = 16  # For each element, in simple operations.
_LINES = 8  # A chunk has a multiple of these, so that NumPy puts the same lines side by side as it would by itself.
_MOST_CHUNKS = 8  # Each makes a plan of its own.


def _loops(node: Node, op: Fourier) -> dict[str, abi.InnerLoop | None]:
    """NumPy has two for a real transform, of an even and of an odd length."""
    module = importlib.import_module("numpy.fft._pocketfft_umath")
    dtypes = node.operands[0].array.dtype, np.dtype(float), node.result.array.dtype
    names = ("rfft_n_even", "rfft_n_odd") if op.kind == "rfft" else (op.kind,)
    return {name: abi.inner_loop(getattr(module, name, None), dtypes) for name in names}


def is_supported(node: Node, op: Fourier) -> bool:
    """NumPy groups the lines of several axes otherwise. Where its compiler contracts products, that could show."""
    return all(_loops(node, op).values()) and (node.result.array.ndim <= 2 or target.host().is_x86)


def _scale(b: Context, op: Fourier, points: Reg) -> Reg:
    n = b.convert("sitofp", points, F64)
    if op.norm == "ortho":
        return 1.0 / b.intrinsic("sqrt", n)
    return 1.0 / n if (op.norm == "backward") == op.kind.startswith("i") else b.const(1, F64)


def write(b: Context, node: Node, op: Fourier, blocks: Sequence[Block], kept_flags: int) -> None:
    source, result = blocks
    array, points = node.result.array, b.size(node.operands[1].size)
    others = [axis for axis in array.order if axis != op.axis and array.shape[axis] != 1]

    def steps(axis: int) -> list[Reg]:
        return [b.size(block.strides[axis] * block.unit.itemsize) for block in (source, result)]

    def transform(starts: Sequence[Reg], count: Reg) -> None:
        """So many lines, along the last of the other axes."""
        scale = b.alloca(F64)
        b.store(_scale(b, op, points), scale)
        across, zero = steps(others[-1] if others else op.axis), b.const(0, I64)
        extents = [count, *(b.size(x.array.shape[op.axis]) for x in (node.operands[0], node.result))]
        pointers, strides = [starts[0], scale, starts[1]], [across[0], zero, across[1], *steps(op.axis)]
        arguments, loops = [boxing.vector(b, x) for x in (pointers, extents, strides)], _loops(node, op)
        for parity, (name, loop) in enumerate(loops.items()):
            assert loop
            with b.when((points & 1).eq(parity) if len(loops) > 1 else b.true()):
                inner_loops.check_memory(b, inner_loops.invoke(b, name, loop, *arguments))

    def cover(axes: Sequence[int], starts: Sequence[Reg], first: Reg, end: Reg) -> None:
        def moved(by: Reg) -> list[Reg]:
            return [b.offset(start, by * step) for start, step in zip(starts, steps(axes[0]), strict=True)]

        if not axes:
            return transform(starts, end)
        if len(axes) == 1:
            with b.when(first < end):
                return transform(moved(first), end - first)
        with b.loop(first, end) as at:
            return cover(axes[1:], moved(at), b.const(0, I64), b.size(array.shape[axes[1]]))

    extent, multiple = b.size(array.shape[others[0]] if others else 1), 1 if others[1:] else _LINES
    data, work = [source.data, result.data], b.size(array.size) * _WORK
    if b.activation.is_task:
        cover(others, data, b.const(0, I64), extent)
    else:
        count = chunks.count(b, work, extent / multiple, _MOST_CHUNKS)
        b.share_out(count, work, lambda chunk: cover(others, data, *chunks.bounds(b, chunk, count, extent, multiple)))
    b.charge(work)
