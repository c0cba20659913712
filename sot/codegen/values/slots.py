"""The values that a region carries or yields, as mutable registers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sot.codegen.machine.llvm import I1, I8, I64, PTR, Reg, Variable
from sot.codegen.values import elements, numbers
from sot.codegen.values.context import Context, NotParallel
from sot.codegen.values.memory import Block
from sot.codegen.values.numbers import Number, NumberVariable
from sot.codegen.values.storage import Storage
from sot.graph import sizes
from sot.graph.ir import Constant, Undefined, Value
from sot.graph.sizes import Symbol
from sot.graph.types import Array, Scalar, defined_symbols


def fetch(b: Context, storage: Storage, value: Value) -> Any:
    """A Number for a scalar, a Block for an array, and a pointer for any other object."""
    if isinstance(value, Undefined) and isinstance(value.type, Scalar):
        return Number((), b.const(0, I8), {}).narrowed(b, value.type.classes[:1])
    if isinstance(value, Constant):
        return numbers.constant(b, value.value) if isinstance(value.type, Scalar) else b.object(value.value)
    if isinstance(value.type, Scalar):
        return b.known[value]._replace(size=value.type.size)
    return storage.block(value) if isinstance(value.type, Array) else b.known[value]


def define(b: Context, value: Value, held: Any) -> None:
    """An int also gives a value to its symbol, if it is the first to have that."""
    b.known[value] = held
    symbol = sizes.bare_symbol(value.type.size) if isinstance(value.type, Scalar) else None
    if symbol and symbol not in b.known:
        b.bind(symbol, held.only)


def _first_lane(x: Reg) -> Reg:
    return x.b.shuffle(x, None, [0] * x.lanes) if x.lanes > 1 else x


class _ArrayVariable:
    """Where an array is, and those of its strides that its type does not give."""

    def __init__(self, b: Context, array: Array) -> None:
        self.b = b
        self.strides = {axis: Variable(b, I64, initial=0) for axis, step in enumerate(array.strides) if step is None}
        self.data, self.owner = Variable(b, PTR, initial=0), Variable(b, PTR, initial=0)
        self.is_owner = Variable(b, I1, initial=False)

    def set(self, block: Block) -> None:
        self.data.set(block.data)
        self.owner.set(block.owner)
        self.is_owner.set(block.is_owner)
        for axis, stride in self.strides.items():
            stride.set(self.b.size(block.strides[axis]))

    def get(self, array: Array) -> Block:
        strides: list[Any] = list(array.strides)
        for axis, stride in self.strides.items():
            self.b.bind(symbol := Symbol(), stride.get())
            strides[axis] = symbol.size
        return Block(self.data.get(), array.dtype, tuple(strides), self.owner.get(), self.is_owner.get())


class Slots:
    """A variable for each of `values`. One that is `varying` has a value in each lane."""

    def __init__(self, b: Context, storage: Storage, values: Sequence[Value], varying: Sequence[bool] = ()) -> None:
        self.b, self.storage, self.values = b, storage, values
        self.extents: dict[Symbol, Variable] = {}  # The symbols that the slots themselves define.
        self.variables = [self._variable(value, varying[at] if varying else False) for at, value in enumerate(values)]

    def _variable(self, value: Value, varies: bool) -> NumberVariable | _ArrayVariable | Variable:
        b = self.b
        if isinstance(value.type, Scalar):
            return NumberVariable(b, value.type.classes, b.lanes.count if varies else 1)
        if b.lanes.count > 1:
            raise NotParallel("it carries arrays or objects")
        if not isinstance(value.type, Array):
            return Variable(b, PTR, initial=0)
        for symbol, _ in defined_symbols(value.type):
            if symbol not in b.known and symbol not in self.extents:
                self.extents[symbol] = Variable(b, I64, initial=0)
        return _ArrayVariable(b, value.type)

    def clear(self) -> None:
        self.set([Undefined(value.type) for value in self.values])

    def set(self, sources: Sequence[Value], only: Reg | None = None) -> None:
        """With `only`, lanes outside that mask keep what they have."""
        b = self.b
        for slot, variable, source in zip(self.values, self.variables, sources, strict=False):
            if isinstance(variable, NumberVariable):
                number = fetch(b, self.storage, source)
                variable.set(numbers.choose(b, only, number, variable.get()) if only else number)
            elif not isinstance(source, Undefined):
                variable.set(fetch(b, self.storage, source))
                for symbol, axis in defined_symbols(slot.type):
                    if symbol in self.extents and axis is not None:
                        self.extents[symbol].set(b.size(source.array.shape[axis]))

    def mend_idle_lanes(self) -> None:
        """After paths have met. Lanes past the end took no path, and must repeat lane 0 again, to raise no flags."""
        b, live = self.b, self.b.lanes.live
        if live is None or b.lanes.mask:
            return
        for variable in self.variables:
            if isinstance(variable, NumberVariable):
                number = variable.get()
                payloads = {dtype: elements.each(_first_lane, x) for dtype, x in number.payloads.items()}
                first = number._replace(tag=_first_lane(number.tag), payloads=payloads)
                if any(elements.lanes_of(x) > 1 for x in (number.tag, *number.payloads.values())):
                    variable.set(numbers.choose(b, live, number, first))

    def get(self, targets: Sequence[Value]) -> None:
        """Define `targets`, which have the slots' types, as the present contents."""
        for symbol, extent in self.extents.items():
            self.b.bind(symbol, extent.get())
        for target, variable in zip(targets, self.variables, strict=True):
            held = variable.get(target.array) if isinstance(variable, _ArrayVariable) else variable.get()
            define(self.b, target, held)
