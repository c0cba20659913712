"""Scalars of the graph in registers: a tag that says which class a value has, and a payload for each machine type."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from sot.codegen.machine.llvm import I1, I8, Emitter, Reg, Variable, any_of
from sot.codegen.values import elements
from sot.codegen.values.context import Context
from sot.codegen.values.elements import Element
from sot.graph import sizes
from sot.graph.sizes import Dim
from sot.graph.types import SCALAR_CLASSES, NoneType, Unbound

INT64, BOOL = np.dtype(np.int64), np.dtype(np.bool_)
VALUELESS = (NoneType, Unbound)


@functools.cache
def storage(cls: type) -> np.dtype:
    """Classes that share a dtype here share a payload: `float` and `np.float64`, say."""
    dtype = np.dtype(cls)
    return np.dtype(f"i{dtype.itemsize}") if dtype.kind in "iu" else dtype


def storages(classes: Iterable[type]) -> list[np.dtype]:
    return list(dict.fromkeys(storage(cls) for cls in classes if cls not in VALUELESS))


def tag_of(b: Emitter, cls: type) -> Reg:
    return b.const(SCALAR_CLASSES.index(cls), I8)


class Number(NamedTuple):
    """`tag` is a place in SCALAR_CLASSES. Only the payload of that class means anything."""

    classes: tuple[type, ...]
    tag: Reg
    payloads: dict[np.dtype, Element]
    size: Dim | None = None  # Of a Python int, for its bounds.
    common: np.dtype | None = None  # This payload also holds the value, converted, when that has another class.

    @staticmethod
    def of(b: Context, cls: type, payload: Element = None) -> Number:
        return Number((cls,), tag_of(b, cls), {} if cls in VALUELESS else {storage(cls): payload})

    @property
    def only(self) -> Element:
        (payload,) = self.payloads.values()
        return payload

    def has_class(self, classes: Iterable[type]) -> Reg:
        b, wanted = self.tag.b, [cls for cls in self.classes if cls in classes]
        if len(wanted) in (0, len(self.classes)):
            return b.const(bool(wanted), I1)
        return any_of(self.tag.eq(tag_of(b, cls)) for cls in wanted)

    def payload(self, b: Context, dtype: np.dtype) -> Element:
        return self.payloads[dtype] if dtype in self.payloads else elements.constant(b, 0, dtype)

    def narrowed(self, b: Context, classes: Iterable[type]) -> Number:
        classes = tuple(classes)
        tag = tag_of(b, classes[0]) if len(classes) == 1 else self.tag
        payloads = {dtype: self.payload(b, dtype) for dtype in storages(classes)}
        return Number(
            classes,
            tag,
            payloads,
            self.size,
            self.common if self.common is not None and self.common in payloads else None,
        )


def constant(b: Context, value: Any) -> Number:
    cls = type(value)
    if cls is int and not -(2**63) <= value < 2**63:
        b.fail_if(b.true())
        value = 0
    return Number.of(b, cls, None if cls in VALUELESS else elements.constant(b, value, np.dtype(cls)))


def choose(b: Context, condition: Reg, yes: Number, no: Number) -> Number:
    classes = tuple(dict.fromkeys(yes.classes + no.classes))

    common = _common_dtype(classes)

    def payload(dtype: np.dtype) -> Element:
        if common is not None and dtype == common:
            return elements.select(b, condition, *(_converted(b, number, dtype, ()) for number in (yes, no)))
        held = [number.payloads[dtype] for number in (yes, no) if dtype in number.payloads]
        return elements.select(b, condition, *held) if len(held) == 2 else held[0]

    payloads = {dtype: payload(dtype) for dtype in storages(classes)}
    return Number(
        classes, b.select(condition, yes.tag, no.tag) if len(classes) > 1 else yes.tag, payloads, None, common
    )


def convert(b: Context, number: Number, dtype: np.dtype, checked: Iterable[type] = (int,)) -> Element:
    """A scalar as an element of `dtype`. A value of a `checked` class must fit, or else Python takes over."""
    b.fail_if(number.has_class(VALUELESS))
    return _converted(b, number, dtype, checked)


def _converted(b: Context, number: Number, dtype: np.dtype, checked: Iterable[type]) -> Element:
    if number.common is not None and number.common == dtype:
        return number.payloads[dtype]
    result = None
    for cls in (cls for cls in number.classes if cls not in VALUELESS):
        source, x = np.dtype(cls), number.payloads[storage(cls)]
        if number.common is INT64 and dtype.kind in "iu":
            x = b.resize(number.payloads[INT64], x.kind)  # So that LLVM sees one value for all the classes.
        applies = number.has_class([cls])
        if len(number.classes) > 1 and source.kind in "fc" and not np.can_cast(source, dtype):
            # A stale payload must raise no flags.
            x = elements.select(b, applies, x, elements.constant(b, 0, source))
        if (
            cls in checked
            and dtype.kind in "iu"
            and not np.can_cast(source, dtype)
            and not _is_sure_to_fit(number, dtype)
        ):
            b.fail_if(applies & ~_fits(b, x, source, dtype))
        if cls is int and dtype.kind in "fc":  # Python makes it a double first.
            known, source = x.constant, elements.FLOAT64
            x = elements.cast(b, x, INT64, source) if known is None else elements.constant(b, float(known), source)
        x = elements.cast(b, x, source, dtype)
        result = x if result is None else elements.select(b, applies, x, result)
    return elements.constant(b, 0, dtype) if result is None else result


def _is_sure_to_fit(number: Number, dtype: np.dtype) -> bool:
    return number.size is not None and sizes.within(number.size, int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))


def _fits(b: Context, x: Reg, source: np.dtype, target: np.dtype) -> Reg:
    low, high = int(np.iinfo(target).min), int(np.iinfo(target).max)
    if source.kind == "f":
        wide = elements.cast(b, x, source, elements.FLOAT64)
        return (wide > float(low - 1)) & (wide < float(high + 1))
    if x.constant is not None and source.kind == "i":
        return b.true() if low <= x.constant <= high else b.false()
    if source.kind == "u":
        return b.compare("ule", x, high)
    limits = np.iinfo(source)
    return (x >= max(low, int(limits.min))) & (x <= min(high, int(limits.max)))


def _common_dtype(classes: Iterable[type]) -> np.dtype | None:
    """What `max(0, x)`, or a sum that starts from `0`, is likely to be converted to, without any check."""
    dtypes = {np.dtype(cls) for cls in classes if cls not in VALUELESS}
    if len(dtypes) < 2 or not all(dtype.kind == "i" or dtype == elements.FLOAT64 for dtype in dtypes):
        return None
    return next((dtype for dtype in (elements.FLOAT64, INT64) if dtype in dtypes), None)


class NumberVariable:
    def __init__(self, b: Context, classes: tuple[type, ...], lanes: int = 1) -> None:
        self.b, self.classes = b, classes
        self.common = _common_dtype(classes)
        self.tag = Variable(b, I8, lanes) if len(classes) > 1 else None
        self.payloads = {
            dtype: [Variable(b, elements.kind_of(dtype), lanes) for _ in range(2 if dtype.kind == "c" else 1)]
            for dtype in storages(classes)
        }

    def get(self) -> Number:
        payloads = {dtype: elements.from_parts(part.get() for part in parts) for dtype, parts in self.payloads.items()}
        tag = self.tag.get() if self.tag else tag_of(self.b, self.classes[0] if self.classes else NoneType)
        return Number(self.classes, tag, payloads, common=self.common)

    def set(self, number: Number) -> None:
        if self.tag:
            self.tag.set(number.tag)
        for dtype, variables in self.payloads.items():
            payload = number.payload(self.b, dtype)
            if self.common is not None and dtype == self.common:
                payload = _converted(self.b, number, dtype, ())
            for variable, part in zip(variables, elements.parts(payload), strict=True):
                variable.set(part)
