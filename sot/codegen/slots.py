"""The values that a region carries or yields, as mutable registers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sot.codegen import numbers
from sot.codegen.context import Context, NotParallel
from sot.codegen.llvm import I1, I64, PTR, Reg, Variable
from sot.codegen.memory import Block
from sot.codegen.numbers import Number, NumberVariable
from sot.codegen.storage import Storage
from sot.graph import sizes
from sot.graph.ir import Constant, Undefined, Value
from sot.graph.sizes import Symbol
from sot.graph.types import Array, Scalar, defined_symbols


def fetch(b: Context, storage: Storage, value: Value) -> Any:
    """A Number for a scalar, a Block for an array, and a pointer for any other object."""
    if isinstance(value, Undefined) and isinstance(value.type, Scalar):
        return Number((), b.const(0, "i8"), {}).narrowed(b, value.type.classes[:1])
    if isinstance(value, Constant):
        return numbers.constant(b, value.value) if isinstance(value.type, Scalar) else b.object(value.value)
    return storage.block(value) if isinstance(value.type, Array) else b.known[value]


def define(b: Context, value: Value, held: Any) -> None:
    b.known[value] = held
    if isinstance(held, Number) and (symbol := sizes.bare_symbol(getattr(value.type, "size", None))):
        if symbol not in b.known:
            b.bind(symbol, held.only)


class Slots:
    def __init__(self, b: Context, storage: Storage, values: Sequence[Value], varying: Sequence[bool] = ()) -> None:
        self.b, self.storage, self.values = b, storage, values
        self.extents: dict[Symbol, Variable] = {}
        self.variables = [self._variable(value, varying[at] if varying else False) for at, value in enumerate(values)]

    def _variable(self, value: Value, varies: bool) -> Any:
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
        strides = {
            axis: Variable(b, I64, initial=0) for axis, stride in enumerate(value.type.strides) if stride is None
        }
        return Variable(b, PTR, initial=0), Variable(b, PTR, initial=0), Variable(b, I1, initial=False), strides

    def clear(self) -> None:
        self.set([Undefined(value.type) for value in self.values])

    def set(self, sources: Sequence[Value], only: Reg | None = None) -> None:
        """With `only`, lanes outside that mask keep what they have."""
        b = self.b
        for slot, variable, source in zip(self.values, self.variables, sources, strict=False):
            if isinstance(variable, NumberVariable):
                number = fetch(b, self.storage, source)
                variable.set(numbers.choose(b, only, number, variable.get()) if only else number)
            elif isinstance(source, Undefined):
                continue
            elif isinstance(variable, Variable):
                variable.set(fetch(b, self.storage, source))
            else:
                self._set_array(slot, variable, source)

    def _set_array(self, slot: Value, variable: Any, source: Value) -> None:
        b, block = self.b, self.storage.block(source)
        *pointers, strides = variable
        for part, held in zip(pointers, (block.data, block.owner, block.is_owner), strict=True):
            part.set(held)
        for axis, stride in strides.items():
            stride.set(b.size(block.strides[axis]))
        for symbol, axis in defined_symbols(slot.type):
            if symbol in self.extents and axis is not None:
                self.extents[symbol].set(b.size(source.array.shape[axis]))

    def get(self, targets: Sequence[Value]) -> None:
        """Define `targets`, which have the slots' types, as the present contents."""
        b = self.b
        for symbol, extent in self.extents.items():
            b.bind(symbol, extent.get())
        for target, variable in zip(targets, self.variables, strict=True):
            if not isinstance(target.type, Array):
                define(b, target, variable.get())
                continue
            data, owner, is_owner, variables = variable
            strides: list[Any] = list(target.type.strides)
            for axis, stride in variables.items():
                b.bind(symbol := Symbol(), stride.get())
                strides[axis] = symbol.size
            b.known[target] = Block(data.get(), target.type.dtype, tuple(strides), owner.get(), is_owner.get())
