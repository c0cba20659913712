"""Plans a run of array nodes: what is inlined, which stages share loops, and which arrays shrink or vanish."""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from sot.codegen.plans.expressions import Kind
from sot.codegen.plans.stages import Axis, Stage, Stager, row_axis
from sot.graph import sizes
from sot.graph.alias import Aliases
from sot.graph.ir import Effect, Node, Value
from sot.graph.sizes import Dim, Symbol
from sot.graph.types import Array, shape_of
from sot.ops import accesses
from sot.ops.accesses import Access
from sot.ops.elementwise import Fill, Iota
from sot.ops.families import Checked, Piecewise, Pointwise, Reduction, Update, stepping
from sot.ops.reductions import Scan
from sot.ops.scalars import Apply
from sot.ops.selection import CountTrue, Indexed
from sot.ops.views import Load, Store

_DEEPEST_INLINING = 30
_CHEAP = 10  # An array that costs no more than this for each element is computed again, rather than stored.
_WORTH_SAVING = 1 << 15  # In bytes. Anything smaller stays in the first-level cache.
_WORTH_RECOMPUTING = 1 << 10  # Anything smaller may stay in registers.
_CACHED = 1 << 19  # Anything smaller stays in the second.
_MOST_IN_A_LOOP = 1500  # Expressions. LLVM's time grows faster than a loop's body.


@dataclasses.dataclass(eq=False)
class Loop:
    axis: Axis
    items: list[Item] = dataclasses.field(default_factory=list)
    stages: list[Stage] = dataclasses.field(default_factory=list)  # All that are inside, at any depth.
    merged: frozenset[Symbol] = frozenset()  # Those of the loops that were flattened into it, which now stay at 0.

    @property
    def is_ordered(self) -> bool:
        return any(self.axis.symbol in stage.ordered for stage in self.stages)

    @property
    def direction(self) -> int:
        """Up or down, if its iterations may run in lanes but must not overtake each other; else 0."""
        return next((x.direction[1] for x in self.stages if x.direction and x.direction[0] is self.axis.symbol), 0)

    @property
    def totals(self) -> dict[Value, np.ufunc]:
        """The arrays that all its iterations combine their terms into."""
        writes = (write for stage in self.stages for write in stage.writes if write.reduces_over(self.axis.symbol))
        return {write.buffer: write.combiner for write in writes if write.combiner}

    def loops(self) -> Iterator[Loop]:
        yield self
        for item in self.items:
            if isinstance(item, Loop):
                yield from item.loops()


Item: TypeAlias = "Loop | Stage"


def stages_of(item: Item) -> list[Stage]:
    return item.stages if isinstance(item, Loop) else [item]


class Use(NamedTuple):
    at: int
    operand: Value
    covers: bool  # It needs every element.
    once: bool  # It needs no element twice.


