"""Gives a matrix that a user's loop walks by columns a transposed copy, in which those are contiguous.

Either the loop works on the copy alone, which is copied back afterwards; or, if it walks rows too, the copy is a twin
that every store keeps up to date. An element of the caller's that the loop does not write is never copied back, as
another thread may be writing it.
"""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from sot.codegen.control import estimates, independence
from sot.codegen.control.tiling import Tiling
from sot.codegen.machine.llvm import F32, F64, I32, I64, PTR, Emitter, Reg
from sot.codegen.routines import matrices
from sot.codegen.routines.support import Routine
from sot.codegen.values import memory
from sot.codegen.values.context import Context, Lanes
from sot.codegen.values.memory import Block
from sot.codegen.values.storage import Storage
from sot.graph import control, sizes
from sot.graph.alias import Aliases
from sot.graph.control import For, Loop, Yield
from sot.graph.ir import Effect, Node, Value
from sot.graph.sizes import Dim, Symbol
from sot.graph.types import Array, dense_strides
from sot.ops import accesses
from sot.ops.elementwise import Assign, Map, MapInto
from sot.ops.families import Checked, Reduction, Update, View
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
    write_back: Callable[[], None]


def written_back(b: Context, copies: Sequence[Transposed], known: dict[Any, Any], label: str) -> str:
    """A label that leads to `label`, once the originals are up to date."""
    if not copies:
        return label
    before = b.label()
    with b.aside(before), b.changed(known=dict(known), lanes=Lanes()):
        for copy in copies:
            copy.write_back()
        b.jump(label)
    return before


def transpose_for(b: Context, storage: Storage, loop: Node, aliases: Aliases) -> Iterator[Transposed]:
    """Make the copies of whole matrices that pay for a loop."""
    written = {accesses.root_of(target) for target in aliases.written_in([loop])}
    for root, count in _candidates(b, loop, aliases):
        size = sizes.estimate_of(root.array.size)
        as_twin = size + count["column writes"] + count["row writes"] + count["stores"]
        alone = size * (1 + (root in written)) + count["row reads"] + count["row writes"]
        pays = min(as_twin, alone) * _LEAST_GAIN <= count["column reads"] + count["column writes"]
        if pays and root.array.ndim == 2 and size * root.array.dtype.itemsize <= _LARGEST:
            rows = root.array.shape[root.array.order[0]]
            is_written = root in written and as_twin >= alone
            columns = _own_columns(root, aliases) if is_written else (0, 0)
            made = _transposed_copy(b, storage, root, 0, rows, rows, columns)
            if as_twin < alone:
                made.copy = dataclasses.replace(made.original, twin=made.copy)
            yield made


def _candidates(b: Context, loop: Node, aliases: Aliases) -> Iterator[tuple[Value, collections.Counter[str]]]:
    """The dense arrays that a loop reaches by one name alone."""
    counts = {} if loop.all_effects() & Effect.PYTHON else _count_accesses(loop, aliases)
    written = {accesses.root_of(target) for target in aliases.written_in([loop])}
    for root, count in counts.items():
        is_shared = any(aliases.overlaps([root], [x]) for x in counts if x is not root and written & {root, x})
        if _is_plain(b, root) and not count["other"] and not is_shared:
            yield root, count


def _is_plain(b: Context, root: Value) -> bool:
    array, block = root.array, b.known.get(root)
    if not block or array.ndim < 2 or array.dtype.kind == "c" or array.dtype.itemsize not in _KINDS:
        return False
    is_dense = array.is_dense() and block.strides == array.strides
    return is_dense and all(sizes.estimate_of(side) >= _SHORTEST_SIDE for side in array.shape)


