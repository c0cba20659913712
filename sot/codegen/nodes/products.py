"""Finds sums of products that are matrix products, however they are spelt, and hands them to `matrices.multiply`."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sot.codegen.machine.llvm import I64, Reg
from sot.codegen.machine.target import Target
from sot.codegen.nests import chunks
from sot.codegen.plans.stages import TINY, Axis
from sot.codegen.routines import complex_matrices, matrices, pool
from sot.codegen.values import elements, flags, memory
from sot.codegen.values.context import Context
from sot.codegen.values.storage import Storage
from sot.graph import sizes
from sot.graph.ir import Block, Node, Value
from sot.graph.sizes import Dim, Symbol
from sot.graph.types import Array, shape_of
from sot.ops import accesses, inference
from sot.ops.accesses import Access
from sot.ops.elementwise import Map
from sot.ops.families import Index, broadcast_index
from sot.ops.reductions import Contract, Reduce
from sot.ops.spelling import ufunc_of

_SMALL, _SHORT_SIDE = (
    40_000,
    16,
)  # Up to this many terms and rows or columns, a product is better fused with its neighbours.
LOW_REUSE = 4  # Up to this many terms for each element of the largest factor, memory sets the pace.
_TINY_MATRIX = 256  # In elements.
_PLAIN_SUM = 128  # NumPy adds up to this many neighbours one by one, and more in pairs.
_LARGEST = 1 << 32  # In terms. Beyond it, BLAS gains by packing both factors.
_LARGEST_SYMMETRIC = 1 << 22  # In terms. BLAS does half the work for `x.T @ x`.
_LARGEST_COMPLEX = 1 << 18
_TERMS_PER_OPERATION = 16
_TERMS_BETWEEN_POLLS = 1 << 30
_ROWS_WORTH_PACKING = 256


@dataclasses.dataclass(frozen=True)
class Product:
    """`result[place] = sum(left * right)` over those axes that are not in `place`. It stands for `nodes`."""

    nodes: tuple[Node, ...]
    axes: tuple[Axis, ...]
    factors: tuple[Access, Access]
    place: Index
    order: tuple[int, ...]  # Of the result's axes in memory.

    @property
    def result(self) -> Value:
        return self.nodes[-1].result

    @property
    def dtype(self) -> np.dtype:
        return inference.dtype_of(self.result.type)

    def extent(self, *wanted: bool) -> int:
        """An estimate, over the axes that are or are not in the left factor, the right one and the result."""
        indices = [*(factor.index for factor in self.factors), self.place]
        users = [set().union(*map(sizes.free_symbols, index)) for index in indices]
        found = (axis.extent for axis in self.axes if tuple(axis.symbol in each for each in users) == wanted)
        return sizes.estimate_of(sizes.product(found))

    @property
    def is_matrix_product(self) -> bool:
        """Whether both factors are reused, and the result is contiguous along an axis that just one of them has."""
        inner = [symbol for axis in self.order for symbol in sizes.symbols_of(self.place[axis])][-1:]
        users = [factor for factor in self.factors if any(sizes.free_symbols(at) & {*inner} for at in factor.index)]
        return len(users) == 1 and self.reuse > LOW_REUSE

    @property
    def reuse(self) -> int:
        """The lesser of the numbers of rows and of columns."""
        return min(self.extent(True, False, True), self.extent(False, True, True))

    @property
    def has_matrix(self) -> bool:
        """Whether a factor is more than a few vectors, so that an inner loop may make a matrix product of it."""
        kept = self.extent(True, False, True) * self.extent(False, True, True)
        return self.extent(True, True, False) > 2 * TINY and kept > 2 * TINY

    @property
    def is_symmetric(self) -> bool:
        """As `x.T @ x` is."""
        alike = dict.fromkeys((symbol for at in self.place for symbol in sizes.symbols_of(at)), Symbol().size)
        left, right = ((x.root, [sizes.substitute(at, alike) for at in x.index]) for x in self.factors)
        return left == right


def found_in(block: Block) -> list[Product]:
    """The sums of products of two arrays: contractions, and `(a * b).sum(axes)`."""
    found = [_product((node,)) for node in block.nodes if isinstance(node.op, Contract)]
    found += [_product(pair) for pair in itertools.pairwise(block.nodes) if _is_sum_of_products(block, *pair)]
    return list(filter(None, found))


def _is_sum_of_products(block: Block, made: Node, node: Node) -> bool:
    is_sum = isinstance(node.op, Reduce) and node.op.ufunc is np.add and node.operands == made.results
    if not is_sum or node.checks or type(made.op) is not Map or ufunc_of(made.op.function) is not np.multiply:
        return False
    shape, order, kept = node.detail
    in_pairs = itertools.takewhile(lambda axis: axis not in kept or shape[axis] == 1, reversed(order))
    neighbours = sizes.product(shape[axis] for axis in in_pairs)
    is_accurate = isinstance(neighbours, int) and neighbours <= _PLAIN_SUM
    return is_accurate and not any(made.result in other.operands for other in block.walk() if other is not node)


def _product(nodes: tuple[Node, ...]) -> Product | None:
    operands, result = nodes[0].operands, nodes[-1].result
    dtype, domain = inference.dtype_of(result.type), nodes[-1].detail
    if len(operands) != 2 or dtype not in (np.float32, np.float64, np.complex64, np.complex128):
        return None
    if not all(isinstance(x.type, Array) and x.type.dtype == dtype for x in operands):
        return None
    axes = [None if extent == 1 else Axis(Symbol(0, extent - 1), extent) for extent in domain.shape]
    index = tuple(axis.symbol.size if axis else 0 for axis in axes)
    op = nodes[0].op
    indices = op.indices(nodes[0], index) if isinstance(op, Contract) else [broadcast_index(x, index) for x in operands]
    left, right = (Access(*accesses.resolve(x, at)) for x, at in zip(operands, indices, strict=True))
    if any(None in factor.root.array.strides and 1 not in factor.root.array.strides for factor in (left, right)):
        return None  # It may be a field of packed records.
    place = tuple(0 if axis is None else index[axis] for axis in domain.kept)
    order = result.array.order if shape_of(result.type) else ()
    return Product(nodes, tuple(filter(None, axes)), (left, right), place, order)


def _is_small(terms: Dim, reuse: int) -> bool:
    return isinstance(terms, int) and terms <= _SMALL and reuse <= _SHORT_SIDE


def is_fused(node: Node) -> bool:
    """Whether a contraction is better written as plain loops, which other operations can share."""
    terms = sizes.product(node.detail.shape)
    largest = max(sizes.estimate_of(x.array.size) for x in node.operands)
    reuse = sizes.estimate_of(terms) // max(largest, 1)
    # A matrix times a vector reads the matrix once, and one times a tiny matrix keeps that in the cache.
    has_tiny = any(isinstance(x.array.size, int) and x.array.size <= _TINY_MATRIX for x in node.operands[1:])
    return _is_small(terms, reuse) or has_tiny or reuse <= LOW_REUSE


def pays(product: Product, target: Target) -> bool:
    """Other processors may have matrix units, which only their BLAS knows of."""
    terms = sizes.product(axis.extent for axis in product.axes)
    summed = sizes.product(axis.extent for axis in product.axes if axis.symbol.size not in product.place)
    is_small = _is_small(terms, product.reuse) or (isinstance(summed, int) and summed <= TINY)
    return target.is_x86 and target.has_fma and not is_small and product.is_matrix_product


def beats_blas(node: Node, target: Target) -> bool:
    product = _product((node,))
    if product is None or not pays(product, target):
        return False
    terms = sizes.estimate_of(sizes.product(node.detail.shape))
    return terms <= (
        _LARGEST_COMPLEX if product.dtype.kind == "c" else _LARGEST_SYMMETRIC if product.is_symmetric else _LARGEST
    )


class _Walk(NamedTuple):
    """An axis, with how far each step along it moves in the left factor, the right one and the result."""

    extent: Dim
    steps: tuple[Dim, ...]


def _merged(walks: list[_Walk]) -> list[_Walk]:
    """The same walks, in as few as possible, and the longest last."""
    for outer, inner in itertools.permutations(range(len(walks)), 2):
        if walks[outer].steps == tuple(step * walks[inner].extent for step in walks[inner].steps):
            both = _Walk(walks[outer].extent * walks[inner].extent, walks[inner].steps)
            return _merged([both, *(walk for at, walk in enumerate(walks) if at not in (outer, inner))])
    return sorted(walks, key=lambda walk: sizes.estimate_of(walk.extent))


class Writer:
    """Writes a product into `result`, as one matrix product for each point of the axes that are left over."""

    def __init__(self, b: Context, storage: Storage, product: Product, result: memory.Block) -> None:
        self.b, self.storage, self.dtype = b, storage, product.dtype
        self.is_silent = flags.is_silent(product.nodes[-1])
        self.kind, self.parts = elements.memory_kind(product.dtype), 2 if product.dtype.kind == "c" else 1
        blocks = [*(b.known[factor.root] for factor in product.factors), result]
        indices = [*(factor.index for factor in product.factors), product.place]
        offsets = [block.offset(index) for block, index in zip(blocks, indices, strict=True)]
        inner = [symbol for axis in product.order for symbol in sizes.symbols_of(product.place[axis])][-1]
        if inner in sizes.symbols_of(offsets[0]):  # The right factor is the one that runs along the result's rows.
            blocks[:2], offsets[:2] = blocks[1::-1], offsets[1::-1]
        walks = []
        for symbol, extent in product.axes:
            steps, rests = zip(*(sizes.split(offset, symbol) for offset in offsets), strict=True)
            walks.append(_Walk(extent, steps))
            offsets = list(rests)
        self.starts = [memory.pointer(b, block, b.size(at)) for block, at in zip(blocks, offsets, strict=True)]
        kept = [walk for walk, axis in zip(walks, product.axes, strict=True) if axis.symbol.size in product.place]
        summed = [walk for walk, axis in zip(walks, product.axes, strict=True) if axis.symbol.size not in product.place]
        *self.passes, self.terms = _merged(summed) or [_Walk(1, (0, 0, 0))]
        self.batches = _merged(kept)
        self.columns = self._take([walk for walk in self.batches if walk.steps[0] == 0 and walk.steps[2] == 1])
        self.rows = self._take([walk for walk in self.batches if walk.steps[1] == 0])

    def _take(self, walks: list[_Walk]) -> _Walk:
        self.batches.remove(walks[-1])
        return walks[-1]

    def write(self, kept_flags: int) -> None:
        is_silent = self.is_silent and self.b.checks_python_flags
        if is_silent:
            flags.secure(self.b, kept_flags)
        with self.b.scope():
            self._share_out()
        if is_silent:
            flags.drop(self.b)

    def _share_out(self) -> None:
        b = self.b
        count = b.size(sizes.product(walk.extent for walk in self.batches))
        each = b.size(sizes.product(walk.extent for walk in (self.rows, self.columns, self.terms, *self.passes)))
        work = count * each * self.parts**2 / _TERMS_PER_OPERATION
        if b.activation.is_task:
            return self._run(b.const(0, I64), count, b.const(1, I64), each)
        threads = b.intrinsic("smax", b.intrinsic("smin", pool.thread_limit(b), work / chunks.LEAST_WORK), 1)
        longest = b.intrinsic("smax", b.size(self.rows.extent), b.size(self.columns.extent))
        spare = b.select((threads > 1) & (longest / threads >= 2 * _ROWS_WORTH_PACKING), threads * 2, threads)
        parts = b.intrinsic("smax", b.select(count >= threads * 4, 1, spare), each / _TERMS_BETWEEN_POLLS)
        pieces = count * parts
        number = b.intrinsic("smax", b.intrinsic("smin", b.select(threads > 1, threads * 8, 1), pieces), 1)
        b.share_out(number, work, lambda chunk: self._run(*chunks.bounds(b, chunk, number, pieces, 1), parts, each))
        return b.charge(work)

    def _run(self, start: Reg, stop: Reg, parts: Reg, each: Reg) -> None:
        """Each matrix is cut into `parts`, along its longer side."""
        b = self.b
        panel = self.storage.temporary(self.dtype, matrices.panel_size(b.target, self.kind))
        rows, columns = b.size(self.rows.extent), b.size(self.columns.extent)
        with b.loop(start, stop) as piece:
            number, part, places = piece / parts, b.binary("srem", piece, parts), self.starts
            for walk in self.batches:
                extent = b.size(walk.extent)
                places, number = self._moved(places, walk, b.binary("srem", number, extent)), number / extent
            spans = []
            width = matrices.tile_columns(b.target, self.kind) // self.parts
            for walk, is_cut, unit in (
                (self.rows, rows >= columns, matrices.TILE_ROWS),
                (self.columns, rows < columns, width),
            ):
                first, end = chunks.bounds(
                    b, b.select(is_cut, part, 0), b.select(is_cut, parts, 1), b.size(walk.extent), unit
                )
                places = self._moved(places, walk, first)
                spans.append(end - first)
            self._multiply(spans, places, panel)
            b.spend(each / parts / _TERMS_PER_OPERATION)

    def _moved(self, places: Sequence[Reg], walk: _Walk, by: Reg) -> list[Reg]:
        b = self.b
        return [
            b.offset(place, by * b.size(step * self.parts), self.kind)
            for place, step in zip(places, walk.steps, strict=True)
        ]

    def _multiply(self, spans: list[Reg], places: list[Reg], panel: Reg) -> None:
        b, adds, terms = self.b, self.b.false(), self.b.size(self.terms.extent)
        with contextlib.ExitStack() as loops:
            for walk in self.passes:  # One pass with no terms clears the result.
                terms = b.select(b.size(walk.extent) > 0, terms, 0)
                turn = loops.enter_context(b.loop(0, b.intrinsic("smax", b.size(walk.extent), 1)))
                places, adds = self._moved(places, walk, turn), adds | (turn > 0)
            left = places[0], b.size(self.rows.steps[0]), b.size(self.terms.steps[0])
            right = places[1], b.size(self.terms.steps[1]), b.size(self.columns.steps[1])
            result = places[2], b.size(self.rows.steps[2])
            (matrices if self.parts == 1 else complex_matrices).multiply(self.kind)(
                b, *spans, terms, *left, *right, *result, adds, panel
            )
