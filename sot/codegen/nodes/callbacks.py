"""Calls from a kernel back into Python."""

from __future__ import annotations

import operator
import random
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from sot.codegen.machine import abi
from sot.codegen.machine.llvm import I32, I64, PTR, Reg, Variable
from sot.codegen.routines import support
from sot.codegen.values import boxing
from sot.codegen.values.context import Context
from sot.codegen.values.numbers import Number
from sot.codegen.values.slots import define, fetch
from sot.codegen.values.storage import Storage
from sot.graph.ir import Effect, Node
from sot.graph.types import Object, Scalar
from sot.ops.calls import Pack, code_point, unchanged

_WORK, _DIRECT_WORK = 200, 10  # What a call counts for, in simple operations.
_MAY_MISS = Effect.PYTHON | Effect.RAISES
# These neither raise floating-point flags nor clear them, and keeping flags apart would cost more than they do.
_QUIET = {
    *map(id, (chr, len, dict.__getitem__, list.pop, set.add, set.discard, str.count)),
    *map(id, (random.Random.random, random.Random.getrandbits)),
    *map(id, (deque.append, deque.appendleft, deque.pop, deque.popleft)),
}
_PACKERS: dict[type, Callable[..., Any]] = {
    list: lambda *items: list(items),
    set: lambda *items: set(items),
    dict: lambda *items: dict(zip(items[::2], items[1::2], strict=True)),
    slice: slice,
}


def call(b: Context, storage: Storage, node: Node, in_use: Sequence[Reg]) -> None:
    """`in_use` are the live objects, one of which may be what the same node gave in an earlier iteration."""
    if is_direct(node):
        return _read_directly(b, storage, node, in_use)
    is_append = getattr(node.op, "function", None) is list.append
    (support.hold_gil_only if is_append else support.hold_gil)(b, b.frame)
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
    return _keep(b, storage, node, result, in_use)


def is_direct(node: Node) -> bool:
    """Whether a call only reads a list, a tuple or a string, which a kernel can do by itself."""
    function, operands = getattr(node.op, "function", None), node.operands
    if function is len:
        return operands[0].type in (Object(list), Object(str))
    if function is unchanged:
        return True
    is_getter = any(function is getter for getter in (list.__getitem__, tuple.__getitem__, code_point))
    return is_getter and getattr(operands[1].type, "only", None) is int


def _read_directly(b: Context, storage: Storage, node: Node, in_use: Sequence[Reg]) -> None:
    function, container = getattr(node.op, "function", None), fetch(b, storage, node.operands[0])
    (support.hold_gil_only if isinstance(node.result.type, Scalar) else support.hold_gil)(b, b.frame)
    b.charge(_DIRECT_WORK)
    if function is len:
        return define(b, node.result, Number.of(b, int, abi.field(b, container, abi.LENGTH, I64)))
    if function is code_point:
        code = abi.call(b, "PyUnicode_ReadChar", I32, container, _position(b, storage, node))
        return define(b, node.result, Number.of(b, int, b.resize(code, I64)))
    item = container
    if function is not unchanged:
        is_list = function is list.__getitem__
        items = abi.field(b, container, abi.LIST_ITEMS) if is_list else b.offset(container, abi.TUPLE_ITEMS)
        item = b.load(support.word(b, items, _position(b, storage, node)), PTR)
    if isinstance(node.result.type, Scalar):
        return define(b, node.result, boxing.unbox_scalar(b, item, node.result.classes))
    return _keep(b, storage, node, support.new_reference(b, item), in_use)


def _position(b: Context, storage: Storage, node: Node) -> Reg:
    container, index = (fetch(b, storage, x) for x in node.operands)
    length = abi.field(b, container, abi.LENGTH, I64)
    position = b.select(index.only < 0, index.only + length, index.only)
    b.fail_if(b.compare("uge", position, length))
    return position


def _keep(b: Context, storage: Storage, node: Node, result: Reg, in_use: Sequence[Reg]) -> None:
    """Define a node's result, and take over the reference to it."""
    type_ = node.result.type
    slot = storage.free_slot(in_use if b.loop_depth and not isinstance(type_, Scalar) else [])
    abi.call(b, "Py_DecRef", "void", b.load(slot, PTR))
    b.store(result, slot)
    if isinstance(type_, Scalar):
        return define(b, node.result, boxing.unbox_scalar(b, result, type_.classes))
    if isinstance(type_, Object) and issubclass(type_.cls or object, tuple | str):
        # Their memory is read directly, and another thread may have put anything in the container.
        b.fail_if(abi.field(b, result, abi.TYPE).ne(b.object(type_.cls)))
    return define(b, node.result, result)


def _vector_call(b: Context, storage: Storage, node: Node) -> Reg:
    op: Any = node.op
    arguments = [boxing.box(b, storage, x) for x in node.operands]
    if op == Pack(tuple):
        return support.new_tuple(b, boxing.vector(b, arguments), len(arguments))
    function = _PACKERS[op.cls] if isinstance(op, Pack) else op.function
    if id(function) in _QUIET and not node.effects & Effect.WARNS:
        return support.call_quiet(
            b, b.object(function), boxing.vector(b, arguments), len(arguments), 0, support.null(b)
        )
    return boxing.call(b, function, arguments, getattr(op, "keywords", ()))


def _list_operation(b: Context, storage: Storage, node: Node) -> Reg | None:
    """Appending to a list and storing into one are common enough in hot loops to go straight to the C API."""
    if len(node.operands) < 2 or not isinstance(node.operands[0].type, Object):
        return None
    function, (items, other, *rest) = getattr(node.op, "function", None), node.operands
    if function is list.append:
        return support.append(b, fetch(b, storage, items), boxing.box(b, storage, other))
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
