"""Stores to neighbouring places, such as a pixel's R, G and B, wait for each other and then go as one."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from sot.codegen.values import memory
from sot.codegen.values.context import Context
from sot.codegen.values.elements import Element
from sot.codegen.values.memory import Block
from sot.graph import sizes
from sot.graph.ir import Value
from sot.graph.sizes import Dim
from sot.ops.families import Index

_MOST_GROUPS = 4  # That may wait at one time, each holding registers.


class _Waiting(NamedTuple):
    block: Block
    at: Index
    x: Element
    step: int


def _is_apart(a: Index, b: Index) -> bool:
    """Whether two places in one iteration are sure to differ."""
    return any(isinstance(gap := mine - theirs, int) and gap != 0 for mine, theirs in zip(a, b, strict=True))


class StoreQueue:
    def __init__(self, b: Context, may_alias: Callable[[Value, Value], bool]) -> None:
        self.b, self._may_alias = b, may_alias
        self._waiting: dict[tuple[Value, Dim], _Waiting] = {}

    def store(self, buffer: Value, index: Index, x: Element) -> None:
        b = self.b
        block: Block = b.known[buffer]
        offset = block.offset(index)
        step = sizes.split(offset, b.lanes.symbol)[0] if b.lanes.symbol else 0
        is_plain = block.per_place == 1 and block.dtype.kind != "c" and b.linear(offset)[0].lanes == 1
        if block.twin or not (isinstance(step, int) and 1 < step <= memory.WIDEST_SHUFFLE and is_plain):
            self.drain(buffer)
            return memory.store(b, block, index, x)
        # Stores overtake each other in the queue, so `a[:, k]` must not wait beside `a[:, 0]`.
        is_apart = all(_is_apart(index, other.at) for (root, _), other in self._waiting.items() if root is buffer)
        self.drain(buffer, sibling_step=step if is_apart and len(self._waiting) < _MOST_GROUPS * step else 0)
        self._waiting[buffer, offset] = _Waiting(block, index, x, step)
        for first in (offset - place for place in range(step)):
            group = [(buffer, first + place) for place in range(step)]
            if all(key in self._waiting for key in group):
                columns = [self._waiting.pop(key).x for key in group]
                return memory.store_interleaved(b, block, b.linear(first)[0], columns)
        return None

    def drain(self, before: Value | None = None, sibling_step: int = 0) -> None:
        """Make the stores that an access to `before` could meet, or else all of them."""
        for (buffer, offset), store in list(self._waiting.items()):
            is_sibling = buffer is before and store.step == sibling_step
            if before is None or (self._may_alias(buffer, before) and not is_sibling):
                del self._waiting[buffer, offset]
                memory.store(self.b, store.block, store.at, store.x)
