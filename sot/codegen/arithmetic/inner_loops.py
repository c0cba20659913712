"""Calls NumPy's own inner loop of a ufunc on the lanes of a vector."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from sot.codegen.machine import abi
from sot.codegen.machine.llvm import I32, I64, Reg
from sot.codegen.routines import support
from sot.codegen.values import elements, memory
from sot.codegen.values.context import Context
from sot.codegen.values.elements import Element

# Most loops clear the floating-point flags, or read them for their own ends. These leave them alone.
_KEEP_FLAGS = frozenset(
    getattr(np, name)
    for name in [
        "exp",
        "exp2",
        "expm1",
        "log",
        "log2",
        "log10",
        "log1p",
        "arcsin",
        "arccos",
        "arctan",
        "arctan2",
        "cbrt",
        "power",
    ]
)


def call(b: Context, ufunc: Any, dtypes: Sequence[np.dtype], arguments: Sequence[Element]) -> Element:
    loop = abi.inner_loop(ufunc, tuple(dtypes))
    assert loop, f"no loop of {ufunc} for {dtypes}"
    if b.lanes.mask:
        mild = [elements.constant(b, 0.5 if dtype.kind in "fc" else 1, dtype) for dtype in dtypes[:-1]]
        mild = [elements.constant(b, 2, dtypes[0])] if ufunc is np.arccosh else mild
        arguments = [elements.select(b, b.lanes.mask, x, safe) for x, safe in zip(arguments, mild, strict=True)]
    lanes = max(map(elements.lanes_of, arguments))
    # Some loops take a slow path if their operands lie close together.
    buffers = [b.alloca(f"[{lanes * dtype.itemsize + 64} x i8]", align=64) for dtype in dtypes]
    pointers = b.alloca(f"[{len(dtypes)} x ptr]")
    steps = []
    for at, (buffer, dtype) in enumerate(zip(buffers, dtypes, strict=True)):
        b.store(buffer, b.offset(pointers, at, I64))
        count = elements.lanes_of(arguments[at]) if at < len(arguments) else lanes
        steps.append(dtype.itemsize if count == lanes else 0)
        if at < len(arguments):
            memory.store_packed(b, arguments[at], dtype, buffer, count)
    if ufunc not in _KEEP_FLAGS:
        support.stash_flags(b, b.frame, -1)
    name = f"{ufunc.__name__}.{''.join(dtype.char for dtype in dtypes)}"
    invoke(b, name, loop, pointers, b.table([lanes], I64), b.table(steps, I64))
    return memory.load_packed(b, dtypes[-1], buffers[-1], lanes)


def invoke(b: Context, name: str, loop: abi.InnerLoop, pointers: Reg, extents: Reg, steps: Reg) -> Reg:
    """Gives a negative status on failure. `abi.inner_loop` keeps the loop alive."""
    auxiliary = b.address(f"auxiliary.{name}", loop.auxiliary) if loop.auxiliary else support.null(b)
    context = b.address(f"context.{name}", loop.context)
    return b.extern(f"loop.{name}", loop.function, I32, context, pointers, extents, steps, auxiliary)


def check_memory(b: Context, status: Reg) -> None:
    """Stop the kernel if NumPy's code says, by a negative status, that it has run out of memory."""
    with b.when(status < 0, rarely=True):
        b.atomic("xchg", support.word(b, b.frame, support.ABORT), support.OUT_OF_MEMORY)
    b.abort_if(status < 0)
