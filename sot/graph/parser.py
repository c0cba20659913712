"""Reads the text that the printer writes, so that a pass can be tested on a graph of a few lines.

Only parameters state their types. The rest are inferred, as they are when a graph is traced.
"""

from __future__ import annotations

import dataclasses
import re
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from sot.graph import control, sizes
from sot.graph.builder import Builder
from sot.graph.control import For, If, Kernel, Return, While, Yield
from sot.graph.ir import Block, Constant, Node, Op, Undefined, Unsupported, Value
from sot.graph.literals import LiteralReader, split
from sot.graph.sizes import Dim, Symbol
from sot.graph.types import OBJECT, Array, Joiner, Scalar, Type, accepts, integer

_NO_VALUE = Scalar(())  # The type of `undefined`, until the slot that it fills has one.
_NODE = re.compile(r"(?:(?P<results>%[^=]*) = )?(?P<op>\w+) ?(?P<rest>.*)")
_LOOP = re.compile(r"(?:(?P<index>%\S+) in range\((?P<count>\S+)\) ?)?(?:iter\((?P<carried>.*)\))?:")
_ATTRIBUTE = re.compile(r"(?P<name>\w+)(?P<sign>=|: )(?P<text>.*)")


class ParseError(ValueError):
    """The text is not a graph. The message quotes the line at fault."""


@dataclasses.dataclass
class _Line:
    text: str
    note: str = ""
    body: list[_Line] = dataclasses.field(default_factory=list)  # The lines indented under it.
    clauses: dict[str, _Line] = dataclasses.field(default_factory=dict)  # Its `else` and its `except`.


def parse_graph(text: str, names: Mapping[str, Any]) -> Block:
    """`names` has what literals refer to, apart from builtins: modules such as "np", and objects such as "<Point>"."""
    lines = _outline(text)
    header = re.fullmatch(r"graph\((.*)\):", lines[0].text) if len(lines) == 1 else None
    if not header:
        raise ParseError("expected one `graph(...):`, with the rest indented under it")
    return _Parser(names).graph(header[1], lines[0])


def _outline(text: str) -> list[_Line]:
    top: list[_Line] = []
    enclosing = [(-1, top)]
    for raw in filter(str.strip, textwrap.dedent(text).splitlines()):
        indent = len(raw) - len(raw.lstrip())
        while indent <= enclosing[-1][0]:
            enclosing.pop()
        code, *note = split(raw.strip(), "  # ", limit=1)
        line, siblings = _Line(code, "".join(note)), enclosing[-1][1]
        if siblings and (clause := re.match(r"(else|except)\b", code)):
            siblings[-1].clauses[clause[1]] = line
        else:
            siblings.append(line)
        enclosing.append((indent, line.body))
    return top


