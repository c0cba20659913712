"""Where a kernel's arrays live.

One that Python may come to see, or that a region carries, is a real ndarray. Any other is plain memory, on the
stack if it is small. Either way, an allocation inside a loop reuses what the last iteration left.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Sequence
from typing import cast

import numpy as np

from sot.codegen.machine import abi
from sot.codegen.machine.llvm import F64, I64, PTR, Reg
from sot.codegen.routines import scratch, support
from sot.codegen.values import memory
from sot.codegen.values.context import Context, NotParallel
from sot.codegen.values.memory import Block
from sot.graph import sizes
from sot.graph.alias import Aliases
from sot.graph.ir import Value
from sot.graph.sizes import Dim, Symbol
from sot.graph.types import Array
from sot.ops import accesses, inference

_TOO_LARGE = 1 << 60
_ALWAYS_ON_STACK = 512
_LARGEST_ON_STACK = 16 << 10
_MOST_ON_STACK = 96 << 10  # A thread's stack may be small.


class Storage:
    def __init__(
        self, b: Context, aliases: Aliases, exposed: set[Value], mixed: set[Value], carried: set[Value]
    ) -> None:
        """`exposed` are the origins that must be ndarrays; `mixed` are those that may share a pointer with another."""
        self.b, self.aliases, self.exposed, self.mixed = b, aliases, exposed, mixed
        self.carried = carried  # The origins of what regions carry or yield.
        self._objects = Reg(b, "%objects", PTR, 1, b.current)
        self._object_count = 0
        self._slots: dict[Value, Reg] = {}

    def object_slots(self, count: int) -> Reg:
        """Places for references that the kernel drops as it ends."""
        if self.b.activation.is_task or self.b.lanes.count > 1:
            raise NotParallel("it makes Python objects")
        self._object_count += count
        return self.b.offset(self._objects, self._object_count - count, I64)

    def release_objects(self) -> None:
        """Write this last, when the number of slots is known."""
        if self._object_count:
            self.b.at_entry(f"%objects = alloca [{self._object_count} x ptr]")
            self.b.at_entry(f"store [{self._object_count} x ptr] zeroinitializer, ptr %objects")
            support.release_objects(self.b, self._objects, self._object_count)

    def notes(self, origin: Value) -> str:
        """Metadata that tells LLVM that an array overlaps no other, where that is so."""
        return "" if origin in self.mixed else self.b.alias_notes(origin)

    def temporary(self, dtype: np.dtype, count: Dim) -> Reg:
        data, _ = self._plain_memory(count * dtype.itemsize)
        return data

    def _plain_memory(self, size: Dim) -> tuple[Reg, Reg | None]:
        """Its address, and its scratch slot unless it is on the stack."""
        b = self.b
        room = min(_LARGEST_ON_STACK, _MOST_ON_STACK - b.activation.stack_bytes)
        if isinstance(size, int) and size <= max(room, _ALWAYS_ON_STACK):
            b.activation.stack_bytes += size
            return b.alloca(f"[{max(size, 1)} x i8]", align=64 if size >= 64 else 8), None
        slot = b.activation.scratch_slot()
        data = scratch.provide(b, b.frame, slot, self._checked_size(size))
        b.abort_if(data.eq(support.null(b)))
        return data, slot

    def _checked_size(self, size: Dim) -> Reg:
        """A product of extents can pass 64 bits, and must then fail to be allocated rather than wrap."""
        b = self.b
        if not any(len(monomial) > 1 for monomial in sizes.terms_of(size)) and sizes.nonnegative(2**62 - size):
            return b.size(size)
        if isinstance(size, int):
            return b.const(_TOO_LARGE, I64)
        rough = sizes.evaluate(size, lambda symbol: b.convert("sitofp", b.size(symbol.size), F64))
        return b.select(rough < _TOO_LARGE, b.size(size), _TOO_LARGE)

    def allocate(self, buffer: Value, live: Iterable[Value]) -> None:
        """Give a new array its memory, which none of the `live` arrays may have."""
        b = self.b
        array = buffer.type if isinstance(buffer.type, Array) else Array.dense(inference.dtype_of(buffer.type), ())
        strides = cast(tuple[Dim, ...], array.strides)  # Those of a new array are all known.
        if buffer in self.exposed:
            slot = self.free_slot(self._earlier_owners(buffer, live))
            dtype, layout = b.object(array.dtype), self.layout(array.shape, strides, array.dtype)
            owner = support.allocate(b, b.frame, slot, dtype, array.ndim, layout)
            b.abort_if(owner.eq(support.null(b)))
            data = abi.field(b, owner, abi.DATA)
            b.known[buffer] = Block(data, array.dtype, strides, owner, b.true(), notes=self.notes(buffer))
        else:
            data, scratch_slot = self._plain_memory(array.size * array.dtype.itemsize)
            b.known[buffer] = Block(data, array.dtype, strides, notes=self.notes(buffer))
            if scratch_slot:
                self._slots[buffer] = scratch_slot

    def _earlier_owners(self, buffer: Value, live: Iterable[Value]) -> list[Reg]:
        """The live ndarrays that earlier iterations may have allocated for `buffer`."""
        known = self.b.known
        return [known[x].owner for x in live if isinstance(known.get(x), Block) and buffer in self.aliases.origins(x)]

    def free_slot(self, in_use: Sequence[Reg]) -> Reg:
        """A new place for a reference, that holds none of `in_use`. With one place more than those, one is free."""
        b, slots = self.b, self.object_slots(len(in_use) + 1)
        slot = b.offset(slots, len(in_use), I64)
        for at in reversed(range(len(in_use))):
            held, is_free = b.load(b.offset(slots, at, I64), PTR), b.true()
            for item in in_use:
                is_free &= held.ne(item)
            slot = b.select(is_free | held.eq(support.null(b)), b.offset(slots, at, I64), slot)
        return slot

    def layout(self, shape: Sequence[Dim], strides: Sequence[Dim], dtype: np.dtype) -> Reg:
        """Extents, then strides in bytes, as NumPy's C interface takes them."""
        b = self.b
        words = b.alloca(f"[{max(2 * len(shape), 1)} x i64]")
        for at, dim in enumerate([*shape, *(stride * dtype.itemsize for stride in strides)]):
            b.store(b.size(dim), b.offset(words, at, I64))
        return words

    def release(self, buffer: Value) -> None:
        """Outside loops, memory goes back as soon as it is dead, so that the peak stays under NumPy's."""
        if not self.b.loop_depth and (slot := self._slots.pop(buffer, None)):
            scratch.release(self.b, slot, 1)

    def block(self, value: Value) -> Block:
        """The memory of any array, views included."""
        b = self.b
        root = accesses.root_of(value)
        if root is value:
            return b.known[value]
        symbols = [Symbol() for _ in value.array.shape]
        base: Block = b.known[root]
        offset = base.offset(accesses.resolve(value, tuple(symbol.size for symbol in symbols))[1])
        strides = []
        for symbol in symbols:
            stride, offset = sizes.split(offset, symbol)
            strides.append(stride)
        data = memory.pointer(b, base, b.size(offset))
        return dataclasses.replace(base, data=data, strides=tuple(strides), is_owner=b.false())
