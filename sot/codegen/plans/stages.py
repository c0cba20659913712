"""Turns a run of array nodes into stages: loop nests that each write one array, with other nodes inlined."""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from sot.codegen.arithmetic import scalars
from sot.codegen.plans import expressions
from sot.codegen.plans.expressions import Expr, Kind, Write
from sot.graph import sizes
from sot.graph.alias import Aliases
from sot.graph.ir import Constant, Node, Position, Value
from sot.graph.sizes import Dim, Symbol
from sot.graph.types import Array, Scalar, shape_of
from sot.ops import accesses, inference
from sot.ops.accesses import Access, Elsewhere
from sot.ops.elementwise import Copy, Fill, is_uninitialised
from sot.ops.families import Checked, Index, Piecewise, Pointwise, Reduction, Update, broadcast_index
from sot.ops.inference import BOOL, INT64
from sot.ops.reductions import Scan, neutral_element
from sot.ops.scalars import Apply
from sot.ops.selection import Compress, CountTrue, Expand, Indexed, Scatter
from sot.ops.spelling import ufunc_of
from sot.ops.views import Load, Store

TINY = 4  # An axis up to this long is unrolled, so that xyz or RGB is never a loop.
FEWEST_ROWS = 16
_SHORT_REDUCTION = 16  # A reduced axis up to this long is unrolled too.
_REGISTER_REDUCTION = 64  # One up to this long goes innermost, so that it runs in registers.
_MOST_COPIES, _MOST_COPIES_WITHOUT_LOOPS = 27, 64
_LIGHT_TERM = 12


class Axis(NamedTuple):
    symbol: Symbol
    extent: Dim


class Selection(NamedTuple):
    """Only where `mask` holds, inside the first `depth` axes. `rank` counts the earlier places where it held."""

    mask: Expr
    rank: Symbol
    depth: int


@dataclasses.dataclass(eq=False)
class Stage:
    """For each point of its axes, computes the values of all its writes and then makes them."""

    axes: tuple[Axis, ...]
    writes: list[Write]
    position: Position | None
    ordered: frozenset[Symbol] = frozenset()  # The axes whose iterations must run one by one.
    selection: Selection | None = None
    direction: tuple[Symbol, int] | None = None  # An axis to go up or down, so as to read before overwriting.
    is_check: bool = False  # It finds indices that are out of range, before anything visible is written.

    @functools.cached_property
    def expressions(self) -> list[Expr]:
        roots = [x for write in self.writes for x in (write.value, *(x for _, x, _ in write.subscripts))]
        return list(expressions.walk([*([self.selection.mask] if self.selection else []), *roots]))

    @functools.cached_property
    def accesses(self) -> list[Access]:
        reads = [Access(x.subject, x.index) for x in self.expressions if x.kind is Kind.READ]
        return [*reads, *(Access(write.buffer, write.index, True) for write in self.writes)]

    @functools.cached_property
    def by_root(self) -> dict[Value, list[Access]]:
        found: dict[Value, list[Access]] = {}
        for access in self.accesses:
            found.setdefault(access.root, []).append(access)
        return found

    @functools.cached_property
    def written(self) -> list[Value]:
        return list(dict.fromkeys(write.buffer for write in self.writes))


def dtype_of(buffer: Value) -> np.dtype:
    return inference.dtype_of(buffer.type)


def bytes_of(root: Value) -> int:
    """An estimate."""
    return sizes.estimate_of(sizes.product(shape_of(root.type))) * dtype_of(root).itemsize


def row_axis(root: Value) -> int | None:
    """The outermost axis that is not short."""
    order = root.type.order if isinstance(root.type, Array) else ()
    return next(
        (axis for axis in order if not (isinstance(n := root.array.shape[axis], int) and n < FEWEST_ROWS)), None
    )