class Plan:
    """`items` is the tree of loops. `shrunk` gives, for an array that lives only inside some loops, those loops,
    each with the array's axis that it makes unnecessary.
    """

    def __init__(
        self,
        nodes: Sequence[Node],
        needed: set[Value],
        aliases: Aliases,
        never_stored: Iterable[Value] = (),
        counted: Container[Value] = (),
    ) -> None:
        """The `counted` are ints that must be worked out from their sizes."""
        self._counted = counted
        self.nodes, self.needed, self.aliases = nodes, needed, aliases
        self._uses = self._find_uses()
        self._build(recomputed={*never_stored})
        self._recomputed: set[Value] = set()
        for buffer in self.stager.buffers:  # In order, as an array takes over the warnings of those inlined into it.
            if self._is_better_recomputed(buffer):
                self._recomputed.add(buffer)
        if self._recomputed:
            self._build({*self._recomputed, *never_stored})

    def _build(self, recomputed: set[Value]) -> None:
        self.stager = Stager(self.nodes, self._choose_inlined(recomputed), self.aliases, self._counted)
        self._local = set(self.stager.buffers)
        self._conflicts = functools.cache(self._find_conflicts)
        self.items: list[Item] = []
        self.paths: dict[Stage, list[Loop]] = {}
        waiting: list[Stage] = []
        for stage in self.stager.stages:
            wanted = [fill for fill in waiting if self._conflicts(fill, stage)]
            waiting = [fill for fill in waiting if fill not in wanted]
            if not wanted and self._can_wait(stage):
                waiting.append(stage)
                continue
            self._place(stage)
            for fill in wanted:
                self._place_before(fill, stage)
        for fill in waiting:
            self._place(fill)
        self.touching: dict[Value, list[tuple[Stage, Access]]] = {}
        for stage in self.stager.stages:
            for access in stage.accesses:
                self.touching.setdefault(access.root, []).append((stage, access))
        self.shrunk: dict[Value, list[tuple[Loop, int | None]]] = {
            buffer: loops for buffer in self.stager.buffers if (loops := self._shrink(buffer))
        }

    # Inlining

    def _find_uses(self) -> dict[Value, list[Use]]:
        uses: dict[Value, list[Use]] = {}
        for at, node in enumerate(self.nodes):
            for operand in dict.fromkeys(node.operands):
                *views, root = accesses.view_chain(operand)
                is_whole = all(view.op.covers(view.node) for view in views)  # type: ignore[union-attr]
                covers, once = _coverage(node, operand)
                uses.setdefault(root, []).append(Use(at, operand, is_whole and covers, is_whole and once))
        return uses

    def _choose_inlined(self, recomputed: set[Value]) -> set[Value]:
        written = [[accesses.root_of(target) for target in node.op.written(node)] for node in self.nodes]
        targets = {root for roots in written for root in roots}
        reads: dict[Value, set[Value]] = {}
        depths: dict[Value, int] = {}
        for at, node in enumerate(self.nodes):
            if (
                not isinstance(node.op, Pointwise | Apply | Load)
                or node.result in self.needed
                or node.result in targets
            ):
                continue
            uses, roots = self._uses.get(node.result, []), [accesses.root_of(operand) for operand in node.operands]
            is_free = isinstance(node.op, Fill | Iota)
            is_single = len(uses) == 1 and uses[0].once and uses[0].covers
            depth = 1 + max((depths.get(root, 0) for root in roots), default=0)
            if not uses or not (is_free or is_single or node.result in recomputed) or depth > _DEEPEST_INLINING:
                continue
            memory = {
                x
                for root in roots
                for x in reads.get(root, [root] if isinstance(root.type, Array) and not is_free else [])
            }
            # Inlining delays the reads, which must not pass a write to the same memory.
            if not any(
                self.aliases.may_alias(x, target)
                for each in written[at + 1 : uses[-1].at]
                for target in each
                for x in memory
            ):
                reads[node.result], depths[node.result] = memory, depth
        return set(reads)

    def _is_better_recomputed(self, buffer: Value) -> bool:
        node = buffer.node
        if not node or not isinstance(node.op, Pointwise) or buffer in self.shrunk or buffer in self.needed:
            return False
        if not isinstance(buffer.type, Array) or buffer not in self.touching:
            return False
        uses, size = self._uses.get(buffer, []), sizes.estimate_of(buffer.type.size) * buffer.type.dtype.itemsize
        if size < _WORTH_RECOMPUTING or not all(use.once or not use.covers for use in uses):
            return False
        if self._may_warn(buffer) and not (any(use.covers for use in uses) or self._is_read_whole(buffer)):
            return False  # The elements that nothing reads may still warn.
        stage = self.touching[buffer][0][0]
        traffic = sum(
            min(sizes.estimate_of(root.type.size) * root.type.dtype.itemsize, size)
            for root in {x.subject for x in stage.expressions if x.kind is Kind.READ}
            if isinstance(root.type, Array)
        )
        cheap = _CHEAP if size > _CACHED else _CHEAP // 3
        return sum(x.cost for x in stage.expressions) <= cheap * len(stage.writes) and traffic <= 2 * size

    def _may_warn(self, value: Value) -> bool:
        """Whether a node does, or any that is inlined into it."""
        assert value.node
        made = (x for x in map(accesses.root_of, value.node.operands) if x.node in self.nodes)
        inlined = (x for x in made if x not in self._local or x in self._recomputed)
        return Effect.WARNS in value.node.effects or any(map(self._may_warn, inlined))

    def _is_read_whole(self, buffer: Value) -> bool:
        """Whether shifted reads, such as `x[1:]` and `x[:-1]`, between them reach every element."""
        spans: dict[int, list[tuple[Dim, Dim]]] = {}
        for stage, access in self.touching[buffer]:
            extents = {axis.symbol: axis.extent for axis in stage.axes}
            partial = []
            for axis, (at, extent) in enumerate(zip(access.index, buffer.array.shape, strict=True)):
                symbol = next((symbol for symbol in sizes.symbols_of(at) if symbol in extents), None)
                start, length = (at - symbol.size, extents.pop(symbol)) if symbol else (at, 1)
                partial += [(axis, start, start + length)] if (start, length) != (0, extent) else []
            is_sure = not stage.selection and all(sizes.nonnegative(extent - 1) for extent in extents.values())
            if len(partial) == 1 and isinstance(partial[0][1], int) and not access.writes and is_sure:
                spans.setdefault(partial[0][0], []).append(partial[0][1:])
        return any(
            first[0] == 0 and last[1] == buffer.array.shape[axis] and sizes.nonnegative(first[1] - last[0])
            for axis, found in spans.items()
            for first, last in itertools.permutations(found, 2)
        )

    # Loop fusion

    def _find_conflicts(self, earlier: Stage, later: Stage) -> list[tuple[Access, Access] | None]:
        """The pairs of accesses that keep two stages in order. None stands for one that forbids any fusion."""
        if earlier.is_check and any(write.buffer not in self._local for write in later.writes):
            return [None]
        pairs: list[tuple[Access, Access] | None] = []
        for writer, other in ((earlier, later), (later, earlier)):
            for buffer in writer.written:
                if any(root is not buffer and self.stager.may_alias(buffer, root) for root in other.by_root):
                    return [None]
                for access in other.by_root.get(buffer, ()):
                    writes = (x for x in writer.by_root[buffer] if x.writes)
                    pairs += [
                        (x, access) for x in writes if not self.stager.elsewhere.never_meet(x.index, access.index)
                    ]
        return pairs

    def _may_share(self, loop: Loop, stage: Stage) -> bool:
        if any(x.selection or x.direction or bool(x.ordered) != bool(stage.ordered) for x in (stage, *loop.stages)):
            return False
        if sum(len(x.expressions) for x in loop.stages) > _MOST_IN_A_LOOP:
            return False
        if len({row for x in (stage, *loop.stages) for row in _single_rows(x)}) > 1:
            return False  # The top and bottom edges of a grid belong with their own ends of a pipeline.
        in_step = self.stager.elsewhere.meet_in_step
        return all(
            pair and in_step(pair[0].index, pair[1].index, loop.axis.symbol)
            for other in loop.stages
            for pair in self._conflicts(other, stage)
        )

    def _can_wait(self, stage: Stage) -> bool:
        """A stage that only fills a new array is placed with its first user, whose loops it would else dictate."""
        is_fill = all(access.writes and access.root in self._local for access in stage.accesses)
        return is_fill and not any(self._conflicts(other, stage) for other in self.paths)

    def _last_conflict(self, items: list[Item], stage: Stage) -> int:
        for at in reversed(range(len(items))):
            if any(self._conflicts(other, stage) for other in stages_of(items[at])):
                return at
        return -1

    def _place(self, stage: Stage) -> None:
        """Put a stage into the loops that share the most data with it, at or after the last thing that it needs."""
        items = self.items
        path: list[Loop] = []

        def affinity(loop: Loop) -> int:
            return sum(any(root in other.by_root for other in loop.stages) for root in stage.by_root)

        for axis in stage.axes:
            reachable = items[max(self._last_conflict(items, stage), 0) :]
            loops = [x for x in reachable if isinstance(x, Loop) and x.axis == axis and self._may_share(x, stage)]
            loop = max(loops, key=affinity, default=None)
            # Unrelated arrays only add streams for the prefetcher to follow, and values for the registers to hold.
            if loop is None or (not affinity(loop) and not path and len(loop.stages) > 2):
                items.append(loop := Loop(axis))
            loop.stages.append(stage)
            path.append(loop)
            items = loop.items
        # As early as possible, so that it does not come between loops that could be one.
        items.insert(self._last_conflict(items, stage) + 1, stage)
        self.paths[stage] = path

    def _place_before(self, fill: Stage, user: Stage) -> None:
        items = self.items
        path: list[Loop] = []
        for axis, loop in zip(fill.axes, self.paths[user], strict=False):
            if loop.axis != axis or not self._may_share(loop, fill):
                break
            loop.stages.append(fill)
            path.append(loop)
            items = loop.items
        at = next(at for at, item in enumerate(items) if user in stages_of(item))
        for axis in fill.axes[len(path) :]:
            path.append(Loop(axis, stages=[fill]))
            items.insert(at, path[-1])
            items, at = path[-1].items, 0
        items.insert(at, fill)
        self.paths[fill] = path

    def _shrink(self, buffer: Value) -> list[tuple[Loop, int | None]]:
        touching = self.touching.get(buffer, [])
        if buffer in self.needed or not touching:
            return []
        loops: list[tuple[Loop, int | None]] = []
        for level in zip(*(self.paths[stage] for stage, _ in touching), strict=False):
            symbol = level[0].axis.symbol.size
            axes = [
                axis
                for axis in range(len(shape_of(buffer.type)))
                if all(access.index[axis] == symbol for _, access in touching)
            ]
            if not axes or any(loop is not level[0] for loop in level):
                break
            loops.append((level[0], axes[0]))
        return loops


