"""Calls from a kernel back into Python."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

from sot.codegen.machine import abi
from sot.codegen.machine.llvm import I32, PTR, Reg, Variable
from sot.codegen.routines import support
from sot.codegen.values import boxing
from sot.codegen.values.context import Context
from sot.codegen.values.slots import define, fetch
from sot.codegen.values.storage import Storage
from sot.graph.ir import Effect, Node
from sot.graph.types import Object, Scalar
from sot.ops.calls import Pack

_WORK = 200  # What a call counts for, in simple operations.
_MAY_MISS = Effect.PYTHON | Effect.RAISES
_PACKERS: dict[type, Callable[..., Any]] = {
    tuple: lambda *items: items,
    list: lambda *items: list(items),
    set: lambda *items: set(items),
    dict: lambda *items: dict(zip(items[::2], items[1::2], strict=True)),
    slice: slice,
}


def call(b: Context, storage: Storage, node: Node, in_use: Sequence[Reg]) -> None:
    """`in_use` are the live objects, one of which may be what the same node gave in an earlier iteration."""
    support.hold_gil(b, b.frame)
    result = _list_operation(b, storage, node) or _vector_call(b, storage, node)
    with b.when(result.eq(support.null(b)), rarely=True):
        if node.effects & Effect.RAISES:  # Python makes the call again, and raises in the user's frame.
            b.abort_if(abi.call(b, "PyErr_ExceptionMatches", I32, b.object(Exception)).eq(0))
            abi.call(b, "PyErr_Clear", "void")
            b.fail_if(b.true())
        b.abort_if(b.true())
    b.charge(_WORK)
    if not node.results:
        return abi.call(b, "Py_DecRef", "void", result)
    type_ = node.result.type
    slot = storage.free_slot(in_use if b.loop_depth and not isinstance(type_, Scalar) else [])
    abi.call(b, "Py_DecRef", "void", b.load(slot, PTR))
    b.store(result, slot)
    return define(
        b, node.result, boxing.unbox_scalar(b, result, type_.classes) if isinstance(type_, Scalar) else result
    )


def _vector_call(b: Context, storage: Storage, node: Node) -> Reg:
    op: Any = node.op
    function = _PACKERS[op.cls] if isinstance(op, Pack) else op.function
    arguments = [boxing.box(b, storage, x) for x in node.operands]
    return boxing.call(b, function, arguments, getattr(op, "keywords", ()))


def _list_operation(b: Context, storage: Storage, node: Node) -> Reg | None:
    """Appending to a list and indexing one are common enough in hot loops to go straight to the C API."""
    if len(node.operands) < 2 or not isinstance(node.operands[0].type, Object):
        return None
    function, (items, other, *rest) = getattr(node.op, "function", None), node.operands
    if function is list.append:
        return support.append(b, fetch(b, storage, items), boxing.box(b, storage, other))
    if function is operator.getitem and node.effects & Effect.PYTHON and getattr(other.type, "only", None) is int:
        return abi.call(b, "PySequence_GetItem", PTR, fetch(b, storage, items), fetch(b, storage, other).only)
    if function is operator.setitem and node.effects == _MAY_MISS and getattr(other.type, "only", None) is int:
        target, index = fetch(b, storage, items), fetch(b, storage, other).only
        return _set_item(b, target, index, boxing.box(b, storage, *rest))
    return None


def _set_item(b: Context, items: Reg, index: Reg, item: Reg) -> Reg:
    """Takes over the reference to `item`. Gives None, or null on failure."""
    result = Variable(b, PTR, initial=0)
    with b.when(item.ne(support.null(b))), b.when(abi.call(b, "PySequence_SetItem", I32, items, index, item).eq(0)):
        result.set(support.new_reference(b, b.object(None)))
    abi.call(b, "Py_DecRef", "void", item)
    return result.get()