def _indices_always_fit(node: Node, op: Indexed) -> bool:
    """As when bytes index a table of 256."""
    pairs = zip(map(dtype_of, op.indices(node)), node.operands[0].array.shape, strict=False)
    fits = (dtype.kind == "u" and sizes.nonnegative(extent - np.iinfo(dtype).max - 1) for dtype, extent in pairs)
    return op.in_range or all(fits)


class Stager:
    """Implements `Elements` for the ops, and collects the stages and the arrays that they need."""

    def __init__(self, nodes: Sequence[Node], inlined: set[Value], aliases: Aliases, counted: Container[Value]) -> None:
        self.stages: list[Stage] = []
        self.buffers: list[Value] = []  # What must be allocated.
        self.operands: list[Expr] = []
        self.varying: set[Symbol] = set()
        self.probes: set[Symbol] = set()  # The places that searches look at.
        self.elsewhere = Elsewhere(self.varying.__contains__)
        self._inlined, self._aliases, self._counted = inlined, aliases, counted
        self._pending = {result for node in nodes for result in node.results}
        self._temporaries: set[Value] = set()
        self._interned: dict[tuple[Any, ...], Expr] = {}
        self._axes: dict[tuple[int, Dim], Axis] = {}
        self.subscripts: dict[Symbol, tuple[Symbol, Expr, Dim]] = {}
        self._elements: dict[tuple[Value, Index], Expr] = {}
        self._written: list[Value] = []
        self._versions: dict[Value, tuple[int, int]] = {}  # How many of those writes there were, and how many hit it.
        self._checked: set[tuple[Expr, Index]] = set()  # With its shape, as a test over an empty one finds nothing.
        self._copies: dict[Value, tuple[Value, int, int]] = {}  # An array's exact copy, and the versions of both.
        self._saved_parts: dict[tuple[Value, Index], tuple[Value, Index]] = {}
        self._read_instead: dict[Value, Value] = {}
        for node in nodes:
            self._position = node.position
            self._elements.clear()
            self._add(node)

    def may_alias(self, a: Value, b: Value) -> bool:
        is_private = a in self._temporaries or b in self._temporaries or Scalar in (type(a.type), type(b.type))
        return a is b or (not is_private and self._aliases.may_alias(a, b))

    def _version(self, array: Value) -> int:
        seen, version = self._versions.get(array, (0, 0))
        version += sum(self.may_alias(array, written) for written in self._written[seen:])
        self._versions[array] = len(self._written), version
        return version

    # Elements

    def _expr(self, kind: Kind, dtype: np.dtype, key: Any, **fields: Any) -> Expr:
        key = (kind, dtype, key)
        if key not in self._interned:
            self._interned[key] = Expr(kind, dtype, **fields)
            if kind is Kind.OPERAND:
                self.operands.append(self._interned[key])
        return self._interned[key]

    def _subscripts_in(self, index: Index) -> tuple[tuple[Symbol, Expr, Dim], ...]:
        found = {symbol for dim in index for symbol in sizes.free_symbols(dim)} if self.subscripts else set()
        return tuple(entry for symbol, entry in self.subscripts.items() if symbol in found)

    def read(self, value: Value, index: Index, dtype: np.dtype) -> Expr:
        if isinstance(value, Constant) and isinstance(value.type, Scalar):
            return self.literal(value.value, dtype)
        if value in self._counted:
            return self.cast(self.position(value.size), dtype)
        if isinstance(value.type, Scalar) and value not in self._pending:
            return self._expr(Kind.OPERAND, dtype, value, subject=value)
        root, index = accesses.resolve(value, index)
        root = self._read_instead.get(root, root)
        root, index = self._saved_parts.get((root, index), (root, index))
        if (root, index) not in self._elements:
            if root in self._inlined:
                assert root.node
                self._elements[root, index] = self._element(root.node, index)
            else:
                version = self._version(root)
                subscripts = self._subscripts_in(index)
                self._elements[root, index] = self._expr(
                    Kind.READ, dtype_of(root), (root, index, version), subject=root, index=index, subscripts=subscripts
                )
        return self.cast(self._elements[root, index], dtype)

    def literal(self, value: Any, dtype: np.dtype) -> Expr:
        with np.errstate(all="ignore"):
            number = (np.array(value).astype(dtype) if isinstance(value, np.generic) else np.array(value, dtype))[()]
        return self._expr(Kind.LITERAL, dtype, number.tobytes(), subject=number)

    def position(self, index: Dim) -> Expr:
        if isinstance(index, int):
            return self.literal(index, INT64)
        return self._expr(Kind.POSITION, INT64, index, index=(index,), subscripts=self._subscripts_in((index,)))

    def cast(self, x: Expr, dtype: np.dtype) -> Expr:
        if x.dtype == dtype:
            return x
        if x.kind is Kind.LITERAL and np.can_cast(x.dtype, dtype):
            return self.literal(x.subject, dtype)
        return self._expr(Kind.CAST, dtype, (x, None), arguments=(x,))

    def compute(self, function: Any, arguments: Sequence[Expr], dtype: np.dtype) -> Expr:
        return self._expr(
            Kind.COMPUTE, dtype, (function, *arguments, None), subject=function, arguments=tuple(arguments)
        )

    def masked(self, x: Expr, mask: Expr) -> Expr:
        if x.kind not in (Kind.CAST, Kind.COMPUTE):
            return x
        arguments = (self.masked(x.arguments[0], mask),) if x.kind is Kind.CAST else x.arguments
        return self._expr(
            x.kind, x.dtype, (x.subject, *arguments, mask), subject=x.subject, arguments=arguments, mask=mask
        )

    def subscript(self, x: Expr, extent: Dim) -> Dim:
        for symbol, known, known_extent in self.subscripts.values():
            if known is x and known_extent == extent:
                return symbol.size
        symbol = Symbol(0, extent - 1)
        self.varying.add(symbol)
        self.subscripts[symbol] = symbol, x, extent
        return symbol.size

    def rank(self, key: Expr, length: Dim, stops: Callable[[Dim], Expr]) -> Expr:
        probe = Symbol(0, length - 1)
        self.varying.add(probe)
        self.probes.add(probe)
        return Expr(Kind.SEARCH, INT64, probe, (key, stops(probe.size)), index=(length,))

    def _element(self, node: Node, index: Index) -> Expr:
        if isinstance(node.op, Pointwise):
            return node.op.element(node, self, index)
        if isinstance(node.op, Load):
            return self.read(node.operands[0], node.detail, dtype_of(node.result))
        assert isinstance(node.op, Apply)
        *inputs, output = scalars.plain_loop(node) or ()
        arguments = [self.read(x, (), dtype) for x, dtype in zip(node.operands, inputs, strict=True)]
        return (
            arguments[0]
            if isinstance(node.op.function, type)
            else self.compute(ufunc_of(node.op.function), arguments, output)
        )

    # Stages

    def _axis(self, depth: int, extent: Dim) -> Axis:
        """Stages that agree in their outer extents share those symbols, and so share expressions."""
        extent = next((x for at, x in self._axes if at == depth and sizes.are_equal(x, extent)), extent)
        if (depth, extent) not in self._axes:
            self._axes[depth, extent] = Axis(Symbol(0, extent - 1), extent)
            self.varying.add(self._axes[depth, extent].symbol)
        return self._axes[depth, extent]

    def _space(
        self, shape: Sequence[Dim], order: Sequence[int], unrolled: Iterable[int]
    ) -> tuple[tuple[Axis, ...], list[Index]]:
        """The loops over a shape, and one index for each copy of their body."""
        choices: dict[int, Sequence[Dim]] = {axis: range(shape[axis]) for axis in unrolled}  # type: ignore[arg-type]
        axes: list[Axis] = []
        for axis in order:
            if axis not in choices:
                axes += [] if shape[axis] == 1 else [self._axis(len(axes), shape[axis])]
                choices[axis] = [0 if shape[axis] == 1 else axes[-1].symbol.size]
        return tuple(axes), list(itertools.product(*(choices[axis] for axis in range(len(shape)))))

    @staticmethod
    def _tiny_axes(shape: Sequence[Dim], order: Sequence[int], short: Iterable[int] = ()) -> list[int]:
        tiny = [axis for axis in reversed(order) if isinstance(n := shape[axis], int) and n <= TINY]
        is_static = len({*tiny, *short}) == len(shape)
        chosen, copies = [], 1
        for axis in dict.fromkeys([*tiny, *short]):
            if copies * shape[axis] <= (_MOST_COPIES_WITHOUT_LOOPS if is_static else _MOST_COPIES):  # type: ignore[operator]
                chosen.append(axis)
                copies *= shape[axis]  # type: ignore[assignment]
        return chosen

    def _write(self, target: Value, index: Index, value: Expr, **options: Any) -> Write:
        buffer, index = accesses.resolve(target, index)
        origins = () if buffer in self._temporaries else self._aliases.origins(buffer)
        is_external = isinstance(buffer.type, Array) and any(map(self._aliases.is_external, origins))
        return Write(buffer, index, value, subscripts=self._subscripts_in(index), is_external=is_external, **options)

    def _commit(self, stage: Stage) -> None:
        if stage.writes:
            self.stages.append(stage)
            self._written += stage.written
            self._elements.clear()

    def _map(self, shape: Sequence[Dim], order: Sequence[int], write: Callable[[Index], Write]) -> Stage:
        axes, copies = self._space(shape, order, self._tiny_axes(shape, order))
        return Stage(axes, [write(index) for index in copies], self._position)

    def _fill(self, target: Value, element: Callable[[Index], Expr]) -> Stage:
        order = target.array.order if isinstance(target.type, Array) else ()
        return self._map(shape_of(target.type), order, lambda index: self._write(target, index, element(index)))

    def _temporary(self, dtype: np.dtype, shape: Sequence[Dim], order: Iterable[int] | None = None) -> Value:
        buffer = Value(Array.dense(dtype, shape, order))
        self._temporaries.add(buffer)
        self.buffers.append(buffer)
        return buffer

    def _add(self, node: Node) -> None:
        op = node.op
        if isinstance(op, Checked):
            self._check_indices(node, op)
        if node.results and node.result in self._inlined:
            return
        self.buffers += node.results
        if isinstance(op, Pointwise | Apply | Load):
            if not (isinstance(op, Fill) and is_uninitialised(node.operands[0])):
                self._commit(self._fill(node.result, lambda index: self._element(node, index)))
            if isinstance(op, Copy) and getattr(node.operands[0].type, "dtype", None) == op.dtype:
                source = node.operands[0]
                self._copies[source] = node.result, self._version(source), self._version(node.result)
        elif isinstance(op, Reduction):
            domain = op.domain(node)
            self._reduce(
                node.result,
                domain.shape,
                domain.order,
                domain.kept,
                op.combiner(node),
                lambda index: op.term(node, self, index),
            )
        elif isinstance(op, Update):
            self._update(node.operands[0], lambda index: op.element(node, self, index))
        elif isinstance(op, Store):
            value = self.read(node.operands[1], (), dtype_of(node.operands[0]))
            self._commit(Stage((), [self._write(node.operands[0], node.detail, value)], self._position))
        elif isinstance(op, Piecewise):
            self._join(node, op.joined_axis())
        elif isinstance(op, CountTrue):
            mask = node.operands[0].array
            self._reduce(
                node.result, mask.shape, mask.order, (), np.add, lambda index: self.read(node.operands[0], index, INT64)
            )
        else:
            {Scan: self._scan, Scatter: self._scatter, Compress: self._select, Expand: self._select}[type(op)](node)

    def _update(self, target: Value, element: Callable[[Index], Expr]) -> None:
        stage = self._fill(target, element)
        root = accesses.root_of(target)
        copy, *versions = self._copies.get(root, (root, -1, -1))
        must_skip = any(write.must_skip for write in stage.writes)
        has_copy = versions == [self._version(root), self._version(copy)] and not must_skip
        if has_copy and self._reads_what_it_writes(stage, stage.axes):
            self._read_instead = {root: copy}  # The program has saved the old values itself.
            self._elements.clear()
            stage, self._read_instead = self._fill(target, element), {}
            self._elements.clear()
        if self._reads_what_it_writes(stage, stage.axes):
            stage = self._with_parts_saved(stage, target, element)
        if self._reads_what_it_writes(stage, stage.axes) and not self._direct(stage):
            stage = self._by_way_of_a_copy(target, element, must_skip)
        self._commit(stage)
        for write in stage.writes:
            write.read_back = self.read(write.buffer, write.index, dtype_of(target))

    def _by_way_of_a_copy(self, target: Value, element: Callable[[Index], Expr], is_masked: bool) -> Stage:
        def saved(dtype: np.dtype, part: Callable[[Index], Expr]) -> Callable[[Index], Expr]:
            copy = self._temporary(dtype, target.array.shape, target.array.order)
            self._commit(self._fill(copy, part))
            return lambda index: self.read(copy, index, dtype)

        dtype = dtype_of(target)
        new = saved(dtype, element)
        if not is_masked:
            return self._fill(target, new)
        mask = saved(np.dtype(bool), lambda index: element(index).arguments[0])
        return self._fill(
            target, lambda at: self.compute(np.where, [mask(at), new(at), self.read(target, at, dtype)], dtype)
        )

    def _with_parts_saved(self, stage: Stage, target: Value, element: Callable[[Index], Expr]) -> Stage:
        """Copy the rows or columns of its own target that an update broadcasts, rather than all that it computes."""
        reads = (
            x for x in stage.expressions if x.kind is Kind.READ and self.may_alias(x.subject, stage.writes[0].buffer)
        )
        direct = (x for x in reads if not x.subscripts and self.probes.isdisjoint(x.symbols))
        parts = [x for x in direct if not x.symbols >= {axis.symbol for axis in stage.axes}]
        if not 0 < len(parts) <= TINY:
            return stage
        saved: dict[tuple[Value, Index], tuple[Value, Index]] = {}
        for x in parts:
            axes = [axis for axis in stage.axes if axis.symbol in x.symbols]
            copy = self._temporary(x.dtype, [axis.extent for axis in axes])

            def old(index: Index, x: Expr = x, axes: list[Axis] = axes) -> Expr:
                place = {axis.symbol: at for axis, at in zip(axes, index, strict=True)}
                return self.read(x.subject, tuple(sizes.substitute(at, place) for at in x.index), x.dtype)

            self._commit(self._fill(copy, old))
            saved[x.subject, x.index] = copy, tuple(axis.symbol.size for axis in axes)
        self._saved_parts = saved
        stage, self._saved_parts = self._fill(target, element), {}
        self._elements.clear()
        return stage

    def _direct(self, stage: Stage) -> bool:
        """Find a direction in which a stage reads each element before it writes there, as in `a[k:] += a[:-k]`."""
        if sum(x.cost for x in stage.expressions) > _LIGHT_TERM * len(stage.writes):  # Then threads matter more.
            return False
        for (symbol, _), sign in itertools.product(stage.axes, (1, -1)):
            others = [axis.symbol for axis in stage.axes if axis.symbol is not symbol]

            def is_safe(
                written: Index, read: Index, symbol: Symbol = symbol, sign: int = sign, others: list[Symbol] = others
            ) -> bool:
                in_step = all(self.elsewhere.meet_in_step(written, read, other) for other in others)
                return in_step and self.elsewhere.stays_ahead(read, written, symbol, sign)

            if not self._reads_unsafely(stage, is_safe):
                stage.direction = symbol, sign
                return True
        return False

    def _reads_what_it_writes(self, stage: Stage, axes: Sequence[Axis] | None) -> bool:
        """Whether one iteration of `axes` may read what another writes. With None, any iteration counts."""
        if axes is not None and not axes:
            return False

        def is_in_step(written: Index, read: Index) -> bool:
            return bool(axes) and all(self.elsewhere.meet_in_step(written, read, axis.symbol) for axis in axes or ())

        return self._reads_unsafely(stage, is_in_step)

    def _reads_unsafely(self, stage: Stage, is_safe: Callable[[Index, Index], bool]) -> bool:
        for write, read in itertools.product(stage.writes, (access for access in stage.accesses if not access.writes)):
            if read.root is not write.buffer:
                if self.may_alias(read.root, write.buffer):
                    return True
            elif not is_safe(write.index, read.index) and not self.elsewhere.never_meet(write.index, read.index):
                return True
        return False

    def _reduce(
        self,
        result: Value,
        shape: Sequence[Dim],
        order: Sequence[int],
        kept: Sequence[int | None],
        combiner: np.ufunc,
        term: Callable[[Index], Expr],
    ) -> None:
        dtype = dtype_of(result)
        reduced = [axis for axis in order if axis not in kept and shape[axis] != 1]
        terms = sizes.product(shape[axis] for axis in reduced)
        short: list[int] = []
        if isinstance(terms, int) and 0 < terms <= _REGISTER_REDUCTION:
            order = [*(axis for axis in order if axis not in reduced), *reduced]
            if terms <= _SHORT_REDUCTION and self._is_light(term, shape, order):
                short = reduced
        axes, copies = self._space(shape, order, self._tiny_axes(shape, order, short))
        partial: dict[Index, Expr] = {}
        for index in copies:
            place, x = tuple(0 if axis is None else index[axis] for axis in kept), term(index)
            partial[place] = self.compute(combiner, [partial[place], x], dtype) if place in partial else x
        in_place = {symbol for place in partial for dim in place for symbol in sizes.symbols_of(dim)}
        accumulates = not copies or any(axis.symbol not in in_place for axis in axes)
        if combiner is np.add and dtype.kind in "fc" and not accumulates:  # NumPy starts from +0.0.
            partial = {place: self.compute(np.add, [x, self.literal(0, dtype)], dtype) for place, x in partial.items()}
        writes = [Write(result, place, x, combiner if accumulates else None) for place, x in partial.items()]
        if accumulates:
            own = [kept.index(axis) for axis in order if axis in kept]
            start = self.literal(neutral_element(combiner, dtype), dtype)
            own += [at for at in range(len(kept)) if at not in own]
            self._commit(self._map(shape_of(result.type), own, lambda index: Write(result, index, start)))
        self._commit(Stage(axes, writes, self._position))

    def _is_light(self, term: Callable[[Index], Expr], shape: Sequence[Dim], order: Sequence[int]) -> bool:
        (index,) = self._space(shape, order, ())[1]
        return sum(x.cost for x in expressions.walk([term(index)])) <= _LIGHT_TERM

    def _join(self, node: Node, axis: int) -> None:
        dtype, start = dtype_of(node.result), 0
        result = node.result
        if all(isinstance(piece.type, Scalar) for piece in node.operands):
            writes = [Write(result, (at,), self.read(piece, (), dtype)) for at, piece in enumerate(node.operands)]
            return self._commit(Stage((), writes, self._position))
        for piece in node.operands:

            def write(index: Index, piece: Value = piece, start: Dim = start) -> Write:
                place = (*index[:axis], index[axis] + start, *index[axis + 1 :])
                return Write(result, place, self.read(piece, index, dtype))

            self._commit(self._map(piece.array.shape, result.array.order, write))
            start += piece.array.shape[axis]  # type: ignore[assignment]
        return None

    def _scan(self, node: Node) -> None:
        op: Any = node.op
        result, (source,) = node.result, node.operands
        shape, dtype, axis = result.array.shape, dtype_of(result), op.axis

        def along(extent: Dim) -> tuple[Dim, ...]:
            return (*shape[:axis], extent, *shape[axis + 1 :])

        first = along(sizes.minimum(shape[axis], 1))
        self._commit(
            self._map(first, result.array.order, lambda index: Write(result, index, self.read(source, index, dtype)))
        )
        axes, (index,) = self._space(along(shape[axis] - 1), result.array.order, ())
        following = (*index[:axis], index[axis] + 1, *index[axis + 1 :])
        value = self.compute(op.ufunc, [self.read(result, index, dtype), self.read(source, following, dtype)], dtype)
        self._commit(
            Stage(axes, [Write(result, following, value)], self._position, ordered=sizes.symbols_of(index[axis]))
        )

    def _check_indices(self, node: Node, op: Checked) -> None:
        shape = op.index_shape(node)
        test = op.out_of_range(node, self, self._space(shape, range(len(shape)), ())[1][0])
        if (test, shape) in self._checked or (isinstance(op, Indexed) and _indices_always_fit(node, op)):
            return
        self._checked.add((test, shape))
        fault = self._temporary(BOOL, ())
        first = len(self.stages)
        self._reduce(
            fault, shape, range(len(shape)), (), np.logical_or, lambda index: op.out_of_range(node, self, index)
        )
        self.stages[-1].is_check = len(self.stages) > first

    def _saved(self, value: Value) -> Value:
        """A copy of an operand, for a stage that would otherwise overwrite it while reading it."""
        if not isinstance(value.type, Array):
            return value
        copy = self._temporary(value.type.dtype, value.type.shape)
        self._commit(self._fill(copy, lambda index: self.read(value, index, dtype_of(value))))
        return copy

    def _carefully(self, node: Node, build: Callable[[Node], Stage]) -> None:
        stage = build(node)
        if self._reads_what_it_writes(stage, None):
            twin = Node(node.op, [node.operands[0], *map(self._saved, node.operands[1:])])
            twin.detail = node.detail
            stage = build(twin)
        self._commit(stage)

    def _scatter(self, node: Node) -> None:
        def build(node: Node) -> Stage:
            op: Any = node.op
            target, values = node.operands[:2]
            leading = len(op.index_shape(node))
            trailing = [axis for axis in self._tiny_axes(node.detail, range(len(node.detail))) if axis >= leading]
            axes, copies = self._space(node.detail, range(len(node.detail)), trailing)
            writes = [
                self._write(
                    target,
                    op.position(node, self, index),
                    self.read(values, broadcast_index(values, index), dtype_of(target)),
                    combiner=op.ufunc,
                    in_order=True,
                )
                for index in copies
            ]
            return Stage(
                axes,
                writes,
                self._position,
                ordered=frozenset(s for dim in copies[0][:leading] for s in sizes.symbols_of(dim))
                if copies
                else frozenset(),
            )

        self._carefully(node, build)

    def _select(self, node: Node) -> None:
        def build(node: Node) -> Stage:
            array, mask = node.operands[0], node.operands[-2]
            shape, leading = array.array.shape, mask.array.ndim
            trailing = [axis for axis in self._tiny_axes(shape, range(len(shape))) if axis >= leading]
            axes, copies = self._space(shape, range(len(shape)), trailing)
            rank, dtype = Symbol(0), dtype_of(array)
            self.varying.add(rank)
            writes = []
            for index in copies:
                packed = (rank.size, *index[leading:])
                if node.results:
                    writes.append(Write(node.result, packed, self.read(array, index, dtype)))
                else:
                    writes.append(
                        self._write(
                            array, index, self.read(node.operands[1], broadcast_index(node.operands[1], packed), dtype)
                        )
                    )
            place = copies[0][:leading] if copies else (0,) * leading
            depth = sum(not isinstance(dim, int) for dim in place)
            ordered = frozenset(axis.symbol for axis in axes[:depth])
            return Stage(axes, writes, self._position, ordered, Selection(self.read(mask, place, BOOL), rank, depth))

        self._carefully(node, build) if not node.results else self._commit(build(node))
