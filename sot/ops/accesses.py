"""Which elements an access touches, and whether two accesses can meet."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable

from sot.graph import sizes
from sot.graph.ir import Node, Value
from sot.graph.sizes import Bound, Dim, Symbol
from sot.ops.families import Index, View
from sot.ops.views import Reinterpretation


@dataclasses.dataclass(frozen=True)
class Access:
    root: Value
    index: Index
    writes: bool = False


def is_view(node: Node) -> bool:
    """Whether a node computes nothing, so that it can be made again from its operands wherever it is needed."""
    return isinstance(node.op, View | Reinterpretation)


def resolve(value: Value, index: Index) -> tuple[Value, Index]:
    """The array under a chain of views, and where an element of the view lies in it."""
    while (node := value.node) and isinstance(node.op, View):
        value, index = node.operands[0], node.op.source_index(node, index)
    return value, index


def view_chain(value: Value) -> list[Value]:
    """A value, then each array that it is a view of."""
    chain = [value]
    while value.node and isinstance(value.node.op, View):
        chain.append(value := value.node.operands[0])
    return chain


def root_of(value: Value) -> Value:
    return view_chain(value)[-1]


def is_read_only(value: Value) -> bool:
    while value.node and not value.node.regions and (shared := value.node.op.aliased(value.node)):
        if getattr(value.node.op, "read_only", False):
            return True
        value = shared[0]
    return False


def everywhere(value: Value) -> Index:
    """An index that stands for any element of an array."""
    return tuple(0 if extent == 1 else Symbol(0, extent - 1).size for extent in value.array.shape)


class Elsewhere:
    """Restates an index as it would be in another iteration, in which the `varying` symbols have other values."""

    def __init__(self, varying: Callable[[Symbol], bool]) -> None:
        self._varying = varying
        self._differing: dict[tuple[Dim, Dim], bool] = {}
        self._twins: dict[Symbol, Dim] = {}

    def __call__(self, dim: Dim) -> Dim:
        varying = [symbol for symbol in sizes.free_symbols(dim) if self._varying(symbol)]
        return sizes.substitute(dim, {symbol: self._twin(symbol) for symbol in varying}) if varying else dim

    def _twin(self, symbol: Symbol) -> Dim:
        if symbol not in self._twins:
            lower, upper = (
                [Bound(tuple(map(self, bound.cases)), bound.scale) for bound in side]
                for side in (symbol.lower, symbol.upper)
            )
            twin = Symbol()
            twin.lower, twin.upper = lower, upper
            self._twins[symbol] = twin.size
        return self._twins[symbol]

    def never_meet(self, a: Index, b: Index) -> bool:
        """Whether two accesses to one array touch different elements, in any two iterations."""
        return any(map(self._differ, a, b))

    def _differ(self, mine: Dim, theirs: Dim) -> bool:
        if (mine, theirs) not in self._differing:
            difference = mine - self(theirs)
            is_apart = mine != theirs and (sizes.nonnegative(difference - 1) or sizes.nonnegative(-1 - difference))
            self._differing[mine, theirs] = is_apart
        return self._differing[mine, theirs]

    def stays_ahead(self, a: Index, b: Index, symbol: Symbol, sign: int) -> bool:
        """Whether `a` never touches an element later than `b` does, as `symbol` goes up (1) or down (-1)."""
        for mine, theirs in zip(a, b, strict=True):
            (step, rest), (other_step, other_rest) = sizes.split(mine, symbol), sizes.split(theirs, symbol)
            low, high = (self(other_rest), rest)[::sign]
            if step == other_step == 1 and (low == 0 or sizes.nonnegative(high - low)):  # No position is negative.
                return True
        return False

    def meet_in_step(self, a: Index, b: Index, symbol: Symbol) -> bool:
        """Whether two accesses to one array can touch the same element only for equal values of `symbol`."""
        for mine, theirs in zip(a, b, strict=True):
            (step, rest), (other_step, other_rest) = sizes.split(mine, symbol), sizes.split(theirs, symbol)
            if step != 0 and step == other_step and self(step) == step:
                stride = step if sizes.nonnegative(step) else -step
                if sizes.within(rest - self(other_rest), 1 - stride, stride - 1):
                    return True
        return False
