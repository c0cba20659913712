"""Graphs as text, in the form that the parser reads."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterable, Iterator

from sot.graph import control, sizes
from sot.graph.control import For, If, Kernel, Loop, Yield
from sot.graph.ir import Block, Constant, Node, Op, Undefined, Value
from sot.graph.literals import class_name, dtype_name, literal
from sot.graph.sizes import Derived, Symbol
from sot.graph.types import Array, Object, Scalar, Type


class Printer:
    def __init__(self) -> None:
        self._names: dict[Value, str] = {}
        self._taken: set[str] = set()
        self._stem = ""
        self._numbers = itertools.count()
        self._symbols: dict[Symbol, str] = {}

    def graph(self, graph: Block) -> str:
        return "\n".join([f"graph({self._params(graph.params)}):", *self._block(graph, 1, in_loop=False)])

    def value(self, value: Value) -> str:
        if isinstance(value, Constant):
            return "undefined" if isinstance(value, Undefined) else literal(value.value)
        if value not in self._names:
            self._names[value] = self._new_name(value)
            self._taken.add(self._names[value])
        return "%" + self._names[value]

    def _new_name(self, value: Value) -> str:
        suffix = "".join(f".{index}" for index in value.copy if index is not None)
        numbered = (f"{value.name}_{n}" for n in itertools.count(1))
        stems = itertools.chain([value.name], numbered) if value.name else map(str, self._numbers)
        if any(value.copy) and self._stem:  # Copies are adjacent, so this one follows another of the same value.
            stems = itertools.chain([self._stem], stems)
        self._stem = next(stem for stem in stems if stem + suffix not in self._taken)
        return self._stem + suffix

    def type(self, type_: Type) -> str:
        if isinstance(type_, Scalar):
            return "|".join(map(class_name, type_.classes))
        if isinstance(type_, Array):
            layout = "" if type_.is_c_contiguous else "F" if type_.is_f_contiguous else "S"
            return f"{dtype_name(type_.dtype)}[{', '.join(sizes.render(n, self._symbol) for n in type_.shape)}]{layout}"
        return "object"

    def _symbol(self, symbol: Symbol) -> str:
        if isinstance(symbol, Derived):
            return f"{symbol.function}({', '.join(sizes.render(dim, self._symbol) for dim in symbol.operands)})"
        return self._symbols.setdefault(symbol, symbol.name or f"n{len(self._symbols)}")

    def _values(self, values: Iterable[Value]) -> str:
        return ", ".join(map(self.value, values))

    def _params(self, params: Iterable[Value]) -> str:
        return ", ".join(f"{self.value(param)}: {self.type(param.type)}" for param in params)

    def _bindings(self, params: Iterable[Value], operands: Iterable[Value]) -> str:
        # Not strict, as the verifier prints the graphs that it rejects.
        return ", ".join(f"{self.value(a)}={self.value(b)}" for a, b in zip(params, operands, strict=False))

    def _attributes(self, op: Op) -> Iterator[str]:
        for field in dataclasses.fields(op):
            value = getattr(op, field.name)
            if isinstance(value, Scalar | Array | Object):
                if self.type(value) != "object":
                    yield f"{field.name}: {self.type(value)}"
            elif field.repr and literal(value) != literal(field.default):
                yield f"{field.name}={literal(value)}"

    def head(self, node: Node, in_loop: bool = False) -> str:
        """The first line of a node."""
        results = f"{self._values(node.results)} = " if node.results else ""
        if isinstance(node.op, Loop):
            head = "while"
            if isinstance(node.op, For):
                head = f"for {self.value(node.regions[0].params[0])} in range({self.value(node.operands[0])})"
            carried = self._bindings(control.iter_args(node), control.init_args(node))
            return f"{results}{head} iter({carried}):" if carried else f"{results}{head}:"
        if isinstance(node.op, If):
            return f"{results}if {self.value(node.operands[0])}:"
        if isinstance(node.op, Kernel):
            return f"{results}kernel({self._bindings(node.regions[0].params, node.operands)}):"
        if isinstance(node.op, Yield) and in_loop and node.operands:
            *values, stop = node.operands
            text = f"yield {self._values(values)}".rstrip()
            return text if isinstance(stop, Constant) and not stop.value else f"{text} until {self.value(stop)}"
        arguments = [*map(self.value, node.operands), *self._attributes(node.op)]
        return f"{results}{node.op.name} {', '.join(arguments)}".rstrip()

    def _block(self, block: Block, depth: int, in_loop: bool) -> Iterator[str]:
        indent = "  " * depth
        for node in block.nodes:
            yield indent + self.head(node, in_loop) + (f"  # {node.note}" if node.note else "")
            for at, region in enumerate(node.regions):
                if at:
                    yield f"{indent}else:"
                yield from self._block(region, depth + 1, isinstance(node.op, Loop))
            if node.on_error:
                yield f"{indent}except {self._values(node.on_error.params)}:"
                yield from self._block(node.on_error, depth + 1, in_loop=False)


def format_graph(graph: Block) -> str:
    return Printer().graph(graph)
