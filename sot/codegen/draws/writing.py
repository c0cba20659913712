"""Writes one draw. All that can fail comes before the first number, so Python never draws a second time."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator, Sequence

import numpy as np

from sot.codegen.draws import algorithms, long_draws, samples
from sot.codegen.draws.sources import Source
from sot.codegen.machine.llvm import I64, Reg
from sot.codegen.values import elements, flags, memory, numbers
from sot.codegen.values.context import Context
from sot.codegen.values.numbers import Number
from sot.codegen.values.slots import define, fetch
from sot.codegen.values.storage import Storage
from sot.graph import sizes
from sot.graph.ir import Constant, Node, Value
from sot.graph.sizes import Dim
from sot.graph.types import Array, shape_of
from sot.ops.distributions import Domain
from sot.ops.draws import Draw, Random

_WORK = 24  # For each number, in simple operations.


def is_long(node: Node) -> bool:
    """Whether a draw gets the code that makes many numbers at once."""
    if not isinstance(node.op, Draw) or node.op.row.algorithm not in long_draws.ALGORITHMS:
        return False
    is_short = sizes.nonnegative(long_draws.LEAST_DRAWS - 1 - sizes.product(shape_of(node.result.type)))
    return not is_short and not any(isinstance(x.type, Array) for x in node.operands)


def write(b: Context, storage: Storage, node: Node, live: Sequence[Value], kept_flags: int) -> None:
    assert isinstance(node.op, Random)
    if isinstance(node.op, Draw):
        return _DrawWriter(b, storage, node, node.op).write(live, kept_flags)
    vector, generator = node.operands
    source, length = Source(b, fetch(b, storage, generator), node.op.row.cls), b.size(vector.array.size)
    source.lock()
    with _working(b, length):
        return samples.shuffle(b, storage.block(vector), length, lambda last: source.call("interval", I64, last))


@contextlib.contextmanager
def _working(b: Context, count: Reg) -> Iterator[None]:
    """There is no poll inside a draw, so Ctrl-C leaves the generator between two calls."""
    b.release_gil_for(count * _WORK)
    yield
    b.charge(count * _WORK)


@contextlib.contextmanager
def _everywhere(b: Context, shape: Sequence[Dim]) -> Iterator[list[Dim]]:
    """Loops over all indices, in C order."""
    with contextlib.ExitStack() as loops:
        yield [samples.as_size(b, loops.enter_context(b.loop(0, b.size(extent)))) for extent in shape]


class _Parameter:
    def __init__(self, b: Context, storage: Storage, value: Value, domain: Domain) -> None:
        self.b, self.domain, self.shape, held = b, domain, shape_of(value.type), fetch(b, storage, value)
        self.held = held if self.shape else numbers.convert(b, held, domain.dtype)

    def at(self, index: Sequence[Dim] = ()) -> Reg:
        if not self.shape:
            return self.held
        own = [0 if extent == 1 else at for extent, at in zip(self.shape, index[-len(self.shape) :], strict=True)]
        return elements.cast(self.b, memory.load(self.b, self.held, own), self.held.dtype, self.domain.dtype)

    def check(self) -> None:
        b, (low, high) = self.b, self.domain
        with _everywhere(b, self.shape) as index:
            x = self.at(index)
            has_no_sign = x.is_float and low == 0 and math.copysign(1, low) > 0
            b.fail_if(~((algorithms.bits(x) >= 0 if has_no_sign else x >= low) & (x <= high)))


class _DrawWriter:
    def __init__(self, b: Context, storage: Storage, node: Node, op: Draw) -> None:
        self.b, self.storage, self.node, self.row = b, storage, node, op.row
        self.shape, self.dtype = shape_of(node.result.type), op.row.results[1]
        self.count = b.size(sizes.product(self.shape))
        given = [(x, parameter.domain) for x, parameter in zip(node.operands[1:], op.row.parameters, strict=False)]
        if op.row.method == "choice" and op.row.algorithm in algorithms.INTEGERS:
            given.insert(0, (Constant(0), Domain(0, 0)))
        self.parameters = [_Parameter(b, storage, x, domain) for x, domain in given]
        self.weights: samples.Weights | None = None

    def write(self, live: Sequence[Value], kept_flags: int) -> None:
        b, node = self.b, self.node
        self._check()
        source = Source(b, fetch(b, self.storage, node.operands[0]), self.row.cls)
        if self.shape:
            self.storage.allocate(node.result, live)
        source.lock()  # Only now, as allocating may let go of it.
        is_noisy = b.checks_python_flags and self.row.algorithm not in algorithms.QUIET
        if is_noisy:  # NumPy does not look at the flags that a draw raises.
            flags.secure(b, kept_flags)
        if self.shape:
            with _working(b, self.count):
                self._fill(source, b.known[node.result])
        else:
            (cls,) = node.result.classes
            define(b, node.result, Number.of(b, cls, elements.cast(b, self._one(source), self.dtype, np.dtype(cls))))
            b.charge(_WORK)
        if is_noisy:
            flags.drop(b)

    def _check(self) -> None:
        b, parameters = self.b, self.parameters
        for parameter in parameters:
            parameter.check()
        for places, holds in algorithms.RELATIONS.get(self.row.algorithm, {}).items():
            related = [parameters[at] for at in places]
            shapes = [(1,) * (len(self.shape) - len(x.shape)) + x.shape for x in related]
            extents = [next((n for n in column if n != 1), 1) for column in zip(*shapes, strict=True)]
            with _everywhere(b, extents) as index:
                b.fail_if(~holds(*(x.at(index) for x in related)))
        if self.row.algorithm == "distinct":
            b.fail_if(self.count > parameters[0].at())
        if self.row.is_weighted:
            (length,), p = parameters[1].shape, parameters[1].held
            self.weights = samples.Weights(b, p, b.size(length), self.storage.temporary(p.dtype, length))
            b.charge(b.size(length) * 4)

    def _one(self, source: Source, index: Sequence[Dim] = ()) -> Reg:
        if self.weights:
            return self.weights.choose(source)
        values = [parameter.at(index) for parameter in self.parameters]
        return algorithms.one(self.row.algorithm, source, elements.kind_of(self.dtype), values)

    def _fill(self, source: Source, out: memory.Block) -> None:
        b, algorithm = self.b, self.row.algorithm
        scalars = [x.at() for x in self.parameters if not x.shape]

        def plainly() -> None:
            if algorithm == "distinct":
                return samples.distinct(source, out.flat(), self.count, *scalars)
            if algorithm in algorithms.INTEGERS and len(scalars) == len(self.parameters):
                return algorithms.fill_integers(algorithm, source, out.data, self.count, *scalars)
            with _everywhere(b, self.shape) as index:
                return memory.store(b, out, index, self._one(source, index))

        long_draws.fill(algorithm, source, out.data, self.count, scalars, plainly) if is_long(self.node) else plainly()
