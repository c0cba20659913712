"""Python objects into registers, and back."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sot.codegen.machine import abi
from sot.codegen.machine.llvm import F64, I32, I64, PTR, Reg, Variable, any_of
from sot.codegen.routines import support
from sot.codegen.routines.support import new_reference
from sot.codegen.values import elements, memory, numbers
from sot.codegen.values.context import Context
from sot.codegen.values.memory import Block
from sot.codegen.values.numbers import VALUELESS, Number, NumberVariable
from sot.codegen.values.slots import define, fetch
from sot.codegen.values.storage import Storage
from sot.graph import sizes
from sot.graph.ir import Constant, Value
from sot.graph.sizes import Symbol
from sot.graph.types import UNBOUND, Array, NoneType, Scalar, defined_symbols


def _by_class(b: Context, classes: Sequence[type], test: Callable[[type], Reg], action: Callable[[type], Any]) -> None:
    """Run `action` for the first class that passes `test`; the last needs no test."""
    first, *rest = classes
    if not rest:
        return action(first)
    return b.either(test(first), lambda: action(first), lambda: _by_class(b, rest, test, action))


def unbox_scalar(b: Context, item: Reg, classes: tuple[type, ...]) -> Number:
    actual, variable = abi.field(b, item, abi.TYPE), NumberVariable(b, classes)
    b.fail_if(~any_of(actual.eq(b.object(cls)) for cls in classes))

    def read(cls: type) -> None:
        payload: Any = None
        if cls is int:
            overflow = b.alloca(I32)
            payload = abi.call(b, "PyLong_AsLongLongAndOverflow", I64, item, overflow)
            b.fail_if(b.load(overflow, I32).ne(0))
        elif cls is bool:
            payload = item.eq(b.object(True))
        elif cls not in VALUELESS:
            payload = memory.load_packed(b, np.dtype(cls), b.offset(item, abi.HEADER), 1)
            if cls is float and b.checks_python_flags:
                b.fail_if(_is_signalling(b, payload))
        variable.set(Number.of(b, cls, payload))

    _by_class(b, classes, lambda cls: actual.eq(b.object(cls)), read)
    return variable.get()


def _is_signalling(b: Context, x: Reg) -> Reg:
    """Any operation on such a NaN raises a flag, which Python's floats would not report."""
    least, quiet_bit = (0x7FF << 52) + 1, 1 << 51
    return b.compare("ult", (b.convert("bitcast", x, I64) & 2**63 - 1) - least, quiet_bit - 1)


def unbox_all(b: Context, storage: Storage, values: Sequence[Value], items: Sequence[Reg], written: set[Value]) -> None:
    """Define a kernel's parameters, failing unless each object is just what its type says."""
    arrays = {value: item for value, item in zip(values, items, strict=True) if isinstance(value.type, Array)}
    # With no stride known, counting bytes costs nothing. The variables of a region count elements, though.
    loose = {x for x in arrays if set(x.array.strides) == {None} and x not in storage.carried}
    _check_headers(b, arrays, written, loose)
    shapes = {value: _axis_words(b, item, abi.SHAPE, value.array.ndim) for value, item in arrays.items()}
    for value, item in zip(values, items, strict=True):
        if isinstance(value.type, Scalar):
            define(b, value, unbox_scalar(b, item, value.classes))
        elif value not in arrays:
            b.known[value] = item
    for value in arrays:
        for symbol, axis in defined_symbols(value.type):
            if symbol not in b.known and axis is not None:
                b.bind(symbol, shapes[value][axis])
    wrong = b.false()
    for value, item in arrays.items():
        actual = _axis_words(b, item, abi.STRIDES, value.array.ndim)
        strides, misfit = _strides(b, value.array, shapes[value], actual, value in written, value in loose)
        wrong |= misfit
        data = abi.field(b, item, abi.DATA)
        block = Block(data, value.array.dtype, strides, item, b.true(), notes=storage.notes(value))
        b.known[value] = dataclasses.replace(block, counts_bytes=value in loose)
    b.fail_if(wrong)


def _check_headers(b: Context, arrays: dict[Value, Reg], written: set[Value], loose: set[Value]) -> None:
    """The class first, as only then can the dtype, the rank and the flags be read."""
    wrong = b.false()
    for item in arrays.values():
        wrong |= abi.field(b, item, abi.TYPE).ne(b.object(np.ndarray))
    b.fail_if(wrong)
    wrong = b.false()
    for value, item in arrays.items():
        flags = (0 if value in loose else abi.ALIGNED) | (abi.WRITEABLE if value in written else 0)
        has_dtype = support.is_dtype(b, abi.field(b, item, abi.DESCR), b.object(value.array.dtype))
        wrong |= ~has_dtype | abi.field(b, item, abi.NDIM, I32).ne(value.array.ndim)
        tested = flags | (abi.WARNS_ON_WRITE if value in written else 0)
        wrong |= (abi.field(b, item, abi.FLAGS, I32) & tested).ne(flags)
    b.fail_if(wrong)


