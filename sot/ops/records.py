"""The fields and the elements of structured arrays. Kernels see only the fields, which are arrays of numbers."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

from sot.graph.builder import Inference
from sot.graph.ir import Node, Op, Unsupported, Value
from sot.graph.types import Array, Object, Type


class _PartOfRecords(Op):
    def aliased(self, node: Node) -> list[Value]:
        return node.operands[:1]


@dataclasses.dataclass(frozen=True)
class Field(_PartOfRecords, name="field"):
    """`records[key]`, which is a view."""

    key: str

    def infer(self, facts: Inference, records: Value) -> Type:
        source = records.array
        if self.key not in (source.dtype.names or ()) or source.dtype[self.key].base.kind in "SUV":
            raise Unsupported("not a field of numbers or dates")
        field, offset = source.dtype.fields[self.key][:2]  # type: ignore[index]
        inner = Array.dense(field.base, field.shape)
        step, rest = divmod(source.dtype.itemsize, field.base.itemsize)
        strides = [*(None if stride is None else stride * step for stride in source.strides), *inner.strides]
        is_packed = rest or offset % field.base.alignment
        order = (*source.order, *range(source.ndim, source.ndim + inner.ndim))
        known = tuple(None if is_packed else stride for stride in strides)
        return Array(inner.dtype, (*source.shape, *inner.shape), order, known)

    def python(self, names: Any, records: str) -> str:
        return f"{records}[{self.key!r}]"


class Record(_PartOfRecords, name="record"):
    """`records[i, j, ...]`, for indices that have been checked. It too is a view, so `records[key]` has its fields."""

    def infer(self, facts: Inference, records: Value, *indices: Value) -> Type:
        return Object(np.void)

    def python(self, names: Any, records: str, *indices: str) -> str:
        return f"{records}[{', '.join(indices)}]"
