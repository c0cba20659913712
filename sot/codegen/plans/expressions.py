"""Expressions for one element, as a function of the loop indices. Equal expressions are one object."""

from __future__ import annotations

import dataclasses
import enum
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from sot.codegen.arithmetic import formulas
from sot.graph import sizes
from sot.graph.ir import Value
from sot.graph.sizes import Dim, Symbol
from sot.ops.families import Index

_COSTS = {np.divide: 5, np.sqrt: 8, np.reciprocal: 5, np.floor_divide: 12, np.remainder: 12, np.fmod: 12}
_FUNCTION_COST = 30


class Kind(enum.Enum):
    LITERAL = "a constant"
    OPERAND = "a scalar of the graph"
    POSITION = "an index as a number"
    READ = "an element of an array"
    CAST = "a cast"
    COMPUTE = "a ufunc"
    SEARCH = "a key's rank in a sorted table"  # Of the key, and a test of the entry at the symbol that is the subject.


@dataclasses.dataclass(eq=False)
class Expr:
    kind: Kind
    dtype: np.dtype
    subject: Any = None  # The constant, the graph value, the array or the ufunc.
    arguments: tuple[Expr, ...] = ()
    index: Index = ()
    mask: Expr | None = None
    subscripts: tuple[tuple[Symbol, Expr, Dim], ...] = ()  # The symbols in `index` that elements give, with extents.

    def __post_init__(self) -> None:
        own = [symbol for dim in self.index for symbol in sizes.free_symbols(dim)]
        self.symbols: frozenset[Symbol] = frozenset(own).union(*(child.symbols for child in self.children))

    @property
    def children(self) -> tuple[Expr, ...]:
        return (*self.arguments, *(x for _, x, _ in self.subscripts), *([self.mask] if self.mask else []))

    @property
    def loop(self) -> tuple[np.dtype, ...]:
        return (*(x.dtype for x in self.arguments), self.dtype)

    @property
    def is_call(self) -> bool:
        """Whether it has a loop of its own, NumPy's or a search's, whose overhead many lanes can share."""
        if self.kind is Kind.SEARCH:
            return True
        return self.kind is Kind.COMPUTE and not formulas.is_inline(self.subject, self.loop, self._last_constant)

    @property
    def _last_constant(self) -> Any:
        return self.arguments[-1].subject if self.arguments[-1].kind is Kind.LITERAL else None

    @property
    def cost(self) -> int:
        """In simple operations, without its children."""
        if self.kind not in (Kind.COMPUTE, Kind.SEARCH):
            return int(self.kind not in (Kind.LITERAL, Kind.OPERAND))
        if self.is_call or formulas.is_long(self.subject, self.loop, self._last_constant):
            return _FUNCTION_COST
        return _COSTS.get(self.subject, 1) * (3 if self.dtype.kind == "c" else 1)


def walk(roots: Iterable[Expr]) -> Iterator[Expr]:
    """Each expression once, after its children."""
    seen: set[Expr] = set()
    pending: list[tuple[Expr, bool]] = [(root, False) for root in reversed(list(roots))]
    while pending:
        expr, is_ready = pending.pop()
        if is_ready:
            yield expr
        elif expr not in seen:
            seen.add(expr)
            pending += [(expr, True), *((child, False) for child in reversed(expr.children))]


@dataclasses.dataclass(eq=False)
class Write:
    """`buffer[index] = value`, or with `combiner`, `buffer[index] = combiner(buffer[index], value)`."""

    buffer: Value
    index: Index
    value: Expr
    combiner: np.ufunc | None = None
    subscripts: tuple[tuple[Symbol, Expr, Dim], ...] = ()
    in_order: bool = False  # The combining must not be reassociated.
    private_to: frozenset[Symbol] = frozenset()  # Each iteration of these loops has a buffer of its own.
    is_external: bool = False  # The buffer may be the caller's.
    read_back: Expr | None = None  # The read of the same place, as this write leaves it.

    @property
    def mask(self) -> Expr | None:
        """Where this holds, the write changes its element. Elsewhere its value is the old one."""
        if self.value.subject is not np.where or self.combiner:
            return None
        mask, _, old = self.value.arguments
        return mask if (old.kind, old.subject, old.index) == (Kind.READ, self.buffer, self.index) else None

    @property
    def must_skip(self) -> bool:
        """Whether the elements outside its mask must not be stored, since the caller's other threads may own them."""
        return self.is_external and self.mask is not None

    def reduces_over(self, symbol: Symbol) -> bool:
        """Whether the iterations of a loop all combine into the same elements, and may do so in any grouping."""
        return bool(self.combiner) and not self.in_order and symbol not in self.symbols

    @property
    def symbols(self) -> set[Symbol]:
        return {symbol for dim in self.index for symbol in sizes.free_symbols(dim)} | self.private_to
