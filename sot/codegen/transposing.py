"""Gives a matrix that a user's loop walks by columns a transposed copy, in which those are contiguous.

Either the loop works on the copy alone, which is copied back afterwards; or, if it walks rows too, the copy is a twin
that every store keeps up to date.
"""

from __future__ import annotations

import collections
import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from sot.codegen import estimates, matrices
from sot.codegen.context import Context, Lanes
from sot.codegen.llvm import F32, F64
from sot.codegen.memory import Block
from sot.codegen.storage import Storage
from sot.graph import sizes
from sot.graph.alias import Aliases
from sot.graph.control import Loop, Yield
from sot.graph.ir import Effect, Node, Value
from sot.graph.types import Array
from sot.ops import accesses
from sot.ops.families import Checked, View
from sot.ops.scalars import Extent, Same
from sot.ops.selection import Scatter
from sot.ops.views import Load, Reinterpretation, Store

_KINDS = {4: F32, 8: F64}  # Moving a float changes no bit, whatever the dtype is.
_SHORTEST_SIDE = 8
_LARGEST = 64 << 20  # In bytes.
_LEAST_GAIN = 3  # The ratio of the scattered accesses without the copy to those with it.
_LINE = 64


@dataclasses.dataclass
class Transposed:
    root: Value
    original: Block
    copy: Block
    is_twin: bool
    is_written: bool

    @property
    def block(self) -> Block:
        """What the loop uses."""
        return dataclasses.replace(self.original, twin=self.copy) if self.is_twin else self.copy

    def write_back(self, b: Context) -> None:
        if self.is_written and not self.is_twin:
            _copy(b, self.root, self.copy, self.original)


def written_back(b: Context, copies: Sequence[Transposed], known: dict[Any, Any], label: str) -> str:
    """A label that leads to `label`, once the originals are up to date."""
    if not copies:
        return label
    before = b.label()
    with b.aside(before), b.changed(known=dict(known), lanes=Lanes()):
        for copy in copies:
            copy.write_back(b)
        b.jump(label)
    return before


def transpose_for(b: Context, storage: Storage, loop: Node, aliases: Aliases) -> Iterator[Transposed]:
    """Make the copies that pay for a loop."""
    if loop.all_effects() & Effect.PYTHON:
        return
    counts = _count_accesses(loop)
    written = {accesses.root_of(target) for target in aliases.written_in([loop])}
    for root, count in counts.items():
        if not _is_plain_matrix(b, root) or count["other"]:
            continue
        if any(aliases.overlaps([root], [x]) for x in counts if x is not root and written & {root, x}):
            continue
        size = sizes.estimate_of(root.array.size)
        as_twin = size + count["column writes"] + count["row writes"] + count["stores"]
        alone = size * (1 + (root in written)) + count["row reads"] + count["row writes"]
        if min(as_twin, alone) * _LEAST_GAIN <= count["column reads"] + count["column writes"]:
            yield Transposed(root, b.known[root], _transposed_copy(b, storage, root), as_twin < alone, root in written)


def _is_plain_matrix(b: Context, root: Value) -> bool:
    array, block = root.array, b.known.get(root)
    if not block or array.ndim != 2 or array.dtype.kind == "c" or array.dtype.itemsize not in _KINDS:
        return False
    has_room = sizes.estimate_of(array.size) * array.dtype.itemsize <= _LARGEST
    is_dense = array.is_dense() and block.strides == array.strides
    return is_dense and has_room and all(sizes.estimate_of(side) >= _SHORTEST_SIDE for side in array.shape)


def _count_accesses(loop: Node) -> dict[Value, collections.Counter[str]]:
    """For each array, about how many elements the loop touches in each way. Rows are whatever is contiguous."""
    counts: dict[Value, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for node, weight in estimates.weighted([loop]):
        for operand in dict.fromkeys(x for x in node.operands if isinstance(x.type, Array)):
            count, array = counts[accesses.root_of(operand)], operand.array
            if isinstance(node.op, Reinterpretation | Yield | Loop | Same | Scatter):
                count["other"] += 1
            elif isinstance(node.op, Store):
                count["stores"] += weight
            elif not isinstance(node.op, View | Extent | Load) and array.stepping_order:
                is_table = isinstance(node.op, Checked) and operand in node.op.tables(node)
                way = "column" if _is_column(operand) and not is_table else "row"
                action = "writes" if operand in node.op.written(node) else "reads"
                count[f"{way} {action}"] += weight * max(sizes.estimate_of(array.size), 1)
    return counts


def _is_column(view: Value) -> bool:
    root, (axis, *others) = accesses.root_of(view).array, view.array.stepping_order
    return not others and root.ndim == 2 and view.array.strides[axis] == root.strides[root.order[0]]


def _transposed_copy(b: Context, storage: Storage, root: Value) -> Block:
    """Each of its rows starts a cache line, and an odd number of lines on, so that columns spread over the cache."""
    array, dtype = root.array, np.dtype(root.array.dtype)
    (outer, inner), line = array.order, _LINE // dtype.itemsize
    pitch = sizes.floordiv(array.shape[outer] + line - 1, 2 * line) * 2 * line + line
    data = storage.temporary(dtype, pitch * array.shape[inner])
    copy = Block(data, dtype, (1, pitch) if outer == 0 else (pitch, 1), notes=b.alias_notes((root, "transposed")))
    _copy(b, root, b.known[root], copy)
    return copy


def _copy(b: Context, root: Value, source: Block, target: Block) -> None:
    axes = (0, 1) if target.strides[1] == 1 else (1, 0)
    shape, steps = ([b.size(dims[axis]) for axis in axes] for dims in (root.array.shape, source.strides))
    routine = matrices.copy(_KINDS[source.dtype.itemsize])
    routine(b, *shape, source.data, *steps, target.data, b.size(target.strides[axes[0]]))
