"""Takes back floating-point flags that CPython and NumPy would not have reported.

The processor's flags are sticky and say nothing of their cause. So those that are due are first secured in the frame,
and only then can later ones be dropped.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence

from sot.codegen.machine import abi
from sot.codegen.machine.llvm import I32, I64, Reg
from sot.codegen.routines import support
from sot.codegen.values.context import Context
from sot.graph.control import Loop
from sot.graph.ir import Effect, Node
from sot.ops import inference
from sot.ops.reductions import Contract

OF_A_CONTRACTION = abi.OVERFLOW | abi.INVALID
_MXCSR_FLAGS = 0b1101  # Overflow, division by zero and an invalid operation.


def _stashed(b: Context) -> Reg:
    return b.load(support.word(b, b.frame, support.RAW_FLAGS), I64)


def _may_be_raised(b: Context) -> Reg:
    """Whether any flag has been raised since they were last secured. It is a few times quicker than asking NumPy."""
    if not b.target.is_x86:
        return b.true()
    status = b.alloca(I32)
    b.raw_intrinsic("x86.sse.stmxcsr", "void", 1, [b.typed(status)])
    return (b.load(status, I32) & _MXCSR_FLAGS).ne(0) | _stashed(b).ne(0)


def secure(b: Context, kept: int) -> None:
    """Put the flags raised so far beyond the reach of `drop`. `kept` are those that the errstate does not ignore."""
    with b.when(_may_be_raised(b), rarely=True):
        support.stash_flags(b, b.frame, -1) if b.activation.is_task else support.settle_flags(b, b.frame, kept)


def drop(b: Context) -> None:
    with b.when(_may_be_raised(b), rarely=True):
        (support.stash_flags if b.activation.is_task else support.settle_flags)(b, b.frame, 0)


def are_raised(b: Context, among: int) -> Reg:
    """Whether any of these flags has been raised since they were secured, on any thread. Not for a task."""
    with b.when(_may_be_raised(b), rarely=True):
        support.stash_flags(b, b.frame, -1)
    return (_stashed(b) & among).ne(0)


def dropping(b: Context, failure: Callable[[], str], if_raised: Callable[[], str] | None = None) -> Callable[[], str]:
    """An exit without the flags of the work that Python is to do again. If there are any, it may go elsewhere."""

    @functools.cache
    def label() -> str:
        own, usual, other = b.label(), failure(), (if_raised or failure)()
        with b.aside(own):
            is_raised = are_raised(b, -1)
            support.settle_flags(b, b.frame, 0)
            b.branch(is_raised, other, usual)
        return own

    return label


def any_warns(nodes: Iterable[Node]) -> bool:
    return any(node.effects & Effect.WARNS for node in nodes)


def is_silent(node: Node) -> bool:
    """Whether a node raises flags that NumPy does not look at, as in `einsum` and `convolve`."""
    is_rounded = isinstance(node.op, Contract) and inference.dtype_of(node.result.type).kind in "fc"
    return is_rounded and not node.effects & Effect.WARNS


def may_warn_before_raising(nodes: Sequence[Node]) -> bool:
    """Whether one iteration of a loop with these nodes can raise a flag, and then an error."""
    has_warned = False
    for node in (inner for outer in nodes for inner in outer.walk(handlers=False)):
        effects = node.all_effects() if isinstance(node.op, Loop) else node.effects
        has_warned |= Effect.WARNS in effects
        if has_warned and Effect.RAISES in effects:
            return True
    return False
