"""Computes the products of many iterations of a user's loop at once, as one matrix product.

`for t in ...: y = x[t] @ w` reads all of `w` for every `t`. If no iteration changes what a later one multiplies,
a block of iterations can be done ahead, and each then finds its result ready.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence

from sot.codegen.control import independence
from sot.codegen.machine.llvm import I64, Reg, Variable
from sot.codegen.nodes import products
from sot.codegen.nodes.products import Product
from sot.codegen.plans.stages import Axis
from sot.codegen.routines import matrices
from sot.codegen.values import flags, memory
from sot.codegen.values.context import Context
from sot.codegen.values.memory import Block
from sot.codegen.values.storage import Storage
from sot.graph import control, sizes
from sot.graph.alias import Aliases
from sot.graph.control import For
from sot.graph.ir import Effect, Node
from sot.graph.sizes import Dim, Symbol
from sot.graph.types import dense_strides
from sot.ops import accesses
from sot.ops.accesses import Access
from sot.ops.views import Reinterpretation

_MOST_AHEAD, _LEAST_AHEAD = 32 * matrices.TILE_ROWS, 2 * matrices.TILE_ROWS
_MOST_ELEMENTS = 1 << 16  # Of the results that wait, so that they stay in the cache.


class Lookahead:
    """For one product, in `loops[-1]`. It looks ahead along `loops[0]`, and takes any inner loop whole.

    Where the result's extents follow the counter, as in `x[i] @ x[i:].T`, a block covers all that its iterations need.
    """

    def __init__(self, loops: Sequence[Node], product: Product) -> None:
        self.loop = loops[0]
        self._counter, trips = control.counter(loops[0]), loops[0].operands[0].size
        inner = [Axis(control.counter(loop), sizes.maximum(loop.operands[0].size, 0)) for loop in loops[1:]]
        extents: dict[Dim, Dim] = {axis.symbol.size: axis.extent for axis in (*inner, *product.axes)}
        self._inner = [axis.symbol.size for axis in inner]
        places = [*self._inner, *product.place]
        size = max(sizes.estimate_of(sizes.product(extents.get(at, 1) for at in places)), 1)
        self.length = min(max(_MOST_ELEMENTS // size, _LEAST_AHEAD), _MOST_AHEAD)
        self.least_share = self.length // 4  # For a thread, so that packing the other factor still pays.
        self._count = Symbol(1, self.length, estimate=min(self.length, sizes.estimate_of(trips)))
        step = Symbol(0, self._count.size - 1)
        # How far along each axis of the result an iteration starts from the one before.
        self._drifts = [self._drift(product, at) if self._follows(extents.get(at, 1)) else 0 for at in places]
        self.is_ragged = any(self._follows(extents.get(at, 1)) for at in places)
        later = {self._counter: self._counter.size + step.size}
        self._shape: list[Dim] = [self.length]
        for at, drift in zip(places, self._drifts, strict=True):
            extent = extents.get(at, 1)
            longest = sizes.maximum(self._at(extent, 0), self._at(extent, trips - 1))
            self._shape.append(sizes.maximum(longest, 0) + drift * self.length if self._follows(extent) else extent)
            last = self._at(extent, self._counter.size + self._count.size - 1) + drift * (self._count.size - 1)
            extents[at] = sizes.maximum(extent, last)
            later |= {symbol: at - drift * step.size for symbol in sizes.symbols_of(at)}
        left, right = (Access(x.root, tuple(sizes.substitute(at, later) for at in x.index)) for x in product.factors)
        # An iteration is run over the whole block's extent. That is in bounds only if it is the same stretch for all.
        ragged = {axis.symbol for axis in product.axes if self._follows(axis.extent)}
        used = [sizes.free_symbols(at) for at in (*left.index, *right.index)]
        self.is_in_bounds = not any(step in symbols and symbols & ragged for symbols in used)
        axes = [Axis(axis.symbol, extents[axis.symbol.size]) for axis in (*inner, *product.axes)]
        order = (*range(len(loops)), *(axis + len(loops) for axis in product.order))
        self.product = Product(
            product.nodes, (Axis(step, self._count.size), *axes), (left, right), (step.size, *places), order
        )

    def _follows(self, extent: Dim) -> bool:
        return self._counter in sizes.free_symbols(extent)

    def _at(self, extent: Dim, counter: Dim) -> Dim:
        return sizes.substitute(extent, {self._counter: counter})

    def _drift(self, product: Product, place: Dim) -> int:
        indices = (at for factor in product.factors for at in factor.index)
        wanted = {self._counter, *sizes.symbols_of(place)}
        return int(any(all(sizes.split(at, symbol)[0] == 1 for symbol in wanted) for at in indices))

    def start(self, b: Context, storage: Storage, first: Reg) -> None:
        self._first, self._end = Variable(b, I64, initial=first), Variable(b, I64, initial=first)
        data = storage.temporary(self.product.dtype, sizes.product(self._shape))
        self._block = Block(data, self.product.dtype, dense_strides(self._shape, self.product.order))

    def advance(self, b: Context, storage: Storage, stop: Reg, kept_flags: int) -> None:
        """At the top of an iteration. What is done ahead may never be reached, so Python takes over if it warns."""
        index = b.size(self._counter.size)
        with b.when(index.eq(self._end.get())):
            self._first.set(index)
            self._end.set(b.intrinsic("smin", index + self.length, stop))
            b.bind(self._count, self._end.get() - index)
            is_tentative = b.checks_python_flags and (self.is_ragged or not b.activation.is_task)
            if is_tentative:
                flags.secure(b, kept_flags)
            products.Writer(b, storage, self.product, self._block).write(kept_flags)
            if is_tentative:
                with b.changed(on_failure=flags.dropping(b, b.on_failure)):
                    b.fail_if(flags.are_raised(b, kept_flags))

    def result(self, b: Context) -> Block:
        """That of the present iteration."""
        outer, *strides = self._block.strides
        step = outer + sum(drift * stride for drift, stride in zip(self._drifts, strides, strict=True))
        offset = b.size(sum(at * stride for at, stride in zip(self._inner, strides, strict=False)))
        data = memory.pointer(b, self._block, offset + (b.size(self._counter.size) - self._first.get()) * b.size(step))
        return dataclasses.replace(self._block, data=data, strides=tuple(strides[len(self._inner) :]))


def lookaheads(b: Context, storage: Storage, loop: Node, aliases: Aliases) -> Iterator[Lookahead]:
    """Those that pay for a loop, whose own product or whose inner loop's product is not a matrix product yet."""
    if not isinstance(loop.op, For):
        return
    inner = [node for node in loop.regions[0].nodes if isinstance(node.op, For) and not control.stops_early(node)]
    for loops in ([loop], *([loop, node] for node in inner)):
        for product in products.found_in(loops[-1].regions[0]):
            is_seen = product.result in storage.exposed or _is_reinterpreted(loop, product)
            if is_seen or not _can_be_found(b, loops, product) or not _stays_unchanged(loops, product, aliases):
                continue
            nearer = Lookahead(loops[1:], product).product if loops[1:] else product
            ahead = Lookahead(loops, product)
            is_due = not nearer.is_matrix_product or (not loops[1:] and nearer.reuse < _LEAST_AHEAD)
            is_allowed = not ahead.is_ragged or (len(loops) == 1 and not b.activation.is_task)
            if is_due and is_allowed and ahead.is_in_bounds and products.pays(ahead.product, b.target):
                yield ahead