class _Parser:
    def __init__(self, names: Mapping[str, Any]) -> None:
        self._literals = LiteralReader(names)
        self._values: dict[str, Value] = {}

    def graph(self, params: str, line: _Line) -> Block:
        try:
            declared = [param.split(": ") for param in split(params)]
            values = [self._define(name, Value(self._literals.type(type_))) for name, type_ in declared]
        except (SyntaxError, ValueError) as error:
            raise ParseError(f"{error}, in `{line.text}`") from error
        return self._block(values, line)

    def _define(self, text: str, value: Value) -> Value:
        stem, *copy = text.removeprefix("%").split(".")
        value.name, value.copy = "" if stem.isdecimal() else stem, tuple(map(int, copy))
        self._values[text] = value
        return value

    def _operand(self, text: str) -> Value:
        if text == "undefined":
            return Undefined(_NO_VALUE)
        if not text.startswith("%"):
            return Constant(self._literals.value(text))
        if text not in self._values:
            raise ValueError(f"{text} is not defined")
        return self._values[text]

    def _bindings(self, text: str) -> tuple[list[str], list[Value]]:
        """The two sides of `%a=%x, %b=0`."""
        pairs = [item.split("=", 1) for item in split(text)]
        return [name for name, _ in pairs], [self._operand(operand) for _, operand in pairs]

    def _block(self, params: Sequence[Value], owner: _Line, in_loop: bool = False) -> Block:
        if not owner.body:
            raise ParseError(f"nothing is indented under `{owner.text}`")
        builder = Builder(Block(params))
        for line in owner.body:
            try:
                builder.append(self._node(line, builder, in_loop))
            except ParseError:
                raise
            except (LookupError, SyntaxError, TypeError, ValueError, Unsupported) as error:
                raise ParseError(f"{error}, in `{line.text}`") from error
        return builder.block

    def _node(self, line: _Line, builder: Builder, in_loop: bool) -> Node:
        parts = _NODE.fullmatch(line.text)
        if not parts or parts["op"] not in Op.registry:
            raise ValueError("unknown op")
        op, rest = Op.registry[parts["op"]], parts["rest"]
        if op in (For, While):
            node = self._loop(op(), rest, line)
        elif op is If:
            node = self._if(rest, line)
        elif op is Kernel:
            node = self._kernel(rest, line)
        elif op in (Yield, Return):
            node = self._terminator(op(), rest, in_loop)
        else:
            node = self._primitive(op, rest, builder)
        if handler := line.clauses.get("except"):
            error = self._define(handler.text.removeprefix("except ").removesuffix(":"), Value(OBJECT))
            node.on_error = self._block([error], handler)
        results = split(parts["results"] or "")
        if len(results) != len(node.results):
            raise ValueError(f"{len(results)} names for {len(node.results)} results")
        for name, result in zip(results, node.results, strict=True):
            self._define(name, result)
        node.note = line.note
        return node

    def _primitive(self, op: type[Op], text: str, builder: Builder) -> Node:
        operands, attributes = [], {}
        for item in split(text):
            if attribute := _ATTRIBUTE.fullmatch(item):
                read = self._literals.value if attribute["sign"] == "=" else self._literals.type
                attributes[attribute["name"]] = read(attribute["text"])
            else:
                operands.append(self._operand(item))
        return builder.infer(op(**attributes), operands)

    def _terminator(self, op: Op, text: str, in_loop: bool) -> Node:
        values, *stop = re.split(r" ?\buntil (?=\S+$)", text)
        if in_loop and isinstance(op, Yield) and not stop:
            stop = ["False"]
        return Node(op, map(self._operand, [*split(values), *stop]))

    def _kernel(self, text: str, line: _Line) -> Node:
        names, operands = self._bindings(text.removeprefix("(").removesuffix("):"))
        params = [self._define(name, Value(operand.type)) for name, operand in zip(names, operands, strict=True)]
        body = self._block(params, line)
        node = Node(Kernel(), operands, [value.type for value in body.terminator.operands], [body])
        node.effects = node.all_effects()
        return node

    def _if(self, text: str, line: _Line) -> Node:
        if "else" not in line.clauses:
            raise ValueError("the `else` is missing")
        start, joiner = Symbol(), Joiner()
        arms = [self._block([], line), self._block([], line.clauses["else"])]
        node = Node(If(), [self._operand(text.removesuffix(":"))], regions=arms)
        for choices in zip(*(arm.terminator.operands for arm in control.yielding_regions(node)), strict=True):
            type_ = _seen_from_outside(_join(joiner, choices[0].type, choices[-1].type), start)
            node.results.append(Value(type_, node))
            _fit_undefined(choices, type_)
        return node

    def _loop(self, op: Op, text: str, line: _Line) -> Node:
        parts = _LOOP.fullmatch(text)
        if not parts or bool(parts["index"]) != isinstance(op, For):
            raise ValueError("malformed loop")
        counts = [self._operand(parts["count"])] if parts["index"] else []
        names, inits = self._bindings(parts["carried"] or "")
        start = Symbol()
        types = [Scalar.of(*init.type.classes) if isinstance(init.type, Scalar) else init.type for init in inits]
        while True:  # Read the body again until its slots can hold what it yields.
            index = [self._define(parts["index"], Value(integer(Symbol(0, n.size - 1).size))) for n in counts]
            params = [self._define(name, Value(type_)) for name, type_ in zip(names, types, strict=True)]
            body, joiner = self._block([*index, *params], line, in_loop=True), Joiner()
            yields = body.terminator.operands[:-1]
            if len(yields) != len(types):
                raise ValueError(f"{len(yields)} yields for {len(types)} iter args")
            wider = [_widened(joiner, type_, value.type, start) for type_, value in zip(types, yields, strict=True)]
            if wider == types:
                break
            types = wider
        node = Node(op, [*counts, *inits], types, [body])
        for slot in control.slots(node):
            _fit_undefined(slot, slot.param.type)
        return node


def _fit_undefined(values: Sequence[Value], type_: Type) -> None:
    for value in values:
        if isinstance(value, Undefined):
            value.type = type_


def _join(joiner: Joiner, a: Type, b: Type) -> Type:
    return b if a == _NO_VALUE else a if b == _NO_VALUE else joiner.join(a, b) or OBJECT


def _is_newer(dim: Dim, start: Symbol) -> bool:
    return any(symbol.serial > start.serial for symbol in sizes.free_symbols(dim))


def _seen_from_outside(type_: Type, start: Symbol) -> Type:
    """A type without the symbols of a region, which are those made since `start`."""
    if isinstance(type_, Scalar) and type_.size is not None and _is_newer(type_.size, start):
        return Scalar.of(int)
    if isinstance(type_, Array) and any(_is_newer(extent, start) for extent in type_.shape):
        shape = tuple(sizes.new_extent() if _is_newer(extent, start) else extent for extent in type_.shape)
        dense = Array.dense(type_.dtype, shape, type_.order)
        return dense if type_.is_dense() else dataclasses.replace(dense, strides=(None,) * type_.ndim)
    return type_


def _widened(joiner: Joiner, slot: Type, value: Type, start: Symbol) -> Type:
    """The type of a loop's slot, once it has to hold `value` too."""
    fits = value == _NO_VALUE or accepts(slot, value)
    if fits and isinstance(slot, Array) and isinstance(value, Array):  # Only the loop's own symbols can vary.
        fits = all(a == b or _is_newer(a, start) for a, b in zip(slot.shape, value.shape, strict=True))
    if fits:
        return slot
    joined = _join(joiner, slot, value)
    return Scalar.of(*joined.classes) if isinstance(joined, Scalar) else _seen_from_outside(joined, start)