def _count_accesses(loop: Node, aliases: Aliases) -> dict[Value, collections.Counter[str]]:
    """For each array, about how many elements the loop touches in each way. Rows are whatever is contiguous."""
    counts: dict[Value, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    across = {
        x for inner in loop.walk(handlers=False) if isinstance(inner.op, For) for x in _read_across(inner, aliases)
    }
    for node, weight in estimates.weighted([loop]):
        for operand in dict.fromkeys(x for x in node.operands if isinstance(x.type, Array)):
            count, array = counts[accesses.root_of(operand)], operand.array
            if isinstance(node.op, Reinterpretation | Yield | Loop | Same | Scatter):
                count["other"] += 1
            elif isinstance(node.op, Store):
                count["stores"] += weight
            elif not isinstance(node.op, View | Extent | Load) and array.stepping_order:
                is_table = isinstance(node.op, Checked) and operand in node.op.tables(node)
                way = "column" if _is_column(operand) and not is_table and operand not in across else "row"
                action = "writes" if operand in node.op.written(node) else "reads"
                count[f"{way} {action}"] += weight * max(sizes.estimate_of(array.size), 1)
    return counts


def _read_across(loop: Node, aliases: Aliases) -> list[Value]:
    """The columns that a loop reduces one after another, if it can take several side by side, and so read rows."""
    nodes = loop.regions[0].nodes[:-1]
    sums = [node for node in nodes if isinstance(node.op, Reduction) and not isinstance(node.result.type, Array)]
    if not sums or any(node.regions or node.checks or isinstance(node.op, Update) for node in nodes):
        return []
    columns = [x for node in sums for x in node.operands if isinstance(x.type, Array) and _is_column(x)]
    places = (accesses.resolve(x, accesses.everywhere(x)) for x in columns)
    steps = [sizes.split(index[root.array.order[-1]], control.counter(loop))[0] for root, index in places]
    found = [x for x, step in zip(columns, steps, strict=True) if step == 1]
    return found if found and independence.obstacle(loop, aliases) is None else []


def _is_column(view: Value) -> bool:
    """Whether a view keeps to one place on its array's innermost axis, and is contiguous once that is outermost."""
    root, axes = accesses.root_of(view).array, view.array.stepping_order
    return root.ndim > 1 and bool(axes) and view.array.strides[axes[-1]] == root.strides[root.order[-2]] != 1


def _pitch(rows: Dim, dtype: np.dtype) -> Dim:
    """An odd number of cache lines, so that each column starts a line, and a row spreads over the cache."""
    line = _LINE // dtype.itemsize
    return sizes.floordiv(rows + line - 1, 2 * line) * 2 * line + line


def _own_columns(root: Value, aliases: Aliases) -> tuple[Dim, Dim] | None:
    """All of them, if no other thread can have the array."""
    is_external = any(map(aliases.is_external, aliases.origins(root)))
    return None if is_external else (0, root.array.shape[root.array.order[-1]])


def _swept_columns(b: Context, loop: Node, root: Value, rows: Dim) -> tuple[Dim, Dim] | None:
    """The first column and their number, if each iteration writes `rows` rows of the next one, and nothing else."""
    array, counter, trips = root.array, control.counter(loop), sizes.maximum(loop.operands[0].size, 0)
    whole, columns = rows * sizes.product(array.shape[axis] for axis in array.order[1:-1]), set()
    for node in loop.walk(handlers=False):
        for view in (x for x in node.op.written(node) if accesses.root_of(x) is root):
            is_unmasked = isinstance(node.op, Assign) or (isinstance(node.op, MapInto) and not node.op.masked)
            if not is_unmasked or node not in loop.regions[0].nodes or view.array.size != whole:
                return None
            columns.add(accesses.resolve(view, accesses.everywhere(view))[1][array.order[-1]])
    step, start = sizes.split(columns.pop(), counter)
    if columns or step not in (1, -1) or not b.is_bound(start):
        return None
    return start if step == 1 else start + 1 - trips, trips


@functools.cache
def _store_changes(size: int) -> Routine:
    """`store_changes(count, old, new, target)` stores the elements of `new` whose bits differ from those of `old`."""
    kind = {4: I32, 8: I64}[size]

    def store_changes(b: Emitter, count: Reg, *arrays: Reg) -> None:
        lanes = b.target.vector_bytes // size
        with b.loop(0, count & -lanes, lanes) as at:
            old, new, target = (b.offset(array, at, kind) for array in arrays)
            values = b.load(new, kind, lanes)
            b.masked_store(values, target, values.ne(b.load(old, kind, lanes)))
        with b.loop(count & -lanes, count) as at:
            old, new, target = (b.offset(array, at, kind) for array in arrays)
            value = b.load(new, kind)
            with b.when(value.ne(b.load(old, kind))):
                b.store(value, target)

    return Routine("void", [I64, PTR, PTR, PTR], store_changes, library=f"changes.{kind}")


def _transposed_copy(
    b: Context, storage: Storage, root: Value, first: Dim, rows: Dim, most_rows: Dim, columns: tuple[Dim, Dim] | None
) -> Transposed:
    """Of so many rows from `first` on. Any axes between the outermost and the innermost count as further rows.

    `columns` gives the first column to copy back and their number. Without it, the elements that changed are.
    """
    array, original = root.array, b.known[root]
    outer, *middle, inner = array.order
    each = sizes.product(array.shape[axis] for axis in middle)
    pitch, within = (
        _pitch(most_rows * each, array.dtype),
        dense_strides([*array.shape[:inner], 1, *array.shape[inner + 1 :]], array.order),
    )
    data = storage.temporary(array.dtype, pitch * array.shape[inner])
    copy = Block(
        data, array.dtype, (*within[:inner], pitch, *within[inner + 1 :]), notes=b.alias_notes((root, "transposed"))
    )
    copy = dataclasses.replace(copy, data=memory.pointer(b, copy, b.size(-first * each)))
    start = memory.pointer(b, original, b.size(first * original.strides[outer]))
    height, width, one = b.size(rows * each), b.size(array.shape[inner]), b.const(1, I64)
    kind, step = _KINDS[array.dtype.itemsize], b.size(pitch)
    move = matrices.copy(kind)
    if columns:
        column, count = map(b.size, columns)
        move(b, width, height, start, one, width, data, step)

        def write_back() -> None:
            if columns[1] != 0:
                source, target = b.offset(data, column * step, kind), b.offset(start, column, kind)
                move(b, height, count, source, one, step, target, width)
    else:
        old, new = (storage.temporary(array.dtype, most_rows * each * array.shape[inner]) for _ in range(2))
        move(b, height, width, start, width, one, old, width)
        move(b, width, height, old, one, width, data, step)

        def write_back() -> None:
            move(b, height, width, data, one, step, new, width)
            _store_changes(array.dtype.itemsize)(b, height * width, old, new, start)

    return Transposed(root, original, copy, write_back)


@contextlib.contextmanager
def slabs(b: Context, storage: Storage, loop: Node, aliases: Aliases, tiling: Tiling) -> Iterator[None]:
    """Transpose the present slab of each array along whose rows a tiled loop walks, one column at a time."""
    assert tiling.bounds
    first, count = Symbol(), Symbol()
    b.bind(first, tiling.bounds[0])
    b.bind(count, tiling.bounds[1] - tiling.bounds[0])
    copies = []
    for root, counts in _candidates(b, loop, aliases):
        offsets = _slab_offsets(loop, root)
        is_covered = counts["column reads"] + counts["column writes"] >= sizes.estimate_of(root.array.size) // 2
        if offsets and is_covered and not b.known[root].twin and (len(offsets) == 1 or root not in tiling.written):
            extra, tiling.copied[root] = max(offsets) - min(offsets), offsets
            columns: tuple[Dim, Dim] | None = 0, 0
            if root in tiling.written:
                columns = _swept_columns(b, loop, root, tiling.extent) or _own_columns(root, aliases)
            rows = first.size + min(offsets), count.size + extra, tiling.height + extra
            copies.append(_transposed_copy(b, storage, root, *rows, columns))
    b.known.update({each.root: each.copy for each in copies})
    yield
    for each in copies:
        each.write_back()


def _slab_offsets(loop: Node, root: Value) -> set[int]:
    """How far from a slab's own rows a loop reaches, if it only ever takes whole columns of an array."""
    offsets = set()
    for node in loop.walk(handlers=False):
        for view in () if isinstance(node.op, View | Extent) else node.operands:
            if isinstance(view.type, Array) and accesses.root_of(view) is root:
                if isinstance(node.op, Load) or not _is_column(view):
                    return set()
                index = accesses.everywhere(view)
                offset = accesses.resolve(view, index)[1][root.array.order[0]] - index[view.array.stepping_order[0]]
                ranks = {x.array.ndim for x in node.operands if isinstance(x.type, Array) and x.array.ndim}
                if (
                    not isinstance(offset, int)
                    or ranks != {root.array.ndim - 1}
                    or not isinstance(node.op, Map | Update)
                ):
                    return set()
                offsets.add(offset)
    return offsets