def _is_reinterpreted(loop: Node, product: Product) -> bool:
    """Whether anything relies on the strides of the result, or changes it."""
    return any(
        accesses.root_of(x) is product.result
        for node in loop.walk()
        for x in (node.operands if isinstance(node.op, Reinterpretation) else node.op.written(node))
    )


def _can_be_found(b: Context, loops: Sequence[Node], product: Product) -> bool:
    """Whether the factors of later iterations are sure to exist, at places that are known now."""
    counters = list(map(control.counter, loops))
    views = [x.node for operand in product.nodes[0].operands for x in accesses.view_chain(operand)[:-1]]
    if any(node and node.checks for node in (*views, *product.nodes)) or any(
        x.root not in b.known for x in product.factors
    ):
        return False
    if len({node.position and node.position.errstate for node in (loops[0], *product.nodes)}) > 1:
        return False

    def is_linear(dim: Dim, symbols: Sequence[Symbol]) -> bool:
        for symbol in symbols:
            step, dim = sizes.split(dim, symbol)
            if not b.is_bound(step):
                return False
        return b.is_bound(dim)

    symbols = [*counters, *(axis.symbol for axis in product.axes)]
    return (
        all(b.is_bound(loop.operands[0].size) for loop in loops[1:])
        and all(is_linear(extent, counters[: symbol.size in product.place]) for symbol, extent in product.axes)
        and all(is_linear(at, symbols) for factor in product.factors for at in factor.index)
    )


def _stays_unchanged(loops: Sequence[Node], product: Product, aliases: Aliases) -> bool:
    """Whether no factor is written between the top of an earlier iteration and the product."""
    nodes = list(loops[0].regions[0].walk(handlers=False))
    if any(Effect.PYTHON in node.effects for node in nodes):
        return False
    if all(independence.obstacle(loop, aliases) is None for loop in loops):
        nodes = [node for node in nodes[: nodes.index(product.nodes[0])] if node not in loops]
    return not aliases.overlaps([factor.root for factor in product.factors], aliases.written_in(nodes))
