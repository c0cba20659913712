"""Moves a user's loop inside the outermost axis of the arrays that it updates.

`for k in ...: a[:, k] = f(a[:, k - 1])` sweeps a whole array for every `k`. If each row needs only itself, the loop
can run to its end on a few rows at a time, which then stay in cache, and threads can share out the rows just once.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Container

from sot.codegen.control import independence
from sot.codegen.machine.llvm import Reg
from sot.codegen.nests.runs import Span
from sot.codegen.plans.fusion import Loop, Plan, stages_of
from sot.codegen.plans.stages import TINY
from sot.codegen.values.context import NotParallel
from sot.graph import control, sizes
from sot.graph.alias import Aliases
from sot.graph.ir import Effect, Node, Value
from sot.graph.sizes import Dim
from sot.graph.types import Array
from sot.ops import accesses
from sot.ops.accesses import Access
from sot.ops.views import Load, Store

_STRIDED_HEIGHT = 32  # Rows that are walked side by side: enough to fill vectors, and few enough for the cache.
_CONTIGUOUS_BYTES = 8 << 10
_WORTH_HALVING = 1 << 10
_SHORT_ROW = 64  # In elements.
_REFUSAL = "its slabs depend on each other"


@dataclasses.dataclass
class Tiling:
    extent: Dim
    height: int
    written: list[Value]  # The arrays from outside the loop that it changes.
    aliases: Aliases
    outside: Callable[[Dim], bool]  # Whether a size is known before the loop.
    bounds: tuple[Reg, Reg] | None = None
    copied: dict[Value, set[int]] = dataclasses.field(default_factory=dict)  # Of these, only rows this near exist.
    _places: dict[Value, tuple[int, Dim]] = dataclasses.field(default_factory=dict)

    @staticmethod
    def propose(
        loop: Node, aliases: Aliases, outside: Callable[[Dim], bool], is_independent: bool, transposed: Container[Value]
    ) -> Tiling | None:
        """The tiling that the loop's first update suggests. Whether it is legal shows as each run is planned."""
        nodes, inner = list(loop.walk(handlers=False)), independence.defined_within(loop)
        if any(node.regions and (node.results or not isinstance(node.op, control.For)) for node in nodes):
            return None
        if any(isinstance(node.op, Store) or node.checks or node.effects & Effect.PYTHON for node in nodes):
            return None
        if any(control.stops_early(node) for node in nodes if node.regions):
            return None
        targets = [x for x in aliases.written_in([loop]) if not aliases.origins(x) <= inner]
        written = list(dict.fromkeys(map(accesses.root_of, targets)))
        loaded = [node.operands[0] for node in nodes if isinstance(node.op, Load)]
        if (
            not targets
            or not inner.isdisjoint(written)
            or any(aliases.may_alias(x, y) for x in loaded for y in written)
        ):
            return None
        array = targets[0].array
        axes = [axis for axis in array.order if not (isinstance(n := array.shape[axis], int) and n <= TINY)]
        if not axes or not outside(array.shape[axes[0]]):
            return None
        height = _height(array, axes, is_independent, written[0] in transposed)
        return Tiling(array.shape[axes[0]], height, written, aliases, outside) if height else None

    def admit(self, plan: Plan) -> Span | None:
        """The part of the axis that a run must cover. Raises NotParallel if it reaches beyond its slab."""
        private = set(plan.stager.buffers)
        for item in plan.items:
            if isinstance(item, Loop) and (
                not sizes.are_equal(item.axis.extent, self.extent) or item.is_ordered or item.direction
            ):
                raise NotParallel(_REFUSAL)
            for access in (access for stage in stages_of(item) for access in stage.accesses):
                if access.root not in private:
                    self._check(access, item if isinstance(item, Loop) else None)
                elif access.writes and isinstance(item, Loop) and access.root not in plan.shrunk:
                    raise NotParallel(_REFUSAL)
        return self.bounds and Span(*self.bounds, self.height)

    def _check(self, access: Access, loop: Loop | None) -> None:
        """Every access to a written array must name its row in the same way."""
        if any(array is not access.root and self.aliases.may_alias(array, access.root) for array in self.written):
            raise NotParallel(_REFUSAL)
        if access.root in self.copied:
            row = access.index[access.root.array.order[0]]
            if not loop or row - loop.axis.symbol.size not in self.copied[access.root]:
                raise NotParallel(_REFUSAL)
        if access.root in self.written:
            offsets = enumerate(at - loop.axis.symbol.size for at in access.index) if loop else ()
            places = [(axis, offset) for axis, offset in offsets if self.outside(offset)]
            if not places or self._places.setdefault(access.root, places[0]) not in places:
                raise NotParallel(_REFUSAL)


def _height(array: Array, axes: list[int], is_independent: bool, is_transposed: bool) -> int:
    """How much of the outermost axis makes a slab; 0 where tiling would gain nothing."""
    row = sizes.product(array.shape[axis] for axis in axes[1:])
    if len(axes) > 1 and isinstance(row, int) and row <= _SHORT_ROW:
        return 0 if is_independent else _STRIDED_HEIGHT
    if len(axes) > 1:
        return 0 if is_independent and array.strides[axes[-1]] == 1 else 1
    if (array.strides[axes[0]] == 1) == is_transposed:
        return _STRIDED_HEIGHT
    height = _CONTIGUOUS_BYTES // array.dtype.itemsize
    extent = sizes.estimate_of(array.shape[axes[0]])
    if extent <= height:  # It is in the cache already, but threads can take half each.
        height = (extent + 15) // 32 * 16 + 16 if extent * array.dtype.itemsize >= _WORTH_HALVING else 0
    return 0 if is_independent else height
