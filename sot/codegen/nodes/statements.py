"""The nodes that need no loop: scalar operations, single loads and stores, and facts about arrays."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Container
from typing import Any

import numpy as np

from sot.codegen.arithmetic import scalars
from sot.codegen.machine.llvm import I64
from sot.codegen.values import elements, memory, numbers
from sot.codegen.values.context import Context
from sot.codegen.values.numbers import Number
from sot.codegen.values.slots import fetch
from sot.codegen.values.storage import Storage
from sot.graph import sizes
from sot.graph.ir import Constant, Node, Value
from sot.graph.types import Scalar, dense_strides
from sot.ops import accesses
from sot.ops.calls import InPython
from sot.ops.elementwise import Assign
from sot.ops.joins import Vector
from sot.ops.scalars import Apply, Augment, Extent, HasClass, Narrow, Same, Within
from sot.ops.views import Load, Part, Reshape, Store

# Each takes the context, the storage, the node and its op, and gives what holds the result, if there is one.
WRITERS: dict[type, Callable[[Context, Storage, Node, Any], Any]] = {}


def _writes(*ops: type) -> Callable[[Any], Any]:
    def register(writer: Any) -> Any:
        WRITERS.update(dict.fromkeys(ops, writer))
        return writer

    return register


def check(b: Context, node: Node) -> None:
    failed = b.false()
    for value, limit in node.checks:
        x, end = b.size(value), b.size(limit)
        failed |= b.compare("uge", x, end) if sizes.nonnegative(limit) else (x < 0) | (x >= end)
    b.fail_if(failed)


def _int_constant(value: Value) -> int | None:
    return value.value if isinstance(value, Constant) and type(value.value) is int else None


@_writes(Apply, Augment)
def _apply(b: Context, storage: Storage, node: Node, op: Apply) -> Number:
    def operand(value: Value) -> Number:
        is_huge = (_int_constant(value) or 0).bit_length() > 63  # It may still fit the dtype that it is converted to.
        return Number.of(b, int, b.const(0, I64)) if is_huge else fetch(b, storage, value)

    return scalars.apply(b, node, [operand(value) for value in node.operands])


@_writes(Load)
def _load(b: Context, storage: Storage, node: Node, op: Load) -> Number:
    root, index = accesses.resolve(node.operands[0], node.detail)
    return Number.of(b, root.array.dtype.type, memory.load(b, b.known[root], index))


@_writes(Store)
def _store(b: Context, storage: Storage, node: Node, op: Store) -> None:
    root, index = accesses.resolve(node.operands[0], node.detail)
    dtype, value = root.array.dtype, node.operands[1]
    if (constant := _int_constant(value)) is not None:
        x = elements.constant(b, constant, dtype)
    else:
        number = fetch(b, storage, value)
        x = numbers.convert(b, number, dtype, [cls for cls in number.classes if _store_checks(cls, dtype)])
    memory.store(b, b.known[root], index, x)


def must_check_any_of(node: Node, values: Container[Value]) -> bool:
    """Whether a node fills an array of integers from one of these scalars, and raises if that does not fit."""
    if not isinstance(node.op, Assign | Vector):
        return False
    dtype = (node.results or node.operands)[0].array.dtype
    given = [x.type for x in node.operands if isinstance(x.type, Scalar) and x in values]
    return dtype.kind in "iu" and not all(np.can_cast(x.classes[0], dtype) for x in given)


def is_plain_store(node: Node) -> bool:
    """Whether a store converts its value just as an array's assignment would."""
    dtype, source = node.operands[0].array.dtype, node.operands[1].classes
    is_plain = all(cls not in numbers.VALUELESS for cls in source) and dtype.kind in "fc"
    return (is_plain or source == (dtype.type,)) and dtype != np.float16


@functools.cache
def _store_checks(cls: type, dtype: np.dtype) -> bool:
    """Whether storing a scalar of this class raises if it does not fit, where an array's cast would wrap."""
    if cls in numbers.VALUELESS or np.dtype(cls).kind not in "iu" or dtype.kind not in "iu" or cls is int:
        return True
    limits = np.iinfo(cls)
    try:
        for extreme in (limits.min, limits.max):
            np.zeros(1, dtype)[0] = cls(extreme)
    except OverflowError:
        return True
    return False


@_writes(Narrow)
def _narrow(b: Context, storage: Storage, node: Node, op: Narrow) -> Number:
    number = fetch(b, storage, node.operands[0])
    if op.error:
        b.fail_if(~number.has_class(op.classes))
    return number.narrowed(b, op.classes)


@_writes(HasClass)
def _has_class(b: Context, storage: Storage, node: Node, op: HasClass) -> Number:
    return Number.of(b, bool, fetch(b, storage, node.operands[0]).has_class(op.classes))


@_writes(InPython)
def _in_python(b: Context, storage: Storage, node: Node, op: InPython) -> Number:
    return Number.of(b, bool, b.false())


@_writes(Within)
def _within(b: Context, storage: Storage, node: Node, op: Within) -> Number:
    return fetch(b, storage, node.operands[0])


@_writes(Extent)
def _extent(b: Context, storage: Storage, node: Node, op: Extent) -> Number:
    return Number.of(b, int, b.size(node.result.size))


@_writes(Same)
def _same(b: Context, storage: Storage, node: Node, op: Same) -> Number:
    first, second = (storage.block(x) for x in node.operands)
    assert first.owner and second.owner and first.is_owner and second.is_owner
    same_memory = first.owner.eq(second.owner)
    # Two views of the same memory may or may not be one object.
    b.fail_if(same_memory & ~first.is_owner & ~second.is_owner & first.data.eq(second.data))
    return Number.of(b, bool, same_memory & first.is_owner & second.is_owner)


@_writes(Reshape, Part)
def _reinterpret(b: Context, storage: Storage, node: Node, op: Reshape | Part) -> memory.Block:
    array, source = node.result.array, storage.block(node.operands[0])
    data, strides = source.data, dense_strides(array.shape, range(array.ndim))
    if isinstance(op, Part):
        data = b.offset(data, array.dtype.itemsize * (op.which == "imag"))
        strides = tuple(stride * (1 if source.counts_bytes else 2) for stride in source.strides)
    else:
        source = dataclasses.replace(source, counts_bytes=False)
    return dataclasses.replace(source, data=data, dtype=array.dtype, strides=strides, is_owner=b.false())