def _single_rows(stage: Stage) -> set[Dim]:
    """The rows of large arrays that a stage writes, if it does not loop over them."""
    large = (
        x for x in stage.writes if row_axis(x.buffer) == 0 and sizes.estimate_of(x.buffer.array.size) > _WORTH_SAVING
    )
    own = {axis.symbol for axis in stage.axes}
    return {x.index[0] for x in large if own.isdisjoint(sizes.free_symbols(x.index[0])) and x.buffer.array.ndim > 1}


def _coverage(node: Node, operand: Value) -> tuple[bool, bool]:
    """Whether a node needs every element of an operand, and whether it needs each just once."""
    op, shape = node.op, stepping(shape_of(operand.type))
    if isinstance(op, Fill) and isinstance(operand.type, Array):
        return False, True  # It only lends its shape.
    if isinstance(op, Pointwise):
        is_table = isinstance(op, Checked) and operand in op.tables(node)
        return not is_table, not is_table and op.reads_once(node, operand)
    if isinstance(op, Reduction):
        return True, shape == stepping(op.domain(node).shape)
    if isinstance(op, Update):
        return True, shape == stepping(node.operands[0].array.shape)
    if isinstance(op, Apply | Store | Piecewise | CountTrue):
        return True, True
    if isinstance(op, Indexed):
        return True, shape == stepping(node.detail)
    return isinstance(op, Scan), isinstance(op, Scan)