def _axis_words(b: Context, array: Reg, field: int, ndim: int) -> list[Reg]:
    words = abi.field(b, array, field)
    return [b.load(support.word(b, words, axis), I64) for axis in range(ndim)]


def _strides(
    b: Context, array: Array, extents: list[Reg], actual: list[Reg], is_written: bool, counts_bytes: bool
) -> tuple[tuple[sizes.Dim, ...], Reg]:
    """An array's strides, and whether its shape or its layout is other than predicted."""
    itemsize, wrong, strides = array.dtype.itemsize, b.false(), []
    unit = 1 if counts_bytes else itemsize
    for dim, extent, predicted, stride in zip(array.shape, extents, array.strides, actual, strict=True):
        wrong |= extent.ne(b.size(dim))
        if predicted is None:
            b.bind(symbol := Symbol(), stride >> unit.bit_length() - 1)
            predicted = symbol.size
        strides.append(predicted)
        if dim != 1:
            wrong |= (extent > 1) & stride.ne(b.size(predicted * unit))
    if None in array.strides or (is_written and not array.is_dense()):
        # The axes must be in the predicted order, and two elements that are written must not share an address.
        inner = b.const(itemsize * is_written, I64)  # The least that the next axis out must step.
        for axis in reversed(array.order):
            step, counts = abs(actual[axis]), extents[axis] > 1
            wrong |= counts & (step < inner)
            inner = b.select(counts, step * (extents[axis] - 1) + inner if is_written else step, inner)
    return tuple(strides), wrong


def box(b: Context, storage: Storage, value: Value) -> Reg:
    """A new reference, or null with an exception set. Needs the GIL."""
    if isinstance(value, Constant):
        return new_reference(b, b.object(value.value))
    held = fetch(b, storage, value)
    if isinstance(held, Number):
        return box_scalar(b, held)
    if not isinstance(held, Block):
        return new_reference(b, b.select(held.eq(support.null(b)), b.object(None), held))
    return _box_array(b, storage, value.array, held)


def _box_array(b: Context, storage: Storage, array: Array, block: Block) -> Reg:
    owner, is_owner = block.owner, block.is_owner
    assert owner and is_owner, "an array that Python sees is allocated as an ndarray"
    if is_owner.constant:
        return new_reference(b, owner)
    result, is_undefined = Variable(b, PTR), owner.eq(support.null(b))

    def itself() -> None:
        placeholder = b.object(np.empty((0,) * array.ndim, array.dtype))
        result.set(new_reference(b, b.select(is_undefined, placeholder, owner)))

    def view() -> None:
        dtype, layout = b.object(array.dtype), storage.layout(array.shape, block.strides, block.unit)
        result.set(support.new_view(b, owner, block.data, dtype, array.ndim, layout))

    b.either(is_owner | is_undefined, itself, view)
    return result.get()


def box_scalar(b: Context, number: Number) -> Reg:
    result = Variable(b, PTR)

    def make(cls: type) -> Reg:
        if cls in VALUELESS:
            return new_reference(b, b.object(None if cls is NoneType else UNBOUND))
        x = number.payloads[numbers.storage(cls)]
        if cls is bool:
            return new_reference(b, b.select(x, b.object(True), b.object(False)))
        if cls in (int, float, complex):
            name = {int: "PyLong_FromLongLong", float: "PyFloat_FromDouble", complex: "PyComplex_FromDoubles"}[cls]
            return abi.call(b, name, PTR, *elements.parts(x))
        place = b.alloca(f"[2 x {F64}]")
        memory.store_packed(b, x, np.dtype(cls), place, 1)
        return abi.call(b, "PyArray_Scalar", PTR, place, b.object(np.dtype(cls)), support.null(b))

    _by_class(b, number.classes or (NoneType,), lambda cls: number.has_class([cls]), lambda cls: result.set(make(cls)))
    return result.get()


def vector(b: Context, items: Sequence[Reg]) -> Reg:
    """A C array of pointers, on the stack."""
    place = b.alloca(f"[{max(len(items), 1)} x ptr]")
    for at, item in enumerate(items):
        b.store(item, b.offset(place, at, I64))
    return place


def call(b: Context, function: Any, arguments: Sequence[Reg], keywords: tuple[str, ...] = ()) -> Reg:
    """Call a Python object, and drop the references to the arguments. Gives a new reference, or null."""
    names = b.object(keywords) if keywords else support.null(b)
    callee, items = b.object(function), vector(b, arguments)
    return support.call_python(b, b.frame, callee, items, len(arguments), len(keywords), names)
