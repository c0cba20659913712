"""The size symbols that values and nodes rely on. Each is defined by the first value whose type has it bare."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

from sot.graph import sizes
from sot.graph.ir import Node, Value
from sot.graph.sizes import Size, Symbol
from sot.graph.types import defined_symbols, dims_of

# For each symbol, the value that it can be read off, and on which axis (None for an int itself).
Definers: TypeAlias = dict[Symbol, tuple[Value, int | None]]


def record_definers(definers: Definers, values: Iterable[Value]) -> None:
    for value in values:
        for symbol, axis in defined_symbols(value.type):
            definers.setdefault(symbol, (value, axis))


def symbols_shown_by(values: Iterable[Value]) -> set[Symbol]:
    return {symbol for value in values for symbol, _ in defined_symbols(value.type)}


def _sizes_in(item: Any) -> Iterator[Size]:
    if isinstance(item, Size):
        yield item
    elif isinstance(item, tuple):
        for part in item:
            yield from _sizes_in(part)


def symbols_of_value(value: Value) -> set[Symbol]:
    return {symbol for dim in dims_of(value.type) for symbol in sizes.free_symbols(dim)}


def symbols_needed_by(node: Node) -> set[Symbol]:
    """Apart from those in the types of its operands and results."""
    return {symbol for size in _sizes_in((node.checks, node.detail)) for symbol in sizes.free_symbols(size)}
